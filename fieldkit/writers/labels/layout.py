"""One layout, in millimetres from a label's top left corner, that PDF and ZPL both draw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fieldkit.common.errors import BadInput
from fieldkit.writers.labels.content import LabelBlock, LabelContent
from fieldkit.writers.labels.stock import Stock
from fieldkit.writers.pdf import qr
from fieldkit.writers.pdf.fonts import Face, ems, shortened, wrapped

POINT = 25.4 / 72
SMALLEST = 5 * POINT
LEADING, ASCENT = 1.2, 0.95

_EASY = 7 * POINT  # optional lines go before the others are set smaller than this
_LARGEST = 15 * POINT
_MODULE_DOTS = 4  # the fewest for a thermal head
_MODULE_MM = 0.42  # the smallest for an office printer
_NARROWEST_TEXT = 12


@dataclass(frozen=True)
class LabelText:
    """One positioned line of text."""

    x: float
    top: float
    text: str
    face: Face
    size: float

    @property
    def width(self) -> float:
        return ems(self.text, self.face) * self.size

    @property
    def height(self) -> float:
        return LEADING * self.size


@dataclass(frozen=True)
class Code:
    """A positioned QR code."""

    x: float
    top: float
    payload: str
    module: float


@dataclass(frozen=True)
class LabelBar:
    """A filled rectangle."""

    x: float
    top: float
    width: float
    height: float


Mark = LabelText | Code | LabelBar


@dataclass(frozen=True)
class Drawing:
    """Everything to draw on one label."""

    marks: tuple[Mark, ...]
    cut: bool = False  # some text did not fit at the smallest size


def lay_out(label: LabelContent, stock: Stock, dots_per_mm: float | None = None) -> Drawing:
    """Position a label's text and QR code on this stock."""
    height = stock.printable or stock.height
    if stock.shape != "flag":
        return _panel(label, stock, stock.width, height, dots_per_mm)
    # The middle goes round the cable. A hose too thick for a flag gets the widest middle there is room for.
    middle = min(math.pi * label.diameter_mm + 2, stock.width / 4)
    width = (stock.width - middle) / 2
    panel = _panel(label, stock, width, height, dots_per_mm)
    copies = (replace(mark, x=mark.x + width + middle) for mark in panel.marks)
    return replace(panel, marks=(*panel.marks, *copies))


def _panel(
    label: LabelContent, stock: Stock, width: float, height: float, dots_per_mm: float | None
) -> Drawing:
    margin = left = stock.margin
    marks: list[Mark] = []
    blocks = list(label.blocks)
    if stock.qr:
        count = qr.size(len(label.code))
        module = _module(count, width, height, dots_per_mm)
        side, quiet = count * module, qr.QUIET * module
        x = max(margin, quiet)
        left = x + side + quiet + 0.3
        if side + 2 * max(margin, quiet) > height or width - margin - left < _NARROWEST_TEXT:
            raise BadInput(
                f"A label of {width:g} × {height:g} mm has no room for a QR that scans and its text. "
                "Use a larger stock or a finer printer, or set qr = false in the stock's file."
            )
        size = max(SMALLEST, side / ems(label.code, Face.MONO))
        caption = LabelText(0, 0, label.code, Face.MONO, size)
        indent = x + (side - caption.width) / 2
        below = quiet + caption.height
        captioned = indent >= margin and max(margin, quiet) + side + below + margin <= height
        top = max(margin, quiet, (height - side - (below if captioned else 0)) / 2)
        marks.append(Code(x, top, label.code, module))
        if captioned:
            marks.append(replace(caption, x=indent, top=top + side + quiet))
    if len(marks) < 2:
        blocks.append(LabelBlock((label.code,), Face.MONO, 0.6))
    if label.practice:
        blocks.insert(0, LabelBlock(("PRACTICE",), Face.BOLD, 0.6))
    texts, cut = _fit(blocks, width - margin - left, height - 2 * margin)
    top = (height - texts[-1].top - texts[-1].height) / 2
    marks += (LabelText(text.x + left, text.top + top, text.text, text.face, text.size) for text in texts)
    return Drawing(tuple(marks), cut)


def _module(count: int, width: float, height: float, dots_per_mm: float | None) -> float:
    roomy = min(height * 0.85, width * 0.36) / (count + 2 * qr.QUIET)
    if dots_per_mm is None:
        return max(_MODULE_MM, roomy)
    return max(_MODULE_DOTS, int(roomy * dots_per_mm)) / dots_per_mm


def _fit(blocks: Sequence[LabelBlock], width: float, height: float) -> tuple[list[LabelText], bool]:
    """Set the largest type that fits. If none does, drop optional lines, and then shorten lines."""
    needed = [block for block in blocks if not block.optional]
    for chosen, floor in ((blocks, _EASY), (needed, SMALLEST)):
        size = min(_LARGEST, height / LEADING / sum(block.weight * len(block.lines) for block in chosen))
        while True:
            texts = _stack(chosen, max(size, floor), width)
            if texts[-1].top + texts[-1].height <= height + 1e-6:
                return texts, False
            if size <= floor:
                break
            size *= 0.94
    bare = [replace(block, weight=0) for block in needed]
    for rows in range(int(height / LEADING / SMALLEST), 0, -1):
        texts = _stack(bare, SMALLEST, width, rows)
        if texts[-1].top + texts[-1].height <= height:
            return texts, any("…" in text.text for text in texts)
    return [text for text in texts if text.top + text.height <= height], True


def _stack(blocks: Sequence[LabelBlock], base: float, width: float, most_rows: int = 99) -> list[LabelText]:
    texts = []
    top = 0.0
    tag_size = max(SMALLEST, base * 0.55)
    for block in blocks:
        indent = ems("NEW ", Face.REGULAR) * tag_size if block.tag else 0
        room = width - indent
        wanted = base * block.weight
        widest = max(ems(line, block.face) for line in block.lines) or 1
        size = max(SMALLEST, 0.55 * wanted, min(wanted, room / widest))
        if block.tag:
            texts.append(
                LabelText(0, top + ASCENT * max(0, size - tag_size), block.tag, Face.REGULAR, tag_size)
            )
        for line in block.lines:
            for row in wrapped(line, block.face, room / size + 1e-6, 1 if block.optional else most_rows):
                texts.append(LabelText(indent, top, row, block.face, size))
                top += LEADING * size
    return texts


def calibration(stock: Stock, place: int) -> Drawing:
    """A test label, with a frame, a centre cross and a bar to measure."""
    width, height, inset, line = stock.width, stock.printable or stock.height, 2, 0.25
    inner_width, inner_height = width - 2 * inset, height - 2 * inset
    ruler = 10 * max(1, int(inner_width - 2) // 10) if inner_width >= 12 else 5
    note = shortened(
        f"{place}  Frame: {inset} mm in. Bar: {ruler} mm.", Face.REGULAR, (inner_width - 2) / SMALLEST
    )
    marks = (
        LabelBar(inset, inset, inner_width, line),
        LabelBar(inset, height - inset - line, inner_width, line),
        LabelBar(inset, inset, line, inner_height),
        LabelBar(width - inset - line, inset, line, inner_height),
        LabelBar(width / 2 - 2, (height - line) / 2, 4, line),
        LabelBar((width - line) / 2, height / 2 - 2, line, 4),
        LabelBar((width - ruler) / 2, height - inset - 2, ruler, 0.75),
        LabelText(inset + 1, inset + 0.6, note, Face.REGULAR, SMALLEST),
    )
    return Drawing(marks)
