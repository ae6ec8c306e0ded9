"""Power and cooling at the new position, from the plan's figures."""

from fieldkit.rules.model.step import StepKind
from fieldkit.rules.steps.shared.capacity import NEED, OFFER, judge_destination

# No `needs`: the step stays open, so that a missing figure can be typed there.
KIND = StepKind(
    judge=lambda step, plan, item, readings: judge_destination(plan),
    uses=(
        *NEED,
        *OFFER,
        "cords",
        "new_circuits",
        "new_circuit_kw",
        "new_site",
        "new_position",
        "headroom",
        "breaker_share",
    ),
    measured=True,
    of_destination=True,
)
