"""`fieldkit check redfish`, against servers on loopback."""

import json

import pytest

from fieldkit.instruments.redfish import client
from fieldkit.instruments.redfish.simulator import tray
from fieldkit.rules.extras.redfish.replies import Capture
from fieldkit.rules.extras.redfish.verdict import judge_tray
from fieldkit.rules.extras.redfish.walk import tray_of
from tests.redfish.bmcs import DETECTORS, FIRST, capture, cut_off, drip, stall

ONE = f"{DETECTORS}/{FIRST}"


@pytest.fixture
def check(cli):
    def run(bmc, *settings):
        done = cli("check", "redfish", bmc.url, *settings, "--json")
        done.said = " ".join(done.json.get("reasons", ()))
        return done

    return run


@pytest.mark.parametrize(
    ("name", "detectors", "status", "said", "facts"),
    [
        ("nvlink-switch-tray", 7, 0, "", {"serial": "MT2519600UDR", "power": "On", "dry": 7}),
        ("nvlink-switch-tray", 8, 3, "has 7 leak detectors", {}),
        (
            "gb200-compute-tray",
            4,
            1,
            "1_ColdPlate is Critical",
            {"serial": "1333024020524", "slot": "1", "dry": 3},
        ),
        ("gb300-compute-tray", 4, 0, "Power-off on a leak is disabled", {"serial": "HA258S046822"}),
        ("dmtf-cdu", 2, 0, "Pump 2", {"room_c": 24, "dry": 2}),
        ("power-shelf-delta", 0, 0, "", {"watts": 1674, "serial": None}),
        ("power-shelf-liteon", 0, 0, "", {"watts": 3928}),
    ],
)
def test_real_captures_a_few_members_to_the_page(samples, serve, check, name, detectors, status, said, facts):
    bmc = serve(capture(samples / "rack-telemetry" / name))
    bmc.page = 30 if "shelf" in name else 3
    done = check(bmc, f"detectors={detectors}")
    assert (done.status, said in done.said) == (status, True), done.said
    assert facts.items() <= done.json["facts"].items()
    assert {method for method, _, _ in bmc.requests} == {"GET"}


def judged(change, detectors=4):
    tree = tray("SN1")
    change(tree)
    replies = {path: body if isinstance(body, str | int) else json.dumps(body) for path, body in tree.items()}
    found = tray_of(Capture("https://bmc"), lambda link, _: replies.get(link.rstrip("/"), 404))
    return judge_tray(found, detectors)


def _sensor(tree, volts):
    tree["/redfish/v1/Chassis/Chassis_0"]["Sensors"] = {"@odata.id": "/redfish/v1/S"}
    limits = {"LowerCritical": {"Reading": 1.6}, "UpperCritical": {"Reading": 2.0}}
    tree[f"/redfish/v1/S/{FIRST}"] = {"Reading": volts, "ReadingUnits": "V", "Thresholds": limits}


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (lambda tree: None, "pass"),
        *(
            (lambda t, s=s: t[ONE].update(DetectorState=s), "fail")
            for s in ("Warning", "Critical", "LeakDetected")
        ),
        *(
            (lambda t, s=s: t[ONE].update(DetectorState=s), "inconclusive")
            for s in ("ok", "OK ", "Absent", None, [])
        ),
        (lambda tree: tree[ONE].update(Status={"Health": "Critical"}), "fail"),
        (lambda tree: tree[ONE].update(Status={"State": "Disabled"}), "inconclusive"),
        (
            lambda tree: tree.update({ONE: '{"DetectorState": "Critical", "DetectorState": "OK"}'}),
            "inconclusive",
        ),
        (lambda tree: tree.update({ONE: "[" * 100_000}), "inconclusive"),
        (lambda tree: tree.update({ONE: 500}), "inconclusive"),
        (lambda tree: tree.pop(ONE), "inconclusive"),
        (lambda tree: tree[DETECTORS].update(Members=[]), "inconclusive"),
        (lambda tree: tree[DETECTORS].update(Members=[{"@odata.id": ONE}] * 4), "inconclusive"),
        (lambda tree: tree[DETECTORS].update({"Members@odata.count": 5}), "inconclusive"),
        (lambda tree: tree[DETECTORS].update({"Members@odata.nextLink": DETECTORS}), "inconclusive"),
        (
            lambda tree: tree[DETECTORS.rpartition("/")[0]].update(Status={"Health": "Critical"}),
            "inconclusive",
        ),
        (lambda tree: _sensor(tree, 1.7), "pass"),
        (lambda tree: _sensor(tree, 1.2), "fail"),
        (lambda tree: _sensor(tree, 2.4), "inconclusive"),
    ],
)
def test_only_exactly_ok_is_dry(change, verdict):
    assert judged(change).verdict == verdict


def test_with_no_count_a_tray_must_show_detectors_and_no_dead_link():
    assert judged(lambda tree: None, None).passed
    assert not judged(lambda tree: tree.pop("/redfish/v1/Chassis/Chassis_0/ThermalSubsystem"), None).passed
    assert not judged(lambda t: t["/redfish/v1/Chassis"]["Members"].append({"@odata.id": "/x"}), None).passed


@pytest.mark.parametrize(
    ("trick", "said"),
    [
        (stall, "did not answer"),
        (drip, "did not answer"),
        (cut_off, "cut off"),
        (lambda handler: handler.reply(b" " * 1_100_000), "larger than 1 MB"),
        (lambda handler: handler.reply(b"", 307, Location=ONE), "HTTP 307"),
    ],
)
def test_a_bad_reply_is_inconclusive(serve, check, monkeypatch, trick, said):
    if trick in (stall, drip):
        monkeypatch.setattr(client, "REPLY_SECONDS", 0.5)
    bmc = serve(tray("SN1"))
    bmc.tricks[ONE] = trick
    done = check(bmc, "detectors=4")
    assert (done.status, said in done.said) == (3, True), done.said


def test_a_wet_detector_fails_even_if_the_rest_is_cut_off(serve, check):
    bmc = serve(tray("SN1", wet=[FIRST]))
    bmc.tricks["/redfish/v1/Systems"] = cut_off
    assert check(bmc, "detectors=4").status == 1


def test_no_link_redirect_or_proxy_leads_to_another_server(serve, check, monkeypatch):
    other, bmc = serve(tray("SN2")), serve(tray("SN1"))
    for name in ("http_proxy", "https_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, other.url)
    assert check(bmc, "detectors=4").status == 0
    bmc.tricks[ONE] = lambda handler: handler.reply(b"", 302, Location=other.url + ONE)
    assert "not followed" in check(bmc, "detectors=4").said
    for link in (other.url + ONE, other.url.removeprefix("http:") + ONE):
        bmc.tree[DETECTORS]["Members"][0] = {"@odata.id": link}
        assert check(bmc, "detectors=4").status == 3
    assert other.connections == 0


def test_a_login_is_sent_only_over_tls_and_is_not_retried(serve, check, cli, monkeypatch):
    bmc, plain = serve(tray("SN1"), tls=True, login="admin:s3cret"), serve(tray("SN1"), login="admin:s3cret")
    assert "FIELDKIT_BMC_PASSWORD" in check(bmc).said
    monkeypatch.setenv("FIELDKIT_BMC_USER", "admin")
    monkeypatch.setenv("FIELDKIT_BMC_PASSWORD", "wrong")
    bmc.requests.clear()
    assert "refused the login" in check(bmc).said
    assert [path for _, path, _ in bmc.requests] == ["/redfish/v1/", "/redfish/v1/Chassis"]
    monkeypatch.setenv("FIELDKIT_BMC_PASSWORD", "s3cret")
    assert (check(bmc).status, check(plain).status) == (0, 3)
    assert not any(login for _, _, login in plain.requests)
    for words in ([bmc.url.replace("//", "//admin:s3cret@")], [bmc.url, "password=s3cret"]):
        done = cli("check", "redfish", *words)
        assert (done.status, "s3cret" in done.out + done.err) == (2, False)


def test_a_changed_certificate_gets_no_request_until_it_is_trusted(serve, check):
    bmc = serve(tray("SN1"), tls=True)
    assert check(bmc).json["facts"]["certificate"] == bmc.fingerprint
    bmc.new_certificate()
    bmc.requests.clear()
    assert f"trust={bmc.fingerprint[:16]}" in check(bmc).said
    assert (check(bmc, f"trust={'0' * 16}").status, bmc.requests) == (3, [])
    assert [check(bmc, f"trust={bmc.fingerprint[:16]}").status, check(bmc).status] == [0, 0]
