"""One layout, in millimetres from a label's top left corner, that PDF and ZPL both draw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fieldkit.common.errors import BadInput
from fieldkit.writers.labels.content import LabelBlock, LabelContent
from fieldkit.writers.labels.stock import Stock
from fieldkit.writers.pdf import qr
from fieldkit.writers.pdf.fonts import Face, ems, printable, shortened, wrapped

POINT = 25.4 / 72
SMALLEST = 5 * POINT
LEADING, ASCENT = 1.2, 0.95

_EASY = 7 * POINT  # optional lines go before the others are set smaller than this
_LARGEST = 15 * POINT
_MODULE_DOTS = 4  # the fewest for a thermal head
_MODULE_MM = 0.42  # the smallest for an office printer
_NARROWEST_TEXT = 12
_TAPE_DOTS_PER_MM = 180 / 25.4  # the coarser of Brother's two heads
_TAPE_DOTS, _TAPE_QUIET = 3, 3.5  # the least that 12 mm tape leaves: dots in a module, and blank modules
_TAPE_END = 2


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
    cut: bool = False  # some text was shortened
    left_off: bool = False  # its optional lines had no room


class _Fitted(NamedTuple):
    texts: list[LabelText]
    cut: bool
    left_off: bool


def lay_out(label: LabelContent, stock: Stock, dots_per_mm: float | None = None) -> Drawing:
    """Position a label's text and QR code on this stock."""
    height = stock.printable or stock.height
    if stock.shape == "tape":
        return _tape(label, stock, dots_per_mm or _TAPE_DOTS_PER_MM)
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
        count = qr.size(label.code)
        module = _module(count, width, height, dots_per_mm)
        side, quiet = count * module, qr.QUIET * module
        x = max(margin, quiet)
        left = x + side + quiet + 0.3
        if side + 2 * max(margin, quiet) > height or width - margin - left < _NARROWEST_TEXT:
            raise _no_room(width, height)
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
    return _placed(_fit(blocks, width - margin - left, height - 2 * margin), marks, left, height)


def _placed(fitted: _Fitted, marks: Sequence[Mark], left: float, height: float) -> Drawing:
    top = (height - max(text.top + text.height for text in fitted.texts)) / 2
    texts = (
        LabelText(text.x + left, text.top + top, text.text, text.face, text.size) for text in fitted.texts
    )
    return Drawing((*marks, *texts), fitted.cut, fitted.left_off)


def _no_room(width: float, height: float) -> BadInput:
    return BadInput(
        f"A label of {width:g} × {height:g} mm has no room for a QR that scans and its text. "
        "Use a larger stock or a finer printer, or set qr = false in the stock's file."
    )


def _tape(label: LabelContent, stock: Stock, dots_per_mm: float) -> Drawing:
    """Tape is long and low, so both ends share a line. Its unprinted edges are part of the quiet zone."""
    height, end = stock.height - 2 * stock.margin, max(stock.margin, _TAPE_END)
    marks: list[Mark] = []
    left = end
    if stock.qr:
        count = qr.size(label.code)
        dots = int(min(height / count, stock.height / (count + 2 * _TAPE_QUIET)) * dots_per_mm)
        module = dots / dots_per_mm
        x = max(end, qr.QUIET * module)
        left = x + (count + qr.QUIET) * module + 0.3
        if dots < _TAPE_DOTS or stock.width - end - left < _NARROWEST_TEXT:
            raise _no_room(stock.width, stock.height)
        marks.append(Code(x, (stock.height - count * module) / 2, label.code, module))
    width = stock.width - end - left
    blocks = [replace(block, lines=(" ".join(block.lines),)) for block in label.blocks]
    code = LabelText(0, 0, f"PRACTICE {label.code}" if label.practice else label.code, Face.MONO, SMALLEST)
    fitted = _fit(blocks, width, height)
    first = fitted.texts[0]
    if not blocks[0].tag and first.width + code.width + 1.5 <= width:
        fitted.texts.append(replace(code, x=width - code.width, top=ASCENT * (first.size - code.size)))
    else:
        fitted = _fit([*blocks, LabelBlock((code.text,), Face.MONO, 0.6)], width, height)
    return _placed(fitted, marks, left, stock.height)


def is_fine(drawing: Drawing, dots_per_mm: float) -> bool:
    """Whether its QR has fewer dots to a module than a thermal head should be given."""
    return any(
        isinstance(mark, Code) and round(mark.module * dots_per_mm) < _MODULE_DOTS for mark in drawing.marks
    )


def _module(count: int, width: float, height: float, dots_per_mm: float | None) -> float:
    roomy = min(height * 0.85, width * 0.36) / (count + 2 * qr.QUIET)
    if dots_per_mm is None:
        return max(_MODULE_MM, roomy)
    return max(_MODULE_DOTS, int(roomy * dots_per_mm)) / dots_per_mm


def _fit(blocks: Sequence[LabelBlock], width: float, height: float) -> _Fitted:
    """Set the largest type that fits. If none does, drop optional lines, and then shorten lines."""
    needed = [block for block in blocks if not block.optional]
    for chosen, floor in ((blocks, _EASY), (needed, SMALLEST)):
        size = min(_LARGEST, height / LEADING / sum(block.weight * len(block.lines) for block in chosen))
        while True:
            texts, cut = _stack(chosen, max(size, floor), width)
            if texts[-1].top + texts[-1].height <= height + 1e-6:
                return _Fitted(texts, cut, len(chosen) < len(blocks))
            if size <= floor:
                break
            size *= 0.94
    bare = [replace(block, weight=0) for block in needed]
    for rows in range(int(height / LEADING / SMALLEST), 0, -1):
        texts, cut = _stack(bare, SMALLEST, width, rows)
        if texts[-1].top + texts[-1].height <= height:
            return _Fitted(texts, cut, len(needed) < len(blocks))
    return _Fitted(
        [text for text in texts if text.top + text.height <= height], True, len(needed) < len(blocks)
    )


def _stack(
    blocks: Sequence[LabelBlock], base: float, width: float, most_rows: int = 99
) -> tuple[list[LabelText], bool]:
    """Set the blocks one under another. Also returns whether any line was shortened."""
    texts, cut = [], False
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
            rows = wrapped(line, block.face, room / size + 1e-6, 1 if block.optional else most_rows)
            cut = cut or "".join("".join(rows).split()) != "".join(printable(line).split())
            for row in rows:
                texts.append(LabelText(indent, top, row, block.face, size))
                top += LEADING * size
    return texts, cut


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
