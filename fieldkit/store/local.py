"""Tables that belong to this laptop alone and are never synced."""

import json
from collections.abc import Iterable
from typing import Any

from sqlalchemy import delete, insert
from sqlmodel import col, select

from fieldkit.rules.records.record import canonical
from fieldkit.store.database import Database
from fieldkit.store.tables import JournalRow, OpenStartRow, PreferenceRow


class Preferences:
    """This laptop's settings: JSON values by name."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, name: str, default: Any = None) -> Any:
        rows = self._db.sql("SELECT value FROM preference WHERE name = ?", (name,))
        return json.loads(rows[0][0]) if rows else default

    def set(self, name: str, value: Any) -> None:
        row = {"name": name, "value": canonical(value).decode()}
        with self._db.writing():
            self._db.run(insert(PreferenceRow).prefix_with("OR REPLACE"), row)


class Journal:
    """The samples of running attempts, by start record ID, kept until the attempt is recorded."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def open(self, start: str) -> None:
        self._db.run(insert(OpenStartRow), {"start": start})

    def open_starts(self) -> list[str]:
        return [row[0] for row in self._db.run(select(OpenStartRow.start))]

    def add(self, start: str, entries: Iterable[Any]) -> None:
        if rows := [{"start": start, "entry": canonical(entry).decode()} for entry in entries]:
            with self._db.writing():
                self._db.run(insert(JournalRow), rows)

    def read(self, start: str) -> list[Any]:
        query = select(JournalRow.entry).where(JournalRow.start == start).order_by(col(JournalRow.seq))
        return [json.loads(row[0]) for row in self._db.run(query)]

    def close(self, start: str) -> None:
        self._db.run(delete(JournalRow).where(col(JournalRow.start) == start))
        self._db.run(delete(OpenStartRow).where(col(OpenStartRow.start) == start))
