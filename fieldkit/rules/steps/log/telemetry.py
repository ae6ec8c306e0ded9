"""Reduces one GPU's telemetry to the few values that the verdict needs."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import Any, NamedTuple

LOADED_PERCENT = 50
# A gap is five missed samples, but never less than a minute or more than five.
GAP_SAMPLES, SHORTEST_GAP, LONGEST_GAP = 5, 60, 300


class GpuSample(NamedTuple):
    """One GPU's telemetry at one time."""

    time: int | None
    load: int | None = None
    temp: int | None = None
    margin: int | None = None  # kelvins below the GPU's own limit
    watts: int | None = None
    ecc: int | None = None
    xid: int | None = None
    slowdowns: tuple[str, ...] = ()


def summarise(samples: Sequence[GpuSample]) -> dict[str, Any]:
    """Reduce samples to extremes, gaps and `seconds`, the longest unbroken stretch under load."""
    columns = {name: [v for v in values if v is not None] for name, values in _columns(samples)}
    times = columns["time"]
    steps = [later - earlier for earlier, later in pairwise(times)]
    usual = median_low([step for step in steps if step > 0] or [0])
    allowed = min(LONGEST_GAP, max(SHORTEST_GAP, GAP_SAMPLES * usual))
    seconds, share = _longest_stretch(samples, allowed)
    facts = {
        "samples": len(samples),
        "span": max(times) - min(times) if times else None,
        "seconds": seconds,
        "loaded_percent": share,
        "gap": max((step for step in steps if step > allowed), default=None),
        "clock_went_back": any(step < 0 for step in steps) or None,
        "load": max(columns["load"], default=None),
        "temp": max(columns["temp"], default=None),
        "margin": min(columns["margin"], default=None),
        "watts": max(columns["watts"], default=None),
        "ecc": max(columns["ecc"], default=None),
        # The field holds the last error's code, and it sticks. Only a change is a new error.
        "old_xid": next(iter(columns["xid"]), 0) or None,
        "xids": sorted({new for old, new in pairwise(columns["xid"]) if new and new != old}),
        "slowdowns": sorted({name for sample in samples for name in sample.slowdowns}),
    }
    return {name: value for name, value in facts.items() if value not in (None, [])}


def _columns(samples: Sequence[GpuSample]) -> list[tuple[str, Sequence[Any]]]:
    return list(zip(GpuSample._fields, zip(*samples, strict=True), strict=True))


def _longest_stretch(samples: Sequence[GpuSample], allowed: int) -> tuple[int, int]:
    best = (0, 0)
    began = last = 0
    first_place, loaded = 0, 0
    for place, sample in enumerate(samples):
        if sample.time is None or None in (sample.temp, sample.watts) or (sample.load or 0) < LOADED_PERCENT:
            continue
        if not loaded or not 0 <= sample.time - last <= allowed:
            began, first_place, loaded = sample.time, place, 0
        last, loaded = sample.time, loaded + 1
        best = max(best, (last - began, 100 * loaded // (place - first_place + 1)))
    return best
