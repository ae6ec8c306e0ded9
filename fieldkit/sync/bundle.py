"""The bundle: many attachments in one file, after an index. docs/reference/formats.md specifies it."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from struct import Struct
from typing import NamedTuple, Protocol, TypeVar

from fieldkit.common.errors import BadInput
from fieldkit.files import MB

MAX_MEMBERS = 4096
MAX_MEMBER_BYTES = 100 * MB
# A bundle is written from memory, and an interruption wastes one. A larger attachment gets its own.
BATCH_BYTES = 32 * MB
COMMIT_BYTES = 8_400_000  # a running test waits for the commit. Four of them take a whole bundle

_MAGIC = b"fieldkit bundle 2\n"
_VERSION = re.compile(rb"fieldkit bundle ([3-9]|[1-9]\d{1,5})\n")
_HEAD = Struct(f">{len(_MAGIC)}sI")
_ROW = Struct(">32sI")


class BadBundle(BadInput):
    """A bundle's index cannot be read. The message is written to follow the bundle's name."""


class Member(NamedTuple):
    """Where one attachment lies in a bundle."""

    sha256: str
    offset: int
    size: int

    @property
    def end(self) -> int:
        return self.offset + self.size


class _HasSize(Protocol):
    @property
    def size(self) -> int: ...


T = TypeVar("T", bound=_HasSize)


def batches(files: Iterable[T], most_bytes: int = BATCH_BYTES) -> Iterator[list[T]]:
    """Split files into batches that each fit one bundle, and keep their order."""
    batch: list[T] = []
    size = 0
    for file in files:
        if batch and (size + file.size > most_bytes or len(batch) == MAX_MEMBERS):
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += file.size
    if batch:
        yield batch


def encode_index(contents: Mapping[str, bytes]) -> bytes:
    """The start of a bundle of these attachments, given by SHA-256. Their contents follow it, in order."""
    rows = (_ROW.pack(bytes.fromhex(sha256), len(content)) for sha256, content in contents.items())
    return b"".join((_HEAD.pack(_MAGIC, len(contents)), *rows))


def index_size(start: bytes) -> int:
    """The length of a bundle's index, from the bundle's first bytes."""
    if len(start) < _HEAD.size:
        raise BadBundle("is cut off, as when a stick is pulled during a copy.")
    magic, count = _HEAD.unpack_from(start)
    if magic != _MAGIC and _VERSION.match(start):
        raise BadBundle("is damaged, or was written by a newer fieldkit.")
    if magic != _MAGIC or count > MAX_MEMBERS:
        raise BadBundle("is damaged, or is not a bundle.")
    return int(_HEAD.size + count * _ROW.size)


def decode_index(start: bytes, digest: str) -> list[Member]:
    """List a bundle's members. `digest` is the hash in its name."""
    offset = index_size(start)
    if len(start) < offset:
        raise BadBundle("is cut off, as when a stick is pulled during a copy.")
    if hashlib.sha256(start[:offset]).hexdigest() != digest:
        raise BadBundle("is damaged or renamed: its index does not match its name.")
    members = []
    for sha256, size in _ROW.iter_unpack(start[_HEAD.size : offset]):
        if size > MAX_MEMBER_BYTES:
            raise BadBundle(f"lists an attachment of over {MAX_MEMBER_BYTES // MB} MB.")
        members.append(Member(sha256.hex(), offset, size))
        offset += size
    return members


def adjoining(members: Iterable[Member]) -> list[list[Member]]:
    """Group members that lie end to end, since one read gets them all."""
    groups: list[list[Member]] = []
    for member in members:
        if groups and groups[-1][-1].end == member.offset:
            groups[-1].append(member)
        else:
            groups.append([member])
    return groups


def intact(group: list[Member], content: bytes) -> dict[str, memoryview]:
    """The members that match their hashes. `content` was read from the first one's offset."""
    view, start = memoryview(content), group[0].offset
    parts = ((member.sha256, view[member.offset - start : member.end - start]) for member in group)
    return {sha256: part for sha256, part in parts if hashlib.sha256(part).hexdigest() == sha256}
