"""A pluggable module's health in one shape, so that mlxlink and ethtool give the same verdict."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from fieldkit.readers.node_logs.shared.values import is_harmless, only_set
from fieldkit.rules.steps.log.optics import DARK

_PER_LANE = r"(?: \[per lane\])?"
# The fields of both tools, by what a raised one means.
_FAULTS = rf"(?:Tx fault|(?:Module|DataPath) FW Fault){_PER_LANE}|Module Fault Cause"
_LOSSES = rf"(?:[RT]x (?:loss of (?:signal|lock)|LOS|CDR LOL)|Tx adaptive eq fault){_PER_LANE}|LOS Alarm"
_STATES = rf"(?:Module|DataPath) State{_PER_LANE}|Error Code Response"
_FLAGS = r".* (?:(?:high|low) (?:alarm|warning)|(?:alarm|warning) (?:high|low))(?: ?\(Chan.*)?"
STATUS_FIELDS = f"{_FAULTS}|{_LOSSES}|{_STATES}|{_FLAGS}"
_KINDS = re.compile(
    f"(?P<faults>{_FAULTS})|(?P<losses>{_LOSSES})|(?P<states>{_STATES})|(?P<flags>{_FLAGS})", re.IGNORECASE
)
_READY = re.compile(r"N/A|Ready state|0x03 \(ModuleReady\)|DPActivated|Config(Undefined|Success)")
_MEDIUM = re.compile(
    r"(?:(?<!\d)(2) ?x ?(?:\d{3}G\w{0,4}-?)?)?(?<![A-FH-WYZ])(?:[SDFLEVZ]R|PSM|CWDM)(\d?)(?![A-Z])"
)


class ModuleReading(NamedTuple):
    """One quantity on each lane."""

    values: list[Decimal]
    limits: list[Decimal] | None  # low alarm, low warning, high warning, high alarm


def module_facts(
    name: str,
    serial: str | None,
    description: str,
    readings: Mapping[str, ModuleReading],
    fields: Iterable[tuple[str, str]],
    *,
    copper: bool,
    strange: Iterable[str],
) -> dict[str, Any]:
    """Build an output's `module`. `readings` has rx and tx in dBm, bias, temperature and voltage."""
    shown = len(readings["tx"].values)
    fitted = _fitted(readings, description)
    module: dict[str, Any] = {"name": name, "serial": serial, "copper": copper}
    monitors, strange = {}, list(strange)
    for what, (values, limits) in readings.items():
        values = values[:fitted]
        # A range of no width, or nothing but zeros from copper, is what is printed where nothing is measured.
        blank = limits is not None and limits[0] == limits[3]
        if (blank and len(set(values)) < 2) or (copper and all(one == 0 or one <= DARK for one in values)):
            values, limits = [], None
        elif blank:
            limits = None
            strange.append(f"{what} has no limits")
        if what in ("rx", "tx"):
            module |= {what: values, f"{what}_limits": limits}
        elif values and limits:
            monitors[what] = {"values": values, "limits": limits}
    status = _status(fields, optical=bool(module["rx"]) or not copper)
    unfitted = list(range(fitted + 1, shown + 1)) if fitted and module["tx"] else []
    extra = {"monitors": monitors, "unfitted": unfitted, "unread": strange}
    return module | {"flags": status.pop("flags")} | only_set(status | extra)


def _fitted(readings: Mapping[str, ModuleReading], description: str) -> int | None:
    """How many lanes the module has, where the rest show no bias and no light either way."""
    bias, tx, rx = (readings[what].values for what in ("bias", "tx", "rx"))
    named = [int(twin or 1) * int(lanes or 1) for twin, lanes in _MEDIUM.findall(description)]
    # CMIS always lists eight lanes, and a module that names no medium most often has four.
    lanes = max(named, default=4)
    if 0 < lanes < len(bias) == len(tx) == len(rx) and not any(bias[lanes:]):
        return lanes if max(tx[lanes:] + rx[lanes:]) <= DARK else None
    return None


def _status(fields: Iterable[tuple[str, str]], *, optical: bool) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {"flags": [], "faults": [], "losses": [], "states": []}
    for name, value in fields:
        if not (field := _KINDS.fullmatch(name)) or is_harmless("fault", value):
            continue
        kind, text = str(field.lastgroup), f"{name}: {value[:60]}"
        if kind == "states" and "fault" in value.lower():
            kind = "faults"
        elif kind == "states" and all(_READY.fullmatch(part.strip()) for part in value.split(",")):
            continue
        elif kind == "flags":
            text = re.sub("Alarm|Warning", lambda word: word[0].lower(), name[:80])
        # A copper cable has no lanes to lose, and sound ones show these flags.
        if optical or kind in ("flags", "faults"):
            found[kind].append(text)
    return found
