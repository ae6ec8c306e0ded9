"""Where packs travel: named blobs that are written whole and never locked."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from fieldkit.common.errors import FieldkitError

MARKER = "place.json"
ROOT = "fieldkit"
PER_FOLDER = 100  # packs, or bundles


class Unreachable(FieldkitError):
    """The stick is out, the share is down or the server does not answer."""


class StickOut(Unreachable):
    """A place's path leads to the laptop's own disk now. Only a person can say that this is meant."""

    def __init__(self, why: str) -> None:
        super().__init__(f"{why} Plug in the stick. To sync there all the same, name it with --own-disk.")
        self.why = why


class Unreadable(FieldkitError):
    """One blob cannot be read, though the place is there."""


class Vanished(FieldkitError):
    """A blob that was listed is gone, most likely because another laptop merged it into a later one."""


class BlobInfo(NamedTuple):
    name: str
    size: int
    stamp: str  # changes when the blob is written again


class Remote(Protocol):
    """Names use `/`. Every call may raise Unreachable."""

    address: str

    def create(self) -> None:
        """Make the place ready for its first write."""

    def entries(self, folder: str, start: str = "") -> Iterator[BlobInfo]:
        """All below `folder`, in any order, leaving out its subfolders that sort before `start`."""

    def size(self, name: str) -> int | None:
        """None when there is no such blob."""

    def read(self, name: str, limit: int) -> bytes | None:
        """None when there is no such blob. One over the limit is not read: it raises Unreadable."""

    def read_range(self, name: str, start: int, end: int) -> bytes | None:
        """None when there is no such blob. It is short where the blob is, and may raise Unreadable."""

    def write(self, name: str, *parts: bytes) -> None:
        """The parts, end to end: whole and flushed on return, or not at all."""


def is_bucket(address: str) -> bool:
    return address.lower().startswith("s3://")
