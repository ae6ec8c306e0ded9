"""Identifying a rack by its label or its name."""

from collections.abc import Sequence

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.mistyped import layout_fault
from fieldkit.actions.steps.shared.protocol import Recorded, StepActions, Supplied
from fieldkit.actions.work import attempts
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.user_input import only
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.step import Step
from fieldkit.rules.records.ids import code as label_code
from fieldkit.rules.records.ids import id_in


def identify(
    project: Workstation, rack: str, step_id: str, code: str, files: Sequence[Attachment] = ()
) -> Attempt | None:
    if fault := layout_fault(project, code):
        raise Refused(fault)
    try:
        other = project.rack(code)
    except BadInput:
        other = rack
    if other != rack:
        here, there = project.plan(rack).name, project.plan(other).name
        raise Refused(f"Stop: that is the label of {there}, and this step is for {here}. Check the rack.")
    source = Source.SCAN if id_in(code) else Source.TICK
    return attempts.record(
        project, rack, step_id, attempts.Submission({"code": code.strip()}, source, files=files)
    )


def from_script(project: Workstation, rack: str, step: Step, supplied: Supplied) -> Recorded:
    only(supplied.answers, ("code",), step.id)
    attempt = identify(project, rack, step.id, supplied.answers.get("code", ""), supplied.evidence())
    return Recorded([attempt] if attempt else [])


ACTIONS = StepActions(
    from_script,
    practise=lambda project, rack, step: identify(project, rack, step.id, label_code(rack)),
    answers="code=LABEL",
)
