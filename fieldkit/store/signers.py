"""Queries on records by the key that signed them."""

from contextlib import suppress
from datetime import datetime

from fieldkit.common.clock import CLOCK_TOLERANCE
from fieldkit.common.errors import NotSaved
from fieldkit.store.database import Database
from fieldkit.store.local import Preferences
from fieldkit.store.records import Records

_CACHE = "sync.signers"
_PAGE = 5_000  # rows per query, so that the lock is never held for long


def activity(database: Database, now: datetime) -> dict[str, tuple[int, datetime]]:
    """Each laptop's record count and latest record time. Cached, so only new records are read."""
    preferences, last = Preferences(database), Records(database).last_seq()
    found: dict[str, tuple[int, str]]
    done, found = preferences.get(_CACHE, (0, {}))
    # Use a future time only if there is no other, or one wrong clock would stick for ever.
    horizon = f"{now + CLOCK_TOLERANCE:%Y-%m-%dT%H:%M:%S}"
    query = (
        "SELECT json_extract(fields, '$.key') AS signer, json_extract(fields, '$.time') <= ? AS past, "
        "count(*), max(json_extract(fields, '$.time')) "
        "FROM (SELECT CAST(body AS TEXT) AS fields FROM record WHERE seq > ? AND seq <= ?) "
        "WHERE json_valid(fields) GROUP BY signer, past"
    )
    for after in range(done, last, _PAGE):
        for key, _, count, time in database.sql(query, (horizon, after, min(after + _PAGE, last))):
            earlier, latest = found.get(key, (0, time))
            found[key] = earlier + count, max(latest, time, key=lambda one: (one <= horizon, one))
    if done < last:
        with suppress(NotSaved):  # it is only a cache
            preferences.set(_CACHE, (last, found))
    return {key: (count, datetime.fromisoformat(time)) for key, (count, time) in found.items()}


def racks_naming(database: Database, key: str) -> set[str]:
    """Every rack with a record that this key signed or endorsed."""
    query = "SELECT DISTINCT rack FROM record WHERE seq > ? AND seq <= ? AND instr(body, ?)"
    pages = range(0, Records(database).last_seq(), _PAGE)
    rows = (row for after in pages for row in database.sql(query, (after, after + _PAGE, key.encode())))
    return {row[0] for row in rows if row[0]}
