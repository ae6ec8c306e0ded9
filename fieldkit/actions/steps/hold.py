"""Pressure holds: live from a gauge, typed, or from a gauge's own log."""

from collections.abc import Mapping
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fieldkit.actions.steps.shared.from_log import LogFile, one_log, record_log
from fieldkit.actions.steps.shared.protocol import Recorded, StepActions, Supplied
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.numbers import plain
from fieldkit.common.user_input import numbers, only
from fieldkit.files import read_limited
from fieldkit.readers.column_choices import Choice, among
from fieldkit.readers.gauge_logs import HOLD_CHOICES, MAX_BYTES, read_pressures
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.readings import InstrumentType
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps import pressure_setup
from fieldkit.rules.steps.hold import PRESSURES, HoldCheck, HoldLimits, Medium, finder_of, judge_hold
from fieldkit.rules.steps.shared.timed_samples import VENTED_BAR, Sample
from fieldkit.rules.steps.shared.timed_window import find_test

if TYPE_CHECKING:
    from fieldkit.actions.instruments.manager import Claim, GaugeSimulator
    from fieldkit.actions.work.timed_test import TimedTest
    from fieldkit.actions.workstation import Workstation
    from fieldkit.rules.engine.progress import RackProgress
    from fieldkit.rules.model.step import Step

STEP = "pressure-hold"
# Slow enough to settle, and fast enough to fail half-way through.
PRACTICE_LEAK_BAR_PER_MINUTE = Decimal("0.014")
_PRACTICE_SPARE_BAR = Decimal("0.1")


def terms_of(progress: "RackProgress", step: str = STEP) -> HoldLimits:
    """The hold's limits, for the medium that was set up. If two crews differ, nitrogen applies."""
    setups = (progress[other] for other in progress.procedure.before[progress[step].id])
    media = {
        attempt.readings.get("medium")
        for setup in setups
        if setup.step.rules is pressure_setup.KIND
        for cell in setup.cells.values()
        for attempt in cell.current
    }
    return HoldLimits.of(progress.plan, Medium.NITROGEN if Medium.NITROGEN in media else Medium.WATER)


def begin(
    project: "Workstation",
    rack: str,
    step: str = STEP,
    gauge: str | None = None,
    thermometer: str | None = None,
) -> "TimedTest":
    """Start a live hold, before pumping. Timing begins once the reading has settled."""
    from fieldkit.actions.instruments import gauge_venting

    limits = terms_of(project.progress(rack), step)
    readings = {"medium": str(limits.medium), "temperature_of": "thermometer" if thermometer else "gauge"}

    def vet(claim: "Claim") -> None:
        if gauge_venting.last_loop(project, claim.identity.serial, rack):
            vent_simulator(claim)
            bar = gauge_venting.reading_of(project.instruments, claim.setup)
            gauge_venting.require_vented(project, claim.identity.serial, rack, bar)

    def prepare(claim: "Claim") -> None:
        gauge_venting.put_on(project, claim.identity.serial, rack)
        pump_simulator(limits, claim)

    check, which = HoldCheck(limits), gauge or InstrumentType.GAUGE
    return project.timed_tests.live(
        rack, step, check, readings, which, beside=thermometer, vet=vet, prepare=prepare
    )


def vent_simulator(claim: "Claim") -> None:
    """Vent a simulated gauge, as a technician would between loops. A real gauge is left alone."""
    from fieldkit.actions.instruments.manager import GaugeSimulator

    if isinstance(claim.simulator, GaugeSimulator):
        claim.simulator.vent()


def pump_simulator(limits: HoldLimits, claim: "Claim") -> None:
    """Pump a simulated gauge up to test pressure. A real gauge is left alone."""
    from fieldkit.actions.instruments.manager import GaugeSimulator

    if isinstance(claim.simulator, GaugeSimulator):
        wanted = limits.target_bar + _PRACTICE_SPARE_BAR
        claim.simulator.pump(min(wanted, limits.ceiling_bar or wanted))


def begin_typed(
    project: "Workstation",
    rack: str,
    step: str,
    serial: str,
    reason: str,
    bar: Decimal,
    celsius: Decimal | None = None,
) -> "TimedTest":
    """Start a hold with typed readings, of which `bar` is the first."""
    from fieldkit.actions.instruments import gauge_venting

    for setup in project.instruments.setups(InstrumentType.GAUGE):
        same = fold(setup.serial) == fold(serial) and not setup.simulated
        if same and (live := gauge_venting.reading_of(project.instruments, setup)) is not None:
            gauge_venting.require_vented(project, serial, rack, live)
            if abs(live - bar) > VENTED_BAR:
                raise Refused(
                    f"{setup.title} is connected, and reads {plain(live)} bar. Use its own reading."
                )
    limits = terms_of(project.progress(rack), step)
    check, readings = HoldCheck(limits, typed=True), {"medium": str(limits.medium)}
    first = Sample(Decimal(0), bar, celsius)
    test = project.timed_tests.typed(
        rack, step, check, readings, (InstrumentType.GAUGE, serial), reason, first
    )
    gauge_venting.put_on(project, serial, rack)
    return test


def run(project: "Workstation", rack: str, step: str = STEP, gauge: str | None = None) -> Attempt:
    """Run a whole hold unattended, on a simulated gauge."""
    return begin(project, rack, step, gauge).unattended()


def from_log(
    project: "Workstation", rack: str, step: str, path: Path, serial: str, choice: Choice | None = None
) -> Attempt:
    """Record a hold from a gauge's log file."""
    return record(project, rack, step, LogFile.read(path, partial(read_pressures, choice=choice)), serial)


def record(project: "Workstation", rack: str, step: str, file: LogFile, serial: str) -> Attempt:
    """Record a hold from a log that has been read."""
    terms = terms_of(project.progress(rack), step)
    answers, gauge = {"medium": str(terms.medium)}, (InstrumentType.GAUGE, serial)
    return record_log(project, rack, step, file, finder_of(terms), answers, gauge)


def from_script(project: "Workstation", rack: str, step: "Step", supplied: Supplied) -> Recorded:
    path = one_log(step.id, supplied.files)
    only(supplied.answers, ("serial", *HOLD_CHOICES), step.id)
    serial, choice = supplied.answers.get("serial", ""), among(supplied.answers, HOLD_CHOICES)
    return Recorded([from_log(project, rack, step.id, path, serial, choice)])


def check_file(path: Path, settings: Mapping[str, str]) -> Judgement:
    """Judge a gauge's log without a project, for `fieldkit check`."""
    only(settings, (*PRESSURES, "medium", *HOLD_CHOICES), "A hold")
    pressures = numbers(settings, PRESSURES)
    if "operating_bar" not in pressures:
        raise BadInput("A hold needs the rack maker's operating pressure. Add it, such as operating_bar=3.")
    for name, bar in pressures.items():
        if bar <= 0:
            raise BadInput(f"{name} is {bar}. It must be above 0.")
    medium = Medium.called(settings.get("medium", Medium.WATER))
    limits = HoldLimits(pressures["operating_bar"], pressures.get("ceiling_bar"), medium)
    log = read_pressures(read_limited(path, MAX_BYTES), path.name, among(settings, HOLD_CHOICES))
    return judge_hold(limits, find_test(log.whole(), finder_of(limits)))


def practice_gauge(project: "Workstation") -> "GaugeSimulator":
    """The simulator of the gauge that the demo uses first."""
    from fieldkit.actions.instruments.manager import GaugeSimulator

    simulator = project.instruments.simulator("gauge-1")
    assert isinstance(simulator, GaugeSimulator)
    return simulator


def _mend(project: "Workstation") -> None:
    practice_gauge(project).vent()
    practice_gauge(project).leak(0)


ACTIONS = StepActions(
    from_script,
    check_file,
    lambda project, rack, step: run(project, rack, step.id),
    mend=_mend,
    answers="file=LOG serial=TEXT",
)
