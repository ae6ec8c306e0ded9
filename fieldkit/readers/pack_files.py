"""The files of an as-built pack, in a folder or a zip. Nothing is unpacked to disk."""

import hashlib
import os
import stat
import struct
import sys
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from fieldkit.common.errors import BadInput
from fieldkit.files import MB, read_limited

MAX_ZIP_FILES = 5_000_000
MAX_ZIP_RATIO = 100  # a zip can unpack to this many times its size, and 100 MB more

_UTF8, _ENCRYPTED, _UNICODE_PATH = 0x800, 1, 0x7075
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, ValueError, NotImplementedError)


@dataclass(frozen=True, slots=True)
class _OnDisk:
    path: Path

    def read(self, limit: int) -> bytes:
        return read_limited(self.path, limit)

    def sha256(self) -> str:
        """The file's SHA-256, or "" for a link or anything else that is not a regular file."""
        if self.path.is_symlink() or not self.path.is_file():
            return ""
        try:
            with self.path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise BadInput(f"Cannot read {self.path}: {error.strerror}. Copy the pack again.") from error


@dataclass(frozen=True, slots=True)
class _Zipped:
    archive: zipfile.ZipFile
    entry: zipfile.ZipInfo

    def read(self, limit: int) -> bytes:
        if self.entry.file_size > limit:
            raise BadInput(f"{self.entry.filename} is larger than the limit of {limit // MB} MB.")
        try:
            return b"".join(self._chunks())
        except _DAMAGE as error:
            raise BadInput(f"{self.entry.filename} is damaged in the zip. Copy the zip again.") from error

    def sha256(self) -> str:
        """The file's SHA-256, or "" for a link or a file that does not unpack."""
        digest = hashlib.sha256()
        try:
            for chunk in self._chunks():
                digest.update(chunk)
        except _DAMAGE:
            return ""
        return "" if stat.S_ISLNK(self.entry.external_attr >> 16) else digest.hexdigest()

    def _chunks(self) -> Iterator[bytes]:
        with self.archive.open(self.entry) as file:
            yield from iter(lambda: file.read(MB), b"")


PackFile = _OnDisk | _Zipped


@contextmanager
def opened(path: Path, manifest: str) -> Iterator[dict[str, PackFile]]:
    """Every file, by its path from the `manifest`. Only these are opened, so no name can lead outside.

    In a zip, the name of a file that is outside the manifest's folder begins with `../`.
    """
    if path.is_dir():
        yield _in_folder(_unlimited(path))
        return
    try:
        archive = zipfile.ZipFile(path)
    except _DAMAGE as error:
        raise BadInput(f"{path} is not a whole zip. It may be cut off: copy it again.") from error
    with archive:
        yield _in_zip(path, archive, manifest)


def _in_folder(folder: Path) -> dict[str, PackFile]:
    found: dict[str, PackFile] = {}
    for root, folders, names in os.walk(folder):
        links = (name for name in folders if Path(root, name).is_symlink())
        for path in (Path(root, name) for name in (*names, *links)):
            # macOS can decompose accented letters in the names that it copies.
            found[unicodedata.normalize("NFC", path.relative_to(folder).as_posix())] = _OnDisk(path)
    return found


def _unlimited(folder: Path) -> Path:
    """The form in which Windows opens paths past 260 characters, as in an old pack or a deep folder."""
    whole = str(folder.resolve())
    if sys.platform != "win32" or whole.startswith("\\\\?\\"):
        return folder
    return Path(rf"\\?\UNC{whole[1:]}" if whole.startswith("\\\\") else rf"\\?\{whole}")


def _in_zip(path: Path, archive: zipfile.ZipFile, manifest: str) -> dict[str, PackFile]:
    entries = archive.infolist()
    unpacked = sum(entry.file_size for entry in entries)
    if len(entries) > MAX_ZIP_FILES or unpacked > MAX_ZIP_RATIO * path.stat().st_size + 100 * MB:
        raise BadInput(
            f"{path} is over the limit of {MAX_ZIP_FILES:,} files, or unpacks to more than "
            f"{MAX_ZIP_RATIO} times its size. If you trust it, unpack it and give the folder."
        )
    found: dict[str, PackFile] = {}
    for entry in entries:
        if (name := _name(entry)).endswith("/"):
            continue
        # zipfile cannot bound how far one block of the other methods inflates.
        plain = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if entry.flag_bits & _ENCRYPTED or not plain:
            raise BadInput(f"{path} is encrypted or unusually compressed. Unpack it, and give the folder.")
        if name in found:
            raise BadInput(f"{path} holds {name} twice. Unpack it, and give the folder.")
        found[name] = _Zipped(archive, entry)
    roots = [name.removesuffix(manifest) for name in found if name.rpartition("/")[2] == manifest]
    if not roots:
        raise BadInput(f"{path} is no invitation, and has no {manifest}, so it is no as-built pack.")
    root = min(roots, key=len)
    return {(name[len(root) :] if name.startswith(root) else f"../{name}"): found[name] for name in found}


def _name(entry: zipfile.ZipInfo) -> str:
    name, extra = entry.filename, entry.extra
    if not entry.flag_bits & _UTF8:
        with suppress(UnicodeError):  # macOS and Linux write UTF-8 without saying so
            name = name.encode("cp437").decode()
    while len(extra) >= 4:
        tag, size = struct.unpack("<HH", extra[:4])
        if tag == _UNICODE_PATH:  # the name that an unpacker will use
            name = extra[9 : 4 + size].decode(errors="replace") or name
        extra = extra[4 + size :]
    return unicodedata.normalize("NFC", name.replace("\\", "/")).removeprefix("./") or "/"
