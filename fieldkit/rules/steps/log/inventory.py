"""What a node is made of, and what changed across the move."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from fieldkit.rules.steps.log.fabric import fabric_totals, fastest, ports_of
from fieldkit.rules.steps.log.nccl import all_reduces
from fieldkit.rules.steps.log.outputs import Outputs, showing
from fieldkit.rules.steps.log.requirements import LogFindings, LogRequirements, listed, named

Inventory = Mapping[str, Any]

VERSIONS = {"bios": "BIOS", "bmc": "BMC", "vbios": "VBIOS", "driver": "Driver"}
_NONE = "none"


def inventory(outputs: Outputs) -> dict[str, Any]:
    """Collect a node's serials, versions and addresses. Parts that no output shows are left out."""
    found: dict[str, Any] = {"macs": {}, "guids": {}}
    for output in showing(outputs, "inventory", "packing-list", "gpus"):
        for name in ("serial", "model", "bios", "bmc", "driver"):
            found[name] = found.get(name) or output.get(name)
        for name in ("macs", "guids"):
            found[name] |= output.get(name, {})
    gpus: dict[int, dict[str, Any]] = {}
    for output in showing(outputs, "gpus"):
        for gpu in output["gpus"]:
            facts = {name: gpu[name] for name in ("index", "uuid", "serial", "vbios") if name in gpu}
            gpus[gpu["index"]] = facts | gpus.get(gpu["index"], {})
    found["gpus"] = list(gpus.values())
    found["ports"] = [
        {name: port.get(name) for name in ("name", "up", "gbps", "guid", "firmware")}
        for port in ports_of(outputs)
    ]
    found["guids"] |= {port["name"]: port["guid"] for port in found["ports"] if port["guid"]}
    found["fabric"] = next((fabric_totals(output) for output in showing(outputs, "fabric-scan")), None)
    runs = [run["busbw"] for run in all_reduces(outputs) if run["complete"]]
    found["busbw"] = max(runs, key=lambda rows: (rows[-1][0], Decimal(rows[-1][1])), default=None)
    return {name: value for name, value in found.items() if value}


def table(node: Inventory) -> dict[str, str]:
    """An inventory as titles and values, for display."""
    titles = {"model": "Model", "serial": "Serial", **VERSIONS}
    rows = {title: node.get(name) for name, title in titles.items()}
    for gpu in node.get("gpus", ()):
        for name, title in (("uuid", "UUID"), ("serial", "serial"), ("vbios", "VBIOS")):
            rows[f"GPU {gpu['index']} {title}"] = gpu.get(name)
    for name, title in (("guids", "GUID"), ("macs", "MAC")):
        for place, value in node.get(name, {}).items():
            rows[place if title in place.upper() else f"{place} {title}"] = value
    rows |= {f"{port['name']} firmware": port["firmware"] for port in node.get("ports", ())}
    return {title: value for title, value in rows.items() if value}


def uuids(node: Inventory) -> dict[str, Mapping[str, Any]]:
    """An inventory's GPUs by UUID."""
    return {gpu["uuid"].lower(): gpu for gpu in node.get("gpus", ()) if "uuid" in gpu}


def changes(before: Inventory, now: Inventory) -> Iterator[tuple[str, str, str]]:
    """Yield (part, before, after) for each change in what both inventories show. Order is ignored."""
    for name, title in {"serial": "Serial", **VERSIONS}.items():
        if name in before and name in now and before[name].casefold() != now[name].casefold():
            yield title, before[name], now[name]
    old, new = uuids(before), uuids(now)
    if old and new:
        yield from _swaps(
            "GPU {}", *({gpu["index"]: gpu["uuid"] for gpu in side.values()} for side in (old, new))
        )
    for uuid in (uuid for uuid in new if uuid in old):
        for name, title in (("serial", "serial"), ("vbios", "VBIOS")):
            if (values := (old[uuid].get(name), new[uuid].get(name)))[0] != values[1] and all(values):
                yield f"GPU {new[uuid]['index']} {title}", str(values[0]), str(values[1])
    for name, title in (("guids", "{} GUID"), ("macs", "{} MAC")):
        if name in before and name in now:
            # A packing list names only some addresses, so one that it lacks is not new.
            swaps = _swaps(title, before[name], now[name])
            yield from (swap for swap in swaps if swap[1] != _NONE or "gpus" in before)
    firmware = {port["guid"]: port["firmware"] for port in before.get("ports", ()) if port["guid"]}
    for port in now.get("ports", ()):
        if port["firmware"] and (was := firmware.get(port["guid"])) not in (None, port["firmware"]):
            yield f"{port['name']} firmware", str(was), port["firmware"]


def _swaps(title: str, before: Mapping[Any, str], now: Mapping[Any, str]) -> Iterator[tuple[str, str, str]]:
    gone = {place: value for place, value in before.items() if value not in now.values()}
    come = {place: value for place, value in now.items() if value not in before.values()}
    for place in {**gone, **come}:
        yield title.format(place), gone.get(place, _NONE), come.get(place, _NONE)


def show_changes(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    """Add the changes since the baseline to the facts."""
    if spec.baseline:
        found = changes(spec.baseline, inventory(outputs))
        report.facts["changes"] = [{"what": what, "before": old, "after": new} for what, old, new in found]


def check_same_gpus(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    """Require the same GPUs as before: the baseline's, or those that a spare first showed."""
    node = inventory(outputs)
    old, new = uuids(spec.baseline), uuids(node)
    if len(new) < len(node.get("gpus", ())):
        report.doubts.append(
            "The log has no UUIDs, so it does not show which GPUs these are. Add nvidia-smi -L."
        )
    elif not old:
        report.notes.append("There is no baseline of this node's GPUs to compare with.")
    elif strange := [gpu["index"] for uuid, gpu in new.items() if uuid not in old]:
        report.fails.append(
            f"{named('GPU', strange)}: not in this node before. Check that the tray is in its own slot; "
            "if it is a new one, record that you replaced it. "
            "If you did, and its logs are in another node's slot, void them and give them for its own."
        )
    if new and all(output["complete"] for output in outputs):
        for uuid in (uuid for uuid in old if uuid not in new):
            serial = f", serial {old[uuid]['serial']}" if "serial" in old[uuid] else ""
            report.fails.append(
                f"Its earlier GPU {old[uuid]['index']} is gone ({old[uuid]['uuid']}{serial})."
            )
    if (was := spec.baseline.get("serial", "")) and node.get("serial", was).casefold() != was.casefold():
        report.warnings.append(f"The node's serial is {node['serial']}, and was recorded as {was}.")


def check_same_adapters(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    """Warn of baseline GUIDs that are gone."""
    before, now = (set(node.get("guids", {}).values()) for node in (spec.baseline, inventory(outputs)))
    if now and (gone := sorted(before - now)):
        report.warnings.append(
            f"{named('GUID', gone)} of the baseline not found. Tell whoever keeps the fabric's map."
        )


def baseline_ports(baseline: Inventory) -> tuple[int | None, Decimal | None]:
    """How many fabric ports were up, and at what rate, for a plan that does not say."""
    ports = fastest(baseline.get("ports", []))
    return (len(ports), Decimal(ports[0]["gbps"] or 0) or None) if ports else (None, None)


def _versions(node: Inventory, name: str) -> dict[str, list[int]]:
    if name != "vbios":
        return {node[name]: []} if name in node else {}
    found: dict[str, list[int]] = {}
    for gpu in node.get("gpus", ()):
        found.setdefault(gpu.get("vbios", ""), []).append(gpu["index"])
    return {} if "" in found else found


def check_firmware(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    """Compare firmware versions with the plan's, or else with the baseline's."""
    node = inventory(outputs)
    for name, title in VERSIONS.items():
        now = _versions(node, name)
        wanted = [spec.versions[name]] if name in spec.versions else list(_versions(spec.baseline, name))
        if name == "driver" and name not in spec.versions:
            continue  # it is software, and is judged only where the plan names one
        if not now:
            source = {"bios": "dmidecode -t bios", "bmc": "ipmitool mc info as root"}.get(
                name, "nvidia-smi -q -x"
            )
            report.doubts.append(f"The logs do not show the {title} version. Add {source}.")
        elif not wanted:
            report.unset(name, f"which {title} the cluster runs (this node has {listed(now)})")
        for version, gpus in now.items() if wanted else ():
            if version.casefold() not in map(str.casefold, wanted):
                whose = "the cluster's" if name in spec.versions else "the baseline's"
                report.fails.append(
                    f"{title} is {version}{' on ' + named('GPU', gpus) if gpus else ''}, not {whose} "
                    f"{listed(wanted)}. "
                    f"Update it, or have a supervisor set {name} to the cluster's version."
                )
        report.summary += [f"{title} {listed(now)}"] if now else []
