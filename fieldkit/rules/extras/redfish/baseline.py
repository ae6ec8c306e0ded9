"""Compares the trays with what they were before the move: by their BMCs, or else by the nodes' logs."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from fieldkit.common.errors import BadInput
from fieldkit.rules.engine.history import History
from fieldkit.rules.extras.redfish.evidence import trays_in
from fieldkit.rules.extras.redfish.tray import Tray
from fieldkit.rules.extras.redfish.verdict import addressed, has_serial
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.kinds import RecordKind

BASELINE = "bmc_baseline"  # the key of a note that holds one


def _replaced(history: History) -> set[str]:
    """The devices that were replaced on record, and so are meant to differ."""
    run = history.run.number or 1
    return {fold(one.part.name) for one in history.replacements.all if one.run >= run}


def baseline_of(history: History) -> dict[str, Tray]:
    """Each device's latest reading from before this run's dispatch."""
    dag, found = history.dag, dict[str, Tray]()
    left = [one for role in ("dispatch", "receive") for one in history.attempts_for(role).attempts]
    gone = sum(one.bit for one in left if one.passed and not one.void)
    notes = (one for one in history.records if one.kind == RecordKind.NOTE and BASELINE in one.data)
    for note in dag.ordered(notes):
        trusted = history.project_state.trust_store.trusts(note, dag)
        if trusted and note.data.get("run") == (history.run.number or 1) and not dag.seen[note.id] & gone:
            with suppress(BadInput):
                found |= {key: one for key, one in trays_in(note.data[BASELINE]).items() if one.serials}
    replaced = _replaced(history)
    return {key: tray for key, tray in found.items() if key not in replaced}


def logged_serials(history: History) -> dict[str, str]:
    """Each node's serial in its baseline log, by device."""
    found, replaced = {}, _replaced(history)
    for step in history.procedure.steps.values():
        for node in history.plan.nodes.values() if step.options.get("check") == "baseline-inventory" else ():
            for attempt in history.attempts_at(step.id, node.id).current:
                for part, serial in attempt.serials if not attempt.void else ():
                    if not part and fold(node.host) not in replaced:
                        found[fold(node.host)] = serial
    return found


def changes(history: History, trays: Mapping[str, Tray]) -> Iterator[tuple[str, str]]:
    """Each device that is not as it was, with a sentence."""
    devices, before, logged = addressed(history.plan), baseline_of(history), logged_serials(history)
    serials = logged | {key: tray.serial for key, tray in before.items()}
    for key, device in devices.items():
        if (tray := trays.get(key)) is None or not tray.serials:
            continue
        was = before.get(key)
        owners = [devices[k].name for k, one in serials.items() if k in devices and has_serial(tray, one)]
        # A log's serial need not be one that the BMC shows, so alone it proves only a swap.
        if key in serials and not has_serial(tray, serials[key]) and (was or owners):
            whose = f", which was {owners[0]}'s" if owners else ""
            yield (
                key,
                f"{device.name} had the serial {serials[key]} before the move. It has {tray.serial}{whose}.",
            )
        elif was and was.slots and tray.slots and was.slots != tray.slots and device.bmc_slot != tray.slot:
            yield key, f"{device.name} was in slot {was.slot} before the move. It is in slot {tray.slot}."


def compared(history: History, trays: Mapping[str, Tray]) -> set[str]:
    """The devices whose serial is the one that they had before the move."""
    serials = logged_serials(history) | {key: tray.serial for key, tray in baseline_of(history).items()}
    return {key for key, serial in serials.items() if key in trays and has_serial(trays[key], serial)}
