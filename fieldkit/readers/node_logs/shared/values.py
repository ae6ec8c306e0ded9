"""Times, numbers and names as the tools print them."""

import re
from datetime import UTC, datetime
from decimal import Decimal

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
ISO_TIME = r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: ?(?:Z|[+-]\d\d:?\d\d))?"
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d):(?P<second>\d\d)(?: (?P<half>[AP]M))?(?: (?:[A-Z]{1,5}|[+-]\d{2,4}))?"
)
_DATES = (
    re.compile(rf"\w{{3}} (?P<month>\w{{3}}) +(?P<day>\d\d?) {_CLOCK} (?P<year>\d{{4}})"),
    re.compile(rf"\w{{3}},? +(?P<day>\d\d?) (?P<month>\w{{3}}) (?P<year>\d{{4}}) {_CLOCK}"),
)
NUMBER = r"-?\d{1,20}(?:\.\d{1,12})?"
_LEADING = re.compile(rf"x?({NUMBER})")


def moment(text: str) -> int | None:
    """Seconds since 1970. A zone given by name is ignored, since only differences on one node matter."""
    try:
        if re.fullmatch(ISO_TIME, text):
            when = datetime.fromisoformat(re.sub(r" (?=[Z+-])", "", text.replace("/", "-")))
            return int(when.replace(tzinfo=when.tzinfo or UTC).timestamp())
        for pattern in _DATES:
            if found := pattern.fullmatch(text):
                year, day, hour, minute, second = map(
                    int, found.group("year", "day", "hour", "minute", "second")
                )
                if found["half"]:
                    hour = hour % 12 + 12 * (found["half"] == "PM")
                month = _MONTHS.index(found["month"].lower()) + 1
                return int(datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp())
    except (ValueError, OverflowError):
        pass
    return None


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
