"""Which outputs each commissioning step takes, and which checks it runs on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from fieldkit.common.text import counted
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.steps.log import counters, fabric, gpus, inventory, nccl, nvlink, stress
from fieldkit.rules.steps.log.outputs import (
    CAPABILITIES,
    FORMATS_0_1,
    TOOLS_0_1,
    Capability,
    Outputs,
    gpu_uuids,
    is_understood,
    showing,
    shows,
    tool,
)
from fieldkit.rules.steps.log.requirements import LogRequirements, Report, listed


@dataclass(frozen=True)
class LogCheck:
    run: Callable[[Report, Outputs, LogRequirements], None]
    needs: tuple[Capability, ...]  # any one of these
    also: tuple[Capability, ...] = ()  # judged too, where given
    compares: tuple[str, ...] = ()  # the parts of the baseline that it is held against
    seconds: str = ""  # the limit that gives its duration

    @property
    def takes(self) -> tuple[Capability, ...]:
        return (*self.needs, *self.also)


def _baseline(report: Report, outputs: Outputs, terms: LogRequirements) -> None:
    """It cannot be taken again after the move, so it must be whole. Faults are old damage, and only warn."""
    node = inventory.inventory(outputs)
    for output in showing(outputs, "gpus"):
        gpus.check_count(report, output, terms)
    listed_gpus = node.get("gpus", [{}])
    wanted = {
        "each GPU's UUID and VBIOS (nvidia-smi -q -x)": all(
            "uuid" in g and "vbios" in g for g in listed_gpus
        ),
        "the NVLink state (nvidia-smi nvlink -s)": not terms.nvlinks or showing(outputs, "nvlink-status"),
        "the fabric ports (ibstat or ethtool)": "ports" in node,
        "the BIOS version (dmidecode)": "bios" in node,
        "the MAC addresses (ip link)": "macs" in node,
        "the rack's all-reduce benchmark": "busbw" in node or terms.min_busbw,
    }
    if missing := [title for title, found in wanted.items() if not found]:
        report.doubts.append(
            f"The baseline lacks {listed(missing)}. Add that before the rack is powered down."
        )
    if unread := [
        title for name, title in (("serial", "serial"), ("bmc", "BMC version")) if name not in node
    ]:
        report.warnings.append(
            f"The node's {' and '.join(unread)} could not be read. Collect as root, with ipmitool."
        )
    state = Report()
    gpus.check_errors(state, outputs)
    gpus.check_gpus(state, outputs, terms)
    gpus.check_domain(state, outputs, terms)
    nvlink.check_nvlink(state, outputs, terms)
    fabric.check_ports(state, outputs, terms)
    fabric.check_ibdiagnet(state, outputs)
    nccl.check_values(report, outputs)
    report.warnings += [
        f"Before the move: {text}" for text in state.fails + state.warnings if text not in report.fails
    ]
    report.summary += state.summary
    report.facts["inventory"] = inventory.table(node)


def _catalogue(report: Report, outputs: Outputs, terms: LogRequirements) -> None:
    node = inventory.inventory(outputs)
    wanted = {"serial": "serial", "macs": "MAC addresses"} | (
        {} if terms.fabric == "roce" else {"guids": "GUIDs"}
    )
    if missing := [title for name, title in wanted.items() if name not in node]:
        report.doubts.append(
            f"The catalogue lacks this node's {listed(missing)}. Add that to the packing list."
        )
    report.summary.append(f"serial {node.get('serial', 'unknown')}")
    report.summary += [
        counted(len(node.get(name, ())), noun) for name, noun in (("macs", "MAC"), ("guids", "GUID"))
    ]
    report.facts["inventory"] = inventory.table(node)


def _gpus(report: Report, outputs: Outputs, terms: LogRequirements) -> None:
    gpus.check_gpus(report, outputs, terms)
    gpus.check_domain(report, outputs, terms)
    if terms.pcie_width:
        gpus.check_width(report, outputs, terms)
    inventory.check_same_gpus(report, outputs, terms)
    inventory.show_changes(report, outputs, terms)


def _nvlink(report: Report, outputs: Outputs, terms: LogRequirements) -> None:
    nvlink.check_nvlink(report, outputs, terms)
    gpus.check_domain(report, outputs, terms)
    counters.check_growth(report, outputs)


def _fabric(report: Report, outputs: Outputs, terms: LogRequirements) -> None:
    terms = _with_ports(report, terms)
    fabric.check_ports(report, outputs, terms)
    fabric.check_ibdiagnet(report, outputs)
    for output in () if showing(outputs, "ports") else showing(outputs, "fabric-scan"):
        fabric.check_fabric_alone(report, output, terms)
    counters.check_growth(report, outputs)
    inventory.check_same_adapters(report, outputs, terms)
    inventory.show_changes(report, outputs, terms)


def _with_ports(report: Report, terms: LogRequirements) -> LogRequirements:
    ports, rate = inventory.baseline_ports(terms.baseline)
    if not (terms.ports or ports):
        report.unset("ports", "how many fabric ports each node has")
    return replace(terms, ports=terms.ports or ports, port_gbps=terms.port_gbps or rate)


def _stress(report: Report, outputs: Outputs, terms: LogRequirements) -> None:
    stress.check_load(report, outputs, terms)
    if not showing(outputs, "burn", "diagnostic"):
        report.doubts.append("Telemetry does not show that the results were right. Add the log of gpu_burn.")


def _soak(report: Report, outputs: Outputs, terms: LogRequirements) -> None:
    stress.check_load(report, showing(outputs, "telemetry"), terms)
    if others := showing(outputs, "burn"):
        stress.check_load(report, others, replace(terms, seconds=None))


def _firmware(report: Report, outputs: Outputs, terms: LogRequirements) -> None:
    for output in showing(outputs, "gpu-details"):
        gpus.check_count(report, output, terms)
    inventory.check_firmware(report, outputs, terms)
    inventory.show_changes(report, outputs, terms)


def _optics(report: Report, outputs: Outputs, terms: LogRequirements) -> None:
    fabric.check_optics(report, outputs, _with_ports(report, terms))


def _link_errors(report: Report, outputs: Outputs, terms: LogRequirements) -> None:
    counters.check_growth(report, outputs)
    counters.check_watched(report, outputs, _with_ports(report, terms))
    if not any(output.get("counters") for output in showing(outputs, "port-counters")):
        report.doubts.append(
            "The logs show no fabric port's error counters. Capture every port, before and after."
        )


def _nccl(report: Report, outputs: Outputs, terms: LogRequirements) -> None:
    nccl.check_values(report, outputs)
    nccl.check_bandwidth(report, outputs, terms)


_PARTS = ("serial", "bios", "bmc", "driver", "gpus", "macs", "guids", "ports")
CHECKS = {
    "baseline-inventory": LogCheck(
        _baseline,
        ("gpus",),
        ("gpu-errors", "nvlink-status", "ports", "fabric-scan", "inventory", "all-reduce"),
    ),
    "catalogue": LogCheck(_catalogue, ("inventory", "packing-list", "port-ids"), ("gpus",)),
    "gpus": LogCheck(_gpus, ("gpus",), ("gpu-errors", "inventory", "port-ids"), _PARTS),
    "nvlink": LogCheck(
        _nvlink, ("nvlink-status",), ("gpu-errors", "nvlink-topology", "nvlink-counters", "gpu-details")
    ),
    "fabric": LogCheck(
        _fabric, ("ports", "fabric-scan"), ("port-counters",), ("guids", "ports", "fabric", "gpus")
    ),
    "stress": LogCheck(
        _stress, ("burn", "diagnostic", "telemetry"), ("gpu-errors",), seconds="stress_seconds"
    ),
    "firmware": LogCheck(_firmware, ("inventory", "gpu-details"), ("port-ids",), _PARTS),
    "optics": LogCheck(_optics, ("optics",), compares=("ports",)),
    "pcie": LogCheck(gpus.check_pcie, ("pcie-devices", "gpu-details"), ("gpu-errors",)),
    "nccl": LogCheck(_nccl, ("all-reduce",), compares=("busbw",)),
    "soak": LogCheck(_soak, ("telemetry",), ("gpu-errors", "burn"), seconds="soak_seconds"),
    "link-errors": LogCheck(
        _link_errors, ("port-counters",), ("nvlink-counters",), ("ports",), "soak_seconds"
    ),
}


def _begin(outputs: Outputs) -> Report:
    report = Report(facts={"tools": list(dict.fromkeys(map(tool, outputs)))})
    for output in outputs:
        if not output["complete"]:
            report.doubts.append(
                f"The output of {tool(output)} is cut off, or the tool failed. Capture all of it."
            )
    return report


def judge_step(name: str, outputs: Outputs, terms: LogRequirements, hosts: Sequence[str] = ()) -> Report:
    """`hosts` are those that an all-reduce must list."""
    check = CHECKS[name]
    understood = all(map(is_understood, outputs))
    outputs = [output for output in outputs if shows(output, *check.takes)]
    report = _begin(outputs)
    if not understood:
        report.doubts.append("A newer fieldkit read some of these logs. Update this laptop to judge them.")
    if check.run is not _baseline:
        gpus.check_errors(report, outputs)
    if not showing(outputs, *check.needs):
        report.doubts.append(f"This step needs {wanted_tools(name)}. Add that.")
    check.run(report, outputs, terms)
    if (found := len(gpu_uuids(outputs))) > (terms.gpus or found) and not report.fails:
        report.doubts.append(f"The logs show {found} different GPUs. Give only this node's latest logs.")
    for run in nccl.all_reduces(outputs):
        nccl.check_ranks(report, run, terms, hosts)
    return report


def wanted_tools(name: str) -> str:
    *most, last = dict.fromkeys(
        TOOLS_0_1[one] for needed in CHECKS[name].needs for one in FORMATS_0_1[needed]
    )
    return f"{', '.join(most)} or {last}" if most else last


def judge_alone(outputs: Outputs, terms: LogRequirements) -> Judgement:
    """Every check that the outputs allow, with no step or baseline."""
    report = _begin(outputs)
    gpus.check_errors(report, outputs)
    gpus.check_gpus(report, outputs, terms)
    gpus.check_domain(report, outputs, terms)
    linked = [
        output for output in showing(outputs, "gpu-details") if any("gen" in gpu for gpu in output["gpus"])
    ]
    gpus.check_width(report, outputs, terms)
    gpus.check_pcie(report, [*linked, *showing(outputs, "pcie-devices")], terms)
    nvlink.check_nvlink(report, outputs, terms)
    fabric.check_ports(report, outputs, terms)
    fabric.check_ibdiagnet(report, outputs)
    if any("module" in output for output in outputs):
        fabric.check_optics(report, outputs, terms)
    counters.check_growth(report, outputs)
    # mlxlink prints counters beside what it was run for, so one capture of it is no attempt to show growth.
    counting = showing(outputs, "nvlink-counters", "port-counters")
    if any(not shows(one, "ports") for one in counting) or (terms.seconds and len(counting) == len(outputs)):
        counters.check_watched(report, outputs, terms)
    stress.check_load(report, outputs, terms)
    _nccl(report, outputs, terms)
    for run in nccl.all_reduces(outputs):
        if terms.gpus and {terms.gpus} not in ({run["ranks"]}, set(run["hosts"].values())):
            text = f"The all-reduce lists {run['ranks']} ranks, not {terms.gpus}. Run it on every GPU."
            (report.fails if run["ranks"] else report.doubts).append(text)
    # A cut-off nvlink log can look like a list of GPUs, and cut-off telemetry like a snapshot.
    shown_by: dict[str, tuple[object, tuple[Capability, ...]]] = {
        "nvlinks": (terms.nvlinks, ("nvlink-status", "nvlink-topology", "nvlink-counters")),
        "ports": (terms.ports, ("ports", "optics", "port-counters", "pcie-devices")),
        "min_busbw": (terms.min_busbw, ("all-reduce",)),
        "min_seconds": (
            terms.seconds,
            ("telemetry", "port-counters", "burn", "diagnostic", "nvlink-counters"),
        ),
    }
    if unmet := [name for name, (asked, by) in shown_by.items() if asked and not showing(outputs, *by)]:
        report.doubts.append(
            f"The log shows nothing to hold against {listed(unmet)}. Check that it is whole."
        )
    if terms.gpus and not any("gpus" in output or shows(output, "all-reduce") for output in outputs):
        report.notes.append("The log is not about GPUs, so they were not counted.")
    if not showing(outputs, *(one for one in CAPABILITIES if one not in ("inventory", "packing-list"))):
        report.doubts.append(
            "An inventory holds nothing to judge without a baseline. Give it at a rack's step."
        )
    return report.judgement()
