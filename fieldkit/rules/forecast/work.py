"""What the forecast needs to know of a rack: its steps, and who recorded what when."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo

from fieldkit.rules.engine.history import MAKE_SAFE
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.procedure import Procedure
from fieldkit.rules.model.step import Step
from fieldkit.rules.records.ids import fold

HOUR, DAY = 3600, 86_400
_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001 - times here are read off the site's wall clock
_LONG_RUNS = frozenset(("stress_seconds", "soak_seconds"))


def seconds(time: datetime, zone: tzinfo = UTC) -> float:
    """A time on the site's wall clock, so that a shift keeps its hours when the clocks change."""
    return (time.astimezone(zone).replace(tzinfo=None) - _EPOCH).total_seconds()


def day_of(time: float) -> date:
    return (_EPOCH + timedelta(seconds=time)).date()


def midnight(day: date) -> float:
    return (day - _EPOCH.date()).days * DAY


@dataclass(frozen=True, slots=True)
class Task:
    """One step of one rack."""

    id: str
    title: str
    before: frozenset[str]  # every step that comes before it
    items: int = 1  # cables or nodes
    left: int = 0  # of those
    waits: bool = False  # time passes before it with nobody at work: a journey, a soak, a signature
    is_signature: bool = False


@dataclass(frozen=True, slots=True)
class Entry:
    """One attempt at a step."""

    step: str
    time: float
    crew: str  # empty for a supervisor's signature or waiver
    began: float | None = None  # of a timed test
    instrument: tuple[str, str] | None = None  # its sort and ID
    passed: bool = True


@dataclass(frozen=True, slots=True)
class RackWork:
    """A rack's steps in the procedure's order, and the attempts of its current run."""

    tasks: Sequence[Task]
    entries: Sequence[Entry] = ()
    not_before: float | None = None  # its planned start

    @property
    def finished(self) -> bool:
        return not any(task.left for task in self.tasks)

    @property
    def worked_through(self) -> bool:
        """Whether a crew has taken it as far as signing."""
        return any(one.crew for one in self.entries) and all(t.is_signature or not t.left for t in self.tasks)

    @property
    def open_fails(self) -> dict[str, float]:
        """The time of each fail that has had no retest, by step."""
        left = {task.id for task in self.tasks if task.left}
        latest = {entry.step: entry for entry in sorted(self.entries, key=lambda entry: entry.time)}
        return {step: entry.time for step, entry in latest.items() if step in left and not entry.passed}


def last_step(procedure: Procedure, stage: str | None = None) -> Step | None:
    """The signature that makes a rack done: the stage's, or else the first. None if there is none."""
    signatures = [step for step in procedure.steps.values() if step.is_signature]
    named = [step for step in signatures if step.role == stage]
    return next(iter(named or (signatures[-1:] if stage else signatures)), None)


def work_of(
    progress: RackProgress, zone: tzinfo, stage: str | None = None, not_before: date | None = None
) -> RackWork:
    """A rack's work, as far as the signature that makes it done."""
    procedure, last = progress.procedure, last_step(progress.procedure, stage)
    tasks, entries = [], []
    for one in progress.steps.values():
        step = one.step
        for attempt in one.attempts:
            record = attempt.record
            # A crew is one person's laptop, since that is all that a record says of who did the work.
            crew = "" if record.endorser else f"{record.key} {fold((attempt.began or record).person)}"
            began = seconds(attempt.began.when, zone) if attempt.began else None
            used = next(((used["sort"], used["id"]) for used in attempt.instruments), None)
            entries.append(Entry(step.id, seconds(record.when, zone), crew, began, used, attempt.passed))
        wanted = last is None or step is last or step.id in procedure.before[last.id]
        if wanted and step.role != MAKE_SAFE and one.state is not State.NOT_APPLICABLE:
            items = max(len(one.cells), 1)
            waits = step.is_signature or step.role == "receive" or not _LONG_RUNS.isdisjoint(step.uses)
            left = 0 if one.done or one.frozen else max(items - one.passed_items, 1)
            before = frozenset(procedure.before[step.id])
            tasks.append(Task(step.id, step.title, before, items, left, waits, step.is_signature))
    return RackWork(tasks, entries, None if not_before is None else midnight(not_before))
