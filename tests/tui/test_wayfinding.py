"""The app says what comes next, and warns before a step that is costly to take too soon."""

import pytest

from fieldkit.actions.work import attempts, corrections
from fieldkit.rules.engine.history import PROGRAMME
from tests.loops import HOLD, practice
from tests.support import PASSPHRASE, add_rack, advance, do, hold_entry, second_laptop, state, supervisor
from tests.tui.driver import drive


def at(project, step, name="A01", **plan):
    rack = add_rack(project, name, trunks=1, nodes="1", **plan)
    advance(project, rack, step)
    return rack


async def test_every_way_to_begin_a_hold_warns_while_the_feeds_are_not_connected(tmp_path):
    with practice(tmp_path / "lab", speed=1) as lab:
        rack = at(lab, "connect-power")
        for step in ("new-seals", "torque", "pressure-setup"):
            do(lab, rack, step)
        async with drive(lab) as ui:
            await ui.open(rack, HOLD)
            await ui.see("before the loop is pressurised: Connect power")
            for key in "yti":
                await ui.press(key)
                assert ui.shows("Not done yet: Connect power, locked out.")
                await ui.press("n")
            assert not lab.progress(rack).hazards

            await ui.press("y", "y")
            await ui.until(lambda: state(lab, rack, HOLD) == "running")
            assert state(lab, rack, "connect-power") == "blocked"


async def test_a_repair_is_marked_as_done_again_and_then_the_retest_leads(project):
    rack = at(project, HOLD)
    attempts.record(project, rack, HOLD, hold_entry(drop="0.3"))
    do(project, rack, "make-safe")
    async with drive(project) as ui:
        await ui.open(rack, HOLD)
        assert ui.shows(advice := project.progress(rack)[HOLD].step.on_fail[:20])
        await ui.press("w")
        assert ui.page.step == "new-seals" and ui.shows("AGAIN") and not ui.shows("PASSED")
        await ui.fill("P1", "L2")
        await ui.press("y")
        assert ui.shows('"Fit new seals"')

        do(project, rack, "torque")
        await ui.open(rack, HOLD)
        assert ui.shows("The repair is recorded") and not ui.shows(advice)
        assert ui.text.index("Gauge") < ui.text.index("Rework")


async def test_only_the_failed_trunks_cleaning_counts_as_its_repair(project):
    rack = add_rack(project, nodes="1")
    advance(project, rack, "otdr")
    dirty, other = project.plan(rack).trunks
    attempts.fail(project, rack, "otdr", "Dirty", item=dirty)
    async with drive(project) as ui:
        await ui.open(rack, "otdr")
        for cleaned in (other, dirty):
            do(project, rack, "inspect-clean", cleaned)
            ui.app.changed()
            await ui.settle()
            assert ui.shows("The repair is recorded") == (cleaned == dirty)


async def test_dispatch_asks_for_a_sync_and_offers_the_stick_first(project):
    rack = at(project, "dispatch")
    async with drive(project) as ui:
        await ui.open(rack, "dispatch")
        for ask in ui.panel.editor().asks:
            await (ui.press("1") if ask.choices else ui.fill("X1"))
        await ui.press("y")
        assert ui.shows("Now sync (F5)")
        await ui.press("f5")
        await ui.see("Where do you sync?")
        await ui.press("enter")
        await ui.see("The folder to sync with")


async def test_a_mistyped_path_leaves_the_picker_open(project, tmp_path):
    rack = at(project, "baseline-inventory")
    async with drive(project) as ui:
        await ui.open(rack, "baseline-inventory")
        await ui.press("i")
        await ui.fill(str(tmp_path / "lgos"))
        assert ui.shows("Nothing here matches")


async def test_a_laptop_with_no_key_asks_for_the_signature(project, tmp_path):
    rack = at(project, "sign-moved")
    with second_laptop(project, tmp_path / "other") as laptop:
        async with drive(laptop) as ui:
            await ui.open(rack, "sign-moved")
            assert ui.shows("Record the baseline")
            await ui.press("y")
            await ui.see("Ask a supervisor from afar?")
            await ui.press("y")
            await ui.see("Sign off A01 as moved")


async def test_the_waves_gate_opens_once_every_rack_is_signed(project):
    first, second = at(project, "sign-moved", wave="1"), at(project, "sign-moved", "A02", wave="2")
    do(project, first, "sign-moved")
    with project.writing():
        while (gate := project.progress(PROGRAMME).next.id) != "waves-moved":
            corrections.waive(project, PROGRAMME, gate, "For a test", supervisor=supervisor(project))
    async with drive(project) as ui:
        await ui.press("p", "y")
        assert ui.shows("1 of 2 signed") and ui.shows("A02")
        assert state(project, PROGRAMME, "waves-moved") == "ready"

        await ui.press("down", "enter")
        assert ui.page.rack == second

        do(project, second, "sign-moved")
        await ui.open(PROGRAMME, "waves-moved")
        await ui.see("All moved")
        await ui.press("y")
        assert state(project, PROGRAMME, "waves-moved") == "passed"


@pytest.mark.parametrize("signed", [False, True])
async def test_a_new_run_takes_a_supervisor_and_starts_afresh(project, signed):
    rack = at(project, "isolate")
    async with drive(project) as ui:
        await ui.open(rack)
        await ui.press("escape", "o")
        await ui.choose("Begin a new run")
        await ui.fill("The hall is not ready")
        await ui.press("y")
        await ui.see("Passphrase")
        if not signed:
            await ui.press("escape")
            assert project.progress(rack).run.number == 1
            return
        await ui.fill(PASSPHRASE)
        await ui.see("The plan still says")
        assert (project.progress(rack).run.number, ui.page.step) == (2, "identify")
        assert state(project, rack, "map-topology") == "blocked"
