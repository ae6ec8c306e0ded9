"""What the readers of dumps have in common."""

import re
from collections.abc import Iterable
from functools import lru_cache

from fieldkit.common.dates import unix_time
from fieldkit.rules.cabling.links import FabricLink, LinkEnd, Role
from fieldkit.rules.cabling.spelling import guid_in

# What a device calls itself before anyone has named it.
_NO_NAME = re.compile(
    r"(?i)(localhost|ubuntu|debian|\(?none\)?|null|n/a|-+|not advertised)([. ].*)?"
    r"|.*(mellanox technologies|connectx|bluefield|\.\.\.|…).*"
)
_MANAGED = re.compile(r"MF\d;([^:]*):[^/]*(?:/(\w+(?:/\w+)?))?")
_ROLES = {True: Role.SWITCH, False: Role.ADAPTER}
INSIDE = "Aggregation Node"  # part of a switch, on a port that is not on its face


@lru_cache(maxsize=1024)  # a host is named once for each of its adapters
def name_of(text: str) -> str:
    return "" if _NO_NAME.fullmatch(text) or guid_in(text) else text[:255]


@lru_cache(maxsize=1 << 17)
def _described(description: str, is_switch: bool) -> tuple[str, str]:
    """The device and adapter in an InfiniBand node's description."""
    description = description.strip()
    if is_switch:
        managed = _MANAGED.fullmatch(description)
        if managed and managed[2] not in (None, "U1"):  # one of several chips under one name
            return name_of(f"{managed[1]}/{managed[2]}"), ""
        return name_of(managed[1] if managed else description), ""
    host, _, adapter = description.rpartition(" ") if " " in description else (description, "", "")
    if "Mellanox Technologies" in description:
        return "", ""
    return name_of(host.strip()), adapter


def infiniband_port(
    is_switch: bool, description: str, number: str, guid: str, node_guid: str = ""
) -> LinkEnd:
    device, adapter = _described(description, is_switch)
    name = f"{adapter}/{number}" if adapter else number
    return LinkEnd(_ROLES[is_switch], device, name, guid, "" if node_guid == guid else node_guid)


def neighbour(name: str, port: str, description: str = "") -> LinkEnd:
    """An LLDP peer. By default lldpd gives its MAC as the port, and the port's name as its description."""
    mac = guid_in(re.sub(" ", ":", port))
    if mac or port.endswith(("…", "...")):
        port = description if re.fullmatch(r"[\w./:-]+", description) else ""
    return LinkEnd(Role.NEIGHBOUR, name_of(name), port[:255], mac)


def lldp_link(role: Role, device: str, port: str, peer: LinkEnd) -> FabricLink:
    return FabricLink(LinkEnd(role, device, port[:255]), peer)


def unread(lines: Iterable[str]) -> list[str]:
    """A doubt for the first line that is neither the tool's nor a date."""
    line = next((line for line in lines if not (len(line) < 50 and unix_time(line))), None)
    return [] if line is None else [f'is cut off, or has a line that is not understood: "{line[:80]}"']


def one_way(ports: Iterable[LinkEnd]) -> list[str]:
    """A doubt for the first port whose peer does not list the link back. These tools print no last line."""
    return [f"is cut off: the link at {port} is listed from one end only" for port in ports][:1]
