"""A switch's own table of LLDP neighbours: Arista EOS, Cisco, Cumulus, Junos and SONiC."""

import re
from collections.abc import Iterator
from itertools import pairwise

from fieldkit.readers.fabric_dumps.shared import lldp_link, neighbour, unread
from fieldkit.readers.node_logs.shared.sections import Section
from fieldkit.rules.cabling.links import Dump, Role

_TOOL = "an LLDP table"
_LOCAL = r"(?P<local>[A-Za-z][\w:-]{0,30}?\d[\w/.:-]{0,30})"
# Each table's header, and its rows. A row with no pattern is cut at the columns of its header.
_TABLES = (
    (
        r"Port +Neighbor Device ID +Neighbor Port ID +TTL",
        rf"{_LOCAL} +(?:(?P<name>\S+) +)?(?P<port>\S.*?) +\d+",
    ),
    (
        r"Device ID +Local Intf +Hold-time +Capability +Port ID",
        # A long name runs into the next column, or has a line of its own.
        r"(?P<name>\S*?) *(?P<local>(?:Eth?|Gi|Te|Twe|Fo|Hu|Fa|mgmt|Mg)[A-Za-z]{0,20}\d[\d/.]*) +\d+ +"
        r"(?:[A-Z,]{1,15} +|N/A +)?(?P<port>\S+(?: \S+)*)",
    ),
    (r"Local Interface +(Parent Interface +)?Chassis Id +Port info +System Name", ""),
    (r"LocalPort +RemoteDevice +RemotePortID +Capability +RemotePortDescr", ""),
    (r"LocalPort +Speed +Mode +Remote ?Host +Remote ?Port", ""),
    (r"Interface .{0,60}Remote Host +Remote Port.{0,20}", ""),
)
_HEADER = re.compile("|".join(f"(?P<t{at}>^{header}$)" for at, (header, _) in enumerate(_TABLES)), re.M)
_TITLES = {
    "local": r"^(Local ?(Interface|Port)|Interface)",
    "name": r"System Name|RemoteDevice|Remote ?Host",
    "port": r"Port info|RemotePortID|Remote ?Port\b",
    "description": r"RemotePortDescr",
}
_TOTAL = re.compile(r"Total entries displayed: *(\d{1,9})")
_JUNOS_PROMPT = re.compile(r"\{\w+(:\d)?\}")  # its first line, such as {master:0}
_HARMLESS = re.compile(rf"[- …]+$|IP(v[46])? Address:|{_JUNOS_PROMPT.pattern}$")


def read(section: Section) -> Iterator[Dump]:
    text = section.text
    headers = list(_HEADER.finditer(text)) if re.search("Port (ID|info)|Remote ?Port", text) else []
    for header, following in pairwise([*headers, None]):
        assert header and header.lastgroup
        lines = text[header.end() : following.start() if following else None].strip("\n").split("\n")
        pattern = _TABLES[int(header.lastgroup[1:])][1]
        links, ports, strange, total, carried = [], [], [], None, ""
        for line in filter(None, lines):
            if counted := _TOTAL.fullmatch(line):
                total = int(counted[1])
                break
            if _HARMLESS.match(line):
                continue
            found = re.fullmatch(pattern, line) if pattern and len(line) < 400 else None
            row = found.groupdict("") if found else {} if pattern else _by_column(header[0], line)
            ports += [row["local"]] if row else []
            if not row and "Hold-time" in header[0] and " " not in line and not carried:
                carried = line
            elif not row:
                strange.append(line)
            elif row["name"] or row["port"]:
                peer = neighbour(row["name"] or carried, row["port"], row.get("description", ""))
                links.append(lldp_link(Role.TABLE, section.host, row["local"], peer))
                carried = ""
        closes = "Hold-time" in header[0] or "RemoteDevice" in header[0]
        cut = total != len(links) if closes else False
        yield Dump(
            _TOOL,
            links,
            unread(strange) or (["is cut off: its total is not there, or differs"] if cut else []),
            rows=() if closes or section.closed or _JUNOS_PROMPT.fullmatch(lines[-1]) else ports,
        )


def _by_column(header: str, line: str) -> dict[str, str]:
    """Give each word to the column that it starts in. Empty if the line is no row."""
    starts = [title.start() for title in re.finditer(r"\S+(?: \S+)*", header)]
    cells = dict.fromkeys(starts, "")
    for word in re.finditer(r"\S+", line):
        start = max(start for start in starts if start <= word.start())
        cells[start] = f"{cells[start]} {word[0]}".lstrip()
    titles = {name: re.search(pattern, header) for name, pattern in _TITLES.items()}
    row = {name: cells[title.start()] for name, title in titles.items() if title and title.start() in cells}
    if not row.keys() >= {"local", "name", "port"}:  # a title is changed, or runs into the one before it
        return {}
    # Only Cumulus lists ports that have no neighbour.
    whole = row["port"] or (
        header.startswith("Interface") and not row["name"] and sum(map(bool, cells.values())) > 1
    )
    return row if whole and re.fullmatch(r"[\w/.:-]+", row["local"]) else {}
