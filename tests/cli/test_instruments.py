from datetime import timedelta

import pytest

from fieldkit.common.clock import Clock
from fieldkit.instruments.simulators import simulator
from tests.support import SERIAL, add_rack, advance, do, state


@pytest.fixture
def run(cli, project):
    return lambda *words: cli("instrument", *words, "--data", project.folder)


@pytest.fixture
def gauge():
    with simulator("keller", Clock(), serial="123456") as made:
        made.pump("4.512")
        yield made


def ago(project, days):
    return project.clock.now().date() - timedelta(days)


def test_read_gives_each_sort_in_its_unit(cli, gauge):
    found = cli("read", "keller", gauge.port, "--json").json
    assert (found["value"], found["unit"], found["serial"]) == (4.512, "bar", "123456")
    assert found["verified_on_hardware"] is False
    assert cli("read", "keller", gauge.port, "reference=absolute").out.startswith("3.499 bar\n")
    with simulator("witmotion", Clock()) as level, simulator("atlas-ezo-rtd", Clock()) as probe:
        level.tilt(45, -22.5)
        found = cli("read", "witmotion", level.port, "--json").json
        assert (found["x_deg"], found["y_deg"]) == (45, -22.5)
        found = cli("read", "atlas-ezo-rtd", probe.port, "--json").json
        assert (found["value"], found["unit"]) == (22, "degC")


def test_a_fault_or_a_mistake_is_status_2_with_its_cause(cli, gauge, tmp_path):
    gauge.fail()
    for words, cause in [
        (("keller", gauge.port), "sensor fault"),
        (("keller", tmp_path / "ttyUSB7"), "There is no port"),
        (("kellar", gauge.port), "Use one of additel-adt681"),
        (("keller", gauge.port, "axes=x,y"), "no setting 'axes'"),
        (("topaz-7000", gauge.port), "traces, not readings"),
        (("text", gauge.port), "needs a settings file"),
    ]:
        result = cli("read", *words, "--json")
        assert result.status == 2 and cause in result.json["error"]


def test_raw_shows_the_bytes_even_when_they_are_no_reading(run, gauge):
    gauge.fail()
    result = run("raw", gauge.port, "--driver", "keller")
    assert result.status == 2 and "> FA 49 01 A1 A7" in result.out and "sensor fault" in result.err
    with simulator("bei-inc", Clock()) as level:
        assert "X=+00.012..\n< 59 3D" in run("raw", level.port, "--seconds", "0.5").out
        assert not level.heard


def test_set_up_register_and_forget(run, project, gauge):
    refused = run("setup", "keller", gauge.port, "--serial", SERIAL)
    assert refused.status == 2 and "says that it is 123456" in refused.err
    assert run("setup", "keller", gauge.port, "--json").json["state"] == "unregistered"
    words = (
        "--model",
        "Keller [33X]",
        "--accuracy",
        "±0,005 bar",
        "--calibrated",
        f"{ago(project, 40):%d %b %Y}",
    )
    entry = run("register", "Gauge", "123456", *words, "--json").json
    assert (entry["accuracy"], entry["calibrated"], entry["state"]) == (
        0.005,
        str(ago(project, 40)),
        "in date",
    )
    assert [(s["name"], s["state"]) for s in run("list", "--json").json["setups"]] == [("gauge-1", "in date")]
    assert "Keller [33X]" in run("list").out
    assert run("forget", "123456").status == 0
    assert run("list", "--json").json["setups"] == []


def test_a_coarse_level_is_warned_of(run, project):
    add_rack(project)
    words = "register", "level", "L1", "--model", "M", "--calibrated", ago(project, 1), "--json"
    assert "±2.09 mm over 1200 mm" in run(*words, "--accuracy", "0.1").json["warnings"][0]
    assert run(*words, "--accuracy", "0.02").json["warnings"] == []
    assert run(*words).status == 2


def test_only_a_supervisor_waives_an_overdue_calibration(run, project, monkeypatch):
    entry = run("register", "wrench", "W1", "--model", "M", "--calibrated", ago(project, 400), "--json").json
    assert (entry["state"], entry["blocks"]) == ("overdue", True)
    words = "waive", "wrench", "W1", "--until", ago(project, -7), "--reason", "Checked on site", "--json"
    with monkeypatch.context() as patch:
        patch.delenv("FIELDKIT_PASSPHRASE")
        assert run(*words).status == 1
    entry = run(*words).json
    assert (entry["state"], entry["blocks"]) == ("waived", False) and "Checked on site" in entry["note"]


def test_a_recall_lists_the_retests_until_they_are_done(run, project):
    rack = add_rack(project)
    advance(project, rack, until="inspect-clean")
    assert "never recalled" in run("retests", "level", SERIAL).err

    found = run("recall", "level", SERIAL, "--reason", "Dropped", "--json").json["retests"]
    assert [(each["rack"], each["step"], each["direct"]) for each in found] == [("A01", "level", True)]
    assert state(project, rack, "level") == "stale"
    run("register", "level", SERIAL, "--model", "M", "--accuracy", "0.01", "--calibrated", ago(project, 0))
    do(project, rack, "level")
    assert run("retests", "level", SERIAL, "--json").json == {"retests": []}

    found = run("recall", "lot", "l1", "--reason", "Wrong compound", "--json").json["retests"]
    assert [each["step"] for each in found] == ["new-seals", "torque", "pressure-hold", "refill"]
    assert run("list", "--json").json["recalled_lots"] == [{"lot": "L1", "reason": "Wrong compound"}]


def test_drivers_are_listed_as_unverified(run):
    found = run("drivers", "--json").json["drivers"]
    assert len(found) == 12 and not any(each["verified_on_hardware"] for each in found)
