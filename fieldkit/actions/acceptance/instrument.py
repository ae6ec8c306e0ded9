"""Takes an instrument's readings for the acceptance check, and keeps every byte."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePath
from threading import Event

from fieldkit.actions.acceptance.report import DeviceCheck, in_hex
from fieldkit.actions.instruments.manager import (
    GaugeSimulator,
    InstrumentManager,
    LevelSimulator,
    Setup,
    ThermometerSimulator,
)
from fieldkit.actions.instruments.setup import Probe
from fieldkit.common.clock import Clock
from fieldkit.common.errors import BadInput, Refused
from fieldkit.instruments import drivers
from fieldkit.instruments.driver import Driver, Otdr
from fieldkit.instruments.errors import Faulty, NoReading
from fieldkit.instruments.ports import Port, candidates, list_ports
from fieldkit.instruments.transport import Chunk, SerialLine
from fieldkit.readers.sor import read_sor
from fieldkit.rules.model.readings import Cause, Pressure, Reading, Temperature

PREPARE = {
    "gauge": "Hold it at 0.5 bar or more, within the rating of all that is connected.",
    "level": "Rest it on a wedge, with one axis at about 1° and the other at about 2°.",
    "thermometer": "Let its probe settle in water.",
    "otdr": "Connect a launch cord and a fibre, and cap the far end. This fires the laser.",
}
_READ_OFF = {
    "gauge": "the pressure, with its unit",
    "level": "X, then Y, in degrees and with their signs",
    "thermometer": "the temperature",
    "otdr": "the distance and loss of a connector beyond 10 m, from the event table",
}
_READINGS = 5
_PRACTICE_SPEED = 60


@contextmanager
def without_project(folder: Path) -> Iterator[InstrumentManager]:
    """This laptop's set-ups. They are a file of their own, so no project is opened."""
    manager = InstrumentManager(folder, Clock(), practice=False)
    try:
        yield manager
    finally:
        manager.close()


def on_port(driver: str, port: str, options: Mapping[str, str]) -> Setup:
    """An instrument that is not set up. It is named after its type."""
    made = Probe(driver, port, options).driver
    adapter = next((one for one in list_ports() if one.device == port and one.usb_id), Port(port))
    return Setup(str(made.sort), made.sort, made.name, made.model, "", adapter, options=dict(options))


def take_readings(manager: InstrumentManager, setup: Setup, cancel: Event | None = None) -> DeviceCheck:
    """Find the instrument and read it. A fault is part of the result."""
    if job := manager.holder(setup.name):
        raise Refused(f"{setup.title} is in use for {job}. Check it when that has ended.")
    manager.wait_for_ports()
    blank = DeviceCheck(
        name=setup.name,
        sort=setup.sort.value,
        simulated=setup.simulated,
        driver=setup.driver,
        model=setup.model,
        serial=setup.serial,
        settings=dict(setup.options),
        line=str(drivers.driver(setup.driver, setup.options).framing),
        usb_id=setup.adapter.usb_id,
    )
    if setup.simulated and (simulator := manager.simulator(setup.name)):
        ports = list(filter(None, [simulator.port]))
    else:
        present = list_ports() if setup.adapter.usb_id else []
        ports = candidates(setup.adapter, present, tells_serial=bool(setup.tells_serial))
    tried = []
    for port in ports:
        tried.append(_on(port, blank, setup, cancel or Event()))
        if not tried[-1].fault:
            return tried[-1]
    missing = {"fault": "It is not plugged in. Plug it in, and repeat.", "cause": Cause.UNPLUGGED.value}
    return max(tried, key=lambda one: len(one.bytes), default=blank.model_copy(update=missing))


def _on(port: str, blank: DeviceCheck, setup: Setup, cancel: Event) -> DeviceCheck:
    driver, check = drivers.driver(setup.driver, setup.options), blank.model_copy()
    traffic: deque[Chunk] = deque()
    speed = _PRACTICE_SPEED if setup.simulated and not isinstance(driver, Otdr) else 1
    try:
        with SerialLine(port, driver.framing, speed=speed, traffic=traffic) as driver.line:
            driver.line.settle()
            check.stale = in_hex(traffic)
            traffic.clear()
            converse(driver, check, cancel, setup.tells_serial)
    except NoReading as error:
        check.fault, check.cause = str(error), error.cause.value
    check.bytes = in_hex(traffic)
    # An address or a folder says where the laptop is, and a URL can hold a password.
    check.port = port.partition("://")[0] + "://…" if "://" in port else PurePath(port).name
    check.fault = check.fault.replace(port, check.port)
    return check


def converse(driver: Driver, check: DeviceCheck, cancel: Event, expected_serial: str = "") -> None:
    """Run the driver as a step does, and put what it reads into `check`. A replay runs this too."""
    driver.start()
    check.told_serial = driver.identify()
    if expected_serial and check.told_serial != expected_serial:
        raise NoReading(
            Cause.PORT, f"Another instrument answers: {check.told_serial}. Connect the right one."
        )
    if not isinstance(driver, Otdr):
        check.readings = []
        for _ in range(_READINGS):
            check.readings.append(_values(driver.read()))
            driver.line.pause(driver.interval / 2)
        return
    try:
        trace = read_sor(driver.capture(cancel))
    except BadInput as error:
        raise Faulty(str(error)) from None
    check.readings = [[str(event.distance_m), str(event.loss_db)] for event in trace.events or ()]


def _values(reading: Reading) -> list[str | None]:
    if isinstance(reading, Pressure | Temperature):
        return [str(reading.bar if isinstance(reading, Pressure) else reading.celsius)]
    return [str(reading.x_deg), None if reading.y_deg is None else str(reading.y_deg)]


@contextmanager
def practising(manager: InstrumentManager, setup: Setup) -> Iterator[str]:
    """Do to a simulator what `PREPARE` asks of a person, and give its display. "" for any other."""
    simulator = manager.simulator(setup.name) if setup.simulated and not manager.holder(setup.name) else None
    if isinstance(simulator, GaugeSimulator):
        bar = simulator.bar
        simulator.pump(2)
        try:
            yield f"{simulator.bar:.3f} bar"
        finally:
            simulator.pump(bar)
    elif isinstance(simulator, LevelSimulator):
        tilt = simulator.x_deg, simulator.y_deg
        simulator.tilt(1, -2)
        try:
            yield "{:.2f} {:.2f}".format(*simulator.shown)
        finally:
            simulator.tilt(*tilt)
    else:
        yield f"{simulator.celsius:.1f} C" if isinstance(simulator, ThermometerSimulator) else ""


def practice_display(check: DeviceCheck, shown: str) -> str:
    """A simulator's display. The simulated OTDR has none but its trace."""
    if check.simulated and check.sort == "otdr" and check.readings:
        event = max(check.readings, key=lambda row: (float(row[0] or 0) > 10, float(row[1] or 0)))
        shown = "{} m {} dB".format(*event)
    return shown


def where_to_read(check: DeviceCheck, shown: str) -> str:
    shown = practice_display(check, shown)
    hint = (
        f"The simulator shows {shown}." if shown else "With no display, read a second instrument beside it."
    )
    return f"Type {_READ_OFF[check.sort]}. {hint}"
