"""Which CDU a rack depends on now, and so who loses coolant when one is stopped."""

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
    """Once started, coolant flows whatever later became of that record."""
    passes = (attempt for attempt in history.attempts.values() if attempt.step == CDU_ON and attempt.passed)
    return max(passes, key=lambda attempt: (attempt.run, history.dag.rank(attempt.record)), default=None)


def supply(history: History) -> list[str]:
    """The site and the CDU that the rack was last connected to, either of which the plan may lack."""
    now, started = history.plan, _started(history)
    here, there = ([now.text(f"{when}site"), now.text(f"{when}cdu")] for when in ("", "new_"))
    if started is None:
        return here
    then = history.edits.at(started.seen)
    left, reached = ([then.text(f"{when}site"), then.text(f"{when}cdu")] for when in ("", "new_"))
    if started.run == history.run.number:
        # The plan may be turned round for a rollback before its run begins.
        return here if here == reached != left else there
    # The rack stands where its last move took it, unless the plan has been told otherwise since.
    return [told if told != old else new for told, old, new in zip(here, left, reached, strict=True)]


def cooled_by(progress: RackProgress) -> list[str]:
    """Its `supply`, or nothing while no coolant flows through it."""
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
    cdu: str  # this rack's, if the plan names it
    sharing: list[str]  # live racks on this rack's CDU
    unknown: list[str]  # live racks at this site, where the plan lacks their CDU or this rack's


def neighbours(own: Sequence[str], others: Iterable[tuple[str, Sequence[str]]]) -> Neighbours:
    """`own` is this rack's `supply`. `others` are the other racks' names, each with its `cooled_by`."""
    (site, cdu), found = map(fold, own), Neighbours(own[1], [], [])
    for name, theirs in others:
        if theirs:
            their_site, their_cdu = map(fold, theirs)
            if cdu and cdu == their_cdu and not _apart(site, their_site):
                found.sharing.append(name)
            elif not (cdu and their_cdu) and not _apart(site, their_site):
                found.unknown.append(name)
    return found


def _apart(site: str, other: str) -> bool:
    """Only where both are given, and neither is a part of the other, as "Hall 1" is of "Hall 1 row B"."""
    return not (f"{site} " in f"{other} " or f"{other} " in f"{site} ")
