"""Which of a rack's steps to put in focus."""

from functools import lru_cache

from fieldkit.rules.engine.history import MAKE_SAFE
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State, StepProgress
from fieldkit.rules.model.step import PRESSURISED, Step


def first(progress: RackProgress) -> str:
    """The step to open a rack at: make-safe if that is due, else its worst trouble, else what is next."""
    if not (progress.next and progress.next.step.role == MAKE_SAFE):
        for step in sorted(progress.troubled, key=lambda step: list(State).index(step.state)):
            # Once the repair is made, or if it is only stale, the work that it waits for comes first.
            if not ((step.state is State.STALE or repaired(progress, step)) and progress.waits_for(step.id)):
                return step.id
    done = [step.id for step in progress.steps.values() if step.done and step.step.role != MAKE_SAFE]
    return progress.next.id if progress.next else done[-1] if done else next(iter(progress.steps))


def can_work(progress: RackProgress, step: StepProgress) -> bool:
    """Whether any item of the step can be worked now."""
    items = [item for item, cell in step.cells.items() if step.done or cell.state is not State.PASSED]
    return any(not progress.obstacles(step.id, item) for item in items)


def repaired(progress: RackProgress, step: StepProgress) -> bool:
    """Whether a failed step's rework has been done since, for all that failed."""
    if step.state is not State.FAILED or not step.step.rework:
        return False
    repairs = progress[step.step.rework].cells
    for item, cell in step.cells.items():
        fails = sum(attempt.bit for attempt in cell.attempt_set.unanswered)
        repair = repairs.get(item) or repairs.get(None)
        if fails and not (repair and any(not fails & ~done.seen for done in repair.sound)):
            return False
    return True


def before_pressure(progress: RackProgress, hold: str) -> list[StepProgress]:
    """The work that is still open, and that this hold would put behind a make-safe."""
    if PRESSURISED in progress.hazards:
        return []
    return [
        step
        for step in progress.steps.values()
        if PRESSURISED in step.step.unsafe_while
        and not (step.done or step.frozen or hold in progress.procedure.before[step.id])
    ]


def is_others_work(progress: RackProgress, left: str, reached: str, person: str, by_key: bool = True) -> bool:
    """Whether going on from one step takes a fibre technician to a safety step that a key would record."""
    steps = progress.procedure.steps
    start, end = steps[left], steps[reached]
    if not end.safety or end.is_signature or (end.rules and end.rules.measured):
        return False
    if not _is_fibre_work(progress, start) or _is_fibre_work(progress, end):
        return False
    before = progress.procedure.before
    own = {one.step for one in progress.history.attempts.values() if one.record.person == person}
    if left not in before[reached]:  # it goes on beside the fibre work
        # Whoever did the fibre during their own pressure hold comes back to it when the fibre is done.
        return by_key or own.isdisjoint(set(before[reached]) - set(before[left]))
    # It comes next in the order, and someone who does the whole rack needs no warning.
    # The first step does not count, since anyone's scan of the rack passes it.
    return all(not steps[one].after or _is_fibre_work(progress, steps[one]) for one in own & steps.keys())


def _is_fibre_work(progress: RackProgress, step: Step) -> bool:
    """Whether a step is done for each trunk, or is in a phase where most are done for each trunk or cable."""
    phase = [one.each for one in progress.procedure.steps.values() if one.phase == step.phase]
    cabling = "trunk" in phase and 2 * (phase.count("trunk") + phase.count("cable")) > len(phase)
    return step.each == "trunk" or (cabling and not step.safety)


@lru_cache(maxsize=1)  # the footer asks on every redraw
def following(progress: RackProgress, step_id: str) -> StepProgress | None:
    """Where to go from this step."""
    focus, due = progress[step_id], progress.next
    if due and due is not focus and due.step.role == MAKE_SAFE:
        return due
    others = [
        step
        for step in progress.steps.values()
        if not (step is focus or step.done or step.frozen or step.state is State.BLOCKED)
        and not progress.waits_for(step.id)
    ]
    if focus.done:  # whoever works on the fibre is not sent back to the cooling
        near = (s for s in others if s.step.phase == focus.step.phase and s.state is not State.RUNNING)
        return next(near, due)
    order = list(progress.steps)
    later = [step for step in others if order.index(step.id) > order.index(focus.id)]
    if _is_fibre_work(progress, focus.step):  # more fibre work comes before anyone else's
        later = [step for step in later + others if _is_fibre_work(progress, step.step)] or later
    return next(iter(later + others), due if due is not focus else None)
