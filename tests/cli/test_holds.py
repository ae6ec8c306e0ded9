from decimal import Decimal as D

import pytest

from tests.loops import COOLANT, HOLD, rack_at
from tests.support import SERIAL, state


def log(folder, first="4.5", last="4.5", unit="bar", seconds=900, name="log.csv"):
    step = (D(last) - D(first)) / seconds
    rows = [f"{at},{D(first) + step * at:.4f}" for at in range(0, seconds + 1, 10)]
    path = folder / name
    path.write_text("\n".join([f"seconds,{unit}", *rows]), encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("made", "status", "verdict", "drop"),
    [
        (("4.5", "4.4"), 0, "pass", 0.1),
        (("4.5", "4.399"), 1, "fail", 0.101),
        (("450", "440", "kPa"), 0, "pass", 0.1),
        (("66", "64.5", "psi"), 1, "fail", 0.104),
        (("0", "0"), 3, "inconclusive", 0),
        (("4.5", "4.5", "bar", 890), 3, "inconclusive", 0),
    ],
)
def test_check_hold(cli, tmp_path, made, status, verdict, drop):
    result = cli("check", "hold", log(tmp_path, *made), "operating_bar=3", "--json")
    assert (result.status, result.json["verdict"], result.json["facts"]["drop_bar"]) == (
        status,
        verdict,
        drop,
    )


@pytest.mark.parametrize(
    ("settings", "status", "cause"),
    [
        ([], 2, "operating_bar=3"),
        (["operating_bar=0"], 2, "above 0"),
        (["operating_bar=three"], 2, "operating_bar: 'three' is not a number"),
        (["operating_bar=3", "ceiling=6"], 2, "ceiling_bar"),
        (["operating_bar=3", "medium=air"], 2, "water or nitrogen"),
        (["operating_bar=3", "ceiling_bar=4.4"], 1, "above the never-exceed"),
    ],
)
def test_check_hold_names_what_is_wrong_with_its_settings(cli, tmp_path, settings, status, cause):
    result = cli("check", "hold", log(tmp_path), *settings)
    assert (result.status, cause in result.err) == (status, True)


def step(cli, project, *words):
    return cli("--data", project.folder, "step", *words, "--by", "Technician")


def test_a_hold_from_a_script_needs_a_log_of_its_own_and_a_gauge(cli, project, tmp_path):
    first, second = rack_at(project, HOLD), rack_at(project, HOLD, "A02")
    file, serial = f"file={log(tmp_path)}", f"serial={SERIAL}"
    assert "timed by the app" in step(cli, project, "A01", HOLD, "bar=4.5", serial).err
    assert "serial number of the gauge" in step(cli, project, "A01", HOLD, file).err
    assert step(cli, project, "A01", HOLD, file, serial).status == 0
    saved_again = log(tmp_path, "4.500", "4.500", name="other.csv")
    assert "evidence for A01" in step(cli, project, "A02", HOLD, f"file={saved_again}", serial).out
    assert [state(project, rack, HOLD) for rack in (first, second)] == ["passed", "inconclusive"]


def test_a_script_says_which_column_is_which(cli, project, tmp_path):
    rack, path = rack_at(project, HOLD), tmp_path / "log.csv"
    path.write_text("t,Ch1,Valve\n" + "".join(f"{at},4.612,shut\n" for at in range(0, 901, 10)), "utf-8")
    answers = ["time=t", "time_unit=s", "pressure=Ch1", "pressure_unit=bar", "ignore=Valve"]
    for given, missing in enumerate(answers):
        result = cli("check", "hold", path, "operating_bar=3", *answers[:given])
        assert result.status != 0 and missing.partition("=")[0] + "=" in result.err + result.out
    words = "A01", HOLD, f"file={path}", f"serial={SERIAL}"
    assert step(cli, project, *words, *answers[:-1]).status == 3
    result = step(cli, project, *words, *answers)
    assert (result.status, "'Ch1' as the pressure in bar (chosen)" in result.out) == (0, True)
    assert project.progress(rack)[HOLD].attempts[-1].readings["table"]["chosen"]["ignore"] == "Valve"


def test_a_coolant_log_from_a_script(cli, project, tmp_path):
    rack = rack_at(project, COOLANT)
    words = "A01", COOLANT, f"file={log(tmp_path, '24', '25', 'degC', 600)}", f"serial={SERIAL}"
    assert "flow_lpm" in step(cli, project, *words).err
    assert step(cli, project, *words, "flow_lpm=100", "room_c=25", "humidity_pct=60").status == 0
    assert D(project.progress(rack)[COOLANT].attempts[-1].facts["dew_point_c"]) == D("16.7")


def test_a_typed_level_from_a_script(cli, project):
    rack = rack_at(project, "level")
    words = "A01", "level", f"serial={SERIAL}", "y_deg=0"
    assert "reason" in step(cli, project, *words, "x_mm=0").err
    assert step(cli, project, *words, "x_mm=2.01", "reason=No cable").status == 1
    assert state(project, rack, "anchor") == "blocked"
    result = step(cli, project, *words, "x_mm=2,00", "reason=No cable")
    assert (result.status, "TYPED" in result.out, state(project, rack, "anchor")) == (0, True, "ready")
