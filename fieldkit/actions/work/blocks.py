"""Decides what blocks an attempt: step order, instruments, revocation, used evidence or a wrong item."""

from collections.abc import Sequence

from fieldkit.actions.instruments.register import unusable
from fieldkit.actions.project.project import REVOKED, Project
from fieldkit.actions.work.rereading import misread
from fieldkit.actions.work.submission import EvidenceCheck, Submission
from fieldkit.common.errors import BadInput, Refused
from fieldkit.rules.engine.cable_scans import unmet
from fieldkit.rules.engine.calibration import called
from fieldkit.rules.engine.judging import too_coarse
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.model.attempt import Source, is_measured
from fieldkit.rules.model.ports import handling
from fieldkit.rules.model.step import Step
from fieldkit.rules.records.barcodes import garbled


def refuse(progress: RackProgress, step: Step, reasons: Sequence[str]) -> None:
    """Raise `Refused` if there are any reasons why the step is blocked."""
    if reasons:
        if step.role == "receive" and progress.procedure.source and not progress.dispatched:
            reasons = [*reasons, "If it has arrived, give its transit sheet (sheet=), or `run --at-receive`."]
        raise Refused(f"{step.id} on {progress.name} is blocked. {' '.join(reasons)}")


def hindrances(
    project: Project,
    rack: str,
    step_id: str,
    item: str | None = None,
    instruments: Sequence[tuple[str, str]] = (),
) -> list[str]:
    """Why this laptop could not record a pass now, with these instruments. Empty when it could."""
    progress = project.progress(rack)
    reasons = blockers(project, progress, step_id, item, instruments)
    for sort, serial in instruments:
        if found := project.state.register.find(sort, serial):
            coarse = too_coarse(progress[step_id].step, progress.plan, sort, found.serial, found.accuracy)
            reasons += [coarse] if coarse else []
    return reasons


def blockers(
    project: Project,
    progress: RackProgress,
    step_id: str,
    item: str | None,
    instruments: Sequence[tuple[str, str]] = (),
    under_way: bool = False,
) -> list[str]:
    """Like `hindrances`, but leaves the instruments' accuracy to the judgement."""
    reasons = progress.obstacles(step_id, item, under_way=under_way)
    step = progress[step_id].step
    if step.safety:
        old = misread(project, progress)
        reasons += (f"{old[one]} Do it again." for one in progress.procedure.before[step.id] if one in old)
    if not project.state.trust_store.active(project.key.public):
        reasons.append(REVOKED)
    for sort, serial in instruments:
        instrument = project.state.register.find(sort, serial)
        if instrument is None:
            known = (one.serial for one in project.state.register.of_sort(sort))
            if why := next(filter(None, (garbled(serial, meant) for meant in known)), ""):
                reasons.append(f"The {called(sort)} {serial} is not in the register. {why}")
                continue
            reasons.append(
                f"The {called(sort)} {serial} is not in the register. Add it, with its calibration dates: "
                "Register in the menu, or `fieldkit instrument register`."
            )
        elif problem := unusable(project, instrument):
            reasons.append(problem)
    return reasons


def reasons_not_to_pass(
    project: Project, progress: RackProgress, step: Step, evidence: EvidenceCheck, under_way: bool = False
) -> list[str]:
    """Why evidence that is within its limits still cannot be recorded as a pass."""
    assert step.rules
    submission = evidence.submission
    reasons = blockers(project, progress, step.id, submission.item, submission.instruments, under_way)
    if step.rules.measured and not is_measured(submission.source, submission.readings):
        reasons.append("It has no reading.")
    if submission.source is Source.TYPED and not submission.note.strip():
        reasons.append("A typed reading needs a reason.")
    if sort := step.rules.instrument:
        sorts = {*step.rules.instruments, *step.options.get("instruments", ())}
        if sorts.isdisjoint(used for used, _ in submission.instruments):
            reasons.append(f"Give the serial number of the {called(sort)} that measured it.")
    if does := handling(step):
        scanned = submission.source is Source.SCAN
        reasons += unmet(progress.history, step, does, submission.item, scanned=scanned)
    staleness = progress.staleness(step.id)
    reasons += (
        *staleness.recalled((), lots_used(step, submission), -1),
        *staleness.answered_since(submission.readings),
    )
    return reasons + evidence.spent()


def lots_used(step: Step, submission: Submission) -> list[str]:
    return [
        submission.readings[answer.name]
        for answer in step.fields
        if answer.lot and answer.name in submission.readings
    ]


def item_called(progress: RackProgress, step_id: str, typed: str) -> str:
    """Find the ID of this step's cable or node by its label, name or ID."""
    step = progress[step_id]
    if typed in step.step.extra_items and not progress.plan.items_called(typed):
        return typed
    if not step.step.each:
        raise BadInput(f"{step.id} is done once for the rack, so it takes no item.")
    known = progress.plan.items_called(typed) or [typed]
    found = [item for item in known if item in step.cells]
    if len(found) > 1:
        raise BadInput(f"Several {step.step.each}s are called {typed}. Use an ID: {', '.join(found)}.")
    if not found:
        raise BadInput(f"{typed} is not one of the {step.step.each}s of {progress.name}. Check the label.")
    return found[0]


def check_item(progress: RackProgress, step: Step, item: str | None) -> None:
    """Refuse an item that is not one of this step's, or a missing item for a per-item step."""
    cells = progress.steps[step.id].cells
    if item in cells or item in step.extra_items:
        return
    if item is None or not cells:
        refuse(
            progress, step, progress.obstacles(step.id) if not cells or progress.waits_for(step.id) else []
        )
        raise BadInput(f"{step.id} is done for each {step.each}. Name one with item=.")
    item_called(progress, step.id, item)
    raise BadInput(f"Name {item} by its ID.")
