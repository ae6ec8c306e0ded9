"""Styled text. Users' text goes through here, and so is never read as markup or as a terminal command."""

import re
from typing import Literal

from textual.content import Content
from textual.style import Style

from fieldkit.common.text import counted as counted

Tone = Literal["plain", "strong", "muted", "pass", "fail", "warn", "live", "accent"]
Text = str | Content

_STYLES: dict[Tone, str] = {
    "plain": "",
    "strong": "bold",
    "muted": "$muted",
    "pass": "$pass",
    "fail": "$fail",
    "warn": "$warn",
    "live": "$live",
    "accent": "$accent",
}
_WORDS: dict[Tone, tuple[str, ...]] = {
    "pass": ("pass", "passed", "signed", "moved", "accepted", "done"),
    "fail": ("fail", "failed", "conflict"),
    "warn": ("inconclusive", "marginal", "stale", "typed", "waived", "practice", "interrupted", "superseded"),
    "live": ("running", "in progress", "under way"),
    "accent": ("ready",),
}
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with a space for each control character."""
    return _CONTROLS.sub(" ", text)


def toned(text: Text, tone: Tone = "plain", *, bold: bool = False) -> Content:
    """The text in one of the theme's colours."""
    content = text if isinstance(text, Content) else Content(printable(text))
    style = f"bold {_STYLES[tone]}" if bold else _STYLES[tone]
    return content.stylize_before(style) if style else content


def tone_of(word: str) -> Tone:
    """The colour of a verdict or a state."""
    return next((tone for tone, words in _WORDS.items() if word.lower().replace("-", " ") in words), "muted")


def badge(word: str, tone: Tone | None = None) -> Content:
    """A word on a block of colour."""
    colour = _STYLES[tone or tone_of(word)]
    return toned(f" {word} ").stylize(f"bold $background on {colour if '$' in colour else '$foreground'}")


def tappable(text: Content, target: object) -> Content:
    """Mark text so that a tap on it finds `target` in `event.style.meta["tap"]`."""
    return text.stylize(Style.from_meta({"tap": target}))


def joined(*parts: Text, by: str = "  ") -> Content:
    """Join the parts that are not empty."""
    return Content(by).join(toned(part) for part in parts if part)


def fitted(text: Text, width: int, *, right: bool = False) -> Content:
    """One line of exactly this width."""
    line = toned(text)
    if "\n" in line.plain:
        line = Content(" ").join(line.split("\n"))
    if width <= 0:
        return Content()
    if line.cell_length > width:
        line = line.truncate(width, ellipsis=True)
    spare = width - line.cell_length
    return line.pad_left(spare) if right else line.pad_right(spare)


def tail(name: str, width: int) -> str:
    """Shorten a name from its start, since the names of trunks and hosts differ at their ends."""
    return name if len(name) <= width else f"…{name[1 - width :]}"


def spread(left: Text, right: Text, width: int) -> Content:
    """One line with a part at each end. The left one gives way."""
    end = toned(right)
    return fitted(left, width - end.cell_length - 1) + " " + end if end else fitted(left, width)
