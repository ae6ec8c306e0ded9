"""A rack's planned dates and crew. They are stored among its own fields, which release 0.1 passes over."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from fieldkit.common.dates import parse_day
from fieldkit.common.errors import BadInput
from fieldkit.common.user_input import line
from fieldkit.rules.model.own_fields import FieldEdits, Fields
from fieldkit.rules.records.ids import fold

START, FINISH, CREW = "planned_start", "planned_finish", "crew"
SCHEDULE = {START: "Planned start", FINISH: "Planned finish", CREW: "Crew"}  # to the own field's name


@dataclass(frozen=True)
class Schedule:
    """When a rack is to be worked, and by whom."""

    start: date | None = None
    finish: date | None = None
    crew: str = ""

    @classmethod
    def of(cls, fields: Fields) -> "Schedule":
        start, finish = (readable_day(value_of(fields, name)) for name in (START, FINISH))
        return cls(start, finish, value_of(fields, CREW))


def _stored_name(fields: Fields, name: str) -> str:
    wanted = fold(SCHEDULE[name])
    return next((own for own in fields if fold(own.replace("_", " ")) == wanted), SCHEDULE[name])


def value_of(fields: Fields, name: str) -> str:
    return fields.get(_stored_name(fields, name), "")


def readable_day(text: str) -> date | None:
    """Where two laptops disagree the earlier date counts, so that no rack looks less late than it may be."""
    try:
        return min(map(parse_day, text.split(" | "))) if text else None
    except BadInput:
        return None


def clean(name: str, text: str) -> str:
    """Validate a typed value, and convert it to its stored form."""
    if name == CREW:
        return line(text, "The crew's name")
    try:
        return parse_day(text).isoformat()
    except BadInput as error:
        raise BadInput(f"{SCHEDULE[name]}: {error}") from None


def edits_of(rack: str, fields: Fields, typed: Mapping[str, str]) -> FieldEdits:
    """The changes to a rack's own fields that these typed values make. Empty text removes one."""
    changes = {
        _stored_name(fields, name): clean(name, text) if text.strip() else None
        for name, text in typed.items()
        if name in SCHEDULE
    }
    after = Schedule.of({name: value or "" for name, value in {**fields, **changes}.items()})
    if typed.keys() & {START, FINISH} and after.start and after.finish and after.finish < after.start:
        raise BadInput(f"{rack} would finish on {after.finish}, before its start on {after.start}. Set both.")
    return changes
