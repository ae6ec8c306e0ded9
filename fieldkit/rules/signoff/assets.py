"""The devices in a rack as it was built, from its plan, its nodes' logs and the parts replaced."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal

from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.replacements import Replacement
from fieldkit.rules.model.own_fields import Fields, field_called
from fieldkit.rules.model.parts import Sort
from fieldkit.rules.model.plan import Cable, CableKind, Device, Node, RackPlan, bare, host_of
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.log.baseline import node_before, slots_guessed
from fieldkit.rules.steps.log.inventory import VERSIONS, inventory
from fieldkit.rules.steps.log.measurement import NodeLogs

FIRMWARE = {**VERSIONS, "adapters": "Adapters"}
PLAN, REPLACEMENT, LOGS, EARLIER_LOGS = "plan", "replacement", "logs", "logs before the move"
MIXED_LOGS = "logs, some before the move"
USUAL_UNITS, MOST_UNITS = 48, 100


@dataclass(frozen=True)
class BuiltDevice:
    name: str
    role: str = ""
    unit: str = ""
    model: str = ""
    serial: str = ""
    serial_from: str = ""
    planned: Device | None = None  # None if only a node's slot or a cable's end shows it
    slot: str = ""  # of a node
    versions: Mapping[str, str] = field(default_factory=dict)  # by the keys of FIRMWARE
    versions_from: str = ""
    replaced: bool = False
    fields: Fields = field(default_factory=dict)
    cables: tuple[Cable, ...] = ()

    @property
    def firmware(self) -> str:
        return "; ".join(f"{FIRMWARE[name]} {version}" for name, version in self.versions.items())

    @property
    def other_serial(self) -> str:
        """The plan's serial, if the device was found to have another."""
        planned = self.planned.serial if self.planned else ""
        return planned if fold(planned) != fold(self.serial) else ""

    @property
    def units(self) -> tuple[Decimal, Decimal] | None:
        """Its lowest rack unit and its height, from a unit such as "U12", "10.5" or "21-24"."""
        number = r"(?:r?u ?)?([0-9]{1,3}(?:\.[05])?)(?: ?r?u)?"
        found = re.fullmatch(rf"{number}[lr]?(?: ?[-–] ?{number})?", self.unit.strip().lower())
        if not found:
            return None
        low, high = sorted((Decimal(found[1]), Decimal(found[2] or found[1])))
        height = high - low + 1 if found[2] else _number(field_called(self.fields, "U Height", "Height"))
        return (low, height or Decimal(1)) if low >= 1 and low + (height or 1) <= MOST_UNITS + 1 else None

    @property
    def face(self) -> str:
        """The face that it is mounted on, front or rear, if the plan says so."""
        face = fold(field_called(self.fields, "Rack face", "Face"))
        return face if face in ("front", "rear") else ""


def _number(text: str) -> Decimal | None:
    found = re.fullmatch(r"(?i)([0-9]{1,3}(?:\.[05])?) ?r?u?", text)
    return Decimal(found[1]) if found else None


def stated_units(plan: RackPlan) -> int | None:
    """The rack's height in units, if a column of the plan gives it."""
    height = _number(field_called(plan.fields_of(), "U Height", "Height"))
    return int(height) if height and 1 <= height <= MOST_UNITS else None


def top_unit(devices: list[BuiltDevice]) -> int:
    """The highest unit that a device takes up, or 0."""
    return max((int(sum(one.units) - Decimal("0.5")) for one in devices if one.units), default=0)


def asset_list(progress: RackProgress) -> list[BuiltDevice]:
    """The rack's devices from the top down, then those with no unit."""
    plan = progress.plan
    found = {
        key: BuiltDevice(
            one.name, one.role, one.unit, one.model, one.serial, one.serial and PLAN, one,
            fields=plan.fields_of(one),
        )
        for key, one in plan.devices.items()
    }  # fmt: skip
    guessed = slots_guessed(progress.history)
    swaps = _node_swaps(progress, guessed)
    for node in plan.nodes.values():
        listed = found.pop(fold(node.host), None) if node.host else None
        logs = list(_logs(progress, node, swaps[node.id], guessed))
        one = _with_logs(node, listed or BuiltDevice(node.name, "node"), swaps[node.id], logs)
        if not listed and (named := found.get(fold(one.name))) and not named.slot:
            one = _with_logs(node, named, swaps[node.id], logs)  # listed, though not as a node
        found[node.id if fold(one.name) in found and found[fold(one.name)].slot else fold(one.name)] = one
    for cable in plan.cables.values():
        for end in cable.new_ends:
            if end.device and fold(end.rack) == fold(plan.name):
                key = fold(end.device) if fold(end.device) in found else fold(bare(end.device))
                if key not in found and cable.kind is CableKind.COOLANT:
                    continue  # a manifold is part of the rack
                one = found.get(key) or BuiltDevice(bare(end.device))
                found[key] = replace(one, unit=one.unit or end.unit, cables=(*one.cables, cable))
    for swap in progress.history.replacements.fitted():
        if swap.part.sort is Sort.SWITCH:
            key = swap.part.id if swap.part.id in found else fold(bare(swap.part.name))
            one = found.get(key) or BuiltDevice(swap.part.name, swap.part.noun)
            serial = one.serial or swap.serial
            source = REPLACEMENT if serial == swap.serial else PLAN
            found[key] = replace(one, serial=serial, serial_from=serial and source, replaced=True)
    return sorted(found.values(), key=lambda one: -one.units[0] if one.units else 0)


def _node_swaps(progress: RackProgress, guessed: bool) -> dict[str, list[Replacement]]:
    """By slot, the replacements of the node that is there now. A record has the slot of its day."""
    history, nodes, source = progress.history, progress.plan.nodes, progress.procedure.source
    if not any(one.part.sort is Sort.NODE for one in history.replacements.all):
        return {slot: [] for slot in nodes}
    found = {}
    for slot, node in nodes.items():
        logged = [
            one
            for one in history.by_item.get(slot, ())
            if one.counts and not one.void and one.measurement and not (guessed and one.step in source)
        ]
        if host_of(node):
            found[slot] = node_before(history, slot, NodeLogs({"host": host_of(node)}, (), slot))[1]
        elif logged:
            last = max(logged, key=lambda one: (one.passed, history.dag.rank(one.record)))
            found[slot] = node_before(history, slot, NodeLogs(last.readings, (), slot))[1]
    placed = {one for swaps in found.values() for one in swaps}
    return {
        slot: found.get(slot, [one for one in history.replacements.of(slot) if one not in placed])
        for slot in nodes
    }


def _with_logs(
    node: Node, device: BuiltDevice, swaps: list[Replacement], logs: list[tuple[str, dict[str, str]]]
) -> BuiltDevice:
    if swaps and swaps[-1].serial and device.serial in ("", swaps[-1].serial):
        device = replace(device, serial=swaps[-1].serial, serial_from=REPLACEMENT)
    values = {"host": (swaps[-1].host, REPLACEMENT)} if swaps and swaps[-1].host else {}
    for source, logged in logs:
        values |= {name: (value, source) for name, value in logged.items() if value}
    versions = {name: values[name] for name in FIRMWARE if name in values}
    sources = {source for _, source in versions.values()}
    serial, serial_from = values.get("serial", (device.serial, device.serial_from))
    return replace(
        device,
        name=device.name if device.planned else values.get("host", (device.name,))[0],
        model=device.model or values.get("model", ("",))[0],
        serial=serial,
        serial_from=serial_from,
        slot=node.id,
        versions={name: version for name, (version, _) in versions.items()},
        versions_from=MIXED_LOGS if len(sources) > 1 else "".join(sources),
        replaced=bool(swaps),
    )


def _logs(
    progress: RackProgress, node: Node, replaced: list[Replacement], guessed: bool
) -> Iterator[tuple[str, dict[str, str]]]:
    """What each passed log says of the node that is in the slot now, the latest last."""
    history, source = progress.history, progress.procedure.source
    swaps = history.dag.mask(one.record for one in replaced)
    # A list of hosts that came late may have put another node in this slot.
    others = {fold(host_of(one)) for one in progress.plan.nodes.values() if one.id != node.id} - {""}
    attempts = [
        attempt
        for step in progress.steps.values()
        for slot in (step.cells if guessed and step.id in source else [node.id])
        if slot in step.cells
        for attempt in step.cells[slot].attempts
        # A log that failed may be another node's.
        if attempt.passed and attempt.counts and not attempt.void and not swaps & ~attempt.seen
        if fold(attempt.readings.get("host") or "") not in others
    ]
    if guessed:  # the baseline numbered the slots otherwise, so it counts only for the same hardware
        later = [one for one in attempts if one.step not in source]
        here = {name for one in later if one.measurement for name in one.measurement.hardware}
        before = (one for one in attempts if one.step in source and one.measurement)
        attempts = later + [one for one in before if one.measurement and one.measurement.hardware & here]
    for attempt in sorted(attempts, key=lambda a: (a.step not in source, history.dag.rank(a.record))):
        with suppress(KeyError, TypeError, ValueError, AttributeError):  # a waiver or a form has no logs
            found = inventory(attempt.readings["outputs"])
            logged = {name: str(found.get(name, "")) for name in ("serial", "model", *VERSIONS)}
            logged["vbios"] = _each(gpu.get("vbios") for gpu in found.get("gpus", ()))
            logged["adapters"] = _each(port["firmware"] for port in found.get("ports", ()))
            logged["host"] = str(attempt.facts.get("host", ""))
            yield EARLIER_LOGS if attempt.step in source else LOGS, logged


def _each(versions: Iterator[str | None]) -> str:
    return ", ".join(sorted(set(filter(None, versions))))
