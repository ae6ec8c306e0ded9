"""The lifter step: checks the lifter's rating against the rack's weight, from the plan."""

from fieldkit.rules.model.step import StepKind
from fieldkit.rules.steps.shared.capacity import LIFT, judge_lifter

KIND = StepKind(judge=lambda step, plan, item, readings: judge_lifter(plan), uses=LIFT, measured=True)
