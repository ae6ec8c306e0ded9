"""Splits a sheet into blocks: a header, the rows under it, and the titles and notes around them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import eq

from fieldkit.readers.plans.bands import is_band_row
from fieldkit.readers.plans.columns import PlanColumns, PlanTable, layout_of
from fieldkit.readers.plans.header_synonyms import HEADER_UNITS, MEASURES, key, word
from fieldkit.readers.plans.mapping import ColumnMap
from fieldkit.readers.tables import HEADER_WITHIN, Row, Sheet

_TITLE = "A title above the header."


@dataclass
class Block:
    """A header with its rows and notes."""

    layout: PlanColumns
    header: Sequence[Row]  # with any rows of bands above it, or of units below
    rows: list[Row] = field(default_factory=list)
    asides: list[tuple[Row, str]] = field(default_factory=list)


def blocks(sheet: Sheet, maps: Sequence[ColumnMap]) -> list[Block]:
    """Split a sheet into blocks. There are none if no header is recognised."""
    rows = sheet.rows
    start = _first_header(sheet, maps)
    if start is None:
        return []
    found = [_block_at(sheet, start, maps)]
    found[0].asides += [(row, _TITLE) for row in rows[:start]]
    at = start + len(found[0].header)
    while at < len(rows):
        row, last = rows[at], found[-1]
        repeats = _same_words(row, last.header[0])
        if repeats or _may_be_header(row):
            block = _block_at(sheet, at, maps)
            if repeats or _begins_anew(block, last, rows[at - 1]):
                block.asides += [(title, _TITLE) for title in _take_tail(last)]
                found.append(block)
                at += len(block.header)
                continue
        last.rows.append(row)
        at += 1
    found[-1].asides += [(note, "A note under the table.") for note in _take_tail(found[-1], prose=True)]
    return found


def _first_header(sheet: Sheet, maps: Sequence[ColumnMap]) -> int | None:
    best, most = None, 0
    for at in range(min(HEADER_WITHIN, len(sheet.rows))):
        layout = _block_at(sheet, at, maps).layout
        if layout.table is not PlanTable.UNKNOWN and layout.known > most:
            best, most = at, layout.known
            if layout.certain:
                break
    return best


def _block_at(sheet: Sheet, at: int, maps: Sequence[ColumnMap]) -> Block:
    row = sheet.rows[at]
    for depth in (2, 1) if is_band_row(row) else ():
        *above, below = stack = sheet.rows[at : at + depth + 1]
        opposed = all(is_band_row(one, opposed=True) for one in above)
        if len(above) < depth or (depth > 1 and not opposed):
            continue
        if layout_of(below, maps).certain or (opposed and _mirrored(below)):
            return Block(layout_of(below, maps, above, sheet.name), stack)
    header = [row]
    if at + 1 < len(sheet.rows) and (titles := _with_units(row, sheet.rows[at + 1])):
        header.append(sheet.rows[at + 1])
        row = Row(row.number, titles)
    return Block(layout_of(row, maps, sheet=sheet.name or sheet.file), header)


def _mirrored(row: Row) -> bool:
    """Whether a row repeats a known heading, as a header under two bands does."""
    known = [key(cell) for cell in row.cells if (found := word(cell)) and found.meaning]
    return len(known) > len(set(known))


def _with_units(row: Row, below: Row) -> tuple[str, ...]:
    """Merge a row of units into the headings above it."""
    titles, units = list(row.cells), {at: key(cell) for at, cell in enumerate(below.cells) if key(cell)}
    for at, unit in units.items():
        found = word(row.cell(at))
        if unit not in HEADER_UNITS or not found or found.meaning not in MEASURES:
            return ()
        if not key(titles[at]).endswith(unit):
            titles[at] += f" ({unit})"
    return tuple(titles) if units else ()


def _same_words(row: Row, other: Row) -> bool:
    ours, theirs = map(str.casefold, row.cells), map(str.casefold, other.cells)
    return len(row.cells) == len(other.cells) and all(map(eq, ours, theirs))


def _begins_anew(block: Block, last: Block, above: Row) -> bool:
    """Whether a row starts a new table. Data such as "Feed A, power, Rack A" can look like a header."""
    layout, row = block.layout, block.header[0]
    alike = 2 * len(set(layout.titles) & set(last.layout.titles) - {""}) > layout.known
    apart = row.number > above.number + 1 or sum(map(bool, above.cells)) == 1
    plain = layout.known == sum(map(bool, layout.titles)) and layout.table is not last.layout.table
    return layout.certain and layout.table is not PlanTable.UNKNOWN and (alike or apart or plain)


def _may_be_header(row: Row) -> bool:
    """A quick test, since it runs on every row."""
    first = list(filter(None, row.cells))[:4]
    words = [cell for cell in first if not cell[-1].isdigit()]
    return len(words) * 2 > len(first) and sum(word(cell) is not None for cell in words) * 2 > len(first)


def _take_tail(block: Block, *, prose: bool = False) -> list[Row]:
    """Remove trailing notes: lone cells that an empty row separates from the table."""
    rows, at = block.rows, len(block.rows)
    if len(block.layout.titles) < 2:
        return []
    cut = at
    while at and sum(map(bool, rows[at - 1].cells)) == 1:
        at -= 1
        if prose and not (":" in (text := rows[at].cells[-1]) or text.count(" ") >= 2):
            break
        if at and rows[at].number > rows[at - 1].number + 1:
            cut = at
    tail = rows[cut:]
    del rows[cut:]
    return tail
