"""What a rack's earlier log attempts say of its nodes."""

from decimal import Decimal
from typing import Any

from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.plan import host_of
from fieldkit.rules.model.step import Step
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps import log
from fieldkit.rules.steps.log import check_name
from fieldkit.rules.steps.log.checks import CHECKS
from fieldkit.rules.steps.log.gpus import domains
from fieldkit.rules.steps.log.inventory import inventory
from fieldkit.rules.steps.log.node_matching import KnownNodes
from fieldkit.rules.steps.log.outputs import gpu_uuids

BASELINES = ("baseline-inventory", "catalogue")


def _for_new_node(old: dict[str, Any], check: str, serial: str) -> dict[str, Any]:
    """A new node must match the old one's firmware and ports, but has GPUs and addresses of its own."""
    node = {name: value for name, value in old.items() if name not in ("serial", "macs")}
    if check == "gpus":
        node.pop("gpus", None)
    if "ports" in node:
        node["ports"] = [{**port, "guid": None} for port in node["ports"]]
    return node | ({"serial": serial} if serial else {})


class EarlierAttempts:
    """Looks up host names, hardware IDs and baselines in a rack's log attempts."""

    def __init__(self, progress: RackProgress) -> None:
        self.progress = progress
        steps = [step for step in progress.steps.values() if step.step.rules is log.KIND]
        found = [(check_name(step.step), attempt) for step in steps for attempt in step.attempts]
        # Last comes what is trusted most: passes, and of those the latest.
        found.sort(key=lambda pair: (pair[1].passed, pair[1].bit))
        self._attempts = [
            (check, attempt)
            for check, attempt in found
            if attempt.counts and not attempt.void and attempt.item and "outputs" in attempt.readings
        ]

    def known(self, step: Step) -> KnownNodes:
        """What is known of each node, for matching new logs at this step."""
        known = KnownNodes()
        for check, attempt in self._attempts:
            slot, readings = attempt.item or "", attempt.readings
            known.owners |= dict.fromkeys(readings.get("ids", ()), slot)
            # A packing list may have only a serial in place of a host name.
            if readings.get("host") and check != "catalogue":
                known.hosts[fold(readings["host"])] = slot
        if check_name(step) not in ("gpus", *BASELINES):
            for check, attempt in sorted(self._attempts, key=lambda pair: pair[1].bit):
                if check == "gpus" and (uuids := gpu_uuids(attempt.readings["outputs"])):
                    known.fitted[attempt.item or ""] = uuids
        for item, cell in self.progress[step.id].cells.items():
            for attempt in cell.sound if item else ():
                ids = (one for one in attempt.readings.get("ids", ()) if not one.startswith("serial "))
                known.counted |= dict.fromkeys(ids, item or "")
        return known

    def hosts(self) -> dict[str, str]:
        """Each node's host name, as its logs last gave it or else as planned. Empty where neither does."""
        hosts = {slot: host_of(node) for slot, node in self.progress.plan.nodes.items()}
        for check, attempt in self._attempts:
            if attempt.item in hosts and attempt.readings.get("host") and check != "catalogue":
                hosts[attempt.item] = attempt.readings["host"]
        return hosts

    def baseline(self, check: str, item: str | None) -> dict[str, Any]:
        """The parts of the inventory before the move that this check compares."""
        dispatch = self.progress.procedure.with_role("dispatch")
        left = (
            [attempt for attempt in self.progress[dispatch.id].attempts if attempt.passed] if dispatch else []
        )
        # A fail can be recorded at any time, and one from after the move is no baseline.
        taken = {
            attempt.item: attempt
            for name, attempt in self._attempts
            if name in BASELINES and (attempt.passed or all(attempt.bit & done.seen for done in left))
        }
        if item is None:
            nodes = [inventory(attempt.readings["outputs"]) for attempt in taken.values() if attempt.passed]
            runs = [node for node in nodes if "busbw" in node]
            node = max(runs, key=lambda node: Decimal(node["busbw"][-1][1]), default={})
        else:
            node = inventory(taken[item].readings["outputs"]) if item in taken else {}
            swaps = self.progress.history.replacements.fitted(item)
            if swaps and not (item in taken and self._is_of_new_node(taken[item])):
                node = _for_new_node(node, check, swaps[-1].serial)
        return {name: node[name] for name in CHECKS[check].compares if name in node}

    def _is_of_new_node(self, attempt: Attempt) -> bool:
        history = self.progress.history
        swaps = history.replacements.fitted(attempt.item)
        return not history.dag.mask(one.record for one in swaps) & ~attempt.seen

    def standing(self, step: Step, item: str | None) -> Attempt | None:
        """The current passed or inconclusive attempt, to which more logs can be added."""
        cell = self.progress[step.id].cells[item]
        attempt = cell.latest if cell.state in (State.PASSED, State.INCONCLUSIVE) else None
        if attempt is None or attempt.void or "outputs" not in attempt.readings:
            return None
        return None if self.progress.staleness(step.id).voided(attempt) else attempt

    def domains(self, step: Step, but: set[str | None]) -> list[str]:
        """The NVLink domains of the other nodes that have passed this step."""
        cells = (cell for item, cell in self.progress[step.id].cells.items() if item not in but)
        passes = (attempt for cell in cells for attempt in cell.sound)
        return [domain for attempt in passes for domain in domains(attempt.readings.get("outputs", ()))]
