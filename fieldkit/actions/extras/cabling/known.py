"""What a project knows of a rack's hardware, by which a dump's ports are named."""

from collections.abc import Iterator
from decimal import Decimal

from fieldkit.rules.cabling import fabric
from fieldkit.rules.cabling.spelling import device_key, guid_in
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.log.baseline import baseline
from fieldkit.rules.steps.log.checks import check_name
from fieldkit.rules.steps.log.earlier_attempts import EarlierAttempts
from fieldkit.rules.steps.log.inventory import inventory
from fieldkit.rules.steps.log.measurement import NodeLogs


def known_guids(progress: RackProgress) -> fabric.Known:
    """GUIDs and MACs from the nodes' logs and the catalogue, and from the plan, which has the last word."""
    known = fabric.known_from(_from_logs(progress))
    for guid, (device, port) in fabric.known_from(_from_plan(progress.plan)).items():
        logged, place = known.get(guid, ("", ""))
        known[guid] = device, port or (place if device_key(logged) == device_key(device) else "")
    return known


def slower_by_design(progress: RackProgress) -> dict[str, Decimal]:
    """By GUID, the rates of ports such as storage's, which were up beside a full set of faster ones."""
    plan, found = progress.plan, dict[str, Decimal]()
    floor, count = plan.number("port_gbps"), plan.count("ports")
    for slot in plan.nodes if floor and count else ():
        ports = (
            port
            for port in baseline(progress.history, "fabric", NodeLogs({}, (), slot)).get("ports", ())
            if port["up"]
        )
        rates = {guid_in(port["guid"] or ""): Decimal(port["gbps"] or 0) for port in ports}
        slower = {guid: rate for guid, rate in rates.items() if floor and rate < floor}
        if count and len(rates) - len(slower) >= count:
            found |= {guid: rate for guid, rate in slower.items() if guid and rate}
    return found


def _from_plan(plan: RackPlan) -> Iterator[tuple[str, str, str]]:
    for device in plan.devices.values():
        yield from fabric.guids_of_device(device.name, plan.fields_of(device))
    for cable in plan.cables.values():
        yield from fabric.guids_of_cable(cable, plan.fields_of(cable))


def _from_logs(progress: RackProgress) -> Iterator[tuple[str, str, str]]:
    nodes, hosts = progress.plan.nodes, EarlierAttempts(progress).hosts()
    replacements = progress.history.replacements
    for attempt in (one for step in progress.steps.values() for one in step.attempts):
        node = nodes.get(attempt.item or "")
        if not (node and attempt.counts and "outputs" in attempt.readings) or attempt.void:
            continue
        if progress.history.dag.mask(one.record for one in replacements.of(node.id)) & ~attempt.seen:
            continue
        # Only a serial ties logs to a name such as "Tray 1". Without one they took the next free slot.
        by_serial = node.serial and f"serial {fold(node.serial)}" in attempt.readings.get("ids", ())
        # A log names its own host. A packing list may have only a serial in that place.
        logged = (
            attempt.readings.get("host") if check_name(progress[attempt.step].step) != "catalogue" else ""
        )
        if device := node.host if by_serial else logged or (attempt.passed and hosts[node.id]):
            found = inventory(attempt.readings["outputs"])
            for title, guid in found.get("guids", {}).items():
                yield guid_in(guid), device, title if "/" in title else fabric.adapter_in(title)
            for title, mac in found.get("macs", {}).items():
                yield guid_in(mac), device, "" if "mac" in fold(title) else title
