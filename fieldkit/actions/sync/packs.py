"""Pulls the sync packs that this laptop lacks, and pushes the records that the remote lacks."""

from collections.abc import Iterator

from fieldkit.actions.project.project import Project
from fieldkit.actions.sync import merge_report
from fieldkit.actions.sync.merge import sort_out
from fieldkit.actions.sync.run import REPLACED, SUSPECT, WAITING, WHOLE, Refusal, SyncRun
from fieldkit.rules.model.record_schema import understood
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import fingerprint
from fieldkit.store.intervals import IntervalSet
from fieldkit.store.sync_state import KnownPack, PendingTask
from fieldkit.sync import pack
from fieldkit.sync.layout import PER_FOLDER, folder_name, number_of, top_number
from fieldkit.sync.pack import DAMAGE, BadPack, Pack, PackFault
from fieldkit.sync.remote import BlobInfo

MAX_HINTS = 10_000

# Packs in these states are read again, even if they have not changed.
_UNSETTLED = (WAITING, SUSPECT, PackFault.UNREADABLE, PackFault.NEWER)
_STANDING = (*DAMAGE, PackFault.NEWER, PackFault.UNINVITED)
# Merging one of these recomputes many racks' progress in one transaction.
_SWEEPING = (RecordKind.REVOKE, RecordKind.RECALL, RecordKind.RACK_TYPE, RecordKind.PROCEDURE)
_FEW_RACKS = 20


class Pull:
    """Reads and merges the remote's new and changed packs."""

    def __init__(self, visit: SyncRun, *, thorough: bool, gentle: bool) -> None:
        self._visit, self._places, self._id = visit, visit.places, visit.id
        self._thorough, self._gentle = thorough, gentle
        self._tried: dict[str, int] = {}  # by name: the version of the project after the last try
        self._named: dict[str, PackFault] = {}  # packs that this sync refused

    def run(self) -> None:
        visit, whole = self._visit, self._thorough
        while True:
            listed, known = self._look(whole)
            if gone := known.keys() - listed.keys():
                if not whole:  # the remote was restored from a copy, or emptied: list all of it
                    whole = True
                    continue
                self._lose(gone)
            due = [entry for name, entry in sorted(listed.items()) if self._is_due(entry, known.get(name))]
            for done, entry in enumerate(due):
                visit.report(done, len(due), "Reading packs")
                if not self._read(entry, known.get(entry.name)):
                    visit.outcome.notes.append("Some records were left until the measurement here has ended.")
                    return
            # Set only after reading, or a crash would make the next sync skip unread packs.
            visit.held.top = top_number(listed)
            unsettled = self._places.packs_in_state(self._id, (WAITING, SUSPECT))
            if unsettled and not whole:
                whole = True  # their parents may have been copied into an older folder
            elif not (unsettled and due):
                break
        visit.held.audit = (visit.held.audit + 1) % max(visit.held.top // PER_FOLDER - 1, 1)

    def _look(self, whole: bool) -> tuple[dict[str, BlobInfo], dict[str, KnownPack]]:
        """List the last two folders, one older folder in rotation, and any with a doubtful pack."""
        held, shelf = self._visit.held, self._visit.shelf
        first = 0 if whole else max(held.top // PER_FOLDER - 1, 0)
        entries, known = shelf.packs(first), self._places.packs(self._id, folder_name(first) if first else "")
        if first:
            doubted = self._places.packs_in_state(self._id, (*_UNSETTLED, *_STANDING))
            for folder in {held.audit, *((number_of(one.name) or 0) // PER_FOLDER for one in doubted)}:
                if folder < first:
                    entries += shelf.packs_in(folder)
                    known += self._places.packs(
                        self._id, f"{folder_name(folder)}/", f"{folder_name(folder)}0"
                    )
        return {entry.name: entry for entry in entries}, {one.name: one for one in known}

    def _is_due(self, entry: BlobInfo, known: KnownPack | None) -> bool:
        if known is None or entry.name not in self._tried:
            return known is None or self._thorough or known.stamp != entry.stamp or known.state in _UNSETTLED
        return known.state == WAITING and self._tried[entry.name] != self._visit.outcome.received

    def _read(self, entry: BlobInfo, known: KnownPack | None) -> bool:
        visit, project = self._visit, self._visit.project
        try:
            read = visit.shelf.read(entry, visit.header)
            if self._gentle and _would_disturb(project, read):
                return False
            self._must_be_invited(read)
            visit.outcome.received += merge_report.take_in(project, read.records)
        except BadPack as bad:
            self._refuse(entry, known, bad)
        else:
            self._accept(entry, read)
        self._tried[entry.name] = visit.outcome.received
        return True

    def _must_be_invited(self, read: Pack) -> None:
        """Refuse the whole pack if any record is uninvited, since laptops forward only accepted ones."""
        project = self._visit.project
        with project.reading():
            named = {key for record in read.records for key in (record.id, *record.parents)}
            here = {key: rack for key, (_, rack) in project.store.records.locate(named).items()}
            project_state = project.state
        trial = sort_out(project_state, (record for record in read.records if record.id not in here), here)
        # An uninvited laptop's later records have refused parents, so they would wait for ever.
        strangers = (
            set(self._places.chores(self._id, PendingTask.STRANGER))
            - project_state.trust_store.laptops.keys()
        )
        later = [
            (record, "its laptop was never invited") for record in trial.waiting if record.key in strangers
        ]
        if refused := trial.refused or later:
            self._places.add_chores(self._id, PendingTask.STRANGER, {record.key for record, _ in refused})
            record, reason = refused[0]
            who = f"{record.person[:60]!r}, key {fingerprint(record.key)[:9]}"
            raise BadPack(PackFault.UNINVITED, f"is uninvited: it holds a record by {who}, and {reason}.")

    def _accept(self, entry: BlobInfo, read: Pack) -> None:
        visit, places, header = self._visit, self._places, read.header
        with visit.noting():
            here = visit.project.store.records.locate(record.id for record in read.records)
            records = IntervalSet.of(seq for seq, _ in here.values())
            whole = all(record.id in here for record in read.records)
            visit.held.records |= records
            state = (WHOLE, "", records) if whole else (WAITING,)
            places.note(self._id, KnownPack(entry.name, entry.stamp, *state))
            if entry.name in self._tried:
                return
            announced = places.chores(self._id, PendingTask.ABSENT) if header.replaces else header.files
            places.add_chores(
                self._id, PendingTask.FETCH, places.end_chores(self._id, PendingTask.ABSENT, announced)
            )
            doubted = places.packs_called(header.damaged)
            places.restate(self._id, {one.name for one in doubted} - self._tried.keys(), [WHOLE], SUSPECT)
            lacking = visit.project.store.attachments.lacking(header.damaged)
            places.add_chores(self._id, PendingTask.CHECK, set(header.damaged) - lacking)
            places.restate(
                self._id, (one.name for one in places.packs_called(header.replaces)), DAMAGE, REPLACED
            )
            places.end_chores(self._id, PendingTask.TELL, header.replaces)

    def _refuse(self, entry: BlobInfo, known: KnownPack | None, bad: BadPack) -> None:
        visit, places, digest = self._visit, self._places, pack.digest_in(entry.name)
        if known and known.state == REPLACED and bad.fault in DAMAGE:
            places.note(self._id, KnownPack(entry.name, entry.stamp, REPLACED, str(bad)))
            return
        self._named[entry.name] = bad.fault
        with visit.noting():
            records = None
            if digest and bad.fault in DAMAGE:
                records = next(
                    (one.records for one in places.packs_called([digest]) if one.records is not None), None
                )
                if records is None and not (known and known.state in DAMAGE):
                    places.add_chores(self._id, PendingTask.TELL, [digest])
            places.note(self._id, KnownPack(entry.name, entry.stamp, bad.fault, str(bad), records))
            if known and known.state in (WHOLE, WAITING, SUSPECT):
                self._recount()

    def _lose(self, names: set[str]) -> None:
        visit = self._visit
        with visit.noting():
            whole = {one.name for one in self._places.packs_in_state(self._id, (WHOLE, SUSPECT))}
            self._places.drop(self._id, names)
            self._recount()
            if lost := len(names & whole):
                visit.held.files = IntervalSet()
                visit.outcome.notes.append(
                    f"Packs gone from the place: {lost:,}. What they held is written again."
                )

    def _recount(self) -> None:
        whole = self._places.packs_in_state(self._id, (WHOLE, SUSPECT))
        self._visit.held.records = IntervalSet.joined(
            part for one in whole if one.records for part in one.records.parts
        )

    def refusals(self) -> Iterator[Refusal]:
        """The packs refused in this sync, and earlier ones whose records are still missing."""
        for one in self._places.packs_in_state(
            self._id, (*PackFault, REPLACED) if self._named else _STANDING
        ):
            if one.state in _STANDING or one.name in self._named:
                yield Refusal(
                    one.name, self._named.get(one.name, one.state), one.message, one.state == REPLACED
                )


def _would_disturb(project: Project, read: Pack) -> bool:
    sweeping = [r.id for r in read.records if r.rack is None and (r.kind in _SWEEPING or not understood(r))]
    return (
        len(project.store.records.locate(sweeping)) < len(sweeping)
        and bool(project.store.journal.open_starts())
        and len(project.store.records.racks()) > _FEW_RACKS
    )


def numbered(project: Project, spans: IntervalSet) -> Iterator[tuple[int, Record]]:
    """Yield the records with these sequence numbers, parents first, loading a page at a time."""
    for first, last in spans.parts:
        after = first - 1
        while after < last and (
            page := project.store.records.after(after, min(last - after, pack.BATCH_RECORDS))
        ):
            yield from page
            after = page[-1][0]


def push(visit: SyncRun) -> None:
    """Write the records that the remote lacks."""
    lacking = visit.held.records.gaps(visit.project.store.records.last_seq())
    for batch in pack.batches(numbered(visit.project, lacking)):
        visit.report(visit.outcome.sent, len(lacking), "Writing records")
        visit.write(batch)
    # The remote now has all our records, which replaces any damaged pack that we once read whole.
    mended = [one.name for one in visit.places.packs_in_state(visit.id, DAMAGE) if one.records is not None]
    if mended:
        visit.write(replaces=sorted({digest for name in mended if (digest := pack.digest_in(name))}))
        visit.places.restate(visit.id, mended, DAMAGE, REPLACED)


def tell(visit: SyncRun) -> None:
    """Report damaged packs and attachments to the remote, so that other laptops write them again."""
    while damaged := visit.places.chores(visit.id, PendingTask.TELL, MAX_HINTS):
        visit.write(damaged=damaged)
        visit.places.end_chores(visit.id, PendingTask.TELL, damaged)
