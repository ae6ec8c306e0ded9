"""Reads racks, devices and cables from users' spreadsheets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fieldkit.common.errors import BadInput
from fieldkit.common.text import counted
from fieldkit.readers.dump_files import DumpFiles
from fieldkit.readers.plans import from_dump
from fieldkit.readers.plans.blocks import blocks
from fieldkit.readers.plans.by_value import settled
from fieldkit.readers.plans.columns import PlanColumns, PlanTable, likely_header
from fieldkit.readers.plans.mapping import ColumnMap
from fieldkit.readers.plans.own_columns import ColumnFate, OwnColumns
from fieldkit.readers.plans.rows import Skip, take_row
from fieldkit.readers.tables import Row, Sheet, read_sheets
from fieldkit.rules.plan_import.drafts import Drafts, Notice, Origin

MAX_ROWS = 400_000  # in all of an import's files: each takes a few kB once it is planned

_NO_HEADER = (
    "No header of a rack, device or cable list is in the first 30 rows. A rack list needs the column rack; "
    "a device list, device; a cable list, from_device and to_device. Rename the columns, or map them."
)


@dataclass(frozen=True)
class PlanHeader:
    """A header and how it was understood, shown when the user maps columns."""

    origin: Origin
    layout: PlanColumns
    example: tuple[str, ...]  # the first row under it


@dataclass(frozen=True)
class FileEncoding:
    """The encoding that a text file was read in, with a name from it for a person to check."""

    file: str
    encoding: str
    sample: str  # empty where the file is all ASCII

    def __str__(self) -> str:
        return f"{self.file} was read as {self.encoding}" + (f': "{self.sample}"' if self.sample else "")


@dataclass
class PlanFiles(Drafts):
    """What an import's files hold, and how they were read."""

    encodings: list[FileEncoding] = field(default_factory=list)
    headers: list[PlanHeader] = field(default_factory=list)
    columns: list[ColumnFate] = field(default_factory=list)  # those kept as own fields, or ignored
    unreadable: list[Notice] = field(default_factory=list)  # the errors that concern a whole file or table


def read_plans(paths: Iterable[Path], maps: Sequence[ColumnMap] = (), encoding: str = "") -> PlanFiles:
    """Read plan files. Every row that is not empty becomes a header, a draft, a skipped row or an error."""
    found, rows, dumps = PlanFiles(), 0, DumpFiles()
    for path in paths:
        try:
            if from_dump.takes(path, dumps):
                continue
            sheets = read_sheets(path, encoding=encoding)
            rows += sum(len(sheet.rows) for sheet in sheets)
            if rows > MAX_ROWS:
                raise BadInput(f"{path.name} takes the import past the limit of {MAX_ROWS:,} rows. Split it.")
        except BadInput as error:
            found.unreadable.append(Notice(Origin(path.name), _without(path.name, str(error))))
        else:
            read_file(sheets, maps, found)
            if sheets[0].encoding:
                _note_encoding(sheets[0], found, chosen=bool(encoding))
    from_dump.add_cables(dumps, found, found.unreadable)
    found.errors[:0] = found.unreadable
    return found


def _note_encoding(sheet: Sheet, found: PlanFiles, *, chosen: bool) -> None:
    # A name below the first row shows more than a heading's degree sign.
    rows = (*sheet.rows[1:], sheet.rows[0]) if sheet.encoding != "ascii" else ()
    cells = (cell for row in rows for cell in row.cells)
    sample = next((cell for cell in cells if not cell.isascii()), "")
    start = max(next((at for at, letter in enumerate(sample) if not letter.isascii()), 0) - 20, 0)
    found.encodings.append(FileEncoding(sheet.file, sheet.encoding, sample[start : start + 40]))
    if not chosen and not sheet.encoding.startswith(("utf", "ascii")):
        text = f"The file is not UTF-8, and was read as {sheet.encoding}. Check names with accents."
        found.warnings.append(Notice(Origin(sheet.file), text))


def _without(name: str, message: str) -> str:
    if message.startswith(f"{name} "):
        return f"This file{message.removeprefix(name)}"
    return message.removeprefix(f"{name}, ")


def read_file(sheets: Sequence[Sheet], maps: Sequence[ColumnMap], found: PlanFiles) -> None:
    """Add the contents of one file's sheets to `found`."""
    filled = [sheet for sheet in sheets if sheet.rows]
    shown = [sheet for sheet in filled if not sheet.hidden] or filled
    unknown = [sheet for sheet in shown if not _read_sheet(sheet, maps, found)]
    for sheet in unknown:
        found.headers.append(_header(sheet, *likely_header(sheet, maps)))
    if len(unknown) == len(shown):
        found.unreadable += [Notice(Origin(sheet.file, sheet.name), _NO_HEADER) for sheet in unknown]
        unknown = []
    left_out = [(sheet, "has no header that is known") for sheet in unknown]
    for sheet, why in left_out + [(sheet, "is hidden") for sheet in filled if sheet not in shown]:
        notice = Notice(
            Origin(sheet.file, sheet.name), f"The sheet {why}: {counted(len(sheet.rows), 'row')} left out."
        )
        found.skipped.append(notice)
        found.warnings.append(notice)


def _origin(sheet: Sheet, row: Row) -> Origin:
    return Origin(sheet.file, sheet.name, row.number)


def _header(sheet: Sheet, layout: PlanColumns, rows: Sequence[Row]) -> PlanHeader:
    return PlanHeader(Origin(sheet.file, sheet.name, layout.row), layout, rows[0].cells if rows else ())


def _read_sheet(sheet: Sheet, maps: Sequence[ColumnMap], found: PlanFiles) -> bool:
    parts = blocks(sheet, maps)
    seen: dict[tuple[object, ...], OwnColumns] = {}
    width = 0
    for block in parts:
        layout = settled(block.layout, block.rows)
        header = _header(sheet, layout, block.rows)
        found.skipped += [Notice(_origin(sheet, row), why) for row, why in block.asides]
        shape = (layout.titles, layout.table, *sorted(layout.targets))
        if shape in seen:
            found.skipped += [Notice(_origin(sheet, row), "Repeats the header.") for row in block.header]
        else:
            seen[shape] = OwnColumns(layout, header.origin, sheet.rows)
            found.headers.append(header)
            if layout.fault:
                found.unreadable.append(Notice(header.origin, layout.fault))
            else:
                found.warnings += [Notice(header.origin, text) for text in _remarks(layout, block.rows)]
        if layout.table is PlanTable.UNKNOWN or layout.fault:
            continue
        width = max(width, len(layout.titles))
        for row in block.rows:
            origin = _origin(sheet, row)
            try:
                if len(row.cells) > width and sheet.separator == ",":
                    raise BadInput(
                        f"The row has {len(row.cells)} cells and the header {width}. "
                        "Put quotation marks round any value with a comma, or give the last column a heading."
                    )
                take_row(sheet, layout, seen[shape], row, origin, found)
            except Skip as skip:
                found.skipped.append(Notice(origin, str(skip)))
            except BadInput as error:
                found.errors.append(Notice(origin, str(error)))
    for own in seen.values():
        found.columns += own.fates()
        found.warnings += own.warnings()
    return bool(parts)


def _remarks(layout: PlanColumns, rows: Sequence[Row]) -> Iterable[str]:
    if not rows:
        yield "The header has no rows under it."
    for at in layout.doubtful:
        name = layout.targets[at]
        new = "new_circuit_kw" if name == "power_kw" else f"new_{name}"
        yield (
            f"The file does not show whether {layout.bands[at].title} reaches over {layout.titles[at]}, "
            f"which was read as {name}. If it does, map it to {new}."
        )
    if (column := layout.bare_length) is not None and any(row.cell(column)[-1:].isdigit() for row in rows):
        yield f"{layout.titles[column]} names no unit, and was read as metres."
