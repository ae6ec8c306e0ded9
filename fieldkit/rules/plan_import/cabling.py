"""A cable's values from text, and what its medium tells about it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any

from fieldkit.common.errors import BadInput
from fieldkit.common.user_input import MAX_TEXT
from fieldkit.rules.model.plan import Cable, CableKind, End, polarity_in
from fieldkit.rules.records.ids import fold

MOST_FIBRES = 288
# Each number's unit, its largest value, and whether it is whole.
NUMBERS = {
    "length_m": ("m", 100_000, False),
    "new_length_m": ("m", 100_000, False),
    "diameter_mm": ("mm", 200, False),
    "budget_db": ("dB", 100, False),
    "fibres": ("", MOST_FIBRES, True),
    "pairs": ("", 20, True),
}
_WAVELENGTHS = range(600, 1701)
_SINGLE_MODE = r"smf|single.?mode|os[12]"
# An active optical cable is sealed into its plugs. With no connector to test, it is treated as copper.
_KINDS = {
    CableKind.COPPER: r"copper|cu|cat ?\d\w*|dac|aoc|aec|acc|active optical|"
    r"twinax|coax\w*|rj.?45|[usf]tp|usb|nvlink",
    CableKind.COOLANT: r"coolant|hose|water|liquid",
    CableKind.POWER: r"power\w*|whip|c1[34]|c19|c20|iec.?60309",
    CableKind.FIBRE: rf"fib(?:re|er)s?|optical|mpo\d*|mtp\d*|mmf|multi.?mode|om[1-5]|lc|trunk|{_SINGLE_MODE}",
}
_POWER_END = re.compile(r"(?i)^psu|^outlet|power.?(port|outlet|feed)")


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(rf"(?<![a-z0-9])(?:{pattern})(?![a-z0-9])", fold(text)))


@lru_cache(maxsize=1024)
@lru_cache(maxsize=1024)
def kind_in(text: str) -> CableKind | None:
    """The kind of cable that a text such as "OM4" or "C19" implies."""
    return next((kind for kind, pattern in _KINDS.items() if _has(pattern, text)), None)


def kind_of_ends(*texts: str) -> CableKind | None:
    """The kind of cable that port names imply. Only power is recognised."""
    return CableKind.POWER if any(map(_POWER_END.search, texts)) else None


@lru_cache(maxsize=1024)
def implied_by(medium: str) -> Mapping[str, Any]:
    """The values that hold for this medium unless the plan says otherwise."""
    implied: dict[str, Any] = {}
    if count := re.search(r"(?:mpo|mtp)\W?(8|12|16|24|32)(?!\d)", fold(medium)):
        implied["fibres"] = int(count[1])
    elif _has("lc|duplex", medium) and not _has(r"mpo\d*|mtp\d*", medium):
        implied["fibres"] = 2
    if _has(_SINGLE_MODE, medium):
        implied["wavelengths_nm"] = (1310,)
    return implied


def checked_number(name: str, value: Decimal) -> Decimal | int:
    """Check one of `NUMBERS` against its range."""
    _, most, whole = NUMBERS[name]
    if not 0 < value <= most or (whole and value % 1):
        raise BadInput(
            f"{value} must be {'a whole number' if whole else 'a number'} above 0, at most {most}."
        )
    return int(value) if whole else value


def from_text(name: str, text: str) -> Any:
    """Parse a cable's field, other than its ends and `NUMBERS`."""
    if name == "kind":
        if not (kind := kind_in(text)):
            raise BadInput(f"{text[:40]!r} is no kind of cable. Use {', '.join(CableKind)}.")
        return kind
    if name == "unused":
        return () if fold(text) in ("none", "0") else _whole_numbers(text, range(1, MOST_FIBRES + 1), "5-8")
    if name == "wavelengths_nm":
        return _whole_numbers(re.sub("(?i)nm", "", text), _WAVELENGTHS, "850 1300", spans=False)
    if name == "polarity":
        return polarity_in(text) or short(text)
    return short(text)


def short(text: str) -> str:
    """Collapse white space, and refuse text that is too long."""
    if len(text) > MAX_TEXT:
        raise BadInput(f"{text[:20]!r}… is longer than {MAX_TEXT} characters. Shorten it.")
    return " ".join(text.split())


def _whole_numbers(text: str, allowed: range, example: str, *, spans: bool = True) -> tuple[int, ...]:
    found: set[int] = set()
    for part in re.split(r"[\s,;/+&]+", re.sub(r"\s*[-–]\s*", "-", short(text))):
        span = re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", part)
        first, last = (int(span[1]), int(span[2] or span[1])) if span else (0, 0)
        if first not in allowed or last not in allowed or last < first or (last > first and not spans):
            raise BadInput(
                f"{text[:40]!r} is not a list from {allowed[0]} to {allowed[-1]}. Write it like {example}."
            )
        found.update(range(first, last + 1))
    return tuple(sorted(found))


def check_cable(cable: Cable) -> None:
    """Refuse a cable whose ends or unused fibres make no sense."""
    for side, end in (("from", cable.a), ("to", cable.b)):
        if not (end.rack or end.device):
            raise BadInput(f"The cable has no {side}_device or {side}_rack. Give one of them.")
    if cable.a.port and end_key(cable.a) == end_key(cable.b):
        raise BadInput(f"Both ends are {cable.a}. Correct one of them.")
    if cable.kind is CableKind.FIBRE and cable.unused:
        if max(cable.unused) > cable.fibres:
            raise BadInput(f"Fibre {max(cable.unused)} is unused, but there are {cable.fibres}. Correct one.")
        if len(cable.unused) == cable.fibres:
            raise BadInput("Every fibre is unused, so nothing would be tested. Remove the cable instead.")


@lru_cache(maxsize=65_536)
def _part(text: str) -> str:
    # NetBox joins several terminations with commas, in no fixed order.
    return ",".join(sorted(part.strip() for part in fold(text).split(",")))


@lru_cache(maxsize=1024)
def end_key(end: End, *, unit: bool = True) -> str:
    """A key that is equal for two spellings of one end."""
    height = re.sub(r"^r?u? ?0*(?=\d)", "", _part(end.unit)) if end.unit and (unit or not end.device) else ""
    return "\x1f".join((_part(end.rack), height, _part(end.device), _part(end.port)))


def reused_ports(cables: Iterable[Cable], *, new: bool = False) -> Iterator[tuple[End, list[Cable]]]:
    """Each port that several cables are plugged into, now or after the move."""
    users: dict[str, tuple[End, list[Cable]]] = {}
    for cable in cables:
        for end in cable.new_ends if new else (cable.a, cable.b):
            if end.port:
                users.setdefault(end_key(end, unit=False), (end, []))[1].append(cable)
    return (found for found in users.values() if len(found[1]) > 1)
