"""Draws a code as a QR: in a terminal's half blocks, or as a PNG."""

import io
from itertools import zip_longest
from typing import Any

import qrcode
from qrcode.util import BIT_LIMIT_TABLE

_LEVEL = qrcode.ERROR_CORRECT_L  # a screen is not torn or stained, and room is short
_BORDER = 2  # modules; the standard's 4 would not fit 24 rows
_BLOCKS = {(False, False): " ", (True, False): "▀", (False, True): "▄", (True, True): "█"}
_HEADER_BITS = 17
_RUN = 20  # capitals and digits in a row, to be worth a mode of their own


def capacity(columns: int, rows: int) -> int:
    """How many capitals and digits a QR of this many terminal cells holds."""
    version = max(min((min(columns, rows * 2) - 2 * _BORDER - 17) // 4, 40), 1)
    return int((BIT_LIMIT_TABLE[_LEVEL][version] - _HEADER_BITS) // 11 * 2)


def _made(text: str, border: int, mixed: bool = False) -> "qrcode.QRCode[Any]":
    code = qrcode.QRCode(error_correction=_LEVEL, border=border, box_size=8)
    code.add_data(text, optimize=_RUN if mixed else 0)
    return code


def blocks(text: str, *, mixed: bool = False) -> list[str]:
    """Rows of text, to show in black on white. `mixed` keeps it small if a few characters need a byte."""
    matrix = _made(text, _BORDER, mixed).get_matrix()
    pairs = zip_longest(matrix[::2], matrix[1::2], fillvalue=[False] * len(matrix))
    return ["".join(_BLOCKS[cell] for cell in zip(upper, lower, strict=True)) for upper, lower in pairs]


def png(texts: list[str]) -> bytes:
    """One picture with a QR for each text, three to a row."""
    from PIL import Image

    pictures = [_made(text, 4).make_image().get_image() for text in texts]
    side, across = max(one.width for one in pictures), min(len(pictures), 3)
    sheet = Image.new("1", (side * across, side * -(-len(pictures) // across)), 1)
    for place, picture in enumerate(pictures):
        sheet.paste(picture, (place % across * side, place // across * side))
    sheet.save(content := io.BytesIO(), "PNG")
    return content.getvalue()
