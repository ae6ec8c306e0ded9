"""What the next person is told, and where the app puts them."""

import pytest

from fieldkit.actions.work import attempts, punch, shift
from fieldkit.tui import step_focus
from tests.support import add_rack, advance, carry, do, hold_entry, second_laptop, state
from tests.tui.driver import drive


def night(project):
    """A hold runs on A01, and A02 has a fail and a punch item."""
    a, b = add_rack(project), add_rack(project, "A02")
    advance(project, a, "pressure-hold")
    attempts.fail(project, b, "map-topology", "A [b]switch[/b] is missing")
    punch.add(project, b, "Rear door dented")
    return a, b, attempts.start(project, a, "pressure-hold")


def test_the_handover_syncs_and_a_hold_names_both_people(project, cli, tmp_path):
    _, _, began = night(project)
    with second_laptop(project, tmp_path / "other") as other:
        shift.hand_over(project, "Night shift", "Watch the gauge")
        carry(project, other)
        told = cli("--data", other.folder, "shift", "--json").json
        assert [(n["person"], n["to"], n["text"]) for n in told["notes"]] == [
            ("Technician", "Night shift", "Watch the gauge")
        ]
        racks = {part: [one["rack"] for one in told[part]] for part in shift.PARTS if told[part]}
        assert racks == {"running": ["A01"], "pressurised": ["A01"], "failed": ["A02"], "open": ["A02"]}
        assert told["running"][0]["person"] == "Technician" and "dented" in told["open"][0]["text"]
        assert cli("--data", other.folder, "shift", "--to", " ", "--note", "Lost").status == 2
        told = cli("--data", other.folder, "shift", "--to", "Day shift", "--note", "Seen", "--json").json
        assert (told["person"], [n["text"] for n in told["notes"]]) == (
            "Day shift",
            ["Seen", "Watch the gauge"],
        )
    attempts.finish(project, began, hold_entry())
    shown = cli("--data", project.folder, "status", "A01", "pressure-hold")
    assert "begun by Technician, ended by Night shift" in shown.out


def test_a_rack_opens_on_its_trouble(project):
    rack = add_rack(project)
    trunk = next(iter(advance(project, rack, "connect-power").plan.trunks))
    do(project, rack, "inspect-clean")
    attempts.fail(project, rack, "otdr", "Dark", item=trunk)
    assert project.progress(rack).next.id == "connect-power"
    assert step_focus.first(project.progress(rack)) == "otdr"


@pytest.mark.slow
async def test_n_and_y_from_the_fibre_record_no_safety_step(project):
    rack = add_rack(project)
    advance(project, rack, "connect-power")
    async with drive(project) as ui:
        await ui.open(rack, "inspect-clean")
        await ui.press("n", "y")
        assert ui.page.step == "connect-power" and ui.shows("no part of the fibre work")
        assert state(project, rack, "connect-power") == "ready"
        await ui.press("t", "y")
        assert state(project, rack, "connect-power") == "passed"


def test_only_someone_who_did_nothing_but_fibre_is_stopped_on_a_clean_rack(project):
    rack = add_rack(project)
    advance(project, rack, "baseline-fibre")
    project.switch_person("Fibre technician")
    do(project, rack, "baseline-fibre")
    way = project.progress(rack), "baseline-fibre", "isolate"
    assert step_focus.is_others_work(*way, "Fibre technician")
    assert not step_focus.is_others_work(*way, "Technician")
    project.switch_person("Technician")
    way = advance(project, rack, "refill"), "inspect-nvlink", "refill"
    assert step_focus.is_others_work(*way, "Technician", by_key=True)
    assert not step_focus.is_others_work(*way, "Technician", by_key=False)
    assert step_focus.is_others_work(*way, "Fibre technician", by_key=False)


@pytest.mark.slow
async def test_switching_person_shows_the_handover(project):
    _, b, _ = night(project)
    async with drive(project) as ui:
        await ui.menu("Switch person")
        await ui.fill("Night shift", "Watch [the] gauge")
        await ui.see("1 running 1 pressurised 1 failed 1 open")
        assert ui.shows("Technician to Night shift") and ui.shows("Watch [the] gauge")
        await ui.press("down", "down")
        assert ui.shows("A [b]switch[/b] is missing")
        await ui.press("enter")
        assert ui.page.step_in_view() == (b, "map-topology")
