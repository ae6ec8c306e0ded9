"""For each step on paper: its conditions, and the blanks that its readings go in."""

import math
from collections.abc import Iterator, Mapping
from decimal import Decimal

from fieldkit.common.numbers import plain
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.model.step import Field, Step
from fieldkit.rules.signoff.wording import uncapitalised
from fieldkit.writers.method.kinds.shared.protocol import Blank, on_paper
from fieldkit.writers.method.statement import MethodStatement

_BOUNDS = {"min": "at least", "max": "at most", "above": "above", "below": "below", "equals": "exactly"}


def blanks(statement: MethodStatement, step: Step) -> list[Blank]:
    own = {field.name for field in step.fields}
    found = [*on_paper(step).blanks]
    for field in step.fields:
        when, unless = ({k: v for k, v in one.items() if k not in own} for one in (field.when, field.unless))
        if statement.applies(when, unless):
            choices = ("yes", "no") if field.type == "yes" else field.choices
            found.append(Blank(field.title, field.unit, choices, "; ".join(_hints(statement, step, field))))
    return [*found, Blank("Photo taken", choices=("yes", "no"))] if step.needs_photo else found


def _hints(statement: MethodStatement, step: Step, field: Field) -> Iterator[str]:
    own = {one.name: one.title for one in step.fields}
    for word, wanted in (("if", field.when), ("unless", field.unless)):
        undecided = {name: value for name, value in wanted.items() if name in own or not statement.rack}
        if undecided:
            yield f"{word} {_condition(undecided, own)}"
    bounds = [
        f"{words} {_product(statement, product, own, field.unit)}"
        for key, words in _BOUNDS.items()
        if (product := getattr(field, key))
    ]
    if bounds:
        yield ", ".join(bounds)
    if field.fails_on:
        yield f"{' or '.join(field.fails_on)} fails"
    if field.same_as:
        yield f"the same as at {statement.named([field.same_as])}"
    if field.optional:
        yield "optional"


def _condition(wanted: Mapping[str, str], own: Mapping[str, str]) -> str:
    def one(name: str, value: str) -> str:
        title = uncapitalised((own.get(name) or FIGURES[name].title).partition(" (")[0])
        if value == "*":
            return f"the {title} is given"
        return f"the plan says “{title}”" if value == "yes" and name not in own else f"the {title} is {value}"

    return " and ".join(one(*pair) for pair in wanted.items())


def _product(statement: MethodStatement, product: str, own: Mapping[str, str], unit: str) -> str:
    """A bound as a number where every term is known, and otherwise as the sum to do."""
    terms = [term.strip() for term in product.split("*")]
    values = [None if t in own else statement.known.get(t) if t in FIGURES else t for t in terms]
    try:
        return f"{plain(math.prod((Decimal(str(one)) for one in values), start=Decimal(1)))} {unit}".strip()
    except ArithmeticError:
        return " × ".join(
            value or f"the {uncapitalised(own.get(term) or FIGURES[term].title)}"
            for term, value in zip(terms, values, strict=True)
        )


def conditions(statement: MethodStatement, step: Step) -> Iterator[str]:
    """What the app would enforce, in words."""
    procedure, number = statement.procedure, statement.numbers[step.id]
    if step.only and not statement.rack:
        yield f"Only if {_condition(step.only, {})}."
    if step is statement.make_safe:
        yield "Only when another step sends you here."
    elif [statement.numbers[other] for other in step.after] not in ([number - 1], []):
        yield f"Begin once {statement.named(step.after)} {'have' if step.after[1:] else 'has'} passed."
    if step.later and not statement.rack:
        later = statement.named([step.later["after"]])
        yield f"If {_condition({step.later['if']: 'yes'}, {})}, do this after {later}."
    if step.each:
        yield f"For each {step.each}: use the {step.each} sheet."
    undone = {step.id, *step.reopens}
    resting = [s.id for s in statement.steps if s.id in step.reopens or undone & set(procedure.rests[s.id])]
    if step.work and resting:
        when = "Afterwards" if step is statement.make_safe else "If it is done again"
        yield f"{when}, repeat {statement.named(resting)}."


def danger(statement: MethodStatement, step: Step) -> str:
    first = f" If it is, do {statement.named([statement.make_safe.id])} first." if statement.make_safe else ""
    return f"Never while the rack is {' or '.join(step.unsafe_while)}.{first}" if step.unsafe_while else ""


def if_it_fails(statement: MethodStatement, step: Step) -> str:
    back = f" Go back to {statement.named([step.rework])}." if step.rework else ""
    final = [uncapitalised(field.title) for field in step.fields if field.name in step.final_answers]
    what = "A fail here" if len(final) == len(step.fields) else f"A fail on {' or '.join(final)}"
    return f"If it fails: {step.on_fail}{back}" + (f" {what} cannot be retested." if final else "")
