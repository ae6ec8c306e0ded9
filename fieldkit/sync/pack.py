"""The pack: a gzip file of records, named by its SHA-256. docs/reference/formats.md specifies it."""

import gzip
import hashlib
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, StringConstraints, ValidationError

from fieldkit.common.errors import BadInput
from fieldkit.files import MB
from fieldkit.rules.records.record import Record, Unparsed, canonical

FORMAT = 1
PLACE_FORMAT = 2  # attachments are in bundles
MAX_BYTES = 32 * MB  # packed or unpacked
MAX_RECORDS = 20_000
# What we write is far smaller, so that an interruption costs little and a merge holds the lock briefly.
BATCH_RECORDS = 500
BATCH_BYTES = 4 * MB

_Digests = tuple[Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")], ...]
Checked = Callable[[list[str]], Mapping[str, bytes]]  # gives the signatures that are known to be good, by ID
_NAME = re.compile(r"(?:\d+-)?([0-9a-f]{64})\.pack")
_GZIP = b"\x1f\x8b"
_LEVEL = 3  # half the time of zlib's usual level, for a tenth more bytes

R = TypeVar("R", bound=Record | Unparsed)


class PackFault(StrEnum):
    """Why a pack was rejected."""

    CUT_OFF = "cut-off"
    ALTERED = "altered"
    OVERSIZED = "oversized"
    UNREADABLE = "unreadable"
    NEWER = "newer"
    FOREIGN = "foreign"
    PRACTICE = "practice"
    UNINVITED = "uninvited"


# A laptop that once read such a pack whole can write its records again.
DAMAGE = (PackFault.CUT_OFF, PackFault.ALTERED, PackFault.OVERSIZED, PackFault.UNREADABLE)


class BadPack(BadInput):
    """A pack was rejected. The message is written to follow the pack's name."""

    def __init__(self, fault: PackFault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


@dataclass(frozen=True)
class PackHeader:
    """A pack's first line. It is not signed, so each record also names its own project."""

    project: str
    name: str
    practice: bool
    files: Sequence[str] = ()  # attachments now in the place
    damaged: Sequence[str] = ()  # packs and attachments that the writer could not read
    replaces: Sequence[str] = ()  # lost packs, all of whose records are in the place again
    place: int = PLACE_FORMAT  # the newest layout that its writer reads

    def must_match(self, ours: "PackHeader") -> None:
        if self.practice != ours.practice:
            theirs = "a practice" if self.practice else "a real"
            raise BadPack(
                PackFault.PRACTICE,
                f"is from {theirs} project, {self.name}. Practice and real work never merge.",
            )
        if self.project != ours.project:
            raise BadPack(PackFault.FOREIGN, f"is from another project, {self.name}. It was left alone.")


@dataclass(frozen=True)
class Pack:
    """A decoded pack."""

    header: PackHeader
    records: list[Record]


class Versioned(BaseModel, strict=True, defer_build=True):
    """The format number of a JSON header. It is read first, since a newer format may change the rest."""

    format: int


class _FirstLine(Versioned):
    fieldkit: Literal["pack"]
    project: str
    name: str
    practice: bool
    records: int
    files: _Digests = ()
    damaged: _Digests = ()
    replaces: _Digests = ()
    place: int = 1


def oversized() -> BadPack:
    """Make the error for a pack that is over the limits."""
    limits = f"{MAX_BYTES // MB} MB or {MAX_RECORDS:,} records"
    return BadPack(PackFault.OVERSIZED, f"is oversized: over {limits}. fieldkit never writes such a pack.")


def digest(content: bytes) -> str:
    """Return the SHA-256 of some bytes, in hex."""
    return hashlib.sha256(content).hexdigest()


def digest_in(name: str) -> str | None:
    """Return the SHA-256 in a pack's file name, or None."""
    found = _NAME.fullmatch(name.rpartition("/")[2])
    return found[1] if found else None


def batches(records: Iterable[tuple[int, R]]) -> Iterator[list[tuple[int, R]]]:
    """Split numbered records into batches of one pack each."""
    batch: list[tuple[int, R]] = []
    size = 0
    for numbered in records:
        batch.append(numbered)
        size += len(numbered[1].body)
        if len(batch) >= BATCH_RECORDS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def encode(header: PackHeader, records: Sequence[Record | Unparsed] = ()) -> bytes:
    """Encode records as a pack."""
    first = canonical({"fieldkit": "pack", "format": FORMAT, "records": len(records), **asdict(header)})
    lines = [first, *(record.signature.hex().encode() + b" " + record.body for record in records), b""]
    return gzip.compress(b"\n".join(lines), compresslevel=_LEVEL, mtime=0)


def notice() -> bytes:
    """A pack with no records, in a format that release 0.1 reports as newer."""
    return gzip.compress(canonical({"fieldkit": "pack", "format": PLACE_FORMAT}) + b"\n", mtime=0)


def header_of(content: bytes, name: str) -> PackHeader:
    """Decode a pack's first line alone."""
    return _header(_unpack(content, name).partition(b"\n")[0])[0]


def decode(
    content: bytes, name: str | None = None, ours: PackHeader | None = None, checked: Checked | None = None
) -> Pack:
    """Decode a pack, checking its name, its project and each signature that is not `checked` already."""
    text = _unpack(content, name)
    if text.count(b"\n") > MAX_RECORDS + 1:
        raise oversized()
    first, *lines = text.split(b"\n")
    header, count = _header(first)
    if ours:
        header.must_match(ours)
    if not lines or lines.pop() or len(lines) != count:
        raise BadPack(PackFault.ALTERED, f"was altered: it does not hold the {count} records that it lists.")
    signed = [line.partition(b" ")[::2] for line in lines]
    ids = [digest(body) for _, body in signed]
    known = checked(ids) if checked else {}
    return Pack(
        header, [_record(*line, known.get(key), header) for key, line in zip(ids, signed, strict=True)]
    )


def _unpack(content: bytes, name: str | None) -> bytes:
    if len(content) > MAX_BYTES:
        raise oversized()
    if not _GZIP.startswith(content[:2]):
        raise BadPack(PackFault.ALTERED, "was altered, or is not a pack.")
    stream = zlib.decompressobj(wbits=31)
    try:
        text = stream.decompress(content, MAX_BYTES + 1)
    except zlib.error as error:
        raise BadPack(PackFault.ALTERED, "was altered or damaged: it does not unpack.") from error
    if len(text) > MAX_BYTES:
        raise oversized()
    if not stream.eof:
        raise BadPack(PackFault.CUT_OFF, "is cut off, as when a stick is pulled during a copy.")
    if stream.unused_data:
        raise BadPack(PackFault.ALTERED, "was altered: something follows its end.")
    if name is not None and digest_in(name) != digest(content):
        raise BadPack(PackFault.ALTERED, "was altered or renamed: its contents do not match its name.")
    return text


def _header(line: bytes) -> tuple[PackHeader, int]:
    try:
        if Versioned.model_validate_json(line).format > FORMAT:
            raise BadPack(PackFault.NEWER, "was written by a newer fieldkit. Update this laptop to read it.")
        first = _FirstLine.model_validate_json(line)
    except ValidationError as error:
        raise BadPack(PackFault.ALTERED, "was altered, or is not a pack: its first line is wrong.") from error
    name = "".join(filter(str.isprintable, first.name[:200]))
    return PackHeader(
        first.project, name, first.practice, first.files, first.damaged, first.replaces, first.place
    ), first.records


def _record(in_hex: bytes, body: bytes, checked: bytes | None, header: PackHeader) -> Record:
    try:
        signature = bytes.fromhex(in_hex.decode())
        record = (Record.load if signature == checked else Record.checked)(body, signature)
    except BadInput as error:
        raise BadPack(PackFault.ALTERED, f"was altered. {error}") from error
    except (ValueError, RecursionError) as error:
        raise BadPack(PackFault.ALTERED, "was altered: a line is not a signed record.") from error
    if record.project != header.project:
        raise BadPack(PackFault.FOREIGN, "holds a record of another project. It was left alone.")
    return record
