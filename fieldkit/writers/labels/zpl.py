"""Labels as ZPL II.

Text and codes go as bitmaps. So the print matches the PDF in any script, whatever fonts the printer has,
and no character of a user's text can become a printer command.
"""

import math
from functools import lru_cache

from PIL import Image, ImageDraw, ImageFont
from reportlab.pdfbase.ttfonts import TTFont

from fieldkit.common.errors import BadInput
from fieldkit.writers.labels.layout import ASCENT, LEADING, Code, Drawing, LabelBar, LabelText
from fieldkit.writers.labels.stock import Stock
from fieldkit.writers.pdf import fonts, qr

DOTS_PER_MM = {203: 8.0, 300: 300 / 25.4}

_BLEED = 2  # dots beside a glyph's cell, for the strokes that overhang it


def dots_per_mm(dpi: int) -> float:
    """The dot density of a supported printer resolution."""
    if dpi not in DOTS_PER_MM:
        raise BadInput(f"ZPL is made for 203 or 300 dpi, not {dpi}. The printer's rating plate says which.")
    return DOTS_PER_MM[dpi]


def to_zpl(drawing: Drawing, stock: Stock, dpi: int, offset: tuple[float, float] = (0, 0)) -> bytes:
    """Draw one label as ZPL. Join the results for a batch."""
    scale = dots_per_mm(dpi)
    lines = [f"^XA^CI28^PW{round(stock.width * scale)}^LL{round(stock.height * scale)}^LH0,0"]
    for mark in drawing.marks:
        x, y = round((mark.x + offset[0]) * scale), round((mark.top + offset[1]) * scale)
        match mark:
            case LabelText():
                x, field = x - _BLEED, _text(mark.text, mark.face, math.floor(mark.size * scale * 4) / 4)
            case Code():
                field = _code(mark.payload, round(mark.module * scale))
            case LabelBar():
                width, height = round(mark.width * scale), round(mark.height * scale)
                field = f"^GB{width},{height},{min(width, height)}"
        if min(x, y) < 0:
            raise BadInput(
                "The offset moves the print off the label. Use a smaller one, "
                "or set the label's left position and top on the printer."
            )
        lines.append(f"^FO{x},{y}{field}^FS")
    return "\n".join((*lines, "^XZ\n")).encode("ascii")


@lru_cache(maxsize=4)
def _code(payload: str, module: int) -> str:
    rows = qr.modules(payload)
    size = math.ceil(len(rows) * module / 8)
    stretched = ("".join(bit * module for bit in row).ljust(size * 8, "0") for row in rows)
    return _graphic(b"".join(int(row, 2).to_bytes(size) * module for row in stretched), size)


@lru_cache(maxsize=1024)
def _text(text: str, face: fonts.Face, size: float) -> str:
    line = Image.new("1", (math.ceil(fonts.ems(text, face) * size) + 2 * _BLEED, math.ceil(LEADING * size)))
    x = 0.0
    for font, part in fonts.runs(text, face):
        for char in part:
            glyph, advance = _glyph(font, char, size)
            line.paste(1, (round(x), 0), glyph)
            x += advance
    return _graphic(line.tobytes(), math.ceil(line.width / 8))


@lru_cache(maxsize=8192)
def _glyph(font: TTFont, char: str, size: float) -> tuple[Image.Image, float]:
    advance = font.stringWidth(char, size)
    cell = Image.new("1", (math.ceil(advance) + 2 * _BLEED, math.ceil(LEADING * size)))
    outlines = _outlines(str(font.face.filename), size)
    ImageDraw.Draw(cell).text((_BLEED, round(ASCENT * size)), char, 1, outlines, anchor="ls")
    return cell, advance


@lru_cache(maxsize=64)
def _outlines(path: str, size: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def _graphic(bits: bytes, row_bytes: int) -> str:
    """Hexadecimal rows, in which "," blanks the rest of a row and ":" repeats the row before."""
    packed, last = [], ""
    for row in bits.hex(" ", row_bytes).upper().split():
        inked = row.rstrip("0")
        inked += "0" * (len(inked) % 2)
        packed.append(":" if row == last else row if inked == row else inked + ",")
        last = row
    return f"^GFA,{len(bits)},{len(bits)},{row_bytes},{''.join(packed)}"
