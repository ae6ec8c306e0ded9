"""The signature step. `engine.staleness` checks that the results it covers are still valid."""

from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Readings, Step, StepKind
from fieldkit.rules.model.verdict import Judgement


def _judge(step: Step, plan: RackPlan, item: str | None, readings: Readings) -> Judgement:
    stage = readings.get("stage")
    return Judgement.of(fails=[] if stage == step.role else [f"It signs for {stage}, not for {step.role}."])


# The signed PDF names the rack, so a new name needs a new signature.
KIND = StepKind(judge=_judge, uses=("name",), is_signature=True)
