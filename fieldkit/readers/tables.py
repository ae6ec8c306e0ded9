"""Reads CSV, TSV and xlsx files into sheets of trimmed text."""

import csv
import datetime
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from pathlib import Path

from fieldkit.common.encoding import decode
from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import plain
from fieldkit.files import MB, read_limited

MAX_BYTES = 100 * MB
MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 5_000_000  # each takes about 100 bytes once read
HEADER_WITHIN = 30  # rows that hold something

_HEAD = 100_000  # characters, which show the separator
_SEPARATORS = "\t;|,"
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_UNSEEN = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_NUMERIC = re.compile(r"[-+\u2212]?(\d[\d ']*[.,][\d.,]*\d)(?: ?[^\d.,]{1,6})?")
_THREE_DIGITS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_FIGURE = re.compile(r"[-+\u2212]?[.,]?\d")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True, slots=True)
class Row:
    """One row of a sheet."""

    number: int  # from 1, as a spreadsheet shows it
    cells: tuple[str, ...]  # without the empty ones at the end
    dates: tuple[int, ...] = ()  # columns that a workbook stores as a date or time; their text is ISO 8601
    merged: tuple[tuple[int, int], ...] = ()  # the first and last column of each of a workbook's merged cells

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def text(self) -> str:
        return " ".join(filter(None, self.cells))


@dataclass(frozen=True)
class Sheet:
    """A worksheet, or a whole text file."""

    file: str
    name: str  # empty for a text file
    rows: Sequence[Row]  # empty rows are left out
    separator: str = ""  # empty for a workbook
    decimal_comma: bool | None = None  # None where the file does not show it
    encoding: str = ""  # empty for a workbook
    hidden: bool = False

    def where(self, row: Row | None = None) -> str:
        parts = (self.file, self.name and f"sheet {self.name}", row and f"row {row.number}")
        return ", ".join(part for part in parts if part)

    def header(self, fits: Callable[[Row], object]) -> int | None:
        """Return the index of the first row that `fits`, below any titles."""
        return next((at for at, row in enumerate(self.rows[:HEADER_WITHIN]) if fits(row)), None)


def is_workbook(name: str) -> bool:
    """Whether a file name is a spreadsheet's. Only xlsx is read; `sheets` refuses the others."""
    return name.lower().endswith((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"))


def read_sheets(path: Path, limit: int = MAX_BYTES, encoding: str = "") -> list[Sheet]:
    """Read a CSV, TSV or xlsx file."""
    return sheets(read_limited(path, limit), path.name, encoding)


def sheets(content: bytes, name: str, encoding: str = "") -> list[Sheet]:
    """Parse a CSV, TSV or xlsx file. The content decides the format, not the file name."""
    if content.startswith(_OLD_OFFICE):
        raise BadInput(f"{name} is an old or password-protected workbook. Save it as plain xlsx or CSV.")
    found = (
        _workbook(content, name)
        if content.startswith(b"PK\x03\x04")
        else [_delimited(content, name, encoding)]
    )
    if not any(sheet.rows for sheet in found):
        raise BadInput(f"{name} is empty. Export it again.")
    return found


def is_figure(cell: str) -> bool:
    """Whether a cell starts like a number, a date or a time."""
    return bool(_FIGURE.match(cell))


def holds_figures(sheet: Sheet) -> bool:
    """Whether a sheet is a table of readings, rather than captions with one value each."""
    return sum(sum(map(is_figure, row.cells)) > 1 for row in sheet.rows) > 1


def decimal_mark(cells: Iterable[str], separator: str = "") -> bool | None:
    """Whether these cells write decimals with a comma. None where they do not show it, or disagree."""
    sure, unsure = set(), set()
    for cell in cells:
        if ("." in cell or "," in cell) and (found := _NUMERIC.fullmatch(cell)):
            marks = re.findall("[.,]", found[1])
            if _THREE_DIGITS.fullmatch(found[1]):
                unsure.add(marks[0])
            elif marks.count(marks[-1]) == 1:  # not a date or an address
                sure.add(marks[-1])
    # Spreadsheets separate with semicolons where the comma is taken for decimals.
    if not sure and unsure == {","} and separator == ";":
        return True
    return sure == {","} if len(sure) == 1 else None


def _row(
    place: int, cells: Iterable[str], dates: tuple[int, ...] = (), merged: Iterable[tuple[int, int]] = ()
) -> Row:
    trimmed = [" ".join(cell.split()) for cell in cells]
    while trimmed and not trimmed[-1]:
        trimmed.pop()
    return Row(place, tuple(trimmed), dates, tuple(merged))


def _visible(text: str) -> str:
    return unicodedata.normalize("NFC", _UNSEEN.sub("", text))


def _within_limits(rows: Iterable[Row], name: str) -> list[Row]:
    kept = []
    for count, row in enumerate(rows, 1):
        if count > MAX_ROWS or len(row.cells) > MAX_COLUMNS:
            raise BadInput(
                f"{name} is larger than the limit of {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. Split it."
            )
        if row.cells:
            kept.append(row)
    return kept


def _delimited(content: bytes, name: str, encoding: str) -> Sheet:
    decoded = decode(content, name, encoding)
    head = _visible(decoded.text[:_HEAD])
    if declared := _DECLARED.match(head):
        separator = declared[1]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: (_fit(head, candidate), candidate == ","))
    if separator in '"\r\n':
        raise BadInput(f"{name} declares {separator!r} as its separator. Save it as CSV again.")
    # Counted before any cell is made, so that the refusal is quick and takes no memory.
    if decoded.text.count(separator) + max(map(decoded.text.count, "\r\n")) > MAX_CELLS:
        raise BadInput(
            f"{name} has more than the limit of {MAX_CELLS:,} cells. Export fewer columns, or split it."
        )
    text = _visible(decoded.text)[declared.end() if declared else 0 :]
    rows = _within_limits(_records(text, separator, name), name)
    mark = decimal_mark((cell for row in rows for cell in row.cells), separator)
    return Sheet(name, "", rows, separator, mark, decoded.encoding)


def _fit(text: str, separator: str) -> int:
    """Count the clean cells that a separator yields. Commas are allowed: numbers and lists hold them."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = [row for row in islice(reader, 200) if len(row) > 1]
    return sum(not re.search(r'[\t;|]|",|,"', cell.strip()) for row in rows for cell in row)


def _records(text: str, separator: str, name: str) -> Iterable[Row]:
    # Spaces after a closing quote are harmless. Anything else there means that a quote swallowed cells.
    if separator != " " and '" ' in text:
        text = re.sub(rf'(?<=[^"\s{re.escape(separator)}])" +(?=[{re.escape(separator)}\r\n]|$)', '"', text)
    quoted = separator != " "
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=quoted, strict=True
    )
    place = 0
    try:
        for place, cells in enumerate(reader, 1):
            yield _row(place, cells)
    except csv.Error:
        raise BadInput(
            f'{name}, row {place + 1}: a quotation mark (") is not closed, or a cell is far too long. '
            "Correct that row, or export the file again."
        ) from None


def _workbook(content: bytes, name: str) -> list[Sheet]:
    from fieldkit.readers.workbook import grids

    found = []
    for grid in grids(content, name, MAX_CELLS):
        rows = (
            _row(place, map(_text, cells), _dates(cells), grid.merged.get(place - 1, ()))
            for place, cells in enumerate(grid.cells, 1)
        )
        found.append(Sheet(name, grid.name, _within_limits(rows, name), hidden=grid.hidden))
    return found


def _dates(cells: Sequence[object]) -> tuple[int, ...]:
    return tuple(at for at, value in enumerate(cells) if not isinstance(value, str | float | int))


def _text(value: object) -> str:
    if isinstance(value, float):
        return plain(Decimal(f"{value:.15g}"))  # the digits that a spreadsheet shows
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return _visible(str(value))
