"""`ibstat`."""

import re
from collections.abc import Iterator

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.values import amount, known, only_set, pairs, unread, whole
from fieldkit.rules.steps.log.outputs import FabricPort

_KNOWN = re.compile(
    r"CA type|Number of ports|(Firm|Hard)ware version|(Node|System image|Port) GUID|Port \d+|State"
    r"|Physical state|Rate|(Base|SM) lid|LMC|Capability mask|Link layer"
)


def read(section: Section) -> Iterator[Output]:
    listings: list[dict[str, str]] = []
    for heading, block in section.blocks(r"^CA '([^'\n]{1,60})'"):
        if not listings or heading[1] in listings[-1]:
            listings.append({})
        listings[-1][heading[1]] = block
    # Given an adapter's name or a filter, ibstat leaves the others out.
    unfiltered = bool(re.search(r"\bibstat$", section.command)) or (len(listings) > 1 and not section.command)
    for adapters in listings:
        strange: list[str] = []
        ports: list[FabricPort] = []
        complete = "ibpanic" not in section.text and not re.fullmatch(r"C(A( '.*)?)?", section.lines[-1])
        for name, block in adapters.items():
            top, *parts = re.split(r"^Port (\d{1,3}):$", block, flags=re.MULTILINE)
            adapter = pairs(top)
            found = [
                _port(f"{name}/{number}", adapter, pairs(body))
                for number, body in zip(parts[::2], parts[1::2], strict=True)
            ]
            complete = complete and len(found) == whole(adapter.get("Number of ports"))
            ports += found
            own = "".join(block.rpartition("Link layer")[:2])  # another tool's lines may follow
            strange += [f"{name} {field}" for field in unread(pairs(own).items(), _KNOWN)]
        complete = complete and all(port["layer"] in ("InfiniBand", "Ethernet", "IB") for port in ports)
        extra = {"unread": strange[:20], "unfiltered": unfiltered}
        yield {"format": "ibstat", "complete": complete, "ports": ports} | only_set(extra)


def _port(name: str, adapter: dict[str, str], port: dict[str, str]) -> FabricPort:
    state, physical = port.get("State", "")[:40], port.get("Physical state", "")[:40]
    guids = (port.get("Port GUID", ""), adapter.get("Node GUID", ""))
    return {
        "name": name,
        "up": (state, physical) == ("Active", "LinkUp"),
        "state": f"{state}, {physical}",
        "gbps": amount(port.get("Rate")),
        "layer": known(port.get("Link layer")),
        "guid": next(
            (guid.lower() for guid in guids if re.fullmatch(r"0x(?!0+$)[0-9a-fA-F]{16}", guid)), None
        ),
        "firmware": known(adapter.get("Firmware version")),
    }


READER = LogReader(read, [LogFormat("ibstat", "ibstat", {"ports", "port-ids", "every-port"})], ["ibstat"])
