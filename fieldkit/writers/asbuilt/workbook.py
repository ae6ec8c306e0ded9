"""An xlsx file of any size, in which a user's text never becomes a formula.

XlsxWriter makes the file and its headings. The rows are put in here, which is ten times faster.
"""

import re
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache, partial
from io import BytesIO
from itertools import repeat
from pathlib import Path
from shutil import copyfileobj
from typing import IO

from fieldkit.writers.asbuilt.tables import Group, Row, Value, converted, in_groups

XLSX_ROWS = 1_048_576

_LONGEST_TEXT = 32_767
_MOST_COLUMNS = 16_384
_NUMBER = "\0"  # stands for the row's number, until that is known
# Characters that XML cannot hold, and the start of any text that would be read as the escape for one.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")
_DEFLATE_LEVEL = 1


@lru_cache(maxsize=4096, typed=True)
def _cell(value: Value, style: str = "") -> str:
    """A cell's XML, from after its reference."""
    if isinstance(value, bool):
        return f' t="b"><v>{value:d}</v></c>'
    if not isinstance(value, str):
        return f"><v>{float(value or 0):.16G}</v></c>"
    text = _UNSAFE.sub(lambda found: f"_x{ord(found[0]):04X}_", value[:_LONGEST_TEXT])
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    space = ' xml:space="preserve"' if value != value.strip() else ""
    return f'{style} t="inlineStr"><is><t{space}>{text}</t></is></c>'


def _column(at: int) -> str:
    more, last = divmod(at, 26)
    return (_column(more - 1) if more else "") + chr(ord("A") + last)


@lru_cache
def _starts(columns: int) -> list[str]:
    return [f'<c r="{_column(at)}{_NUMBER}"' for at in range(min(columns, _MOST_COLUMNS))]


def sheet_rows(rows: Iterable[Row]) -> list[bytes]:
    """Each row's XML, for `Workbook.add`."""
    return grouped_sheet_rows([Group((), list(rows))])


def grouped_sheet_rows(groups: Sequence[Group]) -> list[bytes]:
    halves = in_groups(groups, _cells, partial(_cells, first=len(groups[0].key) if groups else 0))
    return [f'<row r="{_NUMBER}">{key}{rest}</row>'.encode(errors="replace") for key, rest in halves]


def _cells(rows: list[Row], first: int = 0) -> Iterator[str]:
    """The XML of each row's cells, from column `first` on."""
    columns = list(zip(*rows, strict=True))
    cells = (
        converted(column, partial(_cell_at, start))
        for start, column in zip(_starts(first + len(columns))[first:], columns, strict=False)
    )
    return map("".join, zip(*cells, strict=True)) if columns else repeat("", len(rows))


def _cell_at(start: str, value: Value) -> str:
    return "" if value is None or value == "" else start + _cell(value)


@dataclass
class _Sheet:
    title: str
    columns: Sequence[str]
    spool: IO[bytes]
    rows: int = 1  # with the headings


class Workbook:
    """Keeps its rows in temporary files beside `path`, so that a project's readings need not be in memory."""

    def __init__(self, path: Path, sheets: Mapping[str, Sequence[str]], title: str) -> None:
        self._path, self._title, self._spools = path, title, ExitStack()
        self._sheets: list[_Sheet] = []
        self._parts: dict[str, list[_Sheet]] = {}  # a table that fills a sheet goes on in another
        for name, columns in sheets.items():
            self.add_sheet(name, columns)

    def add_sheet(self, name: str, columns: Sequence[str]) -> None:
        parts = self._parts.setdefault(name, [])
        spool = self._spools.enter_context(tempfile.TemporaryFile(dir=self._path.parent))  # noqa: SIM115
        parts.append(_Sheet(f"{name} {len(parts) + 1}" if parts else name, columns[:_MOST_COLUMNS], spool))
        self._sheets.append(parts[-1])
        # The only format that the file has, besides the default, is the headings'.
        cells = zip(_starts(len(columns)), columns, strict=False)
        headings = "".join(start + _cell(heading, ' s="1"') for start, heading in cells)
        spool.write(f'<row r="1">{headings}</row>'.replace(_NUMBER, "1").encode(errors="replace"))

    def add(self, name: str, rows: Sequence[bytes]) -> None:
        mark = _NUMBER.encode()
        while rows:
            if self._parts[name][-1].rows == XLSX_ROWS:
                self.add_sheet(name, self._parts[name][-1].columns)
            sheet = self._parts[name][-1]
            now, rows = rows[: XLSX_ROWS - sheet.rows], rows[XLSX_ROWS - sheet.rows :]
            numbered = [row.replace(mark, b"%d" % at) for at, row in enumerate(now, sheet.rows + 1)]
            sheet.spool.write(b"".join(numbered))
            sheet.rows += len(now)

    def save(self) -> None:
        sheets = {f"xl/worksheets/sheet{at}.xml": sheet for at, sheet in enumerate(self._sheets, 1)}
        with (
            zipfile.ZipFile(self._without_rows()) as empty,
            zipfile.ZipFile(self._path, "w", zipfile.ZIP_DEFLATED, compresslevel=_DEFLATE_LEVEL) as book,
        ):
            for name in empty.namelist():
                if (sheet := sheets.get(name)) is None:
                    book.writestr(name, empty.read(name))
                    continue
                before, _, after = re.split(
                    r"(?s)(?<=<sheetData>)(.*)(?=</sheetData>)", empty.read(name).decode()
                )
                corner = f"{_column(len(sheet.columns) - 1)}{sheet.rows}"
                before = before.replace('<dimension ref="A1"/>', f'<dimension ref="A1:{corner}"/>')
                with book.open(name, "w", force_zip64=sheet.spool.tell() > zipfile.ZIP64_LIMIT // 2) as file:
                    file.write(before.encode())
                    sheet.spool.seek(0)
                    copyfileobj(sheet.spool, file)
                    file.write(after.encode())
                sheet.spool.close()

    def _without_rows(self) -> BytesIO:
        import xlsxwriter

        with xlsxwriter.Workbook(file := BytesIO(), {"in_memory": True}) as book:
            book.set_properties({"title": self._title})
            bold = book.add_format({"bold": True, "bottom": 1})
            for one in self._sheets:
                sheet = book.add_worksheet(one.title)
                sheet.freeze_panes(1, 0)
                sheet.set_column(0, len(one.columns) - 1, 16)
                sheet.write_blank(0, 0, None, bold)
        return file

    def close(self) -> None:
        self._spools.close()
