"""A cable's type, and what each of its ends is plugged into, in NetBox's terms."""

import re

from fieldkit.rules.model.own_fields import Fields, field_called
from fieldkit.rules.model.plan import Cable, CableKind, End
from fieldkit.rules.records.ids import fold

FEED, _OUTLET, _INLET = "powerfeed", "poweroutlet", "powerport"
_POWER = (FEED, _OUTLET, _INLET)
_SIGNAL = ("interface", "frontport", "rearport", "consoleport", "consoleserverport")
_TYPES = {
    r"\baoc\b|active optical": "aoc",
    r"(?=.*\bactive\b).*(\bdac\b|direct attach)|\ba[ec]c\b": "dac-active",
    r"\bdac\b|direct attach": "dac-passive",
    **{rf"om ?{n}(?!\d)": f"mmf-om{n}" for n in range(1, 6)},
    **{rf"os ?{n}(?!\d)": f"smf-os{n}" for n in (1, 2)},
    **{rf"cat\W?{n}(?![a-z\d])": f"cat{n}" for n in ("3", "5", "5e", "6", "6a", "7", "7a", "8")},
    r"\bmmf\b|multi.?mode": "mmf",
    r"\bsmf\b|single.?mode": "smf",
    r"\bcoax": "coaxial",
    r"\busb\b": "usb",
}
_BUILDING = r"bus.?(way|duct)|\b(rpp|pdb|tap|feed|mains)(?![a-z])|panel|switch.?board|\bbus\b"
_TAKES = r"\b(in|inlet|input|plug|cord|whip|psu?|pwr|power.?(supply|port))(?![a-z])"
_GIVES = r"\b(out|outlet|output|socket|receptacle|breaker|circuit)(?![a-z])"


def cable_type(cable: Cable) -> str | None:
    """NetBox's name for the medium. Empty if there is none, and None if NetBox has no such type."""
    if cable.kind is CableKind.POWER:
        return "power"
    medium = _words(cable.medium)
    return next((name for pattern, name in _TYPES.items() if re.search(pattern, medium)), medium and None)


def terminations(cable: Cable, fields: Fields) -> tuple[str, str]:
    """NetBox's model for each end. The plan's own word for one comes first, then what the names suggest."""
    a, b = cable.new_ends
    given = [_given(fields, side, cable.kind) for side in (("a", "from"), ("b", "to"))]
    if cable.kind is not CableKind.POWER:
        return _signal(a, b, given)
    # Exactly one end takes power: NetBox joins a power port to an outlet or a feed, and nothing else.
    if any(given):
        a_takes = given[0] == _INLET if given[0] else given[1] != _INLET
    else:
        a_takes = _upstream(a) <= _upstream(b)
    supply, said = (b, given[1]) if a_takes else (a, given[0])
    gives = said if said in (FEED, _OUTLET) else FEED if _level(supply) == _FROM_BUILDING else _OUTLET
    return (_INLET, gives) if a_takes else (gives, _INLET)


def _words(text: str) -> str:
    return fold(text).replace("_", " ")


def _given(fields: Fields, side: tuple[str, str], kind: CableKind) -> str:
    letter, word = side
    said = field_called(fields, f"side {letter} type", f"termination {letter} type", f"{word} type")
    model = re.sub(r"^dcim|\W", "", fold(said)).replace("_", "")
    return model if model in (_POWER if kind is CableKind.POWER else _SIGNAL) else ""


_FROM_BUILDING = 3


def _level(end: End) -> int:
    """How far up the supply the device is: a load, a rack's PDU, a UPS, or the building's distribution."""
    device = _words(end.device)
    if re.search(r"pdu|shelf|bus.?bar|strip|\bats\b", device):
        return 1
    if re.search(r"\bups(?![a-z])", device):
        return 2
    return _FROM_BUILDING if re.search(_BUILDING, device) or re.search(_BUILDING, _words(end.rack)) else 0


def _upstream(end: End) -> tuple[int, int]:
    port = _words(end.port)
    return bool(re.search(_GIVES, port)) - bool(re.search(_TAKES, port)), _level(end)


def _signal(a: End, b: End, given: list[str]) -> tuple[str, str]:
    first, second = (said or _of_panel(end) for said, end in zip(given, (a, b), strict=True))
    consoles = [bool(re.match(r"(console|con\d*$|serial)", _words(end.port))) for end in (a, b)]
    if consoles[0] or first == "consoleport" or second == "consoleserverport":
        return first or "consoleport", second or "consoleserverport"
    if consoles[1] or second == "consoleport" or first == "consoleserverport":
        return first or "consoleserverport", second or "consoleport"
    return first or "interface", second or "interface"


def _of_panel(end: End) -> str:
    if not re.search(r"patch|panel|\bodf|\bpp(?![a-z])", _words(end.device)):
        return ""
    return "rearport" if "rear" in _words(end.port) else "frontport"
