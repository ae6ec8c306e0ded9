"""Finds a log's table among its titles and sheets, and classifies its columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import zip_longest

from fieldkit.common.dates import has_date, has_time
from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number
from fieldkit.common.units import Unit, find_unit
from fieldkit.readers.column_choices import column_names
from fieldkit.readers.gauge_logs.clocks import respelt
from fieldkit.readers.gauge_logs.titles import (
    BASE_UNITS,
    LOGGER_EVENT,
    LogRole,
    holds_of,
    may_be_a_reading,
    quantity,
    unit_in,
    words_of,
)
from fieldkit.readers.remarks import Says, says
from fieldkit.readers.tables import Row, Sheet, decimal_mark, is_figure, sheets

MAX_SAMPLES = 100_000
_HEADER_WITHIN = 200  # rows: some loggers list every setting first
MEASURES = (LogRole.TIME, LogRole.PRESSURE, LogRole.TEMPERATURE)

# What loggers and spreadsheets write where the instrument gave no value.
NO_VALUE = re.compile(
    r"|-+|[+-]?inf(inity)?|nan|n/?a|null|none|#.*|(err|batt|fa[iu]l|over|under|ol\b).*", re.I
)
_SUFFIX = re.compile(r"(?<=[\d.,])\s*((?:[°º℃℉]|[^\W\d])[^\d]*|kgf?/cm[2²])$")
_CAPTION = re.compile(r":$|^(?:totals?|sum)$", re.I)
_COUNT = re.compile(r"\d+ (?:readings|samples|records|rows|points|values)\b.*", re.I)
_UNIT_TITLE = re.compile(r"(?:pressure |temperature )?units? ?[:=]? (.{1,12})", re.I)
HALVES = {"am", "pm"}


@dataclass(frozen=True)
class LogColumn:
    """One column of a log, with its role and unit."""

    place: int
    title: str
    name: str
    holds: LogRole
    measure: LogRole | None
    unit: str

    @cached_property
    def _unit(self) -> Unit:
        found = find_unit(self.unit, BASE_UNITS[self.measure]) if self.measure else None
        return found or Unit("", Decimal(1))

    @property
    def scale(self) -> Decimal:
        """The size of its unit in bar, K or seconds."""
        return self._unit.size

    def converted(self, value: Decimal) -> Decimal:
        """Convert a reading to bar gauge or °C."""
        return round(self._unit.to_base(value), 4) if self.unit == "degF" else self._unit.to_base(value)


@dataclass(frozen=True)
class LogTable:
    """A log's header and rows within a sheet."""

    sheet: Sheet
    top: int  # the header's first row, in the sheet's
    below: int  # the first row after it
    titles: tuple[str, ...]

    @property
    def where(self) -> str:
        return self.sheet.where(self.sheet.rows[self.top])

    @cached_property
    def rows(self) -> list[Row]:
        """The rows that hold readings."""
        rows = [row for row in self.sheet.rows[self.below :] if _is_reading(row, self.titles)]
        if events := [at for at, title in enumerate(self.titles) if LOGGER_EVENT.match(title)]:
            measured = [at for at, title in enumerate(self.titles) if quantity(title) in MEASURES[1:]]
            return [row for row in rows if any(map(row.cell, measured)) or not any(map(row.cell, events))]
        return rows

    def cells(self, column: LogColumn) -> list[str]:
        return [row.cell(column.place) for row in self.rows]

    def columns(self) -> list[LogColumn]:
        found = [
            self._column(*one) for one in enumerate(zip(self.titles, column_names(self.titles), strict=True))
        ]
        if not any(
            one.holds in (LogRole.TIME, LogRole.CLOCK) or "max" in words_of(one.title) for one in found
        ):
            found = [
                replace(one, holds=LogRole.TIME) if words_of(one.title) == ["min"] else one for one in found
            ]
        for column in [one for one in found if one.holds is LogRole.UNIT]:
            self._lend_unit(column, found)
        if any(one.holds is LogRole.CLOCK for one in found):
            found = [replace(one, holds=self._beside_a_clock(one)) for one in found]
        return self._with_title_unit(found)

    def _beside_a_clock(self, column: LogColumn) -> LogRole:
        """Classify, by its cells, a column whose title does not say what it holds."""
        cells = self.cells(column) if column.holds in (LogRole.UNKNOWN, LogRole.STATUS) else []
        if cells and {cell.lower() for cell in cells} <= HALVES:
            return LogRole.HARMLESS
        # EasyLog heads its row numbers with the logger's name, and repeats each alarm's limit in every row.
        if len(cells) > 2 and not column.place and cells == [str(at + 1) for at in range(len(cells))]:
            return LogRole.COUNTER
        alarm = words_of(column.title) in (["high", "alarm"], ["low", "alarm"]) and len(set(cells)) == 1
        return LogRole.SETTING if alarm and re.fullmatch(r"-?(\d\d+|[2-9])[.,]\d", cells[0]) else column.holds

    def _with_title_unit(self, columns: list[LogColumn]) -> list[LogColumn]:
        """Apply a title row such as "Units: psi" to the one column of readings that it can mean."""
        texts = [
            found[1] for row in self.sheet.rows[: self.top] if (found := _UNIT_TITLE.fullmatch(row.text))
        ]
        for measure in MEASURES[1:]:
            units = {unit_in(text, measure) for text in texts} - {""}
            owners = [one for one in columns if one.holds is measure] or [
                one for one in columns if words_of(one.title) in (["reading"], ["value"]) and not one.unit
            ]
            if len(units) == len(owners) == 1 and not owners[0].unit:
                columns[owners[0].place] = replace(
                    owners[0], holds=measure, measure=measure, unit=units.pop()
                )
        return columns

    def _column(self, place: int, called: tuple[str, str]) -> LogColumn:
        title, name = called
        holds, measure = holds_of(title), quantity(title)
        first = next((row.cell(place) for row in self.rows if not NO_VALUE.fullmatch(row.cell(place))), "")
        unit = unit_in(title, measure) if measure else ""
        if may_be_a_reading(title, first) and len({row.cell(place) for row in self.rows}) > 1:
            holds = LogRole.UNKNOWN
        if has_time(stamp := respelt(first, title)) or has_date(stamp):
            timed = has_time(stamp) or any(has_time(row.cell(place)) for row in self.rows[:2])
            if holds is not LogRole.HARMLESS:
                holds, measure = LogRole.CLOCK if timed else LogRole.DATE, LogRole.TIME
        elif words_of(title) == ["date"] and re.fullmatch(r"[3-6]\d{4}", first):
            holds = LogRole.HARMLESS  # a spreadsheet's day number
        elif not unit and is_figure(first) and (suffix := _SUFFIX.search(first)):
            for one in (measure,) if measure else MEASURES:
                if unit := unit_in(suffix[1], one):
                    holds, measure = one if holds is LogRole.UNKNOWN and not measure else holds, one
                    break
        return LogColumn(place, title, name, holds, measure, unit)

    def _lend_unit(self, column: LogColumn, found: list[LogColumn]) -> None:
        """Apply a column of units to the column of readings before it."""
        texts = set(self.cells(column)) - {""}
        for measure in MEASURES[1:]:
            units = {unit_in(text, measure) for text in texts}
            owners = [one for one in found[: column.place] if one.measure is measure and one.holds is measure]
            owners = owners or [one for one in found if one.holds is measure]
            if column.place and (before := found[column.place - 1]).holds is LogRole.UNKNOWN:
                owners = owners or [before]
            if owners and any(units):
                owner = owners[-1]
                if len(units | {owner.unit or min(units)}) > 1:
                    raise BadInput(
                        f"{self.where}: {column.name!r} gives {', '.join(sorted(texts)[:4])} as the unit of "
                        f"{owner.name!r}. Log the whole test in the one unit that the header names."
                    )
                found[owner.place] = replace(owner, holds=measure, measure=measure, unit=units.pop())
                return
        if texts - {"%", "%RH", "V"}:
            found[column.place] = replace(column, holds=LogRole.UNKNOWN)

    def numbers(self, column: LogColumn) -> list[Decimal | None]:
        """Parse a column's numbers, unconverted. None where the instrument gave no value."""
        cells, measure = self.cells(column), column.measure
        assert measure
        mark = decimal_mark(cells, self.sheet.separator)
        mark = self.sheet.decimal_comma if mark is None else mark
        # Never in the thousands, so a lone comma or point is the decimal mark.
        small = measure is not LogRole.TIME and column.scale > Decimal("0.01")
        found: dict[str, Decimal | None] = {}
        for row, cell in zip(self.rows, cells, strict=True):
            if cell in found:
                continue
            suffix, text = _SUFFIX.search(cell), cell
            if suffix and (
                suffix[1] in "°º" or unit_in(suffix[1], measure) in (column.unit, column.unit[:-1] or "?")
            ):
                text = cell[: suffix.start()]
            try:
                if measure is not LogRole.TIME and NO_VALUE.fullmatch(cell):
                    found[cell] = None
                else:
                    found[cell] = (
                        number(text.replace(",", ".")) if small else number(text, decimal_comma=mark)
                    )
            except BadInput as error:
                raise BadInput(f"{self.sheet.where(row)}, column {column.name!r}: {error}") from None
        return [found[cell] for cell in cells]

    def values(self, column: LogColumn) -> list[Decimal | None]:
        """Parse a column's readings into bar gauge or °C."""
        return [None if one is None else column.converted(one) for one in self.numbers(column)]


def _is_reading(row: Row, titles: Sequence[str]) -> bool:
    """Whether a row holds a reading. One that starts with an unexpected caption is a remark."""
    first = row.cells[0]
    if first.startswith("#") or _COUNT.fullmatch(row.text) or not any(map(is_figure, row.cells)):
        return False
    captioned = holds_of(titles[0]) not in (LogRole.HARMLESS, LogRole.STATUS, LogRole.UNKNOWN, LogRole.UNIT)
    worded = first[:1].isalpha() and not has_date(respelt(first, titles[0])) and not NO_VALUE.fullmatch(first)
    return not (worded and (captioned or len(row.cells) < 2 or is_summary(row) or _CAPTION.search(first)))


def is_summary(row: Row) -> bool:
    """Whether a row gives a minimum, maximum or mean."""
    return holds_of(row.cells[0]) is LogRole.EXTREME


def names_a_log(titles: Sequence[str], measure: LogRole) -> bool:
    """Whether these titles name both a time and the measured value."""
    found = {quantity(title) for title in titles}
    return measure in found and (LogRole.TIME in found or any("date" in words_of(title) for title in titles))


def _only_units(row: Row) -> bool:
    words = [words_of(cell) for cell in row.cells]
    units = [len(one) < 3 and any(unit_in(" ".join(one[-1:]), m) for m in MEASURES) for one in words]
    named = any(len(one) > 1 and one[0] not in ("deg", "hh") for one in words)
    return any(units) and not named and sum(map(bool, words)) <= 2 * sum(units)


def _are_titles(above: Sequence[str], units: Sequence[str]) -> bool:
    """Whether the row above a row of units holds titles, not a caption like "Operator, Technician"."""
    if len(above) < len(units) or any(map(is_figure, above)):
        return False
    named = [
        (quantity(one), quantity(unit)) for one, unit in zip(above, units, strict=False) if quantity(unit)
    ]
    sure = any(its is unit for its, unit in named) or LogRole.SETTING in map(holds_of, above)
    return sure and all(its in (None, unit) for its, unit in named) and not any(map(_is_verdict, above))


def _is_verdict(cell: str) -> bool:
    return says(cell) is Says.FAIL


def _has_columns(row: Row) -> bool:
    return len(row.cells) > 1 and any(map(str.isalnum, row.text))


def _headers(sheet: Sheet) -> Iterator[LogTable]:
    rows = sheet.rows
    for at, row in enumerate(rows[:_HEADER_WITHIN]):
        if not _has_columns(row) or any(map(is_figure, row.cells)):
            continue
        following = next(
            (one for one in rows[at + 1 : at + 9] if _has_columns(one) and one.cells[0][:1] != "#"), None
        )
        if following and not any(map(is_figure, following.cells)):
            continue
        above = rows[at - 1].cells if at else ()
        if _only_units(row) and _are_titles(above, row.cells):
            units = [cell.strip("-") for cell in row.cells]
            merged = (f"{one} ({unit})" if unit else one for one, unit in zip_longest(above, units))
            yield LogTable(sheet, at - 1, at + 1, tuple(merged))
        else:
            yield LogTable(sheet, at, at + 1, row.cells)


def find_table(content: bytes, name: str, measure: LogRole) -> tuple[LogTable, list[Sheet]]:
    """Find a file's log, and return it with the file's other sheets."""
    every = sheets(content, name)
    headers = [list(_headers(sheet)) for sheet in every if not sheet.hidden]
    fitting = ([one for one in some if names_a_log(one.titles, measure)] for some in headers)
    tables = [some[0] for some in fitting if some] or [some[-1] for some in headers if some][:1]
    if not tables:
        raise BadInput(
            f"{name} has no header that names the time and the {measure}. Add one above the readings."
        )
    if len(tables) > 1:
        raise BadInput(f"{name} has a log on {len(tables)} sheets. Save the one to be judged by itself.")
    [table] = tables
    if len(table.sheet.rows) - table.below > MAX_SAMPLES:
        raise BadInput(f"{name} has more than {MAX_SAMPLES:,} readings. Keep only those of the test.")
    if not table.rows:
        raise BadInput(f"{name} has no readings under its header. Export it again.")
    for row in table.rows:
        # Unquoted decimal commas split 4,52 into a steady 4 and a spare 52.
        if len(row.cells) > len(table.titles):
            raise BadInput(
                f"{table.sheet.where(row)} has more cells than the header. Name every column; "
                "with decimal commas, separate the columns with semicolons."
            )
    return table, [sheet for sheet in every if sheet is not table.sheet]
