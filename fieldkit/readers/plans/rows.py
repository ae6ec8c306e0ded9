"""Parses one row of a plan into a rack, a device or a cable."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from typing import Any

from fieldkit.common.dates import MONTHS
from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import plain
from fieldkit.common.units import quantity
from fieldkit.common.user_input import MAX_TEXT, yes_or_no
from fieldkit.readers.plans.columns import Columns, PlanColumns, PlanTable
from fieldkit.readers.plans.own_columns import OwnColumns, meant
from fieldkit.readers.tables import Row, Sheet
from fieldkit.rules.model.bmc import BMC_FIELDS, clean_bmc_field
from fieldkit.rules.model.plan import CableKind
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.plan_import import cabling
from fieldkit.rules.plan_import.drafts import (
    Address,
    CableDraft,
    DeviceDraft,
    Drafts,
    EndDraft,
    Origin,
    RackDraft,
)
from fieldkit.rules.records.ids import CABLE, fold, id_in

_BROKEN = re.compile(r"#(ERROR!|N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|#+)$")
_COMMENT = re.compile(r"#(?![0-9])|//")
_TOTAL = re.compile(
    r"(?i)(grand |sub-?)?(totals?|sum|summe|gesamt|count|合计)( racks| devices| cables)?:?( \d+)?"
)
# A bare number in one of these could as well be pounds, watts, psi or inches.
_UNIT_REQUIRED = ("kg", "kW", "bar", "mm")
_MONTH = "|".join(MONTHS)
_DATE = re.compile(
    rf"(?i)\d\d?[-. ]+({_MONTH})|({_MONTH})-\d\d|(19|20)\d\d-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.](19|20)\d\d"
)
_UNIT = re.compile(r"(?i)r?u ?\d{1,2}(\.5)?[lr]?")
_BETWEEN_PARTS = "/|.- "  # besides the colon
_NODE = re.compile(r"^node\W*$|gpu|compute|[hd]gx")
_NO_NODE = re.compile(r"switch|leaf|spine|pdu|cdu|manage|power|panel")
_RECORDS = {
    **dict.fromkeys(("rack", "racks"), PlanTable.RACKS),
    **dict.fromkeys(("device", "devices"), PlanTable.DEVICES),
    **dict.fromkeys(("cable", "cables", "connection", "link"), PlanTable.CABLES),
}
_MOVES = {
    new: {new + part for part in ("rack", "unit", "device", "port")} for new in ("new_from_", "new_to_")
}
_ADDRESS = ("rack", "hall", "aisle", "room", "cabinet", "site")
_END = {
    prefix: tuple(prefix + part for part in ("slot", "port", "device", "panel", "unit", "room", *_ADDRESS))
    for prefix in ("from_", "to_", *_MOVES)
}
_CABLE_VALUES = ("label", "kind", "medium", "unused", "wavelengths_nm", "polarity", *cabling.NUMBERS)


class Skip(Exception):
    """The row holds no rack, device or cable. The message says what it is."""


class Cells:
    """A row's cells, by the template's names."""

    def __init__(self, sheet: Sheet, layout: PlanColumns, table: PlanTable, row: Row) -> None:
        self._sheet, self._titles = sheet, layout.titles
        self.columns: Columns = layout.columns[table]
        self._texts: dict[str, str] = {}
        cells, dates, width = row.cells, row.dates, len(row.cells)
        for name, column in self.columns.items():
            if (at := column.at) >= width:
                continue
            text, fault = _checked(name, cells[at], at in dates)
            if text:
                self._texts[name] = text
                if fault:
                    raise BadInput(f"{self._title(name)}: {fault}")
                if column.parts and name.endswith("rack"):
                    self._split(name, text, column.parts)

    def _split(self, name: str, text: str, parts: tuple[str, ...]) -> None:
        """Share out a cell such as dh4:031:12. A column of its own has the last word on each part."""
        fewest = parts.index("rack") + 1
        splits = ([piece.strip() for piece in text.split(mark)] for mark in _BETWEEN_PARTS if ":" not in text)
        pieces = next((found for found in splits if len(found) == len(parts)), None)
        pieces = pieces or [piece.strip() for piece in text.split(":", len(parts) - 1)]
        if len(pieces) < fewest or not pieces[fewest - 1]:
            raise BadInput(f"{self._title(name)}: {text!r} is not written as {':'.join(parts)}. Correct it.")
        prefix, given = name.removesuffix("rack"), dict(zip(parts, pieces, strict=False))
        if given.get("room"):
            given |= {"rack": f"{given['room']}:{given['rack']}", "cabinet": given["rack"]}
        self._texts = {prefix + part: piece for part, piece in given.items() if piece} | self._texts
        self._texts[name] = given["rack"]

    def __getitem__(self, name: str) -> str:
        return self._texts.get(name, "")

    def several(self, names: Iterable[str]) -> tuple[str | None, ...]:
        """Several cells at once. None for an empty one."""
        return tuple(map(self._texts.get, names))

    def __len__(self) -> int:
        return len(self._texts)

    def _title(self, name: str) -> str:
        return self._titles[self.columns[name].at] or name

    def read(self, name: str, reader: Callable[["Cells", str, str], Any]) -> Any:
        """Parse a cell. None if it is empty."""
        try:
            return reader(self, name, text) if (text := self._texts.get(name)) else None
        except BadInput as error:
            raise BadInput(f"{self._title(name)}: {error}") from None

    def quantity(self, name: str, wanted: str, unit_column: str = "") -> Decimal:
        given = self[unit_column] or self.columns[name].unit
        default = given if given or wanted in _UNIT_REQUIRED else None
        return quantity(self[name], wanted, default, self._sheet.decimal_comma)


@lru_cache(maxsize=4096)  # most cells of a long list repeat one above them
def _checked(name: str, cell: str, is_date: bool) -> tuple[str, str]:
    text = meant(cell)
    return text, text and _fault(name, text, is_date=is_date)


def _fault(name: str, text: str, *, is_date: bool) -> str:
    if len(text) > MAX_TEXT:
        return f"the cell is longer than {MAX_TEXT} characters. Shorten it."
    if text[0] == "#" and _BROKEN.match(text):
        return f"the cell holds the error {text}. Correct its formula."
    if "\ufffd" in text:
        return f"{text!r} has a damaged character. Type it again, and save the file as UTF-8."
    dated = len(text) > 4 and name.endswith(("port", "unused")) and _DATE.fullmatch(text)
    if dated or (is_date and name != "wave"):
        return (
            f"a spreadsheet has turned this cell into the date {text}. Format it as text and type it again."
        )
    return ""


def take_row(
    sheet: Sheet, layout: PlanColumns, own: OwnColumns, row: Row, origin: Origin, drafts: Drafts
) -> None:
    """Parse a row and add it to the drafts."""
    first = next(filter(None, row.cells))
    if _COMMENT.match(first) and not _BROKEN.match(first) and not _is_colour(first, row):
        raise Skip("A comment.")
    if not (first[0].isalnum() or any(map(str.isalnum, "".join(row.cells)))):
        raise Skip("A ruled line.")
    if _TOTAL.fullmatch(first):
        raise Skip("A row of totals.")
    table = layout.table
    if table is PlanTable.MIXED:
        record = Cells(sheet, layout, table, row)["record"]
        if fold(record) not in _RECORDS:
            raise Skip(f"A {record or 'blank'} record is no rack, device or cable.")
        table = _RECORDS[fold(record)]
    cells = Cells(sheet, layout, table, row)
    if not cells:
        raise Skip("Nothing in the columns that are read.")
    if table is PlanTable.RACKS:
        drafts.racks.append(replace(_rack(cells, origin), own_fields=own.of(table, row, origin)))
    elif table is PlanTable.DEVICES:
        drafts.devices.append(replace(_device(cells, origin), own_fields=own.of(table, row, origin)))
    else:
        cable = _cable(cells, origin)
        cable.own_fields = own.of(table, row, origin)
        drafts.cables.append(cable)


def _is_colour(text: str, row: Row) -> bool:
    return len(row.cells) > 1 and bool(re.fullmatch("#[0-9a-fA-F]{6}", text))


def _address(cells: Cells) -> Address:
    return _address_of(cells.several(_ADDRESS))


@lru_cache(maxsize=4096)  # a long cable list names each rack on many rows
def _address_of(parts: tuple[str | None, ...]) -> Address:
    rack, hall, aisle, room, cabinet, site = (part or "" for part in parts)
    if cabinet:
        return Address(rack, site, room, cabinet)
    if rack.isdigit() and (hall or aisle):  # numbered along its aisle: hall 120, aisle C, rack 1 is 120C01
        place = f"{hall}-{aisle}" if hall[-1:].isdigit() and aisle[:1].isdigit() else hall + aisle
        return Address(f"{place}{'-' if place[-1].isdigit() else ''}{rack.zfill(2)}", site)
    room = "" if _UNIT.fullmatch(room) else room
    return Address(rack, site, " ".join(filter(None, (hall, room, aisle))))


def _unit(unit: str | None, room: str | None) -> str:
    """In HPE's sheets, Location is the rack unit."""
    return (unit or (room if room and _UNIT.fullmatch(room) else "")).removesuffix(".0")


def _rack(cells: Cells, origin: Origin) -> RackDraft:
    if not cells["rack"]:
        raise BadInput("The rack has no name. Fill it in, or delete the row.")
    figures = {name: cells.read(name, _figure) for name in cells.columns if name in FIGURES}
    for when in ("", "new_"):
        parts = [f"{when}{part}" for part in ("site", "hall", "room", "aisle")]
        if any(part in cells.columns or cells[part] for part in parts):
            figures[f"{when}site"] = cabling.short(" ".join(cells[part] for part in parts)) or None
    return RackDraft(origin, _address(cells), figures)


def _figure(cells: Cells, name: str, text: str) -> str:
    figure = FIGURES[name]
    if "yes" in figure.choices:
        text = yes_or_no(text) or {"1": "yes", "0": "no"}.get(text, text)
    elif figure.unit is not None:
        unit_column = "outer_unit" if figure.name in ("width_mm", "depth_mm") else ""
        text = plain(cells.quantity(figure.name, figure.unit, unit_column))
    return figure.clean(text)


def _device(cells: Cells, origin: Origin) -> DeviceDraft:
    if not cells["device"]:
        raise Skip("A device with no name.")
    role = fold(cells["role"])
    values = {
        "role": "node" if _NODE.search(role) and not _NO_NODE.search(role) else cells["role"],
        "unit": _unit(cells["unit"], cells["room"]),
        "model": cells["model"],
        "serial": cells["serial"],
        **{name: clean_bmc_field(name, cells[name]) for name in BMC_FIELDS},
    }
    given = {name: value or None for name, value in values.items() if value or name in cells.columns}
    return DeviceDraft(origin, _address(cells), cells["device"], given)


def _end(cells: Cells, prefix: str) -> EndDraft:
    parts = cells.several(_END[prefix])
    slot, port, device, panel, unit, room = parts[:6]
    if slot and port:
        port = f"{(slot.lstrip('0') or '0') if slot.isdigit() else slot}/{port}"
    return EndDraft(_address_of(parts[6:]), _unit(unit, room), device or panel or "", port or "")


def _named(end: EndDraft) -> bool:
    return bool(end.device or end.address.rack)


def _cable(cells: Cells, origin: Origin) -> CableDraft:
    a, b = _end(cells, "from_"), _end(cells, "to_")
    if not (_named(a) and _named(b)):
        about = any(cells[name] for name in ("kind", "medium", "length_m", "fibres"))
        if a.port or b.port or about or (cells["label"] and (_named(a) or _named(b))):
            sides = " or ".join(name for name, end in (("source", a), ("destination", b)) if not _named(end))
            raise BadInput(f"The cable has no {sides}: no device and no rack. Fill it in, or delete the row.")
        raise Skip("Names no port and no second end, so it is no cable.")
    values = {name: cells.read(name, _cable_value) for name in _CABLE_VALUES if name in cells.columns}
    medium, from_feed, to_feed, code = cells.several(("medium", "from_feed", "to_feed", "code"))
    kind = values.pop("kind", None) or cabling.kind_in(medium or "")
    kind = kind or cabling.kind_of_ends(a.port, b.port, cells["from_type"], cells["to_type"])
    if kind:
        values["kind"] = kind
    if medium and fold(medium) in (*CableKind, "fiber"):
        values["medium"] = None
    if feed := from_feed or to_feed:
        values["medium"] = cabling.short(f"{values.get('medium') or ''} feed {feed}")
        values.setdefault("kind", CableKind.POWER)
    moves: dict[str, EndDraft | None] = {}
    for field, prefix in (("new_a", "new_from_"), ("new_b", "new_to_")):
        if not cells.columns.keys().isdisjoint(_MOVES[prefix]):
            end = _end(cells, prefix)
            moves[field] = end if _named(end) or end.port or end.unit else None
    permanent = (code and id_in(code)) or ""
    return CableDraft(origin, a, b, moves, values, permanent if permanent.startswith(CABLE) else "")


def _cable_value(cells: Cells, name: str, text: str) -> Any:
    if name not in cabling.NUMBERS:
        return cabling.from_text(name, text)
    unit_column = "length_unit" if name.endswith("length_m") else ""
    return cabling.checked_number(name, cells.quantity(name, cabling.NUMBERS[name][0], unit_column))
