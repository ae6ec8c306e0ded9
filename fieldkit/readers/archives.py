"""Reads files from a folder, a zip, a tar or a single file. Nothing is unpacked to disk."""

import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any, Generic, TypeVar, cast

from fieldkit.common.errors import BadInput
from fieldkit.files import MB, read_limited
from fieldkit.readers.tables import is_workbook

T = TypeVar("T")

_LITTER = {"__macosx", "thumbs.db", "desktop.ini", "system volume information", "$recycle.bin"}
_TAR_OVERHEAD = 2048  # for each file: its header, a long name and padding
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    ValueError,
    RecursionError,
    NotImplementedError,  # zipfile's word for a garbled version or flag
)


@dataclass(frozen=True)
class ArchiveFile:
    """A file's name and content."""

    name: str  # its path inside the bundle, with forward slashes; never use it as a path on disk
    content: bytes


@dataclass(frozen=True)
class Bounds:
    """Limits on the size and number of the files that are read."""

    files: int = 20_000
    file_bytes: int = 64 * MB
    total_bytes: int = 512 * MB


def read_bundle(
    path: Path, bounds: Bounds | None = None, wanted: Callable[[str], bool] = lambda name: True
) -> list[ArchiveFile]:
    """Read the wanted files at a path, sorted by name.

    Inside a folder or archive only `wanted` names are read, and hidden files and links are passed over.
    An archive inside one is returned as it is. A single gzip, bzip2 or xz file is decompressed.
    """
    found = stream_bundle(path, bounds or Bounds(), lambda name, file: file.read(), wanted)
    return [ArchiveFile(name, content) for name, content in found]


def stream_bundle(
    path: Path,
    bounds: Bounds,
    take: Callable[[str, IO[bytes]], T],
    wanted: Callable[[str], bool] = lambda name: True,
) -> list[tuple[str, T]]:
    """As `read_bundle`, but `take` reads each open file, so that none has to fit in memory."""
    try:
        return sorted(_Reader(path, bounds, wanted, take).members(), key=lambda member: member[0])
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or error
        raise BadInput(f"Cannot read all of {path}: {cause}. It may be cut off: copy it again.") from error


def _litter(name: str) -> bool:
    return any(
        (part[0] == "." and part != "..") or part.lower() in _LITTER for part in PurePosixPath(name).parts
    )


def _raise(error: OSError) -> None:
    raise error


class _Reader(Generic[T]):
    def __init__(
        self, path: Path, bounds: Bounds, wanted: Callable[[str], bool], take: Callable[[str, IO[bytes]], T]
    ) -> None:
        self.path, self.bounds, self.wanted, self.take = path, bounds, wanted, take
        self.files = self.bytes = 0

    def members(self) -> Iterator[tuple[str, T]]:
        if self.path.is_dir():
            yield from self._folder()
            return
        head = b""
        if self.path.is_file():
            with self.path.open("rb") as file:
                head = file.read(512)
        # A workbook is a zip inside, but one file to its reader.
        if head[:4] in (b"PK\3\4", b"PK\5\6") and not is_workbook(self.path.name):
            yield from self._zip()
        elif head.startswith(b"\x1f\x8b"):
            yield from self._stream(gzip.open)
        elif head.startswith(b"BZh") and head[4:10] == b"1AY&SY":
            yield from self._stream(bz2.open)
        elif head.startswith(b"\xfd7zXZ\0"):
            yield from self._stream(lzma.open)
        elif _is_tar(head):
            yield from self._stream(open)
        elif self.path.is_file() and self.path.stat().st_size <= self.bounds.file_bytes:
            with self.path.open("rb") as file:
                yield self._taken(self.path.name, file)
        else:  # it names the cause
            yield self._taken(self.path.name, io.BytesIO(read_limited(self.path, self.bounds.file_bytes)))

    def _taken(self, name: str, file: IO[bytes]) -> tuple[str, T]:
        """The limit holds here too, since a file can grow and a compressed one declares no size."""
        limit = self.bounds.file_bytes
        metered = _Metered(file, limit, self._too_large(str(self.path), limit))
        return name, self.take(name, cast("IO[bytes]", metered))

    def _count(self) -> None:
        self.files += 1
        if self.files > self.bounds.files:
            raise BadInput(
                f"{self.path} holds more than {self.bounds.files:,} files. Give a smaller part of it."
            )

    def _admit(self, name: str, size: int) -> bool:
        """Sizes are checked as declared, before anything is read or inflated."""
        self._count()
        if _litter(name) or not self.wanted(name):
            return False
        self.bytes += size
        if size > self.bounds.file_bytes:
            raise self._too_large(f"{name} in {self.path}", self.bounds.file_bytes)
        if self.bytes > self.bounds.total_bytes:
            raise self._too_large(str(self.path), self.bounds.total_bytes)
        return True

    @staticmethod
    def _too_large(what: str, limit: int) -> BadInput:
        return BadInput(
            f"{what} holds more than the limit of {limit / MB:g} MB. Check that it is the right one."
        )

    def _folder(self) -> Iterator[tuple[str, T]]:
        found = []
        for folder, inner, names in os.walk(self.path, onerror=_raise):
            self._count()
            inner[:] = [name for name in inner if not _litter(name)]
            for file in (Path(folder, name) for name in names):
                name = file.relative_to(self.path).as_posix()
                if not file.is_symlink() and file.is_file() and self._admit(name, file.stat().st_size):
                    found.append((name, file))
        for name, file in found:
            with file.open("rb") as opened:
                yield self._taken(name, opened)

    def _zip(self) -> Iterator[tuple[str, T]]:
        if self.path.stat().st_size > self.bounds.total_bytes:
            raise self._too_large(str(self.path), self.bounds.total_bytes)
        with zipfile.ZipFile(self.path) as archive:
            named = ((entry.filename.replace("\\", "/"), entry) for entry in archive.infolist())
            found = [
                (name, entry)
                for name, entry in named
                if name and not name.endswith("/") and self._admit(name, entry.file_size)
            ]
            for name, entry in found:
                # zipfile cannot bound how far one block of the other methods inflates.
                if entry.flag_bits & 1 or entry.compress_type not in (
                    zipfile.ZIP_STORED,
                    zipfile.ZIP_DEFLATED,
                ):
                    raise BadInput(
                        f"{self.path} is encrypted or unusually compressed. Unpack it, and give the folder."
                    )
                with archive.open(entry) as file:
                    yield self._taken(name, file)

    def _stream(self, opener: Callable[..., Any]) -> Iterator[tuple[str, T]]:
        with opener(self.path, "rb") as stream:
            is_tar = _is_tar(stream.read(512))
            stream.seek(0)
            if is_tar:
                yield from self._tar(stream)
            else:
                yield self._taken(self.path.stem, stream)

    def _tar(self, stream: IO[bytes]) -> Iterator[tuple[str, T]]:
        limit = self.bounds.total_bytes
        metered = _Metered(
            stream, limit + self.bounds.files * _TAR_OVERHEAD, self._too_large(str(self.path), limit)
        )
        with tarfile.open(fileobj=metered, mode="r|", encoding="utf-8", errors="replace") as archive:
            for entry in archive:
                name = entry.name.removeprefix("./")
                if entry.size > limit:
                    raise metered.refusal
                if not entry.isreg():
                    self._count()
                elif self._admit(name, entry.size) and (file := archive.extractfile(entry)):
                    yield self._taken(name, file)
            # tarfile takes a cut or a damaged header for the archive's end, which is two empty blocks.
            end = archive.offset
        while metered.read(MB):
            pass
        if metered.size < end + 2 * tarfile.BLOCKSIZE or metered.last_data >= end:
            raise tarfile.ReadError("its list of files stops early")


def _is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


class _Metered(io.RawIOBase):
    """A stream that counts the bytes read, including those of skipped files."""

    def __init__(self, stream: IO[bytes], limit: int, refusal: BadInput) -> None:
        self.stream, self.limit, self.refusal = stream, limit, refusal
        self.size = 0
        self.last_data = -1  # the place of the last byte that is not zero

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            return b"".join(iter(lambda: self.read(MB), b""))
        chunk = self.stream.read(size)
        if filled := len(chunk.rstrip(b"\0")):
            self.last_data = self.size + filled - 1
        self.size += len(chunk)
        if self.size > self.limit:
            raise self.refusal
        return chunk
