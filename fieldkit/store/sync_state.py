"""What each sync remote ("place") is known to hold. It is a cache: reading the remote rebuilds it."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from fieldkit.store.database import Database
from fieldkit.store.intervals import IntervalSet
from fieldkit.store.many_keys import among

_PACKS = "SELECT name, stamp, state, message, records FROM pack WHERE"


class PendingTask(StrEnum):
    """What a later sync must remember about a pack, an attachment or a key."""

    FETCH = "fetch"  # it outlasts the attachment's arrival, until `end_fetched`
    ABSENT = "absent"  # missing; not requested again until a laptop announces it
    TELL = "tell"  # unreadable here, and the other laptops have not been told yet
    CHECK = "check"  # another laptop could not read it
    CHECK_LOOSE = "check-loose"  # the same, and that laptop reads no bundles
    STRANGER = "stranger"  # a key that was never invited


@dataclass
class Holdings:
    """The records and attachments that one remote holds, and how far syncing with it has got."""

    id: str
    records: IntervalSet = field(default_factory=IntervalSet)  # by this laptop's numbering
    files: IntervalSet = field(default_factory=IntervalSet)
    top: int = 0  # the highest pack number seen
    audit: int = 0  # the older folder to check next
    asked: int = 0  # attachments have been requested for the records up to this number
    racks: set[str] = field(default_factory=set)  # if not all attachments are wanted, the racks whose are


@dataclass(frozen=True)
class KnownPack:
    """A sync pack or a bundle seen on a remote, and its state."""

    name: str
    stamp: str
    state: str
    message: str = ""
    records: IntervalSet | None = None  # None until it has been read in full


class Places:
    """The tables of sync remotes: their holdings, addresses, packs and pending tasks."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def holdings(self, place: str) -> Holdings:
        rows = self._db.sql("SELECT data FROM place WHERE id = ?", (place,))
        return parse_holdings(place, rows[0][0]) if rows else Holdings(place)

    def all(self) -> list[Holdings]:
        return [parse_holdings(*row) for row in self._db.sql("SELECT id, data FROM place")]

    def ids(self) -> list[str]:
        return [row[0] for row in self._db.sql("SELECT id FROM place")]

    def save(self, held: Holdings) -> None:
        data = [str(held.records), str(held.files), held.top, held.audit, held.asked, sorted(held.racks)]
        self._change("INSERT OR REPLACE INTO place (id, data) VALUES (?, ?)", [(held.id, json.dumps(data))])

    def routes(self) -> list[tuple[str, str, str]]:
        """List each address with its remote's ID and last complete sync, latest first."""
        return list(self._db.sql("SELECT address, place, synced FROM route ORDER BY synced DESC"))

    def remember(self, address: str, place: str, synced: str) -> None:
        change = "INSERT OR REPLACE INTO route (address, place, synced) VALUES (?, ?, ?)"
        self._change(change, [(address, place, synced)])

    def forget(self, address: str) -> None:
        self._change("DELETE FROM route WHERE address = ?", [(address,)])

    def packs(self, place: str, first: str = "", before: str = "~") -> list[KnownPack]:
        return _packs(self._db.sql(f"{_PACKS} place = ? AND name >= ? AND name < ?", (place, first, before)))

    def pack(self, place: str, name: str) -> KnownPack | None:
        return next(iter(_packs(self._db.sql(f"{_PACKS} place = ? AND name = ?", (place, name)))), None)

    def last_name(self, place: str) -> str:
        return str(self._db.sql("SELECT max(name) FROM pack WHERE place = ?", (place,))[0][0] or "")

    def packs_in_state(self, place: str, states: Iterable[str]) -> list[KnownPack]:
        return _packs(among(self._db, f"{_PACKS} place = ? AND state", set(states), place))

    def packs_called(self, digests: Iterable[str]) -> list[KnownPack]:
        """Find the packs with these digests, on any remote."""
        return _packs(among(self._db, f"{_PACKS} substr(name, -length('.pack') - 64, 64)", digests))

    def note(self, place: str, known: KnownPack) -> None:
        records = None if known.records is None else str(known.records)
        self._change(
            "INSERT OR REPLACE INTO pack (place, name, stamp, state, message, records) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            [(place, known.name, known.stamp, known.state, known.message, records)],
        )

    def restate(self, place: str, names: Iterable[str], old: Collection[str], state: str) -> None:
        """Give a new state to those of these packs that are in an `old` one."""
        change = "UPDATE pack SET state = ? WHERE place = ? AND name = ? AND state = ?"
        self._change(change, [(state, place, name, before) for name in names for before in old])

    def drop(self, place: str, names: Iterable[str]) -> None:
        self._change("DELETE FROM pack WHERE place = ? AND name = ?", [(place, name) for name in names])

    def tasks(self, place: str, kind: PendingTask, limit: int = -1) -> list[str]:
        query = "SELECT digest FROM chore WHERE place = ? AND kind = ? LIMIT ?"
        return [row[0] for row in self._db.sql(query, (place, kind, limit))]

    def count(self, place: str, kind: PendingTask) -> int:
        query = "SELECT count(*) FROM chore WHERE place = ? AND kind = ?"
        return int(self._db.sql(query, (place, kind))[0][0])

    def pending(self, place: str, kind: PendingTask, digests: Iterable[str]) -> set[str]:
        """Those of the digests that have such a task."""
        if not self.tasks(place, kind, 1):
            return set()
        query = "SELECT digest FROM chore WHERE place = ? AND kind = ? AND digest"
        return {row[0] for row in among(self._db, query, digests, place, kind)}

    def add_tasks(self, place: str, kind: PendingTask, digests: Iterable[str]) -> None:
        self._change_tasks(
            "INSERT OR IGNORE INTO chore (place, kind, digest) VALUES (?, ?, ?)", place, kind, digests
        )

    def end_tasks(self, place: str, kind: PendingTask, digests: Iterable[str]) -> set[str]:
        """Remove pending tasks. Return the digests of those that existed."""
        ended = self.pending(place, kind, digests)
        self._change_tasks(
            "DELETE FROM chore WHERE place = ? AND kind = ? AND digest = ?", place, kind, ended
        )
        return ended

    def end_fetched(self, kind: PendingTask) -> None:
        """Remove such tasks for the attachments that are here now, on every remote."""
        change = (
            "DELETE FROM chore WHERE place IN (SELECT id FROM place) AND kind = ? "
            "AND EXISTS (SELECT 1 FROM attachment WHERE sha256 = digest)"
        )
        self._change(change, [(kind,)])

    def _change_tasks(self, change: str, place: str, kind: PendingTask, digests: Iterable[str]) -> None:
        self._change(change, [(place, kind.value, digest) for digest in sorted(digests)])

    def _change(self, change: str, rows: list[tuple[Any, ...]]) -> None:
        if rows:
            with self._db.writing():
                self._db.sql(change, rows)


def _packs(rows: Iterable[Any]) -> list[KnownPack]:
    """In order of name."""
    return [
        KnownPack(name, stamp, state, message, None if records is None else IntervalSet.parse(records))
        for name, stamp, state, message, records in sorted(rows, key=lambda row: row[0])
    ]


def parse_holdings(place: str, data: str) -> Holdings:
    records, files, top, audit, asked, racks = json.loads(data)
    return Holdings(
        place, IntervalSet.parse(records), IntervalSet.parse(files), top, audit, asked, set(racks)
    )
