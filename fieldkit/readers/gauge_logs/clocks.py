"""Respells the dates and times that loggers write, in the forms that `common.dates` parses."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from fieldkit.common.dates import has_time
from fieldkit.readers.gauge_logs.titles import LogRole, quantity, unit_in, words_of

_TIME = r"\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[ap]m)?"
_YMD = r"(20\d\d)([01]\d)([0-3]\d)"
_SPELLINGS = [
    (re.compile(pattern, re.I), usual)
    for pattern, usual in (
        (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", ""),
        (r"(?<=\d) ?([ap])\. ?m\.?", r" \1m"),
        (r"^(\d{4})年(\d\d?)月(\d\d?)日 ?", r"\1-\2-\3 "),
        (r"^(\d\d?)\. (\d\d?)\. (\d{4})", r"\1.\2.\3"),
        (r"^(\d\d?) ([a-z]{3}) (\d\d)(?= |$)", r"\1-\2-\3"),
        (rf"^([a-z]{{3}} \d\d?) ({_TIME})(?: [a-z]{{3,4}})? (\d{{4}})$", r"\1 \3 \2"),
        (rf"^{_YMD}[t _]?([0-2]\d)([0-5]\d)([0-5]\d)(?!\d)", r"\1-\2-\3 \4:\5:\6"),
        (rf"^{_YMD}(?=[t ]\d\d?:)", r"\1-\2-\3"),
        (r"(?<=\d)[ _t](\d\d?)([-.])(\d\d)\2(\d\d)(?![-.:]?\d)", r" \1:\3:\4"),
        (r"(?<=\d) - (?=\d\d?:)", " "),
        (r"(\d:\d\d:\d\d):(\d{3})$", r"\1.\2"),
        (rf"^({_TIME}),? (\d{{1,4}}[-./]\w+[-./]\d+)$", r"\2 \1"),
        (r"(utc|gmt) ?([+-])(\d)(?=$|:)", r"\g<2>0\3"),
        # A zone's name is dropped, so a change to summer time shows as a jump.
        (r"(?<=[\dm]) [a-z]{1,3}[tz]$", ""),
    )
]
# A workbook's cell for a time past midnight, and for one of more than a day.
_NO_DAY, _DAYS = re.compile(r"^(?:1899-12-3|1900-01-0)\d(?:T|$)"), re.compile(r"(\d) days?, (\d+)(:.*)")
_DAY_NUMBER, _DAY_ZERO = re.compile(r"([3-6]\d{4})(?:[.,](\d{1,15}))?"), datetime(1899, 12, 30, tzinfo=UTC)


def respelt(cell: str, title: str) -> str:
    """Return a cell as a usual date or time, if it is one in another spelling."""
    if _NO_DAY.match(cell):
        return _NO_DAY.sub("", cell) or "00:00:00"
    if len(cell) > 60 or has_time(cell):
        return cell
    if found := _DAYS.fullmatch(cell):
        return f"{int(found[1]) * 24 + int(found[2])}{found[3]}"
    dated, timed = bool({"date", "datetime", "datum"} & set(words_of(title))), quantity(title) is LogRole.TIME
    if dated and (found := _DAY_NUMBER.fullmatch(cell)) and (found[2] or timed):
        return _from_day_number(found[1], found[2] or "0")
    if dated and re.fullmatch(_YMD, cell):
        return re.sub(_YMD, r"\1-\2-\3", cell)
    if timed and not dated and re.fullmatch(r"[0-2]?\d\.[0-5]\d\.[0-5]\d", cell):
        return cell.replace(".", ":")
    if cell.isdecimal() and unit_in(title, LogRole.TIME):
        return cell
    for pattern, usual in _SPELLINGS:
        cell = pattern.sub(usual, cell)
    return cell.strip()


def _from_day_number(day: str, part: str) -> str:
    """Convert a spreadsheet's count of days, no finer than its digits allow."""
    seconds = round(Decimal(f"0.{part}") * 86_400, 0 if len(part) < 8 else 2)
    time = _DAY_ZERO + timedelta(days=int(day), milliseconds=int(seconds * 1000))
    return time.replace(tzinfo=None).isoformat(" ")
