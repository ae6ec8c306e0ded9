"""Records that the CDU, or only this rack's branch of it, was stopped."""

from collections.abc import Iterable

from fieldkit.actions.plans import editing
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.project import Project
from fieldkit.actions.steps.shared.from_plan import Answers, admit, record_from_plan, scripted
from fieldkit.actions.steps.shared.protocol import StepActions
from fieldkit.common.errors import BadInput, Refused
from fieldkit.rules.engine import cdu_sharing
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.step import Step
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.cdu import BRANCH, WHOLE, why_branch

_MOST_NAMES = 50


def cdu_neighbours(project: Project, rack: str) -> cdu_sharing.Neighbours:
    others = ((other.name, other.cooled_by) for other in project.racks() if other.id != rack)
    return cdu_sharing.neighbours(cdu_sharing.supply(project.history(rack)), others)


def stop_coolant(
    project: Project, rack: str, step: Step, answers: Answers, files: Iterable[Attachment] = ()
) -> Attempt:
    with project.writing():
        admit(project, rack, step, answers, ["stopped", "cdu"])
        if "cdu" in answers:
            editing.set_figures(project, rack, {"cdu": answers["cdu"]})
        plan, near = project.plan(rack), cdu_neighbours(project, rack)
        stopped = fold(answers.get("stopped", ""))
        why = why_branch(near.cdu, near.sharing, near.unknown)
        if why and stopped != BRANCH:
            other = "" if near.sharing else " Or name its CDU with cdu=NAME."
            raise Refused(
                f"{why} Keep the CDU running, close {plan.name}'s branch, and give stopped={BRANCH}.{other}"
            )
        if stopped not in (BRANCH, WHOLE):
            raise BadInput(
                f"Say what was stopped: stopped={WHOLE}, or stopped={BRANCH} for this rack's branch alone."
            )
        others = {"sharing": near.sharing, "unknown": near.unknown[:_MOST_NAMES]}
        return record_from_plan(project, rack, step, {"stopped": stopped, "cdu": near.cdu, **others}, files)


ACTIONS = StepActions(
    scripted(stop_coolant),
    practise=lambda project, rack, step: stop_coolant(project, rack, step, {"stopped": BRANCH}),
    answers="stopped=branch|cdu [cdu=NAME]",
)
