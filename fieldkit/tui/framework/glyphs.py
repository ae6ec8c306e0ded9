"""Stand-ins for the symbols that the old Windows console draws as empty boxes.

That console borrows no glyph from another font. SAFE has the symbols that are both in Microsoft's Windows
Glyph List 4 and on the screen of code page 437, which console fonts were made for. Each stand-in is one
cell wide, so no layout moves. Letters are never replaced.
"""

import unicodedata

_LIGHT = dict(
    zip(("lr", "du", "dr", "dl", "ru", "lu", "dru", "dlu", "dlr", "lru", "dlru"), "─│┌┐└┘├┤┬┴┼", strict=True)
)
_DOUBLE = dict(zip(_LIGHT, "═║╔╗╚╝╠╣╦╩╬", strict=True))
_SIDES = {"UP": "u", "DOWN": "d", "LEFT": "l", "RIGHT": "r", "HORIZONTAL": "lr", "VERTICAL": "du"}
BLOCKS = "▀▄█▌▐░▒▓"
SAFE = frozenset((*_LIGHT.values(), *map(chr, range(0x2550, 0x256D)), *BLOCKS, *"←↑→↓↔↕∙√∞≈≡≤≥■▬▲►▼◄○◘◙"))


def _line(glyph: str) -> str:
    """Heavy lines become double ones, so that large digits still stand out."""
    words = unicodedata.name(glyph).split()
    sides = "".join(sorted({side for word in words for side in _SIDES.get(word, "")}))
    if "DASH" in words:  # a plot's limits must not look like its axes
        return "-" if sides == "lr" else ":"
    sides = {"l": "lr", "r": "lr", "u": "du", "d": "du"}.get(sides, sides)
    return (_DOUBLE if "HEAVY" in words else _LIGHT)[sides]


def _dots(dots: int) -> str:
    """A plot's braille cell as half blocks. No dot is dropped, so no dip is hidden."""
    return " ▀▄█"[bool(dots & 0b00011011) + 2 * bool(dots & 0b11100100)]


def stand_ins() -> dict[int, str]:
    """A table for `str.translate`."""
    table = str.maketrans("╱╲╳▁▂▃▅▆▇▉▊▋▍▎▏▔▕▖▗▘▝▙▟▛▜▚▞", "/\\X_▄▄▄▄██▌▌▌▌│¯│▄▄▀▀▄▄▀▀▒▒")
    table |= str.maketrans("✓✔✗✘✖●□▶◀⚠", "√√xxx■○►◄!")
    found = {code: chr(other) for code, other in table.items()}
    found |= {code: _line(chr(code)) for code in range(0x2500, 0x2580) if code not in found}
    found |= {0x2800 + dots: _dots(dots) for dots in range(256)}
    return {code: other for code, other in found.items() if chr(code) not in SAFE}
