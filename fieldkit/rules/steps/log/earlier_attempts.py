"""What a rack's earlier log attempts say of its nodes."""

from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.plan import host_of
from fieldkit.rules.model.step import Step
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps import log
from fieldkit.rules.steps.log.baseline import BASELINES, slots_guessed
from fieldkit.rules.steps.log.checks import check_name
from fieldkit.rules.steps.log.gpus import domains
from fieldkit.rules.steps.log.node_matching import KnownNodes
from fieldkit.rules.steps.log.outputs import gpu_uuids


class EarlierAttempts:
    """Looks up host names and hardware IDs in a rack's log attempts."""

    def __init__(self, progress: RackProgress) -> None:
        self.progress = progress
        steps = [step for step in progress.steps.values() if step.step.rules is log.KIND]
        found = [(check_name(step.step), attempt) for step in steps for attempt in step.attempts]
        # Last comes what is trusted most: passes, and of those the latest. A baseline may arrive late.
        found.sort(key=lambda pair: (pair[1].passed, pair[0] != "baseline-inventory", pair[1].bit))
        self._attempts = [
            (check, attempt)
            for check, attempt in found
            if attempt.counts and not attempt.void and attempt.item and "outputs" in attempt.readings
        ]
        self.displaced: list[Attempt] = []  # the baselines, if their slots no longer hold
        if slots_guessed(progress.history):
            self.displaced = [one for check, one in self._attempts if check == "baseline-inventory"]
            self._attempts = [pair for pair in self._attempts if pair[0] != "baseline-inventory"]

    def known(self, step: Step) -> KnownNodes:
        """What is known of each node, for matching new logs at this step."""
        known = KnownNodes(hosts=self.awaited())
        for check, attempt in self._attempts:
            slot, readings = attempt.item or "", attempt.readings
            known.owners |= dict.fromkeys(readings.get("ids", ()), slot)
            # A packing list may have only a serial in place of a host name.
            if readings.get("host") and check != "catalogue":
                known.hosts[fold(readings["host"])] = slot
        if any(one.host for one in self.progress.history.replacements.all):
            self._keep_free_slots(known)
        if check_name(step) not in ("gpus", *BASELINES):
            for check, attempt in sorted(self._attempts, key=lambda pair: pair[1].bit):
                if check == "gpus" and (uuids := gpu_uuids(attempt.readings["outputs"])):
                    known.fitted[attempt.item or ""] = uuids
        for item, cell in self.progress[step.id].cells.items():
            for attempt in cell.sound if item else ():
                ids = (one for one in attempt.readings.get("ids", ()) if not one.startswith("serial "))
                known.counted |= dict.fromkeys(ids, item or "")
        return known

    def _keep_free_slots(self, known: KnownNodes) -> None:
        """Give them to the baseline's other nodes, or a spare with a new host name would take one."""
        used = {*known.hosts.values(), *known.owners.values()}
        free = [slot for slot in self.progress.plan.nodes if slot not in used]
        replaced = {one.host for one in self.progress.history.replacements.all}
        hosts = [host for host in self.unplaced() if host not in known.hosts and host not in replaced]
        if len(hosts) > len(free):
            return  # one of them is in already, with another name and other hardware
        slots = dict(zip(hosts, free, strict=False))
        known.hosts |= slots
        for one in self.displaced:
            if one.measurement and (slot := slots.get(fold(one.readings.get("host") or ""))):
                known.owners |= dict.fromkeys(one.measurement.hardware, slot)

    def hosts(self) -> dict[str, str]:
        """Each node's host name, as its logs last gave it or else as planned. Empty where neither does."""
        hosts = {slot: host_of(node) for slot, node in self.progress.plan.nodes.items()}
        for check, attempt in self._attempts:
            if attempt.item in hosts and attempt.readings.get("host") and check != "catalogue":
                hosts[attempt.item] = attempt.readings["host"]
        return hosts

    def failing(self) -> dict[str, str]:
        """By host name, the slots whose current log at `gpus` did not pass, as for an unrecorded spare."""
        history, nodes = self.progress.history, self.progress.plan.nodes
        return {
            fold(one.readings["host"]): one.item
            for check, one in self._attempts
            if check == "gpus" and not one.passed and one.item and one.item in nodes
            if one.readings.get("host") and one in history.attempts_at(one.step, one.item).current
            if history.edits.at(one.seen).nodes.get(one.item) == nodes[one.item]
        }

    def awaited(self) -> dict[str, str]:
        """By host name, the slots that are kept for a replaced node, where neither has had a log."""
        swaps = [one for one in self.progress.history.replacements.fitted() if one.host]
        hosts = self.hosts() if swaps else {}
        return {
            one.host: one.part.id
            for one in swaps
            if hosts.get(one.part.id) == "" and one.host not in map(fold, hosts.values())
        }

    def unplaced(self) -> list[str]:
        """The host names of displaced baselines whose hardware no later log has shown."""
        shown = {name for _, one in self._attempts if one.measurement for name in one.measurement.hardware}
        found = (one for one in self.displaced if one.measurement and not one.measurement.hardware & shown)
        return sorted({fold(one.readings["host"]) for one in found if one.readings.get("host")})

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
