"""Rewrites the layouts that people type into one row for each fibre, each with its cable's name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fieldkit.common.errors import BadInput
from fieldkit.readers.fibre_tables.columns import FibreColumns, FibreRole, holds_of
from fieldkit.readers.remarks import says
from fieldkit.readers.tables import MAX_ROWS, Row, Sheet, is_figure
from fieldkit.rules.records.ids import fold

OFF_SCALE = {"lo", "low", "ol", "dark", "no light", "no signal"}  # in place of a link's loss

_OF_ONE_FIBRE = re.compile(
    r"(?:(?:loss|il) )?(?:fibre|fiber|f) ?#?(\d{1,3})(?: (?:loss|il))?(?: ?[(\[]?db[)\]]?)?"
)
_FEWEST_FIBRES = 2
_MIDDLE = range(5, 9)  # of an MPO-12, which four-lane optics leave dark
_DITTO = (FibreRole.RACK, FibreRole.TRUNK, FibreRole.WAVELENGTH)


def _fibre_columns(header: Row) -> dict[int, str]:
    """Map columns to fibres' numbers, in a header such as "Cable, Fibre 1, Fibre 2"."""
    found = (_OF_ONE_FIBRE.fullmatch(fold(title).replace("_", " ")) for title in header.cells)
    fibres = {at: one[1] for at, one in enumerate(found) if one}
    if len(fibres) < _FEWEST_FIBRES or {FibreRole.FIBRE, FibreRole.LOSS} & set(map(holds_of, header.cells)):
        return {}
    return fibres


def _is_reading(cell: str) -> bool:
    return is_figure(cell.lstrip(">≥ ")) or fold(cell) in OFF_SCALE or bool(says(cell))


def unpivoted(sheet: Sheet) -> Sheet:
    """Turn a table with a column for each fibre into one with a row for each. Rows keep their numbers."""
    if (top := sheet.header(_fibre_columns)) is None:
        return sheet
    header, below = sheet.rows[top], sheet.rows[top + 1 :]
    fibres = _fibre_columns(header)
    if len(fibres) * len(below) > MAX_ROWS:
        raise BadInput(f"{sheet.where()} has more than {MAX_ROWS:,} readings. Export one rack.")
    rest = [at for at in range(len(header.cells)) if at not in fibres]

    def rewritten(row: Row) -> Iterator[Row]:
        others = tuple(map(row.cell, rest))
        if row.cells == header.cells:
            yield Row(row.number, (*others, "Fibre", "Loss"))
        elif len(row.cells) > len(header.cells):
            raise BadInput(
                f"{sheet.where(row)}: it has more cells than the header. "
                "Put quotes round numbers with a decimal comma."
            )
        elif any(_is_reading(row.cell(at)) for at in fibres):
            given = ((n, row.cell(at)) for at, n in fibres.items() if row.cell(at) or int(n) not in _MIDDLE)
            yield from (Row(row.number, (*others, *pair)) for pair in given)
        else:  # a remark, or a trunk that is not tested yet
            yield Row(row.number, (row.text,))

    return replace(
        sheet, rows=[*sheet.rows[:top], *(new for row in (header, *below) for new in rewritten(row))]
    )


def filled_down(columns: FibreColumns) -> Sequence[Row]:
    """Give a row with no cable the one above. If that repeats a fibre, it could be any cable's."""
    place = columns.place
    if (trunk := place.get(FibreRole.TRUNK)) is None:
        return columns.rows
    ditto = [place[role] for role in _DITTO if role in place]
    named = [at for role, at in place.items() if role is not FibreRole.LOSS]
    rows: list[Row] = []
    seen: set[tuple[str, ...]] = set()
    for row in columns.rows:
        if rows and rows[-1].cell(trunk) and not row.cell(trunk):
            width = max(len(row.cells), max(ditto) + 1)
            cells = (row.cell(at) or (rows[-1].cell(at) if at in ditto else "") for at in range(width))
            rows.append(replace(row, cells=tuple(cells)))
            if tuple(map(rows[-1].cell, named)) in seen:
                raise BadInput(
                    f"{columns.sheet.where(row)} names no cable, and repeats a fibre of "
                    f"{rows[-1].cell(trunk)[:40]!r}. Give its cable's name."
                )
        else:
            rows.append(row)
        seen.add(tuple(map(rows[-1].cell, named)))
    return rows
