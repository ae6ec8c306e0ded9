"""The lifter's rating against the rack's weight, from the plan's figures."""

from fieldkit.rules.checks.capacity import LIFT, judge_lifter
from fieldkit.rules.kinds import StepKind

KIND = StepKind(judge=lambda step, plan, item, readings: judge_lifter(plan), uses=LIFT, measured=True)
