"""What instruments report: readings (converted and raw), faults and restarts."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Generic, TypeVar


class InstrumentType(StrEnum):
    GAUGE = "gauge"
    LEVEL = "level"
    THERMOMETER = "thermometer"
    OTDR = "otdr"

    @property
    def noun(self) -> str:
        return "OTDR" if self is InstrumentType.OTDR else self.value


@dataclass(frozen=True, slots=True)
class Pressure:
    bar: Decimal  # gauge pressure, whatever the instrument's own unit and reference
    raw: str  # the reply as text, or in hex where the protocol is binary
    sensor_c: Decimal | None = None  # inside the transmitter: not the coolant's temperature


@dataclass(frozen=True, slots=True)
class Tilt:
    x_deg: Decimal
    y_deg: Decimal | None  # None from a level with one axis
    raw: str


@dataclass(frozen=True, slots=True)
class Temperature:
    celsius: Decimal
    raw: str


class Cause(StrEnum):
    PORT = "port"  # missing, busy or forbidden
    UNPLUGGED = "unplugged"
    SILENT = "silent"
    NOISE = "noise"
    INSTRUMENT = "instrument"  # its own error code, a value out of range, or another unit than expected


@dataclass(frozen=True, slots=True)
class Fault:
    """A failure to read an instrument."""

    cause: Cause
    message: str  # what happened, and what to do

    @property
    def doubts_readings(self) -> bool:
        """Whether the instrument itself is at fault. Any other cause only leaves a gap."""
        return self.cause is Cause.INSTRUMENT


@dataclass(frozen=True, slots=True)
class Restart:
    """The instrument lost power or was reset, so its zero may have moved."""

    message: str


Reading = Pressure | Tilt | Temperature
Report = Reading | Fault | Restart

_What = TypeVar("_What", bound=Report, covariant=True)


@dataclass(frozen=True, slots=True)
class Timed(Generic[_What]):
    """A reading, fault or restart with its time."""

    seconds: Decimal  # by the instrument's monotonic clock, to the millisecond
    wall: datetime  # keeps running while the laptop sleeps; `seconds` may not
    what: _What


@dataclass(frozen=True, slots=True)
class Identity:
    """Which instrument a reading came from."""

    driver: str
    model: str
    serial: str
    simulated: bool = False
