"""Chooses the columns of a log that are judged, and checks the others."""

import re
from dataclasses import replace
from decimal import Decimal

from fieldkit.common.errors import BadInput
from fieldkit.common.text import some
from fieldkit.common.units import BAR_PER_UNIT
from fieldkit.readers.column_choices import AS_IT_IS, Choice, ColumnsInDoubt, Question, listed, place_in
from fieldkit.readers.gauge_logs.table import NO_VALUE, LogColumn, LogTable
from fieldkit.readers.gauge_logs.titles import USUAL_UNITS, LogRole, unit_in, words_of
from fieldkit.readers.remarks import Says, says, status
from fieldkit.readers.tables import is_figure
from fieldkit.rules.steps.shared.timed_samples import psi_step, step_of

_NEAR = {LogRole.PRESSURE: Decimal("0.02"), LogRole.TEMPERATURE: Decimal("0.2")}
_MOST_AIR_BAR = Decimal("1.2")
_PROBES_APART_K = 1
_UNIX_SECONDS = (10**9, 4 * 10**9)


class LogColumns:
    """A log's time, value and temperature columns, with doubts about the rest."""

    def __init__(self, table: LogTable, measure: LogRole, choice: Choice) -> None:
        self.table, self.measure, self.choice = table, measure, choice
        self.all = table.columns()
        self.doubts: list[str] = []
        self.notes: list[str] = []
        self.questions: list[Question] = []
        self._names = [column.name for column in self.all]
        self.ignored = [self._called(name) for name in listed(self._names, choice.get("ignore", ""))]
        self._chosen = {holds: self._choose(holds) for holds in USUAL_UNITS if holds in choice}
        named = [column.place for column in (*self._chosen.values(), *set(self.ignored))]
        if len(set(named)) < len(named):
            raise BadInput(f"{table.where}: one column is named for two things. Name each column once.")
        for column in self.ignored:
            self._may_ignore(column)
        self.time, self.value = self._needed(LogRole.TIME), self._needed(measure)
        self.beside = self._take(LogRole.TEMPERATURE) if measure is LogRole.PRESSURE else None
        self.taken = {LogRole.TIME: self.time, measure: self.value}
        self.taken |= {LogRole.TEMPERATURE: self.beside} if self.beside else {}
        places = {column.place for column in self.taken.values()}
        self.others = [column for column in self.all if column.place not in places]
        for column in self.others:
            self._account_for(column)
        self._gauge_or_absolute()

    @property
    def stated(self) -> str:
        """A note of which column was read as what."""
        parts = (
            f"{column.name!r} as the {holds}"
            + (f" in {column.unit}" if f"{holds}_unit" in self.choice else "")
            + (" (chosen)" if {holds, f"{holds}_unit"} & self.choice.keys() else "")
            for holds, column in self.taken.items()
        )
        return f"Read {', '.join(parts)}."

    def said(self, column: LogColumn) -> list[Says]:
        """Return the status that a column reports in each row."""
        cells = self.table.cells(column)
        if column.holds is LogRole.STATUS:
            return [status(column.title, cell) for cell in cells]
        about = "battery " if "batt" in column.title.lower() else ""
        return [says(about + cell) if any(map(str.isalpha, cell)) else Says.NOTHING for cell in cells]

    def ignored_readings(self) -> dict[str, list[Decimal | None]]:
        """Return the values of each ignored column that could be the measured value."""
        alike = {column.name: self._as_measured(column) for column in self.ignored}
        return {name: self.table.values(like) for name, like in alike.items() if like}

    def _as_measured(self, column: LogColumn) -> LogColumn | None:
        """Read a column as the measured value, in its own unit or one that gives similar values."""
        if column.measure not in (None, self.measure):
            return None
        judged = self._read(self.value)
        usual = [unit_in(one, self.measure) for one in USUAL_UNITS[self.measure]]
        for unit in [column.unit] if column.unit else [self.value.unit, *usual]:
            guess = replace(column, measure=self.measure, unit=unit)
            if (values := self._read(guess)) and (column.unit or _alike(values, judged)):
                return guess
        guess = replace(column, unit=self.value.unit)
        return guess if column.measure and self._read(guess) else None

    def _called(self, name: str) -> LogColumn:
        return self.all[place_in(self._names, name, self.table.where)]

    def _fits(self, column: LogColumn, holds: LogRole) -> bool:
        if holds is LogRole.TIME:
            return column.holds in (holds, LogRole.CLOCK)
        # The room's temperature is better than none beside a pressure, but it is not the coolant's.
        room = column.holds is LogRole.AMBIENT and column.measure is holds is not self.measure
        return column.holds is holds or room

    def _could_be(self, column: LogColumn, holds: LogRole) -> bool:
        vague = column.holds in (LogRole.UNKNOWN, LogRole.HARMLESS) and column.measure is None
        return self._fits(column, holds) or (vague and any(map(is_figure, self.table.cells(column))))

    def _choose(self, holds: LogRole) -> LogColumn:
        column = self._called(self.choice[holds])
        if not self._could_be(column, holds):
            what = "no plain reading" if column.holds is LogRole.UNKNOWN else f"a {column.holds}"
            raise BadInput(
                f"{self.table.where}: {column.name!r} is {what}, so it cannot be judged as the {holds}. "
                "Choose the column that the instrument measured."
            )
        return column if self._fits(column, holds) else replace(column, holds=holds, measure=holds)

    def _may_ignore(self, column: LogColumn) -> None:
        why = ""
        if max(self.said(column), default=Says.NOTHING) >= Says.ERROR:
            why = "reports a fail or an error"
        elif column.holds in (LogRole.TIME, LogRole.CLOCK, LogRole.DATE):
            why = "gives the time"
        elif self._fits(column, LogRole.TEMPERATURE):
            why = "is a temperature"
        if why:
            raise BadInput(
                f"{self.table.where}: {column.name!r} {why}, so it cannot be ignored. Take it out of ignore=."
            )

    def _free(self) -> list[LogColumn]:
        used = {column.place for column in (*self._chosen.values(), *self.ignored)}
        return [column for column in self.all if column.place not in used]

    def _needed(self, holds: LogRole) -> LogColumn:
        if column := self._take(holds):
            return column
        found = ", ".join(
            f"{one.name!r} is a {one.holds}" for one in self.all[:8] if one.holds is not LogRole.UNKNOWN
        )
        raise self._which(
            holds,
            [column for column in self._free() if self._could_be(column, holds)],
            f"no header names the {holds}{found and f' ({found})'}",
        )

    def _which(self, holds: LogRole, columns: list[LogColumn], cause: str) -> BadInput:
        if not columns:
            return BadInput(f"{self.table.where}: {cause}. Export the log with its {holds}.")
        options = [(f"{one.name}  {self._glimpse(one)}", {str(holds): one.name}) for one in columns]
        question = Question(f"{cause[0].upper()}{cause[1:]}. Which column is the {holds}?", options)
        return ColumnsInDoubt(f"{self.table.where}: {cause}. Choose it with {holds}=COLUMN.", question)

    def _glimpse(self, column: LogColumn) -> str:
        cells = list(dict.fromkeys(cell[:20] for cell in self.table.cells(column) if cell))
        return f"({' … '.join(cells[:1] + cells[1:][-1:])})"

    def _take(self, holds: LogRole) -> LogColumn | None:
        if holds in self._chosen:
            return self._with_unit(self._chosen[holds])
        found = [column for column in self._free() if self._fits(column, holds)]
        found = [one for one in found if any(self.table.cells(one))] or found
        found = [one for one in found if one.holds is not LogRole.AMBIENT] or found
        if holds is LogRole.TIME:
            # Each of the others must bear it out, so any will do.
            found.sort(
                key=lambda one: (
                    not (one.unit or one.holds is LogRole.CLOCK),
                    one.holds is LogRole.CLOCK,
                    not is_utc(one),
                    len(set(self.table.cells(one))) < 2,
                )
            )
        elif len(found) > 1:
            if not all(one.unit and self._same(found[0], one) for one in found):
                cause = f"{some(repr(one.name) for one in found)} all give a {holds}"
                raise self._which(holds, found, cause)
            found.sort(key=self.resolution)
        return self._with_unit(found[0]) if found else None

    def _with_unit(self, column: LogColumn) -> LogColumn:
        holds, cells = column.measure, self.table.cells(column)
        assert holds
        answer, usual = f"{holds}_unit", USUAL_UNITS[holds]
        if answer in self.choice:
            unit = unit_in(self.choice[answer], holds)
            if not unit or column.unit not in ("", unit, unit[:-1] if holds is LogRole.PRESSURE else ""):
                way = f"is in {column.unit}" if column.unit else f"takes one of {', '.join(usual)}"
                raise BadInput(f"{self.table.where}: {column.name!r} {way}. Correct {answer}=.")
            if holds is not LogRole.TIME or (unit == "mm:ss") == (column.holds is LogRole.CLOCK):
                return replace(column, unit=unit)
        if column.holds is LogRole.CLOCK:
            dated = any(one.holds is LogRole.DATE for one in self.all)
            # 15:00 is a time of day, or minutes and seconds.
            if column.unit == "mm:ss" or dated or not cells or not re.fullmatch(r"\d{1,3}:\d\d", cells[0]):
                return column
            usual = ("mm:ss",)
        elif column.unit:
            return column
        elif holds is LogRole.TIME:
            usual, whole = usual[:-1], cells[0].partition(".")[0] if cells else ""
            for unit, per_second in (("s", 1), ("ms", 1000)):
                if whole.isdecimal() and len(whole) < 15 and is_unix(Decimal(whole) / per_second):
                    return replace(column, unit=unit)
        cause = f"{column.name!r} names no known unit"
        way = f"Give it with {answer}=, as one of {', '.join(usual)}."
        question = Question(
            f"{cause} {self._glimpse(column)}. What is it in?", [(one, {answer: one}) for one in usual]
        )
        if holds is LogRole.PRESSURE and (guess := self._like_its_set_point(column)):
            self.doubts.append(f"{cause}, and was read in {guess.unit} like its set point. {way}")
            self.questions.append(question)
            return guess
        raise ColumnsInDoubt(f"{self.table.where}: {cause}. {way}", question)

    def _gauge_or_absolute(self) -> None:
        unit, titles = self.value.unit, self.table.sheet.rows[: self.table.top]
        row = next((row for row in titles if "absolute" in row.text.lower()), None)
        if row and unit in BAR_PER_UNIT and self.measure is LogRole.PRESSURE:
            cause = f"Row {row.number} speaks of absolute pressure, but {self.value.name!r} does not."
            self.doubts.append(f"{cause} Say which it is, with pressure_unit={unit}a or {unit}g.")
            options = [("Absolute", {"pressure_unit": f"{unit}a"}), ("Gauge", {"pressure_unit": f"{unit}g"})]
            self.questions.append(Question(f"{cause} Which is it?", options))

    def _like_its_set_point(self, column: LogColumn) -> LogColumn | None:
        for other in self.all:
            if other.holds is LogRole.SETTING and other.measure is column.measure and other.unit:
                guess = replace(column, unit=other.unit)
                if _alike(self._read(guess), self._read(other)):
                    return guess
        return None

    def _read(self, column: LogColumn) -> list[Decimal]:
        try:
            return [value for value in self.table.values(column) if value is not None]
        except BadInput:
            return []

    def resolution(self, column: LogColumn) -> Decimal:
        numbers = [one for one in self.table.numbers(column) if one is not None]
        step = step_of(numbers) * column.scale
        bars = {one * column.scale for one in set(numbers)}
        return max(step, psi_step(bars, step)) if column.measure is LogRole.PRESSURE else step

    def _same(self, one: LogColumn, other: LogColumn) -> bool:
        """Whether two columns hold the same reading in different units."""
        if one is other:
            return True
        if not (other.unit and self._read(other) and self._read(one)):
            return False
        near = min(max(self.resolution(one), self.resolution(other)), 5 * _NEAR[one.measure or self.measure])
        pairs = zip(self.table.values(one), self.table.values(other), strict=True)
        return all(a is b if a is None or b is None else abs(a - b) <= near for a, b in pairs)

    def within(self, judged: LogColumn, values: list[Decimal]) -> bool:
        seen, near = self._read(judged), _NEAR[judged.measure or self.measure]
        return bool(seen and values) and min(seen) - near <= min(values) and max(values) <= max(seen) + near

    def _account_for(self, column: LogColumn) -> None:
        cells, name = set(self.table.cells(column)), repr(column.name)
        judged = self.taken.get(column.measure or self.measure)
        if column in self.ignored:
            self.notes.append(f"Column {name} {self._glimpse(column)} was ignored by choice.")
        elif cells <= {""}:
            return
        elif column.holds is LogRole.STATUS:
            pairs = zip(self.table.cells(column), self.said(column), strict=True)
            if unclear := next((cell for cell, said in pairs if said is Says.UNCLEAR), ""):
                self._doubt(column, f"reads {unclear[:40]!r}, which is not understood")
        elif column.holds is LogRole.SETTING:
            if len(cells - {""}) > 1:
                self._doubt(column, "is named as a set point or limit, but changes")
            else:
                self.notes.append(f"Column {name} is a set point or limit, and was not judged.")
        elif column.holds is LogRole.EXTREME and judged and judged is not self.time:
            if not self.within(
                judged, self._read(replace(column, measure=judged.measure, unit=column.unit or judged.unit))
            ):
                self._doubt(column, f"goes beyond what {judged.name!r} shows")
        elif column.holds is LogRole.PRESSURE and judged:
            if not self._same(judged, column):
                self._doubt(column, "is a second pressure")
        elif column.holds is LogRole.TEMPERATURE and judged:
            self._second_probe(judged, replace(column, unit=column.unit or judged.unit))
        elif column.holds is LogRole.AMBIENT and column.measure is self.measure is LogRole.PRESSURE:
            if column.unit and max(self._read(column), default=0) > _MOST_AIR_BAR:
                self._doubt(column, "is too high for the air's pressure")
        elif column.holds in (LogRole.UNKNOWN, LogRole.EXTREME):
            self._doubt(column, "is not understood")

    def _second_probe(self, judged: LogColumn, column: LogColumn) -> None:
        pairs = zip(self.table.values(judged), self.table.values(column), strict=True)
        apart = [a - b for a, b in pairs if a is not None and b is not None]
        unread = not apart and not all(map(NO_VALUE.fullmatch, self.table.cells(column)))
        if unread or (apart and max(apart) - min(apart) > _PROBES_APART_K):
            self.doubts.append(
                f"Column {column.name!r} {self._glimpse(column)} is a second temperature, and does not keep "
                f"in step with {judged.name!r}. Test again once both are steady, or with one probe."
            )
        elif not self._same(judged, column):
            self.notes.append(f"Column {column.name!r} is a second temperature, and was not judged.")

    def _doubt(self, column: LogColumn, why: str) -> None:
        cause = f"Column {column.name!r} {self._glimpse(column)} {why}."
        if max(self.said(column)) >= Says.ERROR:
            self.doubts.append(cause)
            return
        self.doubts.append(f'{cause} If it has no bearing on the test, add "ignore={column.name}".')
        options: list[tuple[str, Choice]] = [
            (AS_IT_IS, {}),
            ("Ignore it: it has no bearing on the test", {"ignore": column.name}),
        ]
        if LogRole.TEMPERATURE not in self.taken and self._could_be(column, LogRole.TEMPERATURE):
            options.append(("It is the temperature", {"temperature": column.name}))
        if (
            column.holds is LogRole.UNKNOWN
            and self._could_be(column, self.measure)
            and self.measure not in self.choice
        ):
            options.append((f"It is the {self.measure} to judge", {str(self.measure): column.name}))
        self.questions.append(Question(f"{self.stated}\n\n{cause}", options))


def _alike(some: list[Decimal], others: list[Decimal]) -> bool:
    """Whether two columns are of a size, at their start or, since a log may begin vented, their peak."""
    pairs = ((some[0], others[0]), (max(some), max(others))) if some and others else ()
    return any(abs(one - other) <= abs(other) / 5 for one, other in pairs)


def is_utc(column: LogColumn) -> bool:
    """Whether a column is a clock that summer time does not move."""
    return column.holds is LogRole.CLOCK and words_of(column.title)[-1:] == ["utc"]


def is_unix(seconds: Decimal) -> bool:
    """Whether a number is a plausible Unix time."""
    return _UNIX_SECONDS[0] <= seconds < _UNIX_SECONDS[1]
