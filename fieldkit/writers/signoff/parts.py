"""The sign-off's list of the parts replaced."""

from fieldkit.writers.pdf.canvas import INK, MUTED, PdfColumn, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.signoff.data import SignoffData

_UNKNOWN = Span("No serial or lot", MUTED)


def replaced(pdf: PdfDocument, data: SignoffData) -> None:
    if not (found := data.progress.history.replacements.all):
        return
    pdf.heading("Parts replaced", "No result that rested on an old part counts for the new one.")
    shares = {"Part": 19, "Taken out": 18, "Put in": 18, "Why": 26, "Who and when": 23}
    run = data.progress.run.number or 1
    pdf.table(
        [PdfColumn(*pair) for pair in shares.items()],
        (
            (
                [
                    Span(one.part.name, INK, Face.BOLD),
                    Span(one.part.noun + f", in run {one.run}" * (one.run != run), MUTED),
                ],
                one.old or _UNKNOWN,
                one.new or _UNKNOWN,
                one.reason,
                [one.record.person, Span(data.local(one.record.when), MUTED)],
            )
            for one in found
        ),
    )
