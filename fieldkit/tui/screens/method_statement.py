"""The menu's entry for a method statement."""

from fieldkit.actions.plans import editing
from fieldkit.files import safe_name
from fieldkit.tui.kit import MenuItem, Shell


async def save_method_statement(app: Shell) -> None:
    """Save a procedure as a PDF, blank or filled in for the rack in view."""
    from fieldkit.actions.outputs import method_statement

    project = app.project
    choices: list[tuple[tuple[str | None, str | None], str, str]] = [
        ((None, rack.id), f"Rack {rack.name}", "With its figures, cables and nodes")
        for rack in project.racks()
        if rack.id == app.rack
    ]
    choices += (((name, None), name, "Blank, for any rack") for name in editing.procedure_names(project))
    name, rack = await app.pick("A method statement for", choices)
    stem = safe_name(project.plan(rack).name if rack else name)[:80]
    out = await app.pick_path("Save the method statement", (".pdf",), save_as=f"{stem}-method-statement.pdf")
    warnings = await app.work(
        "Drawing the method statement",
        lambda report: method_statement.save(project, name, out, rack=rack, force=True),
    )
    await app.announce(f"Saved {out}.", warnings)


MENU = [MenuItem("Method statement", save_method_statement, "Paper", "To approve, or to work from on paper")]
