"""Queries on more keys than SQLite takes at once."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from fieldkit.store.database import Database

Key = TypeVar("Key", str, int)

_BATCH = 500  # well inside SQLite's limit on parameters


def among(database: Database, query: str, keys: Iterable[Key], *before: str) -> Iterator[Any]:
    """Run a query that ends in a column name, with `IN (keys)` appended, in batches.

    `before` are the values of the query's own parameters.
    """
    listed = sorted(keys)  # so that an index is read from end to end, and no page of it twice
    for at in range(0, len(listed), _BATCH):
        some: list[Key] = listed[at : at + _BATCH]
        yield from database.sql(f"{query} IN ({','.join('?' * len(some))})", (*before, *some))
