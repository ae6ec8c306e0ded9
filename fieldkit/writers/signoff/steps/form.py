"""The sign-off's table of the microscope's verdicts."""

from collections.abc import Sequence

from fieldkit.rules.engine.end_faces import (
    ENDS,
    EndFace,
    deciding,
    faces_in,
    standing_fails,
    takes_microscope,
)
from fieldkit.rules.engine.states import StepProgress
from fieldkit.writers.pdf.canvas import MUTED, Cell, PdfColumn, PdfDocument, Span
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.steps.shared.protocol import StepSection
from fieldkit.writers.signoff.text import flag, listed, outcome

_BY = {"name": "by its name", "report": "in the report", "table": "in a table", "person": "typed"}


def _draw(pdf: PdfDocument, data: SignoffData, steps: Sequence[StepProgress]) -> None:
    progress = data.progress
    for step in (one for one in steps if takes_microscope(one.step)):
        if not any(faces_in(attempt.data) for attempt in step.attempts):
            continue
        rows: list[Sequence[Cell]] = []
        for item, cell in step.cells.items():
            failed = standing_fails(cell.attempt_set.attempts)
            for attempt in cell.attempt_set.attempts:
                faces = faces_in(attempt.data)
                if faces or attempt is cell.latest:
                    result = [flag(word) for word in outcome(progress, attempt)]
                    ends = (_end(faces, end, attempt.passed and end in failed) for end in ENDS)
                    rows.append((progress.plan.item_name(item), result, *ends))
        pdf.heading(
            "End faces",
            "The microscope's own verdicts. fieldkit grades no picture. An end with none rests on the tick.",
        )
        shares = {"Trunk": 20, "Result": 14, "End A": 33, "End B": 33}
        pdf.table([PdfColumn(*pair) for pair in shares.items()], rows)


def _end(faces: Sequence[EndFace], end: str, after_fail: bool) -> Cell:
    if (face := deciding(faces, end)) is None:
        unproved = [flag("ticked"), Span("No new result since its FAIL", MUTED)]
        return unproved if after_fail else Span("No verdict", MUTED)
    before = listed(one.file for one in faces if one.cleaned and one.covers(end) and one is not face)
    source = listed((face.file, _BY.get(face.by, ""), face.serial and f"microscope {face.serial}"))
    return [flag(face.verdict), Span(source, MUTED), Span(before and f"Before cleaning: {before}", MUTED)]


SECTION = StepSection(4, _draw)
