"""A PDF page writer, in points from the top. Text is never parsed as markup."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from io import BytesIO

from reportlab.lib.colors import Color, HexColor, white
from reportlab.lib.units import mm
from reportlab.lib.utils import ImageReader

from fieldkit.writers.pdf import fonts
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.pdf.pages import page_mm

INK, MUTED, RULE, TINT = map(HexColor, ("#16212e", "#5b6876", "#d3d9e0", "#f3f5f8"))
ACCENT, GOOD, WARN, BAD = map(HexColor, ("#1d4f86", "#17703f", "#9a5b00", "#b3261e"))

MARGIN, LEADING = 44, 1.32
_HEADER, _FOOTER, _PAD = 78, 52, 2.6
_MOST_ROWS = 40  # of one cell, so that any row fits a page


def pale(colour: Color, share: float = 0.1) -> Color:
    """Mix a colour with white, keeping `share` of it."""
    return Color(*(1 - (1 - part) * share for part in colour.rgb()))


@dataclass(frozen=True)
class Letterhead:
    """The company, logo and paper size of a document."""

    company: str = ""
    logo: bytes = b""  # a JPEG or a PNG
    paper: str = "a4"


@dataclass(frozen=True)
class Span:
    """Text in one colour and face."""

    text: str
    colour: Color = INK
    face: Face = Face.REGULAR


# Several spans are set one under another.
Cell = str | Span | Sequence[str | Span]


@dataclass(frozen=True)
class PdfColumn:
    """A table column. `share` is its relative width."""

    title: str
    share: float
    right: bool = False


class PdfDocument:
    """A document written from top to bottom, with a header and footer on each page."""

    def __init__(self, letterhead: Letterhead, title: str, footer: str, stamps: Sequence[str]) -> None:
        self.page_width, self.page_height = (side * mm for side in page_mm(letterhead.paper))
        self.width = self.page_width - 2 * MARGIN
        self.bottom = self.page_height - _FOOTER
        self._letterhead, self._title, self._footer, self._stamps = letterhead, title, footer, stamps
        self._logo = ImageReader(BytesIO(letterhead.logo)) if letterhead.logo else None
        self._written: set[str] = set()
        self._headings = 0
        self.canvas = canvas = fonts.new_canvas(self.page_width, self.page_height)
        canvas.setTitle(fonts.printable(" ".join((*stamps, title))))
        canvas.setAuthor(fonts.printable(letterhead.company))
        canvas.setSubject(fonts.printable(footer))
        self.y = self._frame()

    def text(
        self, x: float, top: float, span: str | Span, size: float = 8, *, room: float = 0, align: float = 0
    ) -> float:
        """Draw one line and return its width. `align` is 0 to start at x, 0.5 to centre, 1 to end."""
        span = Span(span) if isinstance(span, str) else span
        text = fonts.shortened(fonts.printable(span.text), span.face, room / size) if room else span.text
        width = fonts.ems(text, span.face) * size
        if not text.isascii():
            self._written.add(text)
        self.canvas.setFillColor(span.colour)
        fonts.draw(self.canvas, x - width * align, self.page_height - top - size, text, span.face, size)
        return width

    def lines(self, cell: Cell, room: float, size: float, most: int = _MOST_ROWS) -> list[Span]:
        parts = [cell] if isinstance(cell, str | Span) else cell
        spans = (Span(part) if isinstance(part, str) else part for part in parts)
        rows = [
            Span(row, span.colour, span.face)
            for span in spans
            if span.text
            for row in fonts.wrapped(span.text, span.face, room / size, most, words=True)
        ]
        return rows if len(rows) <= most else [*rows[: most - 1], Span("…", MUTED)]

    def block(self, x: float, top: float, cell: Cell, room: float, size: float = 8, most: int = 9) -> float:
        """Draw wrapped text at a fixed position, and return its bottom edge."""
        for line in self.lines(cell, room, size, most):
            self.text(x, top, line, size)
            top += size * LEADING
        return top

    def box(self, x: float, top: float, width: float, height: float, fill: Color, radius: float = 0) -> None:
        self.canvas.setFillColor(fill)
        if radius:
            self.canvas.roundRect(x, self.page_height - top - height, width, height, radius, stroke=0, fill=1)
        else:
            self.canvas.rect(x, self.page_height - top - height, width, height, stroke=0, fill=1)

    def line(
        self, points: Iterable[tuple[float, float]], colour: Color = RULE, weight: float = 0.5, dash: int = 0
    ) -> None:
        path = " l ".join(f"{x:.2f} {self.page_height - top:.2f}" for x, top in points).replace(
            " l ", " m ", 1
        )
        if " m " in path:
            self.canvas.setStrokeColor(colour)
            self.canvas.addLiteral(f"q {weight} w 1 j [{dash or ''}] 0 d {path} l S Q")

    def rule(self, top: float, colour: Color = RULE, weight: float = 0.5) -> None:
        self.line(((MARGIN, top), (MARGIN + self.width, top)), colour, weight)

    def picture(self, image: ImageReader, x: float, top: float, width: float, height: float) -> float:
        """Draw an image as large as fits the box, and return its width."""
        across, down = image.getSize()
        scale = min(width / across, height / down)
        y = self.page_height - top - down * scale
        self.canvas.drawImage(image, x, y, across * scale, down * scale, mask="auto")
        return float(across * scale)

    def need(self, height: float) -> bool:
        """Start a new page unless this height still fits. True if it started one."""
        turned = self.y + height > self.bottom
        if turned:
            self.turn()
        return turned

    def turn(self) -> None:
        self._stamp()
        self.canvas.showPage()
        self.y = self._frame()

    def title(self, kind: str, name: str, about: str) -> None:
        self.text(MARGIN, self.y, Span(kind.upper(), ACCENT, Face.BOLD), 8.5)
        self.text(MARGIN, self.y + 14, Span(name, INK, Face.BOLD), 22, room=self.width)
        self.text(MARGIN, self.y + 45, Span(about, MUTED), 9, room=self.width)
        self.y += 68

    def heading(self, text: str, about: str = "", keep: float = 60) -> None:
        """Write a heading, on a new page unless `keep` points fit under it."""
        if self.y > _HEADER:
            self.y += 16
        self.need(24 + (22 if about else 0) + keep)
        self._headings += 1
        self.canvas.bookmarkHorizontal(f"heading{self._headings}", 0, self.page_height - self.y + 8)
        self.canvas.addOutlineEntry(text, f"heading{self._headings}")
        self.text(MARGIN, self.y, Span(text, ACCENT, Face.BOLD), 12.5, room=self.width)
        self.y += 19
        if about:
            self.paragraph(Span(about, MUTED))

    def paragraph(self, cell: Cell, size: float = 8) -> None:
        for line in self.lines(cell, self.width, size, 2000):
            self.need(size * LEADING)
            self.text(MARGIN, self.y, line, size)
            self.y += size * LEADING
        self.y += 5

    def table(
        self, columns: Sequence[PdfColumn], rows: Iterable[Sequence[Cell] | str], size: float = 7.5
    ) -> None:
        """Write a table. A row that is a string becomes a band across it."""
        scale = self.width / sum(column.share for column in columns)
        widths = [column.share * scale for column in columns]
        titles = [Span(column.title, MUTED, Face.BOLD) for column in columns]
        head = [self.lines(title, width - 8, size, 2) for title, width in zip(titles, widths, strict=True)]
        headed, band = False, ""
        for row in rows:
            if isinstance(row, str):
                band = row
                continue
            cells = [self.lines(cell, width - 8, size) for cell, width in zip(row, widths, strict=True)]
            height = _height(cells, size) + (16 if band else 0) + (0 if headed else _height(head, size))
            if self.need(height) or not headed:
                headed = True
                self._row(columns, widths, head, size)
                self.rule(self.y, INK, 0.7)
            if band:
                self.box(MARGIN, self.y + 0.4, self.width, 14.6, TINT)
                self.text(MARGIN + 4, self.y + 3, Span(band, ACCENT, Face.BOLD), size, room=self.width - 8)
                self.y, band = self.y + 15, ""
            self._row(columns, widths, cells, size)
            self.rule(self.y)
        self.y += 6

    def _row(
        self, columns: Sequence[PdfColumn], widths: list[float], cells: list[list[Span]], size: float
    ) -> None:
        x = float(MARGIN)
        for column, width, lines in zip(columns, widths, cells, strict=True):
            for at, line in enumerate(lines):
                edge = x + width - 4 if column.right else x + 4
                self.text(edge, self.y + _PAD + at * size * LEADING, line, size, align=column.right)
            x += width
        self.y += _height(cells, size)

    def _frame(self) -> float:
        x, right, half = float(MARGIN), MARGIN + self.width, self.width / 2
        if self._logo:
            x += self.picture(self._logo, x, 28, 110, 28) + 10
        self.text(x, 35, Span(self._letterhead.company, INK, Face.BOLD), 11, room=MARGIN + half + 30 - x)
        self.text(right, 37.5, Span(self._title, MUTED), 8.5, room=half - 40, align=1)
        self.rule(62, ACCENT, 1.2)
        foot = self.page_height - 38
        self.rule(foot - 5)
        x = MARGIN
        for stamp in self._stamps:
            x += self.text(x, foot, Span(stamp, BAD, Face.BOLD), 7) + 6
        self.text(x, foot, Span(self._footer, MUTED), 7, room=right - 60 - x)
        self.text(right - 9, foot, Span(f"Page {self.canvas.getPageNumber()} of ", MUTED), 7, align=1)
        self.canvas.doForm("pages")
        return _HEADER

    def _stamp(self) -> None:
        """Draw the watermark last, so that no panel hides it."""
        if self._stamps:
            canvas, text = self.canvas, " · ".join(self._stamps)
            size = min(120, 560 / fonts.ems(text, Face.BOLD))
            canvas.saveState()
            canvas.translate(self.page_width / 2, self.page_height / 2)
            canvas.rotate(50)
            canvas.setFillColor(BAD, alpha=0.06)
            fonts.draw(canvas, -fonts.ems(text, Face.BOLD) * size / 2, -size / 3, text, Face.BOLD, size)
            canvas.restoreState()

    def finish(self) -> tuple[bytes, list[str]]:
        """The PDF, and warnings of any text that could not be drawn."""
        pages = self.canvas.getPageNumber()
        self._stamp()
        self.canvas.showPage()
        self.canvas.beginForm("pages")
        self.text(MARGIN + self.width - 9, self.page_height - 38, Span(str(pages), MUTED), 7)
        self.canvas.endForm()
        return fonts.pdf_of(self.canvas), fonts.warnings_for(self._written)

    def badge(
        self, x: float, top: float, word: str, colour: Color, size: float = 7, align: float = 0
    ) -> float:
        width = fonts.ems(word, Face.BOLD) * size + size * 1.2
        self.box(x - width * align, top, width, size * 1.65, colour, 2)
        self.text(x - width * align + size * 0.6, top + size * 0.18, Span(word, white, Face.BOLD), size)
        return width


def _height(cells: Iterable[Sequence[Span]], size: float) -> float:
    return max(1, *map(len, cells)) * size * LEADING + 2 * _PAD
