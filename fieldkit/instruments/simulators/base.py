"""The base class of simulators."""

import re
import threading
import time
from collections import deque
from decimal import Decimal
from typing import ClassVar, Self

from fieldkit.common.clock import Clock
from fieldkit.instruments.practice_clock import SampleClock
from fieldkit.instruments.simulators.wires import Loopback, PseudoTerminal, Wire
from fieldkit.rules.model.readings import InstrumentType

Number = Decimal | float | str

# False headers of each binary protocol, half a number, and bytes that are no text.
NOISE = b"\x00\xff\x55\x53\x77\x11\xfa\x49\x50\x80\x37\x2e\x9b\xfe\r\n"
_IDLE_SECONDS = 0.04
_SPLIT_SECONDS = 0.001
_LONGEST_REQUEST = 256


class Simulator:
    """A simulated instrument that answers on a port, and can be told to misbehave."""

    sort: ClassVar[InstrumentType]
    request: ClassVar[bytes] = rb"[^\r]*\r"  # the pattern of one whole request

    def __init__(self, clock: Clock, serial: str, *, tcp: bool = False) -> None:
        self.clock = (
            SampleClock(clock, self.sort)
            if clock.speed > 1 and self.sort is not InstrumentType.OTDR
            else clock
        )
        self.serial = serial
        self.heard: deque[bytes] = deque(maxlen=1000)
        self.lock = threading.RLock()
        self.failing = self.silent = self.noisy = False
        self._split = False
        self._lead = self._announcement = b""
        self._tcp = tcp
        self._wire: Wire | None = None
        self._thread: threading.Thread | None = None
        self._due: float | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def port(self) -> str:
        """The port's name, or "" while it is unplugged."""
        return self._wire.port if self._wire and self._thread else ""

    def silence(self, on: bool = True) -> None:
        self.silent = on

    def noise(self, on: bool = True) -> None:
        """Send noise in place of every reply."""
        self.noisy = on

    def lead_with(self, noise: bytes = NOISE) -> None:
        """Send this ahead of every reply."""
        self._lead = noise

    def split(self, on: bool = True) -> None:
        """Send replies a byte at a time."""
        self._split = on

    def fail(self, on: bool = True) -> None:
        """Answer with the instrument's own fault code."""
        self.failing = on

    def power_cycle(self) -> None:
        with self.lock:
            self._announcement = self.power_up()

    def unplug(self) -> None:
        thread, self._thread = self._thread, None
        if thread and self._wire:
            thread.join()
            self._wire.cut()

    def replug(self) -> None:
        """Come back under a new port name."""
        self.unplug()
        old, self._wire = self._wire, Loopback() if self._tcp else PseudoTerminal()
        if old:
            old.close()
        self._thread = threading.Thread(target=self._serve, args=[self._wire], name="simulator", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self.unplug()
        wire, self._wire = self._wire, None
        if wire:
            wire.close()

    def answer(self, request: bytes) -> bytes:
        return b""

    def unasked(self) -> bytes:
        """Return what the instrument sends by itself at the time set by `after`."""
        return b""

    def power_up(self) -> bytes:
        """Reset as after a power loss, and return the start-up message."""
        return b""

    def after(self, real_seconds: float | None) -> None:
        self._due = None if real_seconds is None else time.monotonic() + real_seconds

    def _serve(self, wire: Wire) -> None:
        pending, request = b"", re.compile(self.request, re.DOTALL)
        while self._thread is threading.current_thread():
            wait = _IDLE_SECONDS if self._due is None else self._due - time.monotonic()
            pending = (pending + wire.read(min(max(wait, 0), _IDLE_SECONDS)))[-_LONGEST_REQUEST:]
            with self.lock:
                replies, self._announcement = [self._announcement], b""
                while match := request.search(pending):
                    pending = pending[match.end() :]
                    self.heard.append(match[0])
                    replies.append(b"" if self.silent else self.answer(match[0]))
                unasked = b""
                if self._due is not None and time.monotonic() >= self._due:
                    self._due = None
                    unasked = self.unasked()
            for reply in replies:
                self._send(wire, reply, wait=True)
            self._send(wire, unasked, wait=False)

    def _send(self, wire: Wire, reply: bytes, *, wait: bool) -> None:
        if self.silent or not reply:
            return
        content = NOISE if self.noisy else self._lead + reply
        for at in range(min(len(content), _LONGEST_REQUEST) if self._split else 0):
            wire.write(content[at : at + 1], wait=wait)
            time.sleep(_SPLIT_SECONDS)
        wire.write(content[_LONGEST_REQUEST:] if self._split else content, wait=wait)
