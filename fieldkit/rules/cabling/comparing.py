"""Finds what each planned cable's ports are really linked to."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from fieldkit.common.numbers import plain
from fieldkit.rules.cabling.links import FabricLink, LinkEnd, Role
from fieldkit.rules.cabling.spelling import (
    Keys,
    device_key,
    found_keys,
    is_adapter,
    other_domain,
    planned_keys,
)
from fieldkit.rules.model.plan import Cable, CableKind, End

_SWITCHES = (Role.SWITCH, Role.TABLE)
_ADAPTERS = (Role.ADAPTER, Role.NAMED)
_DATA = (CableKind.FIBRE, CableKind.COPPER)


class CableVerdict(StrEnum):
    AS_PLANNED = "as-planned"
    WRONG_PORT = "wrong-port"
    WRONG_DEVICE = "wrong-device"
    MISSING = "missing"
    SLOW = "narrow-or-slow"
    UNKNOWN = "peer-unknown"

    @property
    def words(self) -> str:
        return self.replace("-", " ")

    @property
    def fails(self) -> bool:
        return self not in (CableVerdict.AS_PLANNED, CableVerdict.UNKNOWN)


class Side(NamedTuple):
    """A link, seen from one of its ends."""

    near: LinkEnd
    far: LinkEnd
    link: FabricLink


class Planned(NamedTuple):
    """A planned end, with the keys that find it in a dump."""

    end: End
    device: str
    keys: Keys
    on_switch: bool


@dataclass(slots=True)
class Outcome:
    """What a dump shows of one cable."""

    cable: Cable
    ends: tuple[Planned, Planned]
    kind: CableVerdict = CableVerdict.UNKNOWN
    at: int = 0  # the end from which `found` is seen
    found: Side | None = None
    why: str = ""  # for a slow link or an unknown peer


class LinkIndex:
    """A fabric's links, by device and port."""

    def __init__(self, links: Sequence[FabricLink]) -> None:
        self.sides: dict[str, list[Side]] = {}
        self._switches: set[str] = set()
        for link in links:
            for near, far in ((link.a, link.b), (link.b, link.a)):
                if near.device:
                    self.sides.setdefault(device := device_key(near.device), []).append(Side(near, far, link))
                    if near.role in _SWITCHES or far.role is Role.HOST:  # a host hears LLDP from a switch
                        self._switches.add(device)
        self._ports: dict[str, dict[tuple[str, str], list[Side]]] = {}
        self._one_adapter = {device for device, sides in self.sides.items() if _has_one_adapter(sides)}

    def keys(self, port: LinkEnd) -> Keys:
        return found_keys(port.role, port.name, device_key(port.device) in self._one_adapter)

    def resolve(self, end: End) -> Planned:
        """Find a planned end's device. "leaf" in rack A01 may be a01-leaf, and "n1 mlx5_0" is on n1."""
        name, port = end.device, end.port
        host, _, adapter = name.rpartition(" ")
        if host and is_adapter(adapter):
            name, port = host, f"{adapter}/{port or 1}"
        device = device_key(name)
        if end.rack and (in_rack := f"{device_key(end.rack)}-{device}") in self.sides:
            device = in_rack
        sides = self.sides.get(device, ())
        if sides and "." in name and all(other_domain(name, side.near.device) for side in sides):
            device, sides = name, ()
        return Planned(end, device, planned_keys(port) if port else (), device in self._switches)

    def at(self, planned: Planned) -> list[Side]:
        """The links at a planned port."""
        if (ports := self._ports.get(planned.device)) is None:
            ports = self._ports[planned.device] = {}
            only_adapter = planned.device in self._one_adapter
            for side in self.sides.get(planned.device, ()):
                for key in found_keys(side.near.role, side.near.name, only_adapter):
                    ports.setdefault(key, []).append(side)
        found = [side for key in planned.keys if key in ports for side in ports[key]]
        return list({id(side): side for side in found}.values()) if len(found) > 1 else found

    def fits(self, planned: Planned, port: LinkEnd) -> bool | None:
        """Whether this is the planned port. None where the dump cannot tell."""
        if not port.device or not planned.device:
            return None
        if device_key(port.device) != planned.device:
            return False
        keys = self.keys(port)
        if not planned.keys or not set(keys).isdisjoint(planned.keys):
            return True
        return False if _share_a_style(planned.keys, keys) else None

    def would_list(self, planned: Planned) -> bool:
        """Whether a link at this port would be in the dump. A host's adapter may be on another fabric."""
        return any(
            side.near.role in (*_SWITCHES, Role.HOST) and _share_a_style(planned.keys, self.keys(side.near))
            for side in self.sides.get(planned.device, ())
        )


def _has_one_adapter(sides: list[Side]) -> bool:
    first = None
    for port, _, _ in sides:
        if port.role in _ADAPTERS:
            name = port.name.rpartition("/")[0] or port.node_guid or port.guid
            if first not in (None, name):
                return False
            first = name
    return first is not None


def _share_a_style(some: Keys, others: Keys) -> bool:
    return any(style == other for style, _ in some for other, _ in others)


def data_cables(cables: Iterable[Cable]) -> list[Cable]:
    return [cable for cable in cables if cable.kind in _DATA]


def compare(index: LinkIndex, cables: Iterable[Cable]) -> list[Outcome]:
    """Judge where each cable is plugged in. A copper one that the dump says nothing of is left out."""
    outcomes, seen, planned = [], [], set[int]()
    for cable in data_cables(cables):
        first, second = map(index.resolve, cable.new_ends)
        outcome = Outcome(cable, (first, second))
        outcomes.append(outcome)
        # An InfiniBand port has one link, so a fit from one end settles it. Most cables end here.
        at = int(second.on_switch)
        only = index.at(outcome.ends[at])
        if len(only) == 1 and only[0].link.lanes and index.fits(outcome.ends[1 - at], only[0].far):
            outcome.kind, outcome.at, outcome.found = CableVerdict.AS_PLANNED, at, only[0]
            continue
        sides = [(at, side) for at in (0, 1) for side in index.at(outcome.ends[at])]
        fits = [index.fits(outcome.ends[1 - at], side.far) for at, side in sides]
        planned.update(id(side.link) for (_, side), fit in zip(sides, fits, strict=True) if fit)
        if fits and all(fits):
            outcome.kind, (outcome.at, outcome.found) = CableVerdict.AS_PLANNED, sides[0]
        else:
            seen.append((outcome, sides, fits))
    for outcome, sides, fits in seen:
        _classify(index, outcome, [(*pair, fit) for pair, fit in zip(sides, fits, strict=True)], planned)
    _one_cable_a_link(outcomes)
    return [one for one in outcomes if one.found or one.kind.fails or _must_show(one)]


def _must_show(outcome: Outcome) -> bool:
    """Copper that is not at an adapter may join management ports or NVLink, which no dump shows."""
    return outcome.cable.kind is CableKind.FIBRE or any(is_adapter(one.end.port) for one in outcome.ends)


def _classify(
    index: LinkIndex, outcome: Outcome, sides: list[tuple[int, Side, bool | None]], planned: set[int]
) -> None:
    ends = outcome.ends
    right = [(at, side) for at, side, fit in sides if fit]
    wrong = [(at, side) for at, side, fit in sides if fit is False]
    if right:
        outcome.at, outcome.found = right[0]
        if others := [side for _, side in wrong if id(side.link) not in planned]:
            outcome.why = (
                f"{others[0].near} also has {others[0].far} as a neighbour. Wait two minutes, and dump again."
            )
        else:
            outcome.kind = CableVerdict.AS_PLANNED
    elif wrong:
        on_its_device = [
            (at, side) for at, side in wrong if device_key(side.far.device) == ends[1 - at].device
        ]
        # The fault is most often at the switch, so it is told from the host's end where both show it.
        outcome.at, outcome.found = min(on_its_device or wrong, key=lambda pair: ends[pair[0]].on_switch)
        outcome.kind = CableVerdict.WRONG_PORT if on_its_device else CableVerdict.WRONG_DEVICE
    elif sides:
        at, side, _ = sides[0]
        outcome.at, outcome.found, wanted = at, side, ends[1 - at]
        if index.would_list(wanted) and not index.at(wanted):
            outcome.kind, outcome.at, outcome.found = CableVerdict.MISSING, 1 - at, None
        elif not side.far.device:
            outcome.why = f"{side.near} leads to {side.far}. Name that device, or give the plan its GUID."
        elif not wanted.device:
            outcome.why = f"{side.near} leads to {side.far}, and the plan names no device there."
        else:
            outcome.why = (
                f"{side.near} leads to {side.far}, which may or may not be the plan's {wanted.end.port}. "
                "Spell the port as the dump does, or give the plan its GUID."
            )
    elif empty := [at for at in (0, 1) if index.would_list(ends[at])]:
        outcome.kind, outcome.at = CableVerdict.MISSING, max(empty, key=lambda at: ends[at].on_switch)
    elif not any(end.keys and end.device for end in ends):
        outcome.why = "The plan gives it no device and port."
    elif any(end.device in index.sides for end in ends):
        outcome.why = "No dump has its ports. Check their spelling, or add a dump of its fabric."
    else:
        outcome.why = "No dump has its devices. Check their names, or add a dump of its fabric."


def _one_cable_a_link(outcomes: Sequence[Outcome]) -> None:
    """One link cannot prove two cables, as it would where the plan spells a port two ways."""
    first: dict[int, Outcome] = {}
    for one in outcomes:
        if one.kind is CableVerdict.AS_PLANNED and one.found:
            other = first.setdefault(id(one.found.link), one)
            if other is not one:
                one.kind, one.why = CableVerdict.UNKNOWN, f"The plan gives {other.cable.name} the same link."


def check_rates(outcomes: Sequence[Outcome], floor: Decimal | None, own: Mapping[str, Decimal]) -> None:
    """Hold each link to its cable's `own` rate, else to the plan's, else to that of most links like it."""
    as_planned, switch = CableVerdict.AS_PLANNED, Role.SWITCH
    found = ((one, one.found.link) for one in outcomes if one.found and one.kind is as_planned)
    rated = [(one, link, link.a.role is link.b.role is switch) for one, link in found if link.lanes]
    counts = Counter((is_uplink, link.gbps) for _, link, is_uplink in rated)
    usual = dict(sorted(counts, key=lambda key: (counts[key], key[1])))
    usual[True] = max(usual.values(), default=Decimal(0))  # no uplink is meant to be the slower
    for one, link, is_uplink in rated:
        wanted = own.get(one.cable.id) or floor
        if wanted and link.gbps < wanted:
            one.kind, one.why = CableVerdict.SLOW, f"It runs at {link.rate}, not {plain(wanted)} Gb/s."
        elif not wanted and link.gbps < (most := usual[is_uplink]):
            one.kind, one.why = (
                CableVerdict.SLOW,
                f"It runs at {link.rate}, and most links at {plain(most)} Gb/s.",
            )
        elif not wanted and link.lanes == 1:
            one.kind, one.why = CableVerdict.SLOW, f"It runs at {link.rate}, on one lane."
