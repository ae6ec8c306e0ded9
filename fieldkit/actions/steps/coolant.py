"""The coolant watch: live from a thermometer, typed, or from a thermometer's own log."""

from decimal import Decimal
from functools import partial
from pathlib import Path

from fieldkit.actions.steps.shared.from_log import LogFile, one_log, record_log
from fieldkit.actions.steps.shared.protocol import Recorded, StepActions, Supplied
from fieldkit.actions.work.timed_test import TimedTest
from fieldkit.actions.workstation import Workstation
from fieldkit.common.user_input import numbers, only
from fieldkit.readers.column_choices import Choice, among
from fieldkit.readers.gauge_logs import WATCH_CHOICES, read_temperatures
from fieldkit.rules.engine.extras import extras_in
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.readings import InstrumentType
from fieldkit.rules.model.step import Step
from fieldkit.rules.steps.coolant import Conditions, CoolantCheck, finder_of
from fieldkit.rules.steps.shared.timed_samples import Sample

STEP = "coolant-stable"
_CONDITIONS = ("flow_lpm", "room_c", "humidity_pct")


def begin(
    project: Workstation, rack: str, step: str, conditions: Conditions, thermometer: str | None = None
) -> TimedTest:
    """Start a live coolant watch. Timing begins once the temperature has settled within its range."""
    check = CoolantCheck(project.plan(rack), conditions)
    return project.timed_tests.live(
        rack, step, check, conditions.to_data(), thermometer or InstrumentType.THERMOMETER
    )


def begin_typed(
    project: Workstation,
    rack: str,
    step: str,
    conditions: Conditions,
    serial: str,
    reason: str,
    celsius: Decimal,
) -> TimedTest:
    """Start a coolant watch with typed readings, of which `celsius` is the first."""
    check, first = CoolantCheck(project.plan(rack), conditions, typed=True), Sample(Decimal(0), celsius)
    instrument = (InstrumentType.THERMOMETER, serial)
    return project.timed_tests.typed(rack, step, check, conditions.to_data(), instrument, reason, first)


def run(project: Workstation, rack: str, conditions: Conditions, step: str = STEP) -> Attempt:
    """Run a whole coolant watch unattended, on a simulated thermometer."""
    return begin(project, rack, step, conditions).unattended()


def from_log(
    project: Workstation,
    rack: str,
    step: str,
    conditions: Conditions,
    path: Path,
    serial: str,
    choice: Choice | None = None,
) -> Attempt:
    """Record a coolant watch from a thermometer's log file."""
    file = LogFile.read(path, partial(read_temperatures, choice=choice))
    return record(project, rack, step, conditions, file, serial)


def record(
    project: Workstation, rack: str, step: str, conditions: Conditions, file: LogFile, serial: str
) -> Attempt:
    """Record a coolant watch from a log that has been read."""
    finder, instrument = finder_of(project.plan(rack)), (InstrumentType.THERMOMETER, serial)
    return record_log(project, rack, step, file, finder, conditions.to_data(), instrument)


def from_script(project: Workstation, rack: str, step: Step, supplied: Supplied) -> Recorded:
    path = one_log(step.id, supplied.files)
    extras = extras_in(supplied.answers)
    only(
        (name for name in supplied.answers if name not in extras),
        ("serial", *_CONDITIONS, *WATCH_CHOICES),
        step.id,
    )
    serial, choice = supplied.answers.get("serial", ""), among(supplied.answers, WATCH_CHOICES)
    conditions = Conditions.from_data({**numbers(supplied.answers, _CONDITIONS), **extras})
    return Recorded([from_log(project, rack, step.id, conditions, path, serial, choice)])


_PRACTICE = Conditions(Decimal(104), Decimal(24), Decimal(45))


ACTIONS = StepActions(
    from_script,
    practise=lambda project, rack, step: run(project, rack, _PRACTICE, step.id),
    answers="file=LOG serial=TEXT flow_lpm=NUMBER room_c=NUMBER humidity_pct=NUMBER",
)
