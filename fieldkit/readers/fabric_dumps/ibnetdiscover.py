"""`ibnetdiscover`: its topology file, and the list of ports that `-p` prints."""

import re
from collections.abc import Iterator

from fieldkit.common.dates import unix_time
from fieldkit.readers.fabric_dumps.shared import INSIDE, infiniband_port, one_way, unread
from fieldkit.readers.node_logs.shared.sections import Section
from fieldkit.rules.cabling.links import LANE_GBPS, Dump, FabricLink, LinkEnd

_RATE = rf"(\d{{1,2}})x\s?({'|'.join(LANE_GBPS)})"
_NODE = re.compile(
    r'(Switch|Ca|Rt)\s+\d+\s+"[SHR]-([0-9a-f]{16})"\s+# "(.*)"(?: \w+ port 0 lid \d+ lmc \d+)?'
)
_EXT = r"(?:\[ext \d+\])?"
_PORT = re.compile(
    rf'\[(\d{{1,3}})\]{_EXT}(?:\(([0-9a-f]{{1,16}})\))?\s*"[SHR]-([0-9a-f]{{16}})"\[(\d{{1,3}})\]{_EXT}'
    rf'(?:\s?\([0-9a-f]+\))?\s+#(?: lid \d+ lmc \d+)? ".*" lid \d+ {_RATE}(?: [a-z]=\d+)*'
)
_HARMLESS = re.compile(r"(Non-)?Chassis |Hostname: ")
_STARTS = re.compile(r'^(?:# Topology file: |(?:Switch|Ca|Rt)\s+\d+\s+"[SHR]-[0-9a-f]{16}")', re.MULTILINE)
# Not the lines of a block that say nothing of its links, which are half of them.
_LINES = re.compile(r"\n(?!#|(?:vendid|devid|sysimgguid|switchguid|caguid|rtguid)=0x)([^\n]+)")
_GENERATED = re.compile(r"# Topology file: generated on (.*)")

_END = r"(CA|SW|RT)\s+\d+\s+(\d{1,3})\s+0x([0-9a-f]{16})"
_LINKED = re.compile(rf"{_END}\s+{_RATE}\s+-\s+{_END}\s+\(\s+'(.*)' - '(.*)'\s+\)")
_DOWN = re.compile(rf"{_END}\s+\S+\s+\S+\s+'.*'")
_LISTS = re.compile(rf"^{_END}\s", re.MULTILINE)

_Place = tuple[str, str]  # a GUID and a port's number
_Half = tuple[LinkEnd, _Place, int, str, bool]  # with its peer, lanes, speed, and whether it is internal


def read(section: Section) -> Iterator[Dump]:
    text = section.text
    if _STARTS.search(text):
        starts = [found.start() for found in _GENERATED.finditer(text)][1:]  # runs appended to one file
        for start, stop in zip([0, *starts], [*starts, None], strict=True):
            yield _topology(text[start:stop])
    elif _LISTS.search(text):
        yield _ports(section.lines)


def _topology(text: str) -> Dump:
    halves: dict[_Place, _Half] = {}
    strange, node = [], None
    for line in _LINES.findall(f"\n{text}"):
        if node and line[0] == "[" and (port := _PORT.fullmatch(line)):
            number, guid, peer, peer_port, lanes, speed = port.groups()
            sort, node_guid, description = node
            near = infiniband_port(
                sort == "Switch", description, number, guid.zfill(16) if guid else node_guid, node_guid
            )
            half = near, (peer, peer_port), int(lanes), speed, INSIDE in description
            if halves.setdefault((node_guid, number), half) != half:
                strange.append(line)
        elif found := _NODE.fullmatch(line):
            node = found.groups()
        elif not _HARMLESS.match(line):
            strange.append(line)
    dump = _paired("ibnetdiscover", halves, strange)
    generated = _GENERATED.search(text)
    dump.time = unix_time(generated[1]) if generated else None
    return dump


def _ports(lines: list[str]) -> Dump:
    halves: dict[_Place, _Half] = {}
    strange = []
    for line in lines:
        if found := _LINKED.fullmatch(line):
            sort, number, guid, lanes, speed, _, peer_port, peer, description, _ = found.groups()
            near = infiniband_port(sort == "SW", description, number, guid)
            half = near, (peer, peer_port), int(lanes), speed, INSIDE in description
            if halves.setdefault((guid, number), half) != half:
                strange.append(line)
        elif not _DOWN.fullmatch(line):
            strange.append(line)
    return _paired("ibnetdiscover -p", halves, strange)


def _paired(tool: str, halves: dict[_Place, _Half], strange: list[str]) -> Dump:
    links, alone = [], []
    for place, (near, peer, lanes, speed, inside) in halves.items():
        back = halves.get(peer)
        if back is None or back[1] != place:
            alone.append(near)
        elif place < peer and not (inside or back[4]):
            link = FabricLink(near, back[0], lanes, speed)
            if (lanes, speed) != back[2:4]:
                link = min(link, link._replace(lanes=back[2], speed=back[3]), key=lambda one: one.gbps)
            links.append(link)
    return Dump(tool, links, unread(strange) or one_way(alone))
