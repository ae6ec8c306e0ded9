"""A BMC's replies as they came, and the form in which a record holds them."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from decimal import Decimal
from typing import Any

from fieldkit.common.errors import BadInput

MAX_RACK_BYTES = 64_000_000

# A body's text, or an HTTP status other than 200, or a list with the reason why there is no usable reply.
Reply = str | int | list[str]


@dataclass
class Capture:
    """One reading of one BMC."""

    address: str
    replies: dict[str, Reply] = field(default_factory=dict)  # by link
    fault: str = ""  # why the reading stopped early
    certificate: str = ""  # its SHA-256
    replaces: str = ""  # the certificate that was pinned before this one was trusted


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if any(found[name] != value for name, value in pairs):
        raise ValueError("a property has two values")
    return found


def parsed(text: str) -> dict[str, Any] | None:
    """A reply's JSON object, or None if it is not one."""
    try:
        body = json.loads(text, parse_float=Decimal, object_pairs_hook=_once_each)
    except (ValueError, RecursionError, ArithmeticError):
        return None
    return body if isinstance(body, dict) else None


def packed(captures: Mapping[str, Capture]) -> str:
    """Compress a rack's captures. Trays say much the same, so megabytes become tens of kilobytes."""
    import lzma

    content = json.dumps({key: asdict(one) for key, one in captures.items()}, indent=1).encode()
    if len(content) > MAX_RACK_BYTES:
        raise BadInput(f"The BMCs' replies are over {MAX_RACK_BYTES // 1_000_000} MB. Check their addresses.")
    return b64encode(lzma.compress(content, preset=2)).decode()


def unpacked_json(text: str) -> bytes:
    import lzma

    reader = lzma.LZMADecompressor(lzma.FORMAT_XZ, memlimit=MAX_RACK_BYTES)
    try:
        content = reader.decompress(b64decode(text), MAX_RACK_BYTES)
    except (lzma.LZMAError, ValueError):
        content = b""
    if not reader.eof:
        raise BadInput("The BMCs' replies are damaged or too large. Read the trays again.")
    return content


def unpacked(text: str) -> dict[str, Capture]:
    try:
        return {key: Capture(**one) for key, one in json.loads(unpacked_json(text)).items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise BadInput("The BMCs' replies are damaged. Read the trays again.") from None
