"""A code as QRs: rows for a terminal, or a picture to send."""

from pathlib import Path

from fieldkit.actions.project import saving
from fieldkit.common import codes
from fieldkit.common.errors import BadInput
from fieldkit.writers import qr_code

_MOST_IN_ONE = 600  # characters; a denser QR does not survive a messenger's recompression
_MOST_ON_SCREEN = 12


def on_screen(code: str, columns: int, rows: int) -> list[list[str]]:
    """The rows of each QR that the code takes at this size. Empty if that is too many to photograph."""
    parts = codes.split(code, min(qr_code.capacity(columns, rows), _MOST_IN_ONE))
    return [qr_code.blocks(part) for part in parts] if len(parts) <= _MOST_ON_SCREEN else []


def check(out: Path, *, force: bool = False) -> None:
    if out.suffix.lower() not in (".png", ".txt"):
        raise BadInput(f"A code is saved as a QR in a .png, or as text in a .txt. Rename {out}.")
    saving.check(out, force=force)


def save(code: str, out: Path, *, force: bool = False) -> None:
    """Save a code as a picture or as text, by the file's ending."""
    check(out, force=True)
    if out.suffix.lower() == ".txt":
        return saving.save(out, f"{code}\n".encode(), force=force)
    if not (parts := codes.split(code, _MOST_IN_ONE)):
        raise BadInput("That code is too long for a picture. Save it as a .txt, or sync.")
    return saving.save(out, qr_code.png(parts), force=force)
