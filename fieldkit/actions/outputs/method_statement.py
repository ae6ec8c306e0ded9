"""Saves a procedure as a method statement."""

from pathlib import Path

from fieldkit.actions.outputs.letterhead import letterhead
from fieldkit.actions.plans import procedures
from fieldkit.actions.project import saving
from fieldkit.actions.project.project import Project
from fieldkit.common.clock import Clock
from fieldkit.common.errors import BadInput
from fieldkit.rules.engine.history import DEFAULT_PROCEDURE
from fieldkit.rules.model.procedure import NO_PROCEDURE, Procedure


def save(
    project: Project | None, name: str | None, out: Path, *, rack: str | None = None, force: bool = False
) -> list[str]:
    """Save the PDF, and return any warnings. `name` is a procedure's, or a file's that is not loaded yet.

    With no project it has the standard limits. With a rack it has the procedure that the rack runs under.
    """
    from fieldkit.writers.method.document import to_pdf
    from fieldkit.writers.method.statement import MethodStatement
    from fieldkit.writers.pdf.canvas import Letterhead

    if project is None:
        statement, warnings = MethodStatement(_called(None, name), Letterhead(), Clock().now()), list[str]()
    else:
        head, warnings = letterhead(project)
        progress = project.progress(rack) if rack else None
        procedure = progress.procedure if progress else _called(project, name)
        if not procedure.steps:
            raise BadInput(NO_PROCEDURE)
        if progress and name and name.strip().lower() != procedure.name:
            raise BadInput(f"{progress.name} follows {procedure.name}, not {name}. Leave the name out.")
        if progress and not progress.plan.text("cooling"):  # its coolant steps would be left out
            raise BadInput(f"The plan does not say how {progress.name} is cooled. Give it a type.")
        state, plan = project.state, progress.plan if progress else None
        statement = MethodStatement(procedure, head, project.clock.now(), state, plan, state.rack_types)
    content, undrawn = to_pdf(statement)
    saving.save(out, content, force=force)
    return warnings + undrawn


def _called(project: Project | None, name: str | None) -> Procedure:
    wanted = (DEFAULT_PROCEDURE if name is None else name).strip().lower()
    if project and wanted in project.state.procedure_ids:
        return project.state.procedures[project.state.procedure_ids[wanted]]
    if name and wanted.endswith(".toml"):
        return procedures.check(Path(name)).procedure
    return procedures.built_in(wanted)
