"""Writes fieldkit/rules/records/keyboard_tables.py from xkeyboard-config, as libxkbcommon compiles it.

On Debian: apt-get install xkb-data libxkbcommon0, then run python packaging/keyboards.py.
"""

import ctypes
from ctypes import c_char_p, c_int, c_uint32, c_void_p
from pathlib import Path

# The commonest come first, since a message names the first few that fit.
LAYOUTS = {
    "US": "us", "UK": "gb", "German": "de", "French": "fr", "Swiss": "ch", "Spanish": "es",
    "Swedish/Finnish": "se", "Norwegian": "no", "Danish": "dk", "Russian": "ru", "Italian": "it",
    "Belgian": "be", "Portuguese": "pt", "Czech": "cz", "Hungarian": "hu", "Turkish": "tr",
    "Ukrainian": "ua",
}  # fmt: skip
_ROWS = {"AE": 12, "AD": 12, "AC": 11, "AB": 10}
KEYS = ["TLDE", *(f"{row}{n + 1:02}" for row, count in _ROWS.items() for n in range(count)), "BKSL"]
# What a dead key leaves in front of a letter that takes no accent.
_DEAD = {0xFE50: "`", 0xFE51: "\xb4", 0xFE52: "^", 0xFE53: "~", 0xFE57: "\xa8"}
_HEAD = '''"""What each key types in each layout: alone, with Shift and with AltGr. A space is no character.

Written by packaging/keyboards.py from xkeyboard-config (MIT licence). Do not edit.
"""

'''


def library() -> ctypes.CDLL:
    xkb = ctypes.CDLL("libxkbcommon.so.0")
    xkb.xkb_context_new.restype = xkb.xkb_keymap_new_from_names.restype = c_void_p
    xkb.xkb_state_new.restype = c_void_p
    return xkb


def keymap(xkb: ctypes.CDLL, layout: str) -> c_void_p:
    names = (c_char_p * 5)(b"evdev", b"pc105", layout.encode(), b"", b"")
    return c_void_p(xkb.xkb_keymap_new_from_names(c_void_p(xkb.xkb_context_new(0)), names, 0))


def levels(xkb: ctypes.CDLL, layout: str) -> tuple[str, ...]:
    compiled = keymap(xkb, layout)

    def typed(key: str, level: int) -> str:
        symbols, code = ctypes.POINTER(c_uint32)(), xkb.xkb_keymap_key_by_name(compiled, key.encode())
        if not xkb.xkb_keymap_key_get_syms_by_level(compiled, code, 0, c_int(level), ctypes.byref(symbols)):
            return " "
        character = _DEAD.get(symbols[0]) or chr(xkb.xkb_keysym_to_utf32(symbols[0]))
        return character if character.isprintable() else " "

    return tuple("".join(typed(key, level) for key in KEYS) for level in range(3))


if __name__ == "__main__":
    tables = {name: levels(library(), layout) for name, layout in LAYOUTS.items()}
    path = Path(__file__).parent.parent / "fieldkit/rules/records/keyboard_tables.py"
    path.write_text(f"{_HEAD}LAYOUTS = {tables!r}\n", encoding="utf-8")
