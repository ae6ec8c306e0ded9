"""Opens this laptop's instruments and shares them between steps."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import count
from pathlib import Path

from fieldkit.common.clock import Clock
from fieldkit.common.errors import BadInput, Refused
from fieldkit.instruments import setups
from fieldkit.instruments.connection import Connection
from fieldkit.instruments.driver import Otdr
from fieldkit.instruments.ports import Port, list_ports
from fieldkit.instruments.setups import Setup
from fieldkit.instruments.simulators import simulator
from fieldkit.instruments.simulators.base import Simulator
from fieldkit.instruments.simulators.otdr import OtdrSimulator
from fieldkit.instruments.simulators.physics import GaugeSimulator, LevelSimulator, ThermometerSimulator
from fieldkit.instruments.stream import Listener, Stream
from fieldkit.instruments.transport import Chunk
from fieldkit.rules.model.readings import InstrumentType, Reading
from fieldkit.rules.records.ids import fold

__all__ = [
    "PRACTICE_INSTRUMENTS",
    "Claim",
    "GaugeSimulator",
    "InstrumentManager",
    "LevelSimulator",
    "OtdrSimulator",
    "Setup",
    "Simulator",
    "ThermometerSimulator",
]

_FILE = "instruments.json"


@dataclass(frozen=True)
class PracticeInstrument:
    name: str
    sort: InstrumentType
    driver: str
    model: str
    serial: str
    accuracy: Decimal

    @property
    def setup(self) -> Setup:
        adapter = Port("simulator", f"Simulated {self.sort}", "simulator", self.serial)
        return Setup(self.name, self.sort, self.driver, self.model, self.serial, adapter, simulated=True)


PRACTICE_INSTRUMENTS = tuple(
    PracticeInstrument(name, sort, driver, f"Simulated {model}", serial, Decimal(accuracy))
    for name, sort, driver, model, serial, accuracy in (
        ("gauge-1", InstrumentType.GAUGE, "keller", "Keller 30", "900001", "0.005"),
        ("gauge-2", InstrumentType.GAUGE, "keller", "Keller 30", "900002", "0.005"),
        ("level-1", InstrumentType.LEVEL, "bei-inc", "BEI INC", "900003", "0.01"),
        ("thermometer-1", InstrumentType.THERMOMETER, "atlas-ezo-rtd", "EZO-RTD", "900004", "0.15"),
        ("otdr-1", InstrumentType.OTDR, "topaz-7000", "TOPAZ", "900005", "0.05"),
    )
)


class _Station:
    """One instrument's connection and stream, shared by all claims on it."""

    def __init__(self, connection: Connection, clock: Clock, simulator: Simulator | None) -> None:
        self.connection, self.simulator = connection, simulator
        self.stream = Stream(connection, simulator.clock if simulator else clock)
        self.holder: Claim | None = None
        self.capturing = threading.Lock()

    def close(self) -> None:
        self.stream.close()
        if self.holder:
            self.holder.release()
        if self.simulator:
            self.simulator.close()


class Claim:
    """The use of one instrument until it is released. Its listener runs on the instrument's thread."""

    def __init__(self, station: _Station, job: str) -> None:
        self._station = station
        self.job = job
        self.setup = station.connection.setup
        self.identity = self.setup.identity
        self.simulator = station.simulator
        self.clock = station.stream.clock
        self._stop = threading.Event()

    def __enter__(self) -> "Claim":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    @property
    def reading(self) -> Reading | None:
        """The latest reading. None after a fault, or once it is 3 s old."""
        return self._station.stream.reading

    @property
    def status(self) -> str:
        """Why there is no reading, and what to do."""
        return "" if self.setup.sort is InstrumentType.OTDR else self._station.stream.status

    @property
    def port(self) -> str | None:
        return self._station.connection.port

    @property
    def traffic(self) -> list[Chunk]:
        return list(self._station.connection.traffic.copy())

    def capture(self, cancel: threading.Event | None = None) -> bytes:
        """Take one OTDR trace and return it as a SOR file. Blocks while the instrument measures."""
        station = self._station
        self._stop = cancel or threading.Event()
        try:
            with station.capturing:
                if station.holder is not self or self.setup.sort is not InstrumentType.OTDR:
                    raise Refused(f"{self.setup.title} is not claimed as an OTDR. Open the step again.")
                with station.connection.ready() as driver:
                    assert isinstance(driver, Otdr)
                    return driver.capture(self._stop)
        finally:
            self._close_otdr()

    def release(self) -> None:
        station = self._station
        station.stream.leave(self)
        if station.holder is self:
            station.holder = None
            self._stop.set()
            self._close_otdr()

    def _close_otdr(self) -> None:
        # A port must not be closed during a read, so a running capture closes it when it ends.
        station = self._station
        unclaimed = self.setup.sort is InstrumentType.OTDR and not station.holder
        if unclaimed and station.capturing.acquire(blocking=False):
            station.connection.close()
            station.capturing.release()


class InstrumentManager:
    """This laptop's instruments. No port is opened and no thread started until one is used."""

    def __init__(self, folder: Path, clock: Clock, *, practice: bool) -> None:
        self._path, self._clock = folder / _FILE, clock
        self._practice = [instrument.setup for instrument in PRACTICE_INSTRUMENTS if practice]
        self._stations: dict[str, _Station] = {}
        self._lock = threading.RLock()

    def setups(self, sort: InstrumentType | None = None) -> list[Setup]:
        known = [*self._practice, *setups.load(self._path)]
        return [setup for setup in known if sort in (None, setup.sort)]

    def setup(self, name: str) -> Setup:
        """Find an instrument by its name or serial number."""
        known = self.setups()
        for key in ("name", "serial"):
            if len(found := [setup for setup in known if fold(getattr(setup, key)) == fold(name)]) == 1:
                return found[0]
        names = ", ".join(setup.name for setup in known) or "none yet"
        raise BadInput(f"No single instrument on this laptop is called {name!r}. Set up: {names}.")

    def holder(self, name: str) -> str | None:
        claim = station.holder if (station := self._stations.get(name)) else None
        return claim.job if claim else None

    def free(self, sort: InstrumentType) -> list[Setup]:
        return [setup for setup in self.setups(sort) if self.holder(setup.name) is None]

    def claim(self, which: str | InstrumentType, job: str, listener: Listener | None = None) -> Claim:
        """Reserve an instrument for one job: the named one, or the first free one of a type."""
        with self._lock:
            wanted = self.setups(which) if isinstance(which, InstrumentType) else [self.setup(which)]
            if not wanted:
                raise Refused(
                    f"No {InstrumentType(which).noun} is set up on this laptop. Set one up under Instruments."
                )
            free = [setup for setup in wanted if self.holder(setup.name) is None]
            if not free:
                raise Refused(f"{self._in_use(wanted)} Wait for it, or use another {wanted[0].sort.noun}.")
            station = self._station(free[0])
            station.holder = claim = Claim(station, job)
            return self._listening(claim, station, listener)

    def watch(self, name: str, listener: Listener | None = None) -> Claim:
        """Listen to an instrument without reserving it, even if a job has claimed it."""
        with self._lock:
            station = self._station(self.setup(name))
            return self._listening(Claim(station, ""), station, listener)

    def simulator(self, name: str) -> Simulator | None:
        with self._lock:
            return self._station(self.setup(name)).simulator

    def remember(self, setup: Setup) -> Setup:
        """Save a set-up under a unique name, replacing any earlier one of the same instrument."""
        with self._lock:
            known = self.setups()
            same = [old for old in known if (old.sort, fold(old.serial)) == (setup.sort, fold(setup.serial))]
            taken = {old.name for old in known}
            names = (name for number in count(1) if (name := f"{setup.sort}-{number}") not in taken)
            setup = replace(setup, name=same[0].name if same else next(names))
            self._replace(same, [setup])
            return setup

    def forget(self, name: str) -> Setup:
        with self._lock:
            setup = self.setup(name)
            self._replace([setup], [])
            return setup

    def wait_for_ports(self) -> None:
        """Block until the ports that have no listeners left have closed."""
        for station in list(self._stations.values()):
            station.stream.wait_if_unwanted()

    def close(self) -> None:
        with self._lock:
            stations, self._stations = self._stations, {}
        for station in stations.values():
            station.close()

    def _replace(self, old: list[Setup], new: list[Setup]) -> None:
        for setup in old:
            if setup.simulated:
                raise Refused(f"{setup.title} is part of the practice project, and stays as it is.")
            if self.holder(setup.name):
                raise Refused(f"{self._in_use([setup])} Finish or stop that first.")
        kept = [setup for setup in setups.load(self._path) if setup not in old]
        setups.save(self._path, sorted(kept + new, key=lambda setup: setup.name))
        for setup in old:
            if station := self._stations.pop(setup.name, None):
                station.close()

    def _in_use(self, taken: Iterable[Setup]) -> str:
        return " ".join(f"{setup.title} is in use for {self.holder(setup.name)}." for setup in taken)

    def _station(self, setup: Setup) -> _Station:
        if setup.name not in self._stations:
            if setup.simulated:
                made = simulator(setup.driver, self._clock, serial=setup.serial)
                connection = Connection(
                    setup,
                    lambda: [replace(setup.adapter, device=port) for port in [made.port] if port],
                    self._clock.speed,
                )
                self._stations[setup.name] = _Station(connection, self._clock, made)
            else:
                # Real hardware runs in real time, even in a practice project.
                clock = self._clock if self._clock.speed == 1 else Clock()
                self._stations[setup.name] = _Station(Connection(setup, list_ports), clock, None)
        return self._stations[setup.name]

    def _listening(self, claim: Claim, station: _Station, listener: Listener | None) -> Claim:
        if claim.setup.sort is not InstrumentType.OTDR:
            station.stream.listen(claim, listener)
        return claim
