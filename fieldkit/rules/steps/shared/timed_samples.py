"""Samples over time, and the checks that the pressure hold and the coolant watch share."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import LARGEST, plain
from fieldkit.common.text import format_duration
from fieldkit.common.units import ATMOSPHERE_BAR, BAR_PER_UNIT
from fieldkit.rules.model.verdict import Judgement

VENTED_BAR = Decimal("0.1")  # a gauge that is open to the air, allowing for its zero
MAX_GAP_SECONDS = Decimal(10)
SETTLE_SECONDS = Decimal(60)
TYPED_EVERY_SECONDS = Decimal(300)
TYPED_GRACE_SECONDS = Decimal(60)  # to read the instrument and type
CENTIKELVIN = Decimal("0.01")
WINDOW, OUTLINE = "window", "outline"  # keys in a log's readings: where the test lies, and the whole curve

_FINE_SHARE = Decimal("0.25")  # of a limit: a resolution this fine needs no allowance


class Sample(NamedTuple):
    seconds: Decimal
    value: Decimal
    temperature: Decimal | None = None

    def to_data(self) -> list[str]:
        return [format(part, "f") for part in self if part is not None]

    @classmethod
    def from_data(cls, row: list[Any]) -> "Sample":
        return cls(*map(stored_number, row))


class InterruptionKind(StrEnum):
    FAULT = "fault"
    RESTART = "restart"
    SLEEP = "sleep"
    SILENT = "silent"
    INTERRUPTED = "interrupted"
    STOPPED = "stopped"
    UNSAVED = "unsaved"
    FAILED = "failed"
    SESSION = "session"
    CLOCKS = "clocks"
    UNREAD = "unread"


_TROUBLES: Mapping[str, str] = {
    InterruptionKind.FAULT: "The instrument reported a fault",
    InterruptionKind.RESTART: "The instrument restarted",
    InterruptionKind.SLEEP: "The laptop slept, or its clock was set,",
    InterruptionKind.SILENT: "The readings stopped",
    InterruptionKind.INTERRUPTED: "Interrupted",
    InterruptionKind.STOPPED: "Stopped",
    InterruptionKind.UNSAVED: "A reading could not be saved",
    InterruptionKind.FAILED: "The log itself reports a fail",
    InterruptionKind.SESSION: "The log's time runs back",
    InterruptionKind.CLOCKS: "The log's times disagree",
    InterruptionKind.UNREAD: "A row was not understood",
}


@dataclass(frozen=True)
class Interruption:
    """An event that the samples do not show. It makes a test inconclusive, or fails it if it is FAILED."""

    seconds: Decimal
    kind: str
    text: str = ""

    def __str__(self) -> str:
        return f"{_TROUBLES.get(self.kind, self.kind)} at {minutes(self.seconds)}. {self.text}".strip()

    def to_data(self) -> dict[str, str]:
        return {"seconds": format(self.seconds, "f"), "kind": str(self.kind), "text": self.text}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Interruption":
        return cls(stored_number(data["seconds"]), str(data["kind"]), str(data.get("text", "")))


minutes = partial(format_duration, style="clock")


def stored_number(value: object) -> Decimal:
    return _stored_number(str(value))


@lru_cache(maxsize=4096)  # every hold has the same times and few pressures, and is judged again and again
def _stored_number(text: str) -> Decimal:
    with usable("stored"):
        result = Decimal(text)
        if not abs(result) < LARGEST:
            raise ValueError(text)
    return result


@contextmanager
def usable(what: str) -> Iterator[None]:
    """Turn errors from malformed readings, which may come from another laptop, into BadInput."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise BadInput(f"The {what} readings are incomplete or damaged. Take them again.") from error


def samples_of(readings: Mapping[str, Any]) -> list[Sample]:
    with usable("stored"):
        return [Sample.from_data(row) for row in readings.get("samples", ())]


def outline_of(readings: Mapping[str, Any]) -> list[Sample]:
    """The whole log's curve, thinned. It is empty unless the log is longer than its test."""
    return samples_of({"samples": readings.get(OUTLINE, ())})


def events_of(readings: Mapping[str, Any]) -> list[Interruption]:
    with usable("stored"):
        return [Interruption.from_data(data) for data in readings.get("events", ())]


def step_of(values: Sequence[Decimal]) -> Decimal:
    """Estimate the resolution of some values. Trailing zeros may be padding: all 5.000 gives 1."""
    distinct = set(values)
    step = Decimal(1).scaleb(min((int(value.as_tuple().exponent) for value in values), default=0))
    if len(distinct) < 2:
        return max(step, Decimal(1)) if all(value == int(value) for value in distinct) else step
    digits = min(int(value.normalize().as_tuple().exponent) for value in distinct if value)
    wholes = [int(value.scaleb(-digits)) for value in distinct]
    return Decimal(next(by for by in (5, 2, 1) if not any(whole % by for whole in wholes))).scaleb(digits)


def psi_step(bars: Collection[Decimal], written_to: Decimal) -> Decimal:
    """Return one psi, in bar, if these distinct readings were converted from whole psi. Otherwise 0."""
    psi = BAR_PER_UNIT["psi"]
    whole = all(abs(bar - round(bar / psi) * psi) <= written_to / 2 for bar in bars)
    return psi if whole and len(bars) > 1 and written_to < psi / 20 else Decimal(0)


def resolution_of(samples: Iterable[Sample]) -> Decimal:
    """Estimate a log's resolution in bar or K, allowing for conversion from another unit."""
    values = [sample.value for sample in samples]
    steps = [step := step_of(values), psi_step(set(values), step)]
    places = -min((int(value.as_tuple().exponent) for value in values), default=0)
    # Converted values have many decimal places. Undoing the right conversion removes them.
    for factor in (BAR_PER_UNIT[unit] for unit in ("bar", "psi", "kg/cm2")) if places > 4 else ():
        for zero in (0, ATMOSPHERE_BAR):
            written = [(value + zero) / factor for value in values]
            if all(one.scaleb(4) == int(one.scaleb(4)) for one in written):
                steps.append(step_of([one.normalize() if zero else one for one in written]) * factor)
    if places == 4:
        fahrenheit = [value * 9 / 5 + 32 for value in values]
        if all(abs(one - round(one)) < Decimal("0.0002") for one in fahrenheit):
            steps.append(round(Decimal(5) / 9, 9))
    return max(steps)


class Steadiness:
    """Tells when the latest readings have stayed within a band for long enough."""

    def __init__(self, band: Decimal, seconds: Decimal, max_gap: Decimal) -> None:
        self.band, self.seconds, self.max_gap = band, seconds, max_gap
        self.window: deque[Sample] = deque()

    def add(self, sample: Sample) -> None:
        window = self.window
        if window and not 0 <= sample.seconds - window[-1].seconds <= self.max_gap:
            window.clear()
        window.append(sample)
        while len(window) > 2 and sample.seconds - window[1].seconds >= self.seconds:
            window.popleft()
        while max(kept.value for kept in window) - min(kept.value for kept in window) > self.band:
            window.popleft()

    def reset(self) -> None:
        self.window.clear()

    @property
    def steady_for(self) -> Decimal:
        return self.window[-1].seconds - self.window[0].seconds if self.window else Decimal(0)

    @property
    def steady(self) -> bool:
        return self.steady_for >= self.seconds


def falling(samples: Sequence[Sample], band: Decimal) -> Decimal | None:
    """The fall a minute, if each of the last three half minutes has fallen too fast to settle."""
    marks: list[Sample] = []
    for sample in reversed(samples):
        if not marks or marks[-1].seconds - sample.seconds >= SETTLE_SECONDS / 2:
            marks.append(sample)
        if len(marks) == 4:
            falls = [(a.value - b.value) * 60 / (b.seconds - a.seconds) for b, a in pairwise(marks)]
            return falls[0] if min(falls) * SETTLE_SECONDS / 60 > band else None
    return None


class TimedCheck(ABC):
    """Base of the timed checks. It judges one sample at a time, so live and stored tests agree."""

    settle_band: Decimal
    pressurised = False
    unready_fails = False  # a `not_ready` reading is a fail that the technician may record

    def __init__(self, needed_seconds: Decimal, *, typed: bool) -> None:
        self.needed_seconds = needed_seconds
        self.typed = typed
        self.settled = True
        self.max_gap = TYPED_EVERY_SECONDS + TYPED_GRACE_SECONDS if typed else MAX_GAP_SECONDS
        self.samples: list[Sample] = []
        self.events: list[Interruption] = []
        self.longest_gap = Decimal(0)
        self.resolution: Decimal | None = None  # set only for a log file
        self._first = True  # the next sample begins a session
        self._table_notes: list[str] = []
        self._window: Mapping[str, Any] = {}
        self._swings: dict[str, Decimal] = {}  # the range of each column that the user chose to ignore
        # By rule, so that each is reported once, where it was first broken.
        self._fails: dict[str, str] = {}
        self._doubts: dict[str, str] = {}

    @property
    def seconds(self) -> Decimal:
        return self.samples[-1].seconds - self.samples[0].seconds if self.samples else Decimal(0)

    @property
    def decided(self) -> bool:
        """Whether it has run its full time, or can no longer pass."""
        return bool(self._fails or self._doubts) or self.seconds >= self.needed_seconds

    def add(self, sample: Sample) -> None:
        gap = sample.seconds - self.samples[-1].seconds if self.samples else Decimal(0)
        if gap < 0:
            self._doubts.setdefault("order", f"Time runs backwards after {minutes(self.seconds)}.")
        elif gap > self.max_gap:
            self._doubts.setdefault(
                "gap",
                f"A gap of {gap.normalize():f} s with no reading after {minutes(self.seconds)}; "
                f"the most allowed is {self.max_gap} s.",
            )
        self.longest_gap = max(self.longest_gap, gap)
        self.samples.append(sample)
        self._check(sample)
        self._first = False

    def note(self, event: Interruption) -> None:
        self.events.append(event)
        found = self._fails if event.kind == InterruptionKind.FAILED else self._doubts
        found.setdefault(event.kind, str(event))

    def replay(self, readings: Mapping[str, Any]) -> Judgement:
        """Judge a stored test by feeding in all its samples and events."""
        self.settled = readings.get("settled") is not False
        if "resolution" in readings:
            self.resolution = abs(stored_number(readings["resolution"]))
        with usable("stored"):
            table, self._window = readings.get("table", {}), dict(readings.get(WINDOW, {}))
            self._fails |= {str(text): str(text) for text in table.get("fails", ())}
            self._doubts |= {str(text): str(text) for text in table.get("doubts", ())}
            self._table_notes = [str(text) for text in table.get("notes", ())]
            self._swings = {str(name): stored_number(by) for name, by in table.get("swings", {}).items()}
        events = events_of(readings)
        ends = sorted(
            (event.seconds for event in events if event.kind == InterruptionKind.SESSION), reverse=True
        )
        for sample in samples_of(readings):
            # The change from one session to the next is no drop or drift.
            while ends and ends[-1] < sample.seconds:
                ends.pop()
                self._first = True
            self.add(sample)
        for event in events:
            self.note(event)
        return self.judgement()

    @abstractmethod
    def judgement(self) -> Judgement:
        """The verdict if it ended now."""

    @abstractmethod
    def not_ready(self, value: Decimal) -> str | None:
        """Why a test that began at this reading could not pass."""

    def alarm(self, value: Decimal) -> str | None:
        """What to do at once, if this reading is dangerous."""
        return None

    @abstractmethod
    def _check(self, sample: Sample) -> None: ...

    def _notes(self) -> list[str]:
        early = [] if self.settled else ["It was started before the reading had settled."]
        return [*early, *self._table_notes]

    def _with_window(self, facts: dict[str, Any]) -> dict[str, Any]:
        """Add where a test lies in its log."""
        if not (self._window and self.samples):
            return facts
        with usable("stored"):
            window = {
                **{end: str(self._window[end]) for end in ("start", "end") if end in self._window},
                "start_seconds": self.samples[0].seconds,
                "end_seconds": self.samples[-1].seconds,
                "log_seconds": stored_number(self._window["log_seconds"]),
                "log_samples": int(self._window["log_samples"]),
            }
            if "start" in window and window["log_samples"] == len(self.samples):  # else a note says it
                facts["summary"] += f", logged {window['start']} to {window['end']}"
        return facts | {WINDOW: window}

    def _coarseness(self, seen: Decimal, limit: Decimal, what: str, unit: str) -> tuple[list[str], list[str]]:
        """Return doubts and notes about a log whose resolution could hide a fail."""
        step = self.resolution
        if step is None or step <= limit * _FINE_SHARE or self._fails:
            return [], []
        cause = (
            f"The log moves in steps of {plain(round(step, 3))} {unit}, so the {what} could be up to "
            f"{plain(round(seen + step, 3))} {unit}; the limit is {plain(limit)} {unit}."
        )
        if seen + step > limit:
            return [f"{cause} Log it again in steps of {plain(limit * _FINE_SHARE)} {unit} or finer."], []
        return [], [cause]

    def _ignored_doubts(self, limit: Decimal, unit: str) -> list[str]:
        return [
            f"Column {name!r} moves by {plain(swing)} {unit}, more than the limit of {plain(limit)} {unit}, "
            "so it cannot be ignored. Find out why, and test again."
            for name, swing in self._swings.items()
            if swing > limit
        ]

    def _all_doubts(self) -> list[str]:
        doubts = list(self._doubts.values())
        if self._fails:  # a test that a fail ended early is not also reported as too short
            return doubts
        if not self.samples:
            doubts.append("It has no timed readings.")
        elif self.seconds < self.needed_seconds:
            doubts.append(f"It ran for {minutes(self.seconds)}, short of {minutes(self.needed_seconds)}.")
        return doubts


def with_resolution(readings: Mapping[str, Any]) -> Mapping[str, Any]:
    """Add the resolution, which release 0.1 did not store, to a log's readings."""
    samples = samples_of(readings)
    return {"resolution": resolution_of(samples), **readings} if samples else readings
