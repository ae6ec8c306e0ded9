"""The checks that a rack's passes did not include, for the sign-off to list."""

from collections.abc import Iterable, Iterator

from fieldkit.rules.engine.calibration import called
from fieldkit.rules.engine.extras import from_extras
from fieldkit.rules.engine.states import StepProgress
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.step import Step


def unchecked(steps: Iterable[StepProgress]) -> dict[str, list[str]]:
    """Map each check that was not made to the titles of the steps that lack it."""
    found: dict[str, dict[str, None]] = {}
    for step in steps:
        for attempt in step.valid_passes:
            for text in _lacking(step.step, attempt):
                found.setdefault(text, {})[step.step.title] = None
    return {text: list(titles) for text, titles in found.items()}


def _lacking(step: Step, attempt: Attempt) -> Iterator[str]:
    kind = step.rules_for(attempt.item)
    if attempt.source == Source.WAIVER or kind is None:
        return
    yield from kind.unchecked(attempt.readings)
    yield from from_extras("unchecked", step, attempt.readings)
    if caveat := kind.caveat(attempt.facts):
        yield caveat.text
    if attempt.source == Source.FILE and attempt.measurement and not attempt.measurement.times:
        yield "When it was measured: the file gives no date."
    for used in attempt.instruments:
        if kind.limit and used.get("sort") in kind.instruments and not used.get("accuracy"):
            name = f"{called(used['sort'])} {used.get('serial')}"
            yield f"That the {name} is fine enough for the limit: the register gives no accuracy."
