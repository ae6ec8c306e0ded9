"""The base classes of instrument drivers."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from threading import Event
from typing import ClassVar

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import plain, rounded
from fieldkit.common.units import Unit, find_unit
from fieldkit.instruments.errors import Faulty, NoReading
from fieldkit.instruments.options import parse_options
from fieldkit.instruments.transport import Framing, SerialLine
from fieldkit.rules.model.readings import Cause, InstrumentType, Pressure, Reading, Tilt

_MICROBAR = Decimal("0.000001")
_HIGHEST_BAR = 10_000
_RANGE_MARGIN = Decimal("0.05")  # a vented gauge reads a little under its zero


class Driver:
    """Speaks one instrument's protocol. Creating it opens nothing, and it never alters calibration."""

    name: ClassVar[str]
    model: str
    sort: InstrumentType
    framing = Framing()
    takes: ClassVar[tuple[str, ...]] = ("baud",)
    interval = 1.0  # seconds between polls; 0 for an instrument that sends unasked
    usb_powered: ClassVar[bool] = False  # so that an unplug is a restart too
    tried_on_hardware: ClassVar[bool] = False

    line: SerialLine

    def __init__(self, options: Mapping[str, str]) -> None:
        self.options = parse_options(self.name, options, self.takes)
        self.framing = replace(self.framing, baud=self.options.baud or self.framing.baud)
        self._has_sensor: bool | None = None
        self.range_bar: tuple[Decimal, Decimal] | None = None  # in the gauge's own reference

    def start(self) -> None:
        """Prepare the instrument for reading. Called again after each timeout."""

    def identify(self) -> str | None:
        """Ask for the serial number. None if the instrument cannot report it."""
        return None

    def read(self) -> Reading:
        raise BadInput(f"{self.name} gives traces, not readings. Capture them in the app's fibre step.")

    def restarted(self) -> bool:
        """Whether the instrument has lost power since the last call."""
        return False

    def bar(self, value: Decimal, unit: str) -> Decimal:
        """Convert to bar, in the gauge's own reference."""
        bar = value * _pressure_unit(unit).size
        if abs(bar) > _HIGHEST_BAR:
            raise Faulty(f"The gauge reads {value} {unit}, which is no pressure. Have it checked.")
        return bar

    def pressure(self, value: Decimal, unit: str, raw: str, absolute: bool | None = None) -> Pressure:
        """Make a reading in bar gauge. The set-up gives the reference unless `absolute` or the unit does."""
        bar = self.bar(value, unit)
        if self.range_bar:
            low, high = self.range_bar
            # A sensor at the top of its range reads flat, like a loop with no leak.
            if not low - (high - low) * _RANGE_MARGIN <= bar < high:
                raise Faulty(
                    f"{bar:.3f} bar is at or past the end of the gauge's range, {low:.3g} to {high:.4g} bar. "
                    "Use a gauge with a wider range."
                )
        if absolute is None:
            absolute = _pressure_unit(unit).absolute
        if absolute or (absolute is None and self.options.reference == "absolute"):
            bar -= self.options.atmosphere_bar
        return Pressure(Decimal(plain(rounded(bar, _MICROBAR))), raw)

    def with_sensor(self, reading: Pressure, celsius: Callable[[], Decimal]) -> Pressure:
        """Add the transmitter's temperature to a reading. One that has never given it is not asked again."""
        if self._has_sensor is False:
            return reading
        try:
            reading = replace(reading, sensor_c=celsius())
        except NoReading as error:
            if error.cause is Cause.UNPLUGGED or (self._has_sensor and error.cause is not Cause.INSTRUMENT):
                raise
            self.line.until_quiet()  # a late temperature must not be taken for the next pressure
        self._has_sensor = self._has_sensor or reading.sensor_c is not None
        return reading

    def tilt(self, x: Decimal, y: Decimal | None, raw: str) -> Tilt:
        (x_sign, x_axis), (y_sign, y_axis) = self.options.axes
        if y is None:
            return Tilt(x * x_sign + 0, None, raw)
        own = {"x": x, "y": y}
        return Tilt(own[x_axis] * x_sign + 0, own[y_axis] * y_sign + 0, raw)

    def ask_number(self, request: bytes, pattern: bytes) -> re.Match[bytes]:
        """Request a reply that starts with a bare number and has no checksum. `pattern` names it `value`.

        A stray byte in front may have been the sign or a digit, so such a reply counts only when the next
        has as many digits and the same sign. A damaged digit does not come twice in a row.
        """
        doubted = None
        for _ in range(3):
            match = self.line.ask(request, rb"(?:\A|(?<=[\r\n>]))(?P<stray>[^\r\n>]*?)" + pattern)
            if match["value"] is None or not match["stray"].strip():
                return match
            shape = re.sub(rb"\d", b"0", match["value"])
            if shape == doubted and not re.search(rb"[-\d.]", match["stray"]):
                return match
            doubted = shape
        raise NoReading(Cause.NOISE, f"The replies on {self.line.port} are garbled. Check the cable.")


class Otdr(Driver, ABC):
    """A driver that captures traces instead of readings."""

    sort = InstrumentType.OTDR

    @abstractmethod
    def capture(self, cancel: Event) -> bytes:
        """Measure, and return the trace as a SOR file."""


def _pressure_unit(spelling: str) -> Unit:
    if unit := find_unit(spelling, "bar"):
        return unit
    raise Faulty(f"The gauge reads in {spelling!r}. Set it to bar, mbar, kPa, MPa or psi.")


def decimal(digits: bytes) -> Decimal:
    """Parse ASCII digits into a Decimal."""
    return Decimal(digits.decode().replace(" ", ""))


def single(value: float) -> Decimal:
    """Convert a 32-bit float to a Decimal of seven digits."""
    if math.isnan(value):
        raise Faulty("The gauge reports a sensor fault. Use another, and have this one checked.")
    if math.isinf(value):
        raise Faulty(
            f"The gauge is {'over' if value > 0 else 'under'} its range. Use one with a wider range."
        )
    return Decimal(f"{value:.7g}")


def readable(reply: bytes) -> str:
    """Decode a reply as one line, without control characters."""
    return " ".join(re.sub(rb"[^!-~]", b" ", reply).decode().split())
