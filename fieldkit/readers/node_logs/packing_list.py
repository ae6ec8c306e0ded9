"""A supplier's list of new nodes, for the catalogue that is made before anything is unboxed."""

import re
from collections.abc import Iterator

from fieldkit.common.errors import BadInput
from fieldkit.readers.node_logs.shared import LogFormat, Output, TableReader
from fieldkit.readers.tables import is_workbook, sheets

_COLUMNS = {
    "macs": re.compile(r"\bmacs?\b"),
    "guids": re.compile(r"\bguids?\b"),
    "serial": re.compile(r"(system |node |server |chassis )?(serial( number| no)?|s n|sn|service tag)$"),
    "host": re.compile(r"(host ?name|host|node|node name|name|device|slot)$"),
}
_DIGITS = {"macs": 12, "guids": 16}


def read(content: bytes, name: str) -> Iterator[Output]:
    if not is_workbook(name) and not re.search(rb"(?i)mac|guid", content[:4000].replace(b"\0", b"")):
        return
    for sheet in sheets(content, name):
        columns: list[str | None] = []
        titles: tuple[str, ...] = ()
        for row in sheet.rows:
            found = [_column(cell) for cell in row.cells]
            if "serial" in found and {"macs", "guids"}.intersection(found):
                columns, titles = found, row.cells
            elif not columns and len(found) > 1 and "host" in found and {"macs", "guids"}.intersection(found):
                raise BadInput(f"{name}, row {row.number}: the list has no column called serial. Add one.")
            elif columns:
                yield from _node(
                    f"{name}, row {row.number}", list(zip(columns, titles, row.cells, strict=False))
                )


def _column(title: str) -> str | None:
    words = " ".join(re.findall(r"[a-z]+", title.lower()))
    search = {
        name: pattern.search if name in _DIGITS else pattern.match for name, pattern in _COLUMNS.items()
    }
    return next((name for name, finds in search.items() if finds(words)), None)


def _node(place: str, cells: list[tuple[str | None, str, str]]) -> Iterator[Output]:
    values = {column: cell.strip()[:200] for column, _, cell in reversed(cells)}
    addresses: dict[str, dict[str, str]] = {column: {} for column in _DIGITS}
    for column, title, cell in cells:
        for at, typed in enumerate(re.findall(r"[^\s,;]+", cell) if column in _DIGITS else ()):
            digits = re.sub(r"^0x|[:.-]", "", typed.lower())
            if column is None or not re.fullmatch(rf"[0-9a-f]{{{_DIGITS[column]}}}", digits):
                raise BadInput(
                    f"{place}: {typed[:40]!r} is not a whole {title[:40]}. Correct it in the list."
                )
            spelled = ":".join(re.findall("..", digits)) if column == "macs" else f"0x{digits}"
            addresses[column][f"{title.strip()[:40]} {at + 1}" if at else title.strip()[:40]] = spelled
    serial = values.get("serial")
    if not serial and any(addresses.values()):
        raise BadInput(f"{place} has an address but no serial. Give each node one row, with its serial.")
    if serial:
        yield {
            "format": "packing-list",
            "complete": True,
            "host": values.get("host") or serial,
            "serial": serial,
            **addresses,
        }


READER = TableReader(read, [LogFormat("packing-list", "packing list", {"packing-list"})])
