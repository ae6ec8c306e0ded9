"""Boxes, lines and grids to fill in with a pen."""

from collections.abc import Iterable, Mapping, Sequence

from fieldkit.writers.pdf.canvas import INK, LEADING, MARGIN, MUTED, RULE, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face

ROW = 19  # tall enough for handwriting
BOX = "\N{BALLOT BOX}"  # as a grid's cell: a box to tick


def tick_box(pdf: PdfDocument, x: float, top: float, word: str = "", room: float = 0) -> None:
    pdf.canvas.setStrokeColor(INK)
    pdf.canvas.setLineWidth(0.7)
    pdf.canvas.rect(x, pdf.page_height - top - 9, 9, 9, stroke=1, fill=0)
    pdf.text(x + 12, top - 0.5, word, 7.5, room=room and room - 12)


def blank_line(pdf: PdfDocument, x: float, top: float, width: float, under: str = "", unit: str = "") -> None:
    taken = pdf.text(x + width, top - 9, Span(unit, MUTED), 7.5, room=width / 2, align=1) + 3 if unit else 0
    pdf.line(((x, top), (x + width - taken, top)), MUTED)
    pdf.text(x, top + 1, Span(under, MUTED), 6, room=width)


def grid(pdf: PdfDocument, shares: Mapping[str, float], rows: Iterable[Sequence[str]]) -> None:
    """Draw a ruled table, headed again on each page. A row's missing cells are left empty."""
    widths = [share * pdf.width / sum(shares.values()) for share in shares.values()]
    edges = [MARGIN + sum(widths[:at]) for at in range(len(widths) + 1)]
    head = [pdf.lines(Span(t, MUTED, Face.BOLD), w - 5, 6.8, 5) for t, w in zip(shares, widths, strict=True)]
    tall = max(map(len, head)) * 6.8 * LEADING + 5
    for at, row in enumerate(rows):
        if pdf.need(ROW + (0 if at else tall)) or not at:
            for x, width, lines in zip(edges, widths, head, strict=False):
                pdf.block(x + 3, pdf.y + tall - 3 - len(lines) * 6.8 * LEADING, lines, width, 6.8)
            pdf.y += tall
            pdf.rule(pdf.y, INK, 0.7)
        for x, width, cell in zip(edges, widths, row, strict=False):
            if cell == BOX:
                tick_box(pdf, x + width / 2 - 4.5, pdf.y + 5)
            elif len(pdf.lines(cell, width - 6, 7.5)) > 1:
                pdf.block(x + 3, pdf.y + 1, cell, width - 6, 6.3, 2)
            else:
                pdf.text(x + 3, pdf.y + 4.5, cell, 7.5)
        for x in edges:
            pdf.line(((x, pdf.y), (x, pdf.y + ROW)), RULE)
        pdf.y += ROW
        pdf.rule(pdf.y)
    pdf.y += 6


def rows_left(pdf: PdfDocument, head: float) -> int:
    """How many rows fill the page, under a head of this height."""
    return max(1, int((pdf.bottom - pdf.y - head) // ROW))
