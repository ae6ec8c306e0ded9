"""A scanner and a laptop, with key events that go through libxkbcommon's own state machine."""

import ctypes
import runpy
from functools import cache
from pathlib import Path

import pytest

_TOOL = runpy.run_path(str(Path(__file__).parent.parent / "packaging/keyboards.py"))
_LEVELS = (0, 1, 128)  # the masks of no modifier, Shift and AltGr
_CAPS_LOCK = 2


@cache
def _keyboard(name):
    """Gives what a key types with these modifiers. A dead key types nothing."""
    try:
        xkb = _TOOL["library"]()
    except OSError:
        pytest.skip("libxkbcommon is not installed")
    keymap = _TOOL["keymap"](xkb, _TOOL["LAYOUTS"][name])
    state = ctypes.c_void_p(xkb.xkb_state_new(keymap))

    @cache
    def press(key, held, locked=0):
        xkb.xkb_state_update_mask(state, held, 0, locked, 0, 0, 0)
        point = xkb.xkb_state_key_get_utf32(state, xkb.xkb_keymap_key_by_name(keymap, key.encode()))
        return chr(point) if point else ""

    return press


@cache
def _keys(name):
    press = _keyboard(name)
    return {press(key, held): (key, held) for held in reversed(_LEVELS) for key in reversed(_TOOL["KEYS"])}


def through_xkb(text, scanner, laptop, *, caps_lock=False):
    """What arrives of a barcode. None if the scanner's layout has no key for one of its characters."""
    keys, press = _keys(scanner), _keyboard(laptop)
    if not keys.keys() >= set(text):
        return None
    return "".join(press(*keys[character], _CAPS_LOCK * caps_lock) for character in text)
