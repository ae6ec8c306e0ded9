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
_THREADS = 8
_COMMIT_BYTES = 8 * MB


def send(run: SyncRun, *, thorough: bool) -> None:
    """Write the attachments that the remote lacks, and any that were reported damaged."""
    project, places = run.project, run.places
    lacking = (IntervalSet() if thorough else run.held.files).gaps(project.store.attachments.last_seq())
    done = 0
    for first, last in lacking.parts:
        for after in range(first - 1, last, MAX_HINTS):
            page = project.store.attachments.after(after, min(last - after, MAX_HINTS))
            for written in _put(run, [(sha256, size) for _, sha256, size in page], compare=thorough):
                run.outcome.files_sent += written
                run.report(done := done + 1, len(lacking), "Writing attachments")
            # A laptop that found one missing asks for it again only after it is announced.
            run.write(files=[sha256 for _, sha256, _ in page])
            with run.transaction():
                run.held.files |= IntervalSet.of(seq for seq, _, _ in page)
    while doubted := places.tasks(run.id, PendingTask.CHECK, MAX_HINTS):
        run.outcome.files_sent += sum(_put(run, [(sha256, 0) for sha256 in doubted], compare=True))
        run.write(files=doubted)
        places.end_tasks(run.id, PendingTask.CHECK, doubted)


def _put(run: SyncRun, files: Iterable[tuple[str, int]], *, compare: bool) -> Iterator[bool]:
    """Write each attachment that the remote lacks. Yields whether each had to be written."""

    def put(file: tuple[str, int, bytes | None]) -> bool:
        sha256, size, content = file
        if _get(run, sha256) is not None if compare else run.layout.has_file(sha256, size):
            return False
        if content is None:
            run.outcome.notes.append(
                f"Attachment {sha256[:12]} is damaged on this laptop. Run `fieldkit verify`."
            )
            return False
        run.layout.add_file(sha256, content)
        return True

    # Read in this thread, which may hold the database's lock.
    return _in_parallel(
        put, ((sha256, size, run.project.store.attachments.read(sha256)) for sha256, size in files)
    )


def _get(run: SyncRun, sha256: str) -> bytes | None:
    with suppress(Unreadable):
        return run.layout.read_file(sha256, MAX_FILE_BYTES)
    return None


def fetch(run: SyncRun, *, everything: bool, racks: Iterable[str], thorough: bool) -> None:
    """Fetch attachments: all, or those of the project, of `racks` and of racks worked on here."""
    project, places, held = run.project, run.places, run.held
    for rack in racks:
        with run.transaction():
            held.racks.add(rack)
            _queue_fetch(run, project.store.records.of(rack))
    unasked = numbered(
        project, IntervalSet.joined([((0 if thorough else held.asked) + 1, project.store.records.last_seq())])
    )
    while page := list(islice(unasked, _PAGE)):
        records = [record for _, record in page]
        with run.transaction():
            if not everything:
                work = (RecordKind.ATTEMPT, RecordKind.START)
                own = (r for r in records if r.key == project.key.public and r.kind in work)
                for rack in {record.rack for record in own if record.rack} - held.racks:
                    held.racks.add(rack)
                    _queue_fetch(run, project.store.records.of(rack))
            _queue_fetch(run, (r for r in records if everything or r.rack is None or r.rack in held.racks))
            held.asked = page[-1][0]
    done, total = 0, places.count(run.id, PendingTask.FETCH)
    while wanted := places.tasks(run.id, PendingTask.FETCH, _PAGE):
        lacking = sorted(project.store.attachments.lacking(wanted))
        found: dict[str, bytes | None] = {}
        size = 0
        for sha256, content in zip(lacking, _in_parallel(partial(_get, run), lacking), strict=True):
            run.report(done := done + 1, total, "Reading attachments")
            found[sha256] = content
            if (size := size + len(content or b"")) >= _COMMIT_BYTES:
                _store(run, found)
                found, size = {}, 0
        _store(run, found)
        places.end_tasks(run.id, PendingTask.FETCH, wanted)
    run.outcome.files_missing = places.count(run.id, PendingTask.ABSENT)


def _queue_fetch(run: SyncRun, records: Iterable[Record]) -> None:
    lacking = run.project.store.attachments.lacking(
        file["sha256"] for record in records for file in record.files
    )
    run.places.add_tasks(run.id, PendingTask.FETCH, lacking)


def _store(run: SyncRun, found: dict[str, bytes | None]) -> None:
    attachments, places = run.project.store.attachments, run.places
    contents = {sha256: content for sha256, content in found.items() if content is not None}
    with run.transaction():
        before = attachments.last_seq()
        attachments.add(contents)
        run.held.files |= IntervalSet.joined([(before + 1, attachments.last_seq())])
        for place in places.all():
            places.end_tasks(place.id, PendingTask.ABSENT, contents)
        for task in (PendingTask.ABSENT, PendingTask.TELL):
            places.add_tasks(run.id, task, found.keys() - contents.keys())
    run.outcome.files_received += len(contents)


def _in_parallel(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Map `work` over the items, a few at a time in threads, to overlap I/O with bounded memory."""
    left = iter(items)
    with ThreadPoolExecutor(_THREADS) as pool:
        while some := list(islice(left, _THREADS)):
            yield from pool.map(work, some)
