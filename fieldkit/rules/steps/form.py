"""A step that a person confirms, with nothing to judge but the answers to its fields."""

from fieldkit.rules.engine.answers import fails_for_good, judge_answers
from fieldkit.rules.model.step import StepKind

KIND = StepKind(
    judge=judge_answers, each=("", "cable", "trunk", "node"), is_form=True, fails_for_good=fails_for_good
)
