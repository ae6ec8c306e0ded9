"""The files of an as-built pack, in a folder or a zip. Nothing is unpacked to disk."""

import hashlib
import os
import stat
import struct
import sys
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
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

    def chunks(self, limit: int) -> Iterator[bytes]:
        if not self.path.is_file():
            raise BadInput(f"{self.path} is not a file. Copy the pack again.")
        try:
            with self.path.open("rb") as file:
                while chunk := file.read(MB):
                    if max(file.tell(), os.fstat(file.fileno()).st_size) > limit:
                        raise BadInput(f"{self.path} is larger than the limit of {limit // MB} MB.")
                    yield chunk
        except OSError as error:
            raise BadInput(f"Cannot read {self.path}: {error.strerror}. Copy the pack again.") from error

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
        return b"".join(self.chunks(limit))

    def chunks(self, limit: int) -> Iterator[bytes]:
        if self.entry.file_size > limit:
            raise BadInput(f"{self.entry.filename} is larger than the limit of {limit // MB} MB.")
        try:
            yield from self._chunks()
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


def _group_of(name: str) -> str:
    """The first two folders of a path, which are a rack's. Files that lie higher are in the group ""."""
    *folders, _ = name.split("/", 2)
    return "/".join(folders) if len(folders) == 2 else ""


class PackListing:
    """A pack's files, by their paths from the manifest. Only these are opened, so no name can lead outside.

    They are listed a rack at a time. In a zip, a name outside the manifest's folder begins with `../`.
    """

    def __init__(self, groups: Mapping[str, Callable[[], dict[str, PackFile]]]) -> None:
        self._groups = groups
        self._unclaimed: dict[str, set[str]] = {}  # of the groups that were asked for

    def claim(self, names: Iterable[str]) -> dict[str, PackFile]:
        """Those of these files that are there."""
        wanted, found = set(names), dict[str, PackFile]()
        for group in {_group_of(name) for name in wanted} & self._groups.keys():
            files = self._groups[group]()
            self._unclaimed[group] = self._unclaimed.get(group, files.keys()) - wanted
            found |= {name: files[name] for name in wanted & files.keys()}
        return found

    def unclaimed(self) -> list[str]:
        """The files that nobody has asked for."""
        left = (
            self._unclaimed[one] if one in self._unclaimed else files() for one, files in self._groups.items()
        )
        return sorted(name for names in left for name in names)


@contextmanager
def opened(path: Path, manifest: str) -> Iterator[PackListing]:
    if path.is_dir():
        yield _in_folder(_unlimited(path))
        return
    try:
        archive = zipfile.ZipFile(path)
    except _DAMAGE as error:
        raise BadInput(f"{path} is not a whole zip. It may be cut off: copy it again.") from error
    with archive:
        groups: dict[str, dict[str, PackFile]] = {}
        for name, file in _in_zip(path, archive, manifest).items():
            groups.setdefault(_group_of(name), {})[name] = file
        yield PackListing({group: files.copy for group, files in groups.items()})


def _in_folder(folder: Path) -> PackListing:
    places: dict[str, list[Path]] = {}  # two folders can differ only in how an accent is written
    top = dict(_walk(folder, folder, places))

    def files_in(group: str) -> dict[str, PackFile]:
        return dict(pair for place in places[group] for pair in _walk(folder, place))

    return PackListing({"": top.copy} | {group: partial(files_in, group) for group in places})


def _walk(
    pack: Path, start: Path, groups: dict[str, list[Path]] | None = None
) -> Iterator[tuple[str, PackFile]]:
    """Every file and link under `start`. With `groups`, each group's folder is noted, not entered."""
    for root, folders, names in os.walk(start):
        inside = Path(root).relative_to(pack)
        # macOS can decompose accented letters in the names that it copies.
        prefix = unicodedata.normalize("NFC", "".join(f"{part}/" for part in inside.parts))
        if groups is not None and (group := _group_of(prefix)):
            groups.setdefault(group, []).append(Path(root))
            folders.clear()
            continue
        links = (name for name in folders if Path(root, name).is_symlink())
        for name in (*names, *links):
            yield prefix + unicodedata.normalize("NFC", name), _OnDisk(Path(root, name))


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
