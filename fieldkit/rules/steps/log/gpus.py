"""GPUs: their number, health and PCIe links."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from fieldkit.common.text import counted
from fieldkit.rules.steps.log.outputs import Output, Outputs, showing, shows, tool
from fieldkit.rules.steps.log.requirements import LogFindings, LogRequirements, grouped, listed

Gpu = Mapping[str, Any]

_FABRIC = {
    "fabric_state": ("state", "Completed"),
    "fabric_status": ("status", "Success"),
    "fabric_health": ("health", "Healthy"),
    "fabric_bandwidth": ("bandwidth", "Full"),
}
# What each state reads on a sound GPU.
SOUND = {"recovery": "None"} | {name: sound for name, (_, sound) in _FABRIC.items()}
_RESEAT = "Power the node down and reseat it."


def check_count(report: LogFindings, output: Output, spec: LogRequirements) -> None:
    """Compare the number of GPUs in an output with the plan."""
    gpus = output["gpus"]
    found = output.get("attached") or len(gpus)
    uuids = [gpu["uuid"] for gpu in gpus if gpu.get("uuid")]
    if spec.gpus is None:
        report.unset("gpus", f"how many GPUs to expect, and a missing one prints nothing (found {found})")
    elif found > spec.gpus:
        report.fails.append(
            f"{tool(output)} lists {found} GPUs where {spec.gpus} are expected. "
            "Check the node and the rack type."
        )
    elif found < spec.gpus:
        report.short(
            output,
            f"{tool(output)} finds {found} of {spec.gpus} GPUs. "
            "Look for Xid errors in dmesg, then reseat the "
            "missing one with the node off.",
        )
    elif len(gpus) < found:
        report.doubts.append(
            f"{tool(output)} counts {found} GPUs but shows {len(gpus)}. Run it for all of them."
        )
    elif len(set(uuids)) < len(uuids):
        report.doubts.append(f"{tool(output)} lists one GPU twice. Capture it again.")


def check_errors(report: LogFindings, outputs: Outputs) -> None:
    """Fail for each driver error, such as a lost GPU."""
    for output in showing(outputs, "gpu-errors"):
        for message in output["messages"]:
            report.fails.append(
                f'{tool(output)} says "{message}". Check the driver and dmesg, then power-cycle the node.'
            )


def check_gpus(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    """Check the count and health of the GPUs in each listing."""
    snapshots = showing(outputs, "gpus")
    for output in snapshots:
        check_count(report, output, spec)
        report.fails += [f"{who}: {text}" for who, text in grouped(_each(output, faults))]
        report.warnings += [f"{who}: {text}" for who, text in grouped(_each(output, _history))]
    report.doubts += unread(snapshots)
    if snapshots:
        gpus = snapshots[0]["gpus"]
        names = listed(dict.fromkeys(gpu["name"] for gpu in gpus if gpu.get("name")))
        report.summary.append(f"{len(gpus)} × {names}" if names else counted(len(gpus), "GPU"))
        if not showing(snapshots, "gpu-health"):
            report.notes.append(
                f"{tool(snapshots[0])} shows that the GPUs are there, and nothing of their health."
            )


def check_series(report: LogFindings, output: Output) -> None:
    """Judge what telemetry shows besides `faults`: the NVLink fabric, history and unknown fields."""
    _check_fabric(report, output)
    report.warnings += [f"{who}: {text}" for who, text in grouped(_each(output, _history))]
    report.doubts += unread([output])


def unread(outputs: Outputs) -> list[str]:
    """Name the fields of the GPU tools that could show a fault, and that no reader understood."""
    found = []
    for output in showing(outputs, "gpus", "telemetry", "nvlink-counters", "diagnostic"):
        fields = ((gpu["index"], listed(gpu["unread"])) for gpu in output["gpus"] if "unread" in gpu)
        places = [f"{text} on {who}" for who, text in grouped(fields)]
        found += [
            f"{tool(output)} shows {place}, which fieldkit cannot judge. "
            "Look it up; if it is harmless, a supervisor can waive the step."
            for place in (*places, *([listed(output["unread"])] if "unread" in output else ()))
        ]
    return found


def _each(output: Output, finds: Callable[[Gpu], Iterator[str]]) -> list[tuple[int, str]]:
    return [(gpu["index"], text) for gpu in output["gpus"] for text in finds(gpu)]


def faults(gpu: Gpu) -> Iterator[str]:
    """Describe the faults of one GPU, from a listing or from telemetry."""
    if slowdowns := gpu.get("slowdowns"):
        cause = " ".join(slowdowns)
        advice = (
            "Check the power supplies and both feeds." if "Brake" in cause else "Check its cooling and power."
        )
        yield f"{' and '.join(slowdowns)} active. {advice}"
    if gpu.get("ecc"):
        count = counted(gpu["ecc"], "uncorrectable ECC error")
        yield f"{count} since the driver loaded. Reset it and test again."
    for repair in gpu.get("repairs", ()):
        yield f"{repair}. Reset it, and replace it if that stays."
    for fault in gpu.get("faults", ()):
        yield f"{fault}. Check its cooling and seating, and test again."
    if errors := gpu.get("errors"):
        yield f"an error in place of a reading in {listed(errors)}. Power-cycle the node and check dmesg."
    if gpu.get("recovery", "None") != "None":
        yield f'the driver asks for "{gpu["recovery"]}". Do that and test again.'


def _history(gpu: Gpu) -> Iterator[str]:
    if gpu.get("lifetime_ecc") and not gpu.get("ecc"):
        yield f"{counted(gpu['lifetime_ecc'], 'uncorrectable ECC error')} earlier in its life. Watch it."
    for event in gpu.get("history", ()):
        yield f"{event}. Watch it."


def domains(outputs: Outputs) -> list[str]:
    """The NVLink domains that the GPUs report."""
    gpus = (gpu for output in showing(outputs, "gpu-details") for gpu in output["gpus"])
    found = (
        f"{gpu['cluster']} clique {gpu.get('clique')}" for gpu in gpus if gpu.get("cluster", "").strip("0-")
    )
    return list(dict.fromkeys(found))


def _unregistered(gpu: Gpu) -> Iterator[str]:
    for name, (title, sound) in _FABRIC.items():
        if gpu.get(name, sound) != sound:
            yield f"NVLink fabric {title} is {gpu[name]}, not {sound}"


def _check_fabric(report: LogFindings, output: Output) -> None:
    for who, text in grouped(_each(output, _unregistered)):
        report.fails.append(f"{who}: {text}. Check the NVLink switches and their fabric manager.")


def check_domain(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    """Require each GPU to be registered with the NVLink switches, all in one domain."""
    for output in showing(outputs, "gpu-details"):
        _check_fabric(report, output)
        silent = [gpu for gpu in output["gpus"] if "fabric_state" not in gpu]
        if spec.spine and silent and output["complete"] and shows(output, "gpu-fabric-state"):
            report.doubts.append(
                "The GPUs report no NVLink fabric state. Check that the fabric manager runs."
            )
    found = domains(outputs)
    if len({*found, *filter(None, [spec.domain])}) > 1:
        others = f", and the rack's other trays in {spec.domain}" if spec.domain else ""
        report.fails.append(
            f"Its GPUs are in NVLink domain {listed(found)}{others}. "
            "Check the partition in the fabric manager."
        )


def check_width(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    """Check each GPU's PCIe width, which unlike its speed does not drop when idle."""
    for output in showing(outputs, "gpu-details", "pcie-devices"):
        for gpu in output["gpus"]:
            wanted = spec.pcie_width or gpu.get("max_width")
            if wanted and gpu.get("width", wanted) < wanted:
                report.fails.append(f"{_place(gpu)} runs at x{gpu['width']}, not x{wanted}. {_RESEAT}")


def check_pcie(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    """Check the PCIe width and speed of GPUs and fabric adapters."""
    check_width(report, outputs, spec)
    doubts: list[list[str]] = []
    listings = showing(outputs, "pcie-devices")
    # lspci is often run once for the GPUs and once for the adapters.
    with_gpus = [
        output
        for output in showing(outputs, "gpu-details", "pcie-devices")
        if output["gpus"] or not output.get("adapters")
    ]
    if listings:
        _check_adapters(report, [adapter for output in listings for adapter in output["adapters"]], spec)
    if listings and not with_gpus:
        report.doubts.append("lspci shows only adapters. Run it with -d 10de: as well, for the GPUs.")
    for output in with_gpus:
        check_count(report, output, spec)
        doubts.append([f"{who}: {text}" for who, text in grouped(_speeds(report, output, spec))])
        if output["gpus"] and not doubts[-1]:
            gen, width = (min(gpu.get(name, 0) for gpu in output["gpus"]) for name in ("gen", "width"))
            report.summary.append(f"{counted(len(output['gpus']), 'GPU')} at Gen{gen} x{width}")
    # One capture at full speed settles what an idle one left open.
    if all(doubts):
        report.doubts += [doubt for found in doubts for doubt in found]


def _place(gpu: Gpu) -> str:
    return f"GPU {gpu['index']}" + (f" ({gpu['bus']})" if gpu.get("bus") else "")


def _speeds(report: LogFindings, output: Output, spec: LogRequirements) -> Iterator[tuple[int, str]]:
    for gpu in output["gpus"]:
        gen, wanted = gpu.get("gen"), spec.pcie_gen or gpu.get("max_gen")
        if gen is None or not wanted or "width" not in gpu or not (spec.pcie_width or gpu.get("max_width")):
            advice = "Run lspci as root." if shows(output, "pcie-devices") else "Give nvidia-smi -q -x."
            yield gpu["index"], f"the log does not show the PCIe link. {advice}"
        elif gpu.get("max_gen", wanted) < wanted:
            report.fails.append(
                f"{_place(gpu)} can reach only Gen{gpu['max_gen']}, not Gen{wanted}. "
                "Check the slot and the BIOS."
            )
        elif gen < wanted and gpu.get("load", 0) >= 50:
            report.fails.append(f"{_place(gpu)} runs at Gen{gen} under load, not Gen{wanted}. {_RESEAT}")
        elif gen < wanted:
            yield (
                gpu["index"],
                f"at Gen{gen}, not Gen{wanted}, as an idle GPU may be. Capture it again under load.",
            )


def _check_adapters(report: LogFindings, adapters: list[Mapping[str, Any]], spec: LogRequirements) -> None:
    count = len({adapter["bus"] for adapter in adapters})
    if count < (spec.ports or 0):
        report.doubts.append(
            f"lspci shows {count} of {spec.ports} fabric adapters. Run it with -d 15b3: as well."
        )
    for adapter in adapters:
        link = [adapter.get(name, 0) for name in ("gen", "width", "max_gen", "max_width")]
        if not (link[0] and link[2]):
            report.doubts.append(f"lspci does not show the link of adapter {adapter['bus']}. Run it as root.")
        elif link[0] < link[2] or link[1] < link[3]:
            report.fails.append(
                "Adapter {} runs at Gen{} x{}, not Gen{} x{}. {}".format(adapter["bus"], *link, _RESEAT)
            )
