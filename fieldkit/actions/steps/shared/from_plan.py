"""Steps judged from the plan. Typed values are saved to the plan in the attempt's transaction."""

from collections.abc import Callable, Iterable, Mapping

from fieldkit.actions.plans import editing
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.project import Project
from fieldkit.actions.steps.shared.protocol import Recorded, Supplied
from fieldkit.actions.work import attempts
from fieldkit.common.errors import BadInput
from fieldkit.common.user_input import only
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.plan_fields import FIGURES, Guard, PlanField
from fieldkit.rules.model.step import Step
from fieldkit.rules.records.signing import SigningKey
from fieldkit.rules.steps import lifter
from fieldkit.rules.steps.shared import capacity

Answers = Mapping[str, str]
Script = Callable[[Project, str, Step, Supplied], Recorded]


def scripted(action: Callable[[Project, str, Step, Answers, Iterable[Attachment]], Attempt]) -> Script:
    """Adapt an action to the signature of `StepActions.from_script`."""

    def from_script(project: Project, rack: str, step: Step, supplied: Supplied) -> Recorded:
        return Recorded([action(project, rack, step, supplied.answers, supplied.evidence())])

    return from_script


def figures_of(step: Step, plan: RackPlan) -> tuple[str, ...]:
    """The plan fields that a `destination` or `lifter` step needs in order to pass."""
    return capacity.LIFT if step.rules is lifter.KIND else capacity.destination_figures(plan)


def check_figures(
    project: Project,
    rack: str,
    step: Step,
    answers: Answers,
    files: Iterable[Attachment] = (),
    *,
    supervisor: SigningKey | None = None,
) -> Attempt:
    """Save the typed values to the plan, then judge a `destination` or `lifter` step from it."""
    with project.writing():
        editable = [name for name in step.figures_used if FIGURES[name].guard is not Guard.ALWAYS]
        admit(project, rack, step, answers, editable)
        editing.set_figures(project, rack, answers, supervisor=supervisor)
        plan = project.plan(rack)
        if missing := capacity.lacking(plan, figures_of(step, plan)):
            wanted = ", ".join(f"{name}= ({_asked(FIGURES[name])})" for name in missing)
            raise BadInput(f"{step.id} on {plan.name} needs values that the plan lacks. Give {wanted}.")
        return record_from_plan(
            project, rack, step, {name: plan.text(name) for name in figures_of(step, plan)}, files
        )


def _asked(figure: PlanField) -> str:
    return ", ".join(filter(None, (figure.title.lower(), figure.unit)))


def admit(project: Project, rack: str, step: Step, answers: Answers, known: list[str]) -> None:
    """Refuse a blocked step, unless the answers settle a plan conflict. Then refuse unknown answers."""
    progress = project.progress(rack)
    if progress.plan.conflicts.keys().isdisjoint(answers):
        attempts.refuse(progress, step, attempts.hindrances(project, rack, step.id))
    only(answers, known, step.id)


def record_from_plan(
    project: Project, rack: str, step: Step, readings: Mapping[str, object], files: Iterable[Attachment]
) -> Attempt:
    submission = attempts.Submission(readings, Source.PLAN, files=list(files))
    return attempts.record_many(project, rack, step.id, [submission])[0]
