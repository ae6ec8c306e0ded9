"""One SQLite file: durable commits, one writer at a time, and errors that a person can act on."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from filelock import FileLock, Timeout
from sqlalchemy import Executable, StaticPool
from sqlalchemy.exc import DBAPIError
from sqlmodel import SQLModel, create_engine

from fieldkit.rules.errors import BadInput, Damaged, FieldkitError, NotSaved
from fieldkit.store.tables import APPEND_ONLY, VERSION

LOCK_SECONDS = 60

Parameters = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None


@contextmanager
def _log_spared(path: Path) -> Iterator[None]:
    """SQLite deletes the log of a file that it cannot open. After a crash, the latest records are in it."""
    log, spare = Path(f"{path}-wal"), Path(f"{path}-wal-spare")
    with suppress(OSError):
        spare.unlink(missing_ok=True)
        spare.hardlink_to(log)
    try:
        yield
    except Damaged:
        with suppress(OSError):
            log.hardlink_to(spare)
        raise
    finally:
        with suppress(OSError):
            spare.unlink()


class Database:
    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path
        self.lock = threading.RLock()  # one connection serves every thread
        # SQLite up to 3.51.2 can corrupt a WAL file when two connections write and checkpoint at once.
        self._file_lock = FileLock(path.with_suffix(".lock"), timeout=LOCK_SECONDS, thread_local=False)
        self._depth = 0
        self._engine = create_engine(
            "sqlite://",
            creator=lambda: sqlite3.connect(path, timeout=LOCK_SECONDS, check_same_thread=False),
            poolclass=StaticPool,
            isolation_level="AUTOCOMMIT",
        )
        with self._exclusive(), _log_spared(path):
            try:
                with self._explained():
                    self._connection = self._engine.connect()
                self._driver = cast(sqlite3.Connection, self._connection.connection.driver_connection)
                self._prepare(create)
            except BaseException:
                self._engine.dispose()
                raise

    def _prepare(self, create: bool) -> None:
        version = self.sql("PRAGMA user_version")[0][0]
        if version > VERSION:
            raise BadInput(f"{self.path} was written by a newer release of fieldkit. Upgrade this laptop.")
        if version < VERSION and not create:
            raise self._damaged("it holds no project")
        self.sql("PRAGMA journal_mode = WAL")
        self.sql("PRAGMA synchronous = FULL")
        self.sql("PRAGMA fullfsync = ON")  # macOS otherwise leaves commits in the drive's cache
        if create:
            with self.writing(), self._explained():
                SQLModel.metadata.create_all(self._connection)
                for trigger in APPEND_ONLY:
                    self.sql(trigger)
                self.sql(f"PRAGMA user_version = {VERSION}")

    def run(self, statement: Executable, parameters: Parameters = None) -> Sequence[Any]:
        with self.lock, self._explained():
            result = self._connection.execute(statement, parameters)
            return result.all() if result.returns_rows else ()

    def sql(self, text: str, parameters: tuple[Any, ...] | list[tuple[Any, ...]] = ()) -> Sequence[Any]:
        """Plain SQL, once or for each tuple of a list.

        For what runs once a record or an attachment, where `run` would cost more than SQLite does.
        """
        with self.lock, self._explained():
            if isinstance(parameters, list):
                return self._driver.executemany(text, parameters).fetchall()
            return self._driver.execute(text, parameters).fetchall()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction, however deeply this is nested. It is on disk when the outermost ends."""
        with self.lock:
            if self._depth:
                yield
                return
            with self._exclusive():
                self.sql("BEGIN IMMEDIATE")
                self._depth = 1
                try:
                    yield
                    self.sql("COMMIT")
                except BaseException:
                    if self._driver.in_transaction:
                        self.sql("ROLLBACK")
                    raise
                finally:
                    self._depth = 0

    def damage(self) -> list[str]:
        """What SQLite's own check of the file finds."""
        return [row[0] for row in self.sql("PRAGMA integrity_check(5)") if row[0] != "ok"]

    def close(self) -> None:
        with self.lock:
            if not self._connection.closed:
                with self._exclusive():  # closing checkpoints
                    self._connection.close()
                    self._engine.dispose()

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        try:
            self._file_lock.acquire()
        except Timeout:
            raise NotSaved(f"Another fieldkit is busy writing to {self.path.parent}. Try again.") from None
        except OSError as error:
            raise self._unwritable(error.strerror or str(error)) from error
        try:
            yield
        finally:
            self._file_lock.release()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            name = getattr(cause, "sqlite_errorname", "")
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or "no such" in str(cause):
                raise self._damaged(str(cause)) from error
            if isinstance(cause, sqlite3.OperationalError):
                raise self._unwritable(str(cause)) from error
            raise

    def _damaged(self, cause: str) -> FieldkitError:
        return Damaged(
            f"The database {self.path} is damaged ({cause}). It is left as it is. "
            "Run `fieldkit recover PLACE` to rebuild the project from a place that it was synced to."
        )

    def _unwritable(self, cause: str) -> FieldkitError:
        return NotSaved(
            f"Nothing was saved: cannot write to {self.path.parent} ({cause}). "
            "Free some space, or make the folder writable, and try again."
        )
