"""The errors that a GPU's or adapter's PCIe status registers show."""

from fieldkit.rules.steps.log.outputs import Outputs, showing
from fieldkit.rules.steps.log.requirements import LogFindings, listed

OFF_THE_BUS = "off the bus"


def check_bus_errors(report: LogFindings, outputs: Outputs) -> None:
    """Fail a device that is gone or had a fatal error. Other flags may be old, so they leave a doubt."""
    for output in showing(outputs, "pcie-devices"):
        for device in output.get("bus_errors", ()):
            who, flags = f"{'GPU' if device['gpu'] else 'Adapter'} {device['bus']}", device["flags"]
            if OFF_THE_BUS in flags:
                report.fails.append(f"{who} does not answer on the bus. Reseat it with the node off.")
            elif "FatalErr" in flags:
                report.fails.append(
                    f"{who} had a fatal PCIe error ({listed(flags)}). Reseat it with the node off."
                )
            else:
                report.doubts.append(
                    f"{who} shows the PCIe errors {listed(flags)}. They stay set until a power cycle: "
                    "do one, and capture it again under load."
                )
