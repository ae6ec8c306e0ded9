"""Exporting, checking and loading a site's own procedures."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fieldkit.actions.project import saving
from fieldkit.actions.project.project import Project
from fieldkit.readers.procedures import built_in_path, built_in_procedures, read_procedure
from fieldkit.rules.model.procedure import Procedure
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.signing import SigningKey


@dataclass(frozen=True)
class Checked:
    """A valid procedure file, ready to load."""

    data: dict[str, Any]
    procedure: Procedure
    warnings: list[str]  # where it guards less than the built-in procedure that it is closest to


def built_in(name: str) -> Procedure:
    return Procedure.from_data(read_procedure(built_in_path(name)))


def export(name: str, out: Path, *, force: bool = False) -> None:
    """Write a built-in procedure to a file, for editing."""
    saving.save(out, built_in_path(name.strip().lower()).read_bytes(), force=force)


def check(path: Path) -> Checked:
    """Validate a procedure file, and warn where it is weaker than the closest built-in one."""
    return check_data(read_procedure(path))


def check_data(data: dict[str, Any]) -> Checked:
    procedure = Procedure.from_data(data)
    built_in = [Procedure.from_data(other) for other in built_in_procedures()]
    closest = min(
        built_in, key=lambda b: (b.name != procedure.name, len(b.steps.keys() ^ procedure.steps.keys()))
    )
    related = not closest.steps.keys().isdisjoint(procedure.steps)
    return Checked(data, procedure, list(_weaker(procedure, closest)) if related else [])


def load(project: Project, checked: Checked, *, supervisor: SigningKey | None = None) -> None:
    """Add a checked procedure to the project. It needs a supervisor."""
    project.append(
        None,
        RecordKind.PROCEDURE,
        RecordKind.PROCEDURE.typed(checked.data),
        endorser=project.require(supervisor, "load a procedure"),
    )


def _weaker(own: Procedure, model: Procedure) -> Iterator[str]:
    for step in model.steps.values():
        mine = own.steps.get(step.id)
        if mine is None:
            if step.safety or not step.is_form:
                yield f"It leaves out {step.id}{', which is safety-critical' if step.safety else ''}."
            continue
        if step.safety and not mine.safety:
            yield f"{step.id} can be waived."
        if mine.kind != step.kind:
            yield f"{step.id} is of kind {mine.kind}, and no longer {step.kind}."
        if step.work and not mine.work:
            yield f"Doing {step.id} again no longer reopens what rests on it."
        if any(
            set(getattr(step, key)) - set(getattr(mine, key)) for key in ("unsafe_while", "makes", "reopens")
        ):
            yield f"{step.id} no longer guards against power or pressure as it did."
        if mine.only.items() - step.only.items():
            yield f"{step.id} applies to fewer racks."
        for other in step.rests_on:
            if other in own.steps and other not in own.rests[step.id]:
                yield f"{step.id} no longer rests on {other}."
        for other in step.after:
            if other in own.steps and other not in own.before[step.id]:
                yield f"{step.id} no longer waits for {other}."
