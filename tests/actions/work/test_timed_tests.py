import subprocess
import sys
from decimal import Decimal as D
from pathlib import Path

import pytest

from fieldkit.actions.scripted import record_step
from fieldkit.actions.steps import coolant, hold
from fieldkit.actions.work import attempts
from fieldkit.actions.work.timed_test import Due, Ended, Overpressure
from fieldkit.actions.work.timed_tests import recover
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import BadInput, NotSaved, Refused
from fieldkit.rules.steps.coolant import Conditions
from fieldkit.rules.steps.shared.timed_phases import Stage
from tests.loops import COOLANT, HOLD, HandClock, at_reading, endless, practice, rack_at, until
from tests.support import SERIAL, misjudged, new_project, state

NITROGEN = dict.fromkeys(("regulator", "relief_device", "exclusion_zone", "ventilation"), "yes") | {
    "medium": "nitrogen"
}


@pytest.fixture
def lab(tmp_path):
    with practice(tmp_path / "lab") as project:
        yield project


@pytest.fixture
def slow(tmp_path):
    with practice(tmp_path / "slow", speed=300) as project:
        yield project


def running(project, rack):
    endless(project, rack)
    watch = hold.begin(project, rack)
    until(lambda: watch.view.stage is Stage.RUNNING)
    return watch


def test_a_leak_fails_and_blocks_and_a_retest_unblocks(lab):
    rack, gauge = rack_at(lab, HOLD), lab.instruments.simulator("gauge-1")
    gauge.leak(hold.PRACTICE_LEAK_BAR_PER_MINUTE)
    failed = hold.run(lab, rack)
    assert (failed.verdict, state(lab, rack, "refill")) == ("fail", "blocked")
    assert D("0.1") < D(failed.facts["drop_bar"]) < D("0.103")
    gauge.leak(0)
    passed = hold.run(lab, rack)
    assert (passed.verdict, passed.source, state(lab, rack, "refill")) == ("pass", "instrument", "ready")
    assert (D(passed.facts["seconds"]), passed.instruments[0]["serial"]) == (900, "900001")
    assert len(passed.readings["raw"]) == len(passed.readings["samples"])
    assert not misjudged(lab, rack)
    assert (attempts.open_starts(lab), lab.instruments.holder("gauge-1")) == ([], None)


@pytest.mark.parametrize(
    ("deed", "verdict", "reason"),
    [
        (lambda gauge: gauge.unplug(), "inconclusive", "readings stopped"),
        (lambda gauge: gauge.power_cycle(), "inconclusive", "restarted"),
        (lambda gauge: gauge.fail(), "inconclusive", "reported a fault"),
        (lambda gauge: gauge.pump("4.7"), "inconclusive", "had risen"),
        (lambda gauge: gauge.pump("6.1"), "fail", "Overpressure"),
        (lambda gauge: gauge.warm("0.2"), "inconclusive", "Water cannot be corrected"),
        (lambda gauge: gauge.vent(), "fail", "had dropped"),
    ],
)
def test_trouble_in_the_middle_of_a_hold(lab, deed, verdict, reason):
    rack = rack_at(lab, HOLD)
    at_reading(lab, "gauge-1", 40, deed)
    attempt = hold.run(lab, rack)
    assert (attempt.verdict, reason in attempt.reasons[0]) == (verdict, True), attempt.reasons
    alarms = [notice for notice in lab.timed_tests.notices() if isinstance(notice, Overpressure)]
    assert len(alarms) == (reason == "Overpressure")


def test_warming_cannot_hide_a_nitrogen_leak(lab):
    rack = rack_at(lab, "pressure-setup")
    record_step(lab, rack, "pressure-setup", NITROGEN)
    at_reading(lab, "gauge-1", 20, lambda gauge: (gauge.warm("0.6"), gauge.leak("0.012")))
    attempt = hold.run(lab, rack)
    assert (attempt.verdict, attempt.facts["medium"]) == ("fail", "nitrogen")
    assert D(attempt.facts["drop_bar"]) < D("0.02") < D("0.1") < D(attempt.facts["corrected_drop_bar"])


def test_a_probe_on_the_loop_gives_the_temperatures(lab):
    rack = rack_at(lab, HOLD)
    lab.instruments.simulator("thermometer-1").set(17)
    probe = lab.instruments.watch("thermometer-1")
    until(lambda: probe.reading)
    at_reading(lab, "gauge-1", 30, lambda gauge: gauge.vent())
    attempt = hold.begin(lab, rack, thermometer="thermometer-1").result()
    assert attempt.readings["samples"][0][2] == "17.00"
    assert [used["sort"] for used in attempt.instruments] == ["gauge", "thermometer"]


def test_two_gauges_serve_two_loops_and_no_more(slow):
    first, second, third = (rack_at(slow, HOLD, name) for name in ("A01", "A02", "A03"))
    one, two = running(slow, first), running(slow, second)
    with pytest.raises(Refused, match="in use for pressure-hold on A01"):
        hold.begin(slow, third)
    with pytest.raises(Refused, match="gauge 900002 is in use for pressure-hold on A02"):
        hold.begin_typed(slow, third, HOLD, "900002", "No cable", D("4.6"))
    with pytest.raises(Refused, match="already under way on A01"):
        hold.begin_typed(slow, first, HOLD, SERIAL, "No cable", D("4.6"))
    slow.instruments.simulator("gauge-2").vent()
    assert (two.result().verdict, slow.timed_tests.running) == ("fail", [one])
    assert state(slow, third, HOLD) == "ready"
    attempts.report_leak(slow, first, "Under the manifold")
    assert (one.result().verdict, state(slow, first, HOLD)) == ("inconclusive", "failed")


def test_a_hold_that_may_not_start_leaves_its_gauge_free_and_its_loop_empty(lab):
    rack = rack_at(lab, "torque")
    with pytest.raises(Refused, match="waits for torque"):
        hold.begin(lab, rack)
    assert (lab.instruments.holder("gauge-1"), lab.instruments.simulator("gauge-1").bar) == (None, 0)
    assert not lab.progress(rack).hazards


def test_a_target_above_the_ceiling_is_refused_at_the_set_up(project):
    rack = rack_at(project, "pressure-setup", ceiling_bar="4.4")
    with pytest.raises(Refused, match="above the never-exceed pressure"):
        record_step(project, rack, "pressure-setup", {"medium": "water"})


def test_nitrogen_needs_its_precautions(project):
    rack = rack_at(project, "pressure-setup")
    with pytest.raises(BadInput, match="relief_device"):
        record_step(project, rack, "pressure-setup", {"medium": "nitrogen"})
    record_step(project, rack, "pressure-setup", NITROGEN | {"ventilation": "no"})
    assert state(project, rack, HOLD) == "blocked"


_CHILD = """
import sys, time
from pathlib import Path
from fieldkit.actions.steps import hold
from fieldkit.actions.workstation import Workstation
from fieldkit.rules.steps.shared.timed_phases import Stage
project = Workstation(Path(sys.argv[1]))
watch = hold.begin(project, sys.argv[2])
while not watch.ended.wait(0.02):
    if (view := watch.view).stage is Stage.RUNNING:
        print(len(view.samples), flush=True)
"""


def test_a_killed_process_loses_no_sample_and_its_hold_is_interrupted(lab):
    rack = rack_at(lab, HOLD)
    endless(lab, rack)
    command = [sys.executable, "-c", _CHILD, str(lab.folder), rack]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as child:
        try:
            shown = next(int(line) for line in child.stdout if int(line) >= 10)
            assert (recover(lab), state(lab, rack, HOLD)) == ([], "running")
            with pytest.raises(Refused, match="already under way"):
                hold.begin(lab, rack)
        finally:
            child.kill()
        shown = max([shown, *map(int, child.stdout)])
    [began] = attempts.open_starts(lab)
    journal = [entry["sample"] for entry in lab.store.journal.read(began.id) if "sample" in entry]
    [warning] = recover(lab)
    assert "Interrupted" in warning
    assert "may still be pressurised" in warning
    attempt = lab.progress(rack)[HOLD].attempts[-1]
    assert (attempt.verdict, attempt.readings["samples"]) == ("inconclusive", journal)
    assert len(journal) >= shown
    assert (recover(lab), lab.progress(rack).hazards) == ([], {"pressurised"})


def test_closing_the_project_interrupts_its_holds(slow):
    rack = rack_at(slow, HOLD)
    running(slow, rack)
    slow.close()
    with Workstation(slow.folder) as again:
        assert "may still be pressurised" in again.progress(rack)[HOLD].attempts[-1].reasons[0]
        assert recover(again) == []


def test_a_disk_that_fails_in_mid_hold_gives_no_result_and_keeps_the_samples(slow):
    rack = rack_at(slow, HOLD)
    watch = running(slow, rack)
    slow.store.database.sql("PRAGMA query_only = ON")
    with pytest.raises(NotSaved):
        watch.result()
    slow.store.database.sql("PRAGMA query_only = OFF")
    assert len(recover(slow)) == 1
    attempt = slow.progress(rack)[HOLD].attempts[-1]
    assert (attempt.verdict, attempt.facts["samples"]) == ("inconclusive", len(watch.view.samples))


def test_a_busy_database_opens_no_gap(lab):
    rack = rack_at(lab, HOLD)
    with lab.reading():
        watch = hold.begin(lab, rack)
        until(lambda: watch.claim.clock.monotonic() > 300)
    assert watch.result().passed


@pytest.fixture
def timed(tmp_path):
    with new_project(tmp_path / "timed", clock=HandClock()) as project:
        yield project


def typed_hold(project, *readings):
    watch = hold.begin_typed(project, rack_at(project, HOLD), HOLD, SERIAL, "No cable", D("4.6"))
    for seconds, bar in readings:
        project.clock.seconds = seconds
        watch.enter(D(bar))
    return watch


@pytest.mark.parametrize(("last", "verdict"), [("4.500", "pass"), ("4.499", "fail")])
def test_a_typed_hold_is_timed_by_the_app(timed, last, verdict):
    attempt = typed_hold(timed, (301, "4.57"), (620, "4.53"), (900, last)).result()
    assert (attempt.verdict, attempt.source, attempt.note) == (verdict, "typed", "No cable")
    assert [D(row[0]) for row in attempt.readings["samples"]] == [0, 301, 620, 900]


def test_typing_fast_does_not_shorten_a_hold_and_a_missed_reading_ends_it(timed):
    watch = typed_hold(timed, (1, "4.6"), (2, "4.6"), (3, "4.6"))
    timed.clock.seconds = 300
    until(lambda: watch.view.due)
    assert watch.forecast(D("4.5")) is None
    assert "dropped 0.101" in watch.forecast(D("4.499"))
    timed.clock.seconds = 364
    assert "due at 5:00 was not typed" in watch.result().reasons[0]
    assert [type(notice) for notice in timed.timed_tests.notices()] == [Due, Ended]


def test_a_laptop_that_slept_through_a_typed_reading(timed):
    watch = typed_hold(timed)
    timed.clock.slept = 400
    assert "slept" in watch.result().reasons[0]


@pytest.mark.parametrize(
    ("serial", "reason", "bar", "cause"),
    [
        (SERIAL, " ", "4.6", "reason"),
        ("", "No cable", "4.6", "serial number"),
        ("X9", "No cable", "4.6", "not in the register"),
        (SERIAL, "No cable", "4.499", "Pump up"),
        (SERIAL, "No cable", "46", "never-exceed"),
    ],
)
def test_a_typed_hold_that_cannot_start(project, serial, reason, bar, cause):
    rack = rack_at(project, HOLD)
    with pytest.raises((BadInput, Refused), match=cause):
        hold.begin_typed(project, rack, HOLD, serial, reason, D(bar))
    assert state(project, rack, HOLD) == "ready"


def test_practice_time_waits_for_a_typed_reading(lab):
    watch = hold.begin_typed(lab, rack_at(lab, HOLD), HOLD, SERIAL, "Practice", D("4.6"))
    for count in (1, 2, 3):
        until(lambda count=count: watch.view.due and len(watch.view.samples) == count)
        watch.enter(D("4.6"))
    assert watch.result().passed


def test_the_coolant_watch(lab):
    rack, probe = rack_at(lab, COOLANT), lab.instruments.simulator("thermometer-1")
    assert "flow is 60" in coolant.run(lab, rack, Conditions(D(60))).reasons[0]
    probe.warm("0.15")
    assert "had drifted" in coolant.run(lab, rack, Conditions(D(100))).reasons[0]
    probe.warm(0)
    probe.set(22)
    watch = coolant.begin(lab, rack, COOLANT, Conditions(D(100), D(28), D(70)))
    until(lambda: watch.view.latest)
    assert watch.view.stage is Stage.WAITING
    watch.hurry()
    assert "dew point" in watch.result().reasons[0]
    assert state(lab, rack, "pdu-on") == "blocked"
    assert coolant.run(lab, rack, Conditions(D(100), D(24), D(45))).passed
    assert state(lab, rack, "pdu-on") == "ready"
