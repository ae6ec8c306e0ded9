"""One OTDR trace: one fibre, shot from one end at one wavelength."""

import hashlib
import struct
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

_NO_REFLECTANCE = -100_000  # instruments store 0 or the lowest 32-bit number for "none"
# Below this many points, two different measurements could be equal by chance.
_UNIQUE_POINTS = 32


@lru_cache(maxsize=4096)  # a hall has a million losses, and few different ones
def thousandths(value: int) -> Decimal:
    """Millimetres as metres, or thousandths of a decibel as decibels."""
    return Decimal(value).scaleb(-3)


def in_thousandths(value: Decimal) -> int:
    """Metres as millimetres, or decibels as thousandths of a decibel."""
    return int(value.scaleb(3).to_integral_value("ROUND_HALF_UP"))


def metres(millimetres: int) -> str:
    """Format a length as metres."""
    return f"{thousandths(millimetres):.1f}"


def decibels(loss: int) -> str:
    """Format a loss as decibels."""
    return f"{thousandths(loss):.3f}"


class Checksum(StrEnum):
    """The state of a SOR file's checksum."""

    VERIFIED = "verified"
    UNVERIFIED = "unverified"  # many makers write none, or one that nobody else can repeat
    BROKEN = "broken"  # this maker's checksums do verify, and this one does not


class TraceEvent(NamedTuple):
    """A row of the event table, as stored."""

    at_mm: int  # from the user offset
    loss: int  # 0.001 dB; negative for a gainer
    reflectance: int  # 0.001 dB
    code: str  # such as 1F9999LS
    slope: int = 0  # of the fibre before it, 0.001 dB/km

    @property
    def distance_m(self) -> Decimal:
        return thousandths(self.at_mm)

    @property
    def loss_db(self) -> Decimal:
        return thousandths(self.loss)

    @property
    def reflectance_db(self) -> Decimal | None:
        return thousandths(self.reflectance) if _NO_REFLECTANCE < self.reflectance < 0 else None

    @property
    def reflects(self) -> bool:
        return self.code[0] != "0" or self.reflectance_db is not None

    @property
    def is_end(self) -> bool:
        return self.code[1] in "ED"

    @property
    def edited(self) -> bool:
        return self.code[1] in "AMD"


@dataclass(frozen=True)
class Trace:
    """The contents of one SOR file."""

    version: int  # 100, 200 or 210
    cable_id: str
    fibre_id: str
    locations: tuple[str, str]
    wavelength_nm: int
    supplier: str
    model: str
    serial: str
    acquired_unix: int
    pulse_ns: int
    group_index: Decimal
    trace_type: str  # ST standard, RT reversed, DT difference, RF reference
    offset_100ps: int  # the launch cord, where the instrument was told of it
    offset_mm: int
    events: tuple[TraceEvent, ...] | None  # None where the file has no event table
    total: int | None  # end-to-end loss in 0.001 dB; often 0 for "not computed"
    checksum: Checksum
    first_point_mm: int  # on the events' scale
    step_m: float
    scale: int
    points: bytes = field(repr=False)  # decoded only to be plotted

    @property
    def point_count(self) -> int:
        return len(self.points) // 2

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the measurement, unchanged by saving it under another name or ID."""
        unique = self.point_count >= _UNIQUE_POINTS
        measured = (
            self.points if unique else repr((self.acquired_unix, self.wavelength_nm, self.events)).encode()
        )
        return hashlib.sha256(measured).hexdigest()[:16]

    def curve(self, most: int = 1000, until_m: float | None = None) -> tuple[list[float], list[float]]:
        """Metres and decibels for a plot, on the events' scale. Thinning keeps the reflections' peaks."""
        first, count = self.first_point_mm / 1000, self.point_count
        if until_m is not None and self.step_m:
            count = max(0, min(count, int((until_m - first) / self.step_m) + 1))
        depths = struct.unpack_from(f"<{count}H", self.points)
        stride = max(1, -(-count // most))
        starts = range(0, count, stride)
        peaks = depths if stride == 1 else [min(depths[at : at + stride]) for at in starts]
        step, scale = self.step_m, -self.scale / 1_000_000
        return [first + at * step for at in starts], [depth * scale for depth in peaks]
