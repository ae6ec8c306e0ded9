"""Checksums in exported files, which show whether a file was edited after fieldkit wrote it."""

import re
import zipfile
from hashlib import sha256
from io import BytesIO

_LABEL = b"fieldkit sha256 "
_BLANK = _LABEL + b"0" * 64
_SEAL = re.compile(re.escape(_LABEL) + rb"[0-9a-f]{64}")
_SIGNED_RANGE = re.compile(rb"/ByteRange \[0 \d+ (\d+) (\d+)\]")


def seal_zip(content: bytes) -> bytes:
    """Add a checksum to a ZIP file's comment, which spreadsheet programs do not show."""
    with zipfile.ZipFile(buffer := BytesIO(content), "a") as archive:
        archive.comment = _BLANK
    return _filled(buffer.getvalue())


def seal_zpl(content: bytes) -> bytes:
    """Add a checksum to a ZPL file, as a comment in the last label."""
    head, end, tail = content.rpartition(b"^XZ")
    return _filled(head + b"^FX" + _BLANK + b"^FS\n" + end + tail)


def seal_html(content: bytes) -> bytes:
    """Add a checksum to a web page, as a comment at its end."""
    return _filled(content + b"<!-- " + _BLANK + b" -->\n")


def _filled(content: bytes) -> bytes:
    head, _, tail = content.rpartition(_BLANK)
    return head + _LABEL + sha256(head + tail).hexdigest().encode() + tail


def is_intact(content: bytes) -> bool:
    """Whether a file is still as fieldkit wrote it."""
    if content.startswith(b"%PDF"):
        return _is_our_pdf(content)
    head, label, rest = content.rpartition(_LABEL)
    return bool(_SEAL.match(label + rest)) and _filled(head + _BLANK + rest[64:]) == content


def _is_our_pdf(content: bytes) -> bool:
    """A signed PDF cannot take a checksum, but an editor rewrites its header or appends a revision."""
    if b"ReportLab Generated" not in content[:80] or b"/Creator (fieldkit)" not in content:
        return False
    if signed := _SIGNED_RANGE.search(content):  # the first signature is ours, and covers all that we wrote
        return int(signed[1]) + int(signed[2]) == len(content)
    return content.partition(b"%%EOF")[2] == b"\n"
