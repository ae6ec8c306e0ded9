"""Scrapes of dcgm-exporter. The time is a sample's own, or that of a `date` line above its scrape."""

import re
from collections.abc import Iterator

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.gpu_health import bears_on_health, health, merge
from fieldkit.readers.node_logs.shared.smi import slowdowns
from fieldkit.rules.steps.log.telemetry import GpuSample, summarise

_SAMPLE = re.compile(
    r"^DCGM_(?:FI|EXP)_(\w{1,80})\{(.{0,2000})\} (\S{1,40})(?: (\d{10})(?:\d{3})?)?$", re.MULTILINE
)
_LABEL = re.compile(r'\b(gpu|UUID|Hostname|hostname)="([^"]{0,200})"')
# These labels tell apart several series of one field on one GPU.
_PART = re.compile(r'\b(?:xid|clock_event|health_watch|nvlink|nvswitch)="([^"]{0,40})"')
_EXPONENT = re.compile(r"\d\.?\d*e\+?\d\d?")
_FACTS = {
    "DEV_GPU_TEMP": "temp",
    "DEV_POWER_USAGE": "watts",
    "DEV_GPU_UTIL": "load",
    "DEV_XID_ERRORS": "xid",
    "DEV_ECC_DBE_VOL_TOTAL": "ecc",
    "DEV_CLOCK_THROTTLE_REASONS": "mask",
    "DEV_CLOCKS_EVENT_REASONS": "mask",
}
_NO_DATA = 0x7FFFFFF0  # DCGM's markers for a missing value begin here
_NO_DATA_FLOAT, _NO_DATA_64 = 2**47, 0x7FFFFFFFFFFFFFF0


def reading(text: str) -> int | None:
    """Parse a DCGM value. None for its markers of missing data."""
    try:
        value = int(text, 16) if text.startswith("0x") else round(float(text))
    except (ValueError, OverflowError):
        return None
    return value if 0 <= value < _NO_DATA else None


def has_data(text: str) -> bool:
    """Whether a value is anything but a marker of missing data. A counter of nanoseconds can be huge."""
    try:
        value = float(text)
    except ValueError:
        return True
    return value < _NO_DATA_64 and not any(0 <= value - base < 16 for base in (_NO_DATA, _NO_DATA_FLOAT))


def read(section: Section) -> Iterator[Output]:
    if "DCGM_FI_" not in section.text:
        return
    hosts: dict[str, dict[tuple[int, str], dict[int | None, dict[str, int | None]]]] = {}
    fields: dict[tuple[str, tuple[int, str] | None], dict[str, list[str]]] = {}
    for line in _SAMPLE.finditer(section.text):
        labels = dict(_LABEL.findall(line[2]))
        gpu = (reading(labels.get("gpu", "")) or 0, labels.get("UUID", ""))
        time = int(line[4]) if line[4] else section.time_at(line.start())
        host = section.host or labels.get("Hostname") or labels.get("hostname", "")
        gpus = hosts.setdefault(host, {})
        of_gpu = "gpu" in labels or "UUID" in labels
        fact = _FACTS.get(line[1])
        if fact in (None, "mask") and bears_on_health(line[1]) and has_data(line[3]):
            name = " ".join([line[1], *_PART.findall(line[2])])
            series = fields.setdefault((host, gpu if of_gpu else None), {}).setdefault(name, [])
            series.append(f"{float(line[3]):.0f}" if _EXPONENT.fullmatch(line[3]) else line[3])
        values = gpus.setdefault(gpu, {}).setdefault(time, {}) if of_gpu else {}
        if fact:
            # Scrapes with no time fall together, and the worst value must not be lost among them.
            seen = [value for value in (values.get(fact), reading(line[3])) if value is not None]
            values[fact] = seen[0] | seen[-1] if seen and fact == "mask" else max(seen, default=None)
    for host, gpus in hosts.items():
        entries = [
            merge(
                {"index": gpu[0], "uuid": gpu[1] or None}
                | summarise([sample(*scrape) for scrape in scrapes.items()]),
                health(fields.get((host, gpu), {}).items()),
            )
            for gpu, scrapes in gpus.items()
        ]
        output = {"format": "dcgm-exporter", "host": host, "complete": True, "gpus": entries}
        # A switch's or CPU's fields are not judged, so one that shows anything is named.
        others = [name for name, cells in fields.get((host, None), {}).items() if health([(name, cells)])]
        yield merge(output, {"unread": others} if others else {})


def sample(time: int | None, values: dict[str, int | None]) -> GpuSample:
    """Build a sample from parsed values, with `mask` decoded into slowdowns."""
    active = tuple(slowdowns(mask=values.pop("mask", 0) or 0))
    return GpuSample(time, slowdowns=active, **values)


READER = LogReader(read, [LogFormat("dcgm-exporter", "dcgm-exporter", {"telemetry"})], prints_time=True)
