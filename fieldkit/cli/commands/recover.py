from fieldkit.actions.sync import membership
from fieldkit.actions.verify import recovery
from fieldkit.cli import console
from fieldkit.cli.sync_output import print_sync


def command(place: str | None = None, /) -> int:
    """Rebuild the project on a replacement laptop, or where its database is damaged. Nothing is deleted.

    Parameters
    ----------
    place
        A folder or a bucket that the project was synced to. With none, only a damaged database is read.
    """
    with console.counting("Recovering") as report:
        done = recovery.recover(console.options.folder, place, report=report)
    with done.project as project:
        facts = {
            "project": project.id,
            "name": project.name,
            "records": project.version,
            "salvaged": done.salvaged,
            "kept": done.kept,
            "joined": membership.has_joined(project),
        }
        return print_sync(project, [done.outcome] if done.outcome else [], facts, *done.words())
