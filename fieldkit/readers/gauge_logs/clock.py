"""Dates and times of day in a log, as seconds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

DAY = 86_400

_DATE = r"\d{1,4}([-./])(?:\d{1,2}|[a-z]{3})\2\d{1,4}|\d{1,2} [a-z]{3,9} \d{4}|[a-z]{3,9} \d{1,2},? \d{4}"
_STAMP = re.compile(
    rf"(?P<date>{_DATE})?(?:t|,? )?"
    r"(?:(?P<h>\d{1,3}):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d))?(?P<part>[.,]\d{1,9})? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zh>\d\d):?(?P<zm>\d\d)?)?)?",
    re.I | re.A,
)
_EITHER = ("%Y %m %d", "%d %b %Y", "%d %b %y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_ORDERS = (("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y"))


def has_date(text: str) -> bool:
    return bool((found := _STAMP.fullmatch(text)) and found["date"])


def has_time(text: str) -> bool:
    return bool((found := _STAMP.fullmatch(text)) and found["h"])


def in_two_parts(text: str) -> bool:
    """Such as 15:00, which is a time of day or minutes and seconds."""
    return bool(re.fullmatch(r"\d{1,3}:\d\d", text))


def _time_of_day(found: re.Match[str], minutes_first: bool) -> Decimal:
    if not found["h"]:
        return Decimal(0)  # a workbook gives midnight as a bare date
    first, second, part = int(found["h"]), int(found["m"]), Decimal((found["part"] or "0").replace(",", "."))
    if not found["s"] and (minutes_first or found["part"]):
        return first * 60 + second + part
    if found["half"]:
        first = first % 12 + 12 * (found["half"].lower() == "pm")
    zone = (int(found["zh"] or 0) * 60 + int(found["zm"] or 0)) * (-60 if found["sign"] == "-" else 60)
    return first * 3600 + second * 60 + int(found["s"] or 0) + part - zone


@lru_cache(maxsize=64)
def _midnight(date: str, order: tuple[str, ...]) -> int | None:
    for form in (*_EITHER, *(_ORDERS[0] if "." in date else order)):
        with suppress(ValueError):
            return int(datetime.strptime(re.sub(r"\W+", " ", date), form).replace(tzinfo=UTC).timestamp())
    return None


class NoClock(ValueError):
    def __init__(self, at: int) -> None:
        self.at = at


def seconds_of(texts: Sequence[str], *, minutes_first: bool = False) -> tuple[list[Decimal], bool]:
    """And whether they are Unix times, which they are not without dates, or with 03/11 alone."""
    times, dates = [], []
    for at, text in enumerate(texts):
        if not text or not (found := _STAMP.fullmatch(text)):
            raise NoClock(at)
        times.append(_time_of_day(found, minutes_first))
        dates.append(found["date"] or "")
    if not any(dates):
        days, rolled = 0, times[:1]
        for before, now in pairwise(times):
            days += before - now > DAY - 3600  # a longer step back is another session
            rolled.append(now + days * DAY)
        return rolled, False
    readings, bad = [], 0
    for order in _ORDERS:
        midnights = [_midnight(date, order) for date in dates]
        if None in midnights:
            bad = max(bad, midnights.index(None))
        else:
            readings.append([time + (day or 0) for time, day in zip(times, midnights, strict=True)])
    if not readings:
        raise NoClock(bad)
    # Across midnight, only one order of day and month runs on.
    spans = [max(one) - min(one) for one in readings]
    best = [one for one, span in zip(readings, spans, strict=True) if span == min(spans)]
    return best[0], best[0] == best[-1]
