"""The append-only table of records."""

from collections.abc import Iterable, Sequence
from hashlib import sha256

from fieldkit.common.errors import BadInput, Damaged
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record, Unparsed
from fieldkit.store.database import RECOVER, Database
from fieldkit.store.many_keys import among

_LATEST = "SELECT json_extract(data, '$.time') FROM summary WHERE rack = ? AND json_valid(data)"
_ROWS = "SELECT seq, id, body, signature FROM record WHERE"
_SHAPING = (RecordKind.PLAN, RecordKind.RUN, RecordKind.ADOPT)


class Records:
    """The stored records, and those waiting for their parents."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, records: Sequence[Record]) -> None:
        """Store records, which must be ordered parents first."""
        rows = [(r.id, r.rack, r.kind, r.body, r.signature) for r in records]
        self._db.sql("INSERT INTO record (id, rack, kind, body, signature) VALUES (?, ?, ?, ?, ?)", rows)

    def last_seq(self) -> int:
        return int(self._db.sql("SELECT max(seq) FROM record")[0][0] or 0)

    def last_waiting(self) -> int:
        """A number that changes when a waiting record is added."""
        return int(self._db.sql("SELECT max(rowid) FROM waiting")[0][0] or 0)

    def span(self, rack: str) -> tuple[int, int]:
        """The sequence numbers of a rack's first and last records."""
        first, last = self._db.sql("SELECT min(seq), max(seq) FROM record WHERE rack = ?", (rack,))[0]
        return first or 0, last or 0

    def of(self, rack: str | None) -> list[Record]:
        """Load one rack's records, or the project-wide ones for None, parents first."""
        latest = self._db.sql(_LATEST, (rack,))  # read first, since another process may add to both
        rows = self._db.sql(f"{_ROWS} rack IS ? ORDER BY seq", (rack,))
        records = [self._load(*row[1:]) for row in rows]
        # One wrong bit in the index can hide a rack's last record, which may be a fail.
        if latest and latest[0][0] and all(record.time != latest[0][0] for record in reversed(records)):
            scanned = self._db.sql("SELECT seq FROM record NOT INDEXED WHERE rack = ?", (rack,))
            if {row[0] for row in scanned} - {row[0] for row in rows}:
                raise Damaged(f"The index of records in {self._db.path} is damaged. {RECOVER}")
        # Nothing opens without the project's own records, not even `verify`, so say what to do here.
        if rack is None and {p for r in records for p in r.parents} - {r.id for r in records}:
            raise Damaged(f"One of the project's records in {self._db.path} cannot be found. {RECOVER}")
        return records

    def outline(self, rack: str) -> list[Record]:
        """Load a rack's records up to the last that affects its plan, which is usually an early one."""
        query = "SELECT max(seq) FROM record WHERE rack = ? AND kind IN (?, ?, ?)"
        last = self._db.sql(query, (rack, *_SHAPING))[0][0] or 0
        rows = self._db.sql(f"{_ROWS} rack = ? AND seq <= ? ORDER BY seq", (rack, last))
        return [self._load(*row[1:]) for row in rows]

    def after(self, seq: int, limit: int) -> list[tuple[int, Record]]:
        rows = self._db.sql(f"{_ROWS} seq > ? ORDER BY seq LIMIT ?", (seq, limit))
        return [(row[0], self._load(*row[1:])) for row in rows]

    def unparsed(self, after: int, limit: int) -> list[tuple[int, Unparsed]]:
        """Like `after`, and as sure to notice damage, since a record's ID is the hash of its body."""
        query = "SELECT seq, id, rack, body, signature FROM record WHERE seq > ? ORDER BY seq LIMIT ?"
        rows = self._db.sql(query, (after, limit))
        for _, record_id, _, body, signature in rows:
            whole = isinstance(body, bytes) and isinstance(signature, bytes)
            if not whole or sha256(body).hexdigest() != record_id:
                raise self._damaged(record_id)
        return [(row[0], Unparsed(*row[2:])) for row in rows]

    def get(self, ids: Iterable[str]) -> list[Record]:
        return [self._load(*row[1:]) for row in sorted(among(self._db, f"{_ROWS} id", ids))]

    def locate(self, ids: Iterable[str]) -> dict[str, tuple[int, str | None]]:
        """Map each stored ID to its sequence number and rack."""
        rows = among(self._db, "SELECT id, seq, rack FROM record WHERE id", ids)
        return {record_id: (seq, rack) for record_id, seq, rack in rows}

    def files_named(self, after: int, upto: int) -> list[str]:
        """The hashes of the attachments of these records. SQLite finds them faster than a whole parse."""
        query = (
            "SELECT json_extract(file.value, '$.sha256') FROM record, json_each("
            "CASE WHEN instr(body, CAST('\"files\":' AS BLOB)) AND json_valid(CAST(body AS TEXT)) "
            "THEN CAST(body AS TEXT) END, '$.data.files') AS file "
            "WHERE seq > ? AND seq <= ? AND file.type = 'object'"
        )
        return [row[0] for row in self._db.sql(query, (after, upto)) if isinstance(row[0], str)]

    def signatures(self, ids: Iterable[str]) -> dict[str, bytes]:
        """Map each stored ID to its signature, which was checked when it arrived."""
        return dict(among(self._db, "SELECT id, signature FROM record WHERE id", ids))

    def racks(self, after: int = 0) -> set[str | None]:
        """The racks with records after this sequence number. None means project-wide."""
        if after:
            return {row[0] for row in self._db.sql("SELECT rack FROM record WHERE seq > ?", (after,))}
        return {row[0] for row in self._db.sql("SELECT DISTINCT rack FROM record")}

    def waiting(self) -> list[Record]:
        return [self._load(*row) for row in self._db.sql("SELECT id, body, signature FROM waiting")]

    def keep_waiting(self, records: Iterable[Record]) -> None:
        if rows := [(r.id, r.body, r.signature) for r in records]:
            self._db.sql("INSERT OR IGNORE INTO waiting (id, body, signature) VALUES (?, ?, ?)", rows)

    def stop_waiting(self, ids: Iterable[str]) -> None:
        if rows := [(key,) for key in ids]:
            self._db.sql("DELETE FROM waiting WHERE id = ?", rows)

    def _load(self, record_id: str, body: bytes, signature: bytes) -> Record:
        try:
            record = Record.load(body, signature)
        except (BadInput, AttributeError, TypeError):
            record = None
        if record is None or record.id != record_id:
            raise self._damaged(record_id)
        return record

    def _damaged(self, record_id: object) -> Damaged:
        return Damaged(
            f"Record {str(record_id)[:12]} in {self._db.path} has been damaged or altered. {RECOVER}"
        )
