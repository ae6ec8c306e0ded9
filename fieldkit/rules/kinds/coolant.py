"""A watch on the coolant's temperature, from a thermometer."""

from fieldkit.rules.checks.coolant import judge_coolant
from fieldkit.rules.checks.series import with_resolution
from fieldkit.rules.kinds import StepKind
from fieldkit.rules.measurements.series import Series

_NO_DEW_POINT = "The dew point: the room's temperature and humidity were not given."

KIND = StepKind(
    judge=lambda step, plan, item, readings: judge_coolant(plan, readings),
    uses=(
        "coolant_min_c",
        "coolant_max_c",
        "coolant_drift_k",
        "coolant_seconds",
        "dew_margin_k",
        "flow_min_lpm",
        "flow_max_lpm",
    ),
    measured=True,
    instrument="thermometer",
    limit=lambda plan: plan.limits.coolant_drift_k,
    measurement=Series,
    upgrade=with_resolution,
    unchecked=lambda readings: [] if "room_c" in readings else [_NO_DEW_POINT],
)
