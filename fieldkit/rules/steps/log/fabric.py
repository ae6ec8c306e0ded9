"""The fabric: each planned port's state and rate, and ibdiagnet's verdict."""

from decimal import Decimal

from fieldkit.common.numbers import plain
from fieldkit.common.text import counted
from fieldkit.rules.steps.log.counters import CLEAN, check_links
from fieldkit.rules.steps.log.outputs import FabricPort, Output, Outputs, showing, shows
from fieldkit.rules.steps.log.requirements import LogFindings, LogRequirements, listed

_LAYERS = {"infiniband": "InfiniBand", "roce": "Ethernet"}
_GONE = "missing from one listing"
_ADVICE = {
    _GONE: "Reseat its adapter with the node off.",
    "Init": "No subnet manager has reached it: check that one runs.",
    "Polling": "It has no link partner: check that the trunk is mated at its planned port.",
}


def _port_listings(outputs: Outputs) -> list[Output]:
    return sorted(showing(outputs, "ports"), key=lambda output: not shows(output, "every-port"))


def ports_of(outputs: Outputs) -> list[FabricPort]:
    """The node's ports, from the most detailed tool only, since tools name one port differently."""
    found = _port_listings(outputs)
    ports: dict[object, FabricPort] = {}
    for at, output in enumerate(found):
        for port in output["ports"] if output["format"] == found[0]["format"] else ():
            # Of two captures of one port, the worse counts.
            name = port["name"] or at
            ports[name] = min(ports.get(name, port), port, key=lambda one: (one["up"], _rate(one)))
    for output in found:
        if output.get("unfiltered") and output["complete"]:
            for name in ports.keys() - {port["name"] for port in output["ports"]}:
                ports[name] = {**ports[name], "up": False, "state": _GONE}
    return list(ports.values())


def _rate(port: FabricPort) -> Decimal:
    return Decimal(port.get("gbps") or 0)


def fastest(ports: list[FabricPort]) -> list[FabricPort]:
    """The ports that are up at the top rate. Storage and management ports are slower."""
    top = max((_rate(port) for port in ports if port["up"]), default=0)
    return [port for port in ports if port["up"] and _rate(port) == top]


def check_ports(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    """Require the planned number of fabric ports to be up at their rate."""
    if not (found := _port_listings(outputs)):
        return
    check_links(report, found)
    ports, whole_node = ports_of(outputs), shows(found[0], "every-port")
    layer = _LAYERS.get(spec.fabric)
    up = [port for port in ports if port["up"] and layer in (None, port["layer"])]
    good = [port for port in up if _rate(port) >= spec.port_gbps] if spec.port_gbps else fastest(up)
    if not spec.port_gbps and len(up) == len(ports) == spec.ports and _one_rate_a_layer(up):
        good = up
    bad = [port for port in ports if port not in good]
    # A port that carried the fabric before the move is planned, whatever other ports make up the count.
    before = {port["guid"] for port in fastest(spec.baseline.get("ports", [])) if port.get("guid")}
    lost = [port for port in bad if port.get("guid") in before]
    if good:
        rate = min(map(_rate, good))
        report.summary.append(
            f"{counted(len(good), 'port')} up" + (f" at {plain(rate)} Gb/s" if rate else "")
        )
    if spec.ports is None and whole_node and good:
        report.unset("ports", f"how many fabric ports are cabled ({len(good)} are up at the top rate)")
    elif len(good) >= (spec.ports or len(ports)):
        report.warnings += [f"{_fault(port, spec)} It was up before the move." for port in lost]
        if down := [port["name"] for port in bad if not port["up"] and port not in lost]:
            report.notes.append(f"Down, and taken to be unused: {listed(down)}.")
    else:
        short = f"{len(good)} of {spec.ports or len(ports)} fabric ports are up at their rate."
        layers = {port["layer"] for port in good}
        suspects = lost or [port for port in bad if port["layer"] in layers] or bad
        if len(down := [port["name"] for port in suspects if not port["up"]]) >= (spec.ports or 1) - len(
            good
        ):
            suspects = [port for port in suspects if port["name"] in down] or suspects
        if suspects and all(port["up"] and not _rate(port) for port in suspects):
            report.doubts.append(
                f"The log gives no speed for {listed(port['name'] for port in suspects)}. Give ibstat."
            )
        elif all(output["complete"] for output in found) and (whole_node or bad):
            report.fails += [_fault(port, spec) for port in suspects if not port.get("fault")]
            report.fails.append(
                short if suspects else f"{short} An adapter is missing: reseat it with the node off."
            )
        else:
            report.doubts.append(f"{short} Give a whole log of every port.")


def _one_rate_a_layer(ports: list[FabricPort]) -> bool:
    return len({(port["layer"], _rate(port)) for port in ports}) == len({port["layer"] for port in ports})


def _fault(port: FabricPort, spec: LogRequirements) -> str:
    name, layer = f"Port {port['name']}".strip(), _LAYERS.get(spec.fabric)
    if not port["up"]:
        advice = next((text for sign, text in _ADVICE.items() if sign in port["state"]), CLEAN)
        return f"{name} is not up ({port['state']}). {advice}"
    if layer not in (None, port["layer"]):
        return f"{name} runs {port['layer']}, not {layer}. Set its link type."
    wanted = f"not {plain(spec.port_gbps)}" if spec.port_gbps else "below the others"
    return f"{name} runs at {plain(_rate(port))} Gb/s, {wanted}. {CLEAN}"


def check_ibdiagnet(report: LogFindings, outputs: Outputs) -> None:
    """Report the errors and warnings of a fabric scan."""
    for output in showing(outputs, "fabric-scan"):
        stages = output["stages"]
        if errors := [f"{name} ({counts['errors']})" for name, counts in stages.items() if counts["errors"]]:
            report.fails.append(
                f"ibdiagnet found errors in {listed(errors)}. ibdiagnet2.log names every link."
            )
            report.fails += [f"ibdiagnet: {message}" for message in output["messages"]]
        elif output["messages"]:
            report.doubts.append(
                f'ibdiagnet counts no error but says "{output["messages"][0]}". Run it again.'
            )
        if not_run := output.get("unread"):
            report.doubts.append(f"ibdiagnet gives no counts for {listed(not_run)}. Run all of it again.")
        if warnings := [
            f"{name} ({counts['warnings']})" for name, counts in stages.items() if counts["warnings"]
        ]:
            report.warnings.append(f"ibdiagnet has warnings in {listed(warnings)}. Read ibdiagnet2.log.")
        if narrow := [
            f"{n} at {kind}" for kind, n in output["links_at"].items() if kind[:2] in ("1x", "2x") and n
        ]:
            report.warnings.append(
                f"Links on fewer than four lanes: {listed(narrow)}. Check that they are split ports."
            )
        if output["links"] is not None:
            report.summary.append(f"{counted(output['links'], 'link')} in the fabric")


def fabric_totals(output: Output) -> list[int | None]:
    """A fabric scan's counts of adapters and links."""
    return [output["adapters"], output["links"]]


def check_fabric_alone(report: LogFindings, output: Output, spec: LogRequirements) -> None:
    """Require a scan's totals to match the baseline or plan, since it omits links that are down."""
    planned = (spec.nodes or 0) * (spec.ports or 0)
    same = output["links"] and fabric_totals(output) == spec.baseline.get("fabric")
    if not same and not (planned and output["adapters"] == planned):
        report.doubts.append(
            "ibdiagnet lists no link that is down, and its totals are neither the baseline's nor this "
            "rack's. "
            "Add ibstat from this node."
        )
