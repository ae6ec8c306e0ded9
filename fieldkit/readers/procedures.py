"""Procedure and rack type files, in TOML."""

import json
import re
from copy import copy
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, StringConstraints, TypeAdapter, ValidationError
from pydantic import Field as Key

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number
from fieldkit.files import MB, asset, parse_toml, read_text
from fieldkit.rules.engine.calibration import SORTS
from fieldkit.rules.model.plan import Cable
from fieldkit.rules.model.plan_fields import FIGURES, type_figures
from fieldkit.rules.model.ports import check_options
from fieldkit.rules.model.procedure import Procedure
from fieldkit.rules.model.step import CABLES, FINAL, PHOTO, Step, step_kind

BUILT_IN = ("move", "install", "programme", "move-only")
MAX_BYTES = 1 * MB
MAX_STEPS = 300
# `fieldkit step` gives these names a meaning of its own.
RESERVED = ("item", "file")

_ID = r"^[a-z][a-z0-9-]{0,39}$"
_Id = Annotated[str, StringConstraints(pattern=_ID)]
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]


_STEP = TypeAdapter(Step)
_BOUNDS = ("min", "max", "above", "below", "equals")
_UNKNOWN = ("extra_forbidden", "unexpected_keyword_argument")
_SPELLING = "use up to 40 small letters or digits, - in an ID and _ in a name."


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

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
        file = _valid(TypeAdapter(_File), table, "")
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


def _valid(model: TypeAdapter[Any], table: dict[str, Any], place: str) -> Any:
    try:
        return model.validate_json(json.dumps(table, default=str), strict=True)
    except ValidationError as error:
        # A misspelt key is both unknown and missing. The first says more.
        first = min(error.errors(), key=lambda found: found["type"] not in _UNKNOWN)
        key = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"]).replace(
            "fields", "field"
        )
        causes = {
            **dict.fromkeys(_UNKNOWN, "this key is unknown. Check its spelling."),
            "missing": "this key is missing. Add it.",
            "string_pattern_mismatch": _SPELLING,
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
    entry, place = defaults | entry, f"step {entry.get('id', 'without an ID')}, "
    if "fields" in entry:
        raise BadInput(f"{place}fields: this key is unknown. Write it as field.")
    answers = entry["fields"] = copy(entry.pop("field", []))
    final = []
    if not isinstance(photo := entry.pop(PHOTO, False), bool):
        raise BadInput(f"{place}photo: write true or false.")
    for at, answer in enumerate(answers if isinstance(answers, list) else ()):
        if isinstance(answer, dict):
            answer = answers[at] = {k: str(v) if k in _BOUNDS else v for k, v in answer.items()}
            if answer.get(FINAL) in (True, False) and answer.pop(FINAL):
                final.append(answer.get("name"))
    step: dict[str, Any] = _STEP.dump_python(_valid(_STEP, entry, place), mode="json", exclude_defaults=True)
    if step.get("later", {}).keys() not in (set(), {"if", "after"}):
        raise BadInput(f"{place}later: it takes the keys if and after.")
    if final:
        step.setdefault("options", {})[FINAL] = final
    if photo:
        step.setdefault("options", {})[PHOTO] = True
    return step


def _check(procedure: Procedure) -> None:
    roles: set[str] = set()
    for step in procedure.steps.values():
        try:
            _check_step(step)
            _check_fields(step)
            check_options(step)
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
    if not re.fullmatch(_ID, step.id):
        raise BadInput(f"id: {_SPELLING}")
    for key in ("title", "phase", "instruction", "reason", "on_fail"):
        if not getattr(step, key):
            raise BadInput(f"{key}: this is empty. Fill it in.")
    try:
        kind = step_kind(step.kind)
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
    if step.needs_photo and (step.is_signature or step.role == "make-safe"):
        raise BadInput("photo: a signature or make-safe cannot wait for a photo. Ask for it at another step.")
    if step.each not in kind.each:
        raise BadInput(f'each: a step of kind {step.kind} takes each = "{kind.each[0]}".')


def _check_fields(step: Step) -> None:
    earlier: dict[str, Any] = {}
    for answer in step.fields:
        place = f"field {answer.name}"
        bounded = answer.min or answer.max or answer.above or answer.below
        if not re.fullmatch(_ID.replace("9-", "9_"), answer.name):
            raise BadInput(f"{place}, name: {_SPELLING}")
        if not all((answer.title, *answer.choices)):
            raise BadInput(f"{place}: its title or a choice is empty. Fill it in.")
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
