"""A logger keeps adding to one file. Finds the new test among rows that have served already."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any

from fieldkit.rules.checks.hold import VENTED_BAR
from fieldkit.rules.checks.series import MAX_GAP_SECONDS, Sample, events_of
from fieldkit.rules.measurements.series import PRESSURE, ROWS_BEFORE, Series
from fieldkit.rules.verdict import Judgement, Verdict

Readings = Mapping[str, Any]

_PUMPED_BAR = Decimal("0.03")  # from one reading to the next


def new_test(
    log: Series, own: Iterable[Series], others: Iterable[Series], judge: Callable[[Readings], Judgement]
) -> Readings:
    """The readings of the rows that follow those which have served, or all if there is no such test.

    `own` served this step of this rack. Rows that run on from `others` with no break are of that test.
    """
    ends = [(span[1], mine) for mine, some in ((True, own), (False, others)) for span in _spans(log, some)]
    if not ends:
        return log.readings
    end, mine = max(ends)
    samples = log.samples
    first = next((at for at, sample in enumerate(samples) if sample.seconds > end), len(samples))
    gaps = [at for at in range(max(first, 1), len(samples)) if _gap(samples[at - 1], samples[at])]
    tests = []
    for start, stop in pairwise([*dict.fromkeys((first, *gaps)), len(samples)]):
        begins = _after_pumping(samples, start, stop, start in gaps) if log.quantity == PRESSURE else start
        if begins < stop:
            tests.append((_rows(log, begins, stop), begins > start or start in gaps or _pumped(log, start)))
    if not tests:
        return log.readings
    # A test that failed and was never handed in is recorded first.
    for readings, apart in tests[:-1]:
        if apart and judge(readings).verdict is Verdict.FAIL:
            return readings
    readings, apart = tests[-1]
    whole_test = mine and judge(readings).verdict is not Verdict.INCONCLUSIVE
    return readings if apart or whole_test else log.readings


def _spans(log: Series, earlier: Iterable[Series]) -> list[tuple[Decimal, Decimal]]:
    return [span for one in earlier if (span := log.holds(one))]


def _gap(before: Sample, after: Sample) -> bool:
    return after.seconds - before.seconds > MAX_GAP_SECONDS


def _pumped(log: Series, at: int) -> bool:
    return log.quantity == PRESSURE and log.samples[at].value - log.samples[at - 1].value > _PUMPED_BAR


def _after_pumping(samples: Sequence[Sample], start: int, stop: int, afresh: bool) -> int:
    """Past the last venting that the loop was pumped up from, and past that pumping."""
    vented = [at for at in range(start, stop - 1) if samples[at].value <= VENTED_BAR < samples[at + 1].value]
    if not (vented or afresh):
        return start
    at = max(vented, default=start)
    while at < stop - 1 and samples[at + 1].value - samples[at].value > _PUMPED_BAR:
        at += 1
    return at


def _rows(log: Series, start: int, stop: int) -> Readings:
    samples, readings = log.samples[start:stop], dict(log.readings)
    events = (one for one in events_of(readings) if samples[0].seconds <= one.seconds <= samples[-1].seconds)
    readings["samples"] = readings["samples"][start:stop]
    readings["events"] = [one.to_data() for one in events if one.kind != "session"]
    readings[ROWS_BEFORE] = start
    if "taken" in readings:
        readings["taken"] += int(samples[0].seconds - log.samples[0].seconds)
    table = readings.get("table", {})
    note = f"The log's first {start:,} readings are of an earlier test, and were left out."
    return readings | {"table": {**table, "notes": [*table.get("notes", ()), note]}}
