"""Tables that belong to this laptop alone and are never synced."""

import json
from collections.abc import Iterable
from typing import Any

from fieldkit.rules.records.record import canonical
from fieldkit.store.database import Database


class Preferences:
    """This laptop's settings: JSON values by name."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, name: str, default: Any = None) -> Any:
        rows = self._db.sql("SELECT value FROM preference WHERE name = ?", (name,))
        return json.loads(rows[0][0]) if rows else default

    def set(self, name: str, value: Any) -> None:
        row = name, canonical(value).decode()
        with self._db.writing():
            self._db.sql("INSERT OR REPLACE INTO preference (name, value) VALUES (?, ?)", row)


class Journal:
    """The samples of running attempts, by start record ID, kept until the attempt is recorded."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def open(self, start: str) -> None:
        self._db.sql("INSERT INTO open_start (start) VALUES (?)", (start,))

    def open_starts(self) -> list[str]:
        return [row[0] for row in self._db.sql("SELECT start FROM open_start")]

    def add(self, start: str, entries: Iterable[Any]) -> None:
        if rows := [(start, canonical(entry).decode()) for entry in entries]:
            with self._db.writing():
                self._db.sql("INSERT INTO journal (start, entry) VALUES (?, ?)", rows)

    def read(self, start: str) -> list[Any]:
        rows = self._db.sql("SELECT entry FROM journal WHERE start = ? ORDER BY seq", (start,))
        return [json.loads(row[0]) for row in rows]

    def close(self, start: str) -> None:
        for table in ("journal", "open_start"):
            self._db.sql(f"DELETE FROM {table} WHERE start = ?", (start,))
