"""The forecast: many simulations, each with step times and working days resampled from the records."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from math import ceil
from random import Random
from statistics import fmean, median

from fieldkit.common.text import counted, some
from fieldkit.rules.forecast.simulation import CREW, CrewJob, Durations, jobs_of, play
from fieldkit.rules.forecast.step_times import StepTime, StepTimes, step_times
from fieldkit.rules.forecast.work import DAY, RackWork, Task, day_of
from fieldkit.rules.forecast.working_hours import WorkingHours

LEAST_RACKS, LEAST_DAYS = 3, 2
RACKS_READ = 15  # work is read from the start of this many of the latest racks that are done
EARLY, LIKELY, LATE = 0.1, 0.5, 0.9
MOST_RUNS, _LEAST_RUNS = 200, 20
_JOBS_IN_ALL = 250_000  # over all runs, which keeps a forecast to a few seconds
_COMPARED = 8  # one run in this many is played again with one more of each resource
_WORTH_NAMING = 0.03  # of the time that remains: a smaller gain is noise
_SEED = 17


@dataclass(frozen=True)
class Gain:
    """What one more crew, or one more instrument of a sort, would save."""

    resource: str
    count: int  # at work now
    busy: float  # the share of their time that the remaining work takes
    hours: float  # working hours saved


@dataclass(frozen=True)
class Forecast:
    """When the last rack will be done. One run in ten ends before `early`, and one in ten after `late`."""

    early: date
    likely: date
    late: date
    gains: list[Gain]  # the largest first
    bottleneck: str | None  # None if one more of anything gains next to nothing
    held_by_plan: bool  # the last racks wait for their planned start
    racks: int  # whose times were used
    days: int
    runs: int
    weekdays: tuple[int, ...]  # Monday is 0
    day_start: float  # seconds after midnight
    day_hours: float
    untimed: list[str] = field(default_factory=list)  # signatures that no rack has had: counted as no time
    curves: list[list[date]] = field(default_factory=list)  # early, likely, late: when each rack is done


@dataclass(frozen=True)
class NoForecast:
    why: str


def forecast(
    racks: Sequence[RackWork],
    now: float,
    *,
    since: float = 0,
    earlier: Iterable[float] = (),
    runs: int = MOST_RUNS,
) -> Forecast | NoForecast:
    """`racks` holds every unfinished rack in its planned order, and every rack with work after `since`.

    `earlier` holds times of older work, which show the days of the week that are worked.
    """
    todo = sorted((rack for rack in racks if not rack.finished), key=lambda rack: not rack.entries)
    if not todo:
        return NoForecast("No rack has work left.")
    through = sum(rack.worked_through for rack in racks)
    records = sorted(
        (time, entry.crew)
        for rack in racks
        for entry in rack.entries
        for time in (entry.began, entry.time)
        if entry.crew and time is not None and since <= time <= now
    )
    hours = WorkingHours(records, earlier, now) if records else None
    days = len(hours.days) if hours else 0
    if hours is None or through < LEAST_RACKS or days < LEAST_DAYS:
        return NoForecast(
            f"There is too little history for a forecast. It needs {LEAST_RACKS} racks worked to the end and "
            f"{LEAST_DAYS} working days; so far it has {counted(through, 'rack')} and {counted(days, 'day')}."
        )
    times = step_times(racks, hours, since)
    unknown = {t.title: t for rack in todo for t in rack.tasks if t.left and t.id not in times.samples}
    if lacking := [f"“{title}”" for title, task in unknown.items() if not task.is_signature]:
        return NoForecast(
            f"There is too little history for a forecast. No rack has a time for {some(lacking, 3)}."
        )
    return _Runs(todo, times, hours, now, _keeps_to_plan(racks)).forecast(runs, list(unknown))


def _keeps_to_plan(racks: Sequence[RackWork]) -> bool:
    """Whether racks wait for their planned start, as they do unless many were begun before it."""
    early = [
        min(entry.time for entry in rack.entries) < rack.not_before
        for rack in racks
        if rack.entries and rack.not_before is not None
    ]
    return sum(early) <= len(early) / 4


class _Calendar:
    """One run's working days, to turn working time into dates and back."""

    def __init__(self, stretches: Iterator[tuple[float, float]]) -> None:
        self._stretches = stretches
        self._starts: list[float] = []
        self._ends: list[float] = []
        self._totals = [0.0]
        self._extend()

    def _extend(self) -> None:
        start, length = next(self._stretches)
        self._starts.append(start)
        self._ends.append(start + length)
        self._totals.append(self._totals[-1] + length)

    def working_time(self, time: float) -> float:
        while self._ends[-1] < time:
            self._extend()
        at = bisect_left(self._ends, time)
        return self._totals[at] + max(time - self._starts[at], 0)

    def time(self, working_time: float) -> float:
        while self._totals[-1] < working_time:
            self._extend()
        at = max(bisect_left(self._totals, working_time) - 1, 0)
        return self._starts[at] + working_time - self._totals[at]


class _Runs:
    """The simulations of one forecast."""

    def __init__(
        self, todo: Sequence[RackWork], times: StepTimes, hours: WorkingHours, now: float, waits: bool
    ) -> None:
        self._times, self._hours, self._random = times, hours, Random(_SEED)
        self._not_before = [rack.not_before if waits and not rack.entries else None for rack in todo]
        usual = {step: fmean(one.hands_on + one.unattended for one in s) for step, s in times.samples.items()}
        alike: dict[tuple[Task, ...], list[CrewJob]] = {}
        self._racks = []
        for rack in todo:
            if (tasks := tuple(task for task in rack.tasks if task.left)) not in alike:
                alike[tasks] = jobs_of(tasks, times.sorts, lambda task: usual.get(task.id, 0) * task.left)
            self._racks.append(alike[tasks])
        self._usual_rack = median(times.start_to_end or [0])
        self._failed_for = [
            {step: hours.worked(now) - hours.worked(time) for step, time in rack.open_fails.items()}
            for rack in todo
        ]
        self._draws = Counter(task.id for jobs in self._racks for job in jobs for task in job.tasks)
        sorts = {job.sort for jobs in self._racks for job in jobs}
        self._resources = {CREW: hours.crews} | {s: n for s, n in times.instruments.items() if s in sorts}
        self._most_open = max(times.most_open, hours.crews, sum(bool(rack.entries) for rack in todo))

    def forecast(self, most_runs: int, untimed: list[str]) -> Forecast:
        hours = self._hours
        runs = min(most_runs, max(_LEAST_RUNS, _JOBS_IN_ALL // sum(map(len, self._racks))))
        finishes, lengths, held = [], [], 0
        saved: dict[str, list[float]] = defaultdict(list)
        busy: dict[str, list[float]] = defaultdict(list)
        for run in range(runs):
            # The few days and racks seen so far may be luckier than the rest, so each run reweights them.
            days = self._random.choices(hours.days, k=len(hours.days))
            calendar = _Calendar(hours.ahead([day.length for day in days], self._random))
            durations = self._durations(fmean(day.presence for day in days))
            not_before = [calendar.working_time(time) if time else 0 for time in self._not_before]
            ends = sorted(play(self._racks, durations, not_before, self._resources, self._most_open))
            finishes.append([calendar.time(end) for end in ends])
            if run % _COMPARED == 0:
                lengths.append(last := max(ends[-1], 1))
                for resource, count in self._resources.items():
                    saved[resource].append(last - self._with_one_more(resource, durations, not_before))
                    busy[resource].append(self._demand(resource, durations) / (count * last))
                if any(not_before):
                    at_once = play(self._racks, durations, [0] * len(ends), self._resources, self._most_open)
                    held += max(at_once) < last * (1 - _WORTH_NAMING)
        gains = [
            Gain(
                name, count, round(min(fmean(busy[name]), 1), 2), round(max(fmean(saved[name]), 0) / 3600, 1)
            )
            for name, count in self._resources.items()
        ]
        gains.sort(key=lambda gain: (-gain.hours, -gain.busy))
        ranked = [sorted(nth) for nth in zip(*finishes, strict=True)]
        curves = [[day_of(nth[int(share * runs)]) for nth in ranked] for share in (EARLY, LIKELY, LATE)]
        return Forecast(
            curves[0][-1],
            curves[1][-1],
            curves[2][-1],
            gains,
            gains[0].resource if gains[0].hours * 3600 >= _WORTH_NAMING * median(lengths) else None,
            held > len(lengths) / 2,
            len({one.rack for samples in self._times.samples.values() for one in samples}),
            len(hours.days),
            runs,
            hours.weekdays,
            hours.start % DAY,
            round(hours.length / 3600, 1),
            untimed,
            curves,
        )

    def _durations(self, presence: float) -> list[list[Durations]]:
        random = self._random
        of_rack: dict[int, float] = defaultdict(lambda: random.expovariate(1))
        of_day: dict[int, float] = defaultdict(lambda: random.expovariate(1))
        drawn = {}
        for step, count in self._draws.items():
            samples = self._times.samples.get(step) or [StepTime(0)]
            weights = [of_rack[one.rack] * of_day[one.day] for one in samples]
            drawn[step] = random.choices(samples, weights, k=count)

        def of(job: CrewJob) -> Durations:
            wait = hands_on = unattended = 0.0
            for task in job.tasks:
                one = drawn[task.id].pop()
                wait += one.wait
                hands_on += one.hands_on * task.left
                unattended += one.unattended
            return wait, hands_on / presence, unattended

        durations = [[of(job) for job in jobs] for jobs in self._racks]
        for rack, at, mean in self._setbacks():
            wait, hands_on, unattended = durations[rack][at]
            durations[rack][at] = wait + mean * random.expovariate(1), hands_on, unattended
        return durations

    def _setbacks(self) -> Iterator[tuple[int, int, float]]:
        """Waits that resampling cannot give: each a rack, one of its jobs, and the mean length."""
        random, seen = self._random, len(self._times.start_to_end)
        whole = max(map(len, self._racks))
        for rack, (jobs, failed) in enumerate(zip(self._racks, self._failed_for, strict=True)):
            # After n racks, the next has one chance in n + 1 of going worse than any of them.
            if random.random() < len(jobs) / whole / (seen + 1):
                yield rack, random.randrange(len(jobs)), self._usual_rack
            # The longer a fail has stood, the longer it is likely to.
            for at, job in enumerate(jobs) if failed else ():
                if stood := [failed[task.id] for task in job.tasks if task.id in failed]:
                    yield rack, at, max(*stood, self._usual_rack / 2)

    def _with_one_more(
        self, resource: str, durations: list[list[Durations]], not_before: list[float]
    ) -> float:
        count = self._resources[resource]
        most_open = ceil(self._most_open * (count + 1) / count) if resource == CREW else self._most_open
        return max(
            play(self._racks, durations, not_before, self._resources | {resource: count + 1}, most_open)
        )

    def _demand(self, resource: str, durations: list[list[Durations]]) -> float:
        return sum(
            hands_on if resource == CREW else (hands_on + unattended) * (job.sort == resource)
            for jobs, own in zip(self._racks, durations, strict=True)
            for job, (_, hands_on, unattended) in zip(jobs, own, strict=True)
        )
