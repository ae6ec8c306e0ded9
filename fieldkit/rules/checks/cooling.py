"""Which CDU a rack depends on now, and so who loses coolant when one is stopped."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from fieldkit.rules.codes import fold
from fieldkit.rules.plan import RackPlan
from fieldkit.rules.states import State, StepProgress

CDU_ON = "cdu-on"


def cooled_by(plan: RackPlan, steps: Mapping[str, StepProgress]) -> list[str]:
    """The site and the CDU, either of which the plan may lack. Empty while no coolant flows through it."""
    if plan.text("cooling") == "air" and not plan.text("cdu"):
        return []
    # Once started, coolant flows whatever later became of that record.
    if CDU_ON in steps and any(attempt.passed for attempt in steps[CDU_ON].attempts):
        return [plan.text("new_site"), plan.text("new_cdu")]
    stops = [step for step in steps.values() if step.step.kind == "cdu"]
    flows = any(step.state is not State.PASSED and not step.frozen for step in stops)
    return [plan.text("site"), plan.text("cdu")] if flows else []


@dataclass(frozen=True)
class Neighbours:
    sharing: list[str]  # live racks on this rack's CDU
    unknown: list[str]  # live racks at this site, where the plan lacks their CDU or this rack's


def neighbours(plan: RackPlan, others: Iterable[tuple[str, Sequence[str]]]) -> Neighbours:
    """`others` are the other racks' names, each with its `cooled_by`."""
    site, cdu, found = fold(plan.text("site")), fold(plan.text("cdu")), Neighbours([], [])
    for name, supply in others:
        if supply:
            their_site, their_cdu = map(fold, supply)
            if cdu and cdu == their_cdu and not _apart(site, their_site):
                found.sharing.append(name)
            elif not (cdu and their_cdu) and not _apart(site, their_site):
                found.unknown.append(name)
    return found


def _apart(site: str, other: str) -> bool:
    """Only where both are given, and neither is a part of the other, as "Hall 1" is of "Hall 1 row B"."""
    return not (f"{site} " in f"{other} " or f"{other} " in f"{site} ")
