"""Steps that a person confirms."""

from collections.abc import Mapping, Sequence
from typing import Any

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.steps.shared import offers
from fieldkit.actions.steps.shared.protocol import Recorded, StepActions, Supplied
from fieldkit.actions.work import attempts
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import Refused
from fieldkit.rules.engine.answers import judge_answers
from fieldkit.rules.engine.end_faces import fails_in_words, standing_fails, takes_microscope
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.step import PRESSURISED, Step


def microscope_objection(progress: RackProgress, step: Step, item: str | None) -> str:
    """The microscope's fail that a tick of this trunk would set aside, in words, or empty."""
    cell = progress[step.id].cells.get(item)
    if cell is None or cell.state is State.PASSED or not takes_microscope(step):
        return ""
    fails = standing_fails(cell.attempt_set.attempts)
    return f"{progress.plan.item_name(item)}: {fails_in_words(fails)}." if fails else ""


def confirm(
    project: Workstation,
    rack: str,
    step_id: str,
    answers: Mapping[str, Any] | None = None,
    *,
    item: str | None = None,
    files: Sequence[Attachment] = (),
    scanned: bool = False,
    again: bool = False,
    note: str = "",
) -> Attempt | None:
    """Record a confirmation with its answers. Returns None for a repeat, which is ignored."""
    source = Source.SCAN if scanned else Source.TICK
    submission = attempts.Submission(answers or {}, source, item, files, note=note)
    progress = project.progress(rack)
    step = progress[step_id].step
    if not again and (objection := microscope_objection(progress, step, item)):
        raise Refused(
            f"{objection} Clean it, and give the microscope's new result with file=. If it passed and "
            "you have no file, add --again: the sign-off will say so."
        )
    if (
        PRESSURISED in step.ends
        and progress.plan.text("cooling") != "air"
        and not progress.obstacles(step.id, item)
    ):
        from fieldkit.actions.instruments import gauge_venting  # late, as it loads pyserial

        if judge_answers(step, progress.plan, item, submission.readings).passed:
            gauge_venting.require_no_pressure(project, project.instruments, rack)
    with project.writing():
        if attempt := attempts.record(project, rack, step_id, submission, again=again):
            offers.remember(project, rack, step, attempt)
        return attempt


def from_script(project: Workstation, rack: str, step: Step, supplied: Supplied) -> Recorded:
    if takes_microscope(step):
        from fieldkit.actions.steps.shared import microscope  # late, as it loads the readers

        if recorded := microscope.from_script(project, rack, step, supplied):
            return recorded
    answers, item, _, again = supplied
    attempt = confirm(project, rack, step.id, answers, item=item, files=supplied.evidence(), again=again)
    return Recorded([attempt] if attempt else [])


ACTIONS = StepActions(from_script)
