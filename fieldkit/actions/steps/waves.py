"""The programme's gate for the move itself, judged from the racks' signatures."""

from fieldkit.actions.project.project import Project
from fieldkit.actions.steps.shared.protocol import Recorded, StepActions, Supplied
from fieldkit.actions.work import attempts
from fieldkit.common.errors import BadInput
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.step import Step


def check_waves(project: Project, rack: str, step_id: str) -> list[Attempt]:
    with project.writing():
        racks = project.racks()
        readings = {
            "signed": [rack.name for rack in racks if rack.signed],
            "unsigned": [rack.name for rack in racks if not rack.signed],
        }
        return attempts.record_many(project, rack, step_id, [attempts.Submission(readings, Source.PLAN)])


def from_script(project: Project, rack: str, step: Step, supplied: Supplied) -> Recorded:
    if supplied.answers or supplied.files:
        raise BadInput(f"{step.id} is judged from the racks' signatures. It takes no answers.")
    return Recorded(check_waves(project, rack, step.id))


ACTIONS = StepActions(from_script)
