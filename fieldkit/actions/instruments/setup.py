"""Probes an instrument on a port, shows its raw traffic, and saves its set-up."""

import re
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from typing import Any

from fieldkit.actions.instruments.manager import InstrumentManager
from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import MBAR, rounded
from fieldkit.files import read_text
from fieldkit.instruments import drivers
from fieldkit.instruments.driver import Driver
from fieldkit.instruments.errors import NoReading
from fieldkit.instruments.options import parse_options
from fieldkit.instruments.ports import Port, list_ports
from fieldkit.instruments.setups import Setup, parse_settings
from fieldkit.instruments.transport import Chunk, Framing, SerialLine
from fieldkit.rules.model.readings import Cause, InstrumentType, Pressure, Reading, Temperature

_SETTINGS_LIMIT = 100_000
_TRIES = 2
_BYTES_IN_A_ROW = 16
_ROW = re.compile(rb".{0,%d}?\r\n|.{1,%d}" % (_BYTES_IN_A_ROW - 2, _BYTES_IN_A_ROW), re.DOTALL)


@dataclass(frozen=True)
class DriverInfo:
    name: str
    model: str
    sort: InstrumentType | None  # None if its settings file decides the type
    framing: str
    options: tuple[str, ...]
    tried_on_hardware: bool


def known_drivers() -> list[DriverInfo]:
    found = [
        DriverInfo(d.name, d.model, getattr(d, "sort", None), str(d.framing), d.takes, d.tried_on_hardware)
        for d in map(drivers.driver_class, drivers.names())
    ]
    return sorted(found, key=lambda info: [*InstrumentType, None].index(info.sort))


def ports() -> list[Port]:
    return list_ports()


def read_settings(path: Path) -> dict[str, str]:
    return parse_settings(read_text(path, _SETTINGS_LIMIT), path.name)


def gathered(settings: Path | None, typed: Mapping[str, str]) -> dict[str, str]:
    """Merge a settings file with typed options. Typed options win."""
    return {**(read_settings(settings) if settings else {}), **typed}


@dataclass
class Probe:
    """A trial connection to an instrument. Its traffic is kept even if the trial fails."""

    driver_name: str
    port: str
    options: Mapping[str, str] = field(default_factory=dict)
    serial: str | None = field(default=None, init=False)
    reading: Reading | None = field(default=None, init=False)
    traffic: deque[Chunk] = field(default_factory=lambda: deque(maxlen=2000), init=False)

    def __post_init__(self) -> None:
        self.driver: Driver = drivers.driver(self.driver_name, self.options)

    def run(self, *, must_identify: bool = True) -> "Probe":
        """Identify and read the instrument. Without `must_identify`, a reading alone is enough."""
        with SerialLine(self.port, self.driver.framing, traffic=self.traffic) as self.driver.line:
            self.driver.line.settle()
            for tries_left in reversed(range(_TRIES)):
                try:
                    self._query(must_identify)
                    break
                except NoReading as error:
                    if error.cause is not Cause.NOISE or not tries_left:
                        raise
        return self

    def _query(self, must_identify: bool) -> None:
        self.driver.start()
        try:
            self.serial = self.driver.identify()
        except NoReading as error:
            if must_identify or error.cause not in (Cause.SILENT, Cause.NOISE):
                raise
        if self.driver.sort is not InstrumentType.OTDR:
            self.reading = self.driver.read()


def read_once(driver: str, port: str, options: Mapping[str, str]) -> tuple[Reading, Probe]:
    probe = Probe(driver, port, options)
    if probe.driver.sort is InstrumentType.OTDR:
        raise BadInput(
            f"{probe.driver.name} gives traces, not readings. Capture them in the app's fibre step."
        )
    reading = probe.run(must_identify=False).reading
    assert reading
    return reading, probe


def set_up(instruments: InstrumentManager, probe: Probe, serial: str = "", model: str = "") -> Setup:
    """Save the set-up of a probed instrument. `serial` is the number on its plate and certificate."""
    driver, serial = probe.driver, " ".join(serial.split()) or probe.serial or ""
    if not serial:
        raise BadInput(f"{driver.model} does not tell its serial number. Type the one on its plate.")
    # A plate may add letters or zeros. Any other number would borrow another instrument's calibration.
    if probe.serial and _digits(serial) not in map(_digits, (probe.serial, *probe.serial.split())):
        raise BadInput(
            f"This {driver.sort.noun} says that it is {probe.serial}, not {serial}. Use that number."
        )
    if len(serial + model) > 100 or not (serial + model).isprintable():
        raise BadInput("The serial number and the model must be short, plain text. Type them again.")
    device = probe.port
    with suppress(OSError, ValueError):
        device = str(Path(device).resolve()) if Path(device).is_symlink() else device
    adapter = next((port for port in list_ports() if port.device == device and port.usb_id), Port(probe.port))
    model, reported = model.strip() or driver.model, probe.serial or ""
    setup = Setup("", driver.sort, driver.name, model, serial, adapter, reported, dict(probe.options))
    return instruments.remember(setup)


def _digits(serial: str) -> str:
    return "".join(filter(str.isdigit, serial)).lstrip("0") or serial


def listen(port: str, options: Mapping[str, str], seconds: float) -> list[Chunk]:
    """Collect what a port sends by itself, without writing to it."""
    traffic: deque[Chunk] = deque(maxlen=20_000)
    baud = parse_options("Listening", options, ["baud"]).baud or Framing.baud
    with SerialLine(port, Framing(baud), traffic=traffic) as line:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            line.until_quiet()
    return list(traffic)


def joined(traffic: Iterable[Chunk]) -> list[Chunk]:
    """Merge consecutive chunks, so that each request and each reply is one chunk."""
    return [
        Chunk(sent, b"".join(chunk.content for chunk in run))
        for sent, run in groupby(traffic, key=lambda chunk: chunk.sent)
    ]


def dump(traffic: Iterable[Chunk]) -> Iterator[str]:
    """Format traffic as a hex dump: `>` marks bytes sent, `<` bytes received."""
    for sent, content in joined(traffic):
        for row in _ROW.findall(content):
            text = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)
            yield f"{'>' if sent else '<'} {row.hex(' ').upper():{3 * _BYTES_IN_A_ROW}} {text}"


def in_words(reading: Reading) -> str:
    if isinstance(reading, Pressure):
        return f"{rounded(reading.bar, MBAR)} bar"
    if isinstance(reading, Temperature):
        return f"{rounded(reading.celsius, Decimal('0.01'))} °C"
    angles = (angle for angle in (reading.x_deg, reading.y_deg) if angle is not None)
    return " ".join(f"{rounded(angle, Decimal('0.001')):+}°" for angle in angles)


def as_data(reading: Reading) -> dict[str, Any]:
    if isinstance(reading, Pressure):
        return {"value": reading.bar, "unit": "bar", "sensor_degC": reading.sensor_c, "raw": reading.raw}
    if isinstance(reading, Temperature):
        return {"value": reading.celsius, "unit": "degC", "raw": reading.raw}
    return {"x_deg": reading.x_deg, "y_deg": reading.y_deg, "raw": reading.raw}
