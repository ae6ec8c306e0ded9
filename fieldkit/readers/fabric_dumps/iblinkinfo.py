"""`iblinkinfo`, in blocks or with `-l`."""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from fieldkit.readers.fabric_dumps.shared import INSIDE, infiniband_port, one_way, unread
from fieldkit.readers.node_logs.shared.sections import Section
from fieldkit.rules.cabling.links import LANE_GBPS, Dump, FabricLink

_GUID = r"0x([0-9a-f]{16})"
_HEADER = re.compile(rf"(?:Switch:? {_GUID} |CA: ?)(.*):")
_PLACE = r"(\d+)\s+(\d{1,3})\[[\d ]{0,4}\]"
_ROW = re.compile(rf'(?:{_GUID}\s+)?(?:"(.{{0,80}})"\s+)?{_PLACE} ==\((.{{1,200}}?)\)==>\s*(.*)')
_UP = re.compile(
    r"\s*(\d{1,2})X\s+([\d.]{1,12}) Gbps(?: \(FDR10\))?\s+(Active|Initialize|Armed)/\s*LinkUp(?:\) \(.*| .*)?"
)
_DOWN = re.compile(r".*\bDown/\s*\w+.*")
_PEER = re.compile(rf'(?:{_GUID}\s+)?{_PLACE} "(.*)" \(.*\)')
_STARTS = re.compile(r"\] ==\(")


class _End(NamedTuple):
    description: str
    lid: str
    number: str


class _Row(NamedTuple):
    guid: str
    near: _End
    far: _End
    peer_guid: str | None
    lanes: int
    speed: str


def read(section: Section) -> Iterator[Dump]:
    if not _STARTS.search(section.text):
        return
    rows, strange, ports = [], [], Counter[str]()
    switches, block_guid, block = set(), "", ""
    for line in section.lines:
        if row := _ROW.fullmatch(line):
            guid, description, lid, number, state, rest = row.groups()
            guid = guid or block_guid
            ports[guid] += 1
            up, peer = _UP.fullmatch(state), _PEER.fullmatch(rest)
            if up and peer and guid and (speed := _speed(up[2])):
                near = _End((block if description is None else description).strip(), lid, number)
                far = _End(peer[4].strip(), peer[2], peer[3])
                rows.append(_Row(guid, near, far, peer[1], int(up[1]), speed))
            elif not _DOWN.fullmatch(state):
                strange.append(line)
        elif header := _HEADER.fullmatch(line):
            block_guid, block = header[1] or "", header[2]
            switches.add(block_guid)
        else:
            strange.append(line)
    # With -l nothing says what a node is, but each port of an adapter has a GUID of its own.
    switches |= {guid for guid, count in ports.items() if count > 1}
    yield _paired(rows, switches, strange)


def _speed(gbps: str) -> str:
    """The name of a signalling rate, such as 25.78125, which is a little above the nominal one."""
    rate = Decimal(gbps) if re.fullmatch(r"\d+(\.\d+)?", gbps) else Decimal(0)
    return next((name for name, nominal in LANE_GBPS.items() if nominal <= rate < nominal * 11 / 10), "")


def _paired(rows: list[_Row], switches: set[str], strange: list[str]) -> Dump:
    """Find each link's two rows. Blocks give no GUID for a peer, and LIDs are 0 with no subnet manager."""
    by_ends: dict[tuple[_End, _End], list[_Row]] = {}
    for row in rows:
        by_ends.setdefault((row.near, row.far), []).append(row)
    links, alone, doubts = [], [], []
    for row in rows:
        near = infiniband_port(row.guid in switches, row.near.description, row.near.number, row.guid)
        back = [one for one in by_ends.get((row.far, row.near), ()) if row.peer_guid in (None, one.guid)]
        if not back:
            alone.append(near)
        elif len(back) > 1:
            doubts.append(f"does not tell which peer is at {near}. Use -l")
        elif (row.guid, row.near) < (back[0].guid, row.far):
            far = infiniband_port(back[0].guid in switches, row.far.description, row.far.number, back[0].guid)
            if INSIDE not in row.near.description + row.far.description:
                both = (FabricLink(near, far, one.lanes, one.speed) for one in (row, back[0]))
                links.append(min(both, key=lambda link: link.gbps))
    return Dump("iblinkinfo", links, unread(strange) or one_way(alone) or doubts[:1])
