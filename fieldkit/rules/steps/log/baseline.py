"""A rack's inventory from before the move, which later logs are compared with."""

from decimal import Decimal
from typing import Any

from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.replacements import Replacement
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.measurement import Measurement
from fieldkit.rules.model.parts import Sort
from fieldkit.rules.model.plan import host_of
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.steps.log.checks import CHECKS, running
from fieldkit.rules.steps.log.inventory import inventory
from fieldkit.rules.steps.log.measurement import NodeLogs

BASELINES = ("baseline-inventory", "catalogue")


def baseline_attempts(history: History) -> list[Attempt]:
    """This run's attempts at the nodes' baselines."""
    return _attempts(history, *BASELINES)


def _attempts(history: History, *checks: str) -> list[Attempt]:
    return [
        attempt
        for step in running(history.procedure.steps.values(), *checks)
        for attempt_set in history.attempt_sets.get(step.id, {}).values()
        for attempt in attempt_set.attempts
    ]


def slots_guessed(history: History) -> bool:
    """Whether a dock that lacked the baseline passed some node in another slot. Its numbering then holds."""
    taken, logged = (
        [one for one in _attempts(history, *checks) if one.item and one.counts and not one.void]
        for checks in (["baseline-inventory"], CHECKS.keys() - BASELINES)
    )
    return any(
        _hardware(before) & _hardware(later) or _host(before) == _host(later) != ""
        for later in logged
        if later.passed
        for before in taken
        if before.item != later.item and not before.bit & later.seen
    )


def _taken(history: History) -> dict[str | None, Attempt]:
    """The baseline that counts for each slot."""
    left = [attempt for attempt in history.attempts_for("dispatch").attempts if attempt.passed]
    # Last comes what is trusted most: passes, and of those the latest.
    found = sorted(baseline_attempts(history), key=lambda one: (one.passed, history.dag.rank(one.record)))
    # A fail can be recorded at any time, and one from after the move is no baseline.
    return {
        attempt.item: attempt
        for attempt in found
        if attempt.counts and not attempt.void and "outputs" in attempt.readings
        if attempt.passed or all(attempt.bit & done.seen for done in left)
    }


def node_before(history: History, slot: str, logs: NodeLogs) -> tuple[Attempt | None, list[Replacement]]:
    """The baseline of the node that these logs are of, and its replacements, oldest first."""
    # A node's slot can differ from its baseline's: the plan may have changed, or a dock had to guess.
    taken, names = _taken(history), _planned_names(history, slot)
    own = max((taken.get(slot), *taken.values()), key=lambda one: _likeness(history, logs, names, one))
    swaps = [one for one in history.replacements.all if _replaced(history, one, slot, names, own)]
    if swaps and own and _host(own) == fold(logs.readings.get("host") or "") != "":
        # A name that no log has given was mistyped or a dead spare's. Any node may get the slot kept for it.
        logged = {_host(one) for item in history.plan.nodes for one in history.by_item.get(item, ())}
        swaps = [one for one in swaps if not one.host or one.host in logged | names]
    return own, swaps


def baseline(history: History, check: str, logs: NodeLogs) -> dict[str, Any]:
    """The parts of the inventory before the move that this check compares these logs with."""
    if logs.item is None:
        taken = _taken(history)
        planned = (taken[slot] for slot in history.plan.nodes if slot in taken)
        nodes = [inventory(attempt.readings["outputs"]) for attempt in planned if attempt.passed]
        runs = [node for node in nodes if "busbw" in node]
        node = max(runs, key=lambda node: Decimal(node["busbw"][-1][1]), default={})
    else:
        own, swaps = node_before(history, logs.item, logs)
        node = inventory(own.readings["outputs"]) if own else {}
        if swaps and (own is None or history.dag.mask(one.record for one in swaps) & ~own.seen):
            node = _for_new_node(node, check, swaps[-1].serial)
            if check == "gpus" and (spare := _spare_as_tested(history, logs)):
                node["gpus"] = inventory(spare.readings["outputs"]).get("gpus", [])
    return {name: node[name] for name in CHECKS[check].compares if name in node}


def _planned_names(history: History, slot: str) -> set[str]:
    """The host name that the plan gives this slot's node, and those that it was renamed from."""
    node = history.plan.nodes.get(slot)
    names = [fold(node.host)] if node and host_of(node) else []
    for record in reversed(history.records) if names else ():
        if record.kind == RecordKind.PLAN and history.dag.bit[record.id] & history.edits.mask:
            devices = dict(record.data["devices"])
            if len(devices) == 2 and devices.get(names[-1]):
                is_new = names[-1] not in history.edits.at(history.dag.seen[record.id]).devices
                names += [key for key, device in devices.items() if device is None and is_new]
    return {name.partition(".")[0] for name in names}


def _replaced(history: History, swap: Replacement, slot: str, names: set[str], own: Attempt | None) -> bool:
    """Whether a replacement was of the node that is now in this slot. Its record has the slot of its day."""
    seen = history.dag.seen[swap.record.id]
    node = history.edits.at(seen).nodes.get(swap.part.id)
    if host := node and fold(host_of(node)):
        return host in names or (own is not None and host == _host(own))
    if own is None or swap.part.sort is not Sort.NODE:
        return swap.part.id == slot
    if swap.host in filter(None, map(_host, baseline_attempts(history))):
        return swap.host == _host(own)
    # With no host, the slot is the baseline's, unless a dock had numbered the slots without it.
    logged = [one for item in history.plan.nodes for one in history.by_item.get(item, ()) if one.bit & seen]
    guesses = [one for one in logged if one.step != own.step and not one.seen & own.bit]
    if not swap.host and (not guesses or (own.bit & seen and not slots_guessed(history))):
        return swap.part.id == own.item
    if not names:
        return swap.part.id == slot
    # The plan has since numbered them again. The node is the one that the dock had in no other slot.
    others = [one for one in logged if one.step != own.step and one.item != swap.part.id]
    return swap.host in names or (
        history.plan.nodes.keys() - {one.item for one in others if one.passed} <= {swap.part.id}
        and not any(_hardware(one) & _hardware(own) or _host(one) in names for one in others)
    )


def _host(attempt: Attempt) -> str:
    return fold(attempt.readings.get("host") or "")


def _hardware(attempt: Attempt) -> frozenset[str]:
    return attempt.measurement.hardware if attempt.measurement else frozenset()


def _likeness(history: History, logs: NodeLogs, names: set[str], taken: Attempt | None) -> tuple[bool, ...]:
    """Whether a baseline has these logs' host, a name of their slot or their hardware, and whose it is.

    Names come first, so that two trays in each other's slots fail. But a node that the plan has renamed
    keeps its own baseline, even if its new name was another's.
    """
    if taken is None or taken.measurement is None:
        return False, False, False, False, False, True, True
    host = _host(taken)
    others = {fold(host_of(node)) for slot, node in history.plan.nodes.items() if slot != logs.item}
    here = [
        _spare_is_here(history, one, logs.item, names)
        for one in history.replacements.all
        if host and one.host == host
    ]
    hardware = not logs.hardware.isdisjoint(taken.measurement.hardware)
    return (
        host in names and hardware,
        bool(host) and host == fold(logs.readings.get("host") or ""),
        host in names,
        hardware,
        any(here) and host not in others,
        not host or host not in others,
        # Where slots are no longer the baseline's, a replaced node's is the last resort for any other node.
        all(here) or not (names or slots_guessed(history)),
    )


def _spare_is_here(history: History, swap: Replacement, slot: str | None, names: set[str]) -> bool:
    """Whether a replacement's new node is in this slot. Host names listed since may have moved it."""
    if not names:
        return swap.part.id == slot
    return any(
        one.seen & history.dag.bit[swap.record.id] and _host(one) in names and not one.void
        for one in history.by_item.get(swap.part.id, ())
        if (node := history.edits.at(one.seen).nodes.get(swap.part.id)) and not host_of(node)
    )


def spare_attempts(history: History, logs: NodeLogs) -> list[Attempt]:
    """The attempts at `gpus` that drew on the same replacement as these logs, oldest first."""
    own, swaps = node_before(history, logs.item, logs) if logs.item else (None, [])
    if not swaps:
        return []
    recorded, by_item = history.dag.mask(one.record for one in swaps), history.by_item
    found = (
        one
        for one in _attempts(history, "gpus")
        if one.counts and not one.void and not recorded & ~one.seen
        if one.measurement and gpus_of(one.measurement) and _same_place(history, logs, own, swaps[-1], one)
        if not any(history.replacements.of_old_node(one.item, one.measurement, by_item, one))
    )
    return sorted(found, key=lambda one: history.dag.rank(one.record))


def _same_place(
    history: History, logs: NodeLogs, own: Attempt | None, swap: Replacement, earlier: Attempt
) -> bool:
    """Whether an attempt was of the tray that these logs are of. Its slot and host name may have changed."""
    host, names = _host(earlier), _planned_names(history, logs.item or "")
    same_host = host == fold(logs.readings.get("host") or "")
    if same_host and earlier.item == logs.item and earlier.passed:
        return True
    others = [one for one in _taken(history).values() if one is not own]
    if any(_hardware(one) & _hardware(earlier) for one in others):
        return False
    if host and same_host:
        return True
    planned = (fold(host_of(node)) for slot, node in history.plan.nodes.items() if slot != logs.item)
    if host and host in {*planned, *map(_host, others)}:
        return False
    node = history.edits.at(earlier.seen).nodes.get(earlier.item or "")
    if node and host_of(node):
        return fold(host_of(node)) in names
    return earlier.item == (swap.part.id if names else logs.item)


def _spare_as_tested(history: History, logs: NodeLogs) -> Attempt | None:
    """The attempt that shows the new node's GPUs. A replacement accounts for one node, not for the next."""
    tried = spare_attempts(history, logs)
    if passes := [one for one in tried if one.passed]:
        return passes[0]
    # A log that did not pass may lack some of the GPUs, so one in common shows the same node.
    if tried and gpus_of(logs).isdisjoint(gpus_of(tried[0].measurement)):
        return tried[0]
    return None


def gpus_of(logs: Measurement | None) -> set[str]:
    return {name for name in (logs.hardware if logs else ()) if name.startswith("gpu-")}


def _for_new_node(old: dict[str, Any], check: str, serial: str) -> dict[str, Any]:
    """A new node must match the old one's firmware and ports, but has GPUs and addresses of its own."""
    node = {name: value for name, value in old.items() if name not in ("serial", "macs")}
    if check == "gpus":
        node.pop("gpus", None)
    if "ports" in node:
        node["ports"] = [{**port, "guid": None} for port in node["ports"]]
    return node | ({"serial": serial} if serial else {})
