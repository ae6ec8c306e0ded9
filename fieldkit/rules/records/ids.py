"""Permanent IDs, and the codes that carry them on labels."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

PREFIX = "$"
RACK, CABLE, SIGNOFF = "R", "C", "S"
PORT = "P"
PUNCH = "P"

# Crockford's base 32 fits a QR's alphanumeric mode and has no letters that look alike.
_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_LENGTH = 12
CODE_LENGTH = len(PREFIX + RACK) + _LENGTH
_DIGITS = re.compile(r"(\d+)")
_CODE = re.compile(rf"\$?([{RACK}{CABLE}{SIGNOFF}{PORT}][{_ALPHABET}]{{{_LENGTH}}})")


def fold(name: str) -> str:
    """Normalise a name's letter case, spacing and character width, for matching."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _derive(letter: str, *parts: str) -> str:
    bits = int.from_bytes(hashlib.sha256("\0".join((letter, *parts)).encode()).digest()[:8])
    return letter + "".join(_ALPHABET[bits >> 5 * place & 31] for place in range(_LENGTH))


def rack_id(project: str, name: str) -> str:
    return _derive(RACK, project, fold(name))


def cable_id(project: str, ends: Iterable[str]) -> str:
    """Derive a cable's ID from its ends, in either order."""
    return _derive(CABLE, project, *sorted(map(fold, ends)))


def port_id(project: str, rack: str, device: str, port: str) -> str:
    """Derive a port's ID from its names. The rack's position is no part of it, so it survives the move."""
    return _derive(PORT, project, fold(rack), fold(device), fold(port))


def signoff_id(record_id: str) -> str:
    return _derive(SIGNOFF, record_id)


def punch_id(record_id: str) -> str:
    """A punch item's ID. It is typed and never scanned, so it is shorter than the others."""
    return _derive(PUNCH, record_id)[:8]


def code(permanent_id: str) -> str:
    """The text of a label's QR code."""
    return PREFIX + permanent_id


def id_in(scanned: str) -> str | None:
    """Extract the permanent ID from a scanned or typed code. Case is ignored, in case Caps Lock is on."""
    found = _CODE.fullmatch(scanned.strip().upper())
    return found[1] if found else None


def natural(name: str) -> list[tuple[int, str]]:
    """A sort key that puts A2 before A10."""
    return [(len(p.lstrip("0")), p.lstrip("0")) if p.isdigit() else (0, p) for p in _DIGITS.split(fold(name))]
