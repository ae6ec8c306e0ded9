"""The identify step: checks that the scanned rack is the one on the screen."""

from fieldkit.common.errors import BadInput, Refused
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Readings, Step, StepKind
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.records.ids import fold, id_in


def _judge(step: Step, plan: RackPlan, item: str | None, readings: Readings) -> Judgement:
    code = str(readings.get("code", "")).strip()
    if not code:
        raise BadInput(f"{step.id} needs the rack's label or name (code).")
    if id_in(code) != plan.id and fold(code) != fold(plan.name):
        raise Refused(f"Stop: {code} is not the label of {plan.name}. Check which rack you are at.")
    return Judgement.of()


KIND = StepKind(judge=_judge, identifies=True)
