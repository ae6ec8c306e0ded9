"""Measures and draws text in the bundled fonts, with system fonts for other scripts."""

import os
import struct
import unicodedata
from collections.abc import Iterable
from enum import StrEnum
from functools import cache, lru_cache
from io import BytesIO
from itertools import groupby
from pathlib import Path

from reportlab import rl_config
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFError, TTFont, TTFontFile
from reportlab.pdfgen.canvas import Canvas

from fieldkit.common.text import some
from fieldkit.files import asset

rl_config.useA85 = 0  # streams stay binary: encoding them as text is slow, and a quarter larger

STAND_IN = "\N{REPLACEMENT CHARACTER}"

# Tried first, since each covers Chinese, Japanese or Korean and has outlines that a PDF can embed.
_WIDE = ("wqy", "droidsansfallback", "msyh", "arial unicode", "yugoth", "msgothic", "malgun", "simsun")
# Scripts whose letters join or reorder. They are drawn letter by letter, left to right.
_SHAPED = range(0x0590, 0x0E00)


class Face(StrEnum):
    """The bundled fonts."""

    REGULAR = "DejaVuSansCondensed"
    BOLD = "DejaVuSansCondensed-Bold"
    MONO = "DejaVuSansMono"


@cache
def _load(name: str, path: Path) -> TTFont:
    font = TTFont(name, str(path))
    pdfmetrics.registerFont(font)
    return font


def bundled(face: Face) -> TTFont:
    """Load a bundled font."""
    return _load(face.value, _bundled_path(face))


@cache
def _bundled_path(face: Face) -> Path:
    return asset("fonts", f"{face}.ttf")


@cache
def _system_fonts() -> list[Path]:
    home = Path(os.path.expanduser("~"))
    folders = [
        *map(Path, ("/usr/share/fonts", "/usr/local/share/fonts", "/Library/Fonts", "/System/Library/Fonts")),
        *(home / folder for folder in (".fonts", ".local/share/fonts", "Library/Fonts")),
        Path(os.environ.get("WINDIR", "C:/Windows"), "Fonts"),
        home / "AppData/Local/Microsoft/Windows/Fonts",
    ]
    found = [path for folder in folders for path in folder.rglob("*.[tT][tT][fFcC]")]
    return sorted(found, key=lambda path: (not path.name.lower().startswith(_WIDE), path))


@cache
def _coverage(path: Path) -> frozenset[int]:
    try:
        return frozenset(code for code, glyph in TTFontFile(str(path)).charToGlyph.items() if glyph)
    except (TTFError, OSError, struct.error, LookupError, ValueError):
        return frozenset()  # PostScript outlines, a colour font, or one that forbids embedding


@lru_cache(maxsize=65536)
def _font_for(char: str, face: Face) -> TTFont | None:
    for font in map(bundled, (face, Face.REGULAR)):
        if font.face.charToGlyph.get(ord(char)):
            return font
    for place, path in enumerate(_system_fonts()):
        if ord(char) in _coverage(path):
            return _load(f"System{place}", path)
    return None


def printable(text: str) -> str:
    """Make text one line, with accents composed and control characters removed."""
    if not (text.isascii() and text.isprintable()):
        text = " ".join(unicodedata.normalize("NFC", text).split())
        text = "".join(char for char in text if unicodedata.category(char) not in ("Cc", "Cf", "Cs"))
    return text


def runs(text: str, face: Face) -> list[tuple[TTFont, str]]:
    """Split text where its font changes. A character that no font has is drawn as a stand-in."""
    text = printable(text)
    if text.isascii():
        return [(bundled(face), text)]
    drawn = (char if _font_for(char, face) else STAND_IN for char in text)
    return [
        (font or bundled(face), "".join(chars))
        for font, chars in groupby(drawn, lambda char: _font_for(char, face))
    ]


@lru_cache(maxsize=16384)
def ems(text: str, face: Face) -> float:
    """The width of text at size 1."""
    return sum(font.stringWidth(part, 1) for font, part in runs(text, face))


def _fitting(text: str, face: Face, room: float) -> int:
    """How many of its characters fit."""
    if len(text) < 200 and ems(text, face) <= room:
        return len(text)
    for at, char in enumerate(text):
        room -= ems(char, face)
        if room < 0:
            return at
    return len(text)


def shortened(text: str, face: Face, most_ems: float) -> str:
    """Cut text to a width, ending it with an ellipsis."""
    if _fitting(text, face, most_ems) == len(text):
        return text
    return text[: _fitting(text, face, most_ems - ems("…", face))].rstrip() + "…"


def wrapped(line: str, face: Face, room: float, most: int, *, words: bool = False) -> list[str]:
    """Wrap a line into at most `most` rows, breaking after a space or separator where possible.

    With `words`, a row is left short if that keeps the next word whole.
    """
    rows: list[str] = []
    line = printable(line)
    while len(rows) < most - 1 and (fits := _fitting(line, face, room)) < len(line):
        if line.endswith(" /"):  # a cable's near end. Its slash must not get a row to itself
            fits = min(fits, max(len(line) - 3, 0))
        space = line.rfind(" ", 0, fits + 1) + 1
        separator = max(line.rfind(mark, 0, fits) for mark in "-:./_") + 1
        end = next((at for at in (space, separator) if at > fits * 0.6), max(1, fits))
        if words and space and end == fits and ems(line[space : space + 200].partition(" ")[0], face) <= room:
            end = space
        rows.append(line[:end].rstrip())
        line = line[end:].lstrip()
    if _fitting(line, face, room) < len(line):
        # The end of an identifier is its port, which is what tells neighbours apart.
        tail = shortened(line[::-1], face, room / 2)[::-1].removeprefix("…")
        line = shortened(line, face, room - ems(tail, face)) + tail
    return [*rows, line]


def new_canvas(width: float, height: float) -> Canvas:
    """Make a canvas that starts in a bundled font, so that every font in the PDF is embedded."""
    font = bundled(Face.REGULAR).fontName
    canvas = Canvas(BytesIO(), (width, height), initialFontName=font)  # type: ignore[arg-type]
    canvas.setCreator("fieldkit")
    return canvas


def pdf_of(canvas: Canvas) -> bytes:
    """Finish a canvas and return its bytes."""
    return bytes(canvas.getpdfdata())  # type: ignore[no-untyped-call]


def draw(canvas: Canvas, x: float, y: float, text: str, face: Face, size: float) -> None:
    """Draw text, switching font for characters that the face lacks."""
    line = canvas.beginText(x, y)
    for font, part in runs(text, face):
        line.setFont(font.fontName, size)
        line.textOut(part)
    canvas.drawText(line)


def warnings_for(texts: Iterable[str]) -> list[str]:
    """Warn of characters that cannot be printed properly."""
    chars = sorted({char for text in texts if not text.isascii() for char in printable(text)})
    missing = [char for char in chars if not _font_for(char, Face.REGULAR)]
    warnings = []
    if missing:
        named = some((f"{char} (U+{ord(char):04X})" for char in missing), 8)
        warnings.append(
            f"No font on this computer has {named}, so {STAND_IN} is printed instead. "
            "Install a TrueType font for that script and print again."
        )
    if any(ord(char) in _SHAPED for char in chars):
        warnings.append(
            "Arabic, Hebrew and Indic text is printed letter by letter from left to right. "
            "Check that it can be read, or use Latin names."
        )
    return warnings
