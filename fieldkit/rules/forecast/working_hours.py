"""The days and hours that the crews work, as their records show them."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, count, pairwise
from random import Random
from statistics import median, median_high

from fieldkit.rules.forecast.work import DAY, HOUR, day_of

_SATURDAY = 5
_CREW_DAYS = 3  # the latest days, which say how many crews there are now
_MOMENTS = 9  # of a day, at which the crews are counted


@dataclass(frozen=True, slots=True)
class WorkingDay:
    """One day's work, from its first record to its last."""

    number: int
    start: float
    end: float
    crews: int  # at work at a typical moment
    presence: float  # the share of the day that those crews were there

    @property
    def length(self) -> float:
        return self.end - self.start


class WorkingHours:
    """A clock that runs only while crews are at work, in the past and in the future."""

    def __init__(self, records: Sequence[tuple[float, str]], earlier: Iterable[float], now: float) -> None:
        """`records` are times with their crews, in order. `earlier` times only show which days are worked."""
        self._now, self._cut = now, _quietest([time for time, _ in records])
        spans: dict[int, dict[str, list[float]]] = {}
        for time, crew in records:
            spans.setdefault(self.number(time), {}).setdefault(crew, [time, time])[1] = time
        self._past = [_day(number, list(crews.values())) for number, crews in spans.items()]
        self._starts = [day.start for day in self._past]
        self._totals = [0, *accumulate(day.length for day in self._past)]
        # A call-out of an hour is not a working day, and today is one only once it is nearly over.
        usual = median_high(day.length for day in self._past)
        self.days = [
            day
            for day in self._past
            if day.length >= max(HOUR, usual * (0.9 if day.number == self.number(now) else 0.25))
        ]
        shown = self.days or self._past
        self.start = median(day.start - day.number * DAY for day in shown)  # from midnight
        self.length = median(day.length for day in shown)
        self.crews = median_high(day.crews for day in shown[-_CREW_DAYS:])
        before = (self.number(time) for time in earlier if time <= now)
        worked = {day.number for day in shown} | {n for n in before if n not in spans}
        self.weekdays = self._weekdays(worked)

    def number(self, time: float) -> int:
        """The working day that holds a time. Days are cut at the quietest hour, so a night shift is one."""
        return int((time - self._cut) // DAY)

    def worked(self, time: float) -> float:
        """The working time from the first record to a past time."""
        at = bisect_right(self._starts, time) - 1
        return self._totals[at] + min(time - self._starts[at], self._past[at].length) if at >= 0 else 0

    def ahead(self, lengths: Sequence[float], random: Random) -> Iterator[tuple[float, float]]:
        """The start and length of each stretch of work from now on. Days are drawn from `lengths`."""
        today = self.number(self._now)
        for number in count(today):
            at_work = number == today == self._past[-1].number
            if at_work or self._weekday(number) in self.weekdays:
                start = number * DAY + self.start
                end = start + random.choice(lengths)
                if end > self._now:
                    yield max(start, self._now), end - max(start, self._now)

    def _weekday(self, number: int) -> int:
        return day_of(number * DAY + self.start).weekday()

    def _weekdays(self, worked: set[int]) -> tuple[int, ...]:
        """The weekdays worked at least half as often as the busiest. One not yet seen goes by custom."""
        span = range(max(min(worked), max(worked) - 55), max(worked) + 1)
        # Idle days since the last work count too, or a first weekend would go unseen until Monday.
        span = range(span.start, max(span.stop, min(self.number(self._now), span.stop + 2)))
        # A week or more with no work is a pause between waves, and says nothing of the working week.
        paused = {
            n for a, b in pairwise(sorted(worked)) if b - a > 7 for n in range(max(a + 1, span.start), b)
        }
        seen = Counter(self._weekday(number) for number in span if number not in paused)
        busy = Counter(self._weekday(number) for number in span if number in worked)
        most = max(busy[day] / seen[day] for day in seen)
        return tuple(
            day
            for day in range(7)
            if (busy[day] / seen[day] >= most / 2 if seen[day] else day < _SATURDAY)
            or (day < _SATURDAY and seen[day] == 1 and busy.keys() <= set(range(_SATURDAY)))  # a holiday
        )


def _quietest(times: Sequence[float]) -> float:
    """The middle of the longest time of day with no records."""
    clock = sorted({time % DAY // 600 * 600 for time in times})
    gap, start = max((b - a, a) for a, b in zip(clock, [*clock[1:], clock[0] + DAY], strict=True))
    return (start + 300 + gap / 2) % DAY if gap > HOUR else 0


def _day(number: int, spans: Sequence[Sequence[float]]) -> WorkingDay:
    start, end = min(span[0] for span in spans), max(span[1] for span in spans)
    moments = (start + (end - start) * (at + 0.5) / _MOMENTS for at in range(_MOMENTS))
    crews = max(1, median_high(sum(first <= moment <= last for first, last in spans) for moment in moments))
    present = sum(last - first for first, last in spans)
    return WorkingDay(number, start, end, crews, present / (crews * (end - start)) if present else 1)
