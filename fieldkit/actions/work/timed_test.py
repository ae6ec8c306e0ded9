"""One running timed test: a pressure hold or a coolant watch.

The instrument's thread only queues readings, so a busy database delays no sample and no alarm.
The test's own thread stores each sample before it is shown.
"""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from copy import deepcopy
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from functools import partial
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, Protocol

from fieldkit.actions.instruments.manager import Claim
from fieldkit.actions.work import attempts
from fieldkit.actions.work.power_watch import PowerWatch
from fieldkit.common.clock import Clock
from fieldkit.common.errors import FieldkitError, NotSaved, Refused
from fieldkit.common.numbers import rounded
from fieldkit.rules.engine.hazards import VENTED_HERE
from fieldkit.rules.engine.history import MAKE_SAFE
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.readings import Fault, Pressure, Reading, Report, Restart, Temperature, Timed
from fieldkit.rules.records.record import Record
from fieldkit.rules.steps.shared.timed_phases import (
    KEPT_BEFORE,
    Entry,
    Moment,
    Stage,
    TimedPhases,
    readings_of,
)
from fieldkit.rules.steps.shared.timed_samples import (
    CENTIKELVIN,
    SETTLE_SECONDS,
    InterruptionKind,
    Sample,
    TimedCheck,
    minutes,
)

if TYPE_CHECKING:
    from fieldkit.actions.project.project import Project

_TICK_SECONDS = 0.2
_UNATTENDED_SECONDS = 60


@dataclass(frozen=True)
class View:
    """A snapshot of a timed test for display. It shows only what is already on disk."""

    stage: Stage
    facts: Mapping[str, Any]  # but no verdict: only a stored attempt has one
    latest: Sample | None = None
    samples: Sequence[Sample] = ()  # of the test or, before it starts, of the settling period
    seconds: Decimal = Decimal(0)
    steady_for: Decimal = Decimal(0)
    due: bool = False  # a typed reading is wanted now
    due_in: Decimal = Decimal(0)


@dataclass(frozen=True)
class Overpressure:
    test: "TimedTest"
    text: str


@dataclass(frozen=True)
class Due:
    test: "TimedTest"


@dataclass(frozen=True)
class Ended:
    test: "TimedTest"


@dataclass(frozen=True)
class PowerWarning:
    test: "TimedTest"
    text: str


Notice = Overpressure | Due | Ended | PowerWarning


class Sensor(Protocol):
    """What gives a test its readings: a claimed instrument, or a feed."""

    @property
    def clock(self) -> Clock: ...

    @property
    def reading(self) -> Reading | None: ...

    @property
    def status(self) -> str: ...


class Feed(Sensor, Protocol):
    """A sensor that is on no serial port."""

    def start(self, test: "TimedTest") -> Callable[[], None]:
        """Begin to call `test.hear`. Returns what ends that."""


def conclude(project: "Project", began: Record, entries: Sequence[Entry]) -> Attempt:
    """Record a timed test's attempt from its start record and journal entries."""
    head = began.data["watch"]
    submission = attempts.Submission(
        {**head["readings"], **readings_of(entries)},
        Source.TYPED if head["readings"].get("typed") else Source.INSTRUMENT,
        instruments=[(sort, serial) for sort, serial in head["instruments"]],
        note=head["note"],
    )
    return attempts.finish(project, began, submission)


class TimedTest:
    """One running timed test, created by `TimedTests`. Any thread may call its methods."""

    began: Record

    def __init__(
        self, project: "Project", rack: str, step: str, check: TimedCheck, notify: Callable[[Notice], None]
    ) -> None:
        self.project, self.rack, self.step, self.check = project, rack, step, check
        self.rack_name = project.plan(rack).name
        self.sensor: Sensor | None = None  # None where the readings are typed
        self.claim: Claim | None = None  # the sensor, if it is one of this laptop's instruments
        self.beside: Claim | None = None  # a thermometer on a pressurised loop
        self.held = ExitStack()  # its instruments and its lock
        self.view = View(Stage.WAITING, check.judgement().facts)
        self.attempt: Attempt | None = None
        self.error: FieldkitError | None = None
        self.ended = threading.Event()
        self.power = PowerWatch(lambda: check.needed_seconds - self.view.seconds, self.ended)
        self._phases, self._notify = TimedPhases(check), notify
        self._inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._stored = 0
        self._alarmed = False
        self._paused = Decimal(0)
        self._typed_now: Moment | None = None

    def go(self, began: Record) -> None:
        self.began = began
        self.power.start(lambda text: self._notify(PowerWarning(self, text)))
        threading.Thread(target=self._run, name=f"{self.step} {self.rack_name}", daemon=True).start()

    def hear(self, timed: Timed[Report]) -> None:
        now, what = Moment(timed.seconds, timed.wall), timed.what
        if isinstance(what, Pressure):
            self._check_alarm(what.bar)
            self._inbox.put(partial(self._phases.read, now, what.bar, self._celsius(what), what.raw))
        elif isinstance(what, Temperature):
            self._inbox.put(partial(self._phases.read, now, what.celsius, None, what.raw))
        elif isinstance(what, Restart):
            self._inbox.put(partial(self._phases.interrupt, InterruptionKind.RESTART, what.message))
        elif isinstance(what, Fault) and what.doubts_readings:
            self._inbox.put(partial(self._phases.interrupt, InterruptionKind.FAULT, what.message))
        elif isinstance(what, Fault):
            self._inbox.put(partial(self._phases.wait, now, what.message))

    def enter(self, value: Decimal, celsius: Decimal | None = None) -> None:
        """Add a typed reading, timed by the app's clock."""
        if not self.check.typed or self.ended.is_set():
            raise Refused(f"No typed {self.step} is under way on {self.rack_name}. Start one.")
        now = self._now()
        self._check_alarm(value)
        self._inbox.put(lambda: self._phases.read(self._paced(now), value, celsius))

    def forecast(self, value: Decimal, celsius: Decimal | None = None) -> str | None:
        """Why this typed reading would end the test without a pass, so that a typo can be caught first."""
        trial = deepcopy(self.check)
        trial.add(Sample(self.check.seconds, value, celsius))
        return trial.judgement().reasons[0] if trial.decided else None

    def hurry(self) -> None:
        """Stop waiting for the reading to settle."""
        self._inbox.put(partial(setattr, self._phases, "hurried", True))

    def stop(self, why: str, trouble: InterruptionKind = InterruptionKind.STOPPED) -> None:
        self._inbox.put(partial(self._phases.end, trouble, why))

    def result(self) -> Attempt:
        """Wait for the test to end, and return its attempt."""
        self.ended.wait()
        if self.attempt is None:
            assert self.error
            raise self.error
        return self.attempt

    def unattended(self) -> Attempt:
        """Like `result`, but skips a long settling period and stops a stalled test, as a person would."""
        heard, stalled = self.view.latest, 0.0
        while not self.ended.wait(_TICK_SECONDS):
            view = self.view
            stalled = stalled + _TICK_SECONDS if view.latest is heard else 0
            heard = view.latest
            waited = view.samples[-1].seconds - view.samples[0].seconds if view.samples else 0
            if stalled > _UNATTENDED_SECONDS or (view.stage is Stage.WAITING and waited > 5 * SETTLE_SECONDS):
                self.stop("It never came to a reading that it could start from.")
            elif view.stage is Stage.SETTLING and waited > SETTLE_SECONDS:
                self.hurry()
        return self.result()

    def _celsius(self, pressure: Pressure) -> Decimal | None:
        celsius = pressure.sensor_c
        if self.beside:
            celsius = reading.celsius if isinstance(reading := self.beside.reading, Temperature) else None
        return None if celsius is None else rounded(celsius, CENTIKELVIN)

    def _check_alarm(self, value: Decimal) -> None:
        """Raise the alarm once per excursion over the limit, even if the reading flickers around it."""
        if (text := self.check.alarm(value)) and not self._alarmed:
            self._alarmed = True
            self._notify(Overpressure(self, text))
        elif not self.check.alarm(value + self.check.settle_band):
            self._alarmed = False

    def _now(self) -> Moment:
        clock = self.sensor.clock if self.sensor else self.project.clock
        return Moment(Decimal(f"{clock.monotonic():.3f}"), clock.now())

    def _paced(self, now: Moment) -> Moment:
        """Pause practice time while a typed reading is due, since nobody types at sixty times the speed."""
        if self.project.practice and self.check.typed and self.check.samples:
            self._paused = max(self._paused, self._phases.elapsed(now) - self._phases.due)
        now = Moment(now.seconds - self._paused, now.wall - timedelta(seconds=float(self._paused)))
        if self._typed_now is None or now.seconds >= self._typed_now.seconds:
            self._typed_now = now
        return self._typed_now

    def _run(self) -> None:
        try:
            with self.held:
                self._follow()
                self.attempt = conclude(self.project, self.began, self._phases.entries)
        except FieldkitError as error:
            self.error = error
        except Exception as error:
            logging.getLogger(__name__).exception("The %s on %s failed", self.step, self.rack_name)
            self.error = NotSaved(f"An error in fieldkit stopped it ({error!r}). Report this as a bug.")
        finally:
            self._notify(Ended(self))
            self.ended.set()

    def _follow(self) -> None:
        phases = self._phases
        try:
            while not phases.over:
                for action in self._queued():
                    action()
                    if phases.over:
                        break
                self._stop_if_failed()
                self.project.store.journal.add(self.began.id, phases.entries[self._stored :])
                self._stored = len(phases.entries)
                self._update_view()
        except NotSaved as error:
            phases.end(InterruptionKind.UNSAVED, str(error))

    def _queued(self) -> Iterator[Callable[[], None]]:
        now = self._now()  # taken first, so that every earlier reading is already in the queue
        try:
            yield self._inbox.get(timeout=_TICK_SECONDS)
        except Empty:
            if self.sensor:
                yield partial(self._phases.wait, now, self.sensor.status)
            else:
                missed = f"The reading due at {minutes(self._phases.due)} was not typed in time."
                yield partial(self._phases.wait, self._paced(now), missed)
        with suppress(Empty):
            for _ in range(self._inbox.qsize()):
                yield self._inbox.get_nowait()

    def _stop_if_failed(self) -> None:
        """Stop the test if a fail, such as a leak, was recorded meanwhile here or through a sync."""
        with self.project.reading():
            history = self.project.history(self.rack)
            seen = history.dag.reach((self.began.id,))
            since = [one for one in history.attempts_at(self.step, None).attempts if not one.bit & seen]
            made_safe = history.attempts_for(MAKE_SAFE).current
            vented = {one.record.key for one in made_safe if one.passed and not one.bit & seen}
        if vented and self.check.pressurised and not self._phases.over:
            # Another laptop's make-safe may be from before the loop was pumped up.
            why = VENTED_HERE if self.began.key in vented else "Another laptop has made the rack safe."
            self._phases.end(InterruptionKind.STOPPED, why)
        if not self._phases.over and not all(attempt.passed for attempt in since):
            self._phases.end(InterruptionKind.STOPPED, "Trouble was recorded while it was under way.")

    def _update_view(self) -> None:
        phases, check, was = self._phases, self.check, self.view
        seconds = phases.elapsed(self._typed_now) if self._typed_now else check.seconds
        self.view = View(
            phases.stage,
            check.judgement().facts,
            phases.latest,
            tuple(check.samples or phases.before[-KEPT_BEFORE:]),
            seconds,
            phases.steadiness.steady_for,
            due=check.typed and not phases.over and seconds >= phases.due,
            due_in=phases.due - seconds,
        )
        if self.view.due and not was.due:
            self._notify(Due(self))
