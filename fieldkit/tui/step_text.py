"""Steps and attempts, put into words."""

from collections.abc import Iterator, Mapping

from textual.content import Content

from fieldkit.common.text import plural, some
from fieldkit.rules.engine.evidence_dates import dated
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.punch import BLOCKING, tally
from fieldkit.rules.engine.states import WAIVED, State, StepProgress
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.step import Step
from fieldkit.rules.records.record import Record
from fieldkit.tui.text import badge, counted, fitted, joined, tone_of, toned
from fieldkit.tui.widgets.display import verdict_words

# Each state has a shape of its own, for those who cannot tell the colours apart.
_MARKS: dict[str, str] = {
    State.PASSED: "✓",
    WAIVED: "w",
    State.FAILED: "×",
    State.CONFLICT: "×",
    State.INCONCLUSIVE: "?",
    State.STALE: "!",
    State.RUNNING: "»",
    State.READY: "○",
}


def punch_mark(counts: Mapping[str, int], word: str = "") -> Content:
    """A rack's punch items that are not closed, such as "1A 2C". Red if one blocks signing."""
    text = f"{word} {tally(counts)}".strip() if counts else ""
    return toned(text, "fail" if BLOCKING in counts else "warn", bold=BLOCKING in counts)


def mark(state: str) -> Content:
    """The sign of a state."""
    return toned(_MARKS.get(state, "·"), tone_of(state), bold=True)


def state_words(state: str) -> str:
    """A state in words."""
    return "does not apply" if state == State.NOT_APPLICABLE else state.replace("-", " ")


def state_of(step: StepProgress) -> Content:
    """A step's state in words, or a count if it is part done."""
    if step.step.each and step.state is State.READY and step.passed_items:
        return toned(f"{step.passed_items} of {len(step.cells)}", "accent")
    return toned(state_words(step.word), tone_of(step.word))


def waived_of(step: StepProgress) -> str:
    """How many of a step's items are waived, in words."""
    return f"{step.waived_items} of {counted(len(step.cells), step.step.each)} waived"


def verdict_of(attempt: Attempt) -> Content:
    """An attempt's verdict, as badges."""
    if attempt.source == Source.WAIVER:
        return badge("WAIVED")
    return verdict_words(attempt.verdict, marginal=attempt.marginal, typed=attempt.source == Source.TYPED)


def remark_on(progress: RackProgress, step: StepProgress) -> str:
    """A warning if an item of the step passed on evidence with an old date, or ""."""
    passes = (one for cell in step.cells.values() for one in cell.sound)
    remarks = (
        dated(progress.history, step.step, one.measurement, one.record.when)
        for one in passes
        if one.measurement
    )
    return next(filter(None, remarks), "")


def gist(attempt: Attempt) -> str:
    """An attempt in one line: its reading, or else its first reason."""
    summary = attempt.facts.get("summary")
    reason = next(iter(attempt.reasons), attempt.note)
    return str(summary or reason) if attempt.passed else reason or str(summary or "")


def details_of(attempt: Attempt, step: Step | None) -> Iterator[Content]:
    """An attempt's details, line by line."""

    answered = [field for field in (step.fields if step else ()) if field.name in attempt.readings]
    width = max([len(field.title) for field in answered] + [len("Instrument")])

    def line(title: str, value: object) -> Content:
        return joined(fitted(toned(title, "muted"), width), str(value))

    if attempt.void:
        yield joined(badge("VOID", "warn"), f"{attempt.void.data['reason']} ({attempt.void.person})", by=" ")
    if not attempt.counts:
        yield toned("This does not count: its key was revoked, or had no right to give it.", "warn")
    if summary := attempt.facts.get("summary"):
        yield toned(str(summary))
    yield from map(toned, attempt.reasons)
    if attempt.note and attempt.note not in attempt.reasons:
        yield line("Note" if attempt.source == Source.TICK else "Reason", attempt.note)
    for field in answered:
        yield line(field.title, f"{attempt.readings[field.name]} {field.unit}".strip())
    for used in attempt.instruments:
        yield line(
            "Instrument",
            " ".join(str(used[key]) for key in ("model", "serial") if used.get(key)) or used["id"],
        )
    yield from files_of(attempt.record)


def files_of(record: Record) -> Iterator[Content]:
    """A line that names a record's attachments, if it has any."""
    if names := [str(file["name"]) for file in record.files]:
        yield joined(toned(plural("File", len(names)), "muted"), some(names, 3))
