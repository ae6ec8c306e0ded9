"""Reads a gauge's or thermometer's own log. Anything that is not understood is reported as a doubt."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import groupby
from typing import Any

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number, plain
from fieldkit.files import MB
from fieldkit.readers.column_choices import Choice, Question
from fieldkit.readers.gauge_logs.columns import LogColumns
from fieldkit.readers.gauge_logs.table import MAX_SAMPLES, find_table, is_summary, names_a_log
from fieldkit.readers.gauge_logs.time_axis import TimeAxis, axis_of
from fieldkit.readers.gauge_logs.titles import LogRole
from fieldkit.readers.remarks import Says, other_sheets_say, says
from fieldkit.readers.tables import Row, is_figure
from fieldkit.rules.steps.shared.timed_samples import Interruption, InterruptionKind, Sample
from fieldkit.rules.steps.shared.timed_window import WholeLog, swing

__all__ = [
    "HOLD_CHOICES",
    "MAX_BYTES",
    "MAX_SAMPLES",
    "WATCH_CHOICES",
    "GaugeLog",
    "read_pressures",
    "read_temperatures",
]

MAX_BYTES = 10 * MB
WATCH_CHOICES = ("time", "temperature", "ignore", "time_unit", "temperature_unit")
HOLD_CHOICES = ("pressure", *WATCH_CHOICES, "pressure_unit")

_NO_PROBE = re.compile(r"|-+|n/?a|null|none", re.I)
_PLAUSIBLE_C = range(-100, 301)
_CAPTION = re.compile(
    r"(?i)(total|sum|count|samples|readings|records|points|duration|interval|rate|start|end|stop|date|time"
    r"|serial|firmware|batt|errors?|alarms?|fail)"
)
_KINDS = {Says.FAIL: InterruptionKind.FAILED, Says.ERROR: InterruptionKind.FAULT}


@dataclass(frozen=True)
class GaugeLog:
    """The samples of a log, and the doubts about it."""

    samples: list[Sample]
    events: list[Interruption]  # doubts about some rows
    resolution: Decimal | None = None
    taken: int | None = None  # the first sample's Unix time
    table: Mapping[str, Any] = field(default_factory=dict)  # the columns, and doubts about all of the file
    question: Question | None = None  # for a doubt that a person can settle
    clock: Sequence[str] = ()  # each sample's time as the file writes it, if that is a clock time
    ignored: Mapping[str, Sequence[Decimal | None]] = field(default_factory=dict)  # columns, by sample

    def whole(self) -> WholeLog:
        """All of the log, for the rules to find the test in."""
        return WholeLog(self.to_data(), self.samples, self.clock, self.ignored)

    def to_data(self) -> dict[str, Any]:
        more = {
            "resolution": self.resolution and plain(self.resolution),
            "taken": self.taken,
            "table": self.table,
        }
        return {
            "samples": [sample.to_data() for sample in self.samples],
            "events": [event.to_data() for event in self.events],
            **{name: value for name, value in more.items() if value},
        }


def read_pressures(content: bytes, name: str, choice: Choice | None = None) -> GaugeLog:
    """Read a pressure log into bar gauge, with temperatures if it has them."""
    return _read(content, name, LogRole.PRESSURE, choice or {})


def read_temperatures(content: bytes, name: str, choice: Choice | None = None) -> GaugeLog:
    """Read a temperature log into °C."""
    return _read(content, name, LogRole.TEMPERATURE, choice or {})


def _read(content: bytes, name: str, measure: LogRole, choice: Choice) -> GaugeLog:
    table, other_sheets = find_table(content, name, measure)
    columns = LogColumns(table, measure, choice)
    axis = axis_of(columns)
    samples, faults = _samples(columns, axis)
    events = [*axis.events, *faults, *_flags(columns, axis), *_remarks(columns, axis)]
    fails, doubts = other_sheets_say(other_sheets)
    doubts = [*columns.doubts, *doubts]
    obvious = not (choice or columns.doubts or columns.notes) and all(
        one.holds is not LogRole.AMBIENT for one in columns.taken.values()
    )
    ignored = columns.ignored_readings()
    about = {
        "columns": {str(holds): column.name for holds, column in columns.taken.items()},
        "chosen": dict(choice),
        "swings": {name: swing(values[at] for at in axis.last_stretch) for name, values in ignored.items()},
        "fails": fails,
        "doubts": doubts,
        "notes": [] if obvious else [columns.stated, *columns.notes],
    }
    first = next(iter(samples), None)
    return GaugeLog(
        list(samples.values()),
        sorted(events, key=lambda event: event.seconds),
        round(columns.resolution(columns.value), 9) if samples else None,
        int(axis.unix[first]) if axis.unix and first is not None else None,
        {key: value for key, value in about.items() if value},
        next(iter(columns.questions), None),
        [axis.clock[at] for at in samples] if axis.clock else (),
        {name: [values[at] for at in samples] for name, values in ignored.items()},
    )


def _samples(columns: LogColumns, axis: TimeAxis) -> tuple[dict[int, Sample], list[Interruption]]:
    """Return the samples by row index, and the faults of rows that gave none."""
    table, beside = columns.table, columns.beside
    values = table.values(columns.value)
    celsius = table.values(beside) if beside else [None] * len(values)
    samples, faults, probe = {}, {}, {}
    for at in axis.order:
        row, value, temperature = table.rows[at], values[at], celsius[at]
        if temperature is not None and int(temperature) not in _PLAUSIBLE_C:
            raise BadInput(
                f"{table.sheet.where(row)}: {temperature} °C is not a loop's temperature. "
                "Check the column and the probe."
            )
        if value is None:
            text = row.cell(columns.value.place)
            faults[at] = _kind(text), f"reads {text[:40]!r}" if text else "has no value"
            continue
        if beside and temperature is None and not _NO_PROBE.fullmatch(text := row.cell(beside.place)):
            probe[at] = _kind(text), f"reads {text[:40]!r} as temperature"
        samples[at] = Sample(axis.seconds[at], value, temperature)
    # The check finds gaps between temperatures, but would take a probe that never worked for none at all.
    if any(sample.temperature is not None for sample in samples.values()):
        probe = {
            at: one for at, one in probe.items() if says(table.rows[at].cell(beside.place if beside else 0))
        }
    return samples, list(_runs(columns, axis, probe | faults))


def _kind(text: str) -> InterruptionKind:
    return _KINDS.get(says(text), InterruptionKind.FAULT)


def _runs(
    columns: LogColumns, axis: TimeAxis, troubles: Mapping[int, tuple[InterruptionKind, str]]
) -> Iterator[Interruption]:
    """Report the first and last row of each run of bad rows, so that any slice of the log keeps one."""
    for kind, run in groupby(axis.order, lambda at: troubles[at][0] if at in troubles else None):
        rows = list(run)
        for at in dict.fromkeys((rows[0], rows[-1])) if kind else ():
            yield Interruption(
                axis.seconds[at], troubles[at][0], f"Row {columns.table.rows[at].number} {troubles[at][1]}."
            )


def _flags(columns: LogColumns, axis: TimeAxis) -> Iterator[Interruption]:
    troubles: dict[int, tuple[InterruptionKind, str]] = {}
    for column in columns.others:
        for at, said in enumerate(columns.said(column)):
            if said in _KINDS and (at not in troubles or said is Says.FAIL):
                cell = columns.table.rows[at].cell(column.place)
                troubles[at] = _KINDS[said], f"reads {cell[:40]!r} under {column.name!r}"
    return _runs(columns, axis, troubles)


def _remarks(columns: LogColumns, axis: TimeAxis) -> Iterator[Interruption]:
    """Report trouble in titles, comments and footers, at the time of the nearest reading."""
    table = columns.table
    rows, header = table.sheet.rows, {row.cells for row in table.sheet.rows[table.top : table.below]}
    places = {row.number: at for at, row in enumerate(table.rows)}
    again = [at for at, row in enumerate(rows) if row.cells == rows[table.top].cells]
    titles = {at - up for at in again for up in range(1, table.top + 1)}
    last = -1
    for at, row in enumerate(rows):
        if row.number in places:
            last = places[row.number]
        elif row.cells not in header:
            seconds = axis.seconds.get(min(max(last + (at in titles), 0), len(places) - 1), Decimal(0))
            text = row.text
            if said := says(text):
                yield Interruption(seconds, _KINDS[said], f"Row {row.number} reads {text[:80]!r}.")
            elif (
                at >= table.top
                and names_a_log(row.cells, columns.measure)
                and not any(map(is_figure, row.cells))
            ):
                raise BadInput(
                    f"{table.sheet.where(row)}: the columns change. Give each test in a file of its own."
                )
            elif at not in titles and _holds_a_reading(columns, row):
                yield Interruption(seconds, InterruptionKind.UNREAD, f"Row {row.number} reads {text[:80]!r}.")


def _holds_a_reading(columns: LogColumns, row: Row) -> bool:
    cell = row.cell(columns.value.place)
    if not is_figure(cell) or _CAPTION.match(row.cells[0].lstrip("# ")):
        return False
    try:
        value = columns.value.converted(number(cell, decimal_comma=columns.table.sheet.decimal_comma))
    except BadInput:
        return False
    return not (is_summary(row) and columns.within(columns.value, [value]))
