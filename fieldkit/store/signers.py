"""Records by the key that signed them."""

from contextlib import suppress

from fieldkit.rules.errors import NotSaved
from fieldkit.store.database import Database
from fieldkit.store.local import Preferences
from fieldkit.store.records import Records

_TALLIES = "sync.signers"
_PAGE = 5_000  # so that the lock is never held for long


def tallies(database: Database) -> dict[str, tuple[int, int]]:
    """Each laptop's count of records, and the seq of its latest. Only new records are read."""
    preferences = Preferences(database)
    found = {key: (count, seq) for key, (count, seq) in preferences.get(_TALLIES, {}).items()}
    pages = range(max((seq for _, seq in found.values()), default=0), Records(database).last_seq(), _PAGE)
    query = (
        "SELECT json_extract(CAST(body AS TEXT), '$.key') AS signer, count(*), max(seq) FROM record "
        "WHERE seq > ? AND seq <= ? AND json_valid(CAST(body AS TEXT)) GROUP BY signer"
    )
    for after in pages:
        for key, count, seq in database.sql(query, (after, after + _PAGE)):
            found[key] = found.get(key, (0, 0))[0] + count, seq
    if pages:
        with suppress(NotSaved):  # it only saves work
            preferences.set(_TALLIES, found)
    return found


def racks_naming(database: Database, key: str) -> set[str]:
    """Every rack with a record that this key signed or endorsed."""
    query = "SELECT DISTINCT rack FROM record WHERE seq > ? AND seq <= ? AND instr(body, ?)"
    pages = range(0, Records(database).last_seq(), _PAGE)
    return {
        row[0]
        for after in pages
        for row in database.sql(query, (after, after + _PAGE, key.encode()))
        if row[0]
    }
