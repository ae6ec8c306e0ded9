from pathlib import Path

from cyclopts import App

from fieldkit.actions.outputs import method_statement
from fieldkit.actions.plans import newer_procedures, procedures
from fieldkit.actions.project.paths import holds_project
from fieldkit.cli import access, console
from fieldkit.cli.flags import Force
from fieldkit.common.errors import BadInput
from fieldkit.rules.engine.history import DEFAULT_PROCEDURE

command = App(help="List, export, check and load procedures.")


@command.default
def list_() -> None:
    """List this project's procedures."""
    with access.opened() as project:
        project_state = project.state
        found = [project_state.procedures[key] for key in project_state.procedure_ids.values()]
        newer = newer_procedures.lacking(project)
        found += map(procedures.built_in, newer)
        console.emit(
            {"procedures": [{"name": p.name, "title": p.title, "steps": len(p.steps)} for p in found]},
            *console.table((p.name, f"{len(p.steps)} steps", p.title) for p in found),
            *(f"{name} is newer than this project, so its first use needs a supervisor." for name in newer),
        )


@command.command
def export(name: str | None = None, /, *, out: Path, rack: str | None = None, force: Force = False) -> None:
    """Write a built-in procedure to a file, to edit. To FILE.pdf, print any as a method statement.

    Parameters
    ----------
    name
        move (the default), move-only, install or programme. For a PDF, also one of yours, or its file.
    out
        A name that ends in .pdf gets the method statement, and any other gets TOML.
    rack
        For a PDF: fill in this rack's figures, cables and nodes.
    """
    if out.suffix.lower() != ".pdf":
        if rack is not None:
            raise BadInput(f"--rack fills in a method statement. Give {out} the ending .pdf.")
        procedures.export(DEFAULT_PROCEDURE if name is None else name, out, force=force)
        console.emit({"file": out}, f"Wrote {out}. Edit it, then run `fieldkit procedure check {out}`.")
        return
    if rack is None and not holds_project(console.options.folder):
        warnings = method_statement.save(None, name, out, force=force)
    else:
        with access.opened() as project:
            chosen = None if rack is None else project.rack(rack)
            warnings = method_statement.save(project, name, out, rack=chosen, force=force)
    for warning in warnings:
        console.tell(warning)
    console.emit({"file": out, "warnings": warnings}, f"Wrote the method statement {out}.")


@command.command
def check(file: Path, /) -> None:
    """Check a procedure file, and say where it is weaker than the built-in one. It needs no project."""
    _show(procedures.check(file), "is sound")


@command.command
def load(file: Path, /) -> None:
    """Load a procedure file. It needs a supervisor. Racks under way keep theirs."""
    with access.opened() as project:
        checked = procedures.check(file)
        access.supervised(project, lambda key: procedures.load(project, checked, supervisor=key))
        _show(checked, "is loaded, for racks that have not begun")


def _show(checked: procedures.Checked, outcome: str) -> None:
    procedure = checked.procedure
    console.emit(
        {"name": procedure.name, "steps": list(procedure.steps), "warnings": checked.warnings},
        *(f"Warning: {warning}" for warning in checked.warnings),
        f"{procedure.name}, with {len(procedure.steps)} steps, {outcome}.",
    )
