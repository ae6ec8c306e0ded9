"""What a script can give `receive` besides its fields: a transit sheet, and the sensors' serials."""

from collections.abc import Mapping

from fieldkit.actions.project.mistyped import refuse_garbled
from fieldkit.actions.project.project import Project
from fieldkit.actions.work import dock
from fieldkit.common.errors import BadInput, NeedsSupervisor
from fieldkit.rules.model.step import Step
from fieldkit.rules.records.barcodes import layout_hint
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.signing import SigningKey


def prepared(
    project: Project,
    rack: str,
    step_id: str,
    answers: Mapping[str, str],
    fail: str | None,
    supervisor: SigningKey | None,
) -> tuple[Mapping[str, str], str | None, list[str]]:
    """Read `sheet=`, and check serials. Returns the step's own answers, why it fails, and warnings."""
    step, warnings = project.progress(rack).procedure.step(step_id), []
    if step.role != "receive":
        return answers, fail, []
    answers = dict(answers)
    if "sheet" in answers and all(field.name != "sheet" for field in step.fields):
        code = dock.code_in(answers.pop("sheet"))
        try:
            warnings = dock.read_sheet(project, code, rack, supervisor=supervisor).warnings
        except NeedsSupervisor as need:
            raise NeedsSupervisor(
                f"{need} To ask from afar, use `fieldkit transit read --request`."
            ) from None
    answers, swapped = _without_serials(project, rack, step, answers)
    return answers, " ".join(filter(None, (fail, swapped))) or fail, warnings


def _without_serials(
    project: Project, rack: str, step: Step, answers: Mapping[str, str]
) -> tuple[dict[str, str], str]:
    """Check any sensor's serial among the answers. Returns the other answers, and why it fails or ""."""
    history, own = project.history(rack), {field.name for field in step.fields}
    dispatch, left = history.procedure.with_role("dispatch"), dock.sensors_of(history)
    rest, fails = dict(answers), []
    for field in dispatch.fields if dispatch else ():
        if field.name.endswith("_sensor") and field.name not in own and field.name in rest:
            read = rest.pop(field.name).strip()
            if field.name not in left:
                raise BadInput(
                    f"There is nothing here to check {field.name} against. Give sheet=, or omit it."
                )
            if not read:
                raise BadInput(f"{field.name} is empty. Give the serial, or omit it.")
            if fold(read) != fold(left[field.name]):
                refuse_garbled(read, left[field.name])
                fails.append(
                    f"{field.title} is {read}, but was {left[field.name]} at {dispatch and dispatch.id}."
                    f"{layout_hint(read, left[field.name])}"
                )
    return rest, " ".join(fails)
