"""The CDU step: stop a rack's coolant without stopping that of other racks."""

from collections.abc import Sequence

from fieldkit.common.errors import BadInput
from fieldkit.common.text import some
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Readings, Step, StepKind
from fieldkit.rules.model.verdict import Judgement

BRANCH, WHOLE = "branch", "cdu"


def why_branch(cdu: str, sharing: Sequence[str], unknown: Sequence[str]) -> str:
    """Say why the CDU must keep running. Empty if it may be stopped."""
    if sharing:
        return f"{cdu} also cools {some(sharing, 12)}, still live."
    if unknown and not cdu:
        return f"The plan names no CDU for this rack, so it may be the one that cools {some(unknown)}."
    return ""


def _judge(step: Step, plan: RackPlan, item: str | None, readings: Readings) -> Judgement:
    stopped, sharing, unknown = (readings.get(name) for name in ("stopped", "sharing", "unknown"))
    if stopped not in (BRANCH, WHOLE):
        raise BadInput(f"Say what was stopped: stopped={BRANCH} for this rack's branch, or stopped={WHOLE}.")
    if not isinstance(sharing, list) or not isinstance(unknown, list):
        raise BadInput("The readings do not say which racks share the CDU.")
    why = why_branch(str(readings.get("cdu", plan.text("cdu"))), sharing, unknown)
    facts = {"stopped": stopped, "live_racks": ", ".join(sharing) or "none"}
    if stopped == BRANCH:
        return Judgement.of(notes=[why] if why else [], facts=facts)
    if why:
        fail = f"{why} Keep the CDU running and close only this rack's branch."
        return Judgement.of(fails=[fail], facts=facts)
    return Judgement.of(notes=[f"The plan names no CDU for {some(unknown)}."] if unknown else [], facts=facts)


KIND = StepKind(judge=_judge, uses=("cdu",), measured=True, stops_coolant=True)
