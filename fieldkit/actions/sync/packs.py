"""Pulls the sync packs that this laptop lacks, and pushes the records that the remote lacks."""

from collections.abc import Iterator
from typing import NamedTuple

from fieldkit.actions.project.project import Project
from fieldkit.actions.sync.bundles import Bundles
from fieldkit.actions.sync.head_start import HeadStart
from fieldkit.actions.sync.intake import Intake
from fieldkit.actions.sync.merge import classify
from fieldkit.actions.sync.run import (
    FROM_OLD_LAPTOP,
    MAX_HINTS,
    REPLACED,
    SUSPECT,
    WAITING,
    WHOLE,
    Refusal,
    SyncRun,
)
from fieldkit.rules.model.record_schema import understood
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record, Unparsed
from fieldkit.rules.records.signing import fingerprint
from fieldkit.store.intervals import IntervalSet
from fieldkit.store.sync_state import KnownPack, PendingTask
from fieldkit.sync import pack
from fieldkit.sync.layout import PackVanished, folder_name, number_of, top_number
from fieldkit.sync.pack import DAMAGE, BadPack, Pack, PackFault, PackHeader
from fieldkit.sync.remote import PER_FOLDER, BlobInfo, Unreachable

# Packs in these states are read again, even if they have not changed.
_RETRIED = (WAITING, SUSPECT, PackFault.UNREADABLE, PackFault.NEWER)
_LASTING_FAULTS = (*DAMAGE, PackFault.NEWER, PackFault.UNINVITED)
# Merging one of these recomputes many racks' progress in one transaction.
_SLOW_TO_MERGE = (RecordKind.REVOKE, RecordKind.RECALL, RecordKind.RACK_TYPE, RecordKind.PROCEDURE)
_FEW_RACKS = 20


class _Read(NamedTuple):
    entry: BlobInfo
    header: PackHeader
    ids: list[str]
    received: int  # by this sync, when the pack was read


class Pull:
    """Reads and merges the remote's new and changed packs."""

    def __init__(self, run: SyncRun, *, thorough: bool, gentle: bool, all_files: bool) -> None:
        self._sync, self._places, self._id = run, run.places, run.id
        self._thorough, self._gentle = thorough, gentle
        self._tried: dict[str, int] = {}  # by name: the version of the project after the last try
        self._refused: dict[str, PackFault] = {}  # packs that this sync refused
        self._intake = Intake(run.project)
        self._head_start, self._all_files = HeadStart(run), all_files
        self._unmerged: list[_Read] = []  # the packs whose records are in the intake
        self._accepted: dict[str, str | None] = {}  # the racks of those records that need not wait, by ID
        self._vanished: set[str] = set()
        self._doubted = IntervalSet()  # the records of packs that are gone

    def run(self) -> None:
        run, whole = self._sync, self._thorough
        while True:
            listed, known = self._list(whole)
            if gone := known.keys() - listed.keys():
                if not whole:  # the remote was restored from a copy, or emptied: list all of it
                    whole = True
                    continue
                self._drop_missing(gone)
            due = [entry for name, entry in sorted(listed.items()) if self._is_due(entry, known.get(name))]
            vanished = len(self._vanished)
            try:
                if self._all_files and not run.project.has_open_attempts:
                    self._head_start.start(len(due))
                read_all = self._read_all(due, known)
            finally:
                self._head_start.stop()
            if not read_all:
                run.outcome.notes.append("Some records were left until the measurement here has ended.")
                return
            if len(self._vanished) > vanished:
                continue  # another laptop has merged them into a later pack
            # Set only after reading, or a crash would make the next sync skip unread packs.
            run.held.top = top_number(listed)
            unsettled = self._places.packs_in_state(self._id, (WAITING, SUSPECT))
            if unsettled and not whole:
                whole = True  # their parents may have been copied into an older folder
            elif not (unsettled and due):
                break
        run.held.audit = (run.held.audit + 1) % max(run.held.top // PER_FOLDER - 1, 1)
        if lost := self._doubted - run.held.records:
            self._doubt_loose_files()
            run.outcome.notes.append(f"Records gone from the place: {len(lost):,}. They are written again.")

    def _read_all(self, due: list[BlobInfo], known: dict[str, KnownPack]) -> bool:
        """Returns False if some must wait for a running measurement."""
        report, whole = self._sync.report, True
        for done, entry in enumerate(due):
            report(done, len(due), "Reading packs")
            try:
                if not (whole := self._read(entry, known.get(entry.name))):
                    break
            except Unreachable:
                self._merge(self._intake.flush(report))
                raise
            self._merge(self._intake.make_room())
        self._merge(self._intake.flush(report))
        return whole

    def _merge(self, commits: Iterator[int]) -> None:
        """Count what the intake stores, and note the packs that it has finished with."""
        for added in commits:
            self._sync.outcome.received += added
        if not (merged := self._unmerged[: len(self._unmerged) - self._intake.unmerged_packs]):
            return
        del self._unmerged[: len(merged)]
        with self._sync.transaction():
            for read in merged:
                self._accept(read.entry, read.header, read.ids)
                self._tried[read.entry.name] = read.received
                for key in read.ids:
                    self._accepted.pop(key, None)

    def _list(self, whole: bool) -> tuple[dict[str, BlobInfo], dict[str, KnownPack]]:
        """List the last two folders, one older folder in rotation, and any with a doubtful pack."""
        held, layout = self._sync.held, self._sync.layout
        first = 0 if whole else max(held.top // PER_FOLDER - 1, 0)
        entries, known = (
            layout.packs(first),
            self._places.packs(self._id, folder_name(first) if first else ""),
        )
        if first:
            doubted = self._places.packs_in_state(self._id, (*_RETRIED, *_LASTING_FAULTS))
            for folder in {held.audit, *((number_of(one.name) or 0) // PER_FOLDER for one in doubted)}:
                if folder < first:
                    entries += layout.packs_in(folder)
                    known += self._places.packs(
                        self._id, f"{folder_name(folder)}/", f"{folder_name(folder)}0"
                    )
        return {entry.name: entry for entry in entries}, {one.name: one for one in known}

    def _is_due(self, entry: BlobInfo, known: KnownPack | None) -> bool:
        if known is None or entry.name not in self._tried:
            return known is None or self._thorough or known.stamp != entry.stamp or known.state in _RETRIED
        return known.state == WAITING and self._tried[entry.name] != self._sync.outcome.received

    def _read(self, entry: BlobInfo, known: KnownPack | None) -> bool:
        run, project = self._sync, self._sync.project
        try:
            read = run.layout.read(
                entry, run.header, None if self._thorough else project.store.records.signatures
            )
            if self._gentle and _would_delay_a_test(project, read):
                return False
            new = self._new_records(read)
        except BadPack as bad:
            if isinstance(bad, PackVanished) and entry.name not in self._vanished:
                self._vanished.add(entry.name)
            else:
                self._refuse(entry, known, bad)
                self._tried[entry.name] = run.outcome.received
        else:
            run.outcome.received += self._intake.add(new)
            self._unmerged.append(
                _Read(entry, read.header, [record.id for record in read.records], run.outcome.received)
            )
        return True

    def _new_records(self, read: Pack) -> list[Record]:
        """Refuse the whole pack if any record is uninvited, since laptops forward only accepted ones."""
        project = self._sync.project
        with project.reading():
            named = {key for record in read.records for key in (record.id, *record.parents)}
            here = {key: rack for key, (_, rack) in project.store.records.locate(named).items()}
            project_state = project.state
        here |= {key: self._accepted[key] for key in named if key in self._accepted}
        new = [record for record in read.records if record.id not in here]
        trial = classify(project_state, new, here)
        # An uninvited laptop's later records have refused parents, so they would wait for ever.
        strangers = (
            set(self._places.tasks(self._id, PendingTask.STRANGER)) - project_state.trust_store.laptops.keys()
        )
        later = [
            (record, "its laptop was never invited") for record in trial.waiting if record.key in strangers
        ]
        if refused := trial.refused or later:
            self._places.add_tasks(self._id, PendingTask.STRANGER, {record.key for record, _ in refused})
            record, reason = refused[0]
            who = f"{record.person[:60]!r}, key {fingerprint(record.key)[:9]}"
            raise BadPack(PackFault.UNINVITED, f"is uninvited: it holds a record by {who}, and {reason}.")
        self._accepted |= {record.id: record.rack for record in trial.accepted}
        self._head_start.want(trial.accepted)
        return new

    def _accept(self, entry: BlobInfo, header: PackHeader, ids: list[str]) -> None:
        run, places, old = self._sync, self._places, header.place < pack.PLACE_FORMAT
        with run.transaction():
            here = run.project.store.records.locate(ids)
            records = IntervalSet.of(seq for seq, _ in here.values())
            whole = all(key in here for key in ids)
            run.held.records |= records
            state = (WHOLE, FROM_OLD_LAPTOP if old else "", records) if whole else (WAITING,)
            places.note(self._id, KnownPack(entry.name, entry.stamp, *state))
            if entry.name in self._tried:
                return
            announced = places.tasks(self._id, PendingTask.ABSENT) if header.replaces else header.files
            places.add_tasks(
                self._id, PendingTask.FETCH, places.end_tasks(self._id, PendingTask.ABSENT, announced)
            )
            doubted = places.packs_called(header.damaged)
            places.restate(self._id, {one.name for one in doubted} - self._tried.keys(), [WHOLE], SUSPECT)
            lacking = run.project.store.attachments.lacking(header.damaged)
            check = PendingTask.CHECK_LOOSE if old else PendingTask.CHECK
            places.add_tasks(self._id, check, set(header.damaged) - lacking)
            places.restate(
                self._id, (one.name for one in places.packs_called(header.replaces)), DAMAGE, REPLACED
            )
            places.end_tasks(self._id, PendingTask.TELL, header.replaces)

    def _refuse(self, entry: BlobInfo, known: KnownPack | None, bad: BadPack) -> None:
        run, places, digest = self._sync, self._places, pack.digest_in(entry.name)
        if known and known.state == REPLACED and bad.fault in DAMAGE:
            places.note(self._id, KnownPack(entry.name, entry.stamp, REPLACED, str(bad)))
            return
        self._refused[entry.name] = bad.fault
        with run.transaction():
            records = None
            if digest and bad.fault in DAMAGE:
                records = next(
                    (one.records for one in places.packs_called([digest]) if one.records is not None), None
                )
                if records is None and not (known and known.state in DAMAGE):
                    places.add_tasks(self._id, PendingTask.TELL, [digest])
            places.note(self._id, KnownPack(entry.name, entry.stamp, bad.fault, str(bad), records))
            if known and known.state in (WHOLE, WAITING, SUSPECT):
                self._recount()

    def _drop_missing(self, names: set[str]) -> None:
        run = self._sync
        with run.transaction():
            whole = self._places.packs_in_state(self._id, (WHOLE, SUSPECT))
            before = run.held.records
            self._places.drop(self._id, names)
            self._recount()
            self._doubted |= before - run.held.records  # a later pack may hold them, if they were merged
            if any(one.name in names and not one.records for one in whole):  # it may have announced some
                self._doubt_loose_files()

    def _doubt_loose_files(self) -> None:
        """They are never listed, so a loss of packs is the only sign that some are gone."""
        Bundles(self._sync).doubt(self._sync.held.files)

    def _recount(self) -> None:
        whole = self._places.packs_in_state(self._id, (WHOLE, SUSPECT))
        self._sync.held.records = IntervalSet.joined(
            part for one in whole if one.records for part in one.records.parts
        )

    def refusals(self) -> Iterator[Refusal]:
        """The packs refused in this sync, and earlier ones whose records are still missing."""
        for one in self._places.packs_in_state(
            self._id, (*PackFault, REPLACED) if self._refused else _LASTING_FAULTS
        ):
            if one.state in _LASTING_FAULTS or one.name in self._refused:
                yield Refusal(
                    one.name, self._refused.get(one.name, one.state), one.message, one.state == REPLACED
                )


def _would_delay_a_test(project: Project, read: Pack) -> bool:
    sweeping = [
        r.id for r in read.records if r.rack is None and (r.kind in _SLOW_TO_MERGE or not understood(r))
    ]
    return (
        len(project.store.records.locate(sweeping)) < len(sweeping)
        and bool(project.store.journal.open_starts())
        and len(project.store.records.racks()) > _FEW_RACKS
    )


def numbered(project: Project, seqs: IntervalSet) -> Iterator[tuple[int, Unparsed]]:
    """Yield the records with these sequence numbers, parents first, loading a page at a time."""
    for first, last in seqs.parts:
        after = first - 1
        while after < last and (
            page := project.store.records.unparsed(after, min(last - after, pack.BATCH_RECORDS))
        ):
            yield from page
            after = page[-1][0]


def push(run: SyncRun) -> None:
    """Write the records that the remote lacks."""
    lacking = run.held.records.gaps(run.project.store.records.last_seq())
    for batch in pack.batches(numbered(run.project, lacking)):
        run.report(run.outcome.sent, len(lacking), "Writing records")
        run.write(batch)
    # The remote now has all our records, which replaces any damaged pack that we once read whole.
    mended = [one.name for one in run.places.packs_in_state(run.id, DAMAGE) if one.records is not None]
    if mended:
        run.write(replaces=sorted({digest for name in mended if (digest := pack.digest_in(name))}))
        run.places.restate(run.id, mended, DAMAGE, REPLACED)


def tell(run: SyncRun) -> None:
    """Report damaged packs and attachments to the remote, so that other laptops write them again."""
    while damaged := run.places.tasks(run.id, PendingTask.TELL, MAX_HINTS):
        run.write(damaged=damaged)
        run.places.end_tasks(run.id, PendingTask.TELL, damaged)
