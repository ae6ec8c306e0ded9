"""QR codes as rows of modules, and as one filled path on a PDF page."""

import re
from functools import cache, lru_cache

import qrcode
from reportlab.pdfgen.canvas import Canvas

QUIET = 4  # blank modules on every side
_COMPACT = re.compile(r"\$[0-9A-Z]*")  # these take the QR's alphanumeric mode


@lru_cache(maxsize=64)
def modules(payload: str) -> tuple[str, ...]:
    """Encode a QR code as rows of "1" for dark and "0" for light, without the quiet zone."""
    # Our 14 characters fit the smallest symbol at level Q, which survives a quarter being scuffed off.
    # Choosing the best mask would take three times as long.
    code = qrcode.QRCode(error_correction=qrcode.ERROR_CORRECT_Q, border=0, mask_pattern=2)
    code.add_data(payload, optimize=0)
    return tuple("".join("1" if dark else "0" for dark in row) for row in code.get_matrix())


def size(payload: str) -> int:
    """Modules along the side of a code. All labels have the same number, so theirs are not encoded here."""
    return _size_of_label(len(payload)) if _COMPACT.fullmatch(payload) else len(modules(payload))


@cache
def _size_of_label(length: int) -> int:
    return len(modules("$" * length))


def draw(canvas: Canvas, x: float, top: float, payload: str, module: float) -> None:
    """Draw a QR code in the fill colour, as one path so that no seam shows between modules."""
    bars = (
        f"{run.start()} {line} {len(run[0])} 1 re"
        for line, row in enumerate(modules(payload))
        for run in re.finditer("1+", row)
    )
    canvas.addLiteral(f"q {module:.4f} 0 0 {-module:.4f} {x:.3f} {top:.3f} cm {' '.join(bars)} f Q")
