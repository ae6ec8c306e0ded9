"""Test codes in the form of a label's ID. They have no punctuation, so they cannot pass a scanner today."""

from fieldkit.rules.records.ids import id_in
from fieldkit.rules.records.keyboards import wrong_layout

# Stored reports hold these two, and are replayed against them.
EARLIER_SCREEN, EARLIER_LABEL = "$CYZAQWM014579", "$CZYQAMW975410"
EARLIER = (EARLIER_SCREEN, EARLIER_LABEL)
SMALL_LABEL = "$CWMYZQA751094"  # for stock with room for only the smallest QR
ALL = (*EARLIER, SMALL_LABEL)
_ALIKE = 4  # characters in their places


def layout_of(typed: str, code: str) -> str:
    return wrong_layout(typed, lambda permanent: permanent == id_in(code))


def resembles(typed: str, code: str) -> bool:
    alike = sum(a == b for a, b in zip(reversed(typed.upper()), reversed(code), strict=False))
    return len(typed) <= 2 * len(code) and (alike >= _ALIKE or bool(layout_of(typed, code)))


def is_one(typed: str, besides: tuple[str, ...]) -> bool:
    """Whether a scan is of any other short code than these, in any layout."""
    codes = (code for code in ALL if code not in besides)
    return any(id_in(typed[-len(code) :]) == id_in(code) or layout_of(typed, code) for code in codes)
