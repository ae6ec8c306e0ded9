"""Parses dates and times: typed ones, and those in gauge logs, fibre tables and node logs."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate, pairwise

from fieldkit.common.errors import BadInput

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
ISO_TIME = r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: ?(?:Z|[+-]\d\d:?\d\d))?"

_DAY = 86_400
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DATE = r"\d{1,4}([-./])(?:\d{1,2}|[a-z]{3})\2\d{1,4}|\d{1,2} [a-z]{3,9} \d{4}|[a-z]{3,9} \d{1,2},? \d{4}"
_STAMP = re.compile(
    rf"(?P<date>{_DATE})?(?:t|,? )?"
    r"(?:(?P<h>\d{1,3}):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d))?(?P<part>[.,]\d{1,9})? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zh>\d\d):?(?P<zm>\d\d)?)?)?",
    re.I | re.A,
)
# As the `date` command prints it: "Tue Mar  3 10:00:00 CET 2026" or "Tue 03 Mar 2026 10:00:00 AM CET".
_DATE_COMMAND = re.compile(
    r"\w{3},? +(?:(\w{3}) +(\d\d?)|(\d\d? \w{3} \d{4})) (\d\d?:\d\d:\d\d(?: [AP]M)?)"
    r"(?: (?:[A-Z]{1,5}|[+-]\d{2,4}))?(?(1) (\d{4}))"
)


class BadTimestamp(ValueError):
    """The cell at index `at` of a column is not a date or time."""

    def __init__(self, at: int) -> None:
        self.at = at


def parse_day(text: str) -> date:
    """Parse a typed date. One that could be either of two days is refused."""
    typed = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", unicodedata.normalize("NFKC", text).lower()).strip()
    typed = re.sub(r"^([0-9]{4})([0-9]{2})([0-9]{2})$", r"\1-\2-\3", typed)
    days = (day_in_order(typed, order) for order in ("dmy", "mdy") if len(typed) < 40)
    found = sorted({day for day in days if day and 1990 <= day.year < 2200 and str(day.year) in typed})
    if len(found) > 1:
        raise BadInput(f"{text!r} could be {' or '.join(map(str, found))}. Write it as one of those.")
    if not found:
        raise BadInput(f"{text[:40]!r} is not a date. Write it as year-month-day, like 2026-03-14.")
    return found[0]


def parse_time(text: str) -> datetime:
    """Parse a typed date and time. It is in UTC unless it gives an offset."""
    with suppress(ValueError):
        time = datetime.fromisoformat(text.strip())
        return time.replace(tzinfo=time.tzinfo or UTC)
    found = _STAMP.fullmatch(text.strip())
    if not found or not found["date"] or int(found["h"] or 0) > 23 or (found["part"] and not found["s"]):
        raise BadInput(f"{text!r} is not a time. Write it like 2031-05-04 13:00, in UTC.")
    return _EPOCH + timedelta(seconds=_midnight(parse_day(found["date"])) + int(_time_of_day(found)))


def unix_time(text: str) -> int | None:
    """Parse a timestamp that a tool printed, into Unix seconds. None if the text is anything else."""
    if found := _DATE_COMMAND.fullmatch(text):
        # Its zone is ignored: nvidia-smi prints local time too, and only differences on one node matter.
        text = f"{found[3] or f'{found[2]} {found[1]} {found[5]}'} {found[4]}"
    elif re.fullmatch(ISO_TIME, text):
        text = text.replace("/", "-")
    else:
        return None
    with suppress(BadInput, OverflowError):
        return int(parse_time(text).timestamp())
    return None


def has_date(text: str) -> bool:
    """Whether a cell is a date, with or without a time."""
    return bool((found := _STAMP.fullmatch(text)) and found["date"])


def has_time(text: str) -> bool:
    """Whether a cell is a time, with or without a date."""
    return bool((found := _STAMP.fullmatch(text)) and found["h"])


def parse_column(texts: Sequence[str], *, minutes_first: bool = False) -> tuple[list[Decimal], bool]:
    """Parse a column of dates or times into seconds, and say whether those are Unix times.

    They are not if the column has no dates, or if it leaves the order of day and month open.
    """
    times, dates = [], []
    for at, text in enumerate(texts):
        if not text or not (found := _STAMP.fullmatch(text)):
            raise BadTimestamp(at)
        times.append(_time_of_day(found, minutes_first))
        dates.append(found["date"] or "")
    if len(set(dates)) == 1:  # none, or the day on which the log began
        times = _across_midnight(times)
    if not any(dates):
        return times, False
    readings, bad = [], 0
    usual = ("dmy",) if "." in dates[0] else ("dmy", "mdy")
    for order in (*usual, "mdy", "ymd"):
        days = [day_in_order(text, order) for text in dates]
        if None in days:
            bad = max(bad, days.index(None))
        else:
            stamps = [time + _midnight(day) for time, day in zip(times, days, strict=True) if day]
            readings.append((max(stamps) - min(stamps), order not in usual, stamps))
    if not readings:
        raise BadTimestamp(bad)
    # Across midnight, the wrong order jumps by a month or a year.
    least = min(one[:2] for one in readings)
    best = [one[2] for one in readings if one[:2] == least]
    return best[0], best[0] == best[-1] and not least[1]


def _across_midnight(times: Sequence[Decimal]) -> list[Decimal]:
    """Count on past midnight, or back past it in a log that has its newest row first."""
    steps = [now - before for before, now in pairwise(times)]
    way = -1 if sum(step < 0 for step in steps) > max(sum(step > 0 for step in steps), 1) else 1
    # A smaller step is a new session or a changed clock, not midnight.
    days = accumulate((way * (-way * step > _DAY - 3600) for step in steps), initial=0)
    return [time + day * _DAY for time, day in zip(times, days, strict=True)]


@lru_cache(maxsize=64)
def day_in_order(text: str, order: str) -> date | None:
    """`order` applies only where neither a leading year nor a month's name settles it."""
    parts = re.findall(r"[0-9]+|[^\W\d_]+", text.lower())
    with suppress(ValueError, OverflowError):
        first, second, _ = parts
        order = (
            "mdy" if first.isalpha() else "ymd" if len(first) == 4 else "dmy" if second.isalpha() else order
        )
        year, month, day = (parts[order.index(letter)] for letter in "ymd")
        century = 0 if len(year) == 4 else 1900 if int(year) > 68 else 2000
        if len(year) in (2, 4):
            month_number = int(month) if month.isdigit() else MONTHS.index(month[:3]) + 1
            return date(century + int(year), month_number, int(day))
    return None


def _midnight(day: date) -> int:
    return (day.toordinal() - _EPOCH.toordinal()) * _DAY


def _time_of_day(found: re.Match[str], minutes_first: bool = False) -> Decimal:
    if not found["h"]:
        return Decimal(0)  # a workbook gives midnight as a bare date
    first, second, part = int(found["h"]), int(found["m"]), Decimal((found["part"] or "0").replace(",", "."))
    if not found["s"] and (minutes_first or found["part"]):
        return first * 60 + second + part
    if found["half"]:
        first = first % 12 + 12 * (found["half"].lower() == "pm")
    zone = (int(found["zh"] or 0) * 60 + int(found["zm"] or 0)) * (-60 if found["sign"] == "-" else 60)
    return first * 3600 + second * 60 + int(found["s"] or 0) + part - zone
