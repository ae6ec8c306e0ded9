"""Numbers and names as the tools print them."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

NUMBER = r"-?\d{1,20}(?:\.\d{1,12})?"
_LEADING = re.compile(rf"x?({NUMBER})")
_NOTHING = re.compile(r"|n/a|not supported|ok|good|normal|pass(ed)?|healthy|success|no (errors?|faults?)")
_NO = re.compile(r"0+(\.0+)?|0x0+|no|none|off|false|15e-255")
_YES = re.compile(r"1|yes|on|true|locked|detected|valid|ready")
_GOOD_NEWS = re.compile(r"\b(valid|ready|ok|good|healthy?|lock(ed)?|detect(ed)?|present|up)\b")
_BAD_NEWS = re.compile(r"\b(not|no|loss|lost)\b|fault|fail|err|alarm|warn")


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


def unread(fields: Iterable[tuple[str, str]], understood: re.Pattern[str]) -> list[str]:
    """The fields that are not understood and whose values are not plainly harmless, as `name: value`."""
    found = (
        f"{name[:60]}: {value[:60]}"
        for name, value in fields
        if not understood.fullmatch(name) and not is_harmless(name, value)
    )
    return list(dict.fromkeys(found))[:20]


def is_harmless(name: str, value: str) -> bool:
    """Whether a value, or each of a list, says that all is well: no to a fault, yes to "ready"."""
    name = name.lower()
    well = _YES if _GOOD_NEWS.search(name) and not _BAD_NEWS.search(name) else _NO
    parts = map(str.strip, value.lower().strip("[] ").split(","))
    return all(_NOTHING.fullmatch(part) or well.fullmatch(part) for part in parts)


def only_set(values: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out empty values, so that a sound output still equals the one that release 0.1 stored."""
    return {name: value for name, value in values.items() if value}


def short_host(host: str) -> str:
    name = host if re.fullmatch(r"[\d.]+", host) else host.partition(".")[0]
    return "" if name.lower() == "localhost" else name[:200]
