"""The queries by which `verify` reads every record and attachment once."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256

from fieldkit.common.errors import BadInput, Damaged
from fieldkit.rules.records.record import Record
from fieldkit.store.database import RECOVER, Database
from fieldkit.store.intervals import IntervalSet
from fieldkit.store.sync_state import parse_holdings

_CACHE_KB = 32_000
# The tables that no record vouches for, with their columns and what reads a row.
_LOCAL: dict[str, tuple[str, Callable[..., object] | None]] = {
    "preference": ("name, value", lambda _, value: json.loads(value)),
    "journal": ("seq, start, entry", lambda *row: json.loads(row[-1])),
    "open_start": ("start", None),
    "place": ("id, data", parse_holdings),
    "route": ("address, place, synced", None),
    "pack": ("place, name, stamp, state, message, records", lambda *row: IntervalSet.parse(row[-1])),
    "chore": ("place, kind, digest", None),
}
_ROWS_AT_ONCE = 10_000


@contextmanager
def larger_cache(database: Database, kilobytes: int = _CACHE_KB) -> Iterator[None]:
    """Indexes by hash are read at random, and soon outgrow SQLite's 2 MB."""
    usual = database.sql("PRAGMA cache_size")[0][0]
    database.sql(f"PRAGMA cache_size = -{kilobytes}")
    try:
        yield
    finally:
        database.sql(f"PRAGMA cache_size = {usual}")


def file_damage(database: Database) -> list[str]:
    """List the faults found by SQLite's integrity check, or else by reading the local tables."""
    if found := [row[0] for row in database.sql("PRAGMA integrity_check(5)") if row[0] != "ok"]:
        return found
    return [f"a row of {table} is garbled" for table in _LOCAL if not _readable(database, table)]


def _readable(database: Database, table: str) -> bool:
    (columns, read), done = _LOCAL[table], 0
    # A laptop that has yet to fetch a hall's attachments has a chore for each.
    while rows := database.sql(f"SELECT {columns} FROM {table} LIMIT {_ROWS_AT_ONCE} OFFSET ?", (done,)):
        done += len(rows)
        try:
            for row in rows:
                if read:
                    read(*row)
        except (ValueError, TypeError):
            return False
    return True


def checked_records(database: Database, rack: str | None) -> Iterator[tuple[int, Record, str]]:
    """Each record that is filed under this rack, with its sequence number and any fault of its signatures."""
    query = "SELECT seq, id, body, signature FROM record WHERE rack IS ? ORDER BY seq"
    for seq, record_id, body, signature in database.sql(query, (rack,)):
        try:
            try:
                record, fault = Record.checked(body, signature), ""
            except BadInput as error:
                record, fault = Record.load(body, signature), str(error)
            intact = record.id == record_id
        except (BadInput, AttributeError, TypeError):
            intact = False
        if not intact:
            raise Damaged(
                f"Record {str(record_id)[:12]} in {database.path} has been damaged or altered. {RECOVER}"
            )
        yield seq, record, fault


def has_gaps(database: Database, table: str) -> bool:
    """Whether the table's sequence numbers are other than 1, 2, 3 and so on."""
    parts = ", ".join(f"(SELECT {one} FROM {table})" for one in ("count(*)", "min(seq)", "max(seq)"))
    count, first, last = database.sql(f"SELECT {parts}")[0]
    return bool(count) and (first, last) != (1, count)


def records_after_gaps(database: Database) -> list[str]:
    query = "SELECT id FROM record WHERE seq != 1 AND seq - 1 NOT IN (SELECT seq FROM record) ORDER BY seq"
    return [str(row[0]) for row in database.sql(query)] if has_gaps(database, "record") else []


def altered_attachments(database: Database, numbers: range) -> Iterator[str]:
    """The names of the attachments with these sequence numbers that no longer match them."""
    query = "SELECT seq, sha256, content FROM attachment WHERE seq >= ? AND seq < ? ORDER BY seq LIMIT 1"
    at = numbers.start
    while rows := database.sql(query, (at, numbers.stop)):  # one at a time, since one can be 100 MB
        seq, name, content = rows[0]
        if not isinstance(content, bytes) or sha256(content).hexdigest() != name:
            yield str(name)
        at = seq + 1


def attachment_batches(database: Database, size: int) -> list[range]:
    """Split the attachments' sequence numbers into ranges of up to `size` attachments."""
    batches, after = list[range](), 0
    query = "SELECT min(seq) FROM attachment WHERE seq > ?"
    while (first := database.sql(query, (after,))[0][0]) is not None:
        batches.append(range(first, first + size))
        after = first + size - 1
    return batches
