"""The pressure set-up step: records the test medium and checks the rack maker's pressures."""

from dataclasses import replace

from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Readings, Step, StepKind
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.steps.form import cleaned, fails_for_good, judge_form
from fieldkit.rules.steps.hold import PRESSURES, HoldLimits


def judge_setup(step: Step, plan: RackPlan, item: str | None, readings: Readings) -> Judgement:
    terms = HoldLimits.of(plan, cleaned(step, plan, readings).get("medium"))
    judgement = judge_form(step, plan, item, readings)
    facts = {
        "medium": str(terms.medium),
        "operating_bar": terms.operating_bar,
        "target_bar": terms.target_bar,
        "ceiling_bar": terms.ceiling_bar,
        "summary": f"{terms.medium.capitalize()}, {terms.pressures}",
    }
    return replace(judgement, facts={**judgement.facts, **facts})


KIND = StepKind(
    judge=judge_setup, uses=(*PRESSURES, "hold_factor"), needs=PRESSURES, fails_for_good=fails_for_good
)
