"""The programme report: its phases, its waves, and every gate with its answers and limits."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby

from fieldkit.common.text import counted, local_time
from fieldkit.rules.engine.answers import limit_text
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import TROUBLE, WAIVED, State, StepProgress
from fieldkit.rules.engine.summary import RackSummary
from fieldkit.writers.pdf.canvas import (
    GOOD,
    INK,
    MARGIN,
    MUTED,
    RULE,
    TINT,
    Cell,
    Letterhead,
    PdfColumn,
    PdfDocument,
    Span,
)
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.signoff.text import colour_of, detail, flag, listed, who_and_when

_GATES = (
    PdfColumn("Gate", 24),
    PdfColumn("State", 15),
    PdfColumn("Result and limit", 43),
    PdfColumn("Who and when", 22),
)
_WAVES = (
    PdfColumn("Wave", 12),
    *(PdfColumn(title, 11, right=True) for title in ("Racks", "Begun", "Signed", "In trouble")),
    PdfColumn("Not signed yet", 44),
)


def to_pdf(
    progress: RackProgress, racks: Sequence[RackSummary], letterhead: Letterhead, made: datetime
) -> tuple[bytes, list[str]]:
    """Draw the report. Returns the PDF and any warnings about text that could not be drawn."""
    project_state = progress.history.project_state
    watermarks = ("PRACTICE",) if project_state.practice else ()
    pdf = PdfDocument(letterhead, "Programme", project_state.name, watermarks)
    phases = [(name, list(gates)) for name, gates in groupby(progress.steps.values(), lambda s: s.step.phase)]
    waived = any(gate.waived for gate in progress.steps.values())
    done = "Every gate is passed or waived" if waived else "Every gate is passed"
    following = f"Next: {progress.next.step.title}" if progress.next else done
    pdf.title(
        "Programme",
        project_state.name,
        " · ".join(filter(None, (project_state.for_whom, following, local_time(made, project_state.zone)))),
    )
    _phases(pdf, phases)
    if racks:
        pdf.heading("Waves", "As the racks stand on this laptop now.")
        pdf.table(_WAVES, _waves(racks))
    pdf.heading("Gates", "Times come from laptops' clocks. This report is not signed.")
    pdf.table(_GATES, (row for name, gates in phases for row in (name, *(_gate(progress, g) for g in gates))))
    return pdf.finish()


def _phases(pdf: PdfDocument, phases: Sequence[tuple[str, list[StepProgress]]]) -> None:
    width, top = (pdf.width + 6) / len(phases), pdf.y
    for at, (name, gates) in enumerate(phases):
        left, done = MARGIN + at * width, sum(gate.done for gate in gates)
        trouble = next((gate.state for gate in gates if gate.state in TROUBLE), None)
        colour = colour_of(trouble) if trouble else GOOD if done == len(gates) else INK
        pdf.box(left, top, width - 6, 56, TINT, 4)
        pdf.text(left + 8, top + 7, Span(name, MUTED), 8, room=width - 20)
        pdf.text(left + 8, top + 19, Span(f"{done} of {len(gates)}", colour, Face.BOLD), 15, room=width - 20)
        pdf.box(left + 8, top + 44, width - 22, 4, RULE)
        passed = done - sum(gate.waived for gate in gates)
        for count, fill in ((done, colour_of(WAIVED)), (passed, GOOD)):
            pdf.box(left + 8, top + 44, (width - 22) * count / len(gates), 4, fill)
    pdf.y = top + 60


def _waves(racks: Sequence[RackSummary]) -> Iterator[Sequence[Cell]]:
    for wave in sorted({rack.wave for rack in racks}, key=lambda name: (not name, len(name), name)):
        own = [rack for rack in racks if rack.wave == wave]
        unsigned = [rack.name for rack in own if not rack.signed]
        begun, troubled = sum(bool(r.run) for r in own), sum(bool(r.troubles) for r in own)
        counts = len(own), begun, len(own) - len(unsigned), troubled
        names = listed(unsigned, 12)
        yield (
            Span(wave or "No wave", INK, Face.BOLD),
            *map(str, counts),
            names or Span("Done", GOOD, Face.BOLD),
        )


def _gate(progress: RackProgress, gate: StepProgress) -> Sequence[Cell]:
    cell = gate.cells.get(None)
    attempt = cell.latest if cell else None
    if attempt is None:
        limits = ((field, limit_text(field, gate.step, progress.plan, {})) for field in gate.step.fields)
        state = Span(gate.state, MUTED) if gate.state is State.BLOCKED else flag(gate.state)
        return (
            gate.step.title,
            state,
            [Span(f"{field.title}: {text}", MUTED) for field, text in limits if text],
            "",
        )
    lines: list[str | Span] = [*detail(progress, attempt)]
    if earlier := sum(not other.passed and other is not attempt for other in gate.attempts):
        lines.append(Span(f"{counted(earlier, 'earlier attempt')} did not pass.", MUTED))
    return (
        gate.step.title,
        flag(gate.word),
        lines,
        who_and_when([attempt], progress.history.project_state.zone),
    )
