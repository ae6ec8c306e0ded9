"""A rack's sign-off, or its draft: page one, then the evidence."""

from collections.abc import Iterator, Sequence

from fieldkit.common.registry import hooks_in
from fieldkit.common.text import counted
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State, StepProgress
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.records import ids
from fieldkit.rules.signoff.findings import findings
from fieldkit.rules.signoff.wording import in_words
from fieldkit.writers.pdf.canvas import INK, MUTED, Cell, PdfColumn, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.signoff import evidence, parts, photos, witnesses
from fieldkit.writers.signoff.assets import elevation_and_assets
from fieldkit.writers.signoff.cable_checks import cables_and_ports
from fieldkit.writers.signoff.cable_schedule import cable_schedule
from fieldkit.writers.signoff.cover import front_page
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.findings import in_full
from fieldkit.writers.signoff.punch import punch_list
from fieldkit.writers.signoff.steps.shared.protocol import sections
from fieldkit.writers.signoff.text import detail, flag, holds, listed, outcome, who_and_when


def to_pdf(data: SignoffData) -> tuple[bytes, list[str]]:
    """Draw the sign-off, still unsigned. Also returns warnings about text that could not be drawn."""
    progress, revision = data.progress, data.revision
    project_state = progress.history.project_state
    watermarks = {"PRACTICE": project_state.practice, "DRAFT": revision is None}
    pdf = PdfDocument(
        data.letterhead,
        revision.title if revision else f"Report on {progress.name}",
        f"{ids.code(revision.id)} · {project_state.name}" if revision else project_state.name,
        tuple(word for word, applies in watermarks.items() if applies),
    )
    found = findings(progress)
    complete = front_page(pdf, data, found)
    pdf.turn()
    if not complete:
        in_full(pdf, data, found)
    punch_list(pdf, data)
    parts.replaced(pdf, data)
    elevation_and_assets(pdf, data)
    cable_schedule(pdf, data)
    _steps(pdf, data)
    cables_and_ports(pdf, data)
    for kind, own in sections().items():
        own.draw(pdf, data, [step for step in progress.steps.values() if step.step.kind == kind])
    witnesses.draw(pdf, data)
    for draw in hooks_in("fieldkit.writers.signoff.extras", "draw"):
        draw(pdf, data)
    for section in (evidence.custody, evidence.instruments, _unchecked, evidence.notes, photos.draw):
        section(pdf, data)
    return pdf.finish()


def _unchecked(pdf: PdfDocument, data: SignoffData) -> None:
    if found := data.unchecked:
        pdf.heading(
            "Checks not made",
            "The evidence did not allow these. Those that were made are under Every step, with their limits.",
        )
        pdf.table(
            (PdfColumn("What was not checked", 60), PdfColumn("At", 40)),
            ((text, " · ".join(titles)) for text, titles in found.items()),
        )


def _steps(pdf: PdfDocument, data: SignoffData) -> None:
    pdf.heading(
        "Every step",
        "With each attempt, its readings and the limits that were applied. † marks a safety-critical step, "
        "which cannot be waived. Where a step has no reading, the instruction that was confirmed is in grey.",
    )
    columns = (PdfColumn("Step", 23), PdfColumn("Result", 15), PdfColumn("Readings and limits", 44))
    pdf.table((*columns, PdfColumn("Who and when", 23)), _rows(data))


def _rows(data: SignoffData) -> Iterator[Sequence[Cell] | str]:
    progress, phase = data.progress, ""
    for step in progress.steps.values():
        beyond = step not in data.covered
        if beyond and not step.attempts:
            continue
        apart = beyond and data.revision and not step.step.is_signature and not step.step.role
        band = f"{step.step.phase} (not covered by this signature)" if apart else step.step.phase
        if band != phase:
            yield (phase := band)
        title = f"{step.step.title}†" if step.step.safety else step.step.title
        name: Cell = Span(title, INK, Face.BOLD)
        for row in _results(data, step):
            yield (name, *row)
            name = Span(step.step.title, MUTED)


def _results(data: SignoffData, step: StepProgress) -> Iterator[tuple[Cell, Cell, Cell]]:
    """The step's table rows. Items with the same result share a row."""
    alike: dict[object, list[Attempt]] = {}
    progress, dag = data.progress, data.progress.history.dag
    for attempt in sorted(step.attempts, key=lambda a: (holds(progress, a), dag.rank(a.record))):
        key = tuple(outcome(progress, attempt)), _detail(progress, step, attempt)
        alike.setdefault(key if step.step.each else attempt, []).append(attempt)
    for attempts in alike.values():
        items = {attempt.item: progress.plan.item_name(attempt.item) for attempt in attempts if attempt.item}
        which = listed(items.values(), 4)
        if len(items) > 4 or len(items) == len(step.own_cells) > 1:
            which = f"{len(items)} of {counted(len(step.own_cells), step.step.each)}"
        said: Sequence[str | Span] = _detail(progress, step, attempts[0]) or [
            Span(step.step.instruction, MUTED)
        ]
        files = {file["sha256"]: file["name"] for attempt in attempts for file in attempt.record.files}
        attached = listed(files.values()) if len(files) < 3 else counted(len(files), "file")
        yield (
            [flag(word) for word in outcome(progress, attempts[0])],
            [which, *said, Span(attached and f"Attached: {attached}", MUTED)],
            who_and_when(attempts, data.zone),
        )
    if step.state is State.NOT_APPLICABLE and not alike:
        yield Span("Does not apply", MUTED), "", ""
    elif not step.done and (not alike or step.step.each or step.state is not State.FAILED):
        left = (
            f"{len(step.cells) - step.passed_items} of {counted(len(step.cells), step.step.each)} not passed"
        )
        why = next((why for cell in step.cells.values() if cell.state is State.STALE for why in cell.why), "")
        yield (
            flag(step.state),
            [left if step.step.each and alike else "", in_words(why, progress.procedure)],
            "",
        )


def _detail(progress: RackProgress, step: StepProgress, attempt: Attempt) -> tuple[str, ...]:
    own = sections().get(step.step.kind)
    section = own and own.lists_passes_as
    if (
        section
        and attempt.item not in step.step.extra_items
        and holds(progress, attempt)
        and attempt.source not in (Source.WAIVER, Source.TYPED)
    ):
        return (f"See {section}.",)
    if step.step.is_signature and attempt.passed and not attempt.void:
        return (
            f"Covers {counted(len(attempt.covers), 'result')}. Its code is ${ids.signoff_id(attempt.id)}.",
        )
    return detail(progress, attempt)
