"""Finds a configured instrument's port, keeps it open, and reconnects after a replug."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fieldkit.instruments import drivers
from fieldkit.instruments.driver import Driver
from fieldkit.instruments.errors import NoReading
from fieldkit.instruments.ports import Port, candidates
from fieldkit.instruments.setups import Setup
from fieldkit.instruments.transport import Chunk, SerialLine
from fieldkit.rules.model.readings import Cause

_KEPT_CHUNKS = 400


class Connection:
    """The connection to one instrument. Use it from one thread at a time."""

    def __init__(self, setup: Setup, ports: Callable[[], list[Port]], speed: float = 1) -> None:
        self.setup = setup
        self.driver = drivers.driver(setup.driver, setup.options)
        self.traffic: deque[Chunk] = deque(maxlen=_KEPT_CHUNKS)
        self.openings = 0
        self._ports, self._speed = ports, speed
        self._line: SerialLine | None = None
        self._greeted = False

    @property
    def port(self) -> str | None:
        return line.port if (line := self._line) else None

    @contextmanager
    def ready(self) -> Iterator[Driver]:
        """Return the driver once the right instrument has answered. After a fault it must answer again."""
        try:
            if self._line is None:
                self._find()
            elif not self._greeted:
                self._line.drain()
                self._greet()
            yield self.driver
        except NoReading as error:
            if error.cause in (Cause.UNPLUGGED, Cause.PORT):
                self.close()
            elif error.cause is not Cause.INSTRUMENT:
                self._greeted = False  # it may have lost power, or been swapped behind its adapter
            raise

    def close(self) -> None:
        line, self._line, self._greeted = self._line, None, False
        if line:
            line.close()

    def _find(self) -> None:
        setup = self.setup
        present = self._ports() if setup.adapter.usb_id else []
        ports = candidates(setup.adapter, present, tells_serial=bool(setup.tells_serial))
        errors = []
        for port in ports:
            try:
                self._line = SerialLine(port, self.driver.framing, speed=self._speed, traffic=self.traffic)
                self.driver.line = self._line
                self.openings += 1
                self._line.settle()
                return self._greet()
            except NoReading as error:
                if len(ports) == 1:
                    raise  # and the port stays open, since opening can reset an instrument
                self.close()
                errors.append(error)
        missing = f"{setup.title} is not plugged in. Plug it in or, if its adapter is new, set it up again."
        raise errors[0] if errors else NoReading(Cause.UNPLUGGED, missing)

    def _greet(self) -> None:
        self.driver.start()
        told = self.driver.identify()
        if self.setup.tells_serial and told != self.setup.tells_serial:
            raise NoReading(
                Cause.PORT,
                f"The instrument on {self.port} is {told or 'another one'}, not {self.setup.serial}. "
                "Connect the right one, or set this one up.",
            )
        self._greeted = True
