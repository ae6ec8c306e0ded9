"""Answers that name a thing, offered again on the next rack. A reading or a seal's number never is."""

from collections.abc import Mapping
from typing import NamedTuple

from fieldkit.actions.instruments.register import unusable
from fieldkit.actions.project.project import Project
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.step import Field, Step
from fieldkit.rules.records.ids import fold

_PART = "part"
_NAMES = (_PART, "carrier", "partition")


class Offer(NamedTuple):
    value: str
    rack: str  # the name of the rack that it was last given for


def _offerable(step: Step, field: Field) -> bool:
    # An answer that is compared with something is a check, and an offer would pass it unread.
    checked = field.equals or field.same_as or field.fails_on or field.name in step.final_answers
    return (
        field.type == "text" and not checked and bool(field.lot or field.instrument or field.name in _NAMES)
    )


def _key(project: Project, rack: str, step: Step) -> str:
    """Racks of another type take other parts."""
    has_part = any(field.lot or field.name == _PART for field in step.fields)
    return f"offer.{step.id}.{fold(project.plan(rack).text('type')) if has_part else ''}"


def remember(project: Project, rack: str, step: Step, attempt: Attempt) -> None:
    """Note this laptop's latest pass at a step that has answers to offer."""
    if attempt.passed and any(_offerable(step, field) for field in step.fields):
        project.store.preferences.set(_key(project, rack, step), [rack, attempt.id])


def offers(project: Project, rack: str, step: Step, answers: Mapping[str, str]) -> dict[str, Offer]:
    """What this laptop last recorded at the step, if it could still pass with the `answers` so far."""
    if not (fields := [field for field in step.fields if _offerable(step, field)]):
        return {}
    last_rack, attempt_id = project.store.preferences.get(_key(project, rack, step), ("", ""))
    if not last_rack or not project.summary(last_rack):
        return {}
    history = project.history(last_rack)
    last = history.attempts.get(attempt_id)
    if last is None or last.void:
        return {}
    other_part = fold(answers.get(_PART, "")) not in ("", fold(last.readings.get(_PART, "")))

    def still_good(field: Field, value: str) -> bool:
        if field.lot:
            return not other_part and not any(
                project.progress(rack).staleness(step.id).recalled((), [value], -1)
            )
        return not field.instrument or fold(value) in map(fold, usable_serials(project, field.instrument))

    return {
        field.name: Offer(value, history.plan.name)
        for field in fields
        if (value := last.readings.get(field.name)) and still_good(field, value)
    }


def usable_serials(project: Project, sort: str) -> list[str]:
    """The registered instruments of a type that are in calibration and not recalled."""
    return [one.serial for one in project.state.register.of_sort(sort) if not unusable(project, one)]
