from pathlib import Path

from fieldkit.actions.steps.log import step_commands, write_collector
from fieldkit.cli import access, console
from fieldkit.cli.flags import Force
from fieldkit.common.errors import BadInput


def command(
    rack: str | None = None, step: str | None = None, /, *, out: Path | None = None, force: Force = False
) -> None:
    """Write the script that gathers a node's logs, or show what to run for a rack.

    Parameters
    ----------
    rack
        Show the commands of this rack's commissioning steps.
    step
        Show only this step's.
    out
        The file or folder for the script. Without a rack, the current folder.
    """
    shown = []
    if rack is not None:
        with access.opened() as project:
            progress = project.progress(project.rack(rack))
        steps = [progress[step]] if step else [s for s in progress.steps.values() if progress.applies(s.id)]
        shown = [(s.id, *found) for s in steps for found in step_commands(progress, s.id)]
        if not shown:
            raise BadInput(f"{step or progress.name} takes no logs. Name a commissioning step.")
    script = write_collector(out or Path(), force=force) if out or rack is None else None
    console.emit(
        {
            "script": script,
            "commands": [{"step": name, "where": where, "command": line} for name, where, line in shown],
        },
        *(f"# {name}. {where}:\n{line}\n" for name, where, line in shown),
        *([f"Wrote {script}. Copy it to each node and run: sudo sh {script.name}"] if script else ()),
    )
