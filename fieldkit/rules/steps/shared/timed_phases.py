"""The phases of a live timed test: waiting, settling, then running until it is decided.

Every event becomes a journal entry. An attempt's readings are built from those entries alone, so a test
recovered after a crash is stored like one that ended normally.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import Enum, auto
from typing import Any

from fieldkit.rules.steps.shared.timed_samples import (
    MAX_GAP_SECONDS,
    SETTLE_SECONDS,
    TYPED_EVERY_SECONDS,
    Interruption,
    InterruptionKind,
    Sample,
    Steadiness,
    TimedCheck,
)

# Pumping up can take hours, so only this many of its last samples, and its peak, are kept.
KEPT_BEFORE = 600

Entry = Mapping[str, Any]


class Stage(Enum):
    WAITING = auto()  # for a reading at which the test could pass
    SETTLING = auto()
    RUNNING = auto()


@dataclass(frozen=True)
class Moment:
    seconds: Decimal  # monotonic
    wall: datetime  # keeps running while the laptop sleeps


class TimedPhases:
    """Steps a live timed test through its phases, and collects its journal entries."""

    def __init__(self, check: TimedCheck) -> None:
        self.check = check
        self.entries: list[Entry] = []
        self.before: list[Sample] = []
        self.latest: Sample | None = None
        self.steadiness = Steadiness(check.settle_band, SETTLE_SECONDS, MAX_GAP_SECONDS)
        self.hurried = False  # the technician skipped the wait, so the next reading starts the test
        self._zero = Decimal(0)
        self._last_read: Moment | None = None

    @property
    def stage(self) -> Stage:
        if self.check.samples:
            return Stage.RUNNING
        return Stage.SETTLING if self.steadiness.window else Stage.WAITING

    @property
    def over(self) -> bool:
        return self.check.decided

    @property
    def due(self) -> Decimal:
        """When the next typed reading is wanted."""
        turn = self.check.seconds // TYPED_EVERY_SECONDS + 1
        return min(turn * TYPED_EVERY_SECONDS, self.check.needed_seconds)

    def elapsed(self, now: Moment) -> Decimal:
        return now.seconds - self._zero if self.check.samples else Decimal(0)

    def read(self, now: Moment, value: Decimal, celsius: Decimal | None = None, raw: str = "") -> None:
        """Take one reading, and start the test if it has settled."""
        self._notice_sleep(now)
        self._last_read, self.latest = now, Sample(now.seconds, value, celsius)
        entry: dict[str, Any] = {}
        if not self.check.samples:
            if not self._starts(self.latest):
                self.before.append(self.latest)
                self.entries.append({"before": self.latest.to_data()})
                return
            self._zero = now.seconds
            self.check.settled = self.check.typed or self.steadiness.steady
            entry = {"zero": format(now.seconds, "f"), "settled": self.check.settled}
        sample = self.latest._replace(seconds=now.seconds - self._zero)
        self.check.add(sample)
        self.entries.append({**entry, "sample": sample.to_data(), "raw": raw})

    def wait(self, now: Moment, cause: str) -> None:
        """Note that time has passed with no reading."""
        self._notice_sleep(now)
        if self._last_read and now.seconds - self._last_read.seconds > self.check.max_gap and not self.over:
            self.interrupt(InterruptionKind.SILENT, cause)

    def interrupt(self, trouble: InterruptionKind, text: str) -> None:
        """Handle an interruption: end a running test, or else restart the settling."""
        if self.check.samples:
            self.end(trouble, text)
        else:
            self.steadiness.reset()
            self.hurried = False

    def end(self, trouble: InterruptionKind, text: str) -> None:
        event = Interruption(self.check.seconds, trouble, text)
        self.check.note(event)
        self.entries.append({"event": event.to_data()})

    def _starts(self, sample: Sample) -> bool:
        if self.check.typed:
            return True
        if self.check.not_ready(sample.value):
            self.steadiness.reset()
            self.hurried &= self.check.unready_fails
            return self.hurried
        self.steadiness.add(sample)
        return self.hurried or self.steadiness.steady

    def _notice_sleep(self, now: Moment) -> None:
        if self._last_read is None:
            return
        by_wall = Decimal((now.wall - self._last_read.wall).total_seconds())
        unseen = by_wall - (now.seconds - self._last_read.seconds)
        # The two clocks are not read at one instant, so they always differ by a little.
        if by_wall > self.check.max_gap and unseen > 1:
            text = f"Nothing was read for {by_wall:.0f} s. Keep the laptop awake."
            self.interrupt(InterruptionKind.SLEEP, text)


def readings_of(entries: Sequence[Entry]) -> dict[str, Any]:
    """Build an attempt's readings from its journal entries."""
    samples = [entry for entry in entries if "sample" in entry]
    readings: dict[str, Any] = {
        "samples": [entry["sample"] for entry in samples],
        "events": [entry["event"] for entry in entries if "event" in entry],
    }
    if samples:
        readings["settled"] = samples[0]["settled"]
    if any(entry["raw"] for entry in samples):
        readings["raw"] = [entry["raw"] for entry in samples]
    if before := [Sample.from_data(entry["before"]) for entry in entries if "before" in entry]:
        zero = Decimal(samples[0]["zero"]) if samples else before[-1].seconds
        kept = (sample._replace(seconds=sample.seconds - zero) for sample in before[-KEPT_BEFORE:])
        readings["before"] = [sample.to_data() for sample in kept]
        readings["peak_before"] = format(max(sample.value for sample in before), "f")
    return readings
