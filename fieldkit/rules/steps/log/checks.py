"""Which outputs each commissioning step takes, and which checks it runs on them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from fieldkit.common.errors import BadInput
from fieldkit.common.text import counted
from fieldkit.rules.model.step import Step
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.steps.log import counters, fabric, gpus, inventory, nccl, nvlink, optics, stress
from fieldkit.rules.steps.log.bus_errors import check_bus_errors
from fieldkit.rules.steps.log.measurement import NodeLogs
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
from fieldkit.rules.steps.log.requirements import LogFindings, LogRequirements, listed


@dataclass(frozen=True)
class LogCheck:
    """One commissioning step: its check, and the outputs that it takes."""

    run: Callable[[LogFindings, Outputs, LogRequirements], None]
    needs: tuple[Capability, ...]  # any one of these
    also: tuple[Capability, ...] = ()  # judged too, where given
    compares: tuple[str, ...] = ()  # the parts of the baseline that it compares
    seconds: str = ""  # the limit that gives its duration

    @property
    def takes(self) -> tuple[Capability, ...]:
        return (*self.needs, *self.also)


def _baseline(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    """Require a whole inventory, since it cannot be taken after the move. Existing faults only warn."""
    node = inventory.inventory(outputs)
    for output in showing(outputs, "gpus"):
        gpus.check_count(report, output, spec)
    listed_gpus = node.get("gpus", [{}])
    wanted = {
        "each GPU's UUID and VBIOS (nvidia-smi -q -x)": all(
            "uuid" in g and "vbios" in g for g in listed_gpus
        ),
        "the NVLink state (nvidia-smi nvlink -s)": not spec.nvlinks or showing(outputs, "nvlink-status"),
        "the fabric ports (ibstat or ethtool)": "ports" in node,
        "the BIOS version (dmidecode)": "bios" in node,
        "the MAC addresses (ip link)": "macs" in node,
        "the rack's all-reduce benchmark": "busbw" in node or spec.min_busbw,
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
    state = LogFindings()
    gpus.check_errors(state, outputs)
    gpus.check_gpus(state, outputs, spec)
    gpus.check_domain(state, outputs, spec)
    nvlink.check_nvlink(state, outputs, spec)
    fabric.check_ports(state, outputs, spec)
    fabric.check_ibdiagnet(state, outputs)
    nccl.check_values(report, outputs)
    report.warnings += [
        f"Before the move: {text}" for text in state.fails + state.warnings if text not in report.fails
    ]
    report.warnings += gpus.unread(outputs)
    report.summary += state.summary
    report.facts["inventory"] = inventory.table(node)


def _catalogue(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    node = inventory.inventory(outputs)
    wanted = {"serial": "serial", "macs": "MAC addresses"} | (
        {} if spec.fabric == "roce" else {"guids": "GUIDs"}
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


def _gpus(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    gpus.check_gpus(report, outputs, spec)
    gpus.check_domain(report, outputs, spec)
    if spec.pcie_width:
        gpus.check_width(report, outputs, spec)
    inventory.check_same_gpus(report, outputs, spec)
    inventory.show_changes(report, outputs, spec)


def _nvlink(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    nvlink.check_nvlink(report, outputs, spec)
    gpus.check_domain(report, outputs, spec)
    counters.check_growth(report, outputs)


def _fabric(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    spec = _with_ports(report, spec)
    fabric.check_ports(report, outputs, spec)
    fabric.check_ibdiagnet(report, outputs)
    for output in () if showing(outputs, "ports") else showing(outputs, "fabric-scan"):
        fabric.check_fabric_alone(report, output, spec)
    counters.check_growth(report, outputs)
    inventory.check_same_adapters(report, outputs, spec)
    inventory.show_changes(report, outputs, spec)


def _with_ports(report: LogFindings, spec: LogRequirements) -> LogRequirements:
    ports, rate = inventory.baseline_ports(spec.baseline)
    if not (spec.ports or ports):
        report.unset("ports", "how many fabric ports each node has")
    return replace(spec, ports=spec.ports or ports, port_gbps=spec.port_gbps or rate)


def _stress(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    stress.check_load(report, outputs, spec)
    if not showing(outputs, "burn", "diagnostic"):
        report.doubts.append("Telemetry does not show that the results were right. Add the log of gpu_burn.")


def _soak(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    stress.check_load(report, showing(outputs, "telemetry"), spec)
    if others := showing(outputs, "burn"):
        stress.check_load(report, others, replace(spec, seconds=None))


def _firmware(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    for output in showing(outputs, "gpu-details"):
        gpus.check_count(report, output, spec)
    inventory.check_firmware(report, outputs, spec)
    inventory.show_changes(report, outputs, spec)


def _optics(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    optics.check_optics(report, outputs, _with_ports(report, spec))


def _pcie(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    gpus.check_pcie(report, outputs, spec)
    check_bus_errors(report, outputs)


def _link_errors(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    counters.check_growth(report, outputs)
    counters.check_watched(report, outputs, _with_ports(report, spec))
    report.doubts += gpus.unread(outputs)
    if not any(output.get("counters") for output in showing(outputs, "port-counters")):
        report.doubts.append(
            "The logs show no fabric port's error counters. Capture every port, before and after."
        )


def _nccl(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    nccl.check_values(report, outputs)
    nccl.check_bandwidth(report, outputs, spec)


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
    "pcie": LogCheck(_pcie, ("pcie-devices", "gpu-details"), ("gpu-errors",)),
    "nccl": LogCheck(_nccl, ("all-reduce",), compares=("busbw",)),
    "soak": LogCheck(_soak, ("telemetry",), ("gpu-errors", "burn"), seconds="soak_seconds"),
    "link-errors": LogCheck(
        _link_errors, ("port-counters",), ("nvlink-counters",), ("ports",), "soak_seconds"
    ),
}


def check_name(step: Step) -> str:
    name = str(step.options.get("check", step.id))
    if name not in CHECKS:
        raise BadInput(f"step {step.id}, options.check: {name!r} is not one of {', '.join(CHECKS)}.")
    return name


def running(steps: Iterable[Step], *checks: str) -> list[Step]:
    """Those of the steps that are judged from logs, by one of these checks."""
    logged = (step for step in steps if step.rules and step.rules.measurement is NodeLogs)
    return [step for step in logged if check_name(step) in checks]


def _begin(outputs: Outputs) -> LogFindings:
    report = LogFindings(facts={"tools": list(dict.fromkeys(map(tool, outputs)))})
    for output in outputs:
        if not output["complete"]:
            report.doubts.append(
                f"The output of {tool(output)} is cut off, or the tool failed. Capture all of it."
            )
    return report


def judge_step(name: str, outputs: Outputs, spec: LogRequirements, hosts: Sequence[str] = ()) -> LogFindings:
    """Run a step's check on the outputs that it takes. An all-reduce must list all of `hosts`."""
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
    check.run(report, outputs, spec)
    if (found := len(gpu_uuids(outputs))) > (spec.gpus or found) and not report.fails:
        report.doubts.append(f"The logs show {found} different GPUs. Give only this node's latest logs.")
    for run in nccl.all_reduces(outputs):
        nccl.check_ranks(report, run, spec, hosts)
    return report


def wanted_tools(name: str) -> str:
    """Name the usual tools for a step, for a message."""
    *most, last = dict.fromkeys(
        TOOLS_0_1[one] for needed in CHECKS[name].needs for one in FORMATS_0_1[needed]
    )
    return f"{', '.join(most)} or {last}" if most else last


def judge_alone(outputs: Outputs, spec: LogRequirements) -> Judgement:
    """Run every check that the outputs allow, with no step or baseline."""
    report = _begin(outputs)
    gpus.check_errors(report, outputs)
    gpus.check_gpus(report, outputs, spec)
    gpus.check_domain(report, outputs, spec)
    linked = [
        output for output in showing(outputs, "gpu-details") if any("gen" in gpu for gpu in output["gpus"])
    ]
    gpus.check_width(report, outputs, spec)
    _pcie(report, [*linked, *showing(outputs, "pcie-devices")], spec)
    nvlink.check_nvlink(report, outputs, spec)
    fabric.check_ports(report, outputs, spec)
    fabric.check_ibdiagnet(report, outputs)
    if any("module" in output for output in outputs):
        optics.check_optics(report, outputs, spec)
    counters.check_growth(report, outputs)
    # mlxlink prints counters beside what it was run for, so one capture of it is no attempt to show growth.
    counting = showing(outputs, "nvlink-counters", "port-counters")
    if any(not shows(one, "ports") for one in counting) or (spec.seconds and len(counting) == len(outputs)):
        counters.check_watched(report, outputs, spec)
    stress.check_load(report, outputs, spec)
    _nccl(report, outputs, spec)
    for run in nccl.all_reduces(outputs):
        if spec.gpus and {spec.gpus} not in ({run["ranks"]}, set(run["hosts"].values())):
            text = f"The all-reduce lists {run['ranks']} ranks, not {spec.gpus}. Run it on every GPU."
            (report.fails if run["ranks"] else report.doubts).append(text)
    # A cut-off nvlink log can look like a list of GPUs, and cut-off telemetry like a snapshot.
    shown_by: dict[str, tuple[object, tuple[Capability, ...]]] = {
        "nvlinks": (spec.nvlinks, ("nvlink-status", "nvlink-topology", "nvlink-counters")),
        "ports": (spec.ports, ("ports", "optics", "port-counters", "pcie-devices")),
        "min_busbw": (spec.min_busbw, ("all-reduce",)),
        "min_seconds": (
            spec.seconds,
            ("telemetry", "port-counters", "burn", "diagnostic", "nvlink-counters"),
        ),
    }
    if unmet := [name for name, (asked, by) in shown_by.items() if asked and not showing(outputs, *by)]:
        report.doubts.append(
            f"The log shows nothing to hold against {listed(unmet)}. Check that it is whole."
        )
    if spec.gpus and not any("gpus" in output or shows(output, "all-reduce") for output in outputs):
        report.notes.append("The log is not about GPUs, so they were not counted.")
    if not showing(outputs, *(one for one in CAPABILITIES if one not in ("inventory", "packing-list"))):
        report.doubts.append(
            "An inventory holds nothing to judge without a baseline. Give it at a rack's step."
        )
    return report.judgement()
