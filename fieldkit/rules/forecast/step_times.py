"""Works out how long each step took, from the times of the records alone."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from fieldkit.rules.forecast.work import Entry, RackWork
from fieldkit.rules.forecast.working_hours import WorkingHours

RECENT = 20  # racks. Crews get quicker, so older times say less about what is to come


@dataclass(slots=True)
class StepTime:
    """One rack's time at one step, with every retest, in working seconds."""

    rack: int
    day: int = 0
    wait: float = 0  # before anyone can begin, and between a fail and its retest
    hands_on: float = 0  # for each cable or node
    unattended: float = 0  # a timed test running while its crew was at another rack
    ended: float = 0
    untimed: int = 0  # records that began a crew's day, so that the time before them is not known
    timed: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class StepTimes:
    """The recent times of each step, and what the crews had to work with."""

    samples: dict[str, list[StepTime]]
    sorts: dict[str, str]  # by step: the sort of instrument that it takes
    instruments: dict[str, int]  # by sort
    most_open: int  # racks under way at once
    start_to_end: list[float]  # the working time of each rack that went through


def _marks(racks: Sequence[RackWork], since: float) -> Iterator[tuple[float, bool, int, Entry]]:
    """Each attempt's time, and a timed test's start. The flag marks a timed test's end."""
    for at, rack in enumerate(racks):
        for entry in rack.entries:
            if entry.began is not None and since <= entry.began <= entry.time:
                yield entry.began, False, at, entry
                yield entry.time, True, at, entry
            elif entry.time >= since:
                yield entry.time, False, at, entry


def step_times(racks: Sequence[RackWork], hours: WorkingHours, since: float) -> StepTimes:
    """A record took the time since its crew, its rack and its instrument were all free."""
    tasks = [{task.id: task for task in rack.tasks} for rack in racks]
    found: dict[tuple[int, str], StepTime] = {}
    crew_free: dict[str, float] = {}
    instrument_free: dict[tuple[str, str], float] = {}
    latest: list[dict[str, float]] = [{} for _ in racks]  # by step
    failed: dict[tuple[int, str], float] = {}
    sorts: dict[str, Counter[str]] = defaultdict(Counter)
    for time, ends_test, at, entry in sorted(_marks(racks, since), key=lambda mark: mark[:3]):
        last, task = crew_free.get(entry.crew), tasks[at].get(entry.step)
        now, attended = hours.worked(time), ends_test and last == entry.began
        if task:
            own = found.setdefault((at, task.id), StepTime(at))
            ready = max((when for step, when in latest[at].items() if step in task.before), default=since)
            began = max(ready, last or since, instrument_free.get(entry.instrument or ("", ""), since))
            same_day = last is not None and hours.number(last) == hours.number(time)
            if ends_test:
                ran = now - hours.worked(entry.began or time)
                own.hands_on += ran * attended
                own.unattended += ran * (not attended)
            elif entry.crew and same_day:
                own.timed.append(now - hours.worked(began))
            elif entry.crew:
                own.untimed += 1
            if task.waits and task.id not in latest[at]:
                own.wait = hours.worked(began if entry.crew and same_day else time) - hours.worked(ready)
            if not ends_test and (fail := failed.pop((at, task.id), None)):
                own.wait += max(hours.worked(began if same_day else time) - hours.worked(max(fail, ready)), 0)
            if not entry.passed and time == entry.time:
                failed[at, task.id] = time
            own.day, own.ended = hours.number(time), time
            if entry.instrument:
                sorts[task.id][entry.instrument[0]] += 1
        latest[at][entry.step] = time
        if entry.crew and (attended or not ends_test):
            crew_free[entry.crew] = time
        if entry.instrument:
            instrument_free[entry.instrument] = time

    # An instrument that nobody has used lately may have left the site.
    lately = hours.days[-5:][0].start if hours.days else since
    at_work = Counter(sort for (sort, _), time in instrument_free.items() if time >= lately)
    needed = {step: used.most_common(1)[0][0] for step, used in sorts.items()}
    return StepTimes(
        _samples(racks, found, since),
        needed,
        {sort: max(at_work[sort], 1) for sort in sorted(set(needed.values()))},
        _most_open(racks, since),
        list(_start_to_end(racks, hours, since)),
    )


def _samples(
    racks: Sequence[RackWork], found: dict[tuple[int, str], StepTime], since: float
) -> dict[str, list[StepTime]]:
    gaps: dict[str, list[float]] = defaultdict(list)
    for (_, step), own in found.items():
        gaps[step] += own.timed
    usual = {step: fmean(some or [0]) for step, some in gaps.items()}
    samples: dict[str, list[StepTime]] = defaultdict(list)
    for at, rack in enumerate(racks):
        cut = {entry.step for entry in rack.entries if (entry.began or entry.time) < since}
        for task in rack.tasks:
            whole = not task.left and task.id not in cut and not (task.waits and cut & task.before)
            if whole and (one := found.get((at, task.id))):
                one.hands_on = (one.hands_on + sum(one.timed) + one.untimed * usual[task.id]) / task.items
                samples[task.id].append(one)
    return {step: sorted(some, key=lambda one: one.ended)[-RECENT:] for step, some in samples.items()}


def _start_to_end(racks: Sequence[RackWork], hours: WorkingHours, since: float) -> Iterator[float]:
    for rack in racks:
        steps = {task.id for task in rack.tasks}
        times = [entry.time for entry in rack.entries if entry.crew and entry.step in steps]
        if rack.worked_through and times and max(times) >= since:
            yield hours.worked(max(times)) - hours.worked(min(times))


def _most_open(racks: Sequence[RackWork], since: float) -> int:
    changes = []
    for rack in racks:
        steps = {task.id for task in rack.tasks}
        if times := [entry.time for entry in rack.entries if entry.step in steps]:
            changes += [(min(times), 1), *([(max(times), -1)] if rack.finished else [])]
    now = most = 0
    for time, change in sorted(changes):
        now += change
        most = max(most, now) if time >= since else now
    return most
