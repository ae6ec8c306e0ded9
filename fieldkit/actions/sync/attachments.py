"""Syncs attachments. They follow the records, so a full stick or a slow link never delays a fail."""

from collections.abc import Iterable
from itertools import islice

from fieldkit.actions.sync import loose
from fieldkit.actions.sync.bundles import Bundles
from fieldkit.actions.sync.run import MAX_HINTS, SyncRun
from fieldkit.common.text import counted
from fieldkit.files import MB
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.store.intervals import IntervalSet
from fieldkit.store.sync_state import PendingTask

_PAGE = 1000
_QUEUED_AT_ONCE = 10_000  # records. Their attachments lie all over the queue, so each commit rewrites it
_WORTH_A_RECOUNT = 8 * MB  # less than this is sent sooner than the bundles are searched for it


def send(run: SyncRun, bundles: Bundles, *, thorough: bool) -> None:
    """Write the attachments that the remote lacks, and any that were reported damaged."""
    attachments, places = run.project.store.attachments, run.places
    if thorough:
        bundles.doubt(run.held.files)
    _answer_old_laptops(run, bundles)
    while doubted := places.tasks(run.id, PendingTask.CHECK, MAX_HINTS):
        bundles.check(IntervalSet.of(attachments.numbers(doubted).values()))
        _write_lacking(run, bundles, compare=True)
        # A laptop that found one missing asks for it again only after it is announced.
        run.write(files=doubted)
        places.end_tasks(run.id, PendingTask.CHECK, doubted)
    _write_lacking(run, bundles, compare=thorough)
    bundles.lost_any = False


def _write_lacking(run: SyncRun, bundles: Bundles, *, compare: bool) -> None:
    attachments = run.project.store.attachments
    last = attachments.last_seq()
    if (
        sum(file.size for file in islice(attachments.listed(run.held.files.gaps(last)), _PAGE))
        > _WORTH_A_RECOUNT
    ):
        bundles.recount()
    if run.held.files.gaps(last) and run.layout.has_loose_files:
        files = attachments.listed(run.held.files.gaps(last))
        unbundled = IntervalSet()
        while page := list(islice(files, MAX_HINTS)):
            unbundled |= IntervalSet.of(file.seq for file in loose.mend(run, page, compare=compare))
    else:
        unbundled = run.held.files.gaps(last)
    done, total = 0, len(unbundled)
    if total:
        run.report(0, total, "Writing attachments")
    for written in bundles.write(attachments.listed(unbundled)):
        run.outcome.files_sent += len(written)
        run.report(done := done + len(written), total, "Writing attachments")


def _answer_old_laptops(run: SyncRun, bundles: Bundles) -> None:
    """Release 0.1 reports every bundled attachment as damaged. Announcing them would only repeat that."""
    attachments, bundled = run.project.store.attachments, 0
    while doubted := run.places.tasks(run.id, PendingTask.CHECK_LOOSE, MAX_HINTS):
        files = list(attachments.listed(IntervalSet.of(attachments.numbers(doubted).values())))
        others = loose.mend(run, files, compare=True, announce=True)
        bundles.doubt(IntervalSet.of(file.seq for file in others))
        run.places.end_tasks(run.id, PendingTask.CHECK_LOOSE, doubted)
        bundled += len(others)
    if bundled:
        run.outcome.notes.append(
            f"A laptop on release 0.1 could not fetch {counted(bundled, 'attachment')}, since it cannot read "
            "bundles. If it is still on 0.1, update it, or give it a rack's: "
            "`fieldkit sync PLACE --loose RACK`."
        )


def fetch(run: SyncRun, bundles: Bundles, *, everything: bool, racks: Iterable[str], thorough: bool) -> None:
    """Fetch attachments: all, or those of the project, of `racks` and of racks worked on here."""
    project, places, held = run.project, run.places, run.held
    for rack in racks:
        with run.transaction():
            held.racks.add(rack)
            _queue_fetch(run, project.store.records.of(rack))
    first, last = 0 if thorough else held.asked, project.store.records.last_seq()
    named: list[str] = []
    for after in range(first, last, _PAGE):
        if after > first:
            run.report(after - first, last - first, "Listing attachments")
        upto = min(after + _PAGE, last)
        if everything:
            named += project.store.records.files_named(after, upto)
            if upto < last and (upto - first) % _QUEUED_AT_ONCE:
                continue
        with run.transaction():
            if everything:
                _queue(run, named)
            else:
                _queue_own(run, [record for _, record in project.store.records.after(after, upto - after)])
            held.asked, named = upto, []
    if places.tasks(run.id, PendingTask.FETCH, 1):
        bundles.fetch()
        loose.fetch(run)
    run.outcome.files_missing = places.count(run.id, PendingTask.ABSENT)
    if not run.outcome.files_missing:
        bundles.found_all()


def _queue_own(run: SyncRun, records: list[Record]) -> None:
    project, racks, work = run.project, run.held.racks, (RecordKind.ATTEMPT, RecordKind.START)
    own = (record for record in records if record.key == project.key.public and record.kind in work)
    for rack in {record.rack for record in own if record.rack} - racks:
        racks.add(rack)
        _queue_fetch(run, project.store.records.of(rack))
    _queue_fetch(run, (record for record in records if record.rack is None or record.rack in racks))


def _queue_fetch(run: SyncRun, records: Iterable[Record]) -> None:
    _queue(run, (file["sha256"] for record in records for file in record.files))


def _queue(run: SyncRun, digests: Iterable[str]) -> None:
    run.places.add_tasks(run.id, PendingTask.FETCH, run.project.store.attachments.lacking(digests))
