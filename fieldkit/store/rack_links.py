"""The cross-rack index. `rules.engine.other_racks` defines its entries.

Tags and links are never removed. An outdated link is harmless: the rules ignore the entry it shows.
"""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from fieldkit.rules.engine.other_racks import IndexEntry
from fieldkit.rules.records.record import canonical
from fieldkit.store.database import Database
from fieldkit.store.many_keys import among

_OFFERS, _WANTS = 1, 2
_BY_TAG = "FROM entry_tag JOIN entry ON entry.id = entry_tag.entry WHERE"
_ADD_TAG = "INSERT INTO entry_tag VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET role = role | excluded.role"


class Posted(NamedTuple):
    rack: str
    key: str
    data: str  # JSON


class LinkTables:
    """Stores each rack's index entries, and links them to the racks that want their tags."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def post(self, rack: str, entries: Iterable[IndexEntry], keys: Collection[str] | None = None) -> set[str]:
        """Replace the rack's entries with these keys, or all of them. Return the racks affected."""
        old = self.of(rack, keys)
        reached: set[str] = set()
        for entry in entries:
            if (data := canonical(entry.data).decode()) != old.pop(entry.key, None):
                number = self._set(rack, entry.key, data)
                reached |= self._link(rack, number, entry) | self._shown(number)
        for key in old:
            reached |= self._shown(self._set(rack, key, None))
        return reached

    def of(self, rack: str, keys: Collection[str] | None = None) -> dict[str, str]:
        query = "SELECT key, data FROM entry WHERE data NOT NULL AND rack = ?"
        if keys is None:
            return dict(self._db.sql(query, (rack,)))
        return dict(row for key in keys for row in self._db.sql(f"{query} AND key = ?", (rack, key)))

    def _set(self, rack: str, key: str, data: str | None) -> int:
        change = "INSERT INTO entry (rack, key, data) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET data = ?"
        self._db.sql(change, (rack, key, data, data))
        return int(self._db.sql("SELECT id FROM entry WHERE rack = ? AND key = ?", (rack, key))[0][0])

    def _link(self, rack: str, number: int, entry: IndexEntry) -> set[str]:
        """Store an entry's tags and links. Return the racks that those links show an entry to."""
        roles = dict.fromkeys(entry.offers, _OFFERS)
        for tag in entry.wants:
            roles[tag] = roles.get(tag, 0) | _WANTS
        links = set()
        for tag, role, other, owner in among(self._db, f"SELECT tag, role, id, rack {_BY_TAG} tag", roles):
            if owner != rack and role & _OFFERS and roles[tag] & _WANTS:
                links.add((rack, other))
            if owner != rack and role & _WANTS and roles[tag] & _OFFERS:
                links.add((owner, number))
        self._db.sql(_ADD_TAG, [(tag, number, role) for tag, role in roles.items()])
        if links:
            self._db.sql("INSERT OR IGNORE INTO link VALUES (?, ?)", list(links))
        return {shown for shown, _ in links}

    def _shown(self, number: int) -> set[str]:
        return {row[0] for row in self._db.sql("SELECT rack FROM link WHERE entry = ?", (number,))}

    def shown_to(self, rack: str) -> list[Posted]:
        query = "SELECT entry.rack, key, data FROM link JOIN entry ON id = link.entry WHERE link.rack = ?"
        return _posted(self._db.sql(query, (rack,)))

    def offering(self, tags: Iterable[str]) -> list[Posted]:
        return _posted(among(self._db, f"SELECT rack, key, data {_BY_TAG} role & {_OFFERS} AND tag", tags))

    def unproved(self, rack: str) -> set[str] | None:
        """The IDs of the passes to judge again whenever the rack is loaded. None means all of them."""
        rows = self._db.sql("SELECT attempts FROM unproved WHERE rack = ? AND json_valid(attempts)", (rack,))
        return set(json.loads(rows[0][0])) if rows else None

    def set_unproved(self, rack: str, attempts: Collection[str] | None) -> None:
        self._db.sql("DELETE FROM unproved WHERE rack = ?", (rack,))
        if attempts is not None:
            self._db.sql("INSERT INTO unproved VALUES (?, ?)", (rack, json.dumps(sorted(attempts))))

    def clear(self) -> None:
        for table in ("entry", "entry_tag", "link", "unproved"):
            self._db.sql(f"DELETE FROM {table}")


def _posted(rows: Iterable[tuple[str, str, str | None]]) -> list[Posted]:
    """Drop withdrawn entries and sort, so that every laptop has the same order."""
    return sorted({Posted(rack, key, data) for rack, key, data in rows if data})
