"""A rack's tilt, from a level."""

from fieldkit.rules.checks.level import axes_of, judge_level
from fieldkit.rules.kinds import StepKind

KIND = StepKind(
    judge=lambda step, plan, item, readings: judge_level(plan, readings),
    uses=("width_mm", "depth_mm", "level_mm"),
    needs=("width_mm", "depth_mm"),
    measured=True,
    instrument="level",
    limit=lambda plan: min(axis.degrees(plan.limits.level_mm) for axis in axes_of(plan)),
)
