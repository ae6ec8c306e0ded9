"""Parses, rounds and formats Decimals. In floats 4.4 - 4.3 exceeds 0.1 and 4.5 - 4.4 does not."""

import re
import unicodedata
from decimal import ROUND_HALF_UP, Decimal

from fieldkit.common.errors import BadInput

MBAR = Decimal("0.001")
HUNDREDTH_MM = Decimal("0.01")
LARGEST = Decimal(10) ** 15

_PLAIN = re.compile(r"[+-]?([0-9]{1,15}(\.[0-9]{0,30})?|\.[0-9]{1,30})([eE][+-]?[0-9]{1,2})?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


def number(text: str, *, decimal_comma: bool | None = None) -> Decimal:
    """Parse a number as people type it.

    `decimal_comma` says how the rest of the file writes numbers. Without it "1,250" is refused,
    since it could be either 1.25 or 1250.
    """
    typed = unicodedata.normalize("NFKC", text).strip().replace("\N{MINUS SIGN}", "-")
    typed = re.sub(r"(?<=\d)[ '’](?=\d{3}(\D|$))", "", typed)
    if "," in typed and "." in typed:
        decimal_comma = typed.rindex(",") > typed.rindex(".")
    elif decimal_comma is None and _MAYBE_THOUSANDS.fullmatch(typed):
        plain, fraction = typed.replace(",", ""), typed.replace(",", ".")
        raise BadInput(f"{text!r} could be {plain} or {fraction}. Write it as one of those.")
    grouping = "." if decimal_comma else ","
    mark = re.escape(grouping)
    if decimal_comma is not None and re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}({mark}\d{{3}})+([.,]\d*)?", typed):
        typed = typed.replace(grouping, "")
    typed = typed.replace(",", ".")
    if not _PLAIN.fullmatch(typed) or abs(Decimal(typed)) >= LARGEST:
        raise BadInput(f"{text[:40]!r} is not a number. Write it like 4.5.")
    return Decimal(typed)


def rounded(value: Decimal, resolution: Decimal) -> Decimal:
    """Round half up to the given resolution."""
    result = value.quantize(resolution, ROUND_HALF_UP)
    return result if result else abs(result)  # never "-0.00"


def plain(value: Decimal) -> str:
    """Format a number without an exponent or trailing zeros."""
    return format(value.normalize() + 0, "f")


def tenths(value: Decimal) -> str:
    """Format a number with at most one decimal place."""
    return f"{value:.1f}".removesuffix(".0")


def short(value: Decimal) -> str:
    """Format a number with at most two decimal places, or one from 100 up."""
    return tenths(value) if value >= 100 else plain(rounded(value, Decimal("0.01")))
