"""The box in which the customer signs on paper."""

from fieldkit.writers.pdf.canvas import ACCENT, MARGIN, MUTED, RULE, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face

HEIGHT = 54
_BLANKS = {"Name": 26, "Company": 24, "Signature": 34, "Date": 16}  # each with its percent of the width


def ink_box(pdf: PdfDocument, top: float, title: str, *, draft: bool = False) -> None:
    """Draw it across the page. A draft has no lines to sign on, since nobody has vouched for it."""
    pdf.canvas.setStrokeColor(RULE)
    pdf.canvas.setLineWidth(0.8)
    pdf.canvas.roundRect(MARGIN, pdf.page_height - top - HEIGHT, pdf.width, HEIGHT, 4, stroke=1, fill=0)
    x, room = MARGIN + 10.0, pdf.width - 20
    pdf.text(x, top + 6, Span(title, MUTED if draft else ACCENT, Face.BOLD), 8.5, room=room)
    if draft:
        pdf.text(x, top + 24, Span("The customer signs here once the supervisor has.", MUTED), 10)
        return
    for blank, share in _BLANKS.items():
        width = (room + 10) * share / 100
        pdf.line(((x, top + HEIGHT - 13), (x + width - 10, top + HEIGHT - 13)), MUTED)
        pdf.text(x, top + HEIGHT - 11.5, Span(blank, MUTED), 6.5)
        x += width
