"""Procedure and rack type files, in TOML."""

import re
from dataclasses import fields
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError
from pydantic import Field as Key

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number
from fieldkit.files import MB, asset, parse_toml, read_text
from fieldkit.rules.engine.calibration import SORTS
from fieldkit.rules.model.plan import Cable
from fieldkit.rules.model.plan_fields import FIGURES, type_figures
from fieldkit.rules.model.procedure import Procedure
from fieldkit.rules.model.step import CABLES, FINAL, Step, step_kind

BUILT_IN = ("move", "install", "programme")
MAX_BYTES = 1 * MB
MAX_STEPS = 300
# `fieldkit step` gives these names a meaning of its own.
RESERVED = ("item", "file")

_Id = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9-]{0,39}$")]
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
_Bound = str | int | Decimal
_Hazards = list[Literal["energised", "pressurised"]]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _Field(_Strict):
    name: Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
    title: _Text
    type: Literal["text", "number", "choice", "yes"] = "text"
    unit: str = ""
    choices: list[_Text] = []
    fails_on: list[str] = []
    optional: bool = False
    when: dict[str, str] = {}
    unless: dict[str, str] = {}
    min: _Bound = ""
    max: _Bound = ""
    above: _Bound = ""
    below: _Bound = ""
    equals: _Bound = ""
    same_as: str = ""
    instrument: str = ""
    lot: bool = False
    leak: bool = False
    final: bool = False


class _Later(_Strict):
    figure: str = Key(alias="if")
    after: str


class _Step(_Strict):
    id: _Id
    title: _Text
    phase: _Text
    instruction: _Text
    reason: _Text
    on_fail: _Text
    kind: str = "form"
    after: list[str] = []
    rests_on: list[str] = []
    safety: bool = False
    work: bool = False
    each: Literal["", "cable", "trunk", "node"] = ""
    only: dict[str, str] = {}
    fields: list[_Field] = Key([], validation_alias="field")
    options: dict[str, str | int | bool | list[str]] = {}
    uses: list[str] = []
    needs: list[str] = []
    cable_uses: list[str] = []
    rework: str = ""
    role: str = ""
    makes: _Hazards = []
    ends: _Hazards = []
    unsafe_while: _Hazards = []
    reopens: list[str] = []
    later: _Later | None = None


class _File(_Strict):
    name: _Id
    title: _Text
    step: Annotated[list[dict[str, Any]], Key(min_length=1, max_length=MAX_STEPS)]


def built_in_path(name: str) -> Path:
    if name not in BUILT_IN:
        raise BadInput(f"{name!r} is not a built-in procedure. They are: {', '.join(BUILT_IN)}.")
    return asset("procedures", f"{name}.toml")


@cache
def built_in_procedures() -> tuple[dict[str, Any], ...]:
    return tuple(read_procedure(built_in_path(name)) for name in BUILT_IN)


@cache
def built_in_rack_types() -> dict[str, dict[str, str]]:
    types = _toml(asset("rack-types.toml"))[0]
    return {name: type_figures({key: str(v) for key, v in given.items()}) for name, given in types.items()}


def read_procedure(path: Path) -> dict[str, Any]:
    """The data of a procedure's record, with shared steps and default ties written out."""
    table, text = _toml(path)
    starts = [
        text.count("\n", 0, found.end()) + 1 for found in re.finditer(r"(?m)^[ \t]*\[\[ *step *\]\]", text)
    ]
    lines: dict[str, int] = {}
    at = None
    try:
        file = _valid(_File, table, "")
        written: list[tuple[int | None, dict[str, Any]]] = []
        for place, entry in enumerate(file.step):
            at = starts[place] if len(starts) == len(file.step) else None
            written += ((at, step) for step in _shared(entry, [step for _, step in written]))
        if len(written) > MAX_STEPS:
            raise BadInput(f"it has more than {MAX_STEPS} steps. Split it.")
        steps: list[dict[str, Any]] = []
        for at, entry in written:
            steps.append(_step(entry, steps[-1] if steps else None))
            lines[steps[-1]["id"]] = at or 0
        at = None
        data = {"name": file.name, "title": file.title, "steps": steps}
        _check(Procedure.from_data(data))
    except BadInput as error:
        named = re.match(r"steps? ([a-z0-9-]+)", str(error))
        at = at or (lines.get(named[1]) if named else None)
        raise BadInput(f"{path}{f', line {at}' if at else ''}: {error}") from None
    return data


def _toml(path: Path) -> tuple[dict[str, Any], str]:
    text = re.sub(r"\r\n?", "\n", read_text(path, MAX_BYTES))  # so that its lines can be counted
    return parse_toml(text, path, "Correct it there."), text


def _valid(model: type[Any], table: dict[str, Any], place: str) -> Any:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        # A misspelt key is both unknown and missing. The first says more.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        key = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        causes = {
            "extra_forbidden": "this key is unknown. Check its spelling.",
            "missing": "this key is missing. Add it.",
            "string_pattern_mismatch": "use up to 40 small letters or digits, - in an ID and _ in a name.",
        }
        raise BadInput(f"{place}{key}: {causes.get(first['type'], first['msg'] + '.')}") from None


@cache
def _written_steps(name: str) -> list[dict[str, Any]]:
    steps: list[dict[str, Any]] = []
    for entry in _toml(built_in_path(name))[0]["step"]:
        steps += ({"phase": steps[-1]["phase"], **step} if steps else step for step in _shared(entry, steps))
    return steps


def _shared(entry: dict[str, Any], above: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """`from` takes a built-in step, or all of them `through` a later one. Other keys change the first."""
    if "from" not in entry:
        return [entry]
    changes = dict(entry)
    name, first = str(changes.pop("from")), changes.get("id")
    last = changes.pop("through", first)
    source = _written_steps(name)
    ids = [step["id"] for step in source]
    if first not in ids or last not in ids[ids.index(first) :]:
        raise BadInput(f"step {first}, from: {name} has no step {last if first in ids else first!r} there.")
    steps = [dict(step) for step in source[ids.index(first) : ids.index(last) + 1]]
    present = [step.get("id") for step in (*above, *steps)]
    for step in steps:
        # A new rack was never dispatched, so it has no earlier seal to match.
        answers = step.get("field", ())
        step["field"] = [{k: v for k, v in a.items() if k != "same_as" or v in present} for a in answers]
    steps[0] |= changes
    return steps


def _step(entry: dict[str, Any], above: dict[str, Any] | None) -> dict[str, Any]:
    defaults = {"phase": above["phase"], "after": [above["id"]]} if above else {}
    model = _valid(_Step, defaults | entry, f"step {entry.get('id', 'without an ID')}, ")
    step: dict[str, Any] = model.model_dump(exclude_defaults=True, by_alias=True)
    for answer in step.get("fields", ()):
        if answer.pop(FINAL, False):
            step.setdefault("options", {}).setdefault(FINAL, []).append(answer["name"])
        answer |= {
            key: str(answer[key]) for key in ("min", "max", "above", "below", "equals") if key in answer
        }
    return step


def _check(procedure: Procedure) -> None:
    roles: set[str] = set()
    for step in procedure.steps.values():
        try:
            _check_step(step)
            _check_fields(step)
            if step.role in roles:
                raise BadInput(f"role: another step has the role {step.role}. Keep one.")
            roles |= {step.role} - {""}
            for other in (*procedure.before[step.id], *step.reopens):
                if procedure.steps[other].role == "make-safe":
                    raise BadInput(
                        "after: make-safe stands outside the order. Write it last, and name other ties."
                    )
        except BadInput as error:
            raise BadInput(f"step {step.id}, {error}") from None
    procedure.arranged({step.later["if"]: "yes" for step in procedure.steps.values() if step.later})


def _check_step(step: Step) -> None:
    try:
        step_kind(step.kind)
    except BadInput as error:
        raise BadInput(f"kind: {error}") from None
    later = [step.later["if"]] if step.later else []
    uses = [name for name in step.uses if name != CABLES]
    for key, names in {"only": step.only, "uses": uses, "needs": step.needs, "later": later}.items():
        for name in names:
            if name not in FIGURES:
                raise BadInput(f"{key}: a rack has no value called {name!r}.")
    for name, wanted in step.only.items():
        if wanted != "*" and FIGURES[name].clean(wanted) != wanted:
            raise BadInput(f"only: write {wanted!r} as {FIGURES[name].clean(wanted)!r}.")
    for name in set(step.cable_uses) - {field.name for field in fields(Cable)}:
        raise BadInput(f"cable_uses: a cable has no value called {name!r}.")
    roles = ("moved", "accepted") if step.is_signature else ("", "dispatch", "receive", "make-safe")
    if step.role not in roles or (step.role and step.each):
        raise BadInput(f"role: a step done once can have the role {' or '.join(filter(None, roles))}.")
    if step.role == "make-safe" and (step.after or not (step.work and step.safety)):
        raise BadInput("role: make-safe needs after = [], work = true and safety = true.")
    each = {"fibre": ("trunk",), "log": ("node", ""), "form": (step.each,)}.get(step.kind, ("",))
    if step.each not in each:
        raise BadInput(f'each: a step of kind {step.kind} takes each = "{each[0]}".')


def _check_fields(step: Step) -> None:
    earlier: dict[str, Any] = {}
    for answer in step.fields:
        place = f"field {answer.name}"
        bounded = answer.min or answer.max or answer.above or answer.below
        if answer.name in (*earlier, *RESERVED):
            raise BadInput(f"{place}: this name is taken. Choose another.")
        if (answer.type == "choice") != bool(answer.choices) or not set(answer.fails_on) <= set(
            answer.choices
        ):
            raise BadInput(f'{place}: type = "choice" goes with choices, and fails_on names some of them.')
        if bounded and answer.type != "number":
            raise BadInput(f'{place}: only type = "number" can have bounds.')
        if answer.instrument and answer.instrument not in SORTS:
            raise BadInput(f"{place}: an instrument is one of {', '.join(SORTS)}.")
        conditions = {**answer.when, **answer.unless}
        for term in answer.terms:
            _check_term(place, term, earlier, conditions.get(term), answer.type == "number")
        earlier[answer.name] = answer


def _check_term(place: str, term: str, earlier: dict[str, Any], wanted: str | None, numeric: bool) -> None:
    known: Any = earlier.get(term) or FIGURES.get(term)
    if wanted is not None:
        if known is None or (known.choices and wanted not in ("*", *known.choices)):
            raise BadInput(f"{place}: {term} is no earlier field or rack value that can be {wanted!r}.")
    elif numeric and known is None:
        try:
            number(term)
        except BadInput:
            raise BadInput(f"{place}: {term!r} is no number, earlier field or value of the rack.") from None
    elif numeric and (known.type != "number" if term in earlier else known.unit is None):
        raise BadInput(f"{place}: {term} is not a number, so it cannot be a bound.")
