"""Finds the new test in a file that a logger keeps appending to."""

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from itertools import pairwise

from fieldkit.rules.model.step import Readings
from fieldkit.rules.model.verdict import Judgement, Verdict
from fieldkit.rules.steps.shared.timed_measurement import PRESSURE, PUMPED_BAR, ROWS_BEFORE, Series
from fieldkit.rules.steps.shared.timed_samples import MAX_GAP_SECONDS, VENTED_BAR, Sample, events_of

_VENTING_BAR_PER_SECOND = Decimal("0.005")
_LEAKED_BAR = Decimal("0.1")
_PAUSE_BAR, _PAUSE_SECONDS = Decimal("0.005"), 600  # within these, it is a pause in one test


def new_test(
    log: Series,
    own: Iterable[tuple[Series, bool]],
    others: Iterable[Series],
    judge: Callable[[Readings], Judgement],
) -> Readings:
    """Return the readings after the rows already used, or all of them if there is no new test.

    `own` were used at this step of this rack, each with whether it failed. `others` were used elsewhere.
    """
    earlier = [*((one, True, failed) for one, failed in own), *((one, False, True) for one in others)]
    found = [(span, one, mine, known) for one, mine, known in earlier if (span := log.holds(one))]
    if not found:
        return log.readings
    samples, pressure = log.samples, log.quantity == PRESSURE
    (start_at, end), latest, mine, known = max(found, key=lambda one: one[0][1])
    if samples[-1].seconds <= end:  # no new rows, so return its last test again
        again = next(at for at, sample in enumerate(samples) if sample.seconds >= start_at)
        return _rows(log, again, len(samples)) if again and ROWS_BEFORE in latest.readings else log.readings
    first = next(at for at, sample in enumerate(samples) if sample.seconds > end)
    breaks = [
        at for at in range(first, len(samples)) if _breaks(samples[at - 1], samples[at], pressure, mine)
    ]
    if pressure and samples[first].value - samples[first - 1].value > PUMPED_BAR:
        breaks.append(first)
    *between, last = pairwise([*sorted({first, *breaks}), len(samples)])
    # A failed test that was never submitted is recorded first.
    for start, stop in between:
        if start in breaks or not known:
            readings = _test(log, start, _before_venting(samples, start, stop) if pressure else stop)
            if judge(readings).verdict is Verdict.FAIL:
                return readings
    readings = _test(log, *last)
    # Coolant can settle by itself, but a loop that was not pumped up again is still in its old test.
    settled = mine and not pressure and judge(readings).verdict is not Verdict.INCONCLUSIVE
    return readings if breaks or settled else log.readings


def _breaks(before: Sample, after: Sample, pressure: bool, mine: bool) -> bool:
    pause = after.seconds - before.seconds
    if not pressure:
        return pause > MAX_GAP_SECONDS
    same_loop = not mine and pause < _PAUSE_SECONDS and abs(after.value - before.value) <= _PAUSE_BAR
    return before.value <= VENTED_BAR < after.value or (pause > MAX_GAP_SECONDS and not same_loop)


def _before_venting(samples: Sequence[Sample], start: int, stop: int) -> int:
    if samples[stop - 1].value > VENTED_BAR:
        return stop
    while stop - 1 > start:
        before, last = samples[stop - 2 : stop]
        falling = before.value - last.value > _VENTING_BAR_PER_SECOND * (last.seconds - before.seconds)
        if not (falling or last.value <= VENTED_BAR):
            break
        stop -= 1
    return stop


def _test(log: Series, start: int, stop: int) -> Readings:
    """Cut out one test. A hold begins at the pressure's peak, or at an earlier peak that leaked away."""
    if log.quantity == PRESSURE:
        values = [sample.value for sample in log.samples[start:stop]]
        top, best = max(values), 0
        for at, value in enumerate(values):
            leaked = values[best] > top / 2 and values[best] - value > _LEAKED_BAR
            if leaked or values[best] >= top - PUMPED_BAR:
                break
            best = at if value > values[best] else best
        start += best
    return _rows(log, start, stop)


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
