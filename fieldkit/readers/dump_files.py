"""Finds the dumps of a fabric in files, folders and archives, such as the collector's."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

from fieldkit.common.errors import BadInput
from fieldkit.files import MB
from fieldkit.readers.archives import Bounds, stream_bundle
from fieldkit.readers.fabric_dumps import MAX_BYTES, read_dumps
from fieldkit.rules.cabling.links import Dump

MAX_TOTAL_BYTES = 512 * MB

_BOUNDS = Bounds(5_000, 4_000 * MB, 40_000 * MB)  # as for logs, since a long one may lie beside a dump
_ARCHIVES = (".tar", ".tgz", ".gz", ".bz2", ".xz", ".zip")
_NOT_TEXT = (".jpg", ".jpeg", ".png", ".heic", ".webp", ".pdf", ".xlsx", ".sor")
# Every dump has one of these, so other files are passed over without being decoded.
_SIGNS = (
    b'"S-', b'"H-', b"Topology file", b"CA ", b"SW ", b"==(", b"lldp",
    b"LLDP", b"Port ID", b"Port info", b"Remote",
)  # fmt: skip


@dataclass
class DumpFiles:
    """The dumps that were found, and the files that hold them."""

    dumps: list[Dump] = field(default_factory=list)
    contents: dict[str, bytes] = field(default_factory=dict)  # by each dump's `file`
    damaged: list[str] = field(default_factory=list)  # a message for each file that could not be read


def find_dumps(paths: Sequence[Path]) -> DumpFiles:
    found = DumpFiles()
    for path in paths:
        stream_bundle(path, _BOUNDS, partial(_take, found, nested=False))
    if found.damaged and not found.dumps:
        raise BadInput(found.damaged[0])
    if found.damaged:  # one of them may be the latest dump
        found.dumps.append(Dump("", [], found.damaged[:3]))
    return found


def in_bytes(name: str, content: bytes, found: DumpFiles | None = None) -> DumpFiles:
    """Add one file's dumps to those found."""
    found = found or DumpFiles()
    while name in found.contents:
        name += "+"
    narrow = content.replace(b"\0", b"") if b"\0" in content[:100] else content  # UTF-16
    if dumps := any(sign in narrow for sign in _SIGNS) and read_dumps(content, name):
        found.dumps += dumps
        found.contents[name] = content
    return found


def _take(found: DumpFiles, name: str, file: IO[bytes], *, nested: bool) -> None:
    if name.lower().endswith(_NOT_TEXT):
        return
    content = file.read(MAX_BYTES + 1)
    try:
        if not nested and name.lower().endswith(_ARCHIVES):
            _unpack(found, name, content)
        elif len(content) <= MAX_BYTES or b"gpu_burn" not in content[:MB]:
            in_bytes(name, content, found)
    except BadInput as error:
        found.damaged.append(str(error))
    if sum(map(len, found.contents.values())) > MAX_TOTAL_BYTES:
        raise BadInput(f"The dumps are larger than the limit of {MAX_TOTAL_BYTES // MB} MB. Give fewer.")


def _unpack(found: DumpFiles, name: str, content: bytes) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "dump.archive")
        path.write_bytes(content)
        try:
            stream_bundle(path, _BOUNDS, lambda inner, one: _take(found, f"{name}/{inner}", one, nested=True))
        except BadInput as error:
            raise BadInput(str(error).replace(str(path), name)) from None
