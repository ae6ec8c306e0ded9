"""Codes that carry bytes through a messenger, a QR or a scanner: capitals and digits, with a checksum."""

import base64
import hashlib
import re
import zlib
from collections.abc import Iterable

from fieldkit.common.errors import BadInput

MOST_CHARACTERS = 200_000
MOST_INFLATED = 2_000_000
PART = "FKP"

_CHECK = 3  # bytes
_ADDED = re.compile(r"[\W_]+")  # spaces, line breaks, hyphens, quotation marks and invisible characters
_PART = re.compile(rf"{PART}([A-Z2-7]{{4}})(\d\d)(\d\d)([A-Z2-7]+)")
_PART_HEADER = len(PART) + 8
_MOST_PARTS = 99


def tidy(text: str) -> str:
    """Undo what a messenger does to a code."""
    return _ADDED.sub("", text).upper()


def _base32(content: bytes) -> str:
    return base64.b32encode(content).decode().rstrip("=")


def encode(prefix: str, payload: bytes) -> str:
    """`prefix` is three capitals that say what kind of code it is."""
    return prefix + _base32(payload + hashlib.sha256(prefix.encode() + payload).digest()[:_CHECK])


def decode(prefix: str, text: str, what: str) -> bytes:
    """The payload of a code. `what` names it in messages, such as "a request"."""
    if len(text) > 2 * MOST_CHARACTERS or len(code := tidy(text)) > MOST_CHARACTERS:
        raise BadInput(f"That is longer than {MOST_CHARACTERS:,} characters, so it is not {what}.")
    if not code.startswith(prefix):
        raise BadInput(f"That is not {what}, which begins with {prefix}. Copy the whole code.")
    digits = code.removeprefix(prefix)
    try:
        payload = base64.b32decode(digits + "=" * (-len(digits) % 8))[:-_CHECK]
    except ValueError:
        payload = b""
    # Encoding it again also catches a change to the spare bits of the last character.
    if encode(prefix, payload) != code:
        raise Altered(f"That code is altered or cut off, so it is not {what}. Copy or scan all of it again.")
    return payload


class Altered(BadInput):
    """A code's checksum or signature does not match."""

    exit_status = 1


def deflate(content: bytes, dictionary: bytes = b"") -> bytes:
    """Compress with no header. A `dictionary` of likely text is part of the format: never change one."""
    packer = zlib.compressobj(9, wbits=-15, zdict=dictionary)
    return packer.compress(content) + packer.flush()


def inflate(content: bytes, dictionary: bytes = b"") -> bytes:
    """Undo `deflate`. Raises ValueError for damaged or oversized content."""
    unpacker = zlib.decompressobj(-15, zdict=dictionary)
    try:
        whole = unpacker.decompress(content, MOST_INFLATED)
    except zlib.error as error:
        raise ValueError(str(error)) from error
    if not unpacker.eof or unpacker.unused_data:
        raise ValueError("cut off, or too large")
    return whole


def _mark(code: str) -> str:
    return _base32(hashlib.sha256(code.encode()).digest())[:4]


def split(code: str, most: int) -> list[str]:
    """Cut a code into numbered parts of at most `most` characters. Empty if that takes too many."""
    if len(code) <= most:
        return [code]
    count = -(-len(code) // (most - _PART_HEADER))
    if count > _MOST_PARTS:
        return []
    size, mark = -(-len(code) // count), _mark(code)
    return [f"{PART}{mark}{n + 1:02}{count:02}{code[n * size : (n + 1) * size]}" for n in range(count)]


def of_one_code(part: str, other: str) -> bool:
    """Whether two numbered parts are of the same code."""
    return part[: len(PART) + 4] == other[: len(PART) + 4]


class PartsMissing(BadInput):
    """Only some of a code's parts were given."""


def join(texts: Iterable[str]) -> str:
    """Join a code's numbered parts, given in any order, or else the pieces of one that was broken up."""
    pieces = [tidy(text) for text in texts]
    parts = [_PART.fullmatch(piece) for piece in pieces]
    if not any(parts):
        return "".join(pieces)
    if len(codes := {part and (part[1], int(part[3])) for part in parts}) > 1:
        raise BadInput("Those are parts of different codes. Give the parts of one.")
    ((_, count),) = filter(None, codes)
    found = {int(part[2]): part[4] for part in parts if part}
    if lacking := [str(n) for n in range(1, count + 1) if n not in found]:
        raise PartsMissing(f"That code has {count} parts. Still to come: {', '.join(lacking)}.")
    return "".join(found[n] for n in range(1, count + 1))
