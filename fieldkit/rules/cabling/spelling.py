"""The usual spellings of devices, ports and GUIDs.

A port has one or more keys, each a style and a place in that style. Two spellings name one port if they
share a key. They can be told apart only if they share a style.
"""

import re
from functools import lru_cache

from fieldkit.rules.cabling.links import Role
from fieldkit.rules.records.ids import fold

Keys = tuple[tuple[str, str], ...]

_ADAPTER = re.compile(r"(?:mlx\d_|(hca)[-_ ]?)(\d{1,4})(?:(?:[/:]| port | p| )(\d{1,2}))?")
_NUMBERED = re.compile(r"(.+?)/(\d{1,2})")
_PORT = re.compile(r"([a-z]*)[-_ #]?(\d.*)")
_BETWEEN_BYTES = re.compile(r"[:.-](?<=[0-9a-f]{2}.)")
_GUID = re.compile(r"(?:0x([0-9a-f]{1,16})|(?:[hs]-)?([0-9a-f]{16}|[0-9a-f]{12}))")
_FAMILIES = {
    "": ("port",),
    "ethernet": ("e", "et", "eth"),
    "management": ("ma", "mgmt"),
    "gigabitethernet": ("gi", "gig", "ge"),
    "tengigabitethernet": ("te", "tengige"),
    "twentyfivegige": ("twe",),
    "fortygigabitethernet": ("fo", "fortygige"),
    "hundredgigabitethernet": ("hu", "hundredgige"),
    "fourhundredgige": ("fh", "fou"),
}
_FAMILY = {short: full for full, shorts in _FAMILIES.items() for short in shorts}
_BARE = ("", "p")
_ON_THE_FACE = {"swp", "xe", *_FAMILIES} - {"management"}
_INFINIBAND = (*_BARE, "ib", "sw", "swp", "osfp", "ethernet")


def guid_in(text: str) -> str:
    """A GUID or MAC as bare digits, or empty if the text is neither. Some tools drop leading zeros."""
    found = _GUID.fullmatch(_BETWEEN_BYTES.sub("", text.strip().lower()))
    return (found[1].zfill(16) if found[1] else found[2]) if found else ""


@lru_cache(maxsize=1 << 17)
def device_key(name: str) -> str:
    """A device's name without its domain. An IP address stays whole."""
    name = (name.lower().strip() if name.isascii() else fold(name)).replace("_", "-").replace(" ", "-")
    return name if name.replace(".", "").isdigit() else name.partition(".")[0]


def other_domain(one: str, other: str) -> bool:
    """Whether two names with one key are in different domains."""
    first, second = (f"{name.lower().partition('.')[2].strip('.')}." for name in (one, other))
    return "." not in (first, second) and not (first.startswith(second) or second.startswith(first))


def is_adapter(text: str) -> bool:
    return bool(_ADAPTER.fullmatch(fold(text)))


@lru_cache(maxsize=4096)
def planned_keys(text: str) -> Keys:
    """Every port that a plan's spelling could mean."""
    text = fold(text)
    family, place = _split(text)
    keys = [*_adapter_keys(text)]
    if _ADAPTER.fullmatch(text):
        return tuple(keys)
    keys.append((f"lldp {family}", place))
    if family in (*_BARE, "swp"):
        keys.append((f"face {place.count('/')}", place))
    if family in _ON_THE_FACE:
        keys.append((f"bare {place.count('/')}", place))
    if family in _BARE and place.isdigit():
        keys.append(("only adapter", place))
    if family in _INFINIBAND and (number := _switch_port(place, family)):
        keys.append(("switch", str(number)))
    return tuple(keys)


@lru_cache(maxsize=4096)
def found_keys(role: Role, name: str, only_adapter: bool = False) -> Keys:
    """The keys of a port in a dump. A bare number can name a host's port only if it has one adapter."""
    text = fold(name)
    if role is Role.SWITCH:
        return (("switch", text),)
    if role is Role.NAMED:
        return tuple(key for key in planned_keys(text) if key[0] != "switch")
    if role is Role.ADAPTER:
        number = [("only adapter", text.rpartition("/")[2])] if only_adapter else []
        return (*(() if text.isdigit() else _adapter_keys(text)), *number)
    if not text:
        return ()
    family, place = _split(text)
    keys = [(f"lldp {family}", place)]
    if not family:
        keys.append((f"bare {place.count('/')}", place))
    if family in _ON_THE_FACE and not re.fullmatch(r"eth\d+", name):  # Linux's eth0 is not on the face
        keys.append((f"face {place.count('/')}", place))
    return tuple(keys)


def _adapter_keys(text: str) -> Keys:
    if found := _ADAPTER.fullmatch(text):
        # HCA-n is usually mlx5_(n-1). Each key below has a style of its own, so that this can show two
        # spellings to agree, and never to differ.
        place = f"{int(found[2]) - bool(found[1])}/{int(found[3] or 1)}"
        return ("hca" if found[1] else "mlx", place), (f"adapter {place}", "")
    found = _NUMBERED.fullmatch(text)
    name, number = found.groups() if found else (text, "1")
    return ((f"adapter {_split(name)[0]}", f"{name}/{number}"),) if name[:1].isalpha() else ()


def _split(text: str) -> tuple[str, str]:
    """A port's family of names, and its place without leading zeros or Junos's unit 0."""
    if not (found := _PORT.fullmatch(text)):
        return text, ""
    place = re.sub(r"(?<!\d)0+(?=\d)", "", found[2].removesuffix(".0"))
    return _FAMILY.get(found[1], found[1]), place


def _switch_port(place: str, family: str) -> int:
    """The plain number of a port such as 31, 1/31, or Quantum-2's 1/16/1 and sw16p1: two to a cage."""
    if not re.fullmatch(r"\d{1,3}([/p]\d{1,3}){0,2}", place):
        return 0
    match [int(part) for part in re.split("[/p]", place)]:
        case [number]:
            return 0 if family == "osfp" else number
        case [1, number]:
            return number
        case [cage, (1 | 2) as half] | [1, cage, (1 | 2) as half] if cage:
            return 2 * (cage - 1) + half
    return 0
