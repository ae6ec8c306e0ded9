"""Rows as CSV and xlsx, in which a user's text never becomes a formula."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from io import StringIO
from pathlib import Path

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

Value = str | int | Decimal | bool | None

XLSX_ROWS = 1_048_576

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def like_a_formula(value: Value) -> bool:
    return isinstance(value, str) and bool(_FORMULA.match(value))


def csv_lines(rows: Iterable[Sequence[Value]]) -> bytes:
    """Encode rows as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = StringIO()
    csv.writer(text).writerows([_in_csv(value) for value in row] for row in rows)
    return text.getvalue().encode(errors="replace")


def _in_csv(value: Value) -> Value:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Decimal):
        return format(value, "f")
    return f"'{value}" if like_a_formula(value) else value


class Workbook:
    """An xlsx file written row by row, so that a whole project's readings need not be in memory."""

    def __init__(self, path: Path, sheets: Mapping[str, Sequence[str]], title: str) -> None:
        options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
        self._book = xlsxwriter.Workbook(str(path), options)
        self._book.set_properties({"title": title})
        self._bold = self._book.add_format({"bold": True, "bottom": 1})
        self._columns: dict[str, Sequence[str]] = {}
        self._sheets: dict[str, xlsxwriter.worksheet.Worksheet] = {}
        self._counts: dict[str, int] = {}
        for name, columns in sheets.items():
            self.add_sheet(name, columns)

    def add_sheet(self, name: str, columns: Sequence[str]) -> None:
        self._columns[name], self._counts[name] = columns, 0
        self._sheets[name] = self._sheet(name, name)

    def _sheet(self, name: str, title: str) -> "xlsxwriter.worksheet.Worksheet":
        sheet = self._book.add_worksheet(title)
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(self._columns[name]) - 1, 16)
        for column, heading in enumerate(self._columns[name]):
            _write_text(sheet, 0, column, heading, self._bold)
        return sheet

    def add(self, name: str, rows: Iterable[Sequence[Value]]) -> None:
        for row in rows:
            full, at = divmod(self._counts[name], XLSX_ROWS - 1)
            if full and not at:
                self._sheets[name] = self._sheet(name, f"{name} {full + 1}")
            sheet = self._sheets[name]
            self._counts[name] += 1
            for column, value in enumerate(row):
                if isinstance(value, bool):
                    sheet.write_boolean(at + 1, column, value)
                elif isinstance(value, int | Decimal):
                    sheet.write_number(at + 1, column, float(value))
                elif value:
                    _write_text(sheet, at + 1, column, value)

    def close(self) -> None:
        try:
            self._book.close()
        except FileCreateError as error:
            raise OSError(str(error)) from error


def _write_text(
    sheet: "xlsxwriter.worksheet.Worksheet", row: int, column: int, text: str, *style: object
) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # The library takes such a string for its own markup, and writes it unescaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)
