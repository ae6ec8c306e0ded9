"""Moves a hall's evidence through Linux's page cache, where it would otherwise push out all else."""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

_LARGEST_KEPT = 2_000_000_000  # bytes, a quarter of a small laptop's memory
_LEAST_BEHIND = 4_000_000  # bytes in a commit
_BEHIND_SECONDS = 0.002
_SYNC_FILE_RANGE_WRITE = 2  # starts the writing, and neither waits for it nor reports its errors


def drop(descriptor: int, start: int = 0, size: int = 0) -> None:
    """Drop part of an open file, or all of it."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.posix_fadvise(descriptor, start, size, os.POSIX_FADV_DONTNEED)


def drop_file(path: str | Path) -> None:
    """Drop a file that has been flushed. Never call it on a database that this process has open."""
    if sys.platform == "linux":
        with suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                drop(descriptor)
            finally:
                os.close(descriptor)


def drop_database(path: Path) -> None:
    """Drop a database, unless it is small enough to stay."""
    if sys.platform == "linux":
        with suppress(OSError):
            if (stat := path.stat()).st_size > _LARGEST_KEPT:
                drop(_kept_open(path, stat.st_ino))


@contextmanager
def written_behind(database: Path, size: int) -> Iterator[None]:
    """Wrap a commit of `size` bytes. The disk starts on a large one early, so SQLite's flushes wait less."""
    with ExitStack() as stack:
        if sys.platform == "linux" and size >= _LEAST_BEHIND:
            with suppress(OSError):
                log = os.open(f"{database}-wal", os.O_RDONLY)  # SQLite takes no lock on this file
                stack.callback(os.close, log)
                files, done = (log, _kept_open(database, database.stat().st_ino)), threading.Event()
                thread = threading.Thread(target=_write_until, args=(done, files), daemon=True)
                thread.start()
                stack.callback(thread.join)
                stack.callback(done.set)
        yield


def _write_until(done: threading.Event, descriptors: tuple[int, ...]) -> None:
    whole = ctypes.c_int64(0)
    while not done.wait(_BEHIND_SECONDS):
        for descriptor in descriptors:
            _libc().sync_file_range(descriptor, whole, whole, _SYNC_FILE_RANGE_WRITE)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


@cache
def _kept_open(path: Path, inode: int) -> int:
    """Closing any descriptor of a file would release all this process's locks on it, SQLite's included."""
    return os.open(path, os.O_RDONLY)
