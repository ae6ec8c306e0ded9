"""Labels as a PDF: sheets, or one page for each label of a roll."""

from collections.abc import Iterable

from reportlab.lib.units import mm

from fieldkit.common.errors import BadInput
from fieldkit.writers.labels.layout import ASCENT, Code, Drawing, LabelBar, LabelText
from fieldkit.writers.labels.stock import Stock
from fieldkit.writers.pdf import fonts, qr


def to_pdf(
    drawings: Iterable[Drawing], stock: Stock, *, start: int = 1, offset: tuple[float, float] = (0, 0)
) -> bytes:
    """Draw labels as a PDF. `start` is the first free label of a used sheet, from 1 along the rows."""
    if not 1 <= start <= stock.per_page:
        raise BadInput(f"The start position is {start}. This stock has positions 1 to {stock.per_page}.")
    page_width, page_height = stock.page_size
    canvas = fonts.new_canvas(page_width * mm, page_height * mm)
    canvas.setTitle("Labels")
    canvas.setViewerPreference("PrintScaling", "None")
    for count, drawing in enumerate(drawings, start - 1):
        place = count % stock.per_page
        left, top = stock.corner(place)
        for mark in drawing.marks:
            x, y = (left + offset[0] + mark.x) * mm, (page_height - top - offset[1] - mark.top) * mm
            match mark:
                case LabelText():
                    fonts.draw(canvas, x, y - ASCENT * mark.size * mm, mark.text, mark.face, mark.size * mm)
                case Code():
                    qr.draw(canvas, x, y, mark.payload, mark.module * mm)
                case LabelBar():
                    canvas.rect(x, y, mark.width * mm, -mark.height * mm, stroke=0, fill=1)
        if place == stock.per_page - 1:
            canvas.showPage()
    return fonts.pdf_of(canvas)
