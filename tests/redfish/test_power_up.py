"""BMC addresses in a project: what `servers-on` demands, on every route, and the ways on."""

import json
import lzma
from base64 import b64decode
from dataclasses import replace
from datetime import timedelta

import pypdfium2
import pytest

from fieldkit.actions.outputs import signoff
from fieldkit.actions.practice import demo
from fieldkit.actions.practice.autopilot import Autopilot
from fieldkit.actions.scripted import record_step
from fieldkit.actions.steps import coolant
from fieldkit.actions.steps.form import confirm
from fieldkit.actions.telemetry import racks
from fieldkit.actions.work import corrections
from fieldkit.common.errors import BadInput, NeedsSupervisor
from fieldkit.instruments.redfish.simulator import cdu, tray
from fieldkit.rules.extras.redfish import in_brief
from fieldkit.rules.extras.redfish.evidence import KEY
from fieldkit.rules.model.plan import Device
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.signoff.exceptions import exceptions
from tests.redfish.bmcs import FIRST, plan_devices, two_trays
from tests.support import SERIAL, add_rack, advance, carry, misjudged, second_laptop, state, supervisor
from tests.tui.driver import drive

STEP, CURRENT = "servers-on", {"current": "100"}


@pytest.fixture
def rack(project):
    return add_rack(project, trunks=1)


def start(project, rack):
    return record_step(project, rack, STEP, CURRENT).attempts[0]


def test_a_pass_needs_its_own_fresh_reading(project, rack, serve, tmp_path):
    two_trays(project, rack, serve)
    early = project.bmcs.read(rack).evidence()
    advance(project, rack, STEP)
    assert "must be read" in confirm(project, rack, STEP, CURRENT).reasons[0]
    assert "before the latest work" in confirm(project, rack, STEP, {**CURRENT, KEY: early}).reasons[0]
    old = replace(project.bmcs.read(rack), time=(project.clock.now() - timedelta(minutes=6)).isoformat())
    assert "5 minutes" in confirm(project, rack, STEP, {**CURRENT, KEY: old.evidence()}).reasons[0]
    with pytest.raises(BadInput):
        record_step(project, rack, STEP, {**CURRENT, KEY: "dry"})
    passed = start(project, rack)
    assert (state(project, rack, STEP), passed.record.files[0]["name"]) == ("passed", "redfish.json")
    assert in_brief(project.progress(rack)) == "Trays at power-up: 8 of 8 leak detectors dry, at 2 BMCs."
    with second_laptop(project, tmp_path / "other") as other:
        assert state(other, rack, STEP) == "passed"
    plan_devices(project, rack, Device("tray-3", bmc_address=serve(tray("SN3")).url, detectors="4"))
    assert state(project, rack, STEP) == "stale"


def test_a_wet_tray_is_a_leak_and_no_laptop_takes_it_for_a_pass(project, rack, serve, cli, tmp_path):
    bmcs = two_trays(project, rack, serve)
    advance(project, rack, STEP)
    bmcs[1].tree = tray("SN2", wet=[FIRST])
    with second_laptop(project, tmp_path / "other") as other:
        data = {"run": 1, "step": STEP, "item": None, "verdict": "pass", "source": "tick", "rules": 2}
        for readings in (CURRENT, {**CURRENT, KEY: other.bmcs.read(rack).evidence()}):
            with other.writing():
                other.append(rack, RecordKind.ATTEMPT, {**data, "readings": readings}, judged=True)
        carry(other, project)
    assert (state(project, rack, STEP), len(misjudged(project, rack))) == ("failed", 2)
    assert cli("--data", project.folder, "verify").status == 1
    done = cli("--data", project.folder, "step", "A01", STEP, "current=100", "--by", "Technician")
    assert (done.status, f"tray-2: {FIRST} is Critical" in done.out) == (1, True)
    assert state(project, rack, "pressure-hold") == "failed"


@pytest.mark.slow
@pytest.mark.parametrize("way", ["waiver", "plan"])
def test_a_silent_bmc_leaves_a_supervisor_a_way_on(project, rack, serve, cli, way):
    bmcs = two_trays(project, rack, serve)
    advance(project, rack, STEP)
    bmcs[0].tricks["/redfish/v1"] = lambda handler: setattr(handler, "close_connection", True)
    assert "a supervisor can waive" in start(project, rack).reasons[-1]
    if way == "waiver":
        corrections.waive(project, rack, STEP, "Its BMC is dead", supervisor=supervisor(project))
        assert "not shown to be dry" in in_brief(project.progress(rack))
    else:
        with pytest.raises(NeedsSupervisor):
            plan_devices(project, rack, Device("tray-1", "node"))
        assert cli("--data", project.folder, "trays", "A01", "--drop", "Tray-1").status == 0
        start(project, rack)
        assert any("tray-1 no longer has" in one.text for one in exceptions(project.progress(rack)))
    assert state(project, rack, STEP) == "passed"


@pytest.mark.slow
def test_trays_are_checked_against_the_baseline_and_the_plan(
    project, rack, serve, cli, tmp_path, monkeypatch
):
    monkeypatch.setenv("FIELDKIT_BMC_USER", "admin")
    monkeypatch.setenv("FIELDKIT_BMC_PASSWORD", "s3cret")
    one, two = two_trays(project, rack, serve, tls=True, login="admin:s3cret")
    trays = ("--data", project.folder, "trays", "A01", "--by", "Technician", "--json")
    assert cli(*trays, "--baseline").json["baseline"] == 2
    advance(project, rack, STEP)
    assert cli(*trays, "--baseline").status == 1
    one.tree, two.tree = tray("SN2", slot=1), tray("SN1", slot=2)
    assert "which was tray-2's" in start(project, rack).reasons[0]
    one.tree, two.tree = tray("SN1", slot=1), tray("SN2", slot=9)
    assert "was in slot 2" in start(project, rack).reasons[0]
    plan_devices(project, rack, Device("tray-2", "node", "12", "", "SN7", two.url, "4", "2"))
    assert [why.split(".")[0] for why in start(project, rack).reasons[:2]] == [
        "tray-2: Its serial is SN2",
        "tray-2: It is in slot 9",
    ]
    plan_devices(project, rack, Device("tray-2", "node", "12", "", "SN2", two.url, "4", "2"))
    two.tree = tray("SN2", slot=2, cuts_power=False)
    two.new_certificate()
    assert [row["state"] for row in cli(*trays).json["devices"]] == ["cert", "dry"]
    assert cli(*trays, "--trust", two.fingerprint).status == 0
    passed = start(project, rack)
    advance(project, rack, "sign-moved")
    signoff.sign(project, [rack], supervisor(project), "moved")
    signoff.save_report(project, rack, tmp_path / "signoff.pdf")
    pages = [
        " ".join(p.get_textpage().get_text_range().split())
        for p in pypdfium2.PdfDocument(tmp_path / "signoff.pdf")
    ]
    assert "8 of 8 leak detectors dry" in pages[0]
    for words in ("SN2, as planned and before", "STAYS ON", "Changed, and trusted", "from SN7 to SN2"):
        assert words in " ".join(pages)
    assert cli("--data", tmp_path / "none", "verify", tmp_path / "signoff.pdf").status == 0
    kept = [
        file.read_bytes() for file in project.folder.iterdir() if file.suffix != ".lock" and file.is_file()
    ]
    assert not any(
        b"s3cret" in one for one in (*kept, lzma.decompress(b64decode(passed.readings[KEY]["replies"])))
    )


@pytest.mark.slow
def test_a_cdu_answers_in_place_of_typing(project, rack, serve, tmp_path):
    bmc = serve(cdu("C1", 101.5, 23))
    plan_devices(project, rack, device := Device("cdu", "CDU", bmc_address=bmc.url, detectors="1"))
    advance(project, rack, "cdu-on")
    false = {"flow": "100", "dry": "yes", KEY: project.bmcs.read(rack).evidence(["flow"])}
    assert confirm(project, rack, "cdu-on", false).verdict == "inconclusive"
    assert record_step(project, rack, "cdu-on", {"dry": "yes"}).attempts[0].readings["flow"] == "101.5"
    log = tmp_path / "coolant.csv"
    log.write_text("seconds,temperature (C)\n" + "".join(f"{s},23.0{s % 7}\n" for s in range(0, 901, 10)))
    watch = record_step(project, rack, coolant.STEP, {"serial": SERIAL}, files=[log]).attempts[0]
    assert (watch.passed, watch.readings["flow_lpm"], watch.readings["humidity_pct"]) == (True, "101.5", "45")
    bmc.tree = cdu("C1", 20, 23)
    assert "at least 80" in record_step(project, rack, "pdu-on", {}).attempts[0].reasons[0]
    plan_devices(project, add_rack(project, "A02"), device)
    with pytest.raises(BadInput, match="shares this connector"):
        record_step(project, rack, "pdu-on", {})
    assert record_step(project, rack, "pdu-on", {"flow": "100", "temperature": "23"}).attempts[0].passed
    assert not misjudged(project, rack)


@pytest.mark.slow
def test_the_command_watches_until_a_detector_is_wet(project, rack, serve, cli, monkeypatch):
    monkeypatch.setattr(racks, "WATCH_SECONDS", 0.05)
    bmc, _ = two_trays(project, rack, serve)

    def root(handler):  # it turns wet a few readings into the watch
        if sum(path == "/redfish/v1/" for _, path, _ in bmc.requests) > 3:
            bmc.tree = tray("SN1", wet=[FIRST])
        handler.reply(json.dumps(bmc.tree["/redfish/v1"]).encode())

    bmc.tricks["/redfish/v1"] = root
    done = cli("--data", project.folder, "trays", "A01", "--watch", "--json")
    assert (done.status, done.json["leak"], state(project, rack, "pressure-hold")) == (1, True, "failed")


def test_a_device_list_gives_the_addresses(project, rack, cli, tmp_path):
    file, data = tmp_path / "devices.csv", ("--data", project.folder)
    rows = "Device,Rack,BMC address,Leak detectors,BMC slot,OOB IP\ntray-1,A01,{},4.0,07,x\nleaf,A01,,,,y\n"
    file.write_text(rows.format("admin:s3cret@bmc-1.invalid"))
    done = cli(*data, "import", file)
    assert (done.status, "row 2" in done.err, "s3cret" in done.err) == (2, True, False)
    file.write_text(rows.format("BMC-1.invalid:443/redfish/v1/"))
    assert cli(*data, "import", file).status == 0
    first, leaf = cli(*data, "rack", "show", "A01", "--json").json["devices"]
    assert (first["bmc_address"], first["detectors"], first["bmc_slot"]) == ("https://bmc-1.invalid", 4, "7")
    assert "bmc_address" not in leaf


@pytest.mark.slow
async def test_the_app_asks_once_watches_and_raises_the_alarm(project, rack, serve, monkeypatch):
    monkeypatch.setattr(racks, "WATCH_SECONDS", 0.3)
    bmcs = two_trays(project, rack, serve, tls=True, login="admin:s3cret")
    advance(project, rack, STEP)
    async with drive(project) as ui:
        await ui.open(rack, STEP)
        await ui.see("BMC login")
        await ui.fill("admin", "s3cret")
        await ui.see("8 detectors dry")
        assert [sum(not login for _, _, login in bmc.requests) for bmc in bmcs] == [2, 2]
        await ui.fill("100")
        await ui.press("y")
        await ui.until(lambda: state(project, rack, STEP) == "passed")
        await ui.see("trays dry")
        bmcs[0].tree = tray("SN1", wet=[FIRST])
        await ui.see("L E A K")
        assert ui.shows("tray-1 (U11)")
        assert state(project, rack, "pressure-hold") == "failed"


@pytest.mark.slow
async def test_the_app_takes_the_coolant_values_from_the_cdu(project, rack, serve):
    plan_devices(project, rack, Device("cdu", "cdu", bmc_address=serve(cdu("C1", 101.5)).url, detectors="1"))
    advance(project, rack, "cdu-on")
    async with drive(project) as ui:
        await ui.open(rack, "cdu-on")
        await ui.see("101.5 L/min")
        await ui.press("y")
        await ui.see("The CDU reads 101.5")
        await ui.press("t")
        await ui.fill("", "No cable", "22")
        await ui.press("y")
        await ui.until(lambda: project.timed_tests.running)
        assert project.timed_tests.running[0].began.data["watch"]["readings"].keys() >= {KEY, "room_c"}


@pytest.mark.slow
def test_the_demo_has_a_wet_tray_until_the_rack_is_made_safe(tmp_path):
    with demo._founded(tmp_path / "practice") as project:
        demo.add_wet_rack(project)
        rack = project.rack("N02")
        assert [key for key, one in project.bmcs.read(rack).trays.items() if one.wet] == ["tray-07"]
        Autopilot(project, rack).work(until="gpus")
        assert [one.verdict for one in project.progress(rack)[STEP].attempts] == ["fail", "pass"]
