"""A folder as a sync remote: a USB stick or a network share."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from fieldkit import page_cache
from fieldkit.common.errors import BadInput
from fieldkit.files import MB, atomic, flush_folder, read_limited
from fieldkit.sync.remote import MARKER, ROOT, BlobInfo, Unreachable, Unreadable
from fieldkit.write_errors import check_name, not_saved

_BULK_BYTES = 4 * MB


class Folder:
    """A remote in a folder."""

    def __init__(self, path: Path) -> None:
        check_name(path)
        path = Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100 - it never raises
        # Someone who browses to the stick may well pick our own folder on it.
        if path.name == ROOT and os.path.isfile(path / MARKER):  # noqa: PTH113
            path = path.parent
        self.address = str(path)
        self._root = path / ROOT

    def create(self) -> None:
        try:
            # Never the parents: a missing one is a stick that is not plugged in, or a slip of the finger.
            for folder in (self._root.parent, self._root):
                folder.mkdir(exist_ok=True)
                flush_folder(folder.parent)
        except FileNotFoundError:
            raise self._gone() from None
        except FileExistsError as error:
            raise BadInput(f"{error.filename} is a file. Name a folder to sync with.") from None
        except OSError as error:
            raise not_saved(f"Cannot write to {self.address}", error) from error

    def entries(self, folder: str, start: str = "") -> Iterator[BlobInfo]:
        try:
            with os.scandir(self._root / folder) as found:
                # Dot files are writes in progress, or an operating system's own.
                children = [child for child in found if child.name >= start and child.name[0] != "."]
            for child in children:
                if child.is_dir(follow_symlinks=False):
                    yield from self.entries(f"{folder}/{child.name}")
                elif child.is_file() and child.name.isprintable():
                    with suppress(FileNotFoundError):  # another laptop has just merged it
                        stat = child.stat()
                        yield BlobInfo(
                            f"{folder}/{child.name}", stat.st_size, f"{stat.st_size}:{stat.st_mtime_ns}"
                        )
        except FileNotFoundError:
            self._must_be_there()
        except OSError as error:
            raise self._failed(error) from error

    def size(self, name: str) -> int | None:
        try:
            return (self._root / name).stat().st_size
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise self._failed(error) from error

    def read(self, name: str, limit: int) -> bytes | None:
        try:
            return read_limited(self._root / name, limit)
        except BadInput as error:
            if self.size(name) is not None:
                raise Unreadable(str(error)) from error
            if name != MARKER:
                self._must_be_there()
            return None

    def read_range(self, name: str, start: int, end: int) -> bytes | None:
        try:
            with (self._root / name).open("rb") as file:
                file.seek(start)
                content = file.read(end - start)
                if len(content) >= _BULK_BYTES:
                    page_cache.drop(file.fileno(), start, len(content))
                return content
        except OSError as error:
            if self.size(name) is not None:
                raise Unreadable(f"Cannot read {name}: {error.strerror}.") from error
            self._must_be_there()
            return None

    def write(self, name: str, *parts: bytes) -> None:
        # Or a pulled stick's packs would land on the laptop's own disk, under the mount point.
        self._must_be_there()
        with atomic(self._root / name) as file:
            file.writelines(parts)
        if sum(map(len, parts)) >= _BULK_BYTES:
            page_cache.drop_file(self._root / name)

    def remove(self, names: Sequence[str]) -> set[str]:
        """Delete blobs. Returns those that could not be deleted."""
        kept = set()
        for name in names:
            try:
                (self._root / name).unlink(missing_ok=True)
            except OSError:
                kept.add(name)
        for folder in {(self._root / name).parent for name in names}:
            flush_folder(folder)
        return kept

    def _must_be_there(self) -> None:
        if self.size("") is None:
            raise self._gone()

    def _gone(self) -> Unreachable:
        return Unreachable(f"{self.address} is not there. Plug in the stick, or check the name.")

    def _failed(self, error: OSError) -> Unreachable:
        return Unreachable(f"Cannot read {self.address}: {error.strerror}. Check the stick or the share.")
