"""The append-only table of attachments."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from hashlib import sha256
from typing import NamedTuple

from fieldkit import page_cache
from fieldkit.store.database import Database
from fieldkit.store.intervals import IntervalSet
from fieldkit.store.many_keys import among

_PAGE = 24  # rows. Listing far ahead of reading would seek all over the file, and defeat read-ahead
_AT_ONCE, _SMALL = 12, 1_000_000  # files, and the bytes of one
_MOST_CACHED = 600_000_000  # bytes. A drop takes the indexes too, which must then be read again


class Stored(NamedTuple):
    seq: int
    sha256: str
    size: int


class Attachments:
    """Attached files, by SHA-256."""

    def __init__(self, database: Database) -> None:
        self._db, self._cached = database, 0

    def _count_cached(self, size: int) -> None:
        self._cached += size
        if self._cached > _MOST_CACHED:
            self._cached = 0
            page_cache.drop_database(self._db.path)

    def add(self, contents: Mapping[str, bytes | memoryview]) -> None:
        """Store file contents, given by SHA-256."""
        if rows := [(key, len(content), content) for key, content in contents.items()]:
            self._db.sql("INSERT OR IGNORE INTO attachment (sha256, size, content) VALUES (?, ?, ?)", rows)
            self._count_cached(sum(row[1] for row in rows))

    def adding(self, contents: Mapping[str, bytes | memoryview]) -> AbstractContextManager[None]:
        """Enter this around a transaction that adds these, and a large one is quicker."""
        return page_cache.written_behind(self._db.path, sum(map(len, contents.values())))

    def read(self, key: str) -> bytes | None:
        """Read a file. None if it is missing or no longer matches its hash."""
        rows = self._db.sql("SELECT content FROM attachment WHERE sha256 = ?", (key,))
        content = rows[0][0] if rows else None
        return content if isinstance(content, bytes) and sha256(content).hexdigest() == key else None

    def lacking(self, keys: Iterable[str]) -> set[str]:
        wanted = set(keys)
        rows = among(self._db, "SELECT sha256 FROM attachment WHERE sha256", wanted)
        return wanted - {row[0] for row in rows}

    def last_seq(self) -> int:
        return int(self._db.sql("SELECT max(seq) FROM attachment")[0][0] or 0)

    def numbers(self, keys: Iterable[str]) -> dict[str, int]:
        """The sequence numbers of those that are here."""
        return dict(among(self._db, "SELECT sha256, seq FROM attachment WHERE sha256", keys))

    def unchecked(self, seqs: Iterable[int]) -> dict[int, bytes]:
        """Read files by their numbers. The caller compares them with their hashes."""
        rows = among(self._db, "SELECT seq, content FROM attachment WHERE seq", seqs)
        found = {seq: content for seq, content in rows if isinstance(content, bytes)}
        self._count_cached(sum(map(len, found.values())))
        return found

    def read_small(self, keys: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Read many files. Leaves out large ones, and any that `read` would not give.

        Files that arrived together lie together. So the index, which is read at random, finds only the first.
        """
        left = deque(keys)
        while some := [left.popleft() for _ in range(min(len(left), _AT_ONCE))]:
            query = (
                "SELECT a.sha256, a.content FROM attachment head, attachment a "
                f"WHERE head.sha256 = ? AND a.seq BETWEEN head.seq AND head.seq + {len(some) - 1} "
                # The plus keeps SQLite from using the index.
                f"AND a.size < {_SMALL} AND +a.sha256 IN ({','.join('?' * len(some))})"
            )
            found = dict(self._db.sql(query, (some[0], *some)))
            left.extendleft(key for key in some[:0:-1] if key not in found)
            for key, content in found.items():
                if isinstance(content, bytes) and sha256(content).hexdigest() == key:
                    self._count_cached(len(content))
                    yield key, content

    def after(self, seq: int, limit: int) -> list[Stored]:
        """List the attachments after `seq`."""
        query = "SELECT seq, sha256, size FROM attachment WHERE seq > ? ORDER BY seq LIMIT ?"
        return [Stored(*row) for row in self._db.sql(query, (seq, limit))]

    def listed(self, seqs: IntervalSet) -> Iterator[Stored]:
        """List the attachments with these numbers, loading a page at a time."""
        for first, last in seqs.parts:
            for after in range(first - 1, last, _PAGE):
                upto = min(after + _PAGE, last)
                yield from (file for file in self.after(after, upto - after) if file.seq <= upto)
