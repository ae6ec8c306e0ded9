"""Checking the derived tables against the records, and rebuilding them."""

from fieldkit.actions.project import Project
from fieldkit.rules.errors import Damaged
from fieldkit.rules.reporting import Reporter, silent
from fieldkit.store.index import tags


def differs(project: Project, rack: str) -> bool:
    with project.database.lock:
        wanted = {tag for record in project.history(rack).records for tag in tags(record)}
        found = project.index.mentions(wanted)
        try:
            stored = project.summary(rack)
        except Damaged:
            return True
        return stored != project.derive(rack) or any(rack not in found.get(tag, ()) for tag in wanted)


def rebuild(project: Project, report: Reporter = silent) -> None:
    with project.writing():
        project.index.clear()
        racks = sorted(rack for rack in project.records.racks() if rack)
        for done, rack in enumerate(racks, 1):
            project.index.mention(project.history(rack).records)
            project.summarise(rack)
            report(done, len(racks), "Rebuilding")
