"""Helpers for every form of nvidia-smi output."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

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
_REPAIRS = {
    "remap_pending": "a row remap is pending",
    "remap_failed": "a row remap has failed",
    "retire_pending": "a page retirement is pending",
    "unrepairable": "its memory cannot be repaired",
    "sram_worn": "its SRAM error threshold is exceeded",
}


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


def gpu_facts(values: Mapping[str, str], **more: object) -> dict[str, Any]:
    """Build one GPU's entry from its printed values. Unknown values are left out."""
    facts: dict[str, Any] = {name: known(values.get(name)) for name in (*_TEXTS, *_FABRIC)}
    facts |= {name: whole(values.get(name)) for name in _WHOLE}
    facts["repairs"] = [
        title
        for name, title in _REPAIRS.items()
        if values.get(name, "").lower() == "yes" or whole(values.get(name))
    ]
    facts["errors"] = sorted(
        name
        for name, value in values.items()
        if re.search(r"ERR!|GPU is lost|requires reset|Unknown Error", value)
    )
    return {name: value for name, value in (facts | more).items() if value not in (None, [])}
