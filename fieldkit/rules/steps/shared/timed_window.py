"""Cuts the window that is judged out of a log that is longer than its test."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import Any

from fieldkit.common.numbers import plain
from fieldkit.rules.model.step import Readings
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.steps.shared.timed_finders import Finder
from fieldkit.rules.steps.shared.timed_samples import (
    OUTLINE,
    WINDOW,
    Interruption,
    InterruptionKind,
    Sample,
    events_of,
    minutes,
)

LATER_TEST = "A later test follows this fail. Give the log again to record it."
_OUTLINE_STRETCHES = 200


@dataclass(frozen=True)
class WholeLog:
    """All of a log file, with what only its reader knows of each sample."""

    readings: Readings
    samples: Sequence[Sample]
    clock: Sequence[str] = ()  # as the file writes it
    ignored: Mapping[str, Sequence[Decimal | None]] = field(default_factory=dict)  # by column

    @cached_property
    def events(self) -> list[Interruption]:
        return events_of(self.readings)

    def events_in(self, rows: range) -> list[Interruption]:
        """The events from these rows up to the next one."""

        def index(row: int) -> int:
            if not 0 < row < len(self.samples):
                return len(self.events) if row else 0
            return bisect_left(self.events, self.samples[row].seconds, key=lambda event: event.seconds)

        return self.events[index(rows.start) : index(rows.stop)]

    def when(self, rows: range) -> str:
        first, last = (
            self.clock[at] if self.clock else minutes(self.samples[at].seconds) for at in (rows[0], rows[-1])
        )
        return f"{first} to {last}"


def parts_of(log: WholeLog, start: int, breaks: Iterable[int]) -> list[range]:
    """Divide the rows from `start` at these breaks."""
    edges = sorted({start, len(log.samples), *(at for at in breaks if at > start)})
    return [range(*pair) for pair in pairwise(edges)]


def find_test(log: WholeLog, finder: Finder) -> Readings:
    """Return the readings to judge, of a log that no step has used."""
    if not log.samples:
        return log.readings
    parts = parts_of(log, 0, finder.breaks(log.samples))
    # Filling and flushing come before the first test, and say nothing of a leak.
    first = next((at for at, part in enumerate(parts) if finder.is_test(_rows(log, part))), 0)
    return choose(log, finder, parts[first:], since=0)


def choose(log: WholeLog, finder: Finder, parts: Sequence[range], since: int) -> Readings:
    """Return the first of these parts that fails, or else the last test. Events count from row `since`."""
    busy = [part for part in parts if not finder.is_idle(_rows(log, part))]
    tests = [part for part in busy if finder.is_test(_rows(log, part))]
    last = (tests or busy or [range(parts[0].start, parts[-1].stop)])[-1]
    for part in busy:
        if part != last:
            rows = finder.window(log.samples, part, decides=False)
            events = log.events_in(part)
            if finder.judge(_cut(log, rows, events)).verdict is Verdict.FAIL:
                return _described(log, part, rows, events, [LATER_TEST] if part.start < last.start else [])
    rows = finder.window(log.samples, last, decides=True) if busy else last
    # An earlier test's faults are its own, but not those of the title rows.
    earlier = tests[:-1]
    excused = {one for part in earlier for one in log.events_in(part) if one.seconds > log.samples[0].seconds}
    events = [one for one in log.events_in(range(since, len(log.samples))) if one not in excused]
    note = f"It is the last of {len(tests)} tests in the log, and no earlier one failed."
    return _described(log, last, rows, events, [note] if earlier else [])


def _rows(log: WholeLog, rows: range) -> Sequence[Sample]:
    return log.samples[rows.start : rows.stop]


def _cut(log: WholeLog, rows: range, events: Iterable[Interruption]) -> dict[str, Any]:
    readings, first, last = dict(log.readings), log.samples[rows[0]].seconds, log.samples[rows[-1]].seconds
    if len(rows) == len(log.samples):
        return readings
    readings["samples"] = readings["samples"][rows.start : rows.stop]
    readings["events"] = [
        one.to_data() for one in events if one.kind != InterruptionKind.SESSION or first <= one.seconds < last
    ]
    if "taken" in readings:
        readings["taken"] += int(first - log.samples[0].seconds)
    if log.ignored:
        swings = {name: swing(values[rows.start : rows.stop]) for name, values in log.ignored.items()}
        readings["table"] = {**readings["table"], "swings": swings}
    return readings


def swing(values: Iterable[Decimal | None]) -> str:
    """The range of a column's values, as it is stored."""
    seen = [value for value in values if value is not None] or [Decimal(0)]
    return plain(round(max(seen) - min(seen), 3))


def _described(
    log: WholeLog, part: range, rows: range, events: Iterable[Interruption], notes: Sequence[str]
) -> Readings:
    """Cut out some rows, and add where they lie in the log."""
    readings, samples = _cut(log, rows, events), log.samples
    length = samples[-1].seconds - samples[0].seconds
    window: dict[str, Any] = {"log_seconds": format(length, "f"), "log_samples": len(samples)}
    if log.clock:
        window |= {"start": log.clock[rows[0]], "end": log.clock[rows[-1]]}
    if len(rows) == len(samples):
        return readings | {WINDOW: window}
    if rows.start > part.start:
        window["highest_before"] = format(max(one.value for one in samples[part.start : rows.start]), "f")
    window["ends_early"] = rows.stop < part.stop
    note = f"Judged from {log.when(rows)}, in a log of {minutes(length)}. All of the log is kept."
    return with_notes(readings | {WINDOW: window, OUTLINE: _outline(samples, rows)}, note, *notes)


def with_notes(readings: Readings, *notes: str) -> Readings:
    table = readings.get("table", {})
    return {**readings, "table": {**table, "notes": [*table.get("notes", ()), *notes]}}


def _outline(samples: Sequence[Sample], rows: range) -> list[list[str]]:
    """Thin the whole curve for charts. Each stretch keeps its lowest and highest, so no dip is lost."""
    size, kept = -(-len(samples) // _OUTLINE_STRETCHES), {0, rows[0], rows[-1], len(samples) - 1}
    for start in range(0, len(samples), size):
        stretch = range(start, min(start + size, len(samples)))
        kept |= {pick(stretch, key=lambda at: samples[at].value) for pick in (min, max)}
    return [samples[at].to_data()[:2] for at in sorted(kept)]
