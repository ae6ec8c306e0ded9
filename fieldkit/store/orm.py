"""SQLModel, on a connection that `Database` owns.

Loading it takes longer than the rest of the app's start. So the queries that every command needs are
plain SQL, and this module and `tables.py` are imported late.
"""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Executable, StaticPool
from sqlalchemy.exc import DBAPIError
from sqlmodel import SQLModel, create_engine

from fieldkit.store import tables

Parameters = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None


class _Borrowed:
    """Lends cursors and nothing else. On connecting, SQLAlchemy would end a transaction that is open."""

    isolation_level = None

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.cursor = connection.cursor

    def _ignore(self, *_: object, **__: object) -> None:
        pass

    commit = rollback = close = create_function = _ignore


@contextmanager
def _as_sqlite_errors() -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        raise error.orig or error from None


class Orm:
    def __init__(self, connection: sqlite3.Connection) -> None:
        engine = create_engine("sqlite://", creator=lambda: _Borrowed(connection), poolclass=StaticPool)
        with _as_sqlite_errors():
            self._connection = engine.connect()

    def run(self, statement: Executable, parameters: Parameters) -> Sequence[Any]:
        with _as_sqlite_errors():
            result = self._connection.execute(statement, parameters)
            return result.all() if result.returns_rows else ()

    def create_missing_tables(self) -> None:
        with _as_sqlite_errors():
            tables.RecordRow.metadata.create_all(self._connection)


def columns_of(table: str) -> list[str]:
    return SQLModel.metadata.tables[table].columns.keys()
