"""Numbers and names as the tools print them."""

import re
from decimal import Decimal

NUMBER = r"-?\d{1,20}(?:\.\d{1,12})?"
_LEADING = re.compile(rf"x?({NUMBER})")


def amount(text: str | None) -> Decimal | None:
    """The number that a value such as "27 C" or "16x" begins with. N/A is unknown, never zero."""
    found = _LEADING.match(text or "")
    return Decimal(found[1]) if found else None


def whole(text: str | None) -> int | None:
    value = amount(text)
    return None if value is None else int(value)


def known(text: str | None) -> str | None:
    value = (text or "").strip()
    unknown = ("", "n/a", "unknown", "unknown!", "unknown error", "not supported", "insufficient permissions")
    return None if value.strip("[]").lower() in unknown else value[:200]


def first(pattern: str, text: str) -> str | None:
    found = re.search(pattern, text, re.MULTILINE)
    return found[1] if found else None


def pairs(text: str) -> dict[str, str]:
    """The `name : value` lines. Of two with one name the first counts."""
    found: dict[str, str] = {}
    for line in text.split("\n"):
        name, colon, value = line.partition(":")
        if colon:
            found.setdefault(" ".join(name.split()), value.strip())
    return found


def short_host(host: str) -> str:
    name = host if re.fullmatch(r"[\d.]+", host) else host.partition(".")[0]
    return "" if name.lower() == "localhost" else name[:200]
