"""Classifies a plan's columns. They are identified by position, since headings can repeat."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

from fieldkit.readers.plans.bands import Band, banded, bands_over, doubtful, outside
from fieldkit.readers.plans.header_synonyms import IGNORE, MEASURES, OWN, Word, key, word
from fieldkit.readers.plans.mapping import ColumnMap, mapped
from fieldkit.readers.plans.schedule_columns import schedule_columns, with_start
from fieldkit.readers.tables import HEADER_WITHIN, Row, Sheet
from fieldkit.rules.model.bmc import BMC_FIELDS
from fieldkit.rules.model.plan_fields import FIGURES


class PlanTable(StrEnum):
    """What a table of a plan lists."""

    RACKS = "racks"
    DEVICES = "devices"
    CABLES = "cables"
    MIXED = "mixed"  # a column says what each row is
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class PlanColumn:
    """A column's position and unit."""

    at: int
    unit: str = ""
    parts: tuple[str, ...] = ()  # where a rack shares its cell: what the cell holds, in order


Columns = dict[str, PlanColumn]  # by the template's name for each
Words = dict[int, Word]


@dataclass(frozen=True)
class PlanColumns:
    """The meaning of each column of one header."""

    row: int
    titles: tuple[str, ...]
    table: PlanTable
    columns: Mapping[PlanTable, Columns] = field(default_factory=dict)
    known: int = 0  # how many headings were recognised
    unknown: tuple[int, ...] = ()
    fault: str = ""  # why its rows cannot be read
    bands: Mapping[int, Band] = field(default_factory=dict)
    mapped: tuple[int, ...] = ()  # by the user
    ignored: tuple[int, ...] = ()  # of those
    doubtful: tuple[int, ...] = ()  # taken as outside their band
    recent: tuple[int, ...] = ()  # that release 0.1 read otherwise, or not at all
    schedule: Mapping[int, str] = field(default_factory=dict)  # a rack list's planned dates and crew

    @property
    def certain(self) -> bool:
        """Whether the row has too many known headings to be data."""
        return self.known >= 2 and self.known > sum(map(bool, self.titles)) / 2

    @cached_property
    def targets(self) -> dict[int, str]:
        return {column.at: name for columns in self.columns.values() for name, column in columns.items()}

    @property
    def bare_length(self) -> int | None:
        columns = self.columns.get(PlanTable.CABLES, {})
        lengths = (columns[name] for name in ("length_m", "new_length_m") if name in columns)
        return None if "length_unit" in columns else next((c.at for c in lengths if not c.unit), None)


_TELLING = MEASURES | {"unit", "port", "device", "kind"}
_PREFIX = {"a": "from", "b": "to"}
_OF_AN_END = {
    **{name: name for name in ("rack", "unit", "device", "port", "slot", "hall", "aisle", "site", "room")},
    "panel": "panel",
    "feed": "feed",
    "position": "unit",
    "name": "device",
    "": "device",
}
_OF_A_CABLE = {
    **{
        name: name for name in ("label", "code", "kind", "medium", "length_unit", "fibres", "unused", "pairs")
    },
    "cable": "label",
    "type": "medium",
    "length": "length_m",
    "diameter": "diameter_mm",
    "wavelengths": "wavelengths_nm",
    "budget": "budget_db",
    "polarity": "polarity",
}
_OF_A_DEVICE = {
    **{name: name for name in ("device", "rack", "unit", "role", "model", "serial", "site", "room")},
    **{name: name for name in BMC_FIELDS},
    "hall": "hall",
    "aisle": "aisle",
    "name": "device",
    "position": "unit",
    "type": "model",
}
_OF_A_RACK = {
    **{name: name for name in (*FIGURES, "rack", "room", "hall", "aisle", "outer_unit", "feeds", "circuits")},
    "name": "rack",
    "rack_type": "type",
    "spot": "position",
    "weight": "weight_kg",
    "lifter": "lifter_kg",
    "power": "power_kw",
    "operating": "operating_bar",
    "ceiling": "ceiling_bar",
    "width": "width_mm",
    "depth": "depth_mm",
    "torque": "torque_nm",
    "flow_min": "flow_min_lpm",
    "flow_max": "flow_max_lpm",
    "circuit": "circuit_kw",
}
# Where two columns could give one value, these give way.
_SECOND_CHOICE = ("name", "type", "cable", "position", "", "spot")
_OF_A_MOVE = {
    "site",
    "room",
    "spot",
    "hall",
    "aisle",
    "position",
    "weight",
    "lifter",
    "lifter_kg",
    "power_kw",
}
_NO_RACKS = (
    "This cable list names ports but no devices, as NetBox's default view does. "
    'Export the cables again with "All Data", or add the columns Device A and Device B.'
)
BY_ID = (
    "This export gives each cable's ends as database IDs, as NetBox 2 does. Look them up in its "
    "interface export, and add the columns from_device, from_port, to_device and to_port."
)


def layout_of(row: Row, maps: Sequence[ColumnMap], above: Sequence[Row] = (), sheet: str = "") -> PlanColumns:
    """Classify a header's columns. `above` are its rows of bands, such as Source and Destination."""
    stack = (row, *reversed(above))
    width = max(len(one.cells) for one in stack)
    titles = tuple(next((one.cell(at) for one in stack if one.cell(at)), "") for at in range(width))
    chosen, bands = mapped(titles, maps), bands_over(above, width)
    headings = with_start([chosen.get(at, title) for at, title in enumerate(titles)])
    plain = {at: found for at, heading in enumerate(headings) if (found := word(heading))}
    left = outside(plain, bands)
    words = _understood(banded(plain, bands, {*chosen, *left}), headings, titles, chosen)
    layout = _classified(PlanColumns(row.number, titles, PlanTable.UNKNOWN, known=len(plain)), words, sheet)
    earlier = layout
    if left or any(found.recent for found in words.values()):
        old = {at: w for at, w in banded(plain, bands, chosen).items() if at in chosen or not w.recent}
        earlier = _classified(layout, _understood(old, headings, titles, chosen), sheet)
    schedule = schedule_columns(headings, chosen) if PlanTable.RACKS in layout.columns else {}
    schedule = {at: name for at, name in schedule.items() if at not in layout.targets}
    unknown = [at for at, title in enumerate(titles) if title and at not in plain and at not in schedule]
    # A heading that this kind of list has no use for must not pass unnoticed.
    unknown += [
        at
        for at, w in words.items()
        if layout.table is not PlanTable.MIXED
        and at not in layout.targets
        and (w.meaning in _TELLING or (w.new and w.meaning != OWN))
    ]
    return replace(
        layout,
        unknown=tuple(sorted(unknown)),
        bands=bands,
        schedule=schedule,
        mapped=tuple(chosen),
        ignored=tuple(at for at, found in plain.items() if found.meaning == IGNORE),
        doubtful=tuple(at for at in doubtful(plain, bands) if at not in chosen and at in layout.targets),
        recent=tuple(at for at, name in layout.targets.items() if earlier.targets.get(at) != name),
    )


def _understood(
    words: Words, headings: Sequence[str], titles: Sequence[str], chosen: Collection[int]
) -> Words:
    """Settle the headings whose meaning depends on the others."""
    # An inventory's Weight is the empty cabinet's, its Power a share in use, and its Width the rails'.
    vague = ("weight", "power", "width") if _is_inventory(words, titles) else ()
    rooms = {
        _is_new(w) for at, w in words.items() if w.meaning == "room" and "location" not in key(headings[at])
    }
    result = {}
    for at, found in words.items():
        if found.meaning == "room" and "location" in key(headings[at]) and _is_new(found) in rooms:
            found = replace(found, meaning="spot")  # beside Room, Location is a place within it
        # DNS name stands for a device only at a cable's end.
        aside = found.recent and found.meaning == "device" and not found.side and at not in chosen
        if key(headings[at]) not in vague and not aside:
            result[at] = found
    return result


def _is_new(found: Word) -> bool:
    return bool(found.new) or found.side == "b"


def _classified(layout: PlanColumns, words: Words, sheet: str) -> PlanColumns:
    table, clashes = _table(words, sheet), list[tuple[int, int]]()
    columns = {part: _columns(part, table, words, clashes) for part in _parts(table)}
    layout = replace(layout, table=table, columns=columns)
    return replace(layout, fault=_fault(layout, words, clashes))


def likely_header(sheet: Sheet, maps: Sequence[ColumnMap]) -> tuple[PlanColumns, Sequence[Row]]:
    """Guess the header of a sheet with no known headings: the first of its fullest rows."""
    at, row = max(enumerate(sheet.rows[:HEADER_WITHIN]), key=lambda pair: sum(map(bool, pair[1].cells)))
    return layout_of(row, maps), sheet.rows[at + 1 :]


def _is_inventory(words: Words, titles: Sequence[str]) -> bool:
    meanings = {found.meaning for found in words.values()}
    signs = {"inventory_sign", "u_height", "rack_sign"}
    return "rack" not in meanings and (bool(meanings & signs) or "status" in map(key, titles))


def _table(words: Words, sheet: str) -> PlanTable:
    every = Counter(found.meaning for found in words.values())
    plain = {found.meaning for found in words.values() if not found.side}
    ends = {w.side for w in words.values() if w.meaning in ("device", "port", "name") and w.side}
    sides = {w.side for w in words.values() if w.meaning in ("", "rack") and w.side}
    if "record" in plain and "name" in plain:
        return PlanTable.MIXED
    of_cables = {"cable", "kind", "medium", "length", "label", "port", "fibres"} & set(every)
    # Two racks with their places, and nothing of a cable, are one rack before and after its move.
    placed = not (of_cables or ends or every.keys() & {"unit", "device"}) and bool(every.keys() & _OF_A_MOVE)
    if placed and every["rack"] and "rack" not in plain and any(map(_is_new, words.values())):
        return PlanTable.RACKS
    if (
        every["termination_id"]
        or (ends and len(ends | sides) == 2)
        or every["port"] >= 2
        or (len(sides) == 2 and (of_cables or not plain & {"rack", "name"}) and not _moves_racks(every))
    ):
        return PlanTable.CABLES
    if "device" in plain:
        return PlanTable.DEVICES
    if "name" in plain:
        if "device_sign" in plain or ("model" in plain and "rack_sign" not in plain):
            return PlanTable.DEVICES
        if "rack" in plain and not _moves_racks(every):
            order = list(every)  # what a list is about comes first
            if plain & {"unit", "position", "role", "serial"} or order.index("name") < order.index("rack"):
                return PlanTable.DEVICES
        if plain & {"rack_sign", "u_height", "rack_type", "type", "width"} or "rack" in key(sheet):
            return PlanTable.RACKS
    if of_cables - {"label", "length"} and (ends or sides or every["port"] or every["rack"]):
        return PlanTable.CABLES  # one that lacks an end, as its fault will say
    return (
        PlanTable.RACKS if "rack" in plain or (every["rack"] and _moves_racks(every)) else PlanTable.UNKNOWN
    )


def _moves_racks(every: Counter[str]) -> bool:
    return any(every[meaning] for meaning in ("rack_type", "weight_kg", "wave", "cdu", "cooling"))


def _parts(table: PlanTable) -> tuple[PlanTable, ...]:
    if table is PlanTable.MIXED:
        return table, PlanTable.RACKS, PlanTable.DEVICES, PlanTable.CABLES
    return () if table is PlanTable.UNKNOWN else (table,)


def _columns(part: PlanTable, table: PlanTable, words: Words, clashes: list[tuple[int, int]]) -> Columns:
    if part is PlanTable.MIXED:
        return {found.meaning: PlanColumn(at) for at, found in words.items() if found.meaning == "record"}
    if table is PlanTable.MIXED:
        words = _share_of(part, words)
    if part is PlanTable.CABLES:
        words = _sided(words)
    if part is PlanTable.RACKS and table is part:
        words = _one_name(words)
    name_of = {
        PlanTable.RACKS: _rack_column,
        PlanTable.DEVICES: _device_column,
        PlanTable.CABLES: _cable_column,
    }[part]
    columns: Columns = {}
    for at, found in sorted(words.items(), key=lambda pair: _rank(pair[1])):
        if not (name := name_of(found)):
            continue
        if name not in columns:
            columns[name] = PlanColumn(at, found.unit or _own_unit(found), found.parts)
        elif words[columns[name].at].meaning == found.meaning and _rank(words[columns[name].at]) == _rank(
            found
        ):
            clashes.append((columns[name].at, at))
    return columns


def _rank(found: Word) -> tuple[bool, bool, bool]:
    return found.recent, found.meaning == "spot", found.meaning in _SECOND_CHOICE


def _one_name(words: Words) -> Words:
    """Beside a rack's own name, the rack under Source or Old is the place where it stands."""
    racks = {at: w for at, w in words.items() if w.meaning == "rack" and not _is_new(w) and not w.recent}
    old = {at: w for at, w in racks.items() if w.side or w.new is False}
    if len(racks) == 2 and len(old) == 1:
        return words | {at: replace(w, meaning="spot") for at, w in old.items()}
    return words


def _own_unit(found: Word) -> str:
    """Return the unit in a plan field's own name, such as mm for level_mm."""
    return (FIGURES[found.meaning].unit or "") if found.meaning in FIGURES else ""


def _share_of(part: PlanTable, words: Words) -> Words:
    """Select one table's columns in a mixed file, where Name is the row's own object."""
    if part is PlanTable.CABLES:
        renamed = {"name": "cable", "model": "medium"}
        words = {
            at: w if w.side else replace(w, meaning=renamed.get(w.meaning, w.meaning))
            for at, w in words.items()
        }
        return {at: w for at, w in words.items() if w.side or w.meaning not in _OF_AN_END}
    others = ("rack", "position") if part is PlanTable.RACKS else ("device",)
    return {at: w for at, w in words.items() if not w.side and w.meaning not in others}


def _sided(words: Words) -> Words:
    """Assign each column of a cable end to the from or to side, if its heading does not."""
    words = dict(words)
    names = [at for at, w in words.items() if w.meaning == "name" and not w.side]
    if len(names) == 3:  # NVIDIA's InfiniBand sheet heads the far end's rack unit "Name"
        words[names[1]] = Word("unit")
    devices = {w.side for w in words.values() if w.meaning in ("device", "panel") and w.side}
    if len(names) == 1:
        words[names[0]] = Word("cable")
    for at, found in words.items():
        if found.meaning == "name" and found.side in devices:
            words[at] = replace(found, meaning="port")  # NetBox's side_a_name
    taken = {(_OF_AN_END.get(w.meaning), w.side, bool(w.new)) for w in words.values()}
    anchor = "a"
    for at, found in sorted(words.items()):
        if not found.meaning and found.side:
            anchor = found.side
        if (part := _OF_AN_END.get(found.meaning)) and found.meaning and not found.side:
            side = "b" if (part, "a", bool(found.new)) in taken else anchor
            taken.add((part, side, bool(found.new)))
            words[at] = replace(found, side=side)
    for meaning in ("label", "type"):  # one for each end: the ends' own labels, and their devices' types
        if sum(w.meaning == meaning and not w.side for w in words.values()) > 1:
            words |= {at: Word(OWN) for at, w in words.items() if w.meaning == meaning}
    return words


def _cable_column(found: Word) -> str:
    new = "new_" if found.new else ""
    if found.side and found.meaning in _OF_AN_END:
        return f"{new}{_PREFIX[found.side]}_{_OF_AN_END[found.meaning]}"
    if found.side and found.meaning in ("type", "termination_type"):
        return f"{_PREFIX[found.side]}_type"
    if found.meaning == "length":
        return f"{new}length_m"
    return "" if new or (found.side and found.meaning == "label") else _OF_A_CABLE.get(found.meaning, "")


def _device_column(found: Word) -> str:
    return "" if found.new or found.side == "b" else _OF_A_DEVICE.get(found.meaning, "")


def _rack_column(found: Word) -> str:
    name = _OF_A_RACK.get(found.meaning, "")
    if found.meaning == "cooling" and found.unit:
        return "new_cooling_kw"
    if name in ("feeds", "circuits", "circuit_kw"):
        return f"new_{name}"
    if not (found.new or found.side == "b"):
        return name if found.meaning else "position"
    # A rack keeps its name, so a destination rack is a place.
    name = {"": "position", "rack": "position", "cooling": "cooling_kw", "power": "circuit_kw"}.get(
        found.meaning, name
    )
    return f"new_{name}" if f"new_{name}" in FIGURES or name in ("room", "hall", "aisle") else ""


def _fault(layout: PlanColumns, words: Words, clashes: Sequence[tuple[int, int]]) -> str:
    if layout.table is PlanTable.CABLES:
        columns = layout.columns[PlanTable.CABLES]
        nameless = [
            p for p in _PREFIX.values() if not {f"{p}_device", f"{p}_rack", f"{p}_panel"} & set(columns)
        ]
        if nameless and any(found.meaning == "termination_id" for found in words.values()):
            return BY_ID
        if len(nameless) == 2 and {"from_port", "to_port"} <= set(columns):
            return _NO_RACKS
        if nameless:
            lacks = " and ".join(f"{prefix}_device or {prefix}_rack" for prefix in nameless)
            return f"This cable list lacks the column {lacks}. Add it, or map the column that holds it."
    if clashes:
        first, second = clashes[0]
        return (
            f"Columns {first + 1} ({layout.titles[first]}) and {second + 1} ({layout.titles[second]}) "
            f"both give {layout.targets[first]}. Remove one, or map it to {IGNORE}."
        )
    return ""
