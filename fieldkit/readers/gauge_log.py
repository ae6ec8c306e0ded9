"""Logs that a gauge or a thermometer kept by itself: seconds, then columns named for their units."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from fieldkit.files import MB
from fieldkit.readers.tables import Row, Sheet, decimal_mark, sheets
from fieldkit.rules.checks.series import Event, Sample, Trouble
from fieldkit.rules.errors import BadInput
from fieldkit.rules.quantities import ATMOSPHERE_BAR, BAR_PER_UNIT, number

MAX_BYTES = 10 * MB
MAX_SAMPLES = 100_000

_SECONDS = {"seconds", "second", "secs", "sec", "s"}
_CELSIUS, _FAHRENHEIT = {"degc", "c", "celsius"}, {"degf", "f", "fahrenheit"}
_PRESSURE = re.compile(f"({'|'.join(unit for unit in BAR_PER_UNIT if unit != 'atm')})(g|a)?")
_ABSOLUTE = {"a", "abs", "absolute"}
# What loggers and spreadsheets write where the instrument gave no value.
_FAULT = re.compile(r"|-+|[+-]?inf(inity)?|nan|n/?a|null|none|#.*|(err|batt|fault|over|under|ol\b).*", re.I)
_NO_PROBE = re.compile(r"|-+|n/?a|null|none", re.I)
_PLAUSIBLE_C = range(-100, 301)


@dataclass(frozen=True)
class GaugeLog:
    samples: list[Sample]
    events: list[Event]

    def to_data(self) -> dict[str, Any]:
        return {
            "samples": [sample.to_data() for sample in self.samples],
            "events": [event.to_data() for event in self.events],
        }


def read_pressures(content: bytes, name: str) -> GaugeLog:
    """Samples in bar gauge, with temperatures where the log has them."""
    table = _Table.find(content, name, _pressure_unit, "a pressure unit (bar, psi, kPa or mbar)")
    return table.read(table.pressure(), table.temperature())


def read_temperatures(content: bytes, name: str) -> GaugeLog:
    table = _Table.find(content, name, _is_temperature, "degC")
    column = table.temperature()
    assert column  # the header was found by it
    return table.read(column, None)


def _words(title: str) -> list[str]:
    return re.findall(r"kg/cm2|[^\W_]+", unicodedata.normalize("NFKC", title).casefold())


def _is_seconds(title: str) -> bool:
    return bool(_SECONDS.intersection(_words(title)))


def _pressure_unit(title: str) -> re.Match[str] | None:
    return next(filter(None, map(_PRESSURE.fullmatch, _words(title))), None)


def _is_temperature(title: str) -> bool:
    words = _words(title)
    named = any(word in ("degc", "degf", "degk", "kelvin") or word.startswith("temp") for word in words)
    return named or (bool(words) and words[-1] in _CELSIUS | _FAHRENHEIT and not _pressure_unit(title))


@dataclass(frozen=True)
class _Column:
    place: int
    unit: str
    convert: Callable[[Decimal], Decimal]
    decimal_comma: bool | None
    small: bool  # never in the thousands, so a lone comma or point is the decimal mark


@dataclass(frozen=True)
class _Table:
    sheet: Sheet
    header: Row
    rows: list[Row]

    @classmethod
    def find(cls, content: bytes, name: str, wanted: Callable[[str], object], called: str) -> "_Table":
        def fits(row: Row) -> bool:
            others = [cell for cell in row.cells if not _is_seconds(cell)]
            return len(others) < len(row.cells) and any(map(wanted, others))

        tables = [
            cls(sheet, sheet.rows[at], list(sheet.rows[at + 1 :]))
            for sheet in sheets(content, name)
            if not sheet.hidden and (at := sheet.header(fits)) is not None
        ]
        if not tables:
            raise BadInput(
                f"{name} has no header that names seconds and {called}. Add one above the readings."
            )
        if len(tables) > 1:
            raise BadInput(f"{name} has a log on {len(tables)} sheets. Save the one to be judged by itself.")
        if len(tables[0].rows) > MAX_SAMPLES:
            raise BadInput(f"{name} has more than {MAX_SAMPLES:,} readings. Keep only those of the test.")
        return tables[0]

    def _place(self, fits: Callable[[str], object], what: str) -> int | None:
        places = [place for place, title in enumerate(self.header.cells) if fits(title)]
        if len(places) > 1:
            titles = ", ".join(repr(self.header.cell(place)) for place in places)
            raise BadInput(f"{self.sheet.where(self.header)}: {titles} all give {what}. Keep one of them.")
        return places[0] if places else None

    def _column(self, place: int, unit: str, convert: Callable[[Decimal], Decimal], small: bool) -> _Column:
        mark = decimal_mark((row.cell(place) for row in self.rows), self.sheet.separator)
        return _Column(place, unit, convert, self.sheet.decimal_comma if mark is None else mark, small)

    def seconds(self) -> _Column:
        return self._column(self._place(_is_seconds, "the time") or 0, "s", Decimal, small=False)

    def pressure(self) -> _Column:
        place = self._place(_pressure_unit, "a pressure") or 0
        title = self.header.cell(place)
        unit = _pressure_unit(title)
        assert unit  # the header was found by it
        factor = BAR_PER_UNIT[unit[1]]
        zero = ATMOSPHERE_BAR if unit[2] == "a" or _ABSOLUTE.intersection(_words(title)) else 0
        return self._column(
            place, unit[0], lambda value: value * factor - zero, small=factor > Decimal("0.01")
        )

    def temperature(self) -> _Column | None:
        place = self._place(_is_temperature, "a temperature")
        if place is None:
            return None
        title = self.header.cell(place)
        if _FAHRENHEIT.intersection(_words(title)):
            return self._column(place, "F", lambda value: round((value - 32) * 5 / 9, 4), small=True)
        if _CELSIUS.intersection(_words(title)):
            return self._column(place, "C", Decimal, small=True)
        # To skip it would pass a hold that its temperatures put in doubt.
        raise BadInput(
            f"{self.sheet.where(self.header)}: {title!r} is not in a known unit. Use degC or degF."
        )

    def _value(self, row: Row, column: _Column) -> Decimal:
        text = re.sub(rf"(?i)\s*(°|deg)?\s*{re.escape(column.unit)}$", "", row.cell(column.place))
        try:
            if column.small:
                return column.convert(number(text.replace(",", ".")))
            return column.convert(number(text, decimal_comma=column.decimal_comma))
        except BadInput as error:
            title = self.header.cell(column.place)
            raise BadInput(f"{self.sheet.where(row)}, column {title!r}: {error}") from None

    def _timed_rows(self) -> Iterator[tuple[Decimal, Row]]:
        column = self.seconds()
        first = last = None
        for row in self.rows:
            if row.cells == self.header.cells or row.cells[0].startswith("#"):
                continue
            # Unquoted decimal commas split 4,52 into a steady 4 and a spare 52.
            if len(row.cells) > len(self.header.cells):
                raise BadInput(
                    f"{self.sheet.where(row)} has more cells than the header. Name every column; "
                    "with decimal commas, separate the columns with semicolons."
                )
            seconds = self._value(row, column)
            if last is not None and seconds < last:
                raise BadInput(
                    f"{self.sheet.where(row)}: time runs back from {last} s to {seconds} s. "
                    "Keep one test in a file, in the order it was logged."
                )
            first, last = seconds if first is None else first, seconds
            yield seconds - first, row

    def read(self, column: _Column, beside: _Column | None) -> GaugeLog:
        log, probe = GaugeLog([], []), None
        for seconds, row in self._timed_rows():
            if _FAULT.fullmatch(text := row.cell(column.place)):
                if not log.events:
                    said = f"reads {text[:40]!r}" if text else "has no value"
                    log.events.append(Event(seconds, Trouble.FAULT, f"Row {row.number} {said}."))
                continue
            celsius = None
            if beside and not _FAULT.fullmatch(row.cell(beside.place)):
                celsius = self._value(row, beside)
                if int(celsius) not in _PLAUSIBLE_C:
                    raise BadInput(
                        f"{self.sheet.where(row)}: {celsius} °C is not a loop's temperature. "
                        "Check the column and the probe."
                    )
            elif beside and not probe and not _NO_PROBE.fullmatch(text := row.cell(beside.place)):
                probe = Event(seconds, Trouble.FAULT, f"Row {row.number} reads {text[:40]!r} as temperature.")
            log.samples.append(Sample(seconds, self._value(row, column), celsius))
        # The check finds gaps between temperatures, but would take a probe that never worked for none at all.
        if probe and all(sample.temperature is None for sample in log.samples):
            log.events.append(probe)
        return log
