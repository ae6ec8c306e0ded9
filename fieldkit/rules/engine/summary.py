"""A rack's summary, cached in the database so that the rack list opens quickly."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

from fieldkit.rules.engine.cdu_sharing import cooled_by
from fieldkit.rules.engine.history import MAKE_SAFE
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State, StepProgress
from fieldkit.rules.engine.transit import punch_counts
from fieldkit.rules.model.procedure import NO_PROCEDURE
from fieldkit.rules.model.schedule import Schedule
from fieldkit.rules.records.kinds import RecordKind

DONE = "done"  # the state when every step is passed and the procedure has no signature
IN_TRANSIT = "In transit"
_WORK = frozenset((RecordKind.START, RecordKind.ATTEMPT, RecordKind.REPLACE))


def counted_steps(progress: RackProgress) -> list[StepProgress]:
    """The steps behind every "45 of 52", on screen and on paper."""
    steps = progress.steps.values()
    return [s for s in steps if s.state is not State.NOT_APPLICABLE and s.step.role != MAKE_SAFE]


@dataclass(slots=True)  # not frozen, which would make a long list four times as slow to load
class RackSummary:
    """One row of the rack list. Its field names are stored and appear in JSON output."""

    id: str
    name: str
    type: str
    wave: str
    position: str
    new_position: str
    run: int  # 0 before the first attempt
    state: str  # a step state, or the stage of the latest valid signature
    signed: str  # the stage of the latest valid signature
    phase: str
    next: str
    next_title: str
    blocker: str  # why the next step is blocked or has not passed
    passed: int
    total: int
    troubles: dict[str, str]  # step ID to state
    running: list[str]
    hazards: list[str]
    cooled_by: list[str]  # the site and CDU that cool it now
    person: str  # of its last record, of any kind
    time: str
    punch: dict[str, int] = field(default_factory=dict)  # by grade: the items that are not closed
    crew: str = ""
    planned_start: str = ""  # an ISO date
    planned_finish: str = ""
    place: str = ""  # where it stands now
    begun: str = ""  # the time of this run's first record
    done: dict[str, str] = field(default_factory=dict)  # by stage: the time of each valid signature
    worked: dict[str, str] = field(default_factory=dict)  # by person: their last work on it, the latest last

    @property
    def last_work(self) -> tuple[str, datetime] | None:
        """Who last worked on the rack, and when. Planning it, or signing for it, is not work on it."""
        person, time = next(reversed(self.worked.items()), ("", ""))
        return (person, datetime.fromisoformat(time)) if time else None

    def to_data(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _NAMES}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "RackSummary":
        # Matching so many names to parameters takes longer than all the rest.
        return cls(*data.values()) if tuple(data) == _NAMES else cls(**data)

    @classmethod
    def of(cls, progress: RackProgress) -> "RackSummary":
        plan, history, following = progress.plan, progress.history, progress.next
        steps = [s for s in progress.steps.values() if s.state is not State.NOT_APPLICABLE]
        counted = counted_steps(progress)
        signed = [s.step.role for s in steps if s.step.is_signature and s.done]
        troubles = {s.id: str(s.state) for s in progress.troubled}
        running = [s.id for s in steps if s.state is State.RUNNING]
        found = set(troubles.values())
        if running:
            found.add(State.RUNNING)
        fallback = (
            signed[-1] if signed else following.state if following else DONE if steps else State.BLOCKED
        )
        blocker = "" if steps else NO_PROCEDURE
        if following:
            blocker = next(iter(progress.obstacles(following.id)), "") or following.why
        dag = history.dag
        last = max(map(dag.records.__getitem__, dag.rack_heads), key=dag.rank, default=None)
        schedule, worked = Schedule.of(plan.fields_of()), _worked(progress)
        done = {role: one.record.time for role in signed if (one := progress.signature(role))}
        if fallback == DONE and (results := [one.record for s in steps for one in s.valid_passes]):
            done[DONE] = max(results, key=dag.rank).time
        return cls(
            id=plan.id,
            name=progress.name,
            type=plan.text("type"),
            wave=plan.text("wave"),
            position=plan.place(),
            new_position=plan.place(new=True),
            run=progress.run.number,
            state=str(next((state for state in State if state in found), fallback)),
            signed=signed[-1] if signed else "",
            phase=following.step.phase if following else "",
            next=following.id if following else "",
            next_title=following.step.title if following else "",
            blocker=blocker,
            passed=sum(s.done for s in counted),
            total=len(counted),
            troubles=troubles,
            running=running,
            hazards=sorted(progress.hazards),
            cooled_by=cooled_by(progress),
            person=last.person if last else "",
            time=last.time if last else "",
            punch=punch_counts(history),
            crew=schedule.crew,
            planned_start=str(schedule.start or ""),
            planned_finish=str(schedule.finish or ""),
            place=_place(progress),
            begun=min((run.time for run in progress.run.records), default=""),
            done=done,
            worked=worked,
        )


_NAMES = tuple(one.name for one in fields(RackSummary))


def _worked(progress: RackProgress) -> dict[str, str]:
    history = progress.history
    # One laptop's records are stored in the order in which it made them, so only each one's last is ranked.
    strangers = set(history.strangers)
    last = {
        (record.key, record.person): record
        for record in history.records
        if not record.endorser and (record.kind in _WORK or "scan" in record.data) and record not in strangers
    }
    latest_first: dict[str, str] = {}
    for record in reversed(history.dag.ordered(last.values())):
        latest_first.setdefault(record.person, record.time)
    return dict(reversed(latest_first.items()))


def _place(progress: RackProgress) -> str:
    if progress.procedure.source and not progress.dispatched:
        return progress.plan.place()
    receive = progress.procedure.with_role("receive")
    on_the_road = receive and progress.dispatched and not progress.steps[receive.id].attempts
    return IN_TRANSIT if on_the_road else progress.plan.place(new=True)


def summary_of(progress: RackProgress) -> RackSummary | None:
    """Summarise a rack. None if it was removed before any work on it."""
    listed = progress.plan.own or progress.plan.cables or progress.run.number
    return RackSummary.of(progress) if listed else None
