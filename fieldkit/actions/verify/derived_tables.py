"""Checking the derived tables against the records."""

from fieldkit.actions.project.project import Project
from fieldkit.actions.project.rack_links import entries_of
from fieldkit.common.errors import Damaged
from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.summary import summary_of
from fieldkit.rules.records.record import canonical
from fieldkit.store.derived import tags


def recomputed(project: Project, rack: str) -> RackProgress:
    """Compute the rack's progress with every pass judged again, ignoring cached verdicts."""
    with project.reading():
        history = History(rack, project.state, project.store.records.of(rack))
        return RackProgress(history, None, project.other_racks(rack))


def differs(project: Project, progress: RackProgress) -> bool:
    """Whether the derived tables disagree with `progress`, which must come from `recomputed`."""
    rack, history = progress.rack, progress.history
    wanted = {tag for record in history.records for tag in tags(record)}
    entries = {entry.key: canonical(entry.data).decode() for entry in entries_of(history)}
    found, unproved = project.store.index.mentions(wanted), project.store.links.unproved(rack)
    try:
        stored = project.summary(rack)
    except Damaged:
        return True
    return (
        stored != summary_of(progress)
        or any(rack not in found.get(tag, ()) for tag in wanted)
        or project.store.links.of(rack) != entries
        or (unproved is not None and not unproved >= history.unproved)
    )
