from pathlib import Path

from fieldkit.actions.sync import membership
from fieldkit.cli import access, console
from fieldkit.cli.flags import Force


def command(*, out: Path, name: str = "", force: Force = False) -> None:
    """Write an invitation: all that a new laptop needs to start work with no network. Needs a supervisor.

    Parameters
    ----------
    out
        The file to write.
    name
        What `fieldkit crew` calls it. By default, the file's name.
    """
    with access.opened() as project, console.counting("Writing records") as report:
        mark = access.supervised(
            project,
            lambda key: membership.invite(project, out, name, supervisor=key, report=report, force=force),
        )
        console.emit(
            {"file": out, "fingerprint": mark, "practice": project.practice},
            f"Wrote {out}, an invitation to {project.title}.",
            f"On the new laptop: fieldkit join {out.name} --name PERSON",
            f"Anyone with the file can join. When all have synced: fieldkit crew revoke {mark[:9]}",
            *([membership.NO_DEPUTY] if membership.needs_deputy(project) else ()),
        )
