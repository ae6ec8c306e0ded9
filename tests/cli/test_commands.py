import re

import pytest

from fieldkit import __version__
from fieldkit.actions import scripted
from fieldkit.cli.parser import command_names
from tests.support import add_rack, advance, do, state


@pytest.fixture
def rack(project, monkeypatch):
    monkeypatch.setenv("FIELDKIT_DATA", str(project.folder))
    return add_rack(project, nodes="1")


def test_a_new_project_from_init_to_its_first_step(cli, tmp_path):
    assert cli("status").status == 2
    assert cli("init", "Hall move", "--supervisor", "Supervisor").status == 0
    assert cli("init", "Again", "--supervisor", "Supervisor").status == 1
    (tmp_path / "racks.csv").write_text("rack,type\nA01,nvl72\nA02,hgx-air\n", encoding="utf-8")
    assert cli("import", tmp_path / "racks.csv", "--json").json["racks"] == 2
    assert cli("step", "A01", "identify", "--by", "Technician", "code=A02").status == 1
    assert cli("step", "a01", "identify", "--by", "Technician", "code=a01").status == 0
    assert [(r["name"], r["passed"]) for r in cli("status", "--json").json["racks"]] == [
        ("A01", 1),
        ("A02", 0),
    ]
    steps = {step["id"]: step["state"] for step in cli("--json", "status", "A01").json["steps"]}
    assert (steps["identify"], steps["map-topology"], steps["pdu-on"]) == ("passed", "ready", "blocked")


def test_no_command_passes_a_blocked_step(cli, project, rack):
    for step in list(project.progress(rack).steps)[1:]:
        assert cli("step", "A01", step, "--by", "Technician").status == 1, step
    assert cli("sign", "A01").status == 1
    assert not project.history(rack).attempts


def test_exit_statuses_of_a_step(cli, project, rack):
    advance(project, rack, "bend-radius")
    line = ("step", "A01", "bend-radius", "--by", "Deputy", "diameter=3 mm", "slack=yes")
    assert "Tightest radius (radius)" in cli(*line).err
    assert [cli(*line, f"radius={r}").status for r in ("wide", "29,9", "30")] == [2, 1, 0]
    assert cli("step", "A01", "level", "--by", "Deputy").status == 1
    assert cli("step", "A01", "pdu-on", "--by", "Deputy", "--fail", "Burnt plug").status == 1
    shown = cli("status", "A01", "pdu-on", "--json").json
    assert (shown["state"], shown["attempts"][0]["person"], project.person) == (
        "failed",
        "Deputy",
        "Technician",
    )


def test_items_are_named_by_label_and_a_repeat_is_harmless(cli, project, rack):
    advance(project, rack, "disconnect-mpo")
    line = ("step", "A01", "disconnect-mpo", "--by", "Technician", "--json")
    assert cli(*line).status == cli(*line, "item=A01-P01").status == 2
    assert cli(*line, "item=a01-t01").json["left"] == ["A01-T02"]
    again = cli(*line, "item=A01-T01", "item=A01-T02").json
    assert (len(again["attempts"]), again["state"]) == (1, "passed")


def test_corrections_ask_for_the_passphrase_only_when_a_rule_does(cli, project, rack, monkeypatch):
    advance(project, rack, "anchor")
    monkeypatch.setenv("FIELDKIT_PASSPHRASE", "wrong")
    attempt = cli("status", "A01", "level", "--json").json["attempts"][0]["id"]
    assert cli("void", "A01", attempt[:8], "--reason", "Wrong rack", "--by", "Technician").status == 0
    assert cli("waive", "A01", "level", "--reason", "No level").status == 1
    monkeypatch.setenv("FIELDKIT_PASSPHRASE", "practice")
    assert cli("waive", "A01", "level", "--reason", "No level", "--json").json["state"] == "passed"
    assert cli("note", "A01", "Anchored first", "--deviation", "--by", "Technician").status == 0
    assert cli("leak", "A01", "--by", "Technician").status == 1
    assert state(project, rack, "pressure-hold") == "failed"
    assert cli("run", "A01", "--by", "Technician", "--reason", "Rollback", "--json").json["run"] == 2


def test_a_supervisor_changes_a_type_s_limits(cli, rack):
    changed = cli("type", "tall", "--like", "nvl72", "hold_drop_bar=0,05", "--json").json["types"]["tall"]
    assert (changed["hold_drop_bar"], changed["nodes"]) == (0.05, 18)
    assert cli("type", "nvl72", "level=3").status == 2


def test_a_slip_changes_no_type(cli, project, rack):
    before = project.version
    other = next(name for name in project.state.rack_types if name != "nvl72")
    assert "already a type" in cli("type", "NVL72", "--like", other).err
    assert "no value called 'hold_drop'" in cli("type", "nvl72", "hold_drop=").err
    assert cli("type", "--like", "nvl72").status == 2
    assert project.version == before


def test_racks_under_way_can_be_taken_along_afterwards(cli, project, rack):
    do(project, rack, project.progress(rack).next.id)
    assert cli("type", "nvl72", "level_mm=1").status == 0
    assert project.plan(rack).limits.level_mm == 2
    assert cli("type", "nvl72", "--under-way").status == 0
    assert project.plan(rack).limits.level_mm == 1


def test_a_procedure_is_exported_checked_and_loaded(cli, rack, tmp_path):
    path = tmp_path / "site.toml"
    assert [cli("procedure", "export", "install", "--out", path).status for _ in "12"] == [0, 0]
    path.write_text(path.read_text("utf-8").replace('name = "install"', 'name = "site"'), "utf-8")
    assert cli("procedure", "check", path).status == cli("procedure", "load", path).status == 0
    assert "site" in [one["name"] for one in cli("procedure", "--json").json["procedures"]]


def test_users_text_cannot_drive_the_terminal(cli, project, rack):
    add_rack(project, "B\x1b[2J[bold]1")
    assert "\x1b" not in cli("status").out and "[bold]1" in cli("status").out


def test_errors_are_one_json_value_and_no_traceback(cli, project, rack, monkeypatch):
    assert "no rack called" in cli("status", "Z9", "--json").json["error"]
    assert cli("frobnicate").status == cli("step", "A01").status == 2
    monkeypatch.setattr(scripted, "_one", lambda *_: 1 / 0)
    result = cli("step", "A01", "identify", "--by", "Technician")
    assert result.status == 2 and "is safe" in result.err and "Traceback" not in result.err
    assert "ZeroDivisionError" in (project.folder / "errors.log").read_text("utf-8")


def test_version_help_and_completion(cli):
    assert cli("--version").out.strip() == __version__
    script = cli("completion", "bash").out
    for name in command_names():
        assert name in script and cli(name, "--help").status == 0


def test_the_help_lists_each_command_once_under_its_job(cli):
    shown = cli("--help").out
    assert sorted(re.findall(r"(?m)^│ ([a-z]+) ", shown)) == command_names()
    headings = re.findall(r"[╭┌]─ (.+?) ─", shown)  # Windows' old console has no round corners
    assert (headings[0], headings[-1]) == ("Start here", "Other")
    assert (
        shown.index("│ demo ") < shown.index("At the rack") < shown.index("│ leak ") < shown.index("Handover")
    )
