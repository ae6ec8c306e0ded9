"""Drops what passes only once from Linux's page cache. A hall's evidence would push all else out of it."""

import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

_LARGEST_KEPT = 2_000_000_000  # bytes, a quarter of a small laptop's memory


def drop(descriptor: int, start: int = 0, size: int = 0) -> None:
    """Drop part of an open file, or all of it."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.posix_fadvise(descriptor, start, size, os.POSIX_FADV_DONTNEED)


def drop_file(path: str | Path) -> None:
    """Drop a file that has been flushed. Never call it on a database."""
    if sys.platform == "linux":
        with suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
            finally:
                os.close(descriptor)


def drop_database(path: Path) -> None:
    """Drop a database, unless it is small enough to stay."""
    if sys.platform == "linux":
        with suppress(OSError):
            if (stat := path.stat()).st_size > _LARGEST_KEPT:
                drop(_kept_open(path, stat.st_ino))


@cache
def _kept_open(path: Path, inode: int) -> int:
    """Closing any descriptor of a file would release all this process's locks on it, SQLite's included."""
    return os.open(path, os.O_RDONLY)
