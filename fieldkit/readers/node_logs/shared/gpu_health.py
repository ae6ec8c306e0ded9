"""The fields that can show a GPU's fault, in every form of nvidia-smi and in DCGM.

A field is matched by its words, after those of its headings, since the forms spell one field alike.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from fieldkit.readers.node_logs.shared.values import whole

NO_READING = re.compile(r"ERR!|GPU is lost|requires reset|Unknown Error")
HOT_MEMORY_C = 95
MOST_UNREAD = 20

_HEALTH = re.compile(
    r"\b(ecc|error|fault|fail|fatal|(un)?health|(un)?repair|retire|remap|fabric|reset|recover|violation"
    r"|degrad|corrupt|throttl|slowdown|clocks? event|temperature|replay|xid)"
)
_HARMLESS = re.compile(
    # Corrected errors, spare rows, and the parts of a lifetime total.
    r"\b(correct(able|ed)|corr|sbe|single bit|histogram|rows avail|sram sources|pagelist|unc inactive)\b"
    r"|aggregate double bit"
    # Clocks that are held down by a setting, the power limit or want of work.
    r"|\b(idle|power cap(ping)?|sync boost|clocks? setting|display clocks?|reasons supported)\b"
    r"|\b(power|board limit|low util|reliability|(app|base) clocks) violation"
    # Settings and names.
    r"|\becc (mode|object|current|pending|inforom)|inforom ecc|fabric guid|clique ?id|cluster ?uuid"
    r"|\b(slowdown|shutdown) temp$|\bnvlink\b.*\b(fec|ber)\b"
)
_BENIGN = re.compile(
    r"0+(\.0+)?( ?[a-z%()]{1,8})?|0x0+|-?|no|false|none|n/a|not active|not supported|healthy|success|ok|valid"
    r"|connected|insufficient permissions|.*deprecated"
)
_KNOWN_REASON = re.compile(r"\b(hw|[hs]w thermal|hw power brake) slowdown$")
_KNOWN_BITS = 0x1FF
_DEGREES = re.compile(r"-?\d{1,3} ?c?")

# Each field's pattern, how it is judged, and its title. The first match counts.
_FIELDS = (
    (r"channel repair pending", "repair", "a memory channel repair is pending"),
    (r"tpc repair pending", "repair", "a TPC repair is pending"),
    (r"(remapped rows?|row remap) pending$", "repair", "a row remap is pending"),
    (r"(remapped rows?|row remap|remapping) fail(ure|ed)", "repair", "a row remap has failed"),
    (r"pending (page )?(blacklist|retire)|retired.* pending$", "repair", "a page retirement is pending"),
    (r"unrepairable memory", "repair", "its memory cannot be repaired"),
    (r"sram threshold ?exceeded|threshold srm", "repair", "its SRAM error threshold is exceeded"),
    (r"reset required|drain and reset|recovery action", "repair", "the driver asks for a reset"),
    (r"route recovery", "fabric", "Route Recovery in progress"),
    (r"route unhealthy", "fabric", "Route Unhealthy"),
    (r"access timeout recovery", "fabric", "Access Timeout Recovery"),
    (r"incorrect configuration", "cause", "Incorrect Configuration"),
    (r"partition assigned|inforom config valid|c2c link status", "true", ""),
    (r"inforom checksum validation", "other", ""),
    (r"fabric manager status", "manager", ""),
    (r"fabric health mask", "fabric mask", ""),
    (r"reasons active$|clocks? (event|throttle) reasons$", "mask", ""),
    (r"(counters.*|reason) hw therm", "slowed", "HW Thermal Slowdown"),
    # Sound GPUs gather a little of this before any load, so only its growth counts.
    (r"(counters.*|reason) sw therm|thermal violation", "slowing", "Thermal slowdown"),
    (r"counters.* power brak|reason hw power brake", "slowed", "HW Power Brake Slowdown"),
    (r"^tviol$", "slowdown", "Thermal slowdown"),
    (r"(histogram|rows avail) none$", "wear", "memory banks with no spare row"),
    (r"remapped rows? unc\w*( error)?$|uncorrectable remapped", "wear", "rows remapped after ECC errors"),
    (r"retired.* (double bit|dbe)(?!.*pagelist)", "wear", "pages retired for uncorrectable errors"),
    (r"replay (number )?rollover", "wear", "PCIe replay rollovers"),
    (r"nvlink(?!.*\b(fec|ber)\b).* (errors?|recovery|discards)\b", "link", "NVLink errors"),
    (r"replays since reset|replay counter", "replays", "PCIe replays"),
    (r"\bvolatile.* (uncorrectable|double bit)|uncorrected volatile|dbe vol", "ecc", ""),
    (r"aggregate [sd]ram uncorrectable|uncorrected aggregate|dbe agg", "lifetime_ecc", ""),
    (r"memory (current )?temp$|temperature memory$", "memory", ""),
    (r"pcie (max link width|link width max)", "max_width", ""),
    (r"pcie link width", "width", ""),
)  # fmt: skip


class _Field(NamedTuple):
    words: str
    kind: str
    title: str = ""


@lru_cache(maxsize=4096)
def _field(name: str) -> _Field:
    words = " ".join(re.findall(r"[a-z0-9]+", name[:300].lower()))
    for pattern, kind, title in _FIELDS:
        if re.search(pattern, words):
            return _Field(words, kind, title)
    return _Field(words, "other" if _HEALTH.search(words) and not _HARMLESS.search(words) else "")


def bears_on_health(name: str) -> bool:
    """Whether a field or heading with this name could show a fault."""
    return bool(_field(name).kind)


def is_benign(value: str) -> bool:
    """Whether a value shows no fault, whatever its field."""
    return bool(_BENIGN.fullmatch(value.strip("[] ").lower()))


def health(fields: Iterable[tuple[str, Sequence[str]]]) -> dict[str, Any]:
    """Sort one GPU's fields into faults, `history` and `unread`. Each has one value, or a series."""
    found: dict[str, Any] = {}
    for name, values in fields:
        if (field := _field(name)).kind:
            for key, finding in _findings(name, field, values):
                merge(found, {key: finding if isinstance(finding, int) else [finding]})
    width, best = found.pop("width", 0), found.pop("max_width", 0)
    if 0 < width < best:
        merge(found, {"faults": [f"its PCIe link fell to x{width}, from x{best}"]})
    if flags := found.pop("fabric", None):
        found["fabric_health"] = " and ".join(flags)
    return found


def merge(facts: dict[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    """Add findings to a GPU's entry. Lists are joined, and the larger count is kept."""
    for key, value in more.items():
        if isinstance(value, list):
            facts[key] = list(dict.fromkeys([*facts.get(key, ()), *value]))[:MOST_UNREAD]
        else:
            facts[key] = max(value, facts.get(key, 0)) if isinstance(value, int) else value
    return facts


def unread(name: str, value: str) -> str:
    """A field that is not understood, as a message names it."""
    return f"{name[-80:]} = {value[:40]}"


def _findings(name: str, field: _Field, values: Sequence[str]) -> Iterable[tuple[str, str | int]]:
    distinct = dict.fromkeys(values)
    if field.kind in _COUNTED:
        numbers = {value: whole(value) for value in distinct}
        if counts := [count for value in values if (count := numbers[value]) is not None]:
            yield from _from_counts(field, counts)
        distinct = {value: None for value in distinct if numbers[value] is None}
    for value in distinct:
        word = value.strip("[] ").lower()
        raised = word in ("yes", "true") or bool(whole(word))
        if field.kind == "true" and word in ("0", "no", "false"):
            yield "unread", unread(name, value)
        elif is_benign(value) or _is_expected(field, word):
            continue
        elif field.kind == "repair" and NO_READING.search(value):
            yield "errors", name[-60:]
        elif raised and field.kind in _FLAGS:
            yield _FLAGS[field.kind], field.title
        elif field.kind == "cause" and len(word) > len("none") and not NO_READING.search(value):
            yield "fabric", f"{field.title} ({value[:40]})"
        else:
            yield "unread", unread(name, value)


_FLAGS = {"repair": "repairs", "fabric": "fabric", "cause": "fabric", "slowdown": "slowdowns"}
_COUNTED = (
    "slowed",
    "slowing",
    "wear",
    "link",
    "replays",
    "ecc",
    "lifetime_ecc",
    "memory",
    "width",
    "max_width",
)


def _is_expected(field: _Field, word: str) -> bool:
    """Whether a value that is not plainly benign is normal for this field, or is judged elsewhere."""
    number = int(word, 0) if re.fullmatch(r"0x[0-9a-f]{1,16}|[1-9]\d{0,19}", word) else None
    match field.kind:
        case "true":
            return word in ("1", "yes", "true")
        case "mask":
            return number is not None and number <= _KNOWN_BITS
        case "manager":
            return number == 3  # DCGM's code for success
        case "fabric mask":
            # Four flags of two bits, where 1 is a fault, then the configuration, where 1 is none.
            return (
                number is not None
                and all(number >> shift & 3 != 1 for shift in (0, 2, 4, 6))
                and number >> 8 & 15 <= 1
            )
    if word == "active":
        return bool(_KNOWN_REASON.search(field.words))
    return "temperature" in field.words and bool(_DEGREES.fullmatch(word))


def _from_counts(field: _Field, counts: Sequence[int]) -> Iterable[tuple[str, str | int]]:
    """Counters are cumulative, so growth in a series is a fault and a steady count is at most history."""
    most = max(counts)
    grown = sum(later - earlier for earlier, later in pairwise(counts) if later > earlier)
    match field.kind:
        case "width":
            yield "width", min(counts)
        case "ecc" | "lifetime_ecc" | "max_width" if most:
            yield field.kind, most
            if grown and field.kind == "lifetime_ecc":
                yield "ecc", grown
        case "memory" if most > HOT_MEMORY_C:
            yield "history", f"its memory reached {most} °C"
        case "slowed" | "slowing" if grown:
            yield "slowdowns", field.title
        case "slowed" if most:
            yield "history", f"{field.title} at some time since the driver loaded"
        case "wear" | "link" if grown:
            yield "faults", f"{field.title} grew by {grown}"
        case "wear" if most:
            yield "history", f"{field.title}: {most}"
        case "replays" if grown:
            yield "history", f"{field.title} grew by {grown}"
