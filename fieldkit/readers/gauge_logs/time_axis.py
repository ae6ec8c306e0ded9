"""Builds a log's time axis from elapsed time or a clock. If the log has both, they must agree."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from itertools import accumulate, groupby, pairwise

from fieldkit.common.dates import BadTimestamp, has_date, parse_column
from fieldkit.common.errors import BadInput
from fieldkit.readers.gauge_logs.clocks import respelt
from fieldkit.readers.gauge_logs.columns import LogColumns, is_unix, is_utc
from fieldkit.readers.gauge_logs.table import HALVES, LogColumn, LogTable
from fieldkit.readers.gauge_logs.titles import LogRole
from fieldkit.rules.steps.shared.timed_samples import MAX_GAP_SECONDS, Interruption, InterruptionKind, minutes

_BETWEEN_SESSIONS = 6 * MAX_GAP_SECONDS
_CLOCKS_APART = Decimal("0.01")  # of the time so far


@dataclass
class TimeAxis:
    """The time of each row of a log."""

    order: list[int]  # the table's rows, oldest first
    seconds: dict[int, Decimal] = field(default_factory=dict)  # by row, from the first
    unix: dict[int, Decimal] = field(default_factory=dict)  # by row, where the log has full dates
    events: list[Interruption] = field(default_factory=list)
    clock: list[str] = field(default_factory=list)  # by row, as the file writes it; empty for elapsed time

    @property
    def last_stretch(self) -> list[int]:
        """The rows since the last gap. In a logger's growing file, only these can be a test that passes."""
        times = [self.seconds[at] for at in self.order]
        gaps = (at for at, (before, now) in enumerate(pairwise(times), 1) if now - before > MAX_GAP_SECONDS)
        return self.order[max(gaps, default=0) :]


def _stamps(table: LogTable, column: LogColumn, date: LogColumn | None) -> list[str]:
    """Put each row's time together, from its own cell and any column of dates or of AM and PM."""
    texts = [respelt(cell, column.title) for cell in table.cells(column)]
    if table.rows[0].cell(column.place + 1).lower() in HALVES:
        texts = [f"{text} {row.cell(column.place + 1)}" for text, row in zip(texts, table.rows, strict=True)]
    if not date or has_date(texts[0]):
        return texts
    # A date may be given only where it changes.
    given = [respelt(cell, date.title) for cell in table.cells(date)]
    days: Iterable[str] = accumulate(given, lambda old, new: new or old)
    return [text and f"{day} {text}" for day, text in zip(days, texts, strict=True)]


def _read(table: LogTable, column: LogColumn, date: LogColumn | None) -> tuple[list[Decimal], bool]:
    """Parse a time column into seconds, and say whether those are Unix times."""
    if column.holds is not LogRole.CLOCK:
        factor = column.scale
        times = [(one or Decimal(0)) * factor for one in table.numbers(column)]
        # 0.1667 min is 10 s, and no gap.
        return [round(one, 0) for one in times] if factor > 1 else times, bool(times) and is_unix(times[0])
    texts = _stamps(table, column, date)
    try:
        return parse_column(texts, minutes_first=column.unit == "mm:ss")
    except BadTimestamp as error:
        raise BadInput(
            f"{table.sheet.where(table.rows[error.at])}, column {column.name!r}: {texts[error.at][:40]!r} is "
            "not a date and time. Write it like 2026-11-03 23:52:00."
        ) from None


def _clock(table: LogTable, clocks: list[LogColumn], date: LogColumn | None, axis: TimeAxis) -> list[str]:
    """Each row's clock time, for people to read. Empty if the log gives only elapsed time."""
    for column in sorted(clocks, key=lambda one: one.place):
        texts = _stamps(table, column, date)
        if column.unit != "mm:ss" and texts[axis.order[0]].strip("0:.,") and all(texts):
            return [re.sub(r"(?<=\d)T(?=\d)", " ", text) for text in texts]
    times = axis.unix.values() if all(map(is_unix, axis.unix.values())) else ()
    return [f"{datetime.fromtimestamp(int(time), UTC):%Y-%m-%d %H:%M:%S} UTC" for time in times]


def _spread_over_minutes(axis: TimeAxis) -> None:
    """Space out the readings of a clock that lost its seconds, or venting would read as a sudden drop."""
    times = axis.seconds.values()
    if any(one % 60 for one in times) or not 2 < 2 * len(set(times)) < len(times):
        return
    for rows in [list(rows) for _, rows in groupby(axis.order, key=axis.seconds.__getitem__)]:
        for place, at in enumerate(rows):
            axis.seconds[at] += 60 * place // len(rows)
    text = "Its clock shows no seconds, as after saving in a spreadsheet. Give the logger's own file."
    axis.events.insert(0, Interruption(Decimal(0), InterruptionKind.CLOCKS, text))


def axis_of(columns: LogColumns) -> TimeAxis:
    """Build a log's time axis, noting restarts and clocks that disagree."""
    table, every = columns.table, [columns.time, *columns.others]
    dates = [one for one in every if one.holds is LogRole.DATE]
    dates = [one for one in dates if "date" in one.title.lower() and "cal" not in one.title.lower()] or [
        one for one in dates if "cal" not in one.title.lower()
    ]
    clocks = [one for one in every if one.holds is LogRole.CLOCK]
    # A date belongs to the time of day, not to an elapsed 00:00:05 beside it.
    of_day = [one for one in clocks if "".join(table.cells(one)[:1]).strip("0:.,")] or clocks
    read = {
        one: _read(table, one, dates[0] if dates and one in of_day[:1] else None)
        for one in every
        if one is columns.time
        or (one.holds in (LogRole.TIME, LogRole.CLOCK) and len(set(table.cells(one))) > 1)
    }
    times = read[columns.time][0]
    newest_first = len(times) > 2 and times[0] > times[-1] and all(a >= b for a, b in pairwise(times))
    axis = TimeAxis(list(range(len(times)))[:: -1 if newest_first else 1])
    axis.unix = next((dict(enumerate(stamps)) for stamps, dated in read.values() if dated), {})
    axis.clock = _clock(table, of_day, next(iter(dates), None), axis)
    sessions: list[list[int]] = []
    shift = Decimal(0)
    for at in axis.order:
        if not sessions:
            sessions, shift = [[]], -times[at]
        elif times[at] < times[last := sessions[-1][-1]]:
            text = f"Row {table.rows[at].number} starts again. If the clock was changed, test again."
            axis.events.append(Interruption(axis.seconds[last], InterruptionKind.SESSION, text))
            pause = max(_BETWEEN_SESSIONS, axis.unix[at] - axis.unix[last] if axis.unix else 0)
            shift = axis.seconds[last] + pause - times[at]
            sessions.append([])
        sessions[-1].append(at)
        axis.seconds[at] = times[at] + shift
    for other, (its, _) in read.items():
        # A clock that shows no seconds is up to a minute behind.
        slack = 60 if all(one % 60 == 0 for one in its) else 2
        for first, *rest in sessions if other is not columns.time else ():
            spans = ((at, times[at] - times[first], its[at] - its[first]) for at in reversed(rest))
            if is_utc(columns.time):  # beside it, a local clock may change to or from summer time
                spans = (one for one in spans if abs(abs(one[1] - one[2]) - 3600) > slack)
            if off := next(
                (one for one in spans if abs(one[1] - one[2]) > slack + one[1] * _CLOCKS_APART), None
            ):
                text = (
                    f"{columns.time.name!r} has run {minutes(off[1])}, but {other.name!r} {minutes(off[2])}."
                )
                axis.events.append(
                    Interruption(
                        axis.seconds[off[0]], InterruptionKind.CLOCKS, f"{text} Check the logger's clock."
                    )
                )
    if columns.time.holds is LogRole.CLOCK:
        _spread_over_minutes(axis)
    return axis
