"""Synonyms for the column headings of a plan."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

from fieldkit.common.units import UNITS
from fieldkit.rules.model.bmc import BMC_FIELDS
from fieldkit.rules.model.plan_fields import FIGURES

IGNORE, OWN = "ignore", "own"
OWN_PREFIX = "own:"  # marks a heading as the user's own, whatever it says

# Each meaning, then its spellings. Translations are those of NetBox's exports and of common sheets.
_SPELLINGS = {
    "rack": "rack, rack name, rack id, rack no, rack number, cabinet, cabinet name, cabinet id, cab, baie, "
    "bastidor, schrank, стойка, 机柜, 机柜名, 机柜名称, 所在机柜, ラック",
    "name": "name, nom, nombre, nome, имя, 名称, 名前",
    "device": "device, device name, host, hostname, node, node name, equipment, gerät, appareil, "
    "dispositivo, устройство, 设备, 设备名, 设备名称, デバイス",
    "panel": "power panel",
    "port": "port, port name, port no, port number, hca port, interface, outlet, termination, "
    "abschlusspunkt, terminaison, terminación, terminação, порт, 本端, 对端, 端口, 終端",
    "slot": "slot, tray, card",
    "unit": "u, ru, unit, rack unit, rack u, shelf u, u position, elevation, 机柜内位置",
    "position": "position, floor position, rack position, grid, tile, posición, posição, 位置",
    "hall": "hall, data hall",
    "aisle": "aisle, row",
    "site": "site, data centre, data center, standort, sitio, 站点, サイト",
    "room": "location, location name, room, local, lokation, emplacement, ubicación, ロケーション",
    "type": "type, typ, tipo, тип, 类型, タイプ",
    "rack_type": "rack type",
    "model": "model, device type, device type model, part number, node type, 设备类型",
    "role": "role, role name, device role, rolle, rôle, rol, função, 角色, ロール",
    "serial": "serial, serial number, serial no, sn, seriennummer, numéro de série, número de serie, "
    "序列号, シリアル番号",
    # Not "BMC IP" or "OOB IP": a list that happens to hold those must not begin to demand readings.
    "bmc_address": "bmc address, bmc url, redfish, redfish address, redfish url",
    "detectors": "detectors, leak detectors",
    "bmc_slot": "bmc slot",
    "record": "section, record, record type",
    "label": "label, libellé, etiqueta, rótulo, 标记, ラベル",
    "cable": "cable, cable id, cable label, cable name, cable no, cable number, trunk",
    "code": "code",
    "id": "id",
    "kind": "kind, cable kind",
    "medium": "medium, media, cable type, media type",
    "length": "length, cable length, länge, longueur, longitud, comprimento, 长度, 長さ",
    "length_unit": "length unit",
    "diameter": "diameter, cable diameter",
    "fibres": "fibres, fibers, fibre count, fiber count, strands",
    "unused": "unused, unused fibres, unused fibers",
    "pairs": "pairs, connector pairs",
    "wavelengths": "wavelength, wavelengths",
    "budget": "budget, loss budget",
    "polarity": "polarity, polarity type, mpo polarity",
    "feed": "feed",
    "termination_id": "termination a id, termination b id",
    "termination_type": "termination a type, termination b type, termination type",
    "weight": "weight, total weight",
    "lifter": "lifter, lifter rating",
    "power": "power, power needed, load",
    "volts": "volts, voltage",
    "phases": "phases, phase",
    "amps": "amps, amperage, breaker, plug rating",
    "feeds": "feeds",
    "circuits": "circuits",
    "circuit": "circuit, circuit power",
    "operating": "operating, operating pressure",
    "ceiling": "ceiling, ceiling pressure, never exceed pressure, max pressure",
    "width": "width, outer width",
    "depth": "depth, outer depth",
    "outer_unit": "outer unit",
    "torque": "torque",
    "flow_min": "flow min, min flow",
    "flow_max": "flow max, max flow",
    # These hold nothing for a move, but tell a rack list from a device list, or an inventory from a plan.
    "rack_sign": "height, form factor, desc units, starting unit, space, devices, höhe, hauteur, altura, "
    "机柜高度, 高度, 高さ",
    "u_height": "u height",
    "inventory_sign": "facility id, id do facility, max weight, weight unit, mounting depth, tenant, "
    "tenant name, inquilino, mandant",
    "device_sign": "ip, ip address, primary ip, oob ip, face, rack face, platform, parent device",
    IGNORE: "ignore",
    OWN: "own, status, status name, statut, estado, 状态, ステータス, color, colour, color name, "
    "description, comment, comments, note, notes, remarks, tags, group, rack group, asset tag, airflow, "
    "manufacturer, contacts, owner, profile, bundle, display, created, last updated, parent, network, qty, "
    "bay, bandwidth, speed, vlan id, vlan mode, auto neg, content types, planned start, planned finish, "
    "crew, netbox id, netbox name, netbox role, netbox site, netbox location, netbox new site, "
    "netbox new location",
}
_BEFORE = {
    "a": "sidea enda aside aend source origin start from near src a",
    "b": "destination sideb sidez endb endz bside zside bend zend remote target dest dst end far to b z",
}
_AFTER = {"a": "a from", "b": "b z to"}
_WHEN = {"new": True, "future": True, "old": False, "current": False, "existing": False}
_WHEN_AFTER = {"new": True, "now": False, "old": False, "offered": True, "needed": False}
_LONGEST = 48
# Only these take a unit, so "Rack A" is no rack in amperes.
MEASURES = frozenset(
    (
        *(name for name, figure in FIGURES.items() if figure.unit),
        *("length", "diameter", "wavelengths", "budget", "weight", "lifter", "power", "circuit", "cooling"),
        *("operating", "ceiling", "width", "depth", "torque", "flow_min", "flow_max"),
    )
)


@dataclass(frozen=True, slots=True)
class Word:
    """What a heading means."""

    meaning: str  # empty for a side or a time by itself, such as "Source" or "New"
    side: str = ""
    new: bool | None = None
    unit: str = ""
    parts: tuple[str, ...] = ()  # of a rack that shares its cell, such as room, rack and unit
    recent: bool = False  # release 0.1 did not know this spelling


def key(title: str) -> str:
    """Normalise a heading, ignoring case, accents, spacing and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", title).casefold()))


_MEANINGS = {
    **{key(name): name for name in FIGURES if not name.startswith("new_")},
    **{key(word): meaning for meaning, words in _SPELLINGS.items() for word in words.split(",")},
}
# A rack in one cell with its room, unit or port, as under a cutsheet's A-LOC:CAB:RU.
_PARTS = {
    "site": ("", "site", "dc"),
    "room": ("", "loc", "location", "room", "hall", "datahall", "dh"),
    "rack": ("cab", "cabinet", "rack"),
    "unit": ("", "ru", "u", "unit", "elevation"),
    "port": ("", "port"),
}
_COMBINED = {
    "".join(words): tuple(part for part, one in zip(_PARTS, words, strict=True) if one)
    for words in product(*_PARTS.values())
    if sum(map(bool, words)) > 1 and (words[3] or not words[4])
}
_RACK_AND_UNIT = re.compile(r"(?i)rack\s*:\s*u(nit)?\b")  # without its colon, this is a rack unit
# Longer ways to write a heading, tried in turn if it is not known as it stands.
_REWRITES = (
    (r"(?:termination|term|endpoint)([abz])(?:parent)$", r"\1device"),
    (r"(?:termination|term|endpoint)([abz])(?=.)", r"\1"),
    (r"^([abz])terminations?(?=[^s])", r"\1"),
    (r"^([abz])terminations$", r"\1port"),
    (r"^(device|host|rack|port|interface)([abz])name$", r"\2\1"),
    (r"dns(?:name)?|fqdn", "device"),
    (r"interfacename", "port"),
    (r"^local(?=.)", "a"),
    (r"^(?:peer|neighbou?r)(?=.)", "b"),
    (r"locode", "site"),
)


@lru_cache(maxsize=4096)
def word(title: str) -> Word | None:
    """Look up a heading. None if it is unknown."""
    if title.casefold().startswith(OWN_PREFIX):
        return Word(OWN)
    if len(title) > _LONGEST or not (whole := key(_RACK_AND_UNIT.sub("cab ru", title))):
        return None
    if found := _lookup(whole):
        return found
    for pattern, plainer in _REWRITES:
        if (other := re.sub(pattern, plainer, whole)) != whole and (found := _lookup(other)):
            return replace(found, recent=True) if found.meaning else None
    return None


def _lookup(whole: str) -> Word | None:
    if whole in _MEANINGS:
        return Word(_MEANINGS[whole], recent=_MEANINGS[whole] in ("polarity", *BMC_FIELDS))
    for new, timeless in _times(whole):
        for side, rest in _sides(timeless):
            # Both "new to port" and "to new port".
            for later, core in _times(rest) if new is None else ((new, rest),):
                if not core:
                    return Word("", side, later)
                if found := _with_unit(core):
                    return Word(found[0], side, later, found[1])
                if core in _COMBINED:
                    return Word("rack", side, later, parts=_COMBINED[core], recent=True)
    return None


def _times(text: str) -> list[tuple[bool | None, str]]:
    before = [(new, text.removeprefix(start)) for start, new in _WHEN.items() if text.startswith(start)]
    after = [(new, text.removesuffix(end)) for end, new in _WHEN_AFTER.items() if text.endswith(end)]
    return [*before, (None, text), *after]


def _sides(text: str) -> list[tuple[str, str]]:
    found = [("", text)]
    for side in "ab":
        found += [(side, text.removeprefix(w)) for w in _BEFORE[side].split() if text.startswith(w)]
        found += [(side, text.removesuffix(w)) for w in _AFTER[side].split() if text.endswith(w)]
    return found


# Longest first. Times and temperatures are left out, since "s" and "c" end too many headings.
HEADER_UNITS = sorted(
    {spelling for base, units in UNITS.items() if base not in ("s", "°C") for spelling in units},
    key=lambda spelling: (-len(spelling), spelling),
)


def _with_unit(text: str) -> tuple[str, str] | None:
    if text in _MEANINGS:
        return _MEANINGS[text], ""
    for unit in HEADER_UNITS:
        if text.endswith(unit):
            stem = text.removesuffix(unit)
            meaning = _MEANINGS.get(stem) or _MEANINGS.get(stem.removesuffix("in"), "")
            if meaning in MEASURES:
                return meaning, unit
    return None
