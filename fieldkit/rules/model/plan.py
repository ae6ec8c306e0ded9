"""A rack's plan: its values (`figures`), devices and cables."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields
from decimal import Decimal
from enum import StrEnum
from functools import cached_property
from typing import Any

from fieldkit.common.numbers import plain
from fieldkit.rules.model.limits import Limits
from fieldkit.rules.model.own_fields import OF_RACK, Fields
from fieldkit.rules.records.ids import fold, id_in


class CableKind(StrEnum):
    FIBRE = "fibre"
    COPPER = "copper"
    POWER = "power"
    COOLANT = "coolant"


@dataclass(frozen=True)
class End:
    """One end of a cable."""

    rack: str = ""  # a name, not an ID: the far end is often in a rack outside the project
    unit: str = ""
    device: str = ""
    port: str = ""

    def __str__(self) -> str:
        return " ".join(part for part in (self.rack, self.device or self.unit, self.port) if part)


@dataclass(frozen=True)
class Cable:
    """A planned cable or coolant line."""

    id: str
    kind: CableKind
    a: End
    b: End
    label: str = ""
    new_a: End | None = None  # where the end goes after the move, if that differs
    new_b: End | None = None
    medium: str = ""  # as the plan spells it, such as "OM4"
    length_m: Decimal | None = None
    new_length_m: Decimal | None = None
    diameter_mm: Decimal | None = None
    fibres: int = 12
    unused: tuple[int, ...] = ()  # fibres count from 1
    pairs: int = 2  # mated connector pairs along the link
    wavelengths_nm: tuple[int, ...] = (850,)
    budget_db: Decimal | None = None
    polarity: str = ""  # A, B or C. Other text is kept as written, and cannot be checked

    @property
    def name(self) -> str:
        return self.label or f"{self.a} / {self.b}"

    @property
    def new_ends(self) -> tuple[End, End]:
        """Where it is plugged in after the move."""
        return self.new_a or self.a, self.new_b or self.b

    def to_data(self) -> dict[str, Any]:
        """The stored form. It includes defaults, so that changing one later alters no stored plan."""
        data = dict(vars(self))
        del data["id"]
        if self.kind is not CableKind.FIBRE:
            for name in _OPTICAL:
                del data[name]
        return {name: _stored(value) for name, value in data.items() if value not in (None, "")}

    @classmethod
    def from_data(cls, cable_id: str, data: Mapping[str, Any]) -> "Cable":
        values = {name: _READ[name](value) for name, value in data.items() if name in _READ}
        return cls(cable_id, **values)


def _stored(value: object) -> object:
    if isinstance(value, Decimal):
        return plain(value)
    if isinstance(value, End):
        return {name: part for name, part in vars(value).items() if part}
    return list(value) if isinstance(value, tuple) else str(value) if isinstance(value, str) else value


_OPTICAL = ("fibres", "unused", "pairs", "wavelengths_nm", "budget_db", "polarity")
# Changing one of these could remove a check, so it needs a supervisor once a run has begun.
GUARDED_CABLE_FIELDS = ("kind", *_OPTICAL)
_READ: dict[str, Any] = {
    "kind": CableKind,
    **dict.fromkeys(("a", "b", "new_a", "new_b"), lambda end: End(**end)),
    **dict.fromkeys(("label", "medium", "polarity"), str),
    **dict.fromkeys(("length_m", "new_length_m", "diameter_mm", "budget_db"), Decimal),
    **dict.fromkeys(("fibres", "pairs"), int),
    **dict.fromkeys(("unused", "wavelengths_nm"), tuple),
}


@dataclass(frozen=True)
class Device:
    name: str
    role: str = ""  # "node" for a GPU server; anything else is only listed
    unit: str = ""
    model: str = ""
    serial: str = ""
    bmc_address: str = ""
    detectors: str = ""  # how many leak detectors its BMC must show
    bmc_slot: str = ""  # the slot that its BMC must report; for a CDU, this rack's connector

    def to_data(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}


@dataclass(frozen=True)
class Node:
    """A slot for one GPU server. The rack type gives the count, and the plan may give host names."""

    id: str
    host: str = ""
    serial: str = ""

    @property
    def name(self) -> str:
        return self.host or self.id


@dataclass(frozen=True)
class RackPlan:
    """Everything planned for one rack."""

    id: str
    figures: Mapping[str, str]  # the rack type's values, overridden by the rack's own
    cables: Mapping[str, Cable] = field(default_factory=dict)  # by ID, in the order planned
    devices: Mapping[str, Device] = field(default_factory=dict)  # by folded name
    own: Mapping[str, str] = field(default_factory=dict)  # the values set for this rack alone
    # The competing values of each field, "cable:ID" or "device:NAME" whose edits conflict.
    conflicts: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    # By owner. They are held apart from cables and devices, so that no comparison of those sees them.
    own_fields: Mapping[str, Fields] = field(default_factory=dict, compare=False)

    @property
    def name(self) -> str:
        return self.figures.get("name", self.id)

    def text(self, name: str) -> str:
        return self.figures.get(name, "")

    def number(self, name: str) -> Decimal | None:
        return Decimal(self.figures[name]) if name in self.figures else None

    def count(self, name: str) -> int | None:
        return int(self.figures[name]) if name in self.figures else None

    @cached_property
    def limits(self) -> Limits:
        names = (limit.name for limit in fields(Limits))
        return Limits(**{name: Decimal(self.figures[name]) for name in names if name in self.figures})

    @cached_property
    def trunks(self) -> dict[str, Cable]:
        return {key: cable for key, cable in self.cables.items() if cable.kind is CableKind.FIBRE}

    @cached_property
    def nodes(self) -> dict[str, Node]:
        known = [(device.name, device.serial) for device in self.devices.values() if device.role == "node"]
        slots = (f"node-{place:02}" for place in range(1, (self.count("nodes") or 0) + 1))
        return {slot: Node(slot, *(known[at] if at < len(known) else ())) for at, slot in enumerate(slots)}

    def fields_of(self, thing: Cable | Device | None = None) -> Fields:
        """The user's own fields of a cable or a device, or else of the rack."""
        return self.own_fields.get(owner_key(thing), {})

    def every_field(self) -> Iterator[tuple[str, str, str, str]]:
        """Each own field as four texts: rack, device or cable; its name; the field; the value."""
        yield from (("rack", self.name, *pair) for pair in self.fields_of().items())
        things: list[Cable | Device] = [*self.devices.values(), *self.cables.values()]
        for thing in things if self.own_fields else ():
            what = "cable" if isinstance(thing, Cable) else "device"
            yield from ((what, thing.name, *pair) for pair in self.fields_of(thing).items())

    def place(self, *, new: bool = False) -> str:
        """The current or new site and position, as text."""
        names = ("new_site", "new_position") if new else ("site", "position")
        return " ".join(filter(None, map(self.text, names)))

    def item_name(self, item: str | None) -> str:
        """The display name of a cable or node. Empty for None."""
        if not item:
            return ""
        found = self.cables.get(item) or self.nodes.get(item)
        return found.name if found else item

    def items_called(self, typed: str) -> list[str]:
        """Find the IDs of the cables or nodes with this label code, ID or name."""
        if (permanent := id_in(typed)) and permanent in self.cables:
            return [permanent]
        wanted = fold(typed)
        items: list[Cable | Node] = [*self.cables.values(), *self.nodes.values()]
        return [item.id for item in items if wanted in (fold(item.name), fold(item.id))]


def owner_key(thing: Cable | Device | None) -> str:
    """The key under which a thing's own fields are stored. None stands for the rack."""
    if thing is None:
        return OF_RACK
    return f"cable:{thing.id}" if isinstance(thing, Cable) else f"device:{fold(thing.name)}"


def bare(name: str) -> str:
    """A name without the facility ID or asset tag that NetBox adds where it refers to a rack or a device."""
    return re.sub(r" \([^()]*\)$", "", name)


def host_of(node: Node) -> str:
    """The node's short host name. Empty if its name is not a host name, such as "Tray 1"."""
    return node.host.partition(".")[0] if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", node.host) else ""


def polarity_in(text: str) -> str:
    """The MPO polarity in a text such as "Type B", "MPO_B" or "straight": A, B, C, or empty for none."""
    word = re.sub(r"mpo|mtp|type|method|polarity|[\W_]", "", fold(text))
    word = {"straight": "a", "straightthrough": "a", "reversed": "b", "crossover": "b"}.get(word, word)
    return word.upper() if word in ("a", "b", "c") else ""
