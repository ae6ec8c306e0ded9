"""A waiver reads as one, wherever a person meets it."""

import csv

import pytest
from python_calamine import CalamineWorkbook

from fieldkit.actions.outputs import export
from fieldkit.actions.work import corrections
from fieldkit.rules.records.ids import code
from tests.support import add_rack, advance, do, supervisor
from tests.tui.driver import drive


@pytest.fixture
def rack(project):
    """Of its two trunks, one is waived and the other scanned."""
    rack = add_rack(project)
    first, second = advance(project, rack, "trace-links").plan.trunks
    corrections.waive(
        project, rack, "trace-links", "Out of reach", item=first, supervisor=supervisor(project)
    )
    do(project, rack, "trace-links", second)
    return rack


def test_commands_say_waived_and_json_keeps_its_states(cli, project):
    def run(*words):
        return cli("--data", project.folder, *words)

    advance(project, add_rack(project), "trace-links")
    assert (
        run("waive", "A01", "trace-links", "--reason", "No access").out == "trace-links on A01 is waived.\n"
    )
    row = next(line for line in run("status", "A01").out.splitlines() if "trace-links" in line)
    shown = run("status", "A01", "trace-links").out
    assert "waived" in row and "passed" not in row
    assert ": waived" in shown and "WAIVED" in shown and "PASS" not in shown
    step = run("status", "A01", "trace-links", "--json").json
    assert {(one["state"], one["waived"]) for one in (step, *step["items"])} == {("passed", True)}
    assert {(one["verdict"], one["waived"]) for one in step["attempts"]} == {("pass", True)}
    assert not run("status", "A01", "identify", "--json").json["waived"]
    voided = run(
        "void", "A01", step["attempts"][0]["id"], "--reason", "Wrong", "--by", "Supervisor", "--json"
    )
    assert (voided.json["state"], voided.json["waived"]) == ("ready", False)


def test_the_workbook_says_waived_and_the_csv_keeps_its_verdicts(project, rack, tmp_path):
    export.export(project, [rack], tmp_path / "pack")
    sheet = CalamineWorkbook.from_path(tmp_path / "pack/readings.xlsx").get_sheet_by_name("attempts")
    table = csv.reader((tmp_path / "pack/attempts.csv").read_text("utf-8-sig").splitlines())
    verdicts = [[row[4] for row in rows if row[1] == "trace-links"] for rows in (sheet.to_python(), table)]
    assert verdicts == [["waived", "pass"], ["pass", "pass"]]


async def test_the_app_says_waived(project, rack):
    plan = project.plan(rack)
    async with drive(project) as ui:

        def line():
            return next(row for row in ui.text.splitlines() if title[:40] in row)

        title = project.progress(rack)["trace-links"].step.title
        await ui.open(rack, "trace-links")
        assert ui.shows("WAIVED") and ui.shows("1 of 2 trunks waived") and "passed" not in ui.text.lower()
        await ui.press("s")
        assert "waived" in line()
        for trunk, word in zip(plan.trunks, ("waived", "passed"), strict=True):
            await ui.press("escape")
            await ui.open(rack, "identify")
            await ui.scan(code(trunk))
            assert word in line()
