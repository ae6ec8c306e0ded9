"""A fibre's result in a few characters. Each kind has its own shape as well as its colour."""

import re
from collections.abc import Sequence

from textual.content import Content

from fieldkit.rules.steps.fibre.loss import DOUBTED, FAILED, MISSING, PASSED, UNUSED, is_marginal
from fieldkit.rules.steps.fibre.trace import decibels
from fieldkit.tui.kit import Tone, toned

UNTESTED = " "
WORDS = {PASSED: "PASS", FAILED: "FAIL", DOUBTED: "NOT MEASURABLE", MISSING: "MISSING", UNUSED: "UNUSED"}
TONES: dict[str, Tone] = {
    PASSED: "pass",
    FAILED: "fail",
    DOUBTED: "warn",
    MISSING: "warn",
    UNUSED: "muted",
    UNTESTED: "muted",
}
SIGNS = {PASSED: "✓", FAILED: "×", DOUBTED: "?", MISSING: "○", UNUSED: "–", UNTESTED: "·"}
WIDTH = 4


def short(loss: int) -> str:
    """A loss in four characters. Below 1 dB every digit is kept, since .750 passes and .751 does not."""
    text = decibels(loss)
    return re.sub(r"^(-?)0\.", r"\1.", text)[:WIDTH]


def cell(letter: str, loss: int | None, limit: int, width: int = WIDTH, *, faded: bool = False) -> Content:
    """One fibre's result, for the grid."""
    numeric = (
        loss is not None and width >= WIDTH and (letter == PASSED or (letter == FAILED and loss > limit))
    )
    sign = "none" if letter == MISSING and width >= WIDTH else SIGNS[letter]
    text = (short(loss or 0) if numeric else sign).center(min(width, WIDTH))
    if faded or letter in (UNUSED, UNTESTED):
        return toned(text, "muted")
    if letter == PASSED:
        return toned(text, "warn" if is_marginal(loss or 0, limit) else "pass")
    return toned(text).stylize(f"bold $background on ${TONES[letter]}")


def without_prefix(names: Sequence[str]) -> list[str]:
    """The names without their common start: T01 and T02 for A01-T01 and A01-T02."""
    first = min(names, key=len, default="")
    cuts = (found.end() for found in re.finditer(r"[\W_]+(?=\w)", first))
    cut = max((at for at in cuts if all(name.startswith(first[:at]) for name in names)), default=0)
    return [name[cut:] for name in names]
