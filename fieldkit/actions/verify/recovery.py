"""Rebuilds a project from a remote, and from whatever can be read of a damaged database."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from itertools import count, islice
from pathlib import Path

from filelock import FileLock, Timeout

from fieldkit.actions.project import key_files
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.paths import DATABASE, holds_project
from fieldkit.actions.sync import membership, sync_report, syncing
from fieldkit.actions.sync.create import assemble
from fieldkit.actions.sync.run import SyncOutcome
from fieldkit.actions.verify.own_project import store_problems
from fieldkit.actions.workstation import Workstation
from fieldkit.common.clock import Clock
from fieldkit.common.errors import BadInput, Damaged, NotSaved
from fieldkit.common.reporter import Reporter, silent
from fieldkit.files import flush_folder, make_folder, rename
from fieldkit.rules.engine.trust import founds
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import SigningKey
from fieldkit.store import salvage
from fieldkit.sync.layout import RemoteLayout
from fieldkit.sync.opening import open_place
from fieldkit.sync.pack import BATCH_RECORDS, BadPack

_KEPT = "damaged-"


@dataclass(frozen=True)
class Recovered:
    project: Workstation
    kept: Path | None  # where the damaged database was moved to
    salvaged: int  # records that only the damaged database had
    outcome: SyncOutcome | None

    def words(self) -> Iterator[str]:
        project = self.project
        yield f"{project.name} holds {project.store.records.last_seq():,} records on this laptop."
        if self.kept:
            yield f"The old database is kept in {self.kept}. Records that only it held: {self.salvaged:,}."
            yield "Work that was never synced may have been in the damaged part. Check your last steps."
        if not membership.has_joined(project):
            yield "It can only read until it joins with an invitation, or a supervisor installs a key on it."


def recover(
    folder: Path, address: str | None, *, clock: Clock | None = None, report: Reporter = silent
) -> Recovered:
    """Rebuild the project. Nothing is deleted, and running it again finishes an interrupted recovery."""
    layout = RemoteLayout(open_place(address)) if address else None
    if layout and not layout.identity() and not layout.packs():
        raise BadInput(f"Nothing was ever synced to {layout.place.address}. Check its name.")
    laptop, kept = _laptop_key(folder), None
    fresh = not (laptop and _is_sound(folder))
    if fresh:
        damaged_dbs = [path for path in (folder / DATABASE, *_damaged_databases(folder)) if path.exists()]
        founding = _founding(damaged_dbs, layout)
        kept = _set_aside(folder) if holds_project(folder) else None
        assemble(folder, laptop or SigningKey(), [founding], clock=clock).close()
    with ExitStack() as stack:
        project = stack.enter_context(Workstation(folder, clock=clock))
        outcome = syncing.sync(project, address, report=report) if address else None
        before = project.store.records.last_seq(), project.store.attachments.last_seq()
        for damaged_db in _damaged_databases(folder):
            _salvage(project, damaged_db, report)
        after = project.store.records.last_seq(), project.store.attachments.last_seq()
        if address and outcome and after != before:
            again = syncing.sync(project, address, report=report)
            outcome.sent, outcome.waiting, outcome.error = again.sent, again.waiting, again.error
            outcome.files_missing = again.files_missing
        if fresh:
            sync_report.acknowledge(project)
        stack.pop_all()
    return Recovered(project, kept, after[0] - before[0], outcome)


def last_places(folder: Path) -> list[str]:
    """The remotes that a damaged database remembers, if they can be read."""
    return sorted({str(row[0]) for row in salvage.ask(folder / DATABASE, "SELECT address FROM route")})


def _laptop_key(folder: Path) -> SigningKey | None:
    with suppress(BadInput):
        return key_files.laptop_key(folder)
    return None


def _is_sound(folder: Path) -> bool:
    if not holds_project(folder):
        return False
    try:
        with Workstation(folder) as project:
            return not store_problems(project)
    except Damaged:
        return False


def _damaged_databases(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{_KEPT}*/{DATABASE}"), reverse=True)


def _records_in(damaged_db: Path) -> Iterator[Record]:
    """Salvage records. Rows of stored and of waiting records both end in a body and a signature."""
    for columns in salvage.blobs(damaged_db):
        if len(columns) >= 3 and columns[-2].startswith(b"{"):
            with suppress(BadInput):
                yield Record.checked(*columns[-2:])


def _founding(damaged_dbs: list[Path], layout: RemoteLayout | None) -> Record:
    """The founding record of the project that was here, or else of the first one on the remote."""
    own = None
    for own in (record for damaged_db in damaged_dbs for record in _records_in(damaged_db)):
        if founds(own):
            return own
    practice = None
    for entry in layout.packs() if layout else ():
        assert layout
        with suppress(BadPack):
            for record in filter(founds, layout.read(entry).records):
                if record.project == own.project if own else not record.data.get("practice"):
                    return record
                practice = practice or (None if own else record)
    if practice:
        return practice
    if layout is None:
        raise BadInput(
            "Too little can be read here to rebuild from. Name a place that the project was synced to."
        )
    raise BadInput(
        f"{layout.place.address} lacks the project's founding record. Try another place, or join again."
    )


def _set_aside(folder: Path) -> Path:
    stem = f"{_KEPT}{datetime.now(UTC):%Y%m%d-%H%M%S}"
    kept = next(path for n in count(1) if not (path := folder / f"{stem}-{n}").exists())
    try:
        with FileLock((folder / DATABASE).with_suffix(".lock"), timeout=30):
            make_folder(kept)
            # Move the database last, so that a new one never picks up its write-ahead log.
            for name in (f"{DATABASE}-wal", f"{DATABASE}-shm", DATABASE):
                with suppress(FileNotFoundError):
                    rename(folder / name, kept / name)
                flush_folder(kept)  # a power cut must keep that order too
    except (OSError, Timeout) as error:
        raise NotSaved(
            f"Cannot set the database in {folder} aside ({error}). Close every fieldkit first."
        ) from error
    flush_folder(folder)
    return kept


def _salvage(project: Workstation, damaged_db: Path, report: Reporter) -> None:
    records, done = _records_in(damaged_db), 0
    while some := list(islice(records, BATCH_RECORDS)):
        report(done := done + len(some), 0, "Reading the damaged database")
        sync_report.take_in(project, some)
    for columns in salvage.blobs(damaged_db):
        if len(columns) == 2 and len(columns[0]) == 64:
            digest = sha256(columns[1]).hexdigest()
            if digest.encode() == columns[0] and project.store.attachments.lacking([digest]):
                project.attach([Attachment("", columns[1])])
    # Skip sync's preferences: they use the old database's sequence numbers.
    for name, value in salvage.ask(
        damaged_db, "SELECT name, value FROM preference WHERE name NOT LIKE 'sync.%'"
    ):
        with suppress(ValueError, TypeError):
            if project.store.preferences.get(name) is None:
                project.store.preferences.set(name, json.loads(value))
