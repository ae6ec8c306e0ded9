"""The manifest: the signed list of an as-built pack's files."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, Literal

from pydantic import BaseModel

from fieldkit.common.errors import BadInput
from fieldkit.common.json_stream import members
from fieldkit.files import MB
from fieldkit.rules.records.signing import SigningKey, digest_signed_by

NAME, SIGNATURE, SUPERSEDED = "manifest.json", "manifest.sig", "superseded"
SUMS = "SHA256SUMS"
MAX_BYTES = 1000 * MB

_SIGNED = b"fieldkit manifest\n"
_RACKS = "racks"
_CHANGED = "The manifest was changed after it was signed."
# Left in any folder that is looked at, beside a file that is open, or at the top of a USB stick.
# The verifier's page uses the same pattern, so keep it valid in JavaScript.
LITTER = re.compile(
    r"(^|/)(\.ds_store|thumbs\.db|desktop\.ini|(\._|~\$|\.~lock\.)[^/]*)$"
    r"|^(system volume information|\$recycle\.bin|\.spotlight-v100|\.fseventsd|\.trashes)/",
    re.IGNORECASE,
)


class Rack(BaseModel):
    id: str
    name: str
    state: str
    folder: str
    files: dict[str, str]  # each one's SHA-256, by its path in the pack


class Head(BaseModel):
    format: Literal[1] = 1
    project: str
    name: str
    practice: bool
    made: str
    person: str
    key: str  # the public key of the laptop that exported it


class Writer:
    """Writes the manifest one rack at a time, since a large project has millions of files."""

    def __init__(self, file: BinaryIO, head: Head) -> None:
        self._file, self._hash, self._comma = file, hashlib.sha256(_SIGNED), ""
        self._write(head.model_dump_json(indent=1).removesuffix("\n}") + ',\n "racks": [\n')

    def add(self, rack: Rack) -> None:
        self._write(self._comma + rack.model_dump_json(indent=1))
        self._comma = ",\n"

    def sign(self, summaries: Mapping[str, str], key: SigningKey) -> bytes:
        """Finish the manifest, and return the content of its signature file."""
        self._write(f'\n ],\n "summaries": {json.dumps(summaries, indent=1, ensure_ascii=False)}\n}}\n')
        return key.sign_digest(self._hash.digest()).hex().encode() + b"\n"

    def _write(self, text: str) -> None:
        content = text.encode()
        self._hash.update(content)
        self._file.write(content)


class _Outline(Head):
    summaries: dict[str, str]  # SHA-256 by path, for the files that belong to no single rack


class Manifest:
    """A manifest with a good signature. The caller must check whose key signed it.

    `read` gives its bytes afresh each time, and only one rack's list of files is ever in memory.
    """

    def __init__(self, read: Callable[[], Iterable[bytes]], signature_file: bytes) -> None:
        self._read, self._digests, self.file_count = read, list[bytes](), 0
        digest, fields = hashlib.sha256(_SIGNED), {}

        def hashed() -> Iterator[bytes]:
            for chunk in read():
                digest.update(chunk)
                yield chunk

        try:
            for key, text in members(hashed(), _RACKS):
                if key == _RACKS:
                    self.file_count += len(Rack.model_validate_json(text).files)
                    self._digests.append(hashlib.sha256(text.encode()).digest())
                else:
                    fields[key] = json.loads(text)
            self.head = _Outline.model_validate_json(json.dumps(fields))
            signature = bytes.fromhex(signature_file.decode())
            if not self._digests:
                raise ValueError("no racks")
        except (ValueError, RecursionError):
            raise BadInput("The manifest or its signature is damaged, or is from a newer release.") from None
        if not digest_signed_by(self.head.key, signature, digest.digest()):
            raise BadInput(_CHANGED)
        self.rack_count = len(self._digests)
        self.file_count += len(self.head.summaries)

    def racks(self) -> Iterator[Rack]:
        texts = (text for key, text in members(self._read(), _RACKS) if key == _RACKS)
        try:
            for text, signed in zip(texts, self._digests, strict=True):
                if hashlib.sha256(text.encode()).digest() != signed:
                    raise BadInput(_CHANGED)
                yield Rack.model_validate_json(text)
        except (ValueError, RecursionError):
            raise BadInput(_CHANGED) from None


def is_litter(path: str) -> bool:
    """Whether a file manager or an office program left this file in the pack."""
    return bool(LITTER.search(path))


def checksum_lines(files: Mapping[str, str]) -> bytes:
    """Lines for `sha256sum -c`. No path in a pack has a backslash or a line break, which it would escape."""
    return "".join(f"{sha256}  {name}\n" for name, sha256 in files.items()).encode()


def sha256_of(path: Path) -> str:
    """The file's SHA-256, or "" for a link or anything else that is not a regular file."""
    if path.is_symlink() or not path.is_file():
        return ""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Copy the pack again.") from error
