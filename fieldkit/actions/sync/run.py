"""The state and outcome of one sync."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from fieldkit.actions.project.project import Project
from fieldkit.common.reporter import Reporter
from fieldkit.rules.records.record import Unparsed
from fieldkit.store.intervals import IntervalSet
from fieldkit.store.sync_state import KnownPack, PendingTask
from fieldkit.sync import pack
from fieldkit.sync.layout import RemoteLayout

# A pack's state is one of these, or a `PackFault`.
WHOLE, WAITING, SUSPECT, REPLACED = "whole", "waiting", "suspect", "replaced"
FROM_OLD_LAPTOP = "written by release 0.1"  # the message of such a pack, when it is whole
MAX_HINTS = 10_000  # in each list of a pack's header


@dataclass(frozen=True)
class Refusal:
    """A sync pack that was refused, and why."""

    name: str
    fault: str
    message: str
    mended: bool = False  # its records have been written to the remote again


@dataclass
class SyncOutcome:
    """What one sync with one remote sent, received and refused."""

    place: str
    started: bool = False  # the remote was new, which may mean a mistyped path
    own_disk: bool = False  # a folder that would be lost with this laptop
    received: int = 0
    sent: int = 0
    files_received: int = 0
    files_sent: int = 0
    files_missing: int = 0  # needed here, but not on the remote
    waiting: int = 0  # records on this laptop whose parents have not arrived
    refused: list[Refusal] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str = ""  # why it stopped early; the work done until then is kept


def header_of(project: Project) -> pack.PackHeader:
    return pack.PackHeader(project.id, project.name, project.practice)


class SyncRun:
    """State of one sync, shared by its pack and attachment phases."""

    def __init__(self, project: Project, layout: RemoteLayout, identity: str, report: Reporter) -> None:
        self.project, self.layout, self.id, self.report = project, layout, identity, report
        self.places = project.store.places
        self.held = self.places.holdings(identity)
        self.header = header_of(project)
        self.outcome = SyncOutcome(layout.place.address)
        self.packs_written = 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A transaction that also saves `held`, the note of what the remote has."""
        with self.project.store.database.writing():
            yield
            self.places.save(self.held)

    def write(self, numbered: Sequence[tuple[int, Unparsed]] = (), **hints: Sequence[str]) -> None:
        header = replace(self.header, **hints)  # type: ignore[arg-type]
        entry = self.layout.add(pack.encode(header, [record for _, record in numbered]))
        # Note a pack only after it is flushed. After a crash, an unnoted one is simply read back.
        with self.transaction():
            records = IntervalSet.of(seq for seq, _ in numbered)
            self.places.note(self.id, KnownPack(entry.name, entry.stamp, WHOLE, records=records))
            self.held.records |= records
        self.outcome.sent += len(numbered)
        self.packs_written += 1

    def store_fetched(self, contents: Mapping[str, bytes | memoryview]) -> IntervalSet:
        """Store attachments that were read from the remote. Returns the numbers of the new ones."""
        attachments, places = self.project.store.attachments, self.places
        with self.transaction():
            before = attachments.last_seq()
            attachments.add(contents)
            added = IntervalSet.joined([(before + 1, attachments.last_seq())])
            self.held.files |= added
            for place in places.ids():
                places.end_tasks(place, PendingTask.ABSENT, contents)
        self.outcome.files_received += len(added)
        return added
