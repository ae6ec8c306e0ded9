"""The pressure set-up step: records the test medium and checks the rack maker's pressures."""

from fieldkit.rules.engine.answers import cleaned, fails_for_good
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Readings, Step, StepKind
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.steps.hold import PRESSURES, HoldLimits


def judge_setup(step: Step, plan: RackPlan, item: str | None, readings: Readings) -> Judgement:
    terms = HoldLimits.of(plan, cleaned(step, plan, readings).get("medium"))
    facts = {
        "medium": str(terms.medium),
        "operating_bar": terms.operating_bar,
        "target_bar": terms.target_bar,
        "ceiling_bar": terms.ceiling_bar,
        "summary": f"{terms.medium.capitalize()}, {terms.pressures}",
    }
    return Judgement.of(facts=facts)


KIND = StepKind(
    judge=judge_setup, uses=(*PRESSURES, "hold_factor"), needs=PRESSURES, fails_for_good=fails_for_good
)
