from typing import Any

from fieldkit.actions.outputs.acceptance import as_data
from fieldkit.actions.steps.shared.protocol import actions_of
from fieldkit.actions.workstation import Workstation
from fieldkit.cli import access, console
from fieldkit.cli.formatting import attempt_json, attempt_line
from fieldkit.rules.engine.advice import urgent
from fieldkit.rules.engine.history import MAKE_SAFE
from fieldkit.rules.engine.progress import RackProgress, awaiting
from fieldkit.rules.engine.punch import tally
from fieldkit.rules.engine.states import State, StepProgress
from fieldkit.rules.engine.summary import RackSummary
from fieldkit.rules.model.step import Field
from fieldkit.rules.signoff.witnessing import acceptances, attestations


def command(rack: str | None = None, step: str | None = None, /) -> None:
    """Show every rack, one rack's steps, or one step with its attempts.

    Parameters
    ----------
    rack
        A rack's name or label, or "programme".
    step
        A step's ID.
    """
    with access.opened() as project:
        if rack is None:
            _racks(project)
        elif step is None:
            _rack(project, project.progress(project.rack(rack)))
        else:
            progress = project.progress(project.rack(rack))
            _step(progress, progress[step])


def _racks(project: Workstation) -> None:
    racks = project.racks()
    rows = [(r.name, r.type or "no type", r.state, f"{r.passed}/{r.total}", r.next, _flags(r)) for r in racks]
    lines = console.table([("RACK", "TYPE", "STATE", "STEPS", "NEXT", ""), *rows])
    console.emit(
        {"project": project.name, "practice": project.practice, "racks": [rack.to_data() for rack in racks]},
        project.title,
        *(lines if racks else ["No racks yet. Add some with `fieldkit import FILE`."]),
    )


def _flags(rack: RackSummary) -> str:
    return " ".join((*rack.hazards, *([f"punch {tally(rack.punch)}"] if rack.punch else ())))


def _rack(project: Workstation, progress: RackProgress) -> None:
    summary = RackSummary.of(progress)
    steps = [
        s for s in progress.steps.values() if s.step.role != MAKE_SAFE or s.state is not State.NOT_APPLICABLE
    ]
    rows, phase = [], ""
    for step in steps:
        rows.append(
            (
                step.step.phase if step.step.phase != phase else "",
                step.id,
                step.word,
                _count(step),
                step.step.title,
            )
        )
        phase = step.step.phase
    # A step that is stale because of one above it would only repeat the news.
    troubled = {step.id: step for step in progress.troubled}
    causes = [
        step
        for step in troubled.values()
        if step.state is not State.STALE or troubled.keys().isdisjoint(progress.procedure.rests[step.id])
    ]
    notes = [f"{step.id}: {why}" for step in causes for why in _why(progress, step)[:3]]
    notes += (f"Punch item {item}" for item in progress.history.punch.outstanding)
    accepted, witnessed = acceptances(progress), attestations(progress)
    notes += (one.told(progress.history) for one in accepted)
    notes += (
        f"{one.attempt.step} witnessed by {one.told(progress.history)}."
        for one in witnessed
        if not one.invalid
    )
    if progress.awaited and awaiting(progress.awaited) != summary.blocker:
        notes.append(awaiting(progress.awaited))
    if summary.next:
        notes.append(
            f"Next: {summary.next}. {'' if summary.next in summary.troubles else summary.blocker}".strip()
        )
    console.emit(
        summary.to_data()
        | {
            "practice": project.practice,
            "waiting": len(progress.awaited),
            "acceptances": list(map(as_data, accepted)),
            "attestations": list(map(as_data, witnessed)),
            "steps": [_step_json(progress, step) for step in steps],
        },
        *urgent(progress),
        f"{summary.name} in {project.title}: {', '.join((summary.state, *summary.hazards))}",
        *console.table(rows),
        *notes,
    )


def _count(step: StepProgress) -> str:
    if not (step.step.each and step.cells):
        return ""
    waived = step.waived_items
    return f"{step.passed_items - waived}/{len(step.cells)}" + (f", {waived} waived" if waived else "")


def _step(progress: RackProgress, step: StepProgress) -> None:
    plan, about = progress.plan, step.step
    attempts = sorted(step.attempts, key=lambda attempt: progress.history.dag.rank(attempt.record))
    items = [
        {"id": item, "name": plan.item_name(item), "state": cell.state, "waived": cell.waived}
        for item, cell in step.cells.items()
        if item
    ]
    fields = [{"name": f.name, "title": f.title, "type": f.type, "choices": f.choices} for f in about.fields]
    answers = " ".join((actions_of(about.kind).answers, *map(_how_to_answer, about.fields))).strip()
    left = [str(item["name"]) for item in items if item["state"] is not State.PASSED]
    console.emit(
        _step_json(progress, step)
        | {
            "fields": fields,
            "items": items,
            "attempts": [attempt_json(plan, attempt) for attempt in attempts],
        },
        *urgent(progress, about),
        f"{about.title} ({step.id}) on {progress.name}: {step.word}",
        about.instruction,
        *_why(progress, step),
        *([f"Answers: {answers}"] if answers else ()),
        *([f"Left: {', '.join(left)}"] if left else ()),
        *(attempt_line(plan, attempt) for attempt in attempts),
    )


def _how_to_answer(field: Field) -> str:
    number = f"NUMBER({field.unit})" if field.unit else "NUMBER"
    value = {"choice": "|".join(field.choices), "yes": "yes|no", "number": number}.get(field.type, "TEXT")
    return (
        f"[{field.name}={value}]" if field.optional or field.when or field.unless else f"{field.name}={value}"
    )


def _why(progress: RackProgress, step: StepProgress) -> list[str]:
    if step.state is State.BLOCKED:
        return progress.obstacles(step.id)
    name = progress.plan.item_name
    reasons = [
        f"{name(item)}: {why}" if item else why for item, cell in step.cells.items() for why in cell.why
    ]
    final = next((item for item, cell in step.cells.items() if cell.attempt_set.undecided), "")
    return reasons + (progress.undecided(step.step, final) if final != "" else [])


def _step_json(progress: RackProgress, step: StepProgress) -> dict[str, Any]:
    return {
        "id": step.id,
        "title": step.step.title,
        "phase": step.step.phase,
        "state": step.state,
        "waived": step.waived,
        "safety": step.step.safety,
        "passed": step.passed_items,
        "total": len(step.cells),
        "waits_for": [] if step.done or step.frozen else progress.waits_for(step.id),
        "reasons": _why(progress, step),
    }
