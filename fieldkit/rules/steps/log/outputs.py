"""Tool outputs as they are stored, and the capabilities by which checks choose among them.

A stored output is judged again on laptops that lack its reader, so it carries its own `tool` and
`capabilities`. The formats of release 0.1 are stored without them, and the two tables here supply them.
"""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Literal, NotRequired, TypedDict, get_args

# One run of one tool: `format`, `complete`, `time` and the keys of its capabilities.
Output = dict[str, Any]
Outputs = Sequence[Output]

Capability = Literal[
    "gpus",  # `gpus`: a ListedGpu for each GPU of the node
    "gpu-health",  # each GPU also has `ecc`, `slowdowns`, `repairs` and `errors`, where it has any
    "gpu-details",  # each GPU also has its VBIOS, PCIe link and NVLink domain
    "gpu-fabric-state",  # each GPU always has `fabric_state`, so a missing one is a finding
    "gpu-errors",  # `messages`: each one fails the step
    "driver-works",  # this output replaces an earlier "gpu-errors"
    "telemetry",  # `gpus`: `index` and `telemetry.summarise` for each
    "nvlink-status",  # `gpus`, each with `up`, `down` and `all_down`
    "nvlink-topology",  # `gpus`, `pairs`, `best`, `others`
    "nvlink-counters",  # `gpus`, each with `links`; `counted`, `counters`
    "ports",  # `ports`: a FabricPort for each one shown
    "port-ids",  # each port also has `guid` and `firmware`
    "port-counters",  # `counted`, `counters`
    "every-port",  # one run covers every port of the node
    "optics",  # `module`: `name`, `serial`, `copper`, `flags`, and `rx` and `tx` in dBm with their limits
    "fabric-scan",  # of the whole rack: `stages`, `messages`, `adapters`, `links`, `links_at`
    "pcie-devices",  # `gpus` and `adapters`, each with its PCIe link
    "all-reduce",  # of the whole rack: `busbw`, `ranks`, `hosts` and what went wrong
    "burn",  # `gpus`, each with its errors and speed; `percent`, `asked_seconds`, `summary_seconds`
    "diagnostic",  # `tests`, `gpus`, `error`
    "inventory",  # any of `serial`, `model`, `bios`, `bmc`, `macs`
    "packing-list",  # `serial`, `macs`, `guids`
]


class ListedGpu(TypedDict):
    """One GPU of a listing. Without `uuid`, the `gpus` step is inconclusive."""

    index: int
    name: NotRequired[str]
    uuid: NotRequired[str]


class FabricPort(TypedDict):
    """One fabric port. `gbps` is text once it has been stored."""

    name: str
    up: bool
    state: str  # in the tool's words
    gbps: Decimal | None
    layer: str | None  # "InfiniBand" or "Ethernet"
    guid: NotRequired[str | None]
    firmware: NotRequired[str | None]
    fault: NotRequired[str]  # why a port that looks live is not up: "test" (loopback, PRBS) or "signal"


# The formats of release 0.1, in the order in which it read them. A new format is not added here.
TOOLS_0_1 = {
    "smi-error": "nvidia-smi",
    "smi-table": "nvidia-smi",
    "smi-list": "nvidia-smi -L",
    "smi-query": "nvidia-smi -q",
    "smi-xml": "nvidia-smi -q -x",
    "smi-csv": "nvidia-smi --query-gpu",
    "smi-telemetry": "nvidia-smi --query-gpu",
    "topo": "nvidia-smi topo -m",
    "nvlink-status": "nvidia-smi nvlink -s",
    "nvlink-errors": "nvidia-smi nvlink -e",
    "ibstat": "ibstat",
    "ibdiagnet": "ibdiagnet",
    "ethtool": "ethtool",
    "ethtool-stats": "ethtool -S",
    "ethtool-module": "ethtool -m",
    "mlxlink": "mlxlink",
    "lspci": "lspci -vv",
    "system": "system inventory",
    "ib-counters": "InfiniBand counters",
    "nccl": "nccl-tests",
    "dcgmi-diag": "dcgmi diag",
    "dcgmi-dmon": "dcgmi dmon",
    "smi-dmon": "nvidia-smi dmon",
    "dcgm-exporter": "dcgm-exporter",
    "gpu-burn": "gpu_burn",
    "packing-list": "packing list",
}
_DETAILED = ("smi-xml", "smi-query", "smi-csv")
# Which of them has each capability, the most detailed first.
FORMATS_0_1: dict[Capability, tuple[str, ...]] = {
    "gpus": (*_DETAILED, "smi-table", "smi-list"),
    "gpu-health": (*_DETAILED, "smi-table"),
    "gpu-details": _DETAILED,
    "gpu-fabric-state": ("smi-xml", "smi-query"),
    "gpu-errors": ("smi-error",),
    "driver-works": (*_DETAILED, "smi-table", "smi-list", "nvlink-status", "smi-telemetry"),
    "telemetry": ("smi-telemetry", "smi-dmon", "dcgmi-dmon", "dcgm-exporter"),
    "nvlink-status": ("nvlink-status",),
    "nvlink-topology": ("topo",),
    "nvlink-counters": ("nvlink-errors",),
    "ports": ("ibstat", "mlxlink", "ethtool"),
    "port-ids": ("ibstat",),
    "port-counters": ("ib-counters", "mlxlink", "ethtool-stats"),
    "every-port": ("ibstat", "ib-counters"),
    "optics": ("mlxlink", "ethtool-module"),
    "fabric-scan": ("ibdiagnet",),
    "pcie-devices": ("lspci",),
    "all-reduce": ("nccl",),
    "burn": ("gpu-burn",),
    "diagnostic": ("dcgmi-diag",),
    "inventory": ("system",),
    "packing-list": ("packing-list",),
}
CAPABILITIES: tuple[Capability, ...] = get_args(Capability)
_CAPABILITIES_0_1 = {
    name: frozenset(one for one, names in FORMATS_0_1.items() if name in names) for name in TOOLS_0_1
}


def shows(output: Output, *capabilities: Capability) -> bool:
    """Whether the output has any of these capabilities."""
    own = _CAPABILITIES_0_1.get(output["format"]) or frozenset(output.get("capabilities", ()))
    return not own.isdisjoint(capabilities)


def showing(outputs: Outputs, *capabilities: Capability) -> list[Output]:
    """The outputs that have any of these capabilities: those of 0.1 in the table's order, then the rest."""
    found = [output for output in outputs if shows(output, *capabilities)]
    if len(found) > 1:
        order = [name for one in capabilities for name in FORMATS_0_1.get(one, ())]
        found.sort(key=lambda one: order.index(one["format"]) if one["format"] in order else len(order))
    return found


def is_understood(output: Output) -> bool:
    """Whether this release knows every capability of the output, and so can judge all of it."""
    if output["format"] in TOOLS_0_1:
        return True
    declared = set(output.get("capabilities", ()))
    return "tool" in output and bool(declared) and declared.issubset(CAPABILITIES)


def tool(output: Output) -> str:
    """The name that people know the output's tool by."""
    return TOOLS_0_1.get(output["format"]) or str(output["tool"])


def gpu_uuids(outputs: Outputs) -> frozenset[str]:
    """The UUID of every GPU that the outputs name, in lower case."""
    gpus = (gpu for output in outputs for gpu in output.get("gpus", ()))
    return frozenset(gpu["uuid"].lower() for gpu in gpus if gpu.get("uuid"))
