"""One measurement offered for two cables. A laptop refuses that, but two that had not synced cannot."""

from collections.abc import Iterator

from fieldkit.actions.project import Project
from fieldkit.rules.progress import Progress


def shared_measurements(project: Project, progress: Progress) -> list[str]:
    """One sentence for each of this rack's passes whose trace also passes another cable."""
    own = list(_marks(progress))
    racks = project.index.mentions({mark for mark, *_ in own})
    others = {rack for found in racks.values() for rack in found} - {progress.rack}
    users: dict[str, dict[str, Progress]] = {}
    for one in (progress, *map(project.progress, sorted(others))):
        for mark, _, item in _marks(one):
            users.setdefault(mark, {})[item] = one
    found = {}
    for mark, step, item in own:
        for other, where in users[mark].items():
            if other != item:
                found[step, item] = (
                    f"{step} of {progress.plan.item_name(item)} on {progress.name} passed with a trace "
                    f"that also passed {where.plan.item_name(other)} on {where.name}. Measure both again."
                )
    return list(found.values())


def _marks(progress: Progress) -> Iterator[tuple[str, str, str]]:
    for step in progress.steps.values():
        for item, cell in step.cells.items():
            for attempt in cell.sound if item and not step.frozen else ():
                yield from ((f["mark"], step.id, str(item)) for f in attempt.record.files if f.get("mark"))
