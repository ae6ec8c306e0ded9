"""Levelling a rack: live from a level, or typed."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from fieldkit.actions.instruments.manager import LevelSimulator
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.steps.shared.protocol import Recorded, StepActions, Supplied
from fieldkit.actions.work import attempts
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import BadInput, InstrumentFault
from fieldkit.common.user_input import numbers, only
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.readings import InstrumentType, Report, Tilt, Timed
from fieldkit.rules.model.step import Step
from fieldkit.rules.steps.level import Axis, axes_of, too_coarse
from fieldkit.rules.steps.shared.timed_samples import Sample

STEP = "level"
PRACTICE_TILT_DEG = (Decimal("0.31"), Decimal("-0.03"))
PRACTICE_LEVEL_DEG = (Decimal("0.03"), Decimal("-0.008"))
_UNATTENDED_SECONDS = 60
_TYPED = tuple(f"{key}_{unit}" for unit in ("mm", "deg") for key in ("x", "y", "x_turned", "y_turned"))


@dataclass(frozen=True)
class Position:
    """One way of laying the level on the rack."""

    axes: tuple[Axis, ...]  # the rack's axes that it measures, in the order of the level's own
    turned: bool = False

    @property
    def instruction(self) -> str:
        if self.turned:
            return "Turn the level 180° on the same spot."
        if len(self.axes) == 1:
            axis = self.axes[0]
            return f"Lay the level along the {axis.name}, its rising end to the {axis.high_side}."
        return ""


class Levelling:
    """A live levelling of one rack. It holds its claim on the level until it is closed."""

    def __init__(self, project: Workstation, rack: str, step: str = STEP, level: str | None = None) -> None:
        self.project, self.rack, self.step = project, rack, step
        plan = project.plan(rack)
        self.axes = axes_of(plan)
        self.reversal = self.armed = False
        self.taken = threading.Event()  # set when a requested capture has been taken
        self._lock = threading.RLock()
        self._one_axis = False
        self._captures: list[dict[str, Any]] = []
        self._steadiness = {axis.key: axis.steadiness() for axis in self.axes}
        self.claim = project.instruments.claim(
            level or InstrumentType.LEVEL, f"{step} on {plan.name}", self._hear
        )
        self.instrument = (str(InstrumentType.LEVEL), self.claim.identity.serial)

    @property
    def position(self) -> Position | None:
        """The next position to capture, or None once all are captured."""
        groups = [(axis,) for axis in self.axes] if self._one_axis else [self.axes]
        turns = (False, True) if self.reversal else (False,)
        left = [Position(axes, turned) for axes in groups for turned in turns][len(self._captures) :]
        return left[0] if left else None

    @property
    def begun(self) -> bool:
        return self.armed or bool(self._captures)

    @property
    def accuracy(self) -> Decimal | None:
        return _accuracy(self.project, self.instrument[1])

    @property
    def warning(self) -> str | None:
        return too_coarse(self.project.plan(self.rack), self.accuracy)

    def mm(self, axis: Axis) -> Decimal | None:
        """The rack's tilt as the level now shows it."""
        tilt, position = self.claim.reading, self.position
        if not (isinstance(tilt, Tilt) and position and axis in position.axes):
            return None
        degrees = (tilt.x_deg, tilt.y_deg)[position.axes.index(axis)]
        return None if degrees is None else axis.mm(-degrees if position.turned else degrees)

    @property
    def steady(self) -> bool:
        with self._lock:
            position = self.position
            return position is not None and all(self._steadiness[axis.key].steady for axis in position.axes)

    def capture(self, *, reversal: bool = False) -> None:
        """Capture the current position as soon as the reading is steady."""
        with self._lock:
            if self._captures:
                self._forget()  # only what is read after the level was moved counts
            else:
                self.reversal = reversal
            self.taken.clear()
            self.armed = True

    def start_over(self) -> None:
        with self._lock:
            self._captures.clear()
            self.reversal = self.armed = False
            self._forget()
            self._turn_simulator()

    def record(self) -> Attempt:
        with self._lock:
            readings = {key: capture for position in self._captures for key, capture in position.items()}
            self.start_over()
        return _record(self.project, self.rack, self.step, readings, self.instrument[1], Source.INSTRUMENT)

    def close(self) -> None:
        self.start_over()
        self.claim.release()

    def _forget(self) -> None:
        for steadiness in self._steadiness.values():
            steadiness.reset()

    def _hear(self, timed: Timed[Report]) -> None:
        with self._lock:
            if not isinstance(tilt := timed.what, Tilt):
                self._forget()
                return
            self._one_axis = tilt.y_deg is None
            if (position := self.position) is None:
                return
            for axis, degrees in zip(position.axes, (tilt.x_deg, tilt.y_deg), strict=False):
                assert degrees is not None
                self._steadiness[axis.key].add(Sample(timed.seconds, degrees))
            if self.armed and self.steady:
                self._take(position, tilt.raw)

    def _take(self, position: Position, raw: str) -> None:
        captures = {}
        for axis in position.axes:
            window = self._steadiness[axis.key].window
            samples = [one._replace(seconds=one.seconds - window[0].seconds).to_data() for one in window]
            captures[f"{axis.key}_turned" if position.turned else axis.key] = {"samples": samples, "raw": raw}
        self._captures.append(captures)
        self.armed = False
        self._forget()
        self._turn_simulator()
        self.taken.set()

    def _turn_simulator(self) -> None:
        """Turn a simulated level, as a technician would."""
        simulator, position = self.claim.simulator, self.position
        if isinstance(simulator, LevelSimulator) and simulator.turned != bool(position and position.turned):
            simulator.turn()


def run(project: Workstation, rack: str, step: str = STEP, *, reversal: bool = False) -> Attempt:
    """Level a rack unattended, with a simulated level."""
    levelling = Levelling(project, rack, step)
    try:
        while levelling.position:
            levelling.capture(reversal=reversal)
            if not levelling.taken.wait(_UNATTENDED_SECONDS):
                raise InstrumentFault(f"The level gave no steady reading. {levelling.claim.status}".strip())
        return levelling.record()
    finally:
        levelling.close()


def typed_readings(values: Mapping[str, Decimal]) -> dict[str, Any]:
    """Build an attempt's readings from values named like x_mm, y_deg and x_turned_deg."""
    readings: dict[str, Any] = {"typed": True}
    for name, value in values.items():
        key, unit = name.rsplit("_", 1)
        if key in readings:
            raise BadInput(f"{key} is given in both mm and degrees. Give one of them.")
        readings[key] = {unit: value}
    return readings


def record_typed(
    project: Workstation,
    rack: str,
    step: str,
    values: Mapping[str, Decimal],
    serial: str,
    reason: str,
    files: Sequence[Attachment] = (),
) -> Attempt:
    if not serial.strip():
        raise BadInput("A typed reading needs the level's serial number. Give serial=.")
    return _record(project, rack, step, typed_readings(values), serial.strip(), Source.TYPED, reason, files)


def from_script(project: Workstation, rack: str, step: Step, supplied: Supplied) -> Recorded:
    answers = supplied.answers
    only(answers, (*_TYPED, "serial", "reason"), step.id)
    values, serial, reason = numbers(answers, _TYPED), answers.get("serial", ""), answers.get("reason", "")
    return Recorded([record_typed(project, rack, step.id, values, serial, reason, supplied.evidence())])


def _accuracy(project: Workstation, serial: str) -> Decimal | None:
    registered = project.state.register.find(InstrumentType.LEVEL, serial)
    return registered.accuracy if registered else None


def _record(
    project: Workstation,
    rack: str,
    step: str,
    readings: dict[str, Any],
    serial: str,
    source: Source,
    note: str = "",
    files: Sequence[Attachment] = (),
) -> Attempt:
    submission = attempts.Submission(
        readings, source, files=files, instruments=[(str(InstrumentType.LEVEL), serial)], note=note
    )
    return attempts.record_many(project, rack, step, [submission])[0]


def tilt_simulator(project: Workstation, degrees: tuple[Decimal, Decimal] = PRACTICE_LEVEL_DEG) -> None:
    """Set the practice rack's tilt. By default it is level."""
    simulator = project.instruments.simulator("level-1")
    assert isinstance(simulator, LevelSimulator)
    simulator.tilt(*degrees)


ACTIONS = StepActions(
    from_script,
    practise=lambda project, rack, step: run(project, rack, step.id),
    mend=tilt_simulator,
    answers="x_mm=NUMBER y_mm=NUMBER serial=TEXT reason=TEXT",
)
