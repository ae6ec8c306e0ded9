"""The rack in front of the technician is the one on the screen."""

from fieldkit.rules.codes import fold, id_in
from fieldkit.rules.errors import BadInput, Refused
from fieldkit.rules.kinds import Readings, StepKind
from fieldkit.rules.plan import RackPlan
from fieldkit.rules.procedure import Step
from fieldkit.rules.verdict import Judgement


def _judge(step: Step, plan: RackPlan, item: str | None, readings: Readings) -> Judgement:
    code = str(readings.get("code", "")).strip()
    if not code:
        raise BadInput(f"{step.id} needs the rack's label or name (code).")
    if id_in(code) != plan.id and fold(code) != fold(plan.name):
        raise Refused(f"Stop: {code} is not the label of {plan.name}. Check which rack you are at.")
    return Judgement.of()


KIND = StepKind(judge=_judge)
