"""Tells a test from the rest of a log, by the shape of its curve. No person chooses."""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate
from operator import attrgetter

from fieldkit.rules.model.step import Readings
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.steps.shared.timed_measurement import PUMPED_BAR
from fieldkit.rules.steps.shared.timed_samples import (
    MAX_GAP_SECONDS,
    SETTLE_SECONDS,
    VENTED_BAR,
    Sample,
    Steadiness,
)

PAUSE_SECONDS = 600  # a logger that was off for longer may be on another test

_SETTLES_WITHIN, _HALF_GONE_WITHIN = 120, 120  # seconds
_VENTING_BAR_PER_SECOND, _RATE_OVER_SECONDS = Decimal("0.01"), 2
_VENTED_FOR_SECONDS = 5  # a briefer zero is a glitch
_STROKE_BAR, _NOISE_BAR = Decimal("0.1"), Decimal("0.005")
_FALLEN_SHARE = Decimal("0.8")
_seconds = attrgetter("seconds")


@dataclass(frozen=True)
class Finder(ABC):
    """Finds one kind of timed test in a log. A part is the rows from one test's beginning to the next's."""

    judge: Callable[[Readings], Judgement]
    needed_seconds: Decimal
    settle_band: Decimal

    @abstractmethod
    def breaks(self, samples: Sequence[Sample]) -> Iterator[int]:
        """The rows at which a new part begins."""

    @abstractmethod
    def window(self, samples: Sequence[Sample], part: range, *, decides: bool) -> range:
        """The rows of a part that are judged. A part that `decides` the step has no later test."""

    def is_test(self, samples: Sequence[Sample]) -> bool:
        return True

    def is_idle(self, samples: Sequence[Sample]) -> bool:
        return False

    def _lasts(self, first: Sample, last: Sample) -> bool:
        return last.seconds - first.seconds >= self.needed_seconds

    def _settled(self, samples: Sequence[Sample], rows: range, least: Decimal | None = None) -> int | None:
        """The row that begins the first steady minute, by the rule that starts a live test."""
        steadiness = Steadiness(self.settle_band, SETTLE_SECONDS, MAX_GAP_SECONDS)
        for at in rows:
            steadiness.add(samples[at])
            if steadiness.steady and (least is None or steadiness.window[0].value >= least):
                return at + 1 - len(steadiness.window)
        return None


@dataclass(frozen=True)
class WatchFinder(Finder):
    """Finds a coolant watch. Only a probe's approach is left out: room air looks like steady coolant."""

    def breaks(self, samples: Sequence[Sample]) -> Iterator[int]:
        began = 0
        for at in range(1, len(samples)):
            before = samples[at - 1]
            if samples[at].seconds - before.seconds >= PAUSE_SECONDS and self._lasts(samples[began], before):
                yield (began := at)

    def window(self, samples: Sequence[Sample], part: range, *, decides: bool) -> range:
        start = self._settled(samples, part)
        if not start or not self._lasts(samples[start], samples[part[-1]]):
            return part
        values = [sample.value for sample in samples[part.start : start + 1]]
        farthest = accumulate(values, max if values[-1] > values[0] else min)
        one_way = all(
            abs(far - value) <= self.settle_band for far, value in zip(farthest, values, strict=True)
        )
        return range(start, part.stop) if one_way else part


@dataclass(frozen=True)
class HoldFinder(Finder):
    """Finds a pressure hold: all the time from pumping up to venting, however long."""

    target_bar: Decimal
    over: Callable[[Decimal], bool]  # whether a pressure is above the ceiling

    @property
    def _floor(self) -> Decimal:
        """The most that a vented loop reads, with its head of water."""
        return max(VENTED_BAR, self.target_bar / 10)

    def is_test(self, samples: Sequence[Sample]) -> bool:
        return any(round(sample.value, 3) >= self.target_bar for sample in samples)

    def is_idle(self, samples: Sequence[Sample]) -> bool:
        return all(sample.value <= 2 * self._floor for sample in samples) and not self.is_test(samples)

    def breaks(self, samples: Sequence[Sample]) -> Iterator[int]:
        floor, began, vented = self._floor, 0, 0  # `vented` is the first of the latest rows at the floor
        top = floor
        for at in range(1, len(samples)):
            before, after = samples[at - 1], samples[at]
            top = before.value if began == at - 1 else max(top, before.value)
            pause, rise = after.seconds - before.seconds, after.value - before.value
            if before.value > floor:
                vented = at
                # A loop that is lower after a pause may have leaked meanwhile, so it is in the same test.
                done = after.value >= top - PUMPED_BAR and self._lasts(samples[began], before)
                if pause >= PAUSE_SECONDS and (rise > PUMPED_BAR or done):
                    yield (began := at)
            elif after.value > floor:
                long_enough = before.seconds - samples[vented].seconds >= _VENTED_FOR_SECONDS
                if long_enough or not vented or pause > MAX_GAP_SECONDS:
                    yield (began := at)

    def window(self, samples: Sequence[Sample], part: range, *, decides: bool) -> range:
        start = self._pumped(samples, part)
        stop = self._vented(samples, range(start, part.stop))
        # Before its time is up, a sudden fall is a drop: it may be a burst.
        if decides and not self._lasts(samples[start], samples[stop - 1]):
            fallen = (at + 1 for at in range(stop, part.stop) if samples[at].value <= self._floor)
            stop = next(fallen, part.stop)
        return range(
            next((at for at in range(part.start, start) if self.over(samples[at].value)), start), stop
        )

    def _pumped(self, samples: Sequence[Sample], part: range) -> int:
        """The row at which pumping was over. It is the part's first if the log shows no pumping."""

        def row_after(at: int, seconds: Decimal | int) -> int:
            return bisect_right(samples, samples[at].seconds + seconds, at, part.stop, key=_seconds)

        top = max(samples[at].value for at in part)
        goal = self.target_bar if top >= self.target_bar else top - PUMPED_BAR
        reached = next(at for at in part if samples[at].value >= goal)
        peak = max(range(reached, row_after(reached, _SETTLES_WITHIN)), key=lambda at: samples[at].value)
        lately = bisect_left(samples, samples[reached].seconds - SETTLE_SECONDS, part.start, key=_seconds)
        before = samples[max(min(lately, reached - 1), 0) : reached]
        if not before or samples[peak].value - min(one.value for one in before) <= _STROKE_BAR:
            return part.start
        rows = range(reached, row_after(reached, _SETTLES_WITHIN + SETTLE_SECONDS))
        if (start := self._settled(samples, rows, goal)) is None:
            return peak
        while start + 1 < rows.stop and samples[start + 1].value - samples[start].value > _NOISE_BAR:
            start += 1
        return start

    def _vented(self, samples: Sequence[Sample], rows: range) -> int:
        """The first row of the venting, or the end of `rows` if any fall in them could be a leak."""
        held, floor = samples[rows.start].value, self._floor
        fallen = next((at for at in rows[1:] if samples[at].value < held * _FALLEN_SHARE), None)
        if fallen is None or held <= floor:
            return rows.stop
        tail = samples[fallen : rows.stop]
        lowest = accumulate((one.value for one in tail), min)
        if any(one.value > max(low, floor) + _STROKE_BAR for one, low in zip(tail, lowest, strict=True)):
            return rows.stop
        if tail[0].value <= floor and tail[0].seconds - samples[fallen - 1].seconds > MAX_GAP_SECONDS:
            return fallen  # the logger was off
        last = fallen
        while last > rows.start and _falling(samples, rows.start, last):
            last -= 1
        soon = [one for one in tail if one.seconds - samples[last].seconds <= _HALF_GONE_WITHIN]
        if not soon or soon[-1].value > held / 2:
            return rows.stop
        emptied = any(one.value <= floor for one in tail if one.seconds - tail[0].seconds <= PAUSE_SECONDS)
        cut_off = len(soon) == len(tail) and _falling(samples, rows.start, rows[-1])
        return last + 1 if emptied or cut_off else rows.stop


def _falling(samples: Sequence[Sample], first: int, at: int) -> bool:
    """Whether the pressure came down to this row as fast as through an open valve."""
    now = samples[at]
    then = samples[
        max(bisect_right(samples, now.seconds - _RATE_OVER_SECONDS, first, at, key=_seconds) - 1, first)
    ]
    return then.value - now.value > _VENTING_BAR_PER_SECOND * (now.seconds - then.seconds)
