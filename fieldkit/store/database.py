"""One SQLite file: durable commits, one writer at a time, and errors that a person can act on."""

import os
import re
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock, Timeout

from fieldkit.common.errors import BadInput, Damaged, FieldkitError, NotSaved
from fieldkit.store.schema import ADDED_SINCE_FIRST, APPEND_ONLY, FIRST_VERSION, VERSION

LOCK_SECONDS = 60
_POLL_SECONDS = 0.003
RECOVER = "Run `fieldkit recover PLACE` to rebuild the project from a place that it was synced to."

_GARBLED = re.compile("no such|no column named|Could not decode|unsupported file format")


class _Unwritable(NotSaved):
    pass


def uri_of(path: Path, mode: str) -> str:
    """Build an SQLite URI. Path.as_uri writes Windows shares in a form that SQLite refuses."""
    return f"file:{quote(os.fsencode(path), safe='')}?{mode}"


def _spare_log(path: Path) -> Path:
    return Path(f"{path}-wal-spare")


def _drop_spare_log(path: Path) -> None:
    """Windows refuses while any connection has the log open, so each tries again when it closes."""
    with suppress(OSError):
        _spare_log(path).unlink()


@contextmanager
def _log_protected(path: Path, *, always: bool = False) -> Iterator[None]:
    """Protect the write-ahead log, which SQLite deletes if it cannot open the database."""
    log, spare = Path(f"{path}-wal"), _spare_log(path)
    with suppress(OSError):
        spare.unlink(missing_ok=True)
        spare.hardlink_to(log)
    try:
        yield
    except Damaged:
        always = True
        raise
    finally:
        if always:
            with suppress(OSError):
                log.hardlink_to(spare)
        _drop_spare_log(path)


class Database:
    """A connection to a project's database. It falls back to read-only on a full or read-only disk."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path, self._log = path, Path(f"{path}-wal")
        self.lock = threading.RLock()  # one connection serves every thread
        # SQLite up to 3.51.2 can corrupt a WAL file when two connections write and checkpoint at once.
        self._file_lock = FileLock(path.with_suffix(".lock"), timeout=LOCK_SECONDS, thread_local=False)
        # Held while waiting for that lock, for `give_way` to see.
        self._queue = FileLock(path.with_suffix(".queue.lock"), timeout=LOCK_SECONDS, thread_local=False)
        self._depth = 0
        self._read_only_stamp: tuple[int, ...] | None = None  # `stamp()` at opening; set only while read-only
        self._closed = False
        self.outdated = False  # an earlier release wrote it, and it has not been migrated yet
        if create:
            self._open(create)
        else:
            self._open_or_read_only()

    def _open_or_read_only(self) -> None:
        try:
            self._open()
        except _Unwritable as error:
            self._open_read_only(error)

    def _open(self, create: bool = False) -> None:
        with (
            self._exclusive(),
            _log_protected(self.path),
            self._connecting("mode=rwc" if create else "mode=rw"),
        ):
            self._check_version(create)
            self._prepare(create)

    def _open_read_only(self, cause: FieldkitError) -> None:
        """Open read-only, for a full or read-only disk where SQLite cannot create its log's index."""
        stamp = self.stamp()
        # `immutable` ignores the log and takes no lock, so `_query` watches for another writer.
        try:
            with self._connecting("mode=ro&readonly_shm=1" if stamp and stamp[0] else "mode=ro&immutable=1"):
                self._check_version(create=False)
        except _Unwritable:
            raise NotSaved(
                f"Cannot open {self.path} where it is. Free some space, make the folder writable, "
                "or copy the whole folder to a disk that is."
            ) from cause
        self._read_only_stamp = stamp

    @contextmanager
    def _connecting(self, mode: str) -> Iterator[None]:
        self._read_only_stamp = None
        with self._translated_errors():
            self._driver = sqlite3.connect(
                uri_of(self.path, mode),
                timeout=LOCK_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
        try:
            yield
        except BaseException:
            self._disconnect()
            raise

    def _create_missing_tables(self) -> None:
        from fieldkit.store.tables import definitions

        for statement in definitions():
            self.sql(statement)

    def _reopen(self) -> None:
        self._disconnect()
        try:
            self._open_or_read_only()
        except BaseException:
            self._read_only_stamp = (-1,)  # the next use tries again
            raise

    def _disconnect(self) -> None:
        with suppress(sqlite3.Error):
            self._driver.close()

    def stamp(self) -> tuple[int, ...]:
        """The log's size and the file's inode, size and time. Any write changes one of them."""
        logged = 0
        with suppress(OSError):
            logged = self._log.stat().st_size
        with suppress(OSError):
            stat = self.path.stat()
            return logged, stat.st_ino, stat.st_size, stat.st_mtime_ns
        return ()

    def _identity(self) -> tuple[int, int] | None:
        with suppress(OSError):
            return self.path.stat().st_ino, self._log.stat().st_ino
        return None

    def _check_version(self, create: bool) -> None:
        version = self.sql("PRAGMA user_version")[0][0]
        if version > VERSION:
            raise BadInput(f"{self.path} was written by a newer release of fieldkit. Upgrade this laptop.")
        if version < FIRST_VERSION and not create:
            raise self.damaged("it holds no project")
        self.outdated = version < VERSION and not create
        if self.outdated:
            from fieldkit.store.tables import columns_of

            # Empty temporary tables let an old database be read on a full or read-only disk.
            self.sql("PRAGMA temp_store = MEMORY")
            for name in ADDED_SINCE_FIRST:
                columns = ", ".join(columns_of(name))
                self.sql(f"CREATE TEMP TABLE {name} ({columns})")

    def migrate(self) -> bool:
        """Upgrade the schema, in a transaction that then fills the new tables. False if already done."""
        due = bool(self.sql("PRAGMA user_version")[0][0] < VERSION)
        if due:
            self._back_up(self.path.with_stem(f"{self.path.stem}-schema-{FIRST_VERSION}"))
        for name in ADDED_SINCE_FIRST:
            self.sql(f"DROP TABLE IF EXISTS temp.{name}")
        self._create_missing_tables()
        self.sql(f"PRAGMA user_version = {VERSION}")
        self.outdated = False
        return due

    def _back_up(self, target: Path) -> None:
        try:
            with (
                self._translated_errors(),
                closing(sqlite3.connect(uri_of(self.path, "mode=ro"), uri=True)) as source,
                closing(sqlite3.connect(target)) as copy,
            ):
                source.backup(copy)
        except BaseException:
            with suppress(OSError):
                target.unlink()
            raise

    def _prepare(self, create: bool) -> None:
        self.sql("PRAGMA journal_mode = WAL")
        self.sql("PRAGMA schema_version")  # a read, which makes the log
        self._files = self._identity()
        self.sql("PRAGMA synchronous = FULL")
        self.sql("PRAGMA fullfsync = ON")  # macOS otherwise leaves commits in the drive's cache
        if create:
            with self.writing():
                self._create_missing_tables()
                for trigger in APPEND_ONLY:
                    self.sql(trigger)
                self.sql(f"PRAGMA user_version = {VERSION}")

    def sql(self, text: str, parameters: tuple[Any, ...] | list[tuple[Any, ...]] = ()) -> Sequence[Any]:
        """Run a statement, once or for each tuple of a list."""
        if isinstance(parameters, list):
            return self._query(lambda: self._driver.executemany(text, parameters).fetchall())
        return self._query(lambda: self._driver.execute(text, parameters).fetchall())

    def _query(self, ask: Callable[[], Sequence[Any]]) -> Sequence[Any]:
        with self.lock:
            while (stamp := self._read_only_stamp) is not None:
                if stamp != self.stamp():
                    self._reopen()
                    continue
                try:
                    with self._translated_errors():
                        rows = ask()
                except Damaged:
                    if stamp == self.stamp():
                        raise
                    continue
                if stamp == self.stamp():
                    return rows
            with self._translated_errors():
                return ask()

    @property
    def in_transaction(self) -> bool:
        """Whether this thread is writing."""
        with self.lock:
            return bool(self._depth)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction, which may be nested. It is committed to disk when the outermost one ends."""
        with self.lock:
            if self._depth:
                yield
                return
            with self._exclusive():
                if self._read_only_stamp is not None:
                    self._reopen()  # there may be room by now
                if self._read_only_stamp is not None:
                    raise self._unwritable("its disk is full or read-only")
                self._check_not_moved("Nothing was saved")
                self.sql("BEGIN IMMEDIATE")
                self._depth, outdated = 1, self.outdated
                try:
                    yield
                    self.sql("COMMIT")
                    self._check_not_moved("The last entry may not be saved")
                except BaseException:
                    if self._driver.in_transaction:
                        self.sql("ROLLBACK")
                    self.outdated = outdated
                    raise
                finally:
                    self._depth = 0

    def _check_not_moved(self, outcome: str) -> None:
        """Raise if the file was moved or deleted, since SQLite would go on writing to it."""
        if self._identity() != self._files:
            raise Damaged(
                f"{outcome}: {self.path} or its log was moved, replaced or deleted while open. "
                "Quit, and start fieldkit again, with --data if the folder is now elsewhere."
            )

    def close(self) -> None:
        with self.lock, ExitStack() as stack:
            if self._closed:
                return
            if self._read_only_stamp is None:
                with suppress(_Unwritable):  # an unwritable database makes no checkpoint
                    stack.enter_context(self._exclusive())  # closing makes a checkpoint
                    stack.callback(_drop_spare_log, self.path)
                    if self._identity() != self._files:
                        # SQLite deletes the log by name, and by now that may be another process's.
                        stack.enter_context(_log_protected(self.path, always=True))
            self._closed, self._read_only_stamp = True, None
            self._disconnect()

    def give_way(self) -> None:
        """Let a process that is waiting to write go first. Commits in quick succession would shut it out."""
        with suppress(OSError), self._queue.acquire(poll_interval=_POLL_SECONDS):
            pass

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        try:
            try:
                self._file_lock.acquire(blocking=False)
            except Timeout:
                with ExitStack() as queued:
                    with suppress(OSError):  # one that is queued already speaks for both
                        queued.enter_context(self._queue.acquire(blocking=False))
                    self._file_lock.acquire(poll_interval=_POLL_SECONDS)
        except Timeout:
            raise NotSaved(f"Another fieldkit is busy writing to {self.path.parent}. Try again.") from None
        except OSError as error:
            raise self._unwritable(error.strerror or str(error)) from error
        try:
            yield
        finally:
            self._file_lock.release()

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or _GARBLED.search(str(error)):
                raise self.damaged(str(error)[:100]) from error
            if isinstance(error, sqlite3.OperationalError):
                raise self._unwritable(str(error)) from error
            raise
        except UnicodeDecodeError as error:  # SQLite's own message quotes a garbled name
            raise self.damaged("its schema is garbled") from error

    def damaged(self, cause: str) -> FieldkitError:
        return Damaged(f"The database {self.path} is damaged ({cause}). It is left as it is. {RECOVER}")

    def _unwritable(self, cause: str) -> FieldkitError:
        return _Unwritable(
            f"Nothing was saved: cannot write to {self.path.parent} ({cause}). "
            "Free some space, or make the folder writable, and try again."
        )
