"""Recording a step from a script, under the same rules as the app."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from fieldkit.actions.steps.shared import receive
from fieldkit.actions.steps.shared.protocol import Recorded, Supplied, actions_of
from fieldkit.actions.work import attempts
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.registry import hooks_in
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.records.signing import SigningKey


def record_step(
    project: Workstation,
    rack: str,
    step_id: str,
    answers: Mapping[str, str],
    items: Sequence[str] = (),
    files: Sequence[Path] = (),
    *,
    fail: str | None = None,
    again: bool = False,
    supervisor: SigningKey | None = None,
) -> Recorded:
    """Record a step for each of these items, or once for the rack, in one transaction."""
    for measure in hooks_in("fieldkit.actions.extras", "measure") if fail is None else ():
        if attempt := measure(project, rack, step_id, Supplied(answers, None, files, again)):
            return Recorded([attempt])  # it takes minutes, so it holds no lock
    for gather in hooks_in("fieldkit.actions.extras", "gather") if fail is None else ():
        answers = gather(project, rack, step_id, answers)  # before the lock, since it may take a while
    with project.writing():
        answers, fail, warnings = receive.prepared(project, rack, step_id, answers, fail, supervisor)
        progress = project.progress(rack)
        step = progress.procedure.step(step_id)
        blocks = [] if items and progress[step.id].cells else progress.obstacles(step.id)
        try:
            named = [attempts.item_called(progress, step.id, typed) for typed in items]
            found: list[Attempt] = []
            skipped: list[str] = []
            unused: list[str] = []
            for item in dict.fromkeys(named) or (None,):
                blocks = progress.obstacles(step.id, item)
                one = _one(project, rack, step.id, Supplied(answers, item, files, again), fail)
                found += one.attempts
                skipped += one.skipped
                unused += one.unused
                warnings = [*warnings, *one.warnings]
            return Recorded(found, list(dict.fromkeys(skipped)), list(dict.fromkeys(unused)), warnings)
        except BadInput:
            # If the step is blocked, report that instead of what was wrong with the answers.
            attempts.refuse(progress, step, blocks if fail is None else ())
            raise


def _one(project: Workstation, rack: str, step_id: str, supplied: Supplied, fail: str | None) -> Recorded:
    answers, item, files, _ = supplied
    step = project.progress(rack)[step_id].step
    if fail is not None:
        given = (f"({name}={value})" for name, value in answers.items())
        reason = " ".join((fail, *given)) if fail.strip() else ""
        return Recorded([attempts.fail(project, rack, step.id, reason, item=item, files=supplied.evidence())])
    if step.rules and step.rules.measured and not (answers or files) and step.rules.instrument:
        attempts.refuse(project.progress(rack), step, project.progress(rack).obstacles(step.id, item))
        raise Refused(
            f"{step.id} is measured, so a tick cannot pass it. "
            f"Use the app, or give {actions_of(step.kind).answers or 'its readings'}."
        )
    for from_script in hooks_in("fieldkit.actions.extras", "from_script"):
        if taken := from_script(project, rack, step, supplied):
            return Recorded(*taken)
    return actions_of(step.kind).from_script(project, rack, step, supplied)
