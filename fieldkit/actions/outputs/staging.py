"""The hidden folder in which an export is written, so that it appears whole and flushed, or not at all."""

import ctypes
import os
from collections import deque
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from fieldkit import page_cache
from fieldkit.common.errors import BadInput, FieldkitError
from fieldkit.disks import file_system
from fieldkit.files import clear_away, flush_folder, make_folder, remove, rename, retried
from fieldkit.write_errors import check_name
from fieldkit.writers.asbuilt import manifest

_PARTIAL = ".fieldkit-partial"
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)
_FLUSHES_AT_ONCE = 16
_RACKS_UNFLUSHED = 4  # the two cores finish theirs in bursts
# On these, one `syncfs` does the work of a flush for each file. On FAT, FUSE and shares it may stop short.
_FLUSHED_WHOLE = ("ext4", "xfs", "btrfs")


def folder_for(out: Path) -> Path:
    out = Path(os.path.expanduser(out)).resolve()
    # The root of a USB stick has no parent on the same disk, so stage inside it.
    inside = out.is_dir() and (os.path.ismount(out) or not os.access(out.parent, os.W_OK))
    return out / _PARTIAL if inside else out.with_name(f".{out.name}{_PARTIAL}")


@contextmanager
def staged(out: Path, *, resumable: bool) -> Iterator[Path]:
    """Yield a folder that becomes `out`. The caller flushes what it writes there.

    If `resumable`, it is kept when the work is stopped, and may hold what an earlier export left.
    """
    check_name(out := Path(os.path.expanduser(out)))
    out, staging = out.resolve(), folder_for(out)
    if out.exists() and not (
        out.is_dir() and all(p == staging or manifest.is_litter(p.name) for p in out.iterdir())
    ):
        raise BadInput(f"{out} is not empty. Name a new folder: an export replaces nothing.")
    if staging.is_symlink() or staging.is_file():
        staging.unlink()
    make_folder(staging.parent)
    staging.mkdir(exist_ok=True)
    keep = resumable
    try:
        yield staging
        keep = False
        if out.exists():
            with ExitStack() as undo:
                for entry in sorted(staging.iterdir(), key=lambda path: path.name == manifest.NAME):
                    if entry.name == manifest.NAME:
                        flush_folder(out)  # so that no power cut leaves it without the files that it lists
                    rename(entry, out / entry.name)
                    undo.callback(clear_away, out / entry.name)
                undo.pop_all()
        else:
            rename(staging, out)
        for folder in (out, out.parent):
            flush_folder(folder)
    except (OSError, FieldkitError):
        keep = False
        raise
    finally:
        if not keep:
            clear_away(staging)


def keep_only(folder: Path, *, files: Collection[str] = (), folders: Collection[str] = ()) -> None:
    """Delete all but these files and whole folders, named by their paths inside `folder`. No link stays."""
    on_the_way = _parents((*files, *folders))
    places = [""] if folder.is_dir() else []
    for place in places:
        for entry in list(os.scandir(folder / place)):
            name = f"{place}/{entry.name}".lstrip("/")
            if entry.is_symlink():
                os.unlink(entry)  # noqa: PTH108
            elif entry.is_dir() and name in on_the_way:
                places.append(name)
            elif name not in (folders if entry.is_dir() else files):
                remove(Path(entry))


def _parents(names: Collection[str]) -> set[str]:
    """Every folder above these paths, with "" for the top."""
    found, level = {""}, set(names)
    while level := {name.rpartition("/")[0] for name in level} - found:
        found |= level
    return found


def write(folder: Path, name: str, content: bytes) -> None:
    """Its folder must exist. A Path and a file object for each of a hall's traces would slow an export."""
    descriptor, left = os.open(f"{folder}/{name}", _NEW_FILE, 0o666), memoryview(content)
    try:
        while left:
            left = left[os.write(descriptor, left) :]
    finally:
        os.close(descriptor)


def make_folders(folder: Path, names: Collection[str]) -> None:
    """Make the folders for these files."""
    for place in sorted(_parents(names)):
        with suppress(FileExistsError):
            os.mkdir(f"{folder}/{place}")  # noqa: PTH102


@contextmanager
def flushing(folder: Path) -> Iterator[Callable[[Collection[str]], None]]:
    """Yield a function that flushes files, and the folders above them, while the next ones are written."""
    whole = file_system(folder) in _FLUSHED_WHOLE
    pool, under_way = ThreadPoolExecutor(1), deque[tuple[Future[None], Collection[str]]]()

    def begin(names: Collection[str]) -> None:
        if len(under_way) == _RACKS_UNFLUSHED:  # a slow stick holds the work up, so the time left is true
            end_oldest()
        under_way.append((pool.submit(_flush_disk if whole else _flush, folder, names), names))

    def end_oldest() -> None:
        flushed, names = under_way.popleft()
        flushed.result()
        for name in names if whole else ():  # here, since the pool would take the GIL thrice for each
            page_cache.drop_file(f"{folder}/{name}")

    try:
        yield begin
        while under_way:
            end_oldest()
    finally:
        pool.shutdown(cancel_futures=True)


def _flush_disk(folder: Path, names: Collection[str]) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    finally:
        os.close(descriptor)


def _flush(folder: Path, names: Collection[str]) -> None:
    """Many at once, so that the waits overlap."""
    places: dict[str, list[str]] = {place: [] for place in _parents(names)}
    for name in names:
        places[name.rpartition("/")[0]].append(name)

    def flush_place(place: str) -> None:
        for name in places[place]:
            descriptor = retried(partial(os.open, f"{folder}/{name}", os.O_RDWR))
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        flush_folder(folder / place)  # on macOS this empties the drive's cache, once for all these files

    with ThreadPoolExecutor(_FLUSHES_AT_ONCE) as pool:
        list(pool.map(flush_place, places))
