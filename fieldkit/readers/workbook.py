"""Reads an xlsx workbook's cells with calamine, after checking its size."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fieldkit.common.errors import BadInput
from fieldkit.files import MB

MAX_UNPACKED = 300 * MB

_FILLED = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]+)(\d{1,12})["'][^>]*(?<!/)>""")
_ERROR = re.compile(rb"""<(?:\w+:)?c\s(?=[^>]*\bt=["']e["'])[^>]*?\br=["']([A-Za-z]+)(\d{1,12})["']""")
_DAMAGE = (
    CalamineError,
    ElementTree.ParseError,
    EOFError,
    LookupError,
    NotImplementedError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class SheetCells:
    """The raw cell values of one worksheet."""

    name: str
    hidden: bool
    cells: list[list[Any]]  # from A1
    merged: dict[int, list[tuple[int, int]]]  # by row: the first and last column of each merged cell, from 0


def grids(content: bytes, name: str, most_cells: int) -> list[SheetCells]:
    """Read every worksheet of a workbook."""
    try:
        return list(_grids(content, name, most_cells))
    except _DAMAGE as error:
        raise BadInput(
            f"{name} is not a readable xlsx workbook. Open it in a spreadsheet and save it as xlsx or CSV."
        ) from error


def _grids(content: bytes, name: str, most_cells: int) -> Iterator[SheetCells]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
            raise BadInput(f"{name} unpacks to more than the limit of {MAX_UNPACKED // MB} MB. Split it.")
        # zipfile stops at a member's declared size, so this also catches one that understates it.
        if archive.testzip():
            raise zipfile.BadZipFile
        errors = _survey(archive, name, most_cells)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = workbook.get_sheet_by_name(about.name)
        cells: list[list[Any]] = sheet.to_python(skip_empty_area=False)
        # calamine gives a formula's error as an empty cell.
        for row, column in errors.get(about.name, ()):
            if row < len(cells) and column < len(cells[row]):
                cells[row][column] = "#ERROR!"
        # A cell merged down several rows speaks for each of them.
        merged: dict[int, list[tuple[int, int]]] = {}
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
            for row in range(top, min(bottom + 1, len(cells))) if right > left else ():
                merged.setdefault(row, []).append((left, right))
            if top < len(cells) and left < len(cells[top]):
                for below in cells[top + 1 : bottom + 1]:
                    below[left] = cells[top][left]
        yield SheetCells(about.name, about.visible != SheetVisibleEnum.Visible, cells, merged)


def _survey(archive: zipfile.ZipFile, name: str, most_cells: int) -> dict[str, list[tuple[int, int]]]:
    """Refuse a workbook that spans too many cells, and find each sheet's error cells."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    parts = {
        link.get("Id"): posixpath.normpath(posixpath.join("/xl", link.attrib["Target"])) for link in links
    }
    errors, spanned = {}, 0
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        xml = archive.read(parts[link].lstrip("/"))
        letters, rows = set(), set()
        filled = xml.count(b"</c>") + xml.count(b":c>")  # quick, and counts cells that give no address
        for cell in _FILLED.finditer(xml) if spanned + filled <= most_cells else ():
            letters.add(cell[1])
            rows.add(cell[2])
        # calamine allots the whole rectangle from A1 to the farthest cell.
        spanned += max(filled, max(map(_column, letters), default=0) * max(map(int, rows), default=0))
        if spanned > most_cells:
            raise BadInput(
                f"{name} spans more than the limit of {most_cells:,} cells. "
                f"Delete stray cells far from the table in sheet {sheet.get('name')}, or split the workbook."
            )
        found = _ERROR.findall(xml) if b'"e"' in xml or b"'e'" in xml else []
        errors[sheet.attrib["name"]] = [(int(row) - 1, _column(column) - 1) for column, row in found]
    return errors


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper()[:8])))
