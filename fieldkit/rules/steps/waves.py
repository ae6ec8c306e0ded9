"""The programme's waves step: passes once every rack is signed."""

from fieldkit.common.text import some
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Readings, Step, StepKind
from fieldkit.rules.model.verdict import Judgement


def _judge(step: Step, plan: RackPlan, item: str | None, readings: Readings) -> Judgement:
    signed, unsigned = readings["signed"], readings["unsigned"]
    summary = f"{len(signed)} of {len(signed) + len(unsigned)} racks signed"
    doubts = [] if signed else ["No rack is signed yet."]
    if signed and unsigned:
        doubts = [f"Not signed yet: {some(unsigned, 8)}."]
    return Judgement.of(doubts=doubts, facts={"summary": summary})


KIND = StepKind(judge=_judge, measured=True)
