"""The layout of bundles on a remote. They are numbered and kept a hundred to a folder, as packs are."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import sha256

from fieldkit.sync import bundle
from fieldkit.sync.bundle import BadBundle, Member
from fieldkit.sync.remote import PER_FOLDER, BlobInfo, Remote, Unreadable, Vanished

_NAME = re.compile(r"bundles/\w+/\d{6}/(\d{8})-([0-9a-f]{64})\.bundle", re.ASCII)
_FIRST_READ = 32_768  # the whole index of a bundle of traces


def number_of(name: str) -> int:
    found = _NAME.fullmatch(name)
    return int(found[1]) if found else 0


class BundleLayout:
    """Lists, reads and writes one project's bundles. With no project, it lists those of all."""

    def __init__(self, place: Remote, project: str = "") -> None:
        self._place, self._root = place, f"bundles/{project}".rstrip("/")
        self._top = 0

    def folder_name(self, folder: int) -> str:
        return f"{self._root}/{folder:06}"

    def bundles(self, first_folder: int = 0) -> list[BlobInfo]:
        """List the bundles in this folder and all later ones, oldest first."""
        entries = self._place.entries(self._root, f"{first_folder:06}" if first_folder else "")
        listed = sorted(entry for entry in entries if _NAME.fullmatch(entry.name))
        self._top = max([self._top, *(number_of(entry.name) for entry in listed)])
        return listed

    def index(self, entry: BlobInfo) -> list[Member]:
        """Raises BadBundle or Vanished. A cut-off bundle lists members that end beyond its size."""
        try:
            start = self._read(entry, 0, _FIRST_READ)
            start += self._read(entry, len(start), bundle.index_size(start))
        except Unreadable as error:
            raise BadBundle(f"is unreadable. {error}") from error
        return bundle.decode_index(start, entry.name.removesuffix(".bundle")[-64:])

    def read(self, entry: BlobInfo, members: Sequence[Member]) -> dict[str, memoryview]:
        """Read these members alone, and leave out any that is damaged. Raises Vanished."""
        found: dict[str, memoryview] = {}
        for group in bundle.adjoining(members):
            try:
                found |= bundle.intact(group, self._read(entry, group[0].offset, group[-1].end))
            except Unreadable:  # one bad sector must not cost its neighbours
                for member in group:
                    with suppress(Unreadable):
                        found |= bundle.intact([member], self._read(entry, member.offset, member.end))
        return found

    def add(self, contents: Mapping[str, bytes]) -> BlobInfo:
        """Write a bundle after all those listed so far."""
        index, number = bundle.encode_index(contents), self._top + 1
        name = f"{self.folder_name(number // PER_FOLDER)}/{number:08}-{sha256(index).hexdigest()}.bundle"
        self._place.write(name, index, *contents.values())
        self._top = number
        listed = (entry for entry in self.bundles(number // PER_FOLDER) if entry.name == name)
        return next(listed, BlobInfo(name, len(index) + sum(map(len, contents.values())), ""))

    def _read(self, entry: BlobInfo, start: int, end: int) -> bytes:
        if (end := min(end, entry.size)) <= start:
            return b""
        content = self._place.read_range(entry.name, start, end)
        if content is None:
            raise Vanished(f"{entry.name} vanished during the sync.")
        return content
