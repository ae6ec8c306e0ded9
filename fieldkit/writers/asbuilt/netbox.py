"""Racks, devices and cables as NetBox imports them. A row with an `id` updates; one without adds.

In an update NetBox clears each field whose cell is empty, and keeps those that have no column. So rows go in
one file only where no cell would clear what the plan never knew.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from fieldkit.common.numbers import plain
from fieldkit.common.text import counted, some
from fieldkit.rules.model import own_fields as own
from fieldkit.rules.model.own_fields import Fields, field_called
from fieldkit.rules.model.plan import Cable, CableKind, RackPlan, bare
from fieldkit.rules.records.ids import fold
from fieldkit.rules.signoff.assets import USUAL_UNITS, BuiltDevice, stated_units, top_unit
from fieldkit.writers.asbuilt.netbox_ends import FEED, cable_type, terminations
from fieldkit.writers.asbuilt.tables import Value, csv_lines, like_a_formula

# A file that only adds has all of these. Other columns appear where a row needs them.
COLUMNS = {
    "racks": ("site", "name", "status", "facility_id", "width", "u_height"),
    "devices": (
        *("name", "role", "manufacturer", "device_type", "status"),
        *("site", "rack", "position", "face", "serial"),
    ),
    "cables": (
        *(f"side_{side}_{part}" for side in "ab" for part in ("device", "type", "name")),
        *("type", "status", "label", "length", "length_unit"),
    ),
}
_EXTRA = ("location", "side_a_power_panel", "side_b_power_panel")
_STATUSES = {
    "racks": ("reserved", "available", "planned", "active", "deprecated"),
    "devices": ("offline", "active", "planned", "staged", "failed", "inventory", "decommissioning"),
    "cables": ("connected", "planned", "decommissioning"),
}
_LONGEST = {"label": 100, "facility_id": 50, "serial": 50}


@dataclass(frozen=True, slots=True)
class _Row:
    values: Mapping[str, Value]  # None for what NetBox has, or may have, and the plan does not know
    clears: tuple[str, ...] = ()  # empty on purpose


@dataclass
class _File:
    rows: list[Mapping[str, Value]] = field(default_factory=list)
    needed: set[str] = field(default_factory=set)
    barred: set[str] = field(default_factory=set)


def _id(fields: Fields) -> str:
    found = field_called(fields, own.NETBOX_ID).removesuffix(".0")
    return found if re.fullmatch("[1-9][0-9]{0,17}", found) else ""


def _place(plan: RackPlan) -> tuple[str, str]:
    """The rack's site and location, which the plan holds as one text."""
    whole = plan.text("new_site") or plan.text("site")
    for names in (own.NETBOX_NEW_PLACE, own.NETBOX_PLACE):
        site = field_called(plan.fields_of(), names[0])
        if site and f"{whole} ".startswith(f"{site} "):
            return site, whole[len(site) :].strip()
    site, location = (field_called(plan.fields_of(), name) for name in own.NETBOX_NEW_PLACE)
    return (site, location) if site and (location == whole or not plan.text("new_site")) else (whole, "")


def _status(table: str, fields: Fields, *, in_place: bool, moves: bool) -> str | None:
    if in_place and not (table == "devices" and _id(fields)):
        return "connected" if table == "cables" else "active"
    if moves or not _id(fields):
        return "planned"
    status = fold(field_called(fields, "Status"))
    return status if status in _STATUSES[table] else None


class NetBoxFiles:
    """Gathers the rows of each rack, and lays them out at the end."""

    def __init__(self) -> None:
        self._rows: dict[str, list[_Row]] = {table: [] for table in COLUMNS}
        # The columns that NetBox's export had, so that an empty cell is empty there too.
        self._exported: dict[str, set[str]] = {table: set() for table in COLUMNS}
        self._cables: dict[str, int | None] = {}  # each one's row
        self._left_out = 0
        self._early: list[str] = []

    def add(self, plan: RackPlan, devices: list[BuiltDevice], *, in_place: bool) -> None:
        fields, (site, location) = plan.fields_of(), _place(plan)
        known, name = _id(fields), field_called(fields, own.NETBOX_NAME)
        # The plan tells racks of one name apart by their rooms.
        name = name if name and plan.name.endswith(f" {name}") else plan.name
        old = tuple(field_called(fields, one) for one in own.NETBOX_PLACE)
        leaves = (site, location) != old and bool(plan.text("new_site") or old[0])
        position = plan.text("new_position") or ("" if plan.text("new_site") else plan.text("position"))
        moves = leaves or bool(plan.text("new_position"))
        width = re.fullmatch(r"(10|19|21|23)( inches)?", field_called(fields, "Width"))
        rack: dict[str, Value] = {
            "id": known,
            "site": site or None,
            "location": location,
            "name": name,
            "status": _status("racks", fields, in_place=in_place, moves=moves),
            "facility_id": position or ("" if leaves else field_called(fields, "Facility ID")),
            "width": width[1] if width else None if known else 19,
            "u_height": stated_units(plan) or (None if known else max(USUAL_UNITS, top_unit(devices))),
        }
        # A location belongs to its site, and a floor position to its location.
        clears = ("location", "facility_id") if leaves and known else ()
        read = {"location": old[1], "facility_id": field_called(fields, "Facility ID")}
        self._put("racks", _Row(rack, clears), read)
        if known and moves and not in_place:
            self._early.append(plan.name)
        where = {"site": site or None, "location": location, "rack": name}
        for device in devices:
            self._device(plan, device, where, clears[:1], in_place=in_place)
        for cable in plan.cables.values():
            self._cable(plan, cable, in_place=in_place)

    def _put(self, table: str, row: _Row, read: Mapping[str, object]) -> None:
        self._rows[table].append(row)
        if row.values["id"]:
            self._exported[table].update(column for column, value in read.items() if value)

    def _device(
        self,
        plan: RackPlan,
        device: BuiltDevice,
        where: Mapping[str, Value],
        clears: tuple[str, ...],
        *,
        in_place: bool,
    ) -> None:
        fields, planned = device.fields, device.planned
        if not planned:
            in_netbox = _id(plan.fields_of()) or any(_id(plan.fields_of(one)) for one in device.cables)
            if in_netbox or not (device.cables or device.serial):
                return  # NetBox has it under an ID that was not imported, or nothing shows that it exists
        known, maker, units = _id(fields), field_called(fields, "Manufacturer"), device.units
        values: dict[str, Value] = {
            "id": known,
            "name": f"{plan.name}-{device.name}"
            if device.name == device.slot and not planned
            else device.name,
            "role": field_called(fields, own.NETBOX_ROLE) or (None if known else device.role),
            # NetBox looks a type up among its maker's.
            "manufacturer": maker or None,
            "device_type": None if known and not maker else device.model or None,
            "status": _status("devices", fields, in_place=in_place, moves=False),
            **where,
            "position": plain(units[0]) if units else None if device.unit else "",
            "face": device.face or ("front" if units and not known else ""),
            "serial": device.serial,
        }
        read = {
            "location": not clears and where["location"],
            "position": planned and planned.unit,
            "face": device.face,
            "serial": planned and planned.serial and not device.replaced,
        }
        # The serial of a part that was taken out must not stay.
        clears += ("serial",) if device.replaced else ()
        self._put("devices", _Row(values, clears if known else ()), read)

    def _cable(self, plan: RackPlan, cable: Cable, *, in_place: bool) -> None:
        fields, ends, rows = plan.fields_of(cable), cable.new_ends, self._rows["cables"]
        known, length = _id(fields), cable.new_length_m or cable.length_m
        status = _status("cables", fields, in_place=in_place, moves=ends != (cable.a, cable.b))
        if cable.id in self._cables:
            # Between two racks, it is connected only when both are in place.
            if (at := self._cables[cable.id]) is not None and not in_place:
                rows[at] = _Row({**rows[at].values, "status": status}, rows[at].clears)
            return
        self._cables[cable.id] = None
        several = any("," in end.port for end in ends)
        if cable.kind is CableKind.COOLANT or several or not all(end.device and end.port for end in ends):
            self._left_out += 1
            return
        values: dict[str, Value] = {"id": known}
        for side, end, model in zip("ab", ends, terminations(cable, fields), strict=True):
            # NetBox's export adds the asset tag to a device's name, and the label to a port's.
            suffixed = (known or fold(bare(end.device)) in plan.devices) and fold(
                end.device
            ) not in plan.devices
            device = bare(end.device) if suffixed else end.device
            values |= {
                f"side_{side}_device": "" if model == FEED else device,
                f"side_{side}_power_panel": device if model == FEED else "",
                f"side_{side}_type": f"dcim.{model}",
                f"side_{side}_name": bare(end.port) if known else end.port,
            }
        values |= {"type": cable_type(cable), "status": status, "label": cable.label}
        values |= {"length": length and round(length, 2).normalize(), "length_unit": "m" if length else ""}
        values["length"] = values["length"] or ""
        read: dict[str, object] = {column: True for column in values if column.startswith("side_")}
        read |= {"type": cable.medium, "label": cable.label}
        read |= dict.fromkeys(("length", "length_unit"), cable.length_m)
        self._cables[cable.id] = len(rows)
        self._put("cables", _Row(values), read)

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Each file's name without its ending, and its content."""
        for table, usual in COLUMNS.items():
            for number, file in enumerate(self._laid_out(table), 1):
                updates = "id" in file.needed
                columns = [
                    c for c in ("id", *usual, *_EXTRA) if c in file.needed or (c in usual and not updates)
                ]
                rows = ([row.get(column) for column in columns] for row in file.rows)
                yield table + f"-{number}" * (number > 1), csv_lines((columns, *rows))

    def _laid_out(self, table: str) -> list[_File]:
        files, exported = [_File()], self._exported[table]
        for row in sorted(self._rows[table], key=lambda row: not row.values["id"]):
            needed = {column for column, value in row.values.items() if value} | set(row.clears)
            barred = set()
            if row.values["id"]:
                barred = {c for c, value in row.values.items() if value is None or c not in exported} - needed
            else:
                needed |= set(COLUMNS[table][:5]) if table == "devices" else set()  # to be filled in
            file = next((f for f in files if not (needed & f.barred or barred & f.needed)), None)
            if file is None:
                files.append(file := _File())
            file.rows.append(row.values)
            file.needed |= needed
            file.barred |= barred
        return files

    def warnings(self) -> Iterator[str]:
        """What must be seen to before NetBox will take the files, or before they should be given to it."""
        every = {table: [row.values for row in rows] for table, rows in self._rows.items()}
        added = [row for row in every["devices"] if not row["id"]]
        if any(not row["site"] and not row["id"] for row in every["racks"]):
            yield "NetBox needs a site for each rack. Fill in those that the plan lacks."
        if lacking := sum(not all(map(row.get, ("role", "manufacturer", "device_type"))) for row in added):
            yield (
                "NetBox needs a role, a manufacturer and a type for each new device. "
                f"Fill them in for {counted(lacking, 'device')}."
            )
        if twice := _repeated([(str(row["name"]), row["site"]) for row in added]):
            yield f"NetBox takes a device's name once at a site. Rename these: {some(twice)}."
        for table, rows in every.items():
            if twice := _repeated([(str(row["id"]), None) for row in rows if row["id"]]):
                yield f"Several {table} have the same NetBox ID: {some(twice)}. Correct the plan."
        cells = [pair for rows in every.values() for row in rows for pair in row.items() if pair[1]]
        if long := {column for column, value in cells if len(str(value)) > _LONGEST.get(column, 1000)}:
            yield f"Some values of {some(sorted(long))} are too long for NetBox. Shorten them."
        if any(like_a_formula(value) for _, value in cells):
            yield "In CSV, a name that begins with = + - or @ has an apostrophe. Remove it for NetBox."
        if self._early:
            yield f"NetBox's files would move {some(self._early)} before being signed off. Import them after."
        if self._left_out:
            yield (
                f"NetBox's file leaves out {self._left_out} coolant lines, or cables with no device or port, "
                "or with several ports at one end."
            )


def _repeated(pairs: Sequence[tuple[str, Value]]) -> list[str]:
    return list(dict.fromkeys(name for (name, _), count in Counter(pairs).items() if count > 1))
