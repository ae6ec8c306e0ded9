"""One measurement offered for two cables, loops or nodes. Laptops that had not synced cannot refuse that."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from fieldkit.actions.project import Project
from fieldkit.rules.progress import Progress


class _Use(NamedTuple):
    """A file's part in a pass that holds."""

    rack: str
    subject: str  # what was measured: a cable, which two racks can share, or else the rack
    mark: str
    nodes: frozenset[str] | None  # for a node's log, what tells that node from others
    step: str
    name: str

    def doubles(self, other: "_Use") -> bool:
        if self.subject == other.subject:
            return False
        # One log can hold a whole cluster, so it is the node that must not count twice.
        return self.nodes is None or other.nodes is None or not self.nodes.isdisjoint(other.nodes)


def shared_measurements(project: Project, progress: Progress) -> list[str]:
    """One sentence for each of this rack's passes whose evidence also passes another cable or rack."""
    own = list(_uses(progress))
    users = _users(project, progress.rack, {use.mark for use in own}, own)
    found = {}
    for use in own:
        for other in filter(use.doubles, users[use.mark]):
            what = "trace" if use.subject != use.rack else "log"
            found[use.step, use.name] = (
                f"{use.step} of {use.name} passed with a {what} that also passed {other.name}. "
                "Measure both again."
            )
    return list(found.values())


def counted_elsewhere(
    project: Project, rack: str, given: Iterable[tuple[Iterable[str], Mapping[str, Any]]]
) -> list[str]:
    """For each node's marks and readings, the node of another rack that they pass already, or nothing."""
    each = [
        [_Use(rack, rack, mark, _node_in(readings), "", "") for mark in marks] for marks, readings in given
    ]
    users = _users(project, rack, {use.mark for uses in each for use in uses})
    return [
        next((other.name for use in uses for other in users.get(use.mark, ()) if use.doubles(other)), "")
        for uses in each
    ]


def _users(project: Project, rack: str, marks: set[str], own: Iterable[_Use] = ()) -> dict[str, list[_Use]]:
    others = {other for found in project.index.mentions(marks).values() for other in found} - {rack}
    users: dict[str, list[_Use]] = {}
    for uses in (own, *(_uses(project.progress(other)) for other in sorted(others))):
        for use in uses:
            users.setdefault(use.mark, []).append(use)
    return users


def _node_in(readings: Mapping[str, Any]) -> frozenset[str]:
    # Makers leave one serial on many boards.
    ids = (str(one) for one in readings.get("ids", ()) if not str(one).startswith("serial "))
    return frozenset(filter(None, (*ids, str(readings.get("host", "")))))


def _uses(progress: Progress) -> Iterator[_Use]:
    rack, plan = progress.rack, progress.plan
    for step in progress.steps.values():
        for item, cell in step.cells.items() if not step.frozen else ():
            subject = item if item and item in plan.cables else rack
            name = f"{plan.item_name(item)} on {plan.name}" if item else plan.name
            for attempt in cell.sound:
                nodes = _node_in(attempt.readings) if step.step.kind == "log" else None
                for file in attempt.record.files:
                    if file.get("mark"):
                        yield _Use(rack, subject, file["mark"], nodes, step.id, name)
