from pathlib import Path

from fieldkit.actions.sync import membership
from fieldkit.cli import console
from fieldkit.cli.sync_output import print_sync
from fieldkit.rules.records.signing import fingerprint


def command(file: Path, /, *, name: str) -> int:
    """Join a project with an invitation.

    Parameters
    ----------
    file
        The invitation, from a supervisor's `fieldkit invite`.
    name
        The person who uses this laptop.
    """
    with console.counting("Reading records") as report:
        project = membership.join(console.options.folder, file, name, report=report)
    with project:
        founding, racks = project.state.trust_store.founding, len(project.racks())
        founder, laptop = fingerprint(founding.data["supervisor"]), fingerprint(project.key.public)
        return print_sync(
            project,
            [],
            {
                "project": project.id,
                "name": project.name,
                "racks": racks,
                "founder": founder,
                "laptop": laptop,
            },
            f"Joined {project.title} as {project.person}. Racks: {racks:,}.",
            f"It was founded by {founding.person}, whose fingerprint is {founder}.",
            "Next: fieldkit sync PLACE, for later records and for attachments.",
        )
