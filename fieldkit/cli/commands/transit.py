from pathlib import Path

from cyclopts import App

from fieldkit.actions.outputs import transit_sheet
from fieldkit.actions.work import dock
from fieldkit.cli import access, console
from fieldkit.cli.flags import Force
from fieldkit.rules.engine.transit import doubt

command = App(help="Print a rack's transit sheet, or read one at the dock.")


@command.command(name="print")
def print_(
    rack: str, /, *, out: Path | None = None, printer: str | None = None, force: Force = False
) -> None:
    """Print or save a dispatched rack's transit sheet. With neither option, show its code.

    Parameters
    ----------
    rack
        A rack's name or label.
    out
        A file that ends in .pdf.
    printer
        An office printer's queue.
    """
    with access.opened() as project:
        rack_id = project.rack(rack)
        name, made, lines = project.plan(rack_id).name, None, []
        if out is not None:
            made = transit_sheet.save(project, rack_id, out, force=force)
            lines.append(f"Saved the transit sheet of {name} to {out}. Print it, and fix it to the crate.")
        if printer is not None:
            made = transit_sheet.send(project, rack_id, printer)
            lines.append(f"Queued the transit sheet of {name} on {printer}.")
        code, warnings = (made.code, made.warnings) if made else (dock.code_of(project, rack_id), [])
        for warning in warnings:
            console.tell(warning)
        console.emit({"rack": name, "file": out, "sheet": code, "warnings": warnings}, *(lines or [code]))


@command.command
def read(sheet: str, /, *, by: str) -> None:
    """Read a transit sheet at the dock. It opens `receive`, and gives it the seal to check.

    Parameters
    ----------
    sheet
        Its code, its PDF, a picture of it, or a .txt file that holds the code.
    by
        The person who receives the rack.
    """
    code = dock.code_in(sheet)
    with access.opened(by) as project:
        arrival = access.supervised(project, lambda key: dock.read_sheet(project, code, supervisor=key))
        said = arrival.sheet
        progress = project.progress(said.rack)
        following = progress.next and progress.next.id
        for warning in arrival.warnings:
            console.tell(warning)
        console.emit(
            {
                "rack": progress.name,
                "proved": not doubt(progress.history, said),
                "began_at_receive": arrival.began,
                "dispatch": dict(said.answers),
                "hazards": list(said.hazards),
                "punch": [{"id": item.id, "grade": item.grade, "text": item.text} for item in said.punch],
                "warnings": arrival.warnings,
                "next": following,
            },
            f"{progress.name} was dispatched {said.time} UTC by {said.person}.",
            *console.table((f"  {name}", text) for name, text in said.answers.items()),
            *(f"  Punch item {item.id} ({item.grade}): {item.text}" for item in said.punch),
            *([f"  {said.more_punch} more punch items did not fit the code."] if said.more_punch else ()),
            *([f"Next: {following}."] if following else ()),
        )
