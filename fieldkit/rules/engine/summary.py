"""A rack's summary, cached in the database so that the rack list opens quickly."""

from dataclasses import dataclass, field, fields
from typing import Any

from fieldkit.rules.engine.cdu_sharing import cooled_by
from fieldkit.rules.engine.progress import MAKE_SAFE, RackProgress
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.procedure import NO_PROCEDURE

DONE = "done"  # the state when every step is passed and the procedure has no signature


@dataclass(frozen=True, slots=True)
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
    person: str
    time: str
    punch: dict[str, int] = field(default_factory=dict)  # by grade: the items that are not closed

    def to_data(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(self)}

    @classmethod
    def of(cls, progress: RackProgress) -> "RackSummary":
        plan, history, following = progress.plan, progress.history, progress.next
        steps = [s for s in progress.steps.values() if s.state is not State.NOT_APPLICABLE]
        counted = [s for s in steps if s.step.role != MAKE_SAFE]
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
            punch=history.punch.counts,
        )


def summary_of(progress: RackProgress) -> RackSummary | None:
    """Summarise a rack. None if it was removed before any work on it."""
    listed = progress.plan.own or progress.plan.cables or progress.run.number
    return RackSummary.of(progress) if listed else None
