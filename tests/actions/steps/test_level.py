from decimal import Decimal as D

import pytest

from fieldkit.actions.instruments import register
from fieldkit.actions.instruments.manager import Setup
from fieldkit.actions.steps import level
from fieldkit.common.clock import Clock
from fieldkit.instruments.ports import Port
from fieldkit.instruments.simulators import simulator
from fieldkit.rules.model.readings import InstrumentType
from tests.instruments.support import PRO_3600
from tests.loops import practice, rack_at, until
from tests.support import SERIAL, misjudged, state


@pytest.fixture
def lab(tmp_path):
    with practice(tmp_path / "lab") as project:
        yield project


def test_a_tilt_fails_and_blocks_and_a_retest_on_the_limit_unblocks(lab):
    rack, instrument = rack_at(lab, "level"), lab.instruments.simulator("level-1")
    instrument.tilt("0.192", 0)
    failed = level.run(lab, rack)
    assert (failed.verdict, failed.facts["x_mm"], state(lab, rack, "anchor")) == ("fail", "2.01", "blocked")
    instrument.tilt("0.191", 0)
    passed = level.run(lab, rack)
    assert (passed.facts["x_mm"], passed.marginal, state(lab, rack, "anchor")) == ("2.00", True, "ready")
    assert not misjudged(lab, rack)


def test_reversal_finds_the_tilt_that_a_wrong_zero_hides(lab):
    rack, instrument = rack_at(lab, "level"), lab.instruments.simulator("level-1")
    instrument.tilt(0, "0.11")
    instrument.zero_error(0, "-0.03")
    assert level.run(lab, rack).passed
    facts = (attempt := level.run(lab, rack, reversal=True)).facts
    assert (attempt.verdict, facts["y_mm"], facts["zero_y_deg"]) == ("fail", "2.30", "-0.0300")
    assert not instrument.turned


def test_a_silent_level_captures_nothing_from_its_last_readings(lab):
    rack, instrument = rack_at(lab, "level"), lab.instruments.simulator("level-1")
    live = level.Levelling(lab, rack)
    until(lambda: live.steady)
    instrument.unplug()
    until(lambda: not live.steady)
    live.capture()
    assert (live.taken.is_set(), live.mm(live.axes[0])) == (False, None)
    instrument.tilt("0.4", 0)
    instrument.replug()
    until(live.taken.is_set)
    assert live.record().verdict == "fail"


@pytest.mark.parametrize(
    ("accuracy", "verdict", "marginal"), [("0.05", "pass", True), ("0.1", "inconclusive", False)]
)
def test_a_coarse_level_is_warned_of_on_screen_and_on_record(lab, accuracy, verdict, marginal):
    rack, old = rack_at(lab, "level"), lab.state.register.find("level", "900003")
    register.enter(lab, "level", old.serial, old.model, old.calibrated, old.due, D(accuracy))
    attempt = level.run(lab, rack)
    assert (attempt.verdict, attempt.marginal, "too coarse" in attempt.reasons[0]) == (
        verdict,
        marginal,
        True,
    )
    assert "too coarse" in level.Levelling(lab, rack).warning


def test_a_level_with_one_axis_is_laid_each_way_in_turn(project):
    rack = rack_at(project, "level")
    with simulator("text", Clock()) as instrument:
        instrument.tilt("0.1", 0)
        port = Port(instrument.port)
        project.instruments.remember(
            Setup("", InstrumentType.LEVEL, "text", "Pro 3600", SERIAL, port, options=PRO_3600)
        )
        attempt = level.run(project, rack)
    assert (attempt.verdict, attempt.facts["x_mm"], attempt.facts["y_mm"]) == ("fail", "1.05", "2.09")
