from datetime import UTC, datetime, timedelta
from decimal import Decimal as D

import pytest

from fieldkit.rules.steps.hold import HoldCheck, HoldLimits, judge_hold
from fieldkit.rules.steps.shared.timed_phases import KEPT_BEFORE, Moment, Stage, TimedPhases, readings_of
from fieldkit.rules.steps.shared.timed_samples import InterruptionKind, Sample, falling

TERMS = HoldLimits(D(3), D(6))


def at(seconds, slept=0):
    return Moment(D(seconds), datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds + slept))


def fed(bar, times, course=None, slept=0):
    course = course or TimedPhases(HoldCheck(TERMS))
    for seconds in times:
        if not course.over:
            course.read(at(seconds, slept), D(bar), raw=bar)
    return course


def judged(course):
    return judge_hold(TERMS, readings_of(course.entries))


@pytest.mark.parametrize(
    ("bars", "fall"),
    [
        ("4.66 4.64 4.62 4.60", D("0.04")),
        ("4.64 4.62 4.60", None),  # too soon to say
        ("4.63 4.62 4.61 4.60", None),  # this settles, and the hold judges it
        ("4.70 4.64 4.61 4.605", None),  # hoses that have stopped swelling
        ("4.60 4.60 4.60 0", None),  # vented
    ],
)
def test_only_a_fall_that_cannot_settle_is_called_falling(bars, fall):
    assert falling([Sample(D(30 * n), D(bar)) for n, bar in enumerate(bars.split())], D("0.02")) == fall


def test_the_clock_starts_after_a_quiet_minute_at_the_target():
    course = fed("4.499", range(100))
    assert course.stage is Stage.WAITING
    assert fed("4.5", range(100, 160), course).stage is Stage.SETTLING
    assert fed("4.5", [160], course).stage is Stage.RUNNING
    assert not fed("4.4", range(161, 1060), course).over
    assert fed("4.4", [1060], course).over
    readings = readings_of(course.entries)
    assert (readings["before"][-1], readings["samples"][0]) == (["-1", "4.5"], ["0", "4.5"])
    assert len(readings["raw"]) == len(readings["samples"]) == 901
    assert judged(course) == course.check.judgement()
    assert judged(course).passed


def test_the_technician_can_stop_waiting_but_not_below_the_target():
    course = fed("4.6", [0])
    course.hurried = True
    assert fed("4.4", [1], course).stage is Stage.WAITING
    assert fed("4.6", [2], course).stage is Stage.SETTLING
    course.hurried = True
    assert fed("4.6", range(3, 999), course).over
    assert judged(course).reasons == ("It was started before the reading had settled.",)


def test_overpressure_never_starts_a_hold_and_its_peak_is_kept():
    course = fed("6.2", range(100))
    assert course.stage is Stage.WAITING
    fed("4.6", range(700, 2000), fed("0", range(100, 700), course))
    assert len(readings_of(course.entries)["before"]) == KEPT_BEFORE
    assert (judged(course).marginal, "reached 6.200 bar" in judged(course).reasons[0]) == (True, True)


@pytest.mark.parametrize(("bar", "verdict"), [("4.6", "inconclusive"), ("4.4", "fail")])
def test_sleep_is_noticed_though_the_monotonic_clock_stood_still(bar, verdict):
    course = fed(bar, [200], fed("4.6", range(200)), slept=10)
    assert (course.over, judged(course).verdict) == (True, verdict)
    assert "slept" in judged(course).reasons[-2 if bar == "4.6" else -1]


def test_a_wall_clock_set_back_decides_nothing():
    assert judged(fed("4.6", range(200, 999), fed("4.6", range(200)), slept=-3600)).passed


def test_silence_ends_a_hold_after_ten_seconds():
    course = fed("4.6", range(101))
    course.wait(at(110), "Plug it in.")
    assert not course.over
    course.wait(at(111), "Plug it in.")
    assert judged(course).reasons[0] == "The readings stopped at 0:40. Plug it in."


def test_trouble_before_the_start_only_restarts_the_settling():
    course = fed("4.6", range(50))
    course.interrupt(InterruptionKind.RESTART, "")
    assert fed("4.6", range(50, 110), course).stage is Stage.SETTLING
    assert judged(fed("4.6", range(110, 1100), course)).passed


def test_typed_readings_fall_due_every_five_minutes_and_at_the_end():
    course = fed("4.6", [7], TimedPhases(HoldCheck(TERMS, typed=True)))
    assert [course.due, fed("4.6", [340], course).due, fed("4.6", [610], course).due] == [300, 600, 900]
    course.wait(at(970), "")
    assert not course.over
    course.wait(at(971), "")
    assert course.over
