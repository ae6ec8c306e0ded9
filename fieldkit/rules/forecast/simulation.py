"""Plays the remaining work once: each job takes a crew, and maybe an instrument, in the procedure's order."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush

from fieldkit.rules.forecast.work import Task

CREW = "crew"
_LONGEST_JOINED = 2700  # seconds. A crew can turn to another rack only between jobs
_READY, _CREW_FREE, _DONE, _MAY_BEGIN = range(4)

Durations = tuple[float, float, float]  # the wait before, the hands-on time, and the time unattended


@dataclass(slots=True)
class CrewJob:
    """Steps that a crew does at one go."""

    tasks: list[Task]
    sort: str  # of the instrument that it takes, or empty
    needs: int = 0  # how many jobs come directly before it
    opens: list[int] = field(default_factory=list)


def jobs_of(tasks: Sequence[Task], sorts: Mapping[str, str], usual: Callable[[Task], float]) -> list[CrewJob]:
    """Join runs of short, plain steps into jobs, which makes the simulation several times quicker."""
    ids = {task.id for task in tasks}
    direct = {
        task.id: (task.before & ids).difference(*(one.before for one in tasks if one.id in task.before))
        for task in tasks
    }
    jobs: list[CrewJob] = []
    place: dict[str, int] = {}
    for task in sorted(tasks, key=lambda one: len(one.before)):
        sort, first = sorts.get(task.id, ""), min(direct[task.id], default="")
        chained = len(direct[task.id]) == 1 and sum(first in others for others in direct.values()) == 1
        job = jobs[place[first]] if chained and not sort and not task.waits else None
        plain = job and not job.sort and not job.tasks[0].is_signature
        if job and plain and sum(map(usual, (*job.tasks, task))) <= _LONGEST_JOINED:
            job.tasks.append(task)
            place[task.id] = place[first]
            continue
        place[task.id] = len(jobs)
        for earlier in sorted(direct[task.id]):
            jobs[place[earlier]].opens.append(len(jobs))
        jobs.append(CrewJob([task], sort, len(direct[task.id])))
    return jobs


def play(
    racks: Sequence[Sequence[CrewJob]],
    durations: Sequence[Sequence[Durations]],
    not_before: Sequence[float],
    resources: Mapping[str, int],
    most_open: int,
) -> list[float]:
    """The working time at which each rack is done. Racks begin in their order, and the earlier goes first."""
    free = dict(resources)
    crews = free.pop(CREW)
    free[""] = crews
    queues: dict[str, list[tuple[int, int]]] = {sort: [] for sort in free}
    needs = [[job.needs for job in jobs] for jobs in racks]
    left = [len(jobs) for jobs in racks]
    ends = [0.0] * len(racks)
    events = sorted({(time, _MAY_BEGIN, 0, 0) for time in not_before})
    begun = finished = 0
    while events:
        now, kind, rack, at = heappop(events)
        if kind == _READY:
            heappush(queues[racks[rack][at].sort], (rack, at))
        elif kind == _CREW_FREE:
            crews += 1
        elif kind == _DONE:
            job = racks[rack][at]
            if job.sort:
                free[job.sort] += 1
            left[rack] -= 1
            if not left[rack]:
                ends[rack], finished = now, finished + 1
            for later in job.opens:
                needs[rack][later] -= 1
                if not needs[rack][later]:
                    heappush(events, _opened(racks, durations, now, rack, later))
        while begun < len(racks) and begun - finished < most_open and not_before[begun] <= now:
            for first, job in enumerate(racks[begun]):
                if not job.needs:
                    heappush(events, _opened(racks, durations, now, begun, first))
            begun += 1
        if events and events[0][0] <= now:
            continue
        while crews and (
            heads := [(queue[0], sort) for sort, queue in queues.items() if queue and free[sort]]
        ):
            sort = min(heads)[1]
            rack, at = heappop(queues[sort])
            _, hands_on, unattended = durations[rack][at]
            crews -= 1
            if sort:
                free[sort] -= 1
            heappush(events, (now + hands_on, _CREW_FREE, rack, at))
            heappush(events, (now + hands_on + unattended, _DONE, rack, at))
    return ends


def _opened(
    racks: Sequence[Sequence[CrewJob]],
    durations: Sequence[Sequence[Durations]],
    now: float,
    rack: int,
    at: int,
) -> tuple[float, int, int, int]:
    """The event that follows a job's wait. A signature takes no crew, so it is then done."""
    kind = _DONE if racks[rack][at].tasks[0].is_signature else _READY
    return now + durations[rack][at][0], kind, rack, at
