"""The second process of `head_start.py`. It imports little, since its start and its memory count."""

import os
import pickle
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from fieldkit.actions.sync.overlap import ahead
from fieldkit.common.errors import FieldkitError
from fieldkit.store.attachments import Attachments
from fieldkit.store.database import Database
from fieldkit.sync import bundle
from fieldkit.sync.bundle import Member
from fieldkit.sync.bundle_layout import BundleLayout
from fieldkit.sync.folder import Folder
from fieldkit.sync.remote import BlobInfo

_CACHE_KB = 11_000  # holds a whole commit
_MOST_WANTED = 100_000


class Errand(NamedTuple):
    database: Path
    place: str
    project: str
    bundles: list[BlobInfo]


class _Fetcher:
    def __init__(self, errand: Errand) -> None:
        self._errand, self._layout = errand, BundleLayout(Folder(Path(errand.place)), errand.project)
        self._asked = deque[bytes]()  # hashes end to end, which take a quarter of the memory of a set
        self._wanted: set[bytes] = set()
        self._news, self._stopped = threading.Event(), False
        self.taken = 0

    def listen(self, asks: BinaryIO) -> None:
        """Until the first process closes the pipe, or dies."""
        try:
            while True:
                self._asked.append(pickle.load(asks))
                self._news.set()
        finally:
            self._stopped = True
            self._news.set()

    def run(self) -> None:
        with closing(Database(self._errand.database)) as database:
            database.sql(f"PRAGMA cache_size = -{_CACHE_KB}")
            attachments = Attachments(database)
            # By the last member: once that is wanted, the records that name the others have mostly been read.
            left = {
                entry: bytes.fromhex(members[-1].sha256)
                for entry in self._errand.bundles
                if not self._stopped and (members := self._index(entry))
            }
            while left and not self._stopped:
                self._news.wait()
                self._news.clear()
                for found in ahead(lambda piece: self._layout.read(*piece), self._pieces(left), 1):
                    database.give_way()
                    if self._stopped:
                        return
                    with attachments.adding(found), database.writing():
                        before = attachments.last_seq()
                        attachments.add(found)
                        added = attachments.last_seq() - before
                    self.taken += added
                    del found  # before the next is read

    def _index(self, entry: BlobInfo) -> list[Member]:
        with suppress(FieldkitError):
            return self._layout.index(entry)
        return []

    def _pieces(self, left: dict[BlobInfo, bytes]) -> Iterator[tuple[BlobInfo, list[Member]]]:
        while entry := self._next_wanted(left):
            del left[entry]
            members = [one for one in self._index(entry) if bytes.fromhex(one.sha256) in self._wanted]
            self._wanted.difference_update([bytes.fromhex(one.sha256) for one in members])
            yield from ((entry, some) for some in bundle.batches(members, bundle.COMMIT_BYTES))

    def _next_wanted(self, left: dict[BlobInfo, bytes]) -> BlobInfo | None:
        while not (entry := next((entry for entry, last in left.items() if last in self._wanted), None)):
            if not self._asked or len(self._wanted) > _MOST_WANTED:
                break
            asked = self._asked.popleft()
            self._wanted.update(asked[at : at + 32] for at in range(0, len(asked), 32))
        return entry


def serve() -> None:
    """Read an `Errand`, then wanted hashes. Write how many attachments were stored."""
    # On Windows, loading a library hangs while another thread reads standard input itself.
    asks = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    fetcher = _Fetcher(pickle.load(asks))
    threading.Thread(target=fetcher.listen, args=(asks,), daemon=True).start()
    try:
        fetcher.run()
    finally:
        with suppress(OSError):
            os.write(1, b"%d" % fetcher.taken)
        os._exit(0)  # the listener may still be reading
