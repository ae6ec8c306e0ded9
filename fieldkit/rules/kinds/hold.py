"""A pressure hold, from a gauge."""

from fieldkit.rules.checks.hold import PRESSURES, HoldTerms, judge_hold
from fieldkit.rules.kinds import StepKind
from fieldkit.rules.measurements.series import PressureSeries

KIND = StepKind(
    judge=lambda step, plan, item, readings: judge_hold(HoldTerms.of(plan, readings.get("medium")), readings),
    uses=(*PRESSURES, "hold_factor", "hold_seconds", "hold_drop_bar"),
    needs=PRESSURES,
    measured=True,
    instrument="gauge",
    limit=lambda plan: plan.limits.hold_drop_bar,
    measurement=PressureSeries,
    answers_used=("medium",),
)
