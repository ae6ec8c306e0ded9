"""Recognises our labels as a scanner types them when it and the laptop have different keyboard layouts.

A scanner sends key positions, and the laptop turns them into characters. What is worked out here only names
the fault. It never stands in for the scan.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from string import ascii_uppercase, digits
from typing import NamedTuple

from fieldkit.common import codes
from fieldkit.common.errors import BadInput
from fieldkit.rules.records.ids import CABLE, CODE_LENGTH, PORT, PREFIX, RACK, SIGNOFF, id_in
from fieldkit.rules.records.keyboard_tables import LAYOUTS

_USED = digits + ascii_uppercase
_KINDS = RACK + CABLE + SIGNOFF + PORT
_LONG = "FK"  # begins a transit sheet, a request or an approval, which carry a checksum
_LONG_LENGTHS = range(30, 2000)
FACTORY = "US"  # as nearly every scanner is delivered
_SHIFT_LOCK = ("German", "French", "Belgian")  # on Windows, their Caps Lock shifts the row of digits too
_NAMED = 3


class Mismatch(NamedTuple):
    """The layouts of a scanner and a laptop."""

    scanner: str
    laptop: str
    caps_lock: bool = False


class _Typing(NamedTuple):
    """One way in which labels come out, and the mismatches that cause it."""

    prefix: str
    meant: dict[str, str]  # by the character that arrives, in lower case
    causes: list[Mismatch]

    def undo(self, lower: str) -> str:
        return "".join(self.meant.get(character, "?") for character in lower)


def as_typed(text: str, mismatch: Mismatch) -> str | None:
    """What arrives of a text, with a space for a lost character. None if the scanner has no key for one."""
    keys, laptop = "".join(LAYOUTS[mismatch.scanner]), LAYOUTS[mismatch.laptop]
    typed = ""
    for character in text:
        if character not in keys:
            return None
        level, key = divmod(keys.index(character), len(laptop[0]))
        typed += laptop[1 - level if mismatch.caps_lock and level < 2 else level][key]
    return typed


def mismatches() -> Iterator[Mismatch]:
    for scanner in LAYOUTS:
        yield from (Mismatch(scanner, laptop) for laptop in LAYOUTS if laptop != scanner)
        yield from (Mismatch(scanner, laptop, caps_lock=True) for laptop in _SHIFT_LOCK)


def _lower(text: str) -> str:
    return "".join(character.lower()[0] for character in text)


@cache
def _typings() -> list[_Typing]:
    causes: dict[str, list[Mismatch]] = {}
    for mismatch in mismatches():
        if typed := as_typed(PREFIX + _USED, mismatch):
            causes.setdefault(_lower(typed), []).append(mismatch)
    causes.pop(_lower(PREFIX + _USED), None)  # such as US and UK, which agree on all that labels use
    return [_Typing(typed[0], dict(zip(typed[1:], _USED, strict=True)), why) for typed, why in causes.items()]


def may_begin_label(typed: str) -> bool:
    """Whether these are the first characters of a label in a wrong layout."""
    if len(typed) < 2:
        return False
    head, short = _lower(typed[:CODE_LENGTH]), len(typed) <= CODE_LENGTH
    meant = (one.undo(head[1:]) for one in _typings() if head[0] == one.prefix)
    return any(
        "?" not in text and ((short and text[0] in _KINDS) or text.startswith(_LONG)) for text in meant
    )


def wrong_layout(typed: str, known: Callable[[str], bool]) -> str:
    """The cause and the cure if this is a label in a wrong layout, or else "".

    Swapping Y and Z gives another well-formed code, so only an ID that is `known` is believed.
    """
    typed = typed.strip()
    if len(typed) in _LONG_LENGTHS:
        return _of_long_code(typed)
    if len(typed) not in (CODE_LENGTH - 1, CODE_LENGTH):  # a `$` that needs AltGr or a dead key gets lost
        return ""
    lower, own = _lower(typed), id_in(typed)
    prefix, body = lower[: 1 - CODE_LENGTH], lower[1 - CODE_LENGTH :]
    found: dict[str, list[Mismatch]] = {}
    for one in _typings():
        meant = id_in(one.undo(body))
        if meant and meant != own and prefix in ("", one.prefix):
            found.setdefault(meant, []).extend(one.causes)
    if not found or (own and known(own)):
        return ""
    causes = [cause for meant, why in found.items() if known(meant) for cause in why]
    return advice(causes) if causes else ""


def _of_long_code(typed: str) -> str:
    if _is_whole(codes.tidy(typed)):
        return ""
    lower, causes = _lower(typed), []
    for one in _typings():
        body = lower.removeprefix(one.prefix)
        if one.undo(body[:2]) == _LONG and _is_whole(one.undo(body)):
            causes += one.causes
    return advice(causes) if causes else ""


def _is_whole(code: str) -> bool:
    try:
        return bool(codes.decode(code[:3], code, "a code"))
    except BadInput:
        return False


def advice(causes: list[Mismatch]) -> str:
    """Name the likeliest of these mismatches, and the cure."""
    plain = [cause for cause in causes if not cause.caps_lock]
    locked = [cause.laptop for cause in causes if cause.caps_lock and cause.scanner == cause.laptop]
    laptops = [cause.laptop for cause in plain if cause.scanner == FACTORY]
    scanners = [cause.scanner for cause in plain if cause.laptop == FACTORY]
    if locked and not laptops:
        return (
            f"Caps Lock is on, and changes a scan in the {_either(locked)} keyboard layout. "
            "Switch it off, and scan again."
        )
    pairs = []
    if laptops:
        pairs.append(f"the scanner is set to {FACTORY} and the laptop to {_either(laptops)}")
    if scanners:
        pairs.append(f"the scanner is set to {_either(scanners)} and the laptop to {FACTORY}")
    if not pairs:
        order = list(LAYOUTS)
        scanner = min((cause.scanner for cause in causes), key=order.index)
        fitting = [cause for cause in causes if cause.scanner == scanner]
        lock = ", with Caps Lock on" if all(cause.caps_lock for cause in fitting) else ""
        laptop = _either(cause.laptop for cause in fitting)
        pairs.append(f"the scanner is set to {scanner} and the laptop to {laptop}{lock}")
    elif len(pairs) == 2 and _either(laptops) == _either(scanners):
        pairs[1] = "the reverse"
    return (
        f"Wrong keyboard layout: it reads as if {', or '.join(pairs)}. "
        "Set the scanner to the laptop's layout with the keyboard country barcode in its manual, "
        "or switch the laptop to the scanner's (Windows key and Space). "
        f"{'Switch Caps Lock off. ' if locked or not plain else ''}Then scan again."
    )


def _either(names: Iterable[str]) -> str:
    *others, last = sorted(set(names), key=list(LAYOUTS).index)[:_NAMED]
    return f"{', '.join(others)} or {last}" if others else last
