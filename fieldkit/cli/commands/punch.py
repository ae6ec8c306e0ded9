from pathlib import Path

from cyclopts import App

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.work import punch
from fieldkit.actions.workstation import Workstation
from fieldkit.cli import access, console
from fieldkit.common.text import utc
from fieldkit.rules.engine.punch import DEFAULT_GRADE, PunchItem, PunchState, told

command = App(help="Raise, fix, close and list a rack's defects. An A that is not closed blocks signing.")


@command.command
def add(
    rack: str,
    text: str,
    /,
    *,
    by: str,
    grade: str = DEFAULT_GRADE,
    owner: str = "",
    due: str = "",
    item: str = "",
    step: str | None = None,
    file: tuple[Path, ...] = (),
) -> None:
    """Raise an item on a rack's punch list.

    Parameters
    ----------
    rack
        A rack's name or label.
    text
        What is wrong.
    by
        The person who raises it.
    grade
        A blocks signing until it is closed. B is to be fixed, and C is minor: the sign-off lists both.
    owner
        Who is to fix it.
    due
        The day by which to fix it, such as 2031-05-04.
    item
        The cable or device that it is about.
    step
        The step that it is about.
    file
        Photos or other files to attach.
    """
    with access.opened(by) as project:
        files, found = [Attachment.read(path) for path in file], project.rack(rack)
        signed = _signed(project, found)
        raised = punch.add(
            project, found, text, grade=grade, owner=owner, due=due, item=item, step_id=step, files=files
        )
        _show(project, raised, signed)


@command.command
def fix(id: str, /, *, by: str, note: str = "", file: tuple[Path, ...] = ()) -> None:
    """Mark an item as fixed. Someone else then checks and closes it.

    Parameters
    ----------
    id
        The item's ID, or its first characters.
    by
        The person who fixed it.
    note
        What was done.
    file
        Photos or other files to attach.
    """
    with access.opened(by) as project:
        _show(project, punch.fix(project, id, note=note, files=[Attachment.read(path) for path in file]))


@command.command
def close(id: str, /, *, by: str, note: str = "", file: tuple[Path, ...] = ()) -> None:
    """Close a fixed item, after checking it.

    Parameters
    ----------
    id
        The item's ID, or its first characters.
    by
        The person who checked it. It cannot be the one who fixed it.
    note
        What was checked.
    file
        Photos or other files to attach.
    """
    with access.opened(by) as project:
        _show(project, punch.close(project, id, note=note, files=[Attachment.read(path) for path in file]))


@command.command
def reopen(id: str, /, *, by: str | None = None, reason: str = "", file: tuple[Path, ...] = ()) -> None:
    """Reopen a fixed or closed item.

    Parameters
    ----------
    id
        The item's ID, or its first characters.
    by
        The person who reopens it. The default is this laptop's person.
    reason
        What is still wrong.
    file
        Photos or other files to attach.
    """
    with access.opened(by) as project:
        files, signed = (
            [Attachment.read(path) for path in file],
            _signed(project, punch.find(project, id).rack),
        )
        _show(project, punch.reopen(project, id, note=reason, files=files), signed)


@command.command
def grade(id: str, grade: str, /, *, by: str | None = None, reason: str = "") -> None:
    """Change an item's grade. Lowering it takes a supervisor and a reason.

    Parameters
    ----------
    id
        The item's ID, or its first characters.
    grade
        A, B or C.
    by
        The person who changes it. The default is this laptop's person.
    reason
        Why. The sign-off shows it.
    """
    with access.opened(by) as project:
        signed = _signed(project, punch.find(project, id).rack)
        item = access.supervised(
            project, lambda key: punch.regrade(project, id, grade, reason=reason, supervisor=key)
        )
        _show(project, item, signed)


@command.command
def show(id: str, /) -> None:
    """Show one item, with every change to it."""
    with access.opened() as project:
        item = punch.find(project, id)
        rows = [(utc(record.when), record.person, told(record)) for record in item.records]
        console.emit(
            punch.to_data(project, item),
            f"{punch.rack_name(project, item.rack)}  {item}",
            *filter(None, [item.particulars]),
            *console.table(rows),
        )


@command.command(name="list")
def list_(rack: str | None = None, /, *, open: bool = False) -> None:
    """List a rack's items, or every rack's.

    Parameters
    ----------
    rack
        A rack's name or label.
    open
        Leave out the closed ones.
    """
    with access.opened() as project:
        named = None if rack is None else project.rack(rack)
        found, awaited = punch.items(project, named), punch.awaited(project, named)
        items = [punch.to_data(project, item) for item in found if not (open and item.closed)]
    rows = [
        (
            *(one[key] for key in ("id", "rack", "grade", "state")),
            one["owner"] or "",
            f"{one['due']} OVERDUE" if one["overdue"] else one["due"] or "",
            ": ".join(filter(None, (one["item"], one["text"]))),
        )
        for one in items
    ]
    rows += (
        (one["id"], one["rack"], one["grade"], "on sheet", "", "", f"{one['text']} (sync to work on it)")
        for one in awaited
    )
    lines = console.table([("ID", "RACK", "GRADE", "STATE", "OWNER", "DUE", "WHAT"), *rows])
    console.emit(
        {"items": items} | ({"awaited": awaited} if awaited else {}),
        *(lines if rows else [f"No {'open ' if open else ''}punch items."]),
    )


def _signed(project: Workstation, rack: str) -> bool:
    summary = project.summary(rack)
    return bool(summary and summary.signed)


def _show(project: Workstation, item: PunchItem, was_signed: bool = False) -> None:
    name, lines = punch.rack_name(project, item.rack), []
    if item.blocks:
        superseded = "The signature is superseded. " if was_signed else ""
        lines.append(f"{superseded}{name} cannot be signed until this is closed.")
    if item.state is PunchState.FIXED:
        lines.append(f"Someone else checks it, then runs: fieldkit punch close {item.id} --by NAME")
    console.emit(punch.to_data(project, item), f"{name}  {item}", *lines)
