"""The verdict on one BMC's reading, and on a rack's against its plan."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from fieldkit.common.text import counted, some
from fieldkit.rules.engine.extras import LEAK
from fieldkit.rules.engine.plan_edits import DEVICE
from fieldkit.rules.extras.redfish.tray import Tray
from fieldkit.rules.model.plan import Device, RackPlan
from fieldkit.rules.model.verdict import Judgement, Verdict
from fieldkit.rules.records.barcodes import layout_hint
from fieldkit.rules.records.ids import fold

NO_POWER_OFF = "Power-off on a leak is disabled"
WAY_ON = (
    "Put that right and read again. If a BMC cannot be read, a supervisor can waive the step, "
    "or take that address out of the plan."
)
_MOST_DOUBTS = 4


def addressed(plan: RackPlan) -> dict[str, Device]:
    return {key: device for key, device in plan.devices.items() if device.bmc_address}


def is_cdu(device: Device) -> bool:
    return fold(device.role) == "cdu"


def judge_tray(tray: Tray, detectors: int | None) -> Judgement:
    """Judge each detector by itself, and their number against the one expected, if there is one."""
    found = tray.detectors.values()
    fails = [f"{one.name} is {one.wet}: a leak or a faulty sensor." for one in tray.wet]
    doubts = [tray.capture.fault] if tray.capture.fault else []
    doubts += (f"{one.name} is {one.doubt}, so it is not known to be dry." for one in found if one.doubt)
    doubts += list(dict.fromkeys(tray.doubts))[:_MOST_DOUBTS]
    notes = [*tray.warnings, *([f"{NO_POWER_OFF}."] if tray.cuts_power is False else [])]
    has = counted(len(found), "leak detector")
    if tray.capture.fault or (tray.doubts and not found):
        pass  # a count would only repeat that
    elif detectors is not None and detectors != len(found):
        doubts.append(f"It has {has}, and should have {detectors}.")
    elif detectors is None and not found:
        doubts.append("It shows no leak detector. If it is meant to have none, give detectors=0.")
    elif not detectors and tray.dead_links and (detectors is None or not tray.model):
        dead = some(tray.dead_links, 1)
        doubts.append(f"It has {has}, but links lead nowhere: {dead}. Give the number with detectors=.")
    elif detectors is None:
        notes.append(f"The number of detectors was not checked: it has {len(found)}.")
    return Judgement.of(
        fails=fails, doubts=doubts, notes=notes, facts=facts_of(tray), marginal=bool(tray.warnings)
    )


def facts_of(tray: Tray) -> dict[str, Any]:
    count = len(tray.detectors)
    said = [tray.model, tray.serial, f"{tray.dry} of {counted(count, 'detector')} dry" if count else ""]
    said += (f"power {tray.power.lower()}" if tray.power else "", tray.slot and f"slot {tray.slot}")
    for loop in tray.loops.values() if len(tray.loops) == 1 else ():
        units = {"flow_lpm": "L/min", "supply_c": "°C supply", "return_c": "°C return"}
        said += (f"{loop[name]} {unit}" for name, unit in units.items() if name in loop)
    return {
        "summary": ", ".join(filter(None, said)),
        "address": tray.capture.address,
        "certificate": tray.capture.certificate or None,
        "model": tray.model or None,
        "serial": tray.serial or None,
        "slot": tray.slot or None,
        "power": tray.power or None,
        "watts": tray.watts,
        "power_off_on_leak": tray.cuts_power,
        "dry": tray.dry,
        "detectors": [
            {"name": one.name, "state": one.state, "dry": one.dry, "volts": one.volts}
            for one in tray.detectors.values()
        ],
        "connectors": tray.loops,
        **tray.room,
    }


def has_serial(tray: Tray, serial: str) -> bool:
    """Which of a tray's serials is on its sticker varies by maker, so any of them will do."""
    return fold(serial) in map(fold, tray.serials)


def judge_device(plan: RackPlan, key: str, trays: Mapping[str, Tray]) -> Judgement:
    """Judge one planned device: it is dry, it is the planned one, and it is in its slot."""
    device, tray = plan.devices[key], trays.get(key)
    if tray is None or tray.capture.address != device.bmc_address:
        return Judgement.of(doubts=[f"It was not read at {device.bmc_address}."])
    own = judge_tray(tray, int(device.detectors) if device.detectors else len(tray.detectors))
    fails, doubts = list(_misplaced(plan, device, tray)), []
    if not device.detectors and not tray.capture.fault:
        doubts.append(f"The plan does not give its number of detectors. It has {len(tray.detectors)}.")
    for other, theirs in trays.items():
        same = theirs.capture.address == device.bmc_address or (tray.serial and theirs.serial == tray.serial)
        if other != key and other in plan.devices and plan.devices[other].bmc_address and same:
            doubts.append(f"The same BMC answers for {plan.devices[other].name}. Check both addresses.")
    if fails:
        reasons = (*own.reasons, *fails) if tray.wet else (*fails, *own.reasons)
        own = Judgement(Verdict.FAIL, reasons, own.facts)
    return own.doubted(doubts[:2])


def _misplaced(plan: RackPlan, device: Device, tray: Tray) -> Iterator[str]:
    if device.serial and tray.serials and not has_serial(tray, device.serial):
        owners = [one.name for one in plan.devices.values() if one.serial and has_serial(tray, one.serial)]
        whose = f", which is {owners[0]}'s" if owners else ""
        hint = layout_hint(tray.serial, device.serial)
        yield f"Its serial is {tray.serial}{whose}. The plan says {device.serial}.{hint}"
    if device.bmc_slot and tray.slots and tray.slots != [device.bmc_slot] and not is_cdu(device):
        yield f"It is in slot {tray.slot}. The plan says {device.bmc_slot}."


def leaks_in(plan: RackPlan, trays: Mapping[str, Tray]) -> str:
    """Where it is wet, in words, or empty."""
    wet = (
        f"{device.name}{f' (U{device.unit})' if device.unit.isdigit() else ''}, {one.name} is {one.wet}"
        for key, device in addressed(plan).items()
        for one in (trays[key].wet if key in trays else ())
    )
    return f"{where}." if (where := some(wet, 4)) else ""


def judge_rack(plan: RackPlan, trays: Mapping[str, Tray]) -> Judgement:
    """Judge every device that has an address. Those with the same reason share a sentence."""
    devices = addressed(plan)
    judged = {key: judge_device(plan, key, trays) for key in devices}
    order = {Verdict.FAIL: 0, Verdict.INCONCLUSIVE: 1, Verdict.PASS: 2}
    names: dict[str, list[str]] = {}
    for key in sorted(judged, key=lambda key: order[judged[key].verdict]):
        for reason in judged[key].reasons:
            names.setdefault(reason, []).append(devices[key].name)
    reasons = [f"{some(those, 6)}: {reason}" for reason, those in names.items()]
    verdict = Verdict.worst(one.verdict for one in judged.values())
    read = [trays[key] for key in devices if key in trays]
    dry, planned = sum(tray.dry for tray in read), sum(int(one.detectors or 0) for one in devices.values())
    facts = {
        "summary": f"{dry} of {counted(planned, 'leak detector')} dry, at {counted(len(devices), 'BMC')}"
    }
    if leak := leaks_in(plan, trays):
        facts[LEAK] = leak
    reasons += [WAY_ON] if verdict is not Verdict.PASS and not leak else []
    marginal = verdict is Verdict.PASS and any(one.marginal for one in judged.values())
    return Judgement(verdict, tuple(reasons), facts, marginal)


def disputed(plan: RackPlan) -> list[str]:
    """A sentence for each device with an address that two laptops planned differently."""
    return [
        f"Two laptops planned {rival['name']} differently. Edit it to settle that."
        for key, rivals in plan.conflicts.items()
        if key.startswith(DEVICE)
        for rival in [one for one in rivals if one and one.get("bmc_address")][:1]
    ]


def cdu_of(plan: RackPlan) -> str | None:
    """The key of the rack's CDU, if the plan gives it an address."""
    found = [key for key, device in addressed(plan).items() if is_cdu(device)]
    return found[0] if len(found) == 1 and plan.text("cooling") != "air" else None


def connector_of(device: Device, tray: Tray) -> str:
    """The CDU's connector that serves this rack: the planned one, or else the only one."""
    return device.bmc_slot or (next(iter(tray.loops)) if len(tray.loops) == 1 else "")


def coolant_of(device: Device, tray: Tray | None) -> dict[str, Decimal]:
    """What a CDU says of this rack's loop and of the room. Empty if the reading is in doubt."""
    if tray is None or tray.capture.fault or tray.capture.address != device.bmc_address:
        return {}
    if device.serial and tray.serials and not has_serial(tray, device.serial):
        return {}
    loop = tray.loops.get(connector_of(device, tray), {})
    return {**loop, **(tray.room if len(tray.room) == 2 else {})} if loop else {}


def supply_sensor(device: Device, tray: Tray | None) -> str:
    """The name of this rack's supply sensor in the register: the CDU's serial, and which connector."""
    if tray is None or "supply_c" not in coolant_of(device, tray):
        return ""
    serial = device.serial or tray.serial
    return f"{serial}/{device.bmc_slot}" if serial and len(tray.loops) > 1 else serial
