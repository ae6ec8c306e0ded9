"""The sign-off's table of level readings."""

from collections.abc import Sequence

from fieldkit.rules.engine.states import StepProgress
from fieldkit.rules.model.attempt import Attempt
from fieldkit.writers.pdf.canvas import INK, MUTED, PdfColumn, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.steps.shared.protocol import StepSection
from fieldkit.writers.signoff.text import flag, outcome, who_and_when


def _draw(pdf: PdfDocument, data: SignoffData, steps: Sequence[StepProgress]) -> None:
    attempts = [attempt for step in steps for attempt in step.attempts if "x_mm" in attempt.facts]
    if not attempts:
        return
    pdf.heading(
        "Level",
        "Span × tan(angle), across the width and along the depth, each judged by itself. Seen from the "
        "front, a positive reading has the right side or the rear high. The default limit follows field "
        "practice that cites TIA-942.",
    )

    def reading(attempt: Attempt, axis: str, side: str) -> list[Span]:
        mm, span, degrees = (attempt.facts.get(key) for key in (f"{axis}_mm", f"{side}_mm", f"{axis}_deg"))
        return [Span(f"{mm} mm", INK, Face.BOLD), Span(f"{degrees}° over {span} mm", MUTED)]

    titles = ("Across the width", "Along the depth")
    pdf.table(
        (
            PdfColumn("Result", 15),
            *(PdfColumn(title, 22) for title in titles),
            PdfColumn("Limit", 8),
            PdfColumn("Reversal check", 14),
            PdfColumn("Who and when", 23),
        ),
        (
            (
                [flag(word) for word in outcome(data.progress, attempt)],
                reading(attempt, "x", "width"),
                reading(attempt, "y", "depth"),
                f"±{attempt.facts.get('limit_mm')} mm",
                "Done" if attempt.facts.get("reversal") else "Not done",
                who_and_when([attempt], data.zone),
            )
            for attempt in attempts
        ),
    )


SECTION = StepSection(1, _draw)
