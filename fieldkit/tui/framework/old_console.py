"""Redraws every screen for the old Windows console: sixteen colours, and only the glyphs of its fonts."""

import os
import sys
from functools import lru_cache
from math import dist

from rich.color import Color as RichColor
from rich.color import ColorType
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter

from fieldkit.tui.theme import SIXTEEN

Rgb = tuple[int, int, int]
_BLACK, _WHITE = 0, 15
_LEAST_CONTRAST = 2.8
_ROUNDING = 4  # Textual's conversions can move a theme's colour this far


def filters(colour_system: str | None) -> list[LineFilter]:
    """The filters that this terminal needs. FIELDKIT_CONSOLE=old or modern overrules the guess."""
    forced = os.environ.get("FIELDKIT_CONSOLE", "").strip().lower()
    if forced == "modern" or (forced != "old" and not os.isatty(1)):
        return []
    old = forced == "old" or os.environ.get("TERM") == "linux" or _in_conhost()
    found: list[LineFilter] = [SafeGlyphs()] if old else []
    if (old or colour_system == "standard") and "NO_COLOR" not in os.environ:
        found.append(SixteenColours())
    return found


def _in_conhost() -> bool:
    """Other terminals have a hidden window of another class. WT_SESSION is often unset or inherited."""
    if sys.platform == "win32":
        import ctypes

        window, name = ctypes.windll.kernel32.GetConsoleWindow, ctypes.create_unicode_buffer(64)
        window.restype = ctypes.c_void_p
        ctypes.windll.user32.GetClassNameW(ctypes.c_void_p(window()), name, len(name))
        return name.value == "ConsoleWindowClass"
    return False


class SafeGlyphs(LineFilter):
    def __init__(self) -> None:
        from fieldkit.tui.framework.glyphs import stand_ins

        super().__init__()
        self._table = stand_ins()

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text.translate(self._table), style, control) for text, style, control in segments]


class SixteenColours(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            Segment(text, style and _in_sixteen(style, bool(text.strip("▀ "))), control)
            for text, style, control in segments
        ]


def _rgb(number: int) -> Rgb:
    """One of the sixteen, as Windows shows it by default."""
    return RichColor("", ColorType.WINDOWS, number).get_truecolor()


@lru_cache(4096)
def _number(colour: Rgb) -> int:
    """The theme's own choice for one of its colours. For any other, as in a photo, the nearest."""
    for code, number in SIXTEEN.items():
        if dist(Color.parse(code).rgb, colour) <= _ROUNDING:
            return number
    return min(range(16), key=lambda number: dist(_rgb(number), colour))


def _luminance(number: int) -> float:
    red, green, blue = (float((part / 255) ** 2.2) for part in _rgb(number))
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(one: int, other: int) -> float:
    """The contrast ratio of two of the sixteen colours, from 1 to 21."""
    dark, light = sorted(map(_luminance, (one, other)))
    return (light + 0.05) / (dark + 0.05)


@lru_cache(4096)
def _in_sixteen(style: Style, is_text: bool) -> Style:
    ink, ground = (_number(one.get_truecolor()) if one else None for one in (style.color, style.bgcolor))
    seen = is_text and style.color != style.bgcolor
    if seen and ink is not None and ground is not None and contrast(ink, ground) < _LEAST_CONTRAST:
        ink = _BLACK if contrast(_BLACK, ground) > contrast(_WHITE, ground) else _WHITE
    colour, behind = (None if one is None else RichColor.from_ansi(one) for one in (ink, ground))
    # The console shows bold as a brighter colour, which would turn a badge's black letters grey.
    return style + Style(color=colour, bgcolor=behind, bold=False)
