"""Queries on more keys than SQLite takes at once."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from fieldkit.store.database import Database

Key = TypeVar("Key", str, int)

_BATCH = 500  # well inside SQLite's limit on parameters


def batches(keys: Iterable[Key]) -> Iterator[list[Key]]:
    listed = sorted(keys)  # so that an index is read from end to end, and no page of it twice
    return (listed[at : at + _BATCH] for at in range(0, len(listed), _BATCH))


def among(database: Database, query: str, keys: Iterable[Key]) -> Iterator[Any]:
    """Run a query that ends in a column name, with `IN (keys)` appended, in batches."""
    for some in batches(keys):
        yield from database.sql(f"{query} IN ({','.join('?' * len(some))})", tuple(some))
