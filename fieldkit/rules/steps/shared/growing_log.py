"""Finds the new test in a file that a logger keeps appending to."""

from collections.abc import Iterable
from decimal import Decimal

from fieldkit.rules.model.step import Readings
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.steps.shared.timed_finders import PAUSE_SECONDS, Finder
from fieldkit.rules.steps.shared.timed_measurement import PRESSURE, PUMPED_BAR, ROWS_BEFORE, Series
from fieldkit.rules.steps.shared.timed_samples import MAX_GAP_SECONDS, VENTED_BAR, WINDOW, Sample, samples_of
from fieldkit.rules.steps.shared.timed_window import WholeLog, choose, find_test, parts_of, with_notes

# An attempt's times in this log, its samples, whether it is this step's, and whether what follows is known.
_Use = tuple[tuple[Decimal, Decimal], Series, bool, bool]
_PAUSE_BAR = Decimal("0.005")  # within this, a short pause is in one test


def new_test(
    whole: WholeLog,
    log: Series,
    own: Iterable[tuple[Series, bool]],
    others: Iterable[Series],
    finder: Finder,
) -> Readings:
    """Return the readings of the test after the rows already used, or the last test again if none is new.

    `own` were used at this step of this rack, each with whether it failed. `others` were used elsewhere.
    """
    earlier = [*((one, True, failed) for one, failed in own), *((one, False, True) for one in others)]
    found = [(span, one, mine, known) for one, mine, known in earlier if (span := _used(log, one))]
    if not found:
        return find_test(whole, finder)
    readings = _after_use(whole, log, max(found, key=lambda one: one[0][1]), finder)
    if ROWS_BEFORE not in readings or not any(_same_file(log, one[1]) for one in found):
        return readings
    # The file has not grown, so its title may speak of any test in it.
    title = [one.to_data() for one in whole.events if one.seconds <= whole.samples[0].seconds]
    return {**readings, "events": [*title, *readings["events"]]}


def _after_use(whole: WholeLog, log: Series, use: _Use, finder: Finder) -> Readings:
    samples, pressure = whole.samples, log.quantity == PRESSURE
    (start_at, end), latest, mine, known = use
    begun, first = sum(one.seconds < start_at for one in samples), sum(one.seconds <= end for one in samples)
    plain_breaks, new = list(finder.breaks(samples)), range(first, len(samples))
    breaks = {at for at in new if _breaks(samples[at - 1], samples[at], pressure, mine)}
    breaks.update(at for at in plain_breaks if at >= first)
    if new and pressure and samples[first].value - samples[first - 1].value > PUMPED_BAR:
        breaks.add(first)
    if breaks and finder.is_test(samples[min(breaks) :]):
        # What follows a fail is part of it. What follows a pass may show a leak, unless it was venting.
        start = min(breaks) if known or latest.readings.get(WINDOW, {}).get("ends_early") else first
        readings = choose(whole, finder, parts_of(whole, start, breaks), start)
        chosen_at = samples_of(readings)[0].seconds
        return _after(readings, max([start, *(at for at in breaks if samples[at].seconds <= chosen_at)]))
    # Coolant can settle by itself, but a loop that was not pumped up again is still in its old test.
    if new and mine and not pressure:
        readings = choose(whole, finder, [new], first)
        if finder.judge(readings).verdict is not Verdict.INCONCLUSIVE:
            return _after(readings, first)
    if ROWS_BEFORE in latest.readings and 0 < begun < len(samples):
        again = choose(whole, finder, parts_of(whole, begun, plain_breaks), begun)
        return _after(again, min(begun, latest.readings[ROWS_BEFORE]))
    return find_test(whole, finder)


def _used(log: Series, earlier: Series) -> tuple[Decimal, Decimal] | None:
    """The first and last time in `log` of an earlier attempt's samples."""
    ends = earlier.samples[:1] + earlier.samples[-1:]
    if _same_file(log, earlier) and ends and all(one in log.samples for one in ends):
        # Its samples may be too few, or too flat, to be found by their values.
        return ends[0].seconds, ends[-1].seconds
    return log.holds(earlier)


def _same_file(log: Series, other: Series) -> bool:
    return bool({file["sha256"] for file in log.files} & {file["sha256"] for file in other.files})


def _breaks(before: Sample, after: Sample, pressure: bool, mine: bool) -> bool:
    pause = after.seconds - before.seconds
    if not pressure:
        return pause > MAX_GAP_SECONDS
    same_loop = not mine and pause < PAUSE_SECONDS and abs(after.value - before.value) <= _PAUSE_BAR
    return before.value <= VENTED_BAR < after.value or (pause > MAX_GAP_SECONDS and not same_loop)


def _after(readings: Readings, rows: int) -> Readings:
    note = f"The log's first {rows:,} readings are of an earlier test, and were left out."
    return with_notes({**readings, ROWS_BEFORE: rows}, note)
