"""Each module's readings against its own limits, and the faults that it reports."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from fieldkit.common.text import counted
from fieldkit.rules.steps.log.counters import CLEAN, not_understood
from fieldkit.rules.steps.log.outputs import Outputs, showing
from fieldkit.rules.steps.log.requirements import LogFindings, LogRequirements, listed, named

DARK = Decimal(-40)  # dBm
_MONITORS = {
    "temperature": ("°C", "Check the airflow and the cage's heat sink."),
    "voltage": ("V", "Reseat the module, and replace it if that stays."),
    "bias": ("mA", "Replace the module."),
}


def check_optics(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    """Check each module's readings and flags."""
    found = [output for output in showing(outputs, "optics") if "module" in output]
    names: dict[str, set[object]] = {}
    for at, output in enumerate(found):
        module = output["module"]
        names.setdefault(output["format"], set()).add(module["name"] or module["serial"] or at)
        _check_module(report, module, complete=output["complete"])
    count = max(map(len, names.values()), default=0)
    if count < (spec.ports or 0):
        report.doubts.append(
            f"The modules of {count} of {spec.ports} fabric ports are shown. Capture every port."
        )
    lanes = [Decimal(lane) for output in found for lane in output["module"]["rx"]]
    if found:
        report.summary.append(
            counted(count, "module") + (f", weakest lane {min(lanes)} dBm" if lanes else "")
        )


def _check_module(report: LogFindings, module: Mapping[str, Any], *, complete: bool) -> None:
    who = f"Port {module['name']}" if module["name"] else f"Module {module['serial'] or ''}".strip()
    before = len(report.fails)
    if module["copper"] and not module["rx"]:
        report.notes.append(f"{who} is copper, and has no optical power to judge.")
    elif complete and not (module["rx"] and module["tx"]):
        report.doubts.append(
            f"{who} reports no optical power. Read it as root, or measure it with a power meter."
        )
    for way, verb, advice in (("rx", "receives", CLEAN), ("tx", "sends", "Replace the module.")):
        limits = [Decimal(limit) for limit in module[f"{way}_limits"] or ()]
        for lane, power in enumerate(map(Decimal, module[way]), 1):
            reads = f"{who} lane {lane} {verb}"
            if power <= DARK:
                report.fails.append(f"{reads} no light. {advice}")
            elif limits and not limits[0] <= power <= limits[3]:
                report.fails.append(
                    f"{reads} {power} dBm, outside its limits of {limits[0]} to {limits[3]}. {advice}"
                )
            elif limits and not limits[1] <= power <= limits[2]:
                report.warnings.append(
                    f"{reads} {power} dBm, outside its warning range of {limits[1]} to {limits[2]}."
                )
    _check_monitors(report, who, module)
    report.fails += [
        f"{who} reports {fault}. Reseat the module, and replace it if that stays."
        for fault in module.get("faults", ())
    ]
    if strange := module.get("unread"):
        report.doubts.append(f"{who}: {not_understood(strange)}")
    if module.get("states") and len(report.fails) == before:
        report.doubts.append(
            f"{who} is not ready ({listed(module['states'])}). Bring the port up, and read it again."
        )
    if unfitted := module.get("unfitted"):
        report.notes.append(f"{who} has no bias or light on {named('lane', unfitted)}, taken to be unfitted.")
    alarms = [flag for flag in module["flags"] if "alarm" in flag] + module.get("losses", [])
    if alarms and len(report.fails) == before:
        report.doubts.append(
            f"{who} flags {listed(alarms)}. A flag stays set until it is read: read it again."
        )
    elif module["flags"] and not alarms:
        report.warnings.append(f"{who} flags {listed(module['flags'])}.")


def _check_monitors(report: LogFindings, who: str, module: Mapping[str, Any]) -> None:
    for name, monitor in module.get("monitors", {}).items():
        unit, advice = _MONITORS[name]
        low, warn_low, warn_high, high = map(Decimal, monitor["limits"])
        for lane, value in enumerate(map(Decimal, monitor["values"]), 1):
            reads = f"{who}{f' lane {lane}' if name == 'bias' else ''} has a {name} of {value} {unit}"
            if not low <= value <= high:
                report.fails.append(f"{reads}, outside its limits of {low} to {high}. {advice}")
            elif not warn_low <= value <= warn_high:
                report.warnings.append(f"{reads}, outside its warning range of {warn_low} to {warn_high}.")
