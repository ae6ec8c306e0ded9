"""Joins several dumps into one fabric, and names its ports by the GUIDs that are known."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import lru_cache

from fieldkit.common.errors import BadInput
from fieldkit.rules.cabling.links import Dump, FabricLink, LinkEnd, Role, ends
from fieldkit.rules.cabling.spelling import device_key, found_keys, guid_in, is_adapter
from fieldkit.rules.model.own_fields import Fields
from fieldkit.rules.model.plan import Cable
from fieldkit.rules.records.ids import fold

Known = dict[str, tuple[str, str]]  # by GUID or MAC: the planned device, and its port if that is known

SOURCE = "dump"  # the own field of a cable that was imported from a dump: that file, and its digest

_GUID_STARTS = ("0x", "0X", "H-", "S-")
_LISTED = (Role.SWITCH, Role.TABLE, Role.HOST)


@dataclass
class Fabric:
    """The links of all the dumps that count."""

    links: list[FabricLink] = field(default_factory=list)
    dumps: list[Dump] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # any one makes the result inconclusive
    notes: list[str] = field(default_factory=list)

    @property
    def tools(self) -> list[str]:
        return list(dict.fromkeys(dump.tool for dump in self.dumps))


def joined(dumps: Sequence[Dump]) -> Fabric:
    """Of two dumps of one switch or host the later counts. With no times to go by, they must agree."""
    fabric, listed = Fabric(), dict[str, Dump]()
    for dump in sorted(dumps, key=lambda one: (-(one.time or 0), bool(one.doubts))):
        own = {port.guid or device_key(port.device) for port in ends(dump.links) if port.role in _LISTED}
        other = next((listed[device] for device in own if device in listed), None)
        if other is None:
            listed |= dict.fromkeys(own, dump)
            fabric.dumps += [dump] if dump.tool else []  # else it stands for a file that was not read
            fabric.links += dump.links
            fabric.doubts += dump.doubts
        elif _shape(dump) == _shape(other):
            continue
        elif dump.time and other.time and dump.time < other.time:
            fabric.notes.append(f"{dump.file} is left out, since {other.file} is a later dump.")
        else:
            fabric.doubts.append(
                f"{dump.file} and {other.file} differ, and no time tells which is later. Give only that one."
            )
    # A host with no link prints a dump of itself alone, which matters only if there is no other.
    if not fabric.links and not fabric.doubts:
        fabric.doubts.append("The dump has no links. Take it on a host that is linked to the fabric.")
    return fabric


def with_owners(dumps: Iterable[Dump], devices: Iterable[str], otherwise: str = "") -> list[Dump]:
    """LLDP does not say whose neighbours it lists. With no prompt to tell, the file's name may."""
    found, names = [], None
    for dump in dumps:
        if dump.links and dump.links[0].a.role in (Role.TABLE, Role.HOST) and not dump.links[0].a.device:
            names = names or {device_key(name): name for name in devices if name}
            words = f"-{re.sub('[^a-z0-9]', '-', fold(dump.file))}-"
            named = [key for key in names if f"-{key}-" in words]
            longest = max(named, key=len, default="")
            owner = names[longest] if named and all(key in longest for key in named) else otherwise
            links = [link._replace(a=link.a._replace(device=owner)) for link in dump.links]
            whose = (
                f"{dump.file} does not say whose neighbours it lists. Put that device's name in the file's."
            )
            dump = replace(dump, links=links) if owner else replace(dump, links=[], doubts=[whose])
        found.append(dump)
    return found


def _shape(dump: Dump) -> set[object]:
    def place(port: LinkEnd) -> tuple[str, str]:
        return port.guid or port.device, port.name

    return {(frozenset(map(place, link[:2])), link.gbps) for link in dump.links}


def column(fields: Fields, name: str) -> str:
    """One of the user's own fields, however its heading is spaced."""
    return next((value for title, value in fields.items() if fold(title).replace(" ", "_") == name), "")


def rate_of(cable: Cable, fields: Fields) -> Decimal | None:
    """The rate that a cable's own row gives it."""
    if not (typed := column(fields, "gbps") if fields else ""):
        return None
    if not re.fullmatch(r"\d{1,5}(\.\d{1,3})?", typed):
        raise BadInput(f"The gbps of {cable.name} is {typed[:40]!r}. Give a number, such as 400.")
    return Decimal(typed)


def _may_be_guid(name: str) -> bool:
    return name[:2] in _GUID_STARTS or len(name) == 16


def guids_of_cable(cable: Cable, fields: Fields) -> Iterator[tuple[str, str, str]]:
    """Each GUID that a cable's row gives, with its device and port: in a column, or as a device's name."""
    a, b = cable.new_ends
    if not (fields or _may_be_guid(a.device) or _may_be_guid(b.device)):
        return
    for side, was, end in zip(("from", "to"), (cable.a, cable.b), cable.new_ends, strict=True):
        typed = column(fields, f"{side}_guid") if fields and end.device == was.device else ""
        guid = guid_in(typed or end.device) if typed or len(end.device) >= 12 else ""
        if guid:
            yield guid, end.device, end.port if end.port == was.port or not typed else ""


def guids_of_device(name: str, fields: Fields) -> Iterator[tuple[str, str, str]]:
    for title, value in fields.items():
        if "guid" in fold(title):
            found = filter(None, map(guid_in, value.replace(",", " ").split()))
            yield from ((guid, name, adapter_in(title)) for guid in found)


def adapter_in(title: str) -> str:
    """The adapter that a heading such as "mlx5_0 GUID" names."""
    return next((word for word in title.split() if is_adapter(word)), "")


def known_from(claims: Iterable[tuple[str, str, str]]) -> Known:
    """A GUID that is given for several ports names only their device, and for several devices, nothing."""
    known: Known = {}
    for guid, device, port in claims:
        first, place = known.setdefault(guid, (device, port))
        if device_key(first) != device_key(device):
            known[guid] = "", "*"
        elif port and place != port:
            known[guid] = first, "*" if place else port
    return {guid: (device, port.strip("*")) for guid, (device, port) in known.items() if device}


def identified(links: Sequence[FabricLink], known: Mapping[str, tuple[str, str]]) -> list[FabricLink]:
    """Name each port by its GUID first. A name that two GUIDs share is no name."""
    named = (
        [link._replace(a=_by_guid(link.a, known), b=_by_guid(link.b, known)) for link in links]
        if known
        else list(links)
    )
    owners: dict[tuple[str, str], str] = {}
    shared = set()
    for port in ends(named):
        if (name := _own_name(port)) and owners.setdefault(name, port.guid) != port.guid:
            shared.add(name)

    def checked(port: LinkEnd) -> LinkEnd:
        return port._replace(device="") if _own_name(port) in shared and port.guid not in known else port

    return [link._replace(a=checked(link.a), b=checked(link.b)) for link in named] if shared else named


def _own_name(port: LinkEnd) -> tuple[str, str] | None:
    place = _place(port.role, port.name) if port.device else None
    return None if place is None else (device_key(port.device), place)


@lru_cache(maxsize=4096)
def _place(role: Role, name: str) -> str | None:
    """What has a GUID of its own: a whole switch, or an adapter. None if the name does not say."""
    if role is Role.SWITCH:
        return ""
    if role not in (Role.ADAPTER, Role.NAMED) or name.isdigit():
        return None
    return found_keys(Role.ADAPTER, name)[0][1] if is_adapter(name) else name


def _by_guid(port: LinkEnd, known: Mapping[str, tuple[str, str]]) -> LinkEnd:
    if not (entry := known.get(port.guid) or known.get(port.node_guid)):
        return port
    device, name = entry
    if name and port.role is Role.ADAPTER and (port.guid in known or port.name.rpartition("/")[2] == "1"):
        if name.isdigit() or not is_adapter(name):
            return port._replace(role=Role.NAMED, device=device, name=name)
        return port._replace(device=device, name=name)
    if port.role is Role.NEIGHBOUR:
        return port._replace(device=device, name=port.name or name)
    return port._replace(device=device)
