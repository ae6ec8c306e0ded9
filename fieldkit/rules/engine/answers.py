"""Cleans the answers to a step's fields, and judges them by the fields' own limits."""

import operator
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number, plain
from fieldkit.common.units import quantity
from fieldkit.common.user_input import yes_or_no
from fieldkit.rules.engine.extras import is_extra
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.model.step import Field, Readings, Step
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.records.barcodes import layout_hint
from fieldkit.rules.records.ids import fold

MAX_ANSWER = 2000
EARLIER = "@earlier"  # in readings: the answers that `same_as` fields must match

_BOUNDS = {
    "min": (operator.ge, "at least"),
    "max": (operator.le, "at most"),
    "above": (operator.gt, "above"),
    "below": (operator.lt, "below"),
    "equals": (operator.eq, "exactly"),
}


def asked(step: Step, plan: RackPlan, answers: Readings) -> list[Field]:
    """The fields that apply to this rack, given the answers so far."""

    def holds(name: str, wanted: str) -> bool:
        value = fold(str(_value(name, step, plan, answers) or ""))
        return bool(value) if wanted == "*" else value == fold(wanted)

    return [
        field
        for field in step.fields
        if all(holds(*pair) for pair in field.when.items())
        and not any(holds(*p) for p in field.unless.items())
    ]


def cleaned(step: Step, plan: RackPlan, answers: Readings) -> dict[str, str]:
    """Validate and normalise the answers. Raises BadInput for a missing or unknown one."""
    given = ((name, value) for name, value in answers.items() if not is_extra(name, value))
    typed = {name: " ".join(str(value).split()) for name, value in given if name != EARLIER}
    fields = asked(step, plan, typed)
    names = [field.name for field in fields]
    if unknown := [name for name, value in typed.items() if value and name not in names]:
        takes = f"It takes: {', '.join(names)}." if names else "It takes no answers."
        raise BadInput(f"{step.id} does not ask for {unknown[0]!r} on this rack. {takes}")
    if missing := [field for field in fields if not field.optional and not typed.get(field.name)]:
        raise BadInput(f"{step.id} needs: {'; '.join(f'{field.title} ({field.name})' for field in missing)}.")
    return {field.name: _clean(field, typed[field.name]) for field in fields if typed.get(field.name)}


def limit_text(field: Field, step: Step, plan: RackPlan, answers: Readings) -> str:
    """Describe a field's limits, such as "at least 15 °C, at most 35 °C"."""
    if field.type != "number":
        expected = _value(field.equals, step, plan, answers) if field.equals else None
        return f"the plan says {expected}" if expected else ""
    found = ((key, _bound(getattr(field, key), step, plan, answers)) for key in _BOUNDS)
    bounds = {key: at for key, at in found if at is not None}
    if "above" in bounds and bounds.get("min", bounds["above"]) > bounds["above"]:
        del bounds["above"]  # "at least 80" says it already
    return ", ".join(f"{_BOUNDS[key][1]} {plain(at)} {field.unit}".strip() for key, at in bounds.items())


def judge_answers(step: Step, plan: RackPlan, item: str | None, readings: Readings) -> Judgement:
    """Judge a form's answers against its fields' conditions and bounds."""
    answers = cleaned(step, plan, readings)
    earlier: Mapping[str, str] = readings.get(EARLIER, {})
    fails, unbounded = [], dict[str, list[str]]()
    for field in step.fields:
        if (answer := answers.get(field.name)) is None:
            continue
        if answer in field.fails_on or (field.type == "yes" and answer != "yes"):
            fails.append(f"{field.title}: {answer}.")
        if field.name in earlier and fold(earlier[field.name]) != fold(answer):
            was = earlier[field.name]
            fails.append(
                f"{field.title} is {answer}, but was {was} at {field.same_as}.{layout_hint(answer, was)}"
            )
        if field.type != "number":
            expected = _value(field.equals, step, plan, answers) if field.equals else None
            if expected and fold(expected) != fold(answer):
                fails.append(
                    f"{field.title} is {answer}, but the plan says {expected}.{layout_hint(answer, expected)}"
                )
            continue
        for key, (within, words) in _BOUNDS.items():
            if not (product := getattr(field, key)):
                continue
            unit = f" {field.unit}".rstrip()
            if (bound := _bound(product, step, plan, answers)) is None:
                unbounded.setdefault(field.title, []).append(product)
            elif not within(Decimal(answer), bound):
                fails.append(f"{field.title} is {answer}{unit}, and must be {words} {plain(bound)}{unit}.")
    notes = [f"{title}: the plan sets no limit ({', '.join(names)})." for title, names in unbounded.items()]
    return Judgement.of(fails=fails, notes=notes)


def fails_for_good(step: Step, plan: RackPlan, readings: Readings) -> bool:
    """Whether one of the step's final answers fails, which no retest can clear."""
    others = {"fails_on": (), "type": "text", "min": "", "max": "", "above": "", "below": "", "equals": ""}
    fields = tuple(f if f.name in step.final_answers else replace(f, **others) for f in step.fields)  # type: ignore[arg-type]
    earlier = {name: was for name, was in readings.get(EARLIER, {}).items() if name in step.final_answers}
    return not judge_answers(replace(step, fields=fields), plan, None, {**readings, EARLIER: earlier}).passed


def _clean(field: Field, typed: str) -> str:
    if len(typed) > MAX_ANSWER:
        raise BadInput(f"{field.title} is longer than {MAX_ANSWER} characters. Shorten it, or attach a file.")
    if field.type == "number":
        bare = typed[: -len(field.unit)] if field.unit and fold(typed).endswith(fold(field.unit)) else typed
        try:
            return plain(quantity(bare, field.unit) if field.unit else number(bare))
        except BadInput as error:
            raise BadInput(f"{field.title}: {error}") from None
    if field.type == "text":
        return typed
    choices = ("yes", "no") if field.type == "yes" else field.choices
    meant = yes_or_no(fold(typed)) if field.type == "yes" else fold(typed)
    chosen = next((choice for choice in choices if fold(choice) == meant), None)
    if chosen is None:
        raise BadInput(f"{field.title} is {typed!r}. Use one of: {', '.join(choices)}.")
    return chosen


def _value(name: str, step: Step, plan: RackPlan, answers: Readings) -> Any:
    if any(field.name == name for field in step.fields):
        return answers.get(name)
    return plan.figures.get(name) if name in FIGURES else name


def _bound(product: str, step: Step, plan: RackPlan, answers: Readings) -> Decimal | None:
    result = Decimal(1)
    for term in product.split("*"):
        value = _value(term.strip(), step, plan, answers)
        try:
            result *= number(str(value))
        except BadInput:
            return None
    return result
