"""Scrapes of dcgm-exporter. The time is a sample's own, or that of a `date` line above its scrape."""

import re
from collections.abc import Iterator

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.smi import slowdowns
from fieldkit.rules.steps.log.telemetry import GpuSample, summarise

_SAMPLE = re.compile(r"^DCGM_FI_(\w{1,80})\{(.{0,2000})\} (\S{1,40})(?: (\d{10})(?:\d{3})?)?$", re.MULTILINE)
_LABEL = re.compile(r'\b(gpu|UUID|Hostname)="([^"]{0,200})"')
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


def reading(text: str) -> int | None:
    """Parse a DCGM value. None for its markers of missing data."""
    try:
        value = int(text, 16) if text.startswith("0x") else round(float(text))
    except (ValueError, OverflowError):
        return None
    return value if 0 <= value < _NO_DATA else None


def read(section: Section) -> Iterator[Output]:
    if "DCGM_FI_" not in section.text:
        return
    hosts: dict[str, dict[tuple[int, str], dict[int | None, dict[str, int | None]]]] = {}
    for line in _SAMPLE.finditer(section.text):
        labels = dict(_LABEL.findall(line[2]))
        gpu = (reading(labels.get("gpu", "")) or 0, labels.get("UUID", ""))
        time = int(line[4]) if line[4] else section.time_at(line.start())
        host = section.host or labels.get("Hostname", "")
        values = hosts.setdefault(host, {}).setdefault(gpu, {}).setdefault(time, {})
        if fact := _FACTS.get(line[1]):
            # Scrapes with no time fall together, and the worst value must not be lost among them.
            seen = [value for value in (values.get(fact), reading(line[3])) if value is not None]
            values[fact] = max(seen, default=None)
    for host, gpus in hosts.items():
        series = [
            {
                "index": index,
                "uuid": uuid or None,
                **summarise([sample(*scrape) for scrape in scrapes.items()]),
            }
            for (index, uuid), scrapes in gpus.items()
        ]
        yield {"format": "dcgm-exporter", "host": host, "complete": True, "gpus": series}


def sample(time: int | None, values: dict[str, int | None]) -> GpuSample:
    """Build a sample from parsed values, with `mask` decoded into slowdowns."""
    active = tuple(slowdowns(mask=values.pop("mask", 0) or 0))
    return GpuSample(time, slowdowns=active, **values)


READER = LogReader(read, [LogFormat("dcgm-exporter", "dcgm-exporter", {"telemetry"})], prints_time=True)
