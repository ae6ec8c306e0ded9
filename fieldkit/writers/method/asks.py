"""For each step on paper: its limits, its conditions, and the blanks that its readings go in."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from fieldkit.common.numbers import MBAR, plain, rounded
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.model.step import Field, Step
from fieldkit.rules.signoff.wording import uncapitalised
from fieldkit.rules.steps.log import commands
from fieldkit.rules.steps.log.checks import CHECKS
from fieldkit.writers.method.statement import Statement

_BOUNDS = {"min": "at least", "max": "at most", "above": "above", "below": "below", "equals": "exactly"}


@dataclass(frozen=True)
class Blank:
    """A place to write one answer, or boxes to tick."""

    title: str
    unit: str = ""
    choices: Sequence[str] = ()
    hint: str = ""  # its limit, and when it is asked


_BY_KIND = {
    "identify": [Blank("Name on the rack's label")],
    "topology": [Blank(title) for title in ("Power feeds", "Coolant lines", "Fibre trunks", "Copper cables")],
    "destination": [
        Blank("Voltage, phases and amperage match", choices=("yes", "no")),
        Blank("Feeds offered"),
        Blank("Power of each circuit", "kW"),
        Blank("Cooling offered", "kW"),
    ],
    "cdu": [Blank("Stopped", choices=("this rack's branch", "the whole CDU"))],
    "lifter": [Blank("Total weight", "kg"), Blank("Rating on the lifter's plate", "kg")],
    "level": [
        Blank("Across the width", "mm", hint="+ if the right is high"),
        Blank("Along the depth", "mm", hint="+ if the rear is high"),
        Blank("Level's serial"),
    ],
    "hold": [
        Blank("Time at the start"),
        Blank("Time at the end"),
        Blank("Pressure at the start", "bar"),
        Blank("Pressure at the end", "bar"),
        Blank("Temperature at the start", "°C", hint="for nitrogen"),
        Blank("Temperature at the end", "°C", hint="for nitrogen"),
        Blank("Lowest pressure", "bar"),
        Blank("Gauge's serial"),
    ],
    "coolant": [
        Blank("Time at the start"),
        Blank("Time at the end"),
        Blank("Lowest temperature", "°C"),
        Blank("Highest temperature", "°C"),
        Blank("Room temperature", "°C"),
        Blank("Room humidity", "%"),
        Blank("Coolant flow", "L/min"),
        Blank("Thermometer's serial"),
    ],
    "fibre": [Blank("Tester's serial"), Blank("Results saved in")],
    "log": [Blank("Logs saved in")],
    "sign": [Blank("Supervisor's name"), Blank("Signature")],
}


def blanks(statement: Statement, step: Step) -> list[Blank]:
    own = {field.name for field in step.fields}
    found = [*_BY_KIND.get(step.kind, ())]
    for field in step.fields:
        when, unless = ({k: v for k, v in one.items() if k not in own} for one in (field.when, field.unless))
        if statement.applies(when, unless):
            choices = ("yes", "no") if field.type == "yes" else field.choices
            found.append(Blank(field.title, field.unit, choices, "; ".join(_hints(statement, step, field))))
    return [*found, Blank("Photo taken", choices=("yes", "no"))] if step.needs_photo else found


def _hints(statement: Statement, step: Step, field: Field) -> Iterator[str]:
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


def _product(statement: Statement, product: str, own: Mapping[str, str], unit: str) -> str:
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


def limit(statement: Statement, step: Step) -> str:
    """What the step's own readings must show. A form's limits are beside its blanks."""
    value, known = statement.value, statement.known
    match step.kind:
        case "pressure-setup" | "hold" if _over_the_ceiling(statement):
            return f"DO NOT TEST: {_target(statement)} is above the never-exceed {value('ceiling_bar')}."
        case "level":
            width, depth = (f" ({value(name)})" * (name in known) for name in ("width_mm", "depth_mm"))
            return f"Within {value('level_mm')} over the whole width{width}, and over the depth{depth}."
        case "pressure-setup":
            return f"Test at {_target(statement)}. Never go above {value('ceiling_bar')}."
        case "hold":
            return (
                f"Hold {_target(statement)} for {value('hold_seconds')}. It may never fall more than "
                f"{value('hold_drop_bar')} below its start. Never go above {value('ceiling_bar')}."
            )
        case "coolant":
            return (
                f"Between {value('coolant_min_c')} and {value('coolant_max_c')}, and steady within "
                f"{value('coolant_drift_k')} for {value('coolant_seconds')}. At least "
                f"{value('dew_margin_k')} above the dew point. Flow between {value('flow_min_lpm')} and "
                f"{value('flow_max_lpm')}."
            )
        case "fibre":
            budget = ", or by loss tester the link's budget" if known.get("fibre_method") == "budget" else ""
            return f"At most {value('connector_db')} for each connector pair, on every fibre{budget}."
        case "destination":
            headroom = value("headroom").removesuffix(" ×")
            return (
                f"Two feeds. With one lost, power and cooling each offer {headroom} × the need, and no "
                f"circuit carries over {value('breaker_share')} of its breaker's rating."
            )
        case "log" if step.options.get("check") in CHECKS:
            seconds = CHECKS[step.options["check"]].seconds
            if {seconds, "bandwidth_loss"} & statement.limits.keys() - known.keys():
                return "As under Limits, for the rack's type."
            text = commands.limit_text(step.options["check"], RackPlan("", known))
            return text and f"{text}."
    return ""


def _over_the_ceiling(statement: Statement) -> bool:
    factor, operating, ceiling = map(statement.known.get, ("hold_factor", "operating_bar", "ceiling_bar"))
    return bool(factor and operating and ceiling and Decimal(factor) * Decimal(operating) > Decimal(ceiling))


def _target(statement: Statement) -> str:
    factor, operating = map(statement.known.get, ("hold_factor", "operating_bar"))
    if factor and operating:
        return f"{plain(rounded(Decimal(factor) * Decimal(operating), MBAR))} bar ({factor} × {operating})"
    return f"{factor or 'the test factor'} × the operating pressure"


def command(statement: Statement, step: Step) -> str:
    """The command that makes a step's logs, where this statement knows enough to give it."""
    check, rack = step.options.get("check"), statement.rack
    if step.kind != "log" or check not in CHECKS or (check == "nccl" and not rack):
        return ""
    if CHECKS[check].seconds in statement.limits.keys() - statement.known.keys():
        return ""
    plan = rack or RackPlan("", statement.known)
    first = commands.commands(check, plan, [node.name for node in plan.nodes.values()])[0]
    return f"{first.where}: {first.line}"


def conditions(statement: Statement, step: Step) -> Iterator[str]:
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


def danger(statement: Statement, step: Step) -> str:
    first = f" If it is, do {statement.named([statement.make_safe.id])} first." if statement.make_safe else ""
    return f"Never while the rack is {' or '.join(step.unsafe_while)}.{first}" if step.unsafe_while else ""


def if_it_fails(statement: Statement, step: Step) -> str:
    back = f" Go back to {statement.named([step.rework])}." if step.rework else ""
    final = [uncapitalised(field.title) for field in step.fields if field.name in step.final_answers]
    what = "A fail here" if len(final) == len(step.fields) else f"A fail on {' or '.join(final)}"
    return f"If it fails: {step.on_fail}{back}" + (f" {what} cannot be retested." if final else "")
