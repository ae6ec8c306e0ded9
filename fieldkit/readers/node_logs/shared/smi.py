"""Helpers for every form of nvidia-smi output."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from fieldkit.readers.node_logs.shared.gpu_health import NO_READING, health, merge
from fieldkit.readers.node_logs.shared.values import known, whole

GPU_LINE = re.compile(r"GPU (\d{1,3}): (.{1,100}?) \(UUID: (GPU-[0-9a-fA-F-]{8,40})\)")

# The bits of clocks_event_reasons.active that are faults. Idle and the software power cap are normal.
_SLOWDOWNS = {
    0x08: ("hwslowdown", "HW Slowdown"),
    0x20: ("swthermalslowdown", "SW Thermal Slowdown"),
    0x40: ("hwthermalslowdown", "HW Thermal Slowdown"),
    0x80: ("hwpowerbrakeslowdown", "HW Power Brake Slowdown"),
}
_TEXTS = ("uuid", "serial", "name", "bus", "vbios", "tray", "slot", "recovery")
_FABRIC = ("fabric_state", "fabric_status", "fabric_health", "fabric_bandwidth", "cluster", "clique")
_WHOLE = ("index", "temp", "margin", "watts", "load", "gen", "max_gen", "width", "max_width")
_HOT_C = 90


def slowdowns(active: Iterable[str] = (), mask: int = 0) -> list[str]:
    """Name the slowdowns that are faults, from active reasons in any spelling or from a bit mask."""
    names = tuple(re.sub(r"[^a-z]", "", name.lower()) for name in active)
    return [
        title
        for bit, (ending, title) in _SLOWDOWNS.items()
        if mask & bit or any(name.endswith(ending) for name in names)
    ]


def total(counts: Iterable[str]) -> int | None:
    """Sum the counts that are numbers. None if none is."""
    found = [count for count in map(whole, counts) if count is not None]
    return sum(found) if found else None


def gpu_facts(
    values: Mapping[str, str], others: Iterable[tuple[str, str]] = (), **more: object
) -> dict[str, Any]:
    """Build one GPU's entry from its printed values and its other fields. Unknown values are left out."""
    facts: dict[str, Any] = {name: known(values.get(name)) for name in (*_TEXTS, *_FABRIC)}
    facts |= {name: whole(values.get(name)) for name in _WHOLE}
    facts["errors"] = sorted(name for name, value in values.items() if NO_READING.search(value))
    if (facts["margin"] or 0) < 0:
        facts["faults"] = [f"{-facts['margin']} K above its thermal limit"]
    elif (facts["temp"] or 0) >= _HOT_C:
        facts["history"] = [f"at {facts['temp']} °C"]
    facts = {name: value for name, value in (facts | more).items() if value not in (None, [])}
    return merge(facts, health((name, [value]) for name, value in others))
