"""What holds a rack back, and whose move it is, in words for a customer."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from fieldkit.common.text import counted, some
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.punch import BLOCKING
from fieldkit.rules.engine.states import State, StepProgress
from fieldkit.rules.model.attempt import Source
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.signoff.wording import in_words

SUPERVISOR = "Supervisor"
# The most serious first.
FAILED, HELD, WAITING = "failed", "held", "waiting"
_ORDER = (FAILED, HELD, WAITING)
_VERBS = {State.FAILED: "failed", State.INCONCLUSIVE: "was inconclusive", State.CONFLICT: "has two results"}


@dataclass(frozen=True)
class Blocked:
    """One cause, and the racks that it holds back."""

    racks: tuple[str, ...]
    state: str
    what: str
    on: str
    since: datetime | None = None


def blocked(progress: RackProgress, crew: str, *, due: bool) -> Iterator[Blocked]:
    """`crew` is whoever works on the rack. A gap in its plan counts only once the rack is begun or `due`."""
    rack, history = (progress.name,), progress.history
    troubled = [step for step in progress.troubled if step.state is not State.STALE]
    for step in troubled:
        yield _trouble(progress, step, crew)
    if not troubled and (stale := progress.troubled):
        more = f", and {counted(len(stale) - 1, 'later step')}" if stale[1:] else ""
        yield Blocked(rack, HELD, f"To be done again after a change: {stale[0].step.title}{more}.", crew)
    for item in history.punch.outstanding:
        if item.grade == BLOCKING and item.fixes:
            what = f"Punch item {item.id} is fixed, and must be checked before signing."
            yield Blocked(rack, WAITING, what, SUPERVISOR, item.fixes[-1].when)
        elif item.grade == BLOCKING:
            what = f"Punch item {item.id} blocks signing: {item.text}"
            yield Blocked(rack, HELD, what, item.owner or crew, item.raised.when)
    if progress.awaited:
        who = some(sorted({record.person for record in progress.awaited}), 2)
        yield Blocked(rack, WAITING, "Some of its records have not reached us yet.", who)
    if (following := progress.next) and not progress.troubled and (progress.run.number or due):
        yield from _before(progress, following)


def _trouble(progress: RackProgress, step: StepProgress, crew: str) -> Blocked:
    cells = [cell for cell in step.cells.values() if cell.state is step.state]
    where = f" on {some((progress.plan.item_name(cell.item) for cell in cells), 2)}" if step.step.each else ""
    final = any(progress.undecided(step.step, cell.item) for cell in cells)
    why = next((why for cell in cells for why in cell.why), "")
    if not any(cell.latest and cell.latest.source == Source.REPORT for cell in cells):
        why = in_words(why, progress.procedure)
    way_on = "It needs a decision." if final else "It needs a retest."
    what = f"“{step.step.title}” {_VERBS[step.state]}{where}. {way_on} {why}".strip()
    since = min((cell.latest.record.when for cell in cells if cell.latest), default=None)
    return Blocked((progress.name,), FAILED, what, SUPERVISOR if final else crew, since)


def _before(progress: RackProgress, step: StepProgress) -> Iterator[Blocked]:
    rack, history = (progress.name,), progress.history
    obstacles = progress.obstacles(step.id)
    told = step.step.is_signature and history.punch.blockers()
    if obstacles and progress.plan.text("type") and (lacking := progress.lacks(step.id)):
        names = some((FIGURES[name].title.lower() for name in lacking), 3)
        yield Blocked(rack, HELD, f"The plan does not yet give the {names}.", SUPERVISOR)
    elif obstacles and not told and not progress.awaited:
        # Its first sentence is the cause. The rest tells a technician what to press.
        cause = in_words(obstacles[0], progress.procedure).partition(". ")[0].removesuffix(".")
        yield Blocked(rack, HELD, f"“{step.step.title}” cannot go ahead. {cause}.", SUPERVISOR)
    elif step.step.is_signature and not obstacles:
        since = max((attempt.record.when for attempt in history.attempts.values()), default=None)
        yield Blocked(rack, WAITING, "The work is complete, and waits for its sign-off.", SUPERVISOR, since)


def grouped(found: Iterable[Blocked]) -> list[Blocked]:
    """One entry for each cause and owner, the most serious and then the oldest first."""
    groups: dict[tuple[str, str], Blocked] = {}
    for one in found:
        if first := groups.get((one.what, one.on)):
            since = min(filter(None, (first.since, one.since)), default=None)
            one = replace(first, racks=(*first.racks, *one.racks), since=since)
        groups[one.what, one.on] = one
    return sorted(groups.values(), key=lambda one: (_ORDER.index(one.state), not one.since, one.since or 0))
