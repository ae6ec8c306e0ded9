"""Reads an instrument in a background thread while it has listeners."""

import logging
import threading
import time
from collections.abc import Callable
from decimal import Decimal

from fieldkit.common.clock import Clock
from fieldkit.instruments.connection import Connection
from fieldkit.instruments.errors import NoReading
from fieldkit.instruments.practice_clock import SampleClock
from fieldkit.rules.model.readings import Cause, Fault, Reading, Report, Restart, Timed

Listener = Callable[[Timed[Report]], None]

BLANK_SECONDS = 3
_RETRY_SECONDS = 0.25
_CLOSING_SECONDS = 5  # closing a dead port can hang on Windows


class Stream:
    """Owns an instrument's port, and passes each reading, fault and restart to its listeners in order."""

    def __init__(self, connection: Connection, clock: Clock) -> None:
        self.connection, self.clock = connection, clock
        self._lock = threading.Lock()
        self._listeners: dict[object, Listener | None] = {}
        self._wake = threading.Event()
        self._thread: threading.Thread | None = None
        self._running = False
        self._latest: tuple[float, Reading | Fault] | None = None
        self._read_at_opening = 0  # which opening of the port gave the last reading

    @property
    def reading(self) -> Reading | None:
        latest = self._latest
        if latest is None or time.monotonic() - latest[0] > BLANK_SECONDS:
            return None
        return None if isinstance(what := latest[1], Fault) else what

    @property
    def status(self) -> str:
        latest = self._latest
        if latest and isinstance(fault := latest[1], Fault):
            return fault.message
        return "" if self.reading else f"No reading for {BLANK_SECONDS} s." if latest else "Connecting…"

    def listen(self, key: object, listener: Listener | None) -> None:
        with self._lock:
            self._listeners[key] = listener
            if not self._running:
                self._running, self._latest, self._read_at_opening = True, None, 0
                name = self.connection.setup.name
                self._thread = threading.Thread(target=self._run, args=[self._thread], name=name, daemon=True)
                self._thread.start()

    def leave(self, key: object) -> None:
        with self._lock:
            self._listeners.pop(key, None)
            if not self._listeners:
                self._wake.set()

    def close(self) -> None:
        with self._lock:
            self._listeners.clear()
            self._wake.set()
        self.wait_if_unwanted()

    def wait_if_unwanted(self) -> None:
        if not self._listeners and self._thread and self._thread is not threading.current_thread():
            self._thread.join(_CLOSING_SECONDS)

    def _run(self, earlier: threading.Thread | None) -> None:
        if earlier:
            earlier.join(_CLOSING_SECONDS)
        try:
            while self._wanted():
                began = time.monotonic()
                wait = self._sample() - (time.monotonic() - began)
                if wait > 0:
                    self._wake.wait(wait)
        finally:
            self.connection.close()

    def _wanted(self) -> bool:
        with self._lock:
            self._wake.clear()
            self._running = bool(self._listeners)
            return self._running

    def _sample(self) -> float:
        """Take a reading, and return the real seconds from its start until the next is due."""
        clock, connection = self.clock, self.connection
        try:
            with connection.ready() as driver:
                reading = driver.read()
                reopened = connection.openings != self._read_at_opening
                restarted = driver.restarted() or (reopened and driver.usb_powered)
        except NoReading as error:
            self._tell(error.fault)
            return _RETRY_SECONDS
        except Exception as error:
            logging.getLogger(__name__).exception("The driver %s failed", connection.setup.driver)
            connection.close()
            self._tell(Fault(Cause.INSTRUMENT, f"The driver failed ({error!r}). Report this as a bug."))
            return 1
        first, self._read_at_opening = not self._read_at_opening, connection.openings
        self._tell(reading, restarted=restarted and not first)
        if not driver.interval:
            return 0
        return clock.real_step if isinstance(clock, SampleClock) else driver.interval / clock.speed

    def _tell(self, what: Reading | Fault, *, restarted: bool = False) -> None:
        now, before = time.monotonic(), self._latest
        self._latest = now, what
        if isinstance(clock := self.clock, SampleClock):
            # One late reply is put down to a busy laptop. Anything more is time without readings.
            faults = [told for told in (before and before[1], what) if isinstance(told, Fault)]
            late = len(faults) == 1 and faults[0].cause is Cause.SILENT
            if before and faults and not late:
                clock.advance((now - before[0]) * clock.speed)
            elif not faults or not isinstance(what, Fault):
                clock.advance(clock.step)
        seconds, wall = Decimal(f"{clock.monotonic():.3f}"), clock.now()
        if restarted:
            title = self.connection.setup.title
            self._publish(Timed(seconds, wall, Restart(f"{title} lost power, so its zero may have moved.")))
        self._publish(Timed(seconds, wall, what))

    def _publish(self, timed: Timed[Report]) -> None:
        with self._lock:
            listeners = list(self._listeners.items())
        for key, listener in listeners:
            if listener and key in self._listeners:
                try:
                    listener(timed)
                except Exception:
                    # The others still need their readings, and the lost one counts as a gap.
                    logging.getLogger(__name__).exception(
                        "A reading from %s was lost", self.connection.setup.name
                    )
