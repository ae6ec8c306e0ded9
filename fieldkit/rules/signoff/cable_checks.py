"""How many cables were scanned and how many ports checked, for the review and the sign-off."""

from collections.abc import Iterable
from dataclasses import dataclass

from fieldkit.rules.engine.cable_scans import Tracked, WrongPort, track
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import StepProgress
from fieldkit.rules.model.ports import Handling, handling
from fieldkit.rules.model.step import Step


@dataclass(frozen=True)
class CableChecks:
    """One step's cables, and what was scanned of them."""

    step: Step
    does: Handling
    cables: tuple[Tracked, ...]

    @property
    def handled(self) -> list[Tracked]:
        return [one for one in self.cables if not one.stays]

    @property
    def wrong(self) -> list[WrongPort]:
        return [wrong for one in self.cables for wrong in one.wrong]

    @property
    def counts(self) -> dict[str, int]:
        cables = self.handled
        return {
            "cables": len(cables),
            "scanned": sum(one.scanned for one in cables),
            "ports": sum(len(one.near) for one in cables),
            "ports_checked": sum(len(one.near & one.checked) for one in cables),
            "far_ports": sum(len(one.far) for one in cables),
            "far_ports_checked": sum(len(one.far & one.checked) for one in cables),
            "wrong_ports": len(self.wrong),
            "stay_plugged_in": len(self.cables) - len(cables),
        }

    def to_data(self) -> dict[str, object]:
        return {"step": self.step.id, "connects": self.does.connects, **self.counts}


def checks_at(progress: RackProgress, step: StepProgress, *, again: bool = False) -> CableChecks | None:
    """What the step's valid passes rest on. Where it has none, or is being done `again`, the next one."""
    does = handling(step.step)
    if does is None:
        return None
    found = []
    for cable in does.cables(progress.plan):
        if cell := step.cells.get(cable.id if step.step.each else None):
            done = cell.sound[-1] if cell.sound and not again else None
            found.append(track(progress.history, step.step, does, cable, done))
    return CableChecks(step.step, does, tuple(found)) if found else None


def cable_checks(progress: RackProgress, steps: Iterable[StepProgress] | None = None) -> list[CableChecks]:
    """The checks at each step that handles cables of this rack."""
    chosen = progress.steps.values() if steps is None else steps
    return [found for step in chosen if (found := checks_at(progress, step))]


def in_brief(checks: Iterable[CableChecks]) -> str:
    """One sentence on the cables that were plugged in. Empty if there are none."""
    counts = [one.counts for one in checks if one.does.connects and one.handled]
    if not counts:
        return ""
    total = {name: sum(one[name] for one in counts) for name in counts[0]}
    said = f"Cables scanned as they were plugged in: {total['scanned']} of {total['cables']}."
    return f"{said} Ports checked: {total['ports_checked']} of {total['ports']}." if total["ports"] else said


def not_checked(checks: Iterable[CableChecks]) -> dict[str, list[str]]:
    """Map each check that was not made on every cable to the titles of the steps that lack it."""
    found: dict[str, list[str]] = {}
    for one in checks:
        counts = one.counts
        if counts["scanned"] < counts["cables"]:
            text = "That every cable was handled: some were not scanned. See Cables and ports."
            found.setdefault(text, []).append(one.step.title)
        if one.does.connects and any(not c.near or c.near - c.checked for c in one.handled):
            text = "That every cable is in its planned port: some ports were not scanned."
            found.setdefault(text, []).append(one.step.title)
    return found
