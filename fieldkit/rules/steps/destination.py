"""The destination step: checks power and cooling at the new position, from the plan."""

from fieldkit.rules.model.step import StepKind
from fieldkit.rules.steps.shared.capacity import NEED, OFFER, judge_destination

_CIRCUITS = ("cords", "new_circuits", "new_circuit_kw")

# No `needs`: the step stays open, so that a missing value can be typed there.
KIND = StepKind(
    judge=lambda step, plan, item, readings: judge_destination(plan),
    uses=(*NEED, *OFFER, *_CIRCUITS, "new_site", "new_position", "headroom", "breaker_share"),
    measured=True,
    of_destination=True,
)
