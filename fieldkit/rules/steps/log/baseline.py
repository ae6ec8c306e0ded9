"""A rack's inventory from before the move, which later logs are compared with."""

from decimal import Decimal
from typing import Any

from fieldkit.rules.engine.history import History
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.steps.log.checks import CHECKS, running
from fieldkit.rules.steps.log.inventory import inventory

BASELINES = ("baseline-inventory", "catalogue")


def baseline_attempts(history: History, item: str | None) -> list[Attempt]:
    """This run's attempts at the baseline of one node, or of all."""
    return [
        attempt
        for step in running(history.procedure.steps.values(), *BASELINES)
        for slot in ([item] if item else history.plan.nodes)
        for attempt in history.attempts_at(step.id, slot).attempts
    ]


def baseline(history: History, check: str, item: str | None) -> dict[str, Any]:
    """The parts of the inventory before the move that this check compares."""
    left = [attempt for attempt in history.attempts_for("dispatch").attempts if attempt.passed]
    # Last comes what is trusted most: passes, and of those the latest.
    found = sorted(
        baseline_attempts(history, item), key=lambda one: (one.passed, history.dag.rank(one.record))
    )
    # A fail can be recorded at any time, and one from after the move is no baseline.
    taken = {
        attempt.item: attempt
        for attempt in found
        if attempt.counts and not attempt.void and "outputs" in attempt.readings
        if attempt.passed or all(attempt.bit & done.seen for done in left)
    }
    if item is None:
        nodes = [inventory(attempt.readings["outputs"]) for attempt in taken.values() if attempt.passed]
        runs = [node for node in nodes if "busbw" in node]
        node = max(runs, key=lambda node: Decimal(node["busbw"][-1][1]), default={})
    else:
        node = inventory(taken[item].readings["outputs"]) if item in taken else {}
        swaps = history.replacements.fitted(item)
        if swaps and (item not in taken or history.dag.mask(one.record for one in swaps) & ~taken[item].seen):
            node = _for_new_node(node, check, swaps[-1].serial)
    return {name: node[name] for name in CHECKS[check].compares if name in node}


def _for_new_node(old: dict[str, Any], check: str, serial: str) -> dict[str, Any]:
    """A new node must match the old one's firmware and ports, but has GPUs and addresses of its own."""
    node = {name: value for name, value in old.items() if name not in ("serial", "macs")}
    if check == "gpus":
        node.pop("gpus", None)
    if "ports" in node:
        node["ports"] = [{**port, "guid": None} for port in node["ports"]]
    return node | ({"serial": serial} if serial else {})
