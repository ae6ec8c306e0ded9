"""The as-built pack's summary: one row for each rack."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from fieldkit.common.numbers import plain
from fieldkit.common.text import local_time, wave_name
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.project_state import ProjectState
from fieldkit.rules.engine.states import State
from fieldkit.rules.engine.summary import RackSummary
from fieldkit.rules.records import ids
from fieldkit.rules.records.signing import fingerprint
from fieldkit.rules.signoff.findings import RackFindings
from fieldkit.rules.signoff.review import Worst, tally, worst_readings
from fieldkit.rules.signoff.revisions import latest
from fieldkit.rules.signoff.witnessing import countersigners
from fieldkit.writers.pdf.canvas import (
    GOOD,
    INK,
    MARGIN,
    MUTED,
    TINT,
    WARN,
    Cell,
    Letterhead,
    PdfColumn,
    PdfDocument,
    Span,
)
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.signoff.text import colour_of, flag

_COLUMNS = (
    PdfColumn("Rack", 11),
    PdfColumn("From, to", 15),
    PdfColumn("Sign-off", 28),
    PdfColumn("Level, mm", 10, right=True),
    PdfColumn("Drop, bar", 10, right=True),
    PdfColumn("Pair, dB", 10, right=True),
    PdfColumn("Exceptions", 21),
)


@dataclass(frozen=True)
class SummaryLine:
    """One rack's summary row. Only this stays in memory while the other racks are exported."""

    cells: Sequence[Cell]
    stage: str  # empty if it is not signed
    signer: str
    troubled: bool
    excepted: bool  # something is open, waived or in doubt

    @classmethod
    def of(cls, progress: RackProgress, found: RackFindings) -> "SummaryLine":
        rack, revision = RackSummary.of(progress), latest(progress)
        signoff = [Span("NOT SIGNED", colour_of("unsigned"), Face.BOLD)]
        signoff.append(Span(f"{rack.passed} of {rack.total} steps", MUTED))
        if revision:
            record = revision.signature.record
            signoff = [
                flag(revision.stage),
                Span(f"revision {revision.number}, {ids.code(revision.id)}", MUTED),
            ]
            signoff.append(
                Span(
                    f"{record.person}, {local_time(record.when, progress.history.project_state.zone)}", MUTED
                )
            )
        troubles = [Span(f"{one.step.title}: {one.state}", colour_of(one.state)) for one in progress.troubled]
        for lines in (troubles, [Span(one.brief) for one in countersigners(progress)]):
            signoff += [*lines[:2], Span(f"and {len(lines) - 2} more", MUTED)] if lines[3:] else lines
        cells: Sequence[Cell] = (
            [
                Span(rack.name, INK, Face.BOLD),
                Span(rack.type, MUTED),
                Span(wave_name(rack.wave), MUTED),
            ],
            [Span(rack.position, MUTED), rack.new_position and f"→ {rack.new_position}"],
            signoff,
            *map(_reading, worst_readings(progress)),
            [
                Span(tally(found.standing), WARN) if found.standing else Span("None", MUTED),
                Span(f"{len(found.corrected)} found and corrected" if found.corrected else "", GOOD),
            ],
        )
        stage, signer = (revision.stage, revision.signer) if revision else ("", "")
        return cls(cells, stage, signer, bool(rack.troubles), bool(found.standing))


def _reading(worst: Worst) -> Cell:
    if worst.value is None:
        return [Span("n/a" if worst.state is State.NOT_APPLICABLE else "–", MUTED), *map(flag, worst.flags)]
    colour = INK if worst.state is State.PASSED else colour_of(worst.state)
    limit = Span(f"limit {plain(worst.limit)}", MUTED)
    return [Span(str(worst.value), colour, Face.BOLD), limit, *map(flag, worst.flags)]


def to_pdf(
    project_state: ProjectState,
    scope: str,
    lines: Sequence[SummaryLine],
    letterhead: Letterhead,
    made: datetime,
) -> tuple[bytes, list[str]]:
    """Draw the summary. Returns the PDF and any warnings about text that could not be drawn."""
    watermarks = ("PRACTICE",) if project_state.practice else ()
    pdf = PdfDocument(letterhead, "As-built summary", project_state.name, watermarks)
    pdf.title(
        "As-built summary",
        project_state.name,
        " · ".join(filter(None, (project_state.for_whom, scope, local_time(made, project_state.zone)))),
    )
    stages = Counter(line.stage for line in lines)
    figures = {
        "Racks": len(lines),
        **{f"Signed as {stage}": count for stage, count in stages.items() if stage},
        "Not signed": stages[""],
        "With exceptions": sum(line.excepted for line in lines),
        "In trouble": sum(line.troubled for line in lines),
    }
    width, top = (pdf.width + 10) / len(figures), pdf.y
    for at, (title, count) in enumerate(figures.items()):
        pdf.box(MARGIN + at * width, top, width - 10, 50, TINT, 4)
        pdf.text(MARGIN + at * width + 10, top + 6, Span(f"{count:,}", INK, Face.BOLD), 20)
        pdf.text(MARGIN + at * width + 10, top + 33, Span(title, MUTED), 8, room=width - 26)
    pdf.y = top + 54
    pdf.heading(
        "Racks",
        "Each reading is the worst current one. An exception is open, waived or in doubt; what was corrected "
        "is counted apart. Each rack's sign-off lists both. Times are from laptops' clocks.",
    )
    pdf.table(_COLUMNS, (line.cells for line in lines), 7)
    if signers := sorted({line.signer for line in lines if line.signer}):
        pdf.heading("Signers")
        rows = (
            (project_state.trust_store.supervisors[key].name, Span(fingerprint(key), INK, Face.MONO))
            for key in signers
        )
        pdf.table((PdfColumn("Supervisor", 1), PdfColumn("Key fingerprint", 1)), rows)
    pdf.heading("Checking this pack", keep=30)
    pdf.paragraph(
        "Run: fieldkit verify FOLDER --trust FINGERPRINT. With nothing installed, drop the pack on the "
        "verifier page, verify.html. Get that page and the fingerprint from the supervisor, not from this "
        "pack. This summary is not a sign-off: index.html leads to each rack's signed PDFs, its records, "
        "and the original traces, logs and photos."
    )
    return pdf.finish()
