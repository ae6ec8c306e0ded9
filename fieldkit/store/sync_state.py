"""What each sync remote ("place") is known to hold. It is a cache: reading the remote rebuilds it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from sqlalchemy import delete, func, insert, update
from sqlmodel import SQLModel, col, select

from fieldkit.store.database import Database
from fieldkit.store.intervals import IntervalSet
from fieldkit.store.many_keys import batches
from fieldkit.store.tables import ChoreRow, PackRow, PlaceRow, RouteRow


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
        rows = self._db.run(select(PlaceRow.data).where(PlaceRow.id == place))
        return _holdings(place, rows[0][0]) if rows else Holdings(place)

    def all(self) -> list[Holdings]:
        return [_holdings(*row) for row in self._db.run(select(PlaceRow.id, PlaceRow.data))]

    def ids(self) -> list[str]:
        return [row[0] for row in self._db.sql("SELECT id FROM place")]

    def save(self, held: Holdings) -> None:
        data = [str(held.records), str(held.files), held.top, held.audit, held.asked, sorted(held.racks)]
        self._put(PlaceRow, [{"id": held.id, "data": json.dumps(data)}])

    def routes(self) -> list[tuple[str, str, str]]:
        """List each address with its remote's ID and last complete sync, latest first."""
        query = select(RouteRow.address, RouteRow.place, RouteRow.synced)
        return [tuple(row) for row in self._db.run(query.order_by(col(RouteRow.synced).desc()))]

    def remember(self, address: str, place: str, synced: str) -> None:
        self._put(RouteRow, [{"address": address, "place": place, "synced": synced}])

    def forget(self, address: str) -> None:
        with self._db.writing():
            self._db.run(delete(RouteRow).where(col(RouteRow.address) == address))

    def packs(self, place: str, first: str = "", before: str = "~") -> list[KnownPack]:
        return self._packs(PackRow.place == place, col(PackRow.name) >= first, col(PackRow.name) < before)

    def pack(self, place: str, name: str) -> KnownPack | None:
        return next(iter(self._packs(PackRow.place == place, PackRow.name == name)), None)

    def last_name(self, place: str) -> str:
        return str(self._db.sql("SELECT max(name) FROM pack WHERE place = ?", (place,))[0][0] or "")

    def packs_in_state(self, place: str, states: Iterable[str]) -> list[KnownPack]:
        return self._packs(PackRow.place == place, col(PackRow.state).in_(states))

    def packs_called(self, digests: Iterable[str]) -> list[KnownPack]:
        """Find the packs with these digests, on any remote."""
        digest = func.substr(PackRow.name, -len(".pack") - 64, 64)
        return [known for some in batches(digests) for known in self._packs(digest.in_(some))]

    def note(self, place: str, known: KnownPack) -> None:
        records = None if known.records is None else str(known.records)
        self._put(PackRow, [{**vars(known), "place": place, "records": records}])

    def restate(self, place: str, names: Iterable[str], among: Iterable[str], state: str) -> None:
        change = update(PackRow).where(col(PackRow.place) == place, col(PackRow.state).in_(among))
        with self._db.writing():
            for some in batches(names):
                self._db.run(change.where(col(PackRow.name).in_(some)).values(state=state))

    def drop(self, place: str, names: Iterable[str]) -> None:
        with self._db.writing():
            for some in batches(names):
                self._db.run(delete(PackRow).where(col(PackRow.place) == place, col(PackRow.name).in_(some)))

    def tasks(self, place: str, kind: PendingTask, limit: int | None = None) -> list[str]:
        query = select(ChoreRow.digest).where(ChoreRow.place == place, ChoreRow.kind == kind)
        return [row[0] for row in self._db.run(query.limit(limit))]

    def count(self, place: str, kind: PendingTask) -> int:
        query = select(func.count()).where(ChoreRow.place == place, ChoreRow.kind == kind)
        return int(self._db.run(query)[0][0])

    def pending(self, place: str, kind: PendingTask, digests: Iterable[str]) -> set[str]:
        """Those of the digests that have such a task."""
        query = "SELECT digest FROM chore WHERE place = ? AND kind = ?"
        if not self._db.sql(f"{query} LIMIT 1", (place, kind)):
            return set()
        return {
            row[0]
            for some in batches(digests)
            for row in self._db.sql(
                f"{query} AND digest IN ({','.join('?' * len(some))})", (place, kind, *some)
            )
        }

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
        with self._db.writing():
            self._db.sql(change, (kind.value,))

    def _change_tasks(self, change: str, place: str, kind: PendingTask, digests: Iterable[str]) -> None:
        if rows := [(place, kind.value, digest) for digest in sorted(digests)]:
            with self._db.writing():
                self._db.sql(change, rows)

    def _packs(self, *which: object) -> list[KnownPack]:
        query = select(PackRow).where(*which).order_by(PackRow.name)  # type: ignore[arg-type]
        found = []
        for row in self._db.run(query):
            records = None if row.records is None else IntervalSet.parse(row.records)
            found.append(KnownPack(row.name, row.stamp, row.state, row.message, records))
        return found

    def _put(self, table: type[SQLModel], rows: list[dict[str, object]]) -> None:
        if rows:
            with self._db.writing():
                self._db.run(insert(table).prefix_with("OR REPLACE"), rows)


def _holdings(place: str, data: str) -> Holdings:
    records, files, top, audit, asked, racks = json.loads(data)
    return Holdings(
        place, IntervalSet.parse(records), IntervalSet.parse(files), top, audit, asked, set(racks)
    )
