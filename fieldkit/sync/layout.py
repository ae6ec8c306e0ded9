"""The layout of packs and loose attachments on a remote.

Packs are numbered in the order of writing and kept a hundred to a folder. So a laptop that has read
a place before lists only its last folders, and a first sync meets parents before their children.
Two laptops may take the same number: the SHA-256 in the name keeps their packs apart.
"""

import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from pydantic import Field, ValidationError

from fieldkit.common.errors import BadInput
from fieldkit.rules.records.record import canonical
from fieldkit.sync import pack
from fieldkit.sync.pack import BadPack, Checked, Pack, PackFault, PackHeader, Versioned
from fieldkit.sync.remote import MARKER, PER_FOLDER, BlobInfo, Remote, Unreadable

FORMAT = 1
# Release 0.1 prints the path of a pack that is too new for it, and no other words of ours.
NOTICE = "Attachments here are in bundles, which fieldkit 0.1 cannot fetch. Records still sync"

_NUMBERED = re.compile(r"packs/(\d{6})/(\d{8})-[0-9a-f]{64}\.pack", re.ASCII)


class PackVanished(BadPack):
    def __init__(self) -> None:
        super().__init__(PackFault.UNREADABLE, "is unreadable: it vanished during the sync.")


class _Marker(Versioned):
    id: str = Field(pattern=r"^[0-9a-f]{32}$")


def number_of(name: str) -> int | None:
    """Return a pack's sequence number. None for a pack that was copied in by hand."""
    found = _NUMBERED.fullmatch(name)
    return int(found[2]) if found and int(found[2]) // PER_FOLDER == int(found[1]) else None


def top_number(names: Iterable[str]) -> int:
    """Return the highest sequence number among these packs."""
    return max((number_of(name) or 0 for name in names), default=0)


def folder_name(folder: int) -> str:
    """Return the path of a numbered folder of packs."""
    return f"packs/{folder:06}"


def file_name(sha256: str) -> str:
    """Return a loose attachment's path on a remote."""
    return f"files/{sha256[:2]}/{sha256}"


class RemoteLayout:
    """Lists, reads and writes the packs and loose attachments on a remote."""

    def __init__(self, place: Remote) -> None:
        self.place = place
        self._top = 0
        self._has_notice = False

    def identity(self) -> str | None:
        """Return the remote's ID, which tells apart sticks at the same path. None if it has none."""
        with suppress(Unreadable, ValidationError):
            content = self.place.read(MARKER, 4096) or b""
            if Versioned.model_validate_json(content).format > FORMAT:
                raise BadInput(f"A newer fieldkit laid out {self.place.address}. Update this laptop.")
            return _Marker.model_validate_json(content).id
        return None

    def start(self) -> str:
        identity = secrets.token_hex(16)
        self.place.create()
        self.place.write(MARKER, canonical({"fieldkit": "place", "format": FORMAT, "id": identity}) + b"\n")
        return identity

    def packs(self, first_folder: int = 0) -> list[BlobInfo]:
        """List the packs in this folder and all later ones, in reading order."""
        return self._noted(self.place.entries("packs", f"{first_folder:06}" if first_folder else ""))

    def packs_in(self, folder: int) -> list[BlobInfo]:
        return self._noted(self.place.entries(folder_name(folder)))

    def read(self, entry: BlobInfo, ours: PackHeader | None = None, checked: Checked | None = None) -> Pack:
        if entry.size > pack.MAX_BYTES:
            raise pack.oversized()
        return pack.decode(self._content(entry.name), entry.name, ours, checked)

    def header(self, name: str) -> PackHeader:
        return pack.header_of(self._content(name), name)

    def _content(self, name: str) -> bytes:
        try:
            content = self.place.read(name, pack.MAX_BYTES)
        except Unreadable as error:
            raise BadPack(PackFault.UNREADABLE, f"is unreadable. {error}") from error
        if content is None:
            raise PackVanished
        return content

    def add(self, content: bytes) -> BlobInfo:
        """Write a pack after all those listed so far."""
        while True:
            number = self._top + 1
            folder = number // PER_FOLDER
            name = f"{folder_name(folder)}/{number:08}-{pack.digest(content)}.pack"
            self.place.write(name, content)
            self._top = number
            listed = {entry.name: entry for entry in self.packs(folder)}
            # A laptop that slept during the write may have landed behind where others now look.
            if self._top // PER_FOLDER <= folder + 1:
                return listed.get(name) or BlobInfo(name, len(content), "")

    def warn_old_laptops(self) -> None:
        """Have release 0.1 say why attachments do not reach it. Call it before writing a bundle."""
        if not self._has_notice:
            content = pack.notice()
            self.place.write(f"packs/{NOTICE}/{pack.digest(content)}.pack", content)
            self._has_notice = True

    @cached_property
    def has_loose_files(self) -> bool:
        return any(self.place.entries("files"))

    def file_size(self, sha256: str) -> int | None:
        return self.place.size(file_name(sha256))

    def add_file(self, sha256: str, content: bytes) -> None:
        self.place.write(file_name(sha256), content)

    def read_file(self, sha256: str, limit: int) -> bytes | None:
        """Read an attachment. Returns None if it is missing, and raises Unreadable if damaged."""
        content = self.place.read(file_name(sha256), limit)
        if content is not None and pack.digest(content) != sha256:
            raise Unreadable(f"{file_name(sha256)} does not match its name.")
        return content

    def _noted(self, entries: Iterable[BlobInfo]) -> list[BlobInfo]:
        listed = sorted(entry for entry in entries if entry.name.endswith(".pack") and "/." not in entry.name)
        packs = [entry for entry in listed if not entry.name.startswith(f"packs/{NOTICE}/")]
        self._has_notice |= len(packs) < len(listed)
        self._top = max(self._top, top_number(entry.name for entry in packs))
        return packs
