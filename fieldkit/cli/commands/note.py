from pathlib import Path

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.work.corrections import note
from fieldkit.cli import access, console


def command(
    rack: str,
    text: str,
    /,
    *,
    by: str,
    step: str | None = None,
    file: tuple[Path, ...] = (),
    deviation: bool = False,
) -> None:
    """Add a note, a photo or a deviation to a rack's record.

    Parameters
    ----------
    rack
        A rack's name or label.
    text
        What to note.
    by
        The person who notes it.
    step
        The step that it is about.
    file
        Photos or other files to attach.
    deviation
        It tells what happened out of order. The supervisor sees it, and it turns nothing green.
    """
    with access.opened(by) as project:
        files = [Attachment.read(path) for path in file]
        record = note(project, project.rack(rack), text, step_id=step, files=files, deviation=deviation)
        console.emit({"id": record.id, "kind": record.kind}, f"The {record.kind} is recorded.")
