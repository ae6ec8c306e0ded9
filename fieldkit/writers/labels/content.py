"""What each label says, in the order in which the crew works along a rack."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from fieldkit.common.numbers import plain
from fieldkit.common.text import wave_name
from fieldkit.rules.model.plan import Cable, CableKind, End, RackPlan
from fieldkit.rules.model.ports import port_id
from fieldkit.rules.records import ids
from fieldkit.rules.records.ids import fold, natural
from fieldkit.writers.labels.pattern import Pattern
from fieldkit.writers.pdf.fonts import Face

_KINDS = list(CableKind)
_FACES = ("front", "rear")

RACK, PORT = "rack", "port"
KINDS = (RACK, *map(str, CableKind), PORT)
ENDS = ("near", "far", "a", "b", *_FACES)


@dataclass(frozen=True)
class LabelBlock:
    """Lines that are set at one size."""

    lines: tuple[str, ...]
    face: Face = Face.REGULAR
    weight: float = 1  # its size beside the other blocks'
    tag: str = ""  # in the gutter before it
    optional: bool = False  # left off a crowded label


@dataclass(frozen=True)
class LabelContent:
    """The text of one label, before layout."""

    item: str  # the rack's, cable's or port's permanent ID
    side: str
    name: str
    blocks: tuple[LabelBlock, ...]
    diameter_mm: float = 3
    practice: bool = False
    kind: str = RACK
    near: bool = True  # of a cable: the end in the rack that it is printed with
    permanent: bool = False  # it has no old address
    cells: Mapping[str, str] = field(default_factory=dict, compare=False)  # its text by column, for a table

    @property
    def key(self) -> str:
        return f"{self.item}:{self.side}{':permanent' * self.permanent}"

    @property
    def code(self) -> str:
        return ids.code(self.item)

    @property
    def texts(self) -> list[str]:
        return [line for block in self.blocks for line in block.lines]

    @property
    def gist(self) -> str:
        """The label's main lines, for a list."""
        if self.side in _FACES:
            return f"Rack, {self.side}"
        if self.kind == PORT:
            return f"Port for {self.cells['cable'] or 'a cable'}"
        return " ".join(next(block for block in reversed(self.blocks) if not block.optional).lines)

    def is_at(self, end: str) -> bool:
        """Whether it goes on this end: a, b, near or far of a cable, or front or rear of a rack."""
        return end == self.side or (self.kind != RACK and end == ("near" if self.near else "far"))

    @property
    def digest(self) -> str:
        """A hash of the text, to tell when a printed label is out of date."""
        return hashlib.sha256("\n".join(self.texts).encode(errors="replace")).hexdigest()[:12]


class Wording:
    """Writes the text of labels. A cable's labels are the same from the plans of both its racks."""

    def __init__(
        self, racks: Iterable[RackPlan], pattern: Pattern, *, practice: bool = False, permanent: bool = False
    ) -> None:
        """`permanent` leaves out the addresses from before the move."""
        self._permanent = permanent
        self._racks: Mapping[str, RackPlan] = {fold(rack.name): rack for rack in racks}
        self._pattern = pattern
        self._practice = practice

    def labels(self, racks: Iterable[RackPlan], *, plan_order: bool = False) -> list[LabelContent]:
        """Front and rear of each rack, then both ends of each of its cables, this rack's end first."""
        found: dict[str, LabelContent] = {}
        for rack in racks:
            cables = list(rack.cables.values())
            if not plan_order:
                cables.sort(key=lambda cable: self._pull_order(rack, cable))
            ends = (label for cable in cables for label in self._cable(rack, cable))
            for label in (*self._rack(rack), *ends):
                found.setdefault(label.key, label)
        return list(found.values())

    def ports(
        self, project: str, racks: Iterable[RackPlan], *, plan_order: bool = False
    ) -> list[LabelContent]:
        """A label for each port in use after the move: a rack's own, then its cables' far ones."""
        found: dict[str, tuple[End, RackPlan, dict[str, str]]] = {}
        for rack in racks:
            ends = [(end, cable) for cable in rack.cables.values() for end in cable.new_ends if end.port]
            if not plan_order:
                ends.sort(key=lambda pair: (natural(pair[0].rack), *self._down_the_rack(pair[0])))
            for end, cable in sorted(ends, key=lambda pair: fold(pair[0].rack) != fold(rack.name)):
                found.setdefault(port_id(project, end), (end, rack, {}))[2][cable.id] = cable.label
        return [self._port(key, *rest) for key, rest in found.items()]

    def _port(self, key: str, end: End, rack: RackPlan, cables: Mapping[str, str]) -> LabelContent:
        name, address = f"{end.device or end.unit}:{end.port}".lstrip(":"), self._identifier(end, moved=True)
        takes = ", ".join(filter(None, cables.values()))
        blocks = [LabelBlock((name,), Face.BOLD, 1.3), LabelBlock((address,), weight=0.9)]
        if takes:
            blocks.append(LabelBlock((f"for {takes}",), weight=0.7, optional=True))
        cells = _of(rack) | {"near": address, "near_device": end.device, "cable": takes}
        near = fold(end.rack) == fold(rack.name)
        return LabelContent(
            key, PORT, str(end), tuple(blocks), practice=self._practice, kind=PORT, near=near, cells=cells
        )

    def _rack(self, rack: RackPlan) -> Iterator[LabelContent]:
        old, new = (_joined(rack.text(f"{when}site"), rack.text(f"{when}position")) for when in ("", "new_"))
        wave = "" if self._permanent else wave_name(rack.text("wave"))
        old = "" if self._permanent and new else old
        cells = _of(rack) | {
            "near": rack.place(new=True) or rack.place(),
            "old_near": new and old and rack.place(),
        }
        for side in _FACES:
            blocks = [LabelBlock((rack.name,), Face.BOLD, 2)]
            if old:
                blocks.append(LabelBlock((old,), weight=0.9, tag="OLD" if new else ""))
            if new:
                blocks.append(LabelBlock((new,), Face.BOLD, tag="" if self._permanent else "NEW"))
            blocks.append(
                LabelBlock((_joined(f"Rack, {side}", rack.text("type"), wave),), weight=0.6, optional=True)
            )
            yield LabelContent(
                rack.id,
                side,
                rack.name,
                tuple(blocks),
                practice=self._practice,
                permanent=self._permanent,
                cells=cells,
            )

    def _cable(self, rack: RackPlan, cable: Cable) -> Iterator[LabelContent]:
        old = {"a": cable.a, "b": cable.b}
        new = dict(zip("ab", cable.new_ends, strict=True))
        length = cable.new_length_m or cable.length_m
        for near, far in (_sides(rack, cable), _sides(rack, cable)[::-1]):
            will = self._link(new[near], new[far], moved=True)
            was = will if self._permanent else self._link(old[near], old[far], moved=False)
            blocks = [LabelBlock((cable.label,), Face.BOLD, 1.1)] if cable.label else []
            if was != will:
                blocks.append(LabelBlock(was, weight=0.8, tag="OLD"))
            blocks.append(LabelBlock(will, Face.BOLD, tag="NEW" if was != will else ""))
            devices = [new[side].device for side in (near, far)]
            if any(device not in line for device, line in zip(devices, will, strict=True)):
                blocks.append(
                    LabelBlock((" / ".join(name or "?" for name in devices),), weight=0.65, optional=True)
                )
            where = (new if self._permanent else old)[near].rack
            about = _joined(where, cable.kind, cable.medium, f"{plain(length)} m" if length else "")
            blocks.append(LabelBlock((about,), weight=0.65, optional=True))
            diameter = float(cable.diameter_mm or LabelContent.diameter_mm)
            cells = _of(rack) | {"near": will[0].removesuffix(" /"), "far": will[1], "medium": cable.medium}
            cells |= {"near_device": devices[0], "far_device": devices[1]}
            cells["length_m"] = plain(length) if length else ""
            if was != will:
                cells |= {"old_near": was[0].removesuffix(" /"), "old_far": was[1]}
            yield LabelContent(
                cable.id,
                near,
                cable.name,
                tuple(blocks),
                diameter,
                self._practice,
                str(cable.kind),
                near == _sides(rack, cable)[0],
                self._permanent,
                cells,
            )

    def _link(self, near: End, far: End, *, moved: bool) -> tuple[str, str]:
        return f"{self._identifier(near, moved)} /", self._identifier(far, moved)

    def _identifier(self, end: End, moved: bool) -> str:
        values = {"rack": end.rack, "unit": self._unit(end), "device": end.device, "port": end.port}
        if rack := self._racks.get(fold(end.rack)):
            for name in ("site", "position"):
                values[name] = (moved and rack.text(f"new_{name}")) or rack.text(name)
        # Where the plan has no position or unit, a name stands in for it.
        fields, stood_in = self._pattern.fields, set()
        for name, stand_in in (("position", "rack"), ("unit", "device")):
            if not values.get(name) and stand_in not in fields:
                values[name] = values[stand_in]
                stood_in.add(name)
        # A host's name often begins with its rack's, as a08-dgx-01 does.
        repeats = re.match(rf"(?i){re.escape(values.get('position', ''))}[-_. ]", end.device)
        if repeats and "unit" in stood_in and "unit" in fields:
            values["position"] = ""
        return self._pattern.fill(values) or str(end) or "?"

    def _unit(self, end: End) -> str:
        rack = self._racks.get(fold(end.rack))
        device = rack.devices.get(fold(end.device)) if rack else None
        return re.sub(r"(?i)^r?u ?(?=\d)", "", end.unit or (device.unit if device else ""))

    def _pull_order(self, rack: RackPlan, cable: Cable) -> tuple[object, ...]:
        """Sort key: by kind, then from the top of the rack down, then by device and port."""
        end = cable.a if _sides(rack, cable)[0] == "a" else cable.b
        return _KINDS.index(cable.kind), *self._down_the_rack(end)

    def _down_the_rack(self, end: End) -> tuple[object, ...]:
        unit = re.search(r"[0-9]{1,3}", self._unit(end))
        return -int(unit[0]) if unit else 0, natural(end.device), natural(end.port)


def _of(rack: RackPlan) -> dict[str, str]:
    return {"rack": rack.text("name"), "wave": rack.text("wave")}


def _sides(rack: RackPlan, cable: Cable) -> tuple[str, str]:
    here = fold(rack.name)
    return ("b", "a") if fold(cable.b.rack) == here != fold(cable.a.rack) else ("a", "b")


def _joined(*parts: str) -> str:
    return " · ".join(part for part in parts if part)
