"""A rack's tilt, from a level."""

from fieldkit.rules.checks.level import judge_level
from fieldkit.rules.kinds import StepKind

KIND = StepKind(
    judge=lambda step, plan, item, readings: judge_level(plan, readings),
    uses=("width_mm", "depth_mm", "level_mm"),
    needs=("width_mm", "depth_mm"),
    measured=True,
    instrument="level",
)
