"""What a new crew learns from the commands alone."""

from datetime import timedelta

import pytest

from fieldkit.actions.instruments import register
from fieldkit.actions.sync.create import found
from fieldkit.rules.engine.answers import limit_text
from fieldkit.rules.steps.log import commands
from tests.support import PASSPHRASE, SERIAL, add_rack, advance


@pytest.fixture
def run(cli, project):
    return lambda *words: cli("--data", project.folder, *words)


def test_preflight_notes_the_instruments_that_each_rack_lacks(cli, tmp_path):
    def lacking(*racks):
        result = cli("--data", project.folder, "preflight", *racks, "--json")
        assert result.status == 0
        notes = (one for one in result.json["findings"] if one["check"] == "instruments")
        return [(one["racks"], one["message"].split(": ")[1].partition(".")[0]) for one in notes]

    with found(tmp_path / "new", "Move", "Supervisor", PASSPHRASE) as project:
        add_rack(project, torque_nm="40")
        add_rack(project, "A02", trunks=0, type="hgx-air", position="A02")
        assert lacking() == [(["A01", "A02"], "OTDR, level, torque wrench, gauge, thermometer")]
        assert lacking("A02") == [(["A02"], "level")]
        today, year = project.clock.now().date(), timedelta(365)
        for sort in ("level", "meter", "wrench", "thermometer"):  # a loss tester serves for an OTDR
            register.enter(project, sort, "1", "Model", today, today + year)
        register.enter(project, "gauge", "1", "Model", today - 2 * year, today - year)
        assert lacking() == [(["A01"], "gauge")]
        register.enter(project, "gauge", "2", "Model", today, today + year)
        assert lacking() == []


def test_an_unknown_type_says_how_to_add_it(run, tmp_path):
    (sheet := tmp_path / "racks.csv").write_text("rack,type\nA01,small\n", "utf-8")
    assert "`fieldkit type NAME --like TYPE`, and import again" in run("import", sheet).out
    assert "no type. Set one in its plan, or import it again." in run("preflight").out


def test_a_step_says_how_each_answer_is_given(run, project):
    add_rack(project)
    assert "Answers: locked_out=yes|no [vented=NUMBER(bar)]\n" in run("status", "A01", "make-safe").out
    assert " shock=clear|tripped temperature=clear|tripped seal=TEXT " in run("status", "A01", "receive").out


def test_a_measured_step_says_what_to_give_and_takes_it(run, project):
    advance(project, add_rack(project), "level")
    for step in ("identify", "baseline-inventory", "cdu-off", "pressure-hold", "otdr", "coolant-stable"):
        assert "Answers: " in run("status", "A01", step).out
    usage = run("status", "A01", "level").out.split("Answers: ")[1].splitlines()[0]
    assert usage in run("step", "A01", "level", "--by", "Technician").err
    answers = usage.replace("NUMBER", "0.4").replace("TEXT", SERIAL).split()
    assert run("step", "A01", "level", "--by", "Technician", *answers).status == 0


def test_passes_too_many_to_list_are_counted(run, project):
    plan = advance(project, add_rack(project), "label-cables").plan
    items = [f"item={cable.name}" for cable in plan.cables.values()]
    assert run("step", "A01", "label-cables", "--by", "Technician", *items).out.startswith("6 passed.\n")


@pytest.mark.parametrize(("least", "text"), [("80", "at least 80 L/min"), (None, "above 0 L/min")])
def test_a_limit_is_said_once(project, least, text):
    progress = project.progress(
        add_rack(project, flow_min_lpm=least, flow_max_lpm=None, nodes="1", ports="1")
    )
    step = progress["cdu-on"].step
    assert limit_text(step.fields[0], step, progress.plan, {}) == text
    assert commands.limit_text("gpus", progress.plan).endswith(" GPUs in 1 node")
    assert commands.limit_text("fabric", progress.plan).startswith("1 port on each node")


def test_cables_ticked_by_name_are_left_to_scan_and_not_left_to_do(run, project):
    advance(project, add_rack(project), "bend-radius")
    heading, row = run("scan", "A01", "connect-mpo").out.splitlines()
    assert heading.endswith("TO SCAN") and " passed " in row and row.endswith("A01-T01, A01-T02")
