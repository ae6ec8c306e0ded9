"""`lldpcli show neighbors`, as json, json0, keyvalue or plain text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from fieldkit.readers.fabric_dumps.shared import lldp_link, neighbour
from fieldkit.readers.node_logs.shared.sections import Section
from fieldkit.rules.cabling.links import Dump, FabricLink, Role

_TOOL = "lldpcli"
_JSON = re.compile(r'\{\s*"lldp"\s*:')
_KEY = re.compile(
    r"^lldp\.(\S{1,80}?)\.(via|chassis\.name|port\.(?:ifname|mac|local|ip|descr|ttl))=(.*)", re.M
)
_PLAIN = re.compile(r"^(Interface|SysName|PortID|PortDescr|TTL): +(.*)", re.M)
_FIELDS = {"SysName": "chassis.name", "PortID": "port.id", "PortDescr": "port.descr", "TTL": "port.ttl"}


def read(section: Section) -> Iterator[Dump]:
    text, host = section.text, section.host
    for start in _JSON.finditer(text):
        try:
            document, _ = json.JSONDecoder().raw_decode(text, start.start())
            yield Dump(_TOOL, list(_from_json(document, host)))
        except (ValueError, RecursionError, LookupError, AttributeError, TypeError):
            yield Dump(_TOOL, [], ["is cut off or damaged"])
            return
    entries: list[dict[str, str]] = []
    for interface, key, value in _KEY.findall(text):
        if key == "via" or not entries or entries[-1]["interface"] != interface:
            entries.append({"interface": interface})
        entries[-1][re.sub("ifname|mac|local|ip$", "id", key)] = value.strip()
    plain = "LLDP neighbors:" in text
    for title, value in _PLAIN.findall(text) if plain else ():
        if title == "Interface":
            entries.append({"interface": value.partition(",")[0]})
        elif entries:
            entries[-1][_FIELDS[title]] = value.partition(" ")[2] if title == "PortID" else value
    if entries:
        # Either form shows a cut within a neighbour, and neither one between two.
        whole = bool(re.search(r"-{20}$", text)) if plain else "port.ttl" in entries[-1] or section.closed
        links = [
            _link(
                host,
                one["interface"],
                *(one.get(key, "") for key in ("chassis.name", "port.id", "port.descr")),
            )
            for one in entries
        ]
        rows = () if section.closed else [one["interface"] for one in entries]
        yield Dump(_TOOL, links, [] if whole else ["is cut off"], rows=rows)


def _link(host: str, interface: str, name: str, port: str, description: str) -> FabricLink:
    return lldp_link(Role.HOST, host, interface, neighbour(name, port, description))


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _text(value: Any) -> str:
    """A leaf: text in json, and a list of objects with a `value` in json0."""
    first = next(iter(_each(value)), "")
    return str(first.get("value", "") if isinstance(first, dict) else first)


def _from_json(document: Any, host: str) -> Iterator[FabricLink]:
    for group in (group for lldp in _each(document["lldp"]) for group in _each(lldp.get("interface"))):
        # json0 gives names as values, and json as keys.
        for interface, entry in [(group["name"], group)] if "via" in group else group.items():
            for one in _each(entry):
                chassis, port = _each(one["chassis"])[0], _each(one["port"])[0]
                name = _text(chassis.get("name")) if "id" in chassis else next(iter(chassis), "")
                yield _link(host, str(interface), name, _text(port["id"]), _text(port.get("descr")))
