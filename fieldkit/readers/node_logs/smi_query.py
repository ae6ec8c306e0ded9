"""`nvidia-smi -q`. Pasting can lose the indentation, so a value is placed by the heading above it."""

import re
from collections.abc import Iterator
from typing import Any

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.smi import gpu_facts, slowdowns, total
from fieldkit.readers.node_logs.shared.values import known, pairs, whole

_GPU = re.compile(r"^GPU ([0-9A-Fa-f]{4,8}:[0-9A-Fa-f:.]{7})$", re.MULTILINE)
_ANYWHERE = {
    "Product Name": "name",
    "Serial Number": "serial",
    "GPU UUID": "uuid",
    "VBIOS Version": "vbios",
    "Tray Index": "tray",
    "Slot Number": "slot",
    "GPU Recovery Action": "recovery",
    "GPU Current Temp": "temp",
    "GPU T.Limit Temp": "margin",
    "Power Draw": "watts",
    "Average Power Draw": "watts",
    "CliqueId": "clique",
    "ClusterUUID": "cluster",
}
_UNDER = {
    ("PCIe Generation", "Max"): "max_gen",
    ("PCIe Generation", "Current"): "gen",
    ("Link Width", "Max"): "max_width",
    ("Link Width", "Current"): "width",
    ("Utilization", "GPU"): "load",
    ("Utilization", "Gpu"): "load",
    ("Fabric", "State"): "fabric_state",
    ("Fabric", "Status"): "fabric_status",
    ("Health", "Summary"): "fabric_health",
    ("Health", "Bandwidth"): "fabric_bandwidth",
}
# The headings inside a section on health, and the rows that follow one with no heading of their own.
_INNER = ("Volatile", "Aggregate", "Single Bit", "Double Bit", "Health", "Bank Remap Availability Histogram")
_OUTER = ("Sparse Operation Mode", "GSP Firmware Version")


def read(section: Section) -> Iterator[Output]:
    if "Attached GPUs" not in section.text:
        return
    for start, block in section.blocks(r"^={1,40}NVSMI LOG|\A"):
        top, *parts = _GPU.split(block)
        if not (start[0] or parts or "Attached GPUs" in top):
            continue
        header, bodies = pairs(top), parts[1::2]
        attached = whole(header.get("Attached GPUs"))
        closed = all(re.search(r"^(Compute )?Processes\b", body, re.MULTILINE) for body in bodies)
        yield {
            "format": "smi-query",
            "complete": closed and attached == len(bodies),
            "driver": known(header.get("Driver Version")),
            "attached": attached,
            "gpus": [
                _gpu(index, bus, body)
                for index, (bus, body) in enumerate(zip(parts[::2], bodies, strict=True))
            ],
        }


def _gpu(index: int, bus: str, body: str) -> dict[str, Any]:
    values = {"bus": bus}
    active: list[str] = []
    uncorrected: dict[str, list[str]] = {"Volatile": [], "Aggregate": []}
    heading = period = ""
    for line in body.split("\n"):
        name, colon, value = (part.strip() for part in line.partition(":"))
        if not colon:
            heading = name
            period = name if name in uncorrected else period if name in ("Single Bit", "Double Bit") else ""
        elif fact := _UNDER.get((heading, name)) or _ANYWHERE.get(name):
            values.setdefault(fact, value)
        elif value == "Active":
            active.append(name)
        elif period and ("RAM Uncorrectable" in name or (heading, name) == ("Double Bit", "Total")):
            uncorrected[period].append(value)
        elif "ERR!" in value:
            values[name[:40]] = value
    ecc, lifetime = map(total, uncorrected.values())
    return gpu_facts(
        values, _others(body), index=index, slowdowns=slowdowns(active), ecc=ecc, lifetime_ecc=lifetime
    )


def _others(body: str) -> Iterator[tuple[str, str]]:
    """Each row that is no named fact, named with the headings above it."""
    path: list[str] = []
    for line in body.split("\n"):
        name, colon, value = (part.strip() for part in line.partition(":"))
        if name.endswith("Processes"):
            return
        if colon and name in _OUTER:
            path = []
        elif colon and not (name in _ANYWHERE or (*path[-1:], name) in _UNDER):
            yield " ".join([*path, name]), value
        elif not colon and name in _INNER:
            path = [*path[: 2 if name.endswith(" Bit") else 1], name]
        elif not colon:
            path = ["ECC Errors", name] if "SRAM Sources" in name else [name]


READER = LogReader(
    read,
    [
        LogFormat(
            "smi-query",
            "nvidia-smi -q",
            {"gpus", "gpu-health", "gpu-details", "gpu-fabric-state", "driver-works"},
        )
    ],
    ["nvidia-smi"],
    prints_time=True,
)
