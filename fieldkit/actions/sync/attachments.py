"""Syncs attachments. They follow the records, so a full stick or a slow link never delays a fail."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TypeVar

from fieldkit.actions.project.attachment import MAX_FILE_BYTES
from fieldkit.actions.sync.packs import MAX_HINTS, numbered
from fieldkit.actions.sync.run import SyncRun
from fieldkit.files import MB
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.store.intervals import IntervalSet
from fieldkit.store.sync_state import PendingTask
from fieldkit.sync.remote import Unreadable

T = TypeVar("T")
R = TypeVar("R")

_PAGE = 500
_LANES = 8
_COMMIT_BYTES = 8 * MB


def send(visit: SyncRun, *, thorough: bool) -> None:
    """Write the attachments that the remote lacks, and any that were reported damaged."""
    project, places = visit.project, visit.places
    lacking = (IntervalSet() if thorough else visit.held.files).gaps(project.store.attachments.last_seq())
    done = 0
    for first, last in lacking.parts:
        for after in range(first - 1, last, MAX_HINTS):
            page = project.store.attachments.after(after, min(last - after, MAX_HINTS))
            for written in _put(visit, [(sha256, size) for _, sha256, size in page], compare=thorough):
                visit.outcome.files_sent += written
                visit.report(done := done + 1, len(lacking), "Writing attachments")
            # A laptop that found one missing asks for it again only after it is announced.
            visit.write(files=[sha256 for _, sha256, _ in page])
            with visit.noting():
                visit.held.files |= IntervalSet.of(seq for seq, _, _ in page)
    while doubted := places.chores(visit.id, PendingTask.CHECK, MAX_HINTS):
        visit.outcome.files_sent += sum(_put(visit, [(sha256, 0) for sha256 in doubted], compare=True))
        visit.write(files=doubted)
        places.end_chores(visit.id, PendingTask.CHECK, doubted)


def _put(visit: SyncRun, files: Iterable[tuple[str, int]], *, compare: bool) -> Iterator[bool]:
    """Write each attachment that the remote lacks. Yields whether each had to be written."""

    def put(file: tuple[str, int, bytes | None]) -> bool:
        sha256, size, content = file
        if _get(visit, sha256) is not None if compare else visit.shelf.has_file(sha256, size):
            return False
        if content is None:
            visit.outcome.notes.append(
                f"Attachment {sha256[:12]} is damaged on this laptop. Run `fieldkit verify`."
            )
            return False
        visit.shelf.add_file(sha256, content)
        return True

    # Read in this thread, which may hold the database's lock.
    return _each(
        put, ((sha256, size, visit.project.store.attachments.read(sha256)) for sha256, size in files)
    )


def _get(visit: SyncRun, sha256: str) -> bytes | None:
    with suppress(Unreadable):
        return visit.shelf.read_file(sha256, MAX_FILE_BYTES)
    return None


def fetch(visit: SyncRun, *, everything: bool, racks: Iterable[str], thorough: bool) -> None:
    """Fetch attachments: all, or those of the project, of `racks` and of racks worked on here."""
    project, places, held = visit.project, visit.places, visit.held
    for rack in racks:
        with visit.noting():
            held.racks.add(rack)
            _want(visit, project.store.records.of(rack))
    unasked = numbered(
        project, IntervalSet.joined([((0 if thorough else held.asked) + 1, project.store.records.last_seq())])
    )
    while page := list(islice(unasked, _PAGE)):
        records = [record for _, record in page]
        with visit.noting():
            if not everything:
                own = (
                    r
                    for r in records
                    if r.key == project.key.public and r.kind in (RecordKind.ATTEMPT, RecordKind.START)
                )
                for rack in {record.rack for record in own if record.rack} - held.racks:
                    held.racks.add(rack)
                    _want(visit, project.store.records.of(rack))
            _want(visit, (r for r in records if everything or r.rack is None or r.rack in held.racks))
            held.asked = page[-1][0]
    done, total = 0, places.count(visit.id, PendingTask.FETCH)
    while wanted := places.chores(visit.id, PendingTask.FETCH, _PAGE):
        lacking = sorted(project.store.attachments.lacking(wanted))
        found: dict[str, bytes | None] = {}
        size = 0
        for sha256, content in zip(lacking, _each(partial(_get, visit), lacking), strict=True):
            visit.report(done := done + 1, total, "Reading attachments")
            found[sha256] = content
            if (size := size + len(content or b"")) >= _COMMIT_BYTES:
                _keep(visit, found)
                found, size = {}, 0
        _keep(visit, found)
        places.end_chores(visit.id, PendingTask.FETCH, wanted)
    visit.outcome.files_missing = places.count(visit.id, PendingTask.ABSENT)


def _want(visit: SyncRun, records: Iterable[Record]) -> None:
    lacking = visit.project.store.attachments.lacking(
        file["sha256"] for record in records for file in record.files
    )
    visit.places.add_chores(visit.id, PendingTask.FETCH, lacking)


def _keep(visit: SyncRun, found: dict[str, bytes | None]) -> None:
    attachments, places = visit.project.store.attachments, visit.places
    contents = {sha256: content for sha256, content in found.items() if content is not None}
    with visit.noting():
        before = attachments.last_seq()
        attachments.add(contents)
        visit.held.files |= IntervalSet.joined([(before + 1, attachments.last_seq())])
        for place in places.all():
            places.end_chores(place.id, PendingTask.ABSENT, contents)
        for chore in (PendingTask.ABSENT, PendingTask.TELL):
            places.add_chores(visit.id, chore, found.keys() - contents.keys())
    visit.outcome.files_received += len(contents)


def _each(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Map `work` over the items, a few at a time in threads, to overlap I/O with bounded memory."""
    left = iter(items)
    with ThreadPoolExecutor(_LANES) as pool:
        while some := list(islice(left, _LANES)):
            yield from pool.map(work, some)
