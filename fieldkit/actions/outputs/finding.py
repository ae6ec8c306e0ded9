"""Finds the racks that hold a lot or a serial."""

from collections.abc import Iterator
from dataclasses import dataclass

from fieldkit.actions.project.project import Project
from fieldkit.common.reporter import Reporter, silent
from fieldkit.common.user_input import line
from fieldkit.rules.engine.calibration import is_same, lot_id, serial_id, tags_of
from fieldkit.rules.engine.history import History
from fieldkit.rules.model.attempt import Attempt


@dataclass(frozen=True)
class Found:
    """One place where a lot or serial is, or was."""

    rack: str
    rack_name: str
    part: str
    by: str  # lot or serial
    fitted: bool  # else it has been taken out since
    recalled: bool = False


def find(project: Project, typed: str, report: Reporter = silent) -> list[Found]:
    """Search replaced parts, the lots given at steps, the plan's devices and the nodes' logs."""
    typed = line(typed, "The lot or serial")
    lot, serial = lot_id(typed), serial_id(typed)
    with project.reading():
        found = [
            Found(plan.id, plan.name, device.name, "serial", True)
            for plan in project.plans()
            for device in plan.devices.values()
            if device.serial and is_same(serial_id(device.serial), serial)
        ]
        recalled = bool(project.state.register.recall_of(lot_id(typed), project.state.dag))
        mentions = project.store.index.mentions(tags_of(lot) | tags_of(serial))
        racks = {rack for some in mentions.values() for rack in some}
        for done, rack in enumerate(sorted(racks), 1):
            history = project.history(rack)
            for part, what, fitted in (*_of_replacements(history), *_of_attempts(history)):
                if is_same(what, lot) or is_same(what, serial):
                    by = what.partition(":")[0]
                    found.append(Found(rack, history.plan.name, part, by, fitted, recalled and by == "lot"))
            report(done, len(racks))
        order = {rack.id: at for at, rack in enumerate(project.racks())}
    held = {(one.rack, one.part, one.by) for one in found if one.fitted}
    kept = (one for one in dict.fromkeys(found) if one.fitted or (one.rack, one.part, one.by) not in held)
    return sorted(kept, key=lambda one: (not one.fitted, order.get(one.rack, 0), one.part))


def _of_replacements(history: History) -> Iterator[tuple[str, str, bool]]:
    fitted = history.replacements.fitted()
    for one in history.replacements.all:
        for make, old, new in ((serial_id, one.old_serial, one.serial), (lot_id, one.old_lot, one.lot)):
            if old:
                yield one.part.name, make(old), False
            if new:
                yield one.part.name, make(new), one in fitted


def _of_attempts(history: History) -> Iterator[tuple[str, str, bool]]:
    attempts = [one for one in history.attempts.values() if not one.void and not one.reused]
    for attempt in attempts:
        step, name = history.step_of(attempt.record), history.plan.item_name(attempt.item)
        if attempt.lots:
            # A part stays in through a new run, until that step is done again.
            redone = any(_follows(other, attempt) and other.lots for other in attempts)
            where = f"{step.title if step else attempt.step} {name}".strip()
            yield from ((where, lot_id(lot), not redone) for lot in attempt.lots)
        if serials := attempt.serials:
            swaps = (one for one in history.replacements.of(attempt.item))
            gone = any(history.dag.saw(one.record, attempt.record) for one in swaps) or any(
                _follows(other, attempt) and other.passed and other.serials for other in attempts
            )
            for gpu, one in serials:
                yield f"{name} {gpu}".strip(), serial_id(one), not gone


def _follows(later: Attempt, attempt: Attempt) -> bool:
    return (later.step, later.item) == (attempt.step, attempt.item) and bool(later.seen & attempt.bit)
