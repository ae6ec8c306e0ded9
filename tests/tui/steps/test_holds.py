from decimal import Decimal as D

import pytest

from fieldkit.actions.steps import hold, level
from fieldkit.actions.work import attempts
from fieldkit.rules.steps.shared.timed_phases import Stage
from tests.loops import COOLANT, HOLD, HandClock, endless, practice, rack_at
from tests.support import SERIAL, do, new_project, state
from tests.tui.driver import drive


@pytest.fixture
def lab(tmp_path):
    with practice(tmp_path / "lab", speed=1500) as project:
        yield project


async def passed(ui, rack, step):
    await ui.until(lambda: state(ui.app.project, rack, step) == "passed")
    await ui.see("PASS")


async def test_the_level_says_which_side_to_raise(lab):
    rack = rack_at(lab, "level")
    lab.instruments.simulator("level-1").tilt(*level.PRACTICE_TILT_DEG)
    async with drive(lab) as ui:
        await ui.open(rack, "level")
        await ui.see("Raise the LEFT by 3.25 mm")
        await ui.press("y")
        await ui.see("FAILED")
        await ui.press("p")
        await ui.see("Tilt it")
        await ui.press("v")
        await ui.see("Turn the level 180°")
        await ui.press("y")
        await passed(ui, rack, "level")
        assert lab.progress(rack)["level"].attempts[-1].facts["reversal"]
        await ui.until(lambda: not lab.instruments.holder("level-1"))


async def test_with_no_level_a_reading_is_typed_and_marked(project):
    rack = rack_at(project, "level")
    async with drive(project) as ui:
        await ui.open(rack, "level")
        await ui.see("No level is set up")
        await ui.press("t")
        await ui.fill("2,00", "-0.4", "", "Cable [/] lost")
        await ui.press("y")
        await ui.see("PASS MARGINAL TYPED")
    assert project.progress(rack)["level"].attempts[-1].note == "Cable [/] lost"


async def test_a_leak_is_found_mended_and_retested(lab):
    rack = rack_at(lab, "pressure-setup")
    lab.instruments.simulator("gauge-1").leak(hold.PRACTICE_LEAK_BAR_PER_MINUTE)
    async with drive(lab) as ui:
        await ui.open(rack, "pressure-setup")
        await ui.press("2")
        await ui.see("A relief device is fitted")
        await ui.press("y")
        await ui.see("4.5 bar of nitrogen for 15:00")
        await ui.press("y")
        for text in ("FAILED", "limit 4.4", "Retest", "Mend the leak"):
            await ui.see(text)
        await ui.press("p", "y")
        await passed(ui, rack, HOLD)


async def test_a_stale_hold_shows_no_pass_under_its_chart(project):
    rack = rack_at(project, HOLD)
    do(project, rack, HOLD)
    do(project, rack, "make-safe")
    do(project, rack, "torque")
    async with drive(project) as ui:
        await ui.open(rack, HOLD)
        await ui.see("Last  STALE")


async def test_a_leak_too_large_to_settle_is_named(tmp_path):
    with practice(tmp_path / "lab", speed=100) as lab:
        rack = rack_at(lab, HOLD)
        lab.instruments.simulator("gauge-1").leak("0.04")
        async with drive(lab) as ui:
            await ui.open(rack, HOLD)
            await ui.press("y")
            await ui.see("FALLING 0.04 bar a minute. If it goes on, it leaks")


async def test_an_alarm_and_an_end_reach_another_screen(tmp_path):
    with practice(tmp_path / "lab", speed=100) as lab:
        rack = rack_at(lab, HOLD)
        endless(lab, rack)
        async with drive(lab) as ui:
            await ui.open(rack, HOLD)
            await ui.press("y", "escape")
            await ui.until(lambda: lab.timed_tests.running[0].view.stage is Stage.RUNNING)
            await ui.see("A01 166")
            await ui.press("q")
            await ui.see("may still be pressurised")
            await ui.press("escape")
            lab.instruments.simulator("gauge-1").pump("6.4")
            await ui.until(lambda: len(ui.app.pages) == 3)
            await ui.see("A01: Hold the pressure. Overpressure")
            await ui.press("space")
            await ui.see("A01: 6.400 bar is above the never-exceed pressure")
            await ui.press("w")
            await ui.see("OVERPRESSURE 6.400 bar")
            assert ui.shows("FAILED")
            lab.instruments.simulator("gauge-1").vent()
            await ui.see("Open the gauge")
            lab.instruments.simulator("gauge-1").pump(7)
            await ui.see("A01: 7.000 bar")


async def test_a_hold_whose_result_cannot_be_written_never_shows_a_pass(lab):
    rack = rack_at(lab, HOLD)
    # There is room for every sample, and none for the result.
    lab.store.database.sql("PRAGMA max_page_count = 1000")
    lab.store.database.sql("CREATE TABLE ballast (bytes)")
    lab.store.database.sql(
        "CREATE TRIGGER full BEFORE INSERT ON record WHEN NEW.kind = 'attempt' "
        "BEGIN INSERT INTO ballast VALUES (zeroblob(70000000)); END"
    )
    async with drive(lab) as ui:
        await ui.open(rack, HOLD)
        await ui.press("y")
        await ui.until(lambda: "PASS" in ui.text or ui.shows("has no result"))
        await ui.press("space")
        assert ("PASS" in ui.text, state(lab, rack, "refill")) == (False, "blocked")
    lab.store.database.sql("DROP TRIGGER full")
    assert len(attempts.open_starts(lab)) == 1
    async with drive(lab) as ui:
        await ui.see("Interrupted at 15:00. The loop may still be pressurised.")
    assert state(lab, rack, HOLD) == "inconclusive"


async def test_a_typed_hold_calls_for_each_reading(tmp_path):
    with new_project(tmp_path / "data", clock=HandClock()) as project:
        rack = rack_at(project, HOLD)
        async with drive(project) as ui:
            await ui.open(rack, HOLD)
            await ui.press("t")
            await ui.fill("", "No cable", "4.6", "")
            await ui.press("y")
            await ui.see("due in 5:00")
            await ui.press("escape")
            project.clock.seconds = 300
            await ui.see("Type the next reading")
            await ui.press("w", "y")
            await ui.fill("4.06", "")
            await ui.press("y")
            await ui.see("This reading ends the test")
            await ui.press("escape")
            for seconds in (300, 600, 900):
                project.clock.seconds = seconds
                await ui.until(lambda: project.timed_tests.running[0].view.due)
                await ui.press("y")
                await ui.fill("4.55", "")
                await ui.press("y")
                await ui.until(lambda: not any(watch.view.due for watch in project.timed_tests.running))
            await passed(ui, rack, HOLD)
        attempt = project.progress(rack)[HOLD].attempts[-1]
    assert (attempt.source, attempt.instruments[0]["serial"], D(attempt.facts["drop_bar"])) == (
        "typed",
        SERIAL,
        D("0.05"),
    )


async def test_a_target_above_the_ceiling_offers_no_way_on(project):
    rack = rack_at(project, "pressure-setup", ceiling_bar="4")
    async with drive(project) as ui:
        await ui.open(rack, "pressure-setup")
        await ui.see("above the never-exceed pressure of 4 bar")
        await ui.press("1", "y")
    assert not project.progress(rack)["pressure-setup"].attempts


async def test_the_coolant_is_watched(lab):
    rack = rack_at(lab, COOLANT)
    async with drive(lab) as ui:
        await ui.open(rack, COOLANT)
        await ui.press("y")
        await ui.fill("100", "24", "45")
        await ui.press("y")
        await passed(ui, rack, COOLANT)
    assert lab.progress(rack)[COOLANT].attempts[-1].facts["dew_point_c"] == "11.34"
