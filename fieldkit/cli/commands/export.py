from dataclasses import asdict
from pathlib import Path

from fieldkit.actions.outputs import export, staging
from fieldkit.actions.plans import editing
from fieldkit.cli import access, console
from fieldkit.common.text import counted


def command(*racks: str, out: Path, wave: str | None = None) -> None:
    """Write the as-built pack: sign-offs, readings, evidence and new positions, under a signed manifest.

    Parameters
    ----------
    racks
        Names or labels. With none and no wave, the whole project.
    out
        A folder that is new or empty.
    wave
        The racks of this wave.
    """
    with access.opened() as project:
        chosen = editing.racks_chosen(project, racks, wave)
        with console.counting("Exporting racks") as report:
            try:
                done = export.export(project, chosen, out, report)
            except KeyboardInterrupt:
                if (kept := staging.folder_for(out)).exists():
                    console.tell(f"Run the same command to go on, or delete {kept}.")
                raise
    for warning in done.warnings:
        console.tell(warning)
    console.emit(
        asdict(done) | {"folder": out},
        f"Exported {counted(done.racks, 'rack')} ({done.signed} signed) to {out}.",
    )
