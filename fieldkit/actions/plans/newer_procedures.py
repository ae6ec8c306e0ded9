"""Built-in procedures that a project made by an older release lacks. One is added when first used."""

from fieldkit.actions.project.project import Project
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.signing import SigningKey

# Named here, since reading the files loads pydantic.
_SINCE_FIRST_RELEASE = ("move-only",)


def lacking(project: Project) -> list[str]:
    return [name for name in _SINCE_FIRST_RELEASE if name not in project.state.procedure_ids]


def ensure(project: Project, name: str | None, supervisor: SigningKey | None) -> None:
    """Add the procedure of this name if the project lacks it. Like any procedure, it needs a supervisor."""
    if name and name in lacking(project):
        from fieldkit.readers.procedures import built_in_path, read_procedure

        endorser = project.require(supervisor, f"add the procedure {name} to this project")
        data = RecordKind.PROCEDURE.typed(read_procedure(built_in_path(name)))
        project.append(None, RecordKind.PROCEDURE, data, endorser=endorser)
