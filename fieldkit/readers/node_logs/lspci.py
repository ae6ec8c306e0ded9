"""`lspci -vv`. Only GPUs and fabric adapters are kept: a sound server has many downgraded bridges."""

import re
from collections.abc import Iterator
from typing import Any

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section

_DEVICE = r"^((?:[0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]) ([A-Za-z0-9][^:\n]{2,60}): (.*)"
_DRIVERLESS = re.compile(r"System peripheral|Performance counters|Host bridge|PIC|Non-Essential|IOMMU")
_GENERATIONS = {"2.5": 1, "5": 2, "8": 3, "16": 4, "32": 5, "64": 6, "128": 7}


def read(section: Section) -> Iterator[Output]:
    devices = list(section.blocks(_DEVICE))
    if not devices:
        return
    gpus: dict[str, dict[str, Any]] = {}
    adapters: dict[str, dict[str, Any]] = {}
    for heading, block in devices:
        bus, sort, name = heading.groups()
        if re.match(r"3D controller|VGA", sort) and re.search(r"NVIDIA|10de", name):
            found = gpus
        elif re.match(r"Infiniband|Ethernet|Network", sort) and re.search(r"Mellanox|NVIDIA|15b3", name):
            found = adapters
        else:
            continue
        if "Virtual Function" not in name:
            device = {
                "bus": bus,
                "name": name[:80],
                **_link(block, "LnkCap", "max_"),
                **_link(block, "LnkSta", ""),
            }
            found[bus] = min(
                found.get(bus, device), device, key=lambda one: (one.get("width", 0), one.get("gen", 0))
            )
    # lspci prints no closing line, but a device ends with its driver, unless it is a part of the chipset.
    heading, block = devices[-1]
    ended = re.search(r"^Kernel (driver|modules)", block, re.MULTILINE) or _DRIVERLESS.match(heading[2])
    yield {
        "format": "lspci",
        "complete": bool(ended) and not re.fullmatch(r"[0-9a-f:.]+( [^:]*:?)?", section.lines[-1][:100]),
        "gpus": [{"index": index, **gpu} for index, gpu in enumerate(gpus.values())],
        "adapters": list(adapters.values()),
    }


def _link(block: str, line: str, prefix: str) -> dict[str, int]:
    found = re.search(
        rf"^{line}:.{{0,40}}?Speed ([\d.]+)GT/s[^,\n]{{0,20}}, Width x(\d{{1,2}})", block, re.MULTILINE
    )
    if not found or found[1] not in _GENERATIONS:
        return {}
    return {f"{prefix}gen": _GENERATIONS[found[1]], f"{prefix}width": int(found[2])}


READER = LogReader(read, [LogFormat("lspci", "lspci -vv", {"pcie-devices"})], ["lspci"])
