"""Whether a rack's plan lists its power feeds, coolant lines and trunks, with lengths at both sites."""

from collections import Counter
from dataclasses import dataclass

from fieldkit.common.text import some
from fieldkit.rules.model.plan import Cable, CableKind, RackPlan
from fieldkit.rules.model.step import CABLES, StepKind
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.records.ids import fold

LINES = 2  # supply and return


@dataclass(frozen=True)
class Gap:
    """Something that the plan lacks."""

    answer: str  # the name of the answer that supplies it at the step
    title: str
    text: str


def counts(plan: RackPlan) -> dict[str, int]:
    found = Counter(cable.kind for cable in plan.cables.values())
    return {kind.value: found[kind] for kind in CableKind}


def leaves_rack(cable: Cable) -> bool:
    """Whether a cable goes to another rack. One inside a rack travels with it and keeps its length."""
    ends = (cable.a, cable.b, *cable.new_ends)
    return not cable.a.rack or len({fold(end.rack) for end in ends}) > 1


def without_length(plan: RackPlan, field: str) -> list[Cable]:
    """The feeds, lines and trunks that lack `length_m` or `new_length_m`."""
    cables = [c for c in plan.cables.values() if c.kind is not CableKind.COPPER and leaves_rack(c)]
    if plan.text("procedure") == "install":  # a new rack has one site
        return [c for c in cables if field == "new_length_m" and not (c.length_m or c.new_length_m)]
    return [cable for cable in cables if getattr(cable, field) is None]


def gaps(plan: RackPlan) -> list[Gap]:
    planned, found = counts(plan), []
    if not planned[CableKind.POWER]:
        found.append(Gap("feeds", "Power feeds", "The plan lists no power feed."))
    if plan.text("cooling") == "liquid" and planned[CableKind.COOLANT] < LINES:
        found.append(Gap("lines", "Coolant lines", "The plan lacks the coolant supply or return."))
    for field, title, site in (("length_m", "Length now", "old"), ("new_length_m", "New length", "new")):
        if cables := without_length(plan, field):
            names = some(cable.name for cable in cables)
            found.append(Gap(field, title, f"No length at the {site} site for {names}."))
    return found


def judge_topology(plan: RackPlan) -> Judgement:
    doubts = [gap.text for gap in gaps(plan)]
    if not plan.text("cooling"):
        doubts.append("The plan does not say how the rack is cooled. Give it a type.")
    notes = [] if plan.trunks else ["The plan lists no fibre trunk."]
    return Judgement.of(doubts=doubts, notes=notes, facts=counts(plan))


KIND = StepKind(
    judge=lambda step, plan, item, readings: judge_topology(plan), uses=(CABLES, "cooling"), measured=True
)
