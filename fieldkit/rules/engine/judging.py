"""Judges an attempt's readings, the same way whether it is new or came from another laptop."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any

from fieldkit.common.errors import FieldkitError
from fieldkit.common.numbers import plain
from fieldkit.rules.engine.answers import EARLIER, judge_answers
from fieldkit.rules.engine.calibration import SORTS, Instrument, called
from fieldkit.rules.engine.end_faces import with_scope
from fieldkit.rules.engine.extras import with_extras
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.photo import photos_in
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Readings, Step
from fieldkit.rules.model.verdict import Judgement

# Versions of the rules. Each attempt stores the one that judged it, except those of release 0.1.
FIRST_RULES, RULES = 1, 2

# The errors that malformed readings, perhaps from another laptop, can raise.
UNUSABLE = (FieldkitError, ArithmeticError, LookupError, TypeError, ValueError, AttributeError)

_FINE_SHARE = Decimal("0.25")


def rules_of(data: Mapping[str, Any]) -> int:
    named = data.get("rules")
    return named if type(named) is int else FIRST_RULES


def judge(step: Step, plan: RackPlan, item: str | None, readings: Readings) -> Judgement:
    """Judge readings by the step's kind, its fields' limits and any extra evidence that the plan demands."""
    return with_extras(_by_kind(step, plan, item, readings), step, plan, readings)


def _by_kind(step: Step, plan: RackPlan, item: str | None, readings: Readings) -> Judgement:
    assert step.rules
    if item and item in step.extra_items:
        return step.extra_items[item].kind.judge(step, plan, item, readings)
    own = step.rules.judge(step, plan, item, readings)
    names = {EARLIER, *(field.name for field in step.fields)}
    answers = {name: value for name, value in readings.items() if name in names}
    if step.is_form or step.rules.measured or not answers:
        return own
    fields = judge_answers(step, plan, item, answers)
    if fields.passed:
        return replace(own, reasons=(*own.reasons, *fields.reasons))
    return Judgement(fields.verdict, (*fields.reasons, *own.reasons), own.facts)


def judge_stored(step: Step, plan: RackPlan, data: Mapping[str, Any], rules: int = RULES) -> Judgement:
    """Judge a stored attempt from its readings under a rules version. Never raises."""
    assert step.rules
    try:
        readings = data.get("readings", {})
        if rules_of(data) < rules and step.rules.upgrade and data.get("files"):
            readings = step.rules.upgrade(readings)
        judgement = with_scope(judge(step, plan, data["item"], readings), data.get("scope", {}))
        if step.needs_photo and not photos_in(data):
            return judgement.doubted(["It has no photo, and this step requires one."])
        return judgement
    except UNUSABLE as error:
        return Judgement.of(doubts=[f"Its readings cannot be judged: {error}"])


def is_final(step: Step, plan: RackPlan, fail: Attempt) -> bool:
    """Whether a fail cannot be cleared by a retest."""
    if fail.source == Source.REPORT:
        return step.role == "receive"
    try:
        return not step.rules or step.rules.fails_for_good(step, plan, fail.readings)
    except UNUSABLE:
        return True


def too_coarse(step: Step, plan: RackPlan, sort: str, serial: str, accuracy: Decimal | None) -> str | None:
    """Say why an instrument of this accuracy is too coarse for this step, or return None."""
    limit = _limit(step, plan, sort)
    if limit is None or accuracy is None or accuracy < limit:
        return None
    return f"{_compared(sort, serial, accuracy, limit)}, so it cannot prove a pass. {_advice(sort, limit)}"


def allow_for_accuracy(
    step: Step, plan: RackPlan, used: Iterable[Instrument], judgement: Judgement
) -> Judgement:
    """Allow for instrument accuracy: inconclusive at the limit or worse, marginal above a quarter of it."""
    used = list(used)
    known = [one.accuracy for one in used if _limit(step, plan, one.sort)]
    if judgement.passed and step.rules and step.rules.close_to_limit and known and all(known):
        close = step.rules.close_to_limit(plan, judgement.facts, max(filter(None, known)))
        other_cause = judgement.marginal and bool(judgement.reasons)
        judgement = replace(judgement, marginal=bool(close) or other_cause)
    else:
        close = ""
    for one in used:
        limit = _limit(step, plan, one.sort)
        if doubt := too_coarse(step, plan, one.sort, one.serial, one.accuracy):
            judgement = judgement.doubted([doubt])
        elif judgement.passed and limit and one.accuracy and one.accuracy > limit * _FINE_SHARE:
            note = f"{_compared(one.sort, one.serial, one.accuracy, limit)}. {_advice(one.sort, limit)}"
            judgement = replace(judgement, reasons=(*judgement.reasons, note), marginal=True)
    return replace(judgement, reasons=(*judgement.reasons, close)) if close else judgement


def _limit(step: Step, plan: RackPlan, sort: str) -> Decimal | None:
    kind = step.rules
    if not (kind and kind.limit and sort in kind.instruments) or set(kind.needs) - plan.figures.keys():
        return None
    return kind.limit(plan)


def _amount(value: Decimal, sort: str) -> str:
    unit = SORTS[sort]
    number = plain(value.quantize(Decimal("0.0001"), "ROUND_DOWN"))
    return f"{number} {unit}" if unit.isalpha() else f"{number}{unit}"


def _compared(sort: str, serial: str, accuracy: Decimal, limit: Decimal) -> str:
    return (
        f"The {called(sort)} {serial} is too coarse: its accuracy is ±{_amount(accuracy, sort)} "
        f"and the limit is {_amount(limit, sort)}"
    )


def _advice(sort: str, limit: Decimal) -> str:
    return f"Use one good to {_amount(limit * _FINE_SHARE, sort)}."
