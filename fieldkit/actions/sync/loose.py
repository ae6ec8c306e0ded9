"""Loose attachments, a file each. They are all that release 0.1 writes and reads."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from fieldkit.actions.project.attachment import MAX_FILE_BYTES
from fieldkit.actions.sync.bundles import damaged_here
from fieldkit.actions.sync.overlap import ahead
from fieldkit.actions.sync.run import MAX_HINTS, SyncRun
from fieldkit.store.attachments import Stored
from fieldkit.store.intervals import IntervalSet
from fieldkit.store.sync_state import PendingTask
from fieldkit.sync.bundle import COMMIT_BYTES
from fieldkit.sync.remote import Unreadable

_PAGE = 500
_THREADS = 8


def _get(run: SyncRun, sha256: str) -> bytes | None:
    with suppress(Unreadable):
        return run.layout.read_file(sha256, MAX_FILE_BYTES)
    return None


def _sorted_out(run: SyncRun, files: Sequence[Stored], compare: bool) -> tuple[list[Stored], ...]:
    """Those that are there, those that are damaged, and the rest. Without `compare`, sizes decide."""

    def look(file: Stored) -> int:
        size = run.layout.file_size(file.sha256)
        if size is None:
            return 2
        return int(size != file.size or (compare and _get(run, file.sha256) is None))

    groups: tuple[list[Stored], ...] = ([], [], [])
    for done, group in enumerate(ahead(look, files, _THREADS)):
        run.report(done, len(files), "Checking attachments")
        groups[group].append(files[done])
    return groups


def mend(run: SyncRun, files: Sequence[Stored], *, compare: bool, announce: bool = False) -> list[Stored]:
    """Note those that are there loose, and write the damaged ones again. Returns the others."""
    if not run.layout.has_loose_files:
        return list(files)
    there, damaged, others = _sorted_out(run, files, compare)
    written = _write(run, damaged)
    _note(run, [*there, *written], [*there, *written] if announce else written)
    return others


def give(run: SyncRun, racks: Iterable[str]) -> None:
    """Write these racks' attachments loose as well, so that a laptop on release 0.1 can fetch them."""
    store = run.project.store
    for rack in racks:
        named = (file["sha256"] for record in store.records.of(rack) for file in record.files)
        files = list(store.attachments.listed(IntervalSet.of(store.attachments.numbers(named).values())))
        there, damaged, others = _sorted_out(run, files, compare=True)
        written = _write(run, damaged + others)
        _note(run, there + written, there + written)


def _write(run: SyncRun, files: Sequence[Stored]) -> list[Stored]:
    def readable() -> Iterator[tuple[Stored, bytes]]:
        for file in files:
            if (content := run.project.store.attachments.read(file.sha256)) is None:
                run.outcome.notes.append(damaged_here(file.sha256))
            else:
                yield file, content

    def put(loaded: tuple[Stored, bytes]) -> Stored:
        run.layout.add_file(loaded[0].sha256, loaded[1])
        return loaded[0]

    written = []
    for file in ahead(put, readable(), _THREADS):
        written.append(file)
        run.outcome.files_sent += 1
        run.report(len(written), len(files), "Writing attachments")
    return written


def _note(run: SyncRun, there: Sequence[Stored], announced: Sequence[Stored]) -> None:
    # A laptop that found one missing asks for it again only after it is announced.
    for at in range(0, len(announced), MAX_HINTS):
        run.write(files=[file.sha256 for file in announced[at : at + MAX_HINTS]])
    if there:
        with run.transaction():
            run.held.files |= IntervalSet.of(file.seq for file in there)


def fetch(run: SyncRun) -> None:
    """Fetch what is still queued. Whatever is not there is noted as absent, and the others are told."""
    places, done = run.places, 0
    total = places.count(run.id, PendingTask.FETCH)
    while wanted := places.tasks(run.id, PendingTask.FETCH, _PAGE):
        found: dict[str, bytes] = {}
        size, asked = 0, wanted if run.layout.has_loose_files else []
        for sha256, content in zip(asked, ahead(lambda key: _get(run, key), asked, _THREADS), strict=True):
            run.report(done := done + 1, total, "Reading attachments")
            if content is not None:
                found[sha256] = content
                size += len(content)
            if size >= COMMIT_BYTES:
                run.store_fetched(found)
                found, size = {}, 0
        with run.transaction():
            run.store_fetched(found)
            missing = run.project.store.attachments.lacking(
                places.end_tasks(run.id, PendingTask.FETCH, wanted)
            )
            for task in (PendingTask.ABSENT, PendingTask.TELL):
                places.add_tasks(run.id, task, missing)
