"""Finds the columns of planned dates and crews in a rack list, and reads their dates."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from fieldkit.common.dates import day_in_order
from fieldkit.readers.plans.header_synonyms import OWN_PREFIX, key
from fieldkit.rules.model.schedule import CREW, FINISH, START

# Where two columns could give one value, the earlier spelling wins.
_SPELLINGS = {
    START: "planned start, plan start, scheduled start, target start, baseline start, start date, "
    "move start, begin date, starts, startdatum, date de début, fecha de inicio, 开始日期",
    FINISH: "planned finish, planned end, planned completion, plan finish, plan end, scheduled finish, "
    "scheduled end, target finish, target completion, baseline finish, finish date, finish, end date, "
    "move end, completion date, due date, due, deadline, target date, planned date, scheduled date, "
    "move date, move day, planned move, migration date, install date, enddatum, date de fin, fecha de fin, "
    "完成日期",
    CREW: "crew, crew name, move crew, assigned crew, team, team name, move team, assigned team, "
    "assigned to, resource names, équipe, equipo, kolonne, 班组",
}
_RANKED = {key(word): name for name, words in _SPELLINGS.items() for word in words.split(",")}
_WEEKDAY = re.compile(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_TIME = re.compile(r"(?i)(?<![t ])[t ]++\d\d?:\d\d.*$")
_ORDINAL = re.compile(r"(?i)(?<=\d)(st|nd|rd|th)\b")
_SERIAL_ZERO, _SERIALS = date(1899, 12, 30), range(36_526, 73_051)  # a spreadsheet's days, 2000 to 2099


def _spelling(heading: str) -> str:
    whole = "" if heading.casefold().startswith(OWN_PREFIX) else key(heading)
    return next((one for one in (whole, whole.removesuffix("date")) if one in _RANKED), "")


def is_schedule(heading: str) -> bool:
    return bool(_spelling(heading))


def with_start(headings: Sequence[str]) -> list[str]:
    """Beside Finish, Start is a date and not a place, as in a project planner's export."""
    dated = "finish" in map(key, headings)
    return [START if dated and key(heading) == "start" else heading for heading in headings]


def schedule_columns(headings: Sequence[str], mapped: Iterable[int]) -> dict[int, str]:
    """By column: the planned value that it gives. A column that the user mapped comes first."""
    order, chosen = list(_RANKED), set(mapped)
    spelt = {at: spelling for at, heading in enumerate(headings) if (spelling := _spelling(heading))}
    found: dict[str, int] = {}
    for at in sorted(spelt, key=lambda at: (at not in chosen, order.index(spelt[at]))):
        found.setdefault(_RANKED[spelt[at]], at)
    return {at: name for name, at in found.items()}


def _readings(text: str) -> dict[str, date]:
    """The days that a cell could be, by the order of day and month."""
    text = _ORDINAL.sub("", _TIME.sub("", _WEEKDAY.sub("", text.strip())))
    if re.fullmatch(r"[0-9]{5}(\.[0-9]+)?", text) and int(text[:5]) in _SERIALS:
        return dict.fromkeys(("dmy", "mdy"), _SERIAL_ZERO + timedelta(int(text[:5])))
    text = re.sub(r"^([0-9]{4})([0-9]{2})([0-9]{2})$", r"\1-\2-\3", re.sub("[年月日]", " ", text))
    orders = ("dmy",) if re.fullmatch(r"[0-9]+\.[0-9]+\.[0-9]+", text) else ("dmy", "mdy")
    days = {order: day_in_order(text[:40], order) for order in orders}
    return {order: day for order, day in days.items() if day and 1990 <= day.year < 2200}


class PlannedDates:
    """Reads a table's dates. One date such as 25/03/2027 settles the order of day and month for all."""

    def __init__(self, cells: Iterable[str]) -> None:
        orders = {next(iter(found)) for found in map(_readings, set(cells)) if len(found) == 1}
        self._order = orders.pop() if len(orders) == 1 else ""

    def days(self, text: str) -> list[date]:
        """The days that a cell could be: one, unless it is no date or the order is open."""
        found = _readings(text)
        return [found[self._order]] if self._order in found else sorted(set(found.values()))
