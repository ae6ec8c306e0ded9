"""What a node's logs are held against, and the report that the checks write."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from fieldkit.common.text import plural, some
from fieldkit.rules.model.verdict import Judgement

# One run of one tool: `format`, `complete`, `time` and the tool's own facts. Decimals may be text.
Output = dict[str, Any]
Outputs = Sequence[Output]

TOOLS = {
    "smi-table": "nvidia-smi",
    "smi-list": "nvidia-smi -L",
    "smi-query": "nvidia-smi -q",
    "smi-xml": "nvidia-smi -q -x",
    "smi-csv": "nvidia-smi --query-gpu",
    "smi-telemetry": "nvidia-smi --query-gpu",
    "smi-dmon": "nvidia-smi dmon",
    "smi-error": "nvidia-smi",
    "topo": "nvidia-smi topo -m",
    "nvlink-status": "nvidia-smi nvlink -s",
    "nvlink-errors": "nvidia-smi nvlink -e",
    "ibstat": "ibstat",
    "ibdiagnet": "ibdiagnet",
    "ib-counters": "InfiniBand counters",
    "ethtool": "ethtool",
    "ethtool-stats": "ethtool -S",
    "ethtool-module": "ethtool -m",
    "mlxlink": "mlxlink",
    "lspci": "lspci -vv",
    "nccl": "nccl-tests",
    "dcgmi-diag": "dcgmi diag",
    "dcgmi-dmon": "dcgmi dmon",
    "dcgm-exporter": "dcgm-exporter",
    "gpu-burn": "gpu_burn",
    "system": "system inventory",
    "packing-list": "packing list",
}
DETAILED = ("smi-xml", "smi-query", "smi-csv")
SNAPSHOTS = (*DETAILED, "smi-table", "smi-list")
TELEMETRY = ("smi-telemetry", "smi-dmon", "dcgmi-dmon", "dcgm-exporter")
PORTS = ("ibstat", "mlxlink", "ethtool")
FABRIC_COUNTERS = ("ib-counters", "mlxlink", "ethtool-stats")
MODULES = ("mlxlink", "ethtool-module")
_MOST_NAMED = 8


@dataclass(frozen=True)
class LogRequirements:
    """None where nothing was set. A check that needs the value then says so, and does not pass."""

    gpus: int | None = None
    nvlinks: int | None = None
    nvlink_gbs: Decimal | None = None
    spine: bool = False
    ports: int | None = None
    port_gbps: Decimal | None = None
    fabric: str = ""
    pcie_gen: int | None = None
    pcie_width: int | None = None
    nodes: int | None = None
    min_busbw: Decimal | None = None
    bandwidth_loss: Decimal = Decimal(0)
    seconds: Decimal | None = None
    versions: Mapping[str, str] = field(default_factory=dict)  # the cluster's, by figure
    baseline: Mapping[str, Any] = field(default_factory=dict)  # the node's inventory before the move
    domain: str = ""  # the NVLink domain of the rack's other trays


@dataclass
class Report:
    fails: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # these make a pass marginal
    notes: list[str] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)

    def unset(self, figure: str, what: str) -> None:
        self.doubts.append(f"Nothing says {what}. Set {figure}.")

    def short(self, output: Output, text: str) -> None:
        """Something is missing. In a cut-off log that proves nothing, and the cut is reported already."""
        if output["complete"]:
            self.fails.append(text)

    def judgement(self) -> Judgement:
        summary = {"summary": ", ".join(dict.fromkeys(self.summary))} if self.summary else {}
        return Judgement.of(
            fails=dict.fromkeys(self.fails),
            doubts=dict.fromkeys(self.doubts),
            notes=dict.fromkeys((*self.warnings, *self.notes)),
            facts=self.facts | summary,
            marginal=bool(self.warnings),
        )


def of(outputs: Outputs, *formats: str) -> list[Output]:
    """In the order of `formats`, which lists the fullest tool first."""
    return [output for name in formats for output in outputs if output["format"] == name]


def gpu_uuids(outputs: Outputs) -> frozenset[str]:
    gpus = (gpu for output in outputs for gpu in output.get("gpus", ()))
    return frozenset(gpu["uuid"].lower() for gpu in gpus if gpu.get("uuid"))


def tool(output: Output) -> str:
    return TOOLS[output["format"]]


def listed(things: Iterable[object]) -> str:
    return some(things, _MOST_NAMED)


def named(noun: str, things: Iterable[object]) -> str:
    """Such as "GPU 3" or "links 4, 5"."""
    names = list(things)
    return f"{plural(noun, len(names))} {listed(names)}"


def grouped(findings: Iterable[tuple[Any, str]]) -> Iterable[tuple[str, str]]:
    """One line for a fault that several GPUs share."""
    gpus: dict[str, list[Any]] = {}
    for index, text in findings:
        gpus.setdefault(text, []).append(index)
    return ((named("GPU", indexes), text) for text, indexes in gpus.items())
