"""Which CDU cools a rack, and which other racks lose coolant if it is stopped."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.step import PRESSURISED
from fieldkit.rules.records.ids import fold

CDU_ON = "cdu-on"


def _started(history: History) -> Attempt | None:
    """The latest pass of cdu-on. A voided one counts too, since the coolant still flows."""
    passes = (attempt for attempt in history.attempts.values() if attempt.step == CDU_ON and attempt.passed)
    return max(passes, key=lambda attempt: (attempt.run, history.dag.rank(attempt.record)), default=None)


def supply(history: History) -> list[str]:
    """The site and CDU that the rack was last connected to. Each is empty if the plan lacks it."""
    now, started = history.plan, _started(history)
    here, there = ([now.text(f"{when}site"), now.text(f"{when}cdu")] for when in ("", "new_"))
    if started is None:
        return here
    then = history.edits.at(started.seen)
    left, reached = ([then.text(f"{when}site"), then.text(f"{when}cdu")] for when in ("", "new_"))
    if started.run == history.run.number:
        # For a rollback, the plan's old and new sites may be swapped before the new run begins.
        return here if here == reached != left else there
    # The rack is where its last move took it, unless the plan has been edited since.
    return [edited if edited != old else new for edited, old, new in zip(here, left, reached, strict=True)]


def cooled_by(progress: RackProgress) -> list[str]:
    """The site and CDU that cool the rack now, or an empty list if no coolant flows."""
    plan, started = progress.plan, _started(progress.history)
    if plan.text("cooling") == "air" and not plan.text("cdu"):
        return []
    stops = [step for step in progress.steps.values() if step.step.rules and step.step.rules.stops_coolant]
    if started is None:
        flows = any(step.state is not State.PASSED and not step.frozen for step in stops)
    else:
        stopped = PRESSURISED not in progress.hazards or any(step.state is State.PASSED for step in stops)
        flows = started.run == progress.run.number or not stopped
    return supply(progress.history) if flows else []


@dataclass(frozen=True)
class Neighbours:
    """The running racks that stopping a CDU would affect, or might."""

    cdu: str  # this rack's, if the plan names it
    sharing: list[str]  # live racks on this rack's CDU
    unknown: list[str]  # live racks at this site, where the plan lacks their CDU or this rack's


def neighbours(own: Sequence[str], others: Iterable[tuple[str, Sequence[str]]]) -> Neighbours:
    """Find the racks on the same CDU. `own` is from `supply`; `others` are names with their `cooled_by`."""
    (site, cdu), found = map(fold, own), Neighbours(own[1], [], [])
    for name, theirs in others:
        if theirs:
            their_site, their_cdu = map(fold, theirs)
            if cdu and cdu == their_cdu and not _different_sites(site, their_site):
                found.sharing.append(name)
            elif not (cdu and their_cdu) and not _different_sites(site, their_site):
                found.unknown.append(name)
    return found


def _different_sites(site: str, other: str) -> bool:
    """Whether two sites differ. An empty one matches any, and "Hall 1" matches "Hall 1 row B"."""
    return not (f"{site} " in f"{other} " or f"{other} " in f"{site} ")
