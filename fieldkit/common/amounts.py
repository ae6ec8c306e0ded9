"""Parses the data sizes, rates, durations and sums of money that estimates take."""

import re
import unicodedata
from decimal import Decimal

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number, short
from fieldkit.common.units import UNITS

_PREFIXES = "kmgtpe"
_SECONDS = {spelling: unit.size for spelling, unit in UNITS["s"].items()}
_AMOUNT = r"([\d.,' ]*\d)\s*"
_DATA = re.compile(rf"{_AMOUNT}(kilo|mega|giga|tera|peta|[kmgtpe]i?)?\s*(bytes?|bits?|b)?", re.IGNORECASE)


def size(typed: str) -> Decimal:
    """Parse a size into bytes. TB is 10^12 of them and TiB is 2^40. Bits must be spelt out."""
    amount, unit = _data(typed, _text(typed), "a size, such as 1 TB")
    return amount / 8 if unit.lower().startswith("bit") else amount


def rate(typed: str) -> Decimal:
    """Parse a rate into bytes a second. Gbps and Gb/s count bits, and GB/s counts bytes."""
    text, example = _text(typed), "a rate, such as 100 Gbps or 12 GB/s"
    found = re.fullmatch(r"(.*?)\s*(ps|/ ?s(?:ec)?|per second)", text, re.IGNORECASE)
    amount, unit = _data(typed, found[1] if found else text, example)
    if not found and unit.lower() in ("b", "byte", "bytes"):
        raise BadInput(f"{typed!r} is not {example}.")
    if found and found[2].lower() != "ps" and unit.lower() == "b" and (text.islower() and "/" in text):
        raise BadInput(f"{typed!r} could be bits or bytes. Write Gbps for bits or GB/s for bytes.")
    capitals = found and found[2] == "PS"  # GBPS is a link's speed in capitals
    return amount if unit.lower().startswith("byte") or (unit == "B" and not capitals) else amount / 8


def duration(typed: str) -> Decimal:
    """Parse a duration such as "15 min" or "1h30m" into seconds."""
    text = _text(typed).lower()
    parts = re.findall(rf"{_AMOUNT}([a-z]+)", text)
    if not parts or re.sub(rf"{_AMOUNT}[a-z]+", "", text).strip() or any(u not in _SECONDS for _, u in parts):
        raise BadInput(f"{typed!r} is not a duration, such as 15 min, 8 h, 3 days or 6 weeks.")
    return _positive(typed, sum((number(amount) * _SECONDS[unit] for amount, unit in parts), Decimal(0)))


def days(typed: str) -> tuple[Decimal, Decimal]:
    """Parse a range such as "4-16 weeks", or one duration, into days."""
    low, *rest = re.split(r"\s*(?:-|–|\bto\b)\s*", _text(typed), maxsplit=1)
    high = rest[0] if rest else low
    if not low[-1:].isalpha():
        low += "".join(re.findall(r"[a-zA-Z]+$", high))
    span = duration(low) / _SECONDS["day"], duration(high) / _SECONDS["day"]
    if span[0] > span[1]:
        raise BadInput(f"{typed!r} runs backwards. Put the shorter time first.")
    return span


def money(typed: str) -> tuple[Decimal, str]:
    """Parse a sum such as "$1.2M" or "250 000 EUR" into the amount and its currency."""
    found = re.fullmatch(
        rf"([$€£¥₹]|[A-Z]{{3}})?\s*{_AMOUNT}([kKmM])?\s*([$€£¥₹]|[A-Za-z]{{3}})?", _text(typed)
    )
    if not found:
        raise BadInput(f"{typed!r} is not an amount of money, such as 250k or $1.2M.")
    digits, scale = found[2], {"k": 1000, "m": 1_000_000}.get((found[3] or "").lower(), 1)
    # Money has no third decimal, so 250,000 and 250.000 are both thousands.
    grouped = re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*", digits) if scale == 1 else None
    amount = number(digits, decimal_comma=grouped[1] == "." if grouped else None)
    return amount * scale, (found[1] or found[4] or "").upper()


def bytes_text(amount: Decimal, per: str = "") -> str:
    """Format a number of bytes, such as "1.5 TB"."""
    power = min(max(amount.adjusted() // 3, 0), len(_PREFIXES))
    return f"{short(amount / 1000**power)} {' kMGTPE'[power].strip()}B{per}"


def _text(typed: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", typed[:100]).split())


def _data(typed: str, text: str, example: str) -> tuple[Decimal, str]:
    found = _DATA.fullmatch(text)
    if not found or not (found[2] or found[3]):
        raise BadInput(f"{typed!r} is not {example}.")
    prefix = (found[2] or "").lower()
    power = _PREFIXES.index(prefix[0]) + 1 if prefix else 0
    base = 1024 if len(prefix) == 2 else 1000
    return _positive(typed, number(found[1]) * base**power), found[3] or ""


def _positive(typed: str, value: Decimal) -> Decimal:
    if value <= 0:
        raise BadInput(f"{typed!r} must be above zero.")
    return value
