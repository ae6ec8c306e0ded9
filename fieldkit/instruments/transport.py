"""Serial transport: sends requests, and returns whole replies or the cause of a failure."""

import errno
import re
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import serial

from fieldkit.instruments.errors import NoReading
from fieldkit.rules.model.readings import Cause

if sys.platform == "win32":
    _PORT_ERRORS: tuple[type[Exception], ...] = (OSError,)
else:
    import termios

    _PORT_ERRORS = (OSError, termios.error)

# With one poll a second, this blanks a silent instrument's display within 3 s.
REPLY_SECONDS = 1.8
_TICK_SECONDS = 0.05
_STALE_SECONDS = 0.5  # an adapter hands over old bytes for a moment after opening
_QUIET_SECONDS = 0.15
_KEPT_BYTES = 4096  # far longer than any reply that is found by its pattern
_SOCKET_BYTES = 65_536
_INVERTED = b"\xe5\xeb\x00"  # CR LF, as a TTL input sees an RS-232 signal


@dataclass(frozen=True)
class Framing:
    """A serial line's baud rate, data bits, parity and stop bits."""

    baud: int = 9600
    bits: int = 8
    parity: str = "N"
    stop: int = 1

    def __str__(self) -> str:
        return f"{self.baud} {self.bits}{self.parity}{self.stop}"


class Chunk(NamedTuple):
    """Bytes that were sent or received, for the traffic log."""

    sent: bool
    content: bytes


class SerialLine:
    """A serial port, for one thread. `speed` shortens hardware waits, and `traffic` collects raw bytes."""

    def __init__(
        self, port: str, framing: Framing, *, speed: float = 1, traffic: deque[Chunk] | None = None
    ) -> None:
        self.port, self.framing = port, framing
        self._speed = speed
        self._traffic = deque(maxlen=0) if traffic is None else traffic
        self._request = b""
        self._buffer = bytearray()
        self._skipped = bytearray()
        self._serial = _open(port, framing)

    def __enter__(self) -> "SerialLine":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with suppress(*_PORT_ERRORS):
            self._serial.close()

    def pause(self, seconds: float) -> None:
        time.sleep(seconds / self._speed)

    def settle(self) -> None:
        self.pause(_STALE_SECONDS)
        self.drain()

    def drain(self) -> bytes:
        """Drop what has arrived, so that it cannot be taken for the next reply."""
        deadline = time.monotonic() + _STALE_SECONDS
        with self._plugged_in():
            while self._serial.in_waiting and time.monotonic() < deadline:
                self._receive()
        return self._skip(len(self._buffer))

    def until_quiet(self) -> bytes:
        """Read until the line is quiet, for a reply whose end is not known."""
        deadline, content = time.monotonic() + REPLY_SECONDS / 2, b""
        while time.monotonic() < deadline:
            self.pause(_QUIET_SECONDS)
            if not (more := self.drain()):
                break
            content += more
        return content

    def send(self, request: bytes) -> None:
        self.drain()
        with self._plugged_in():
            self._serial.write(request)
        self._request = request
        self._traffic.append(Chunk(True, request))

    def expect(
        self,
        pattern: bytes,
        valid: Callable[[bytes], object] = bool,
        seconds: float | None = None,
    ) -> re.Match[bytes]:
        """Return the first whole reply that fits the pattern and its check, skipping what came before."""
        search = re.compile(pattern, re.DOTALL).search
        deadline, late = time.monotonic() + (REPLY_SECONDS if seconds is None else seconds), False
        while True:
            content, at = bytes(self._buffer), 0
            while match := search(content, at):
                if valid(match[0]):
                    self._skip(match.start())
                    del self._buffer[: len(match[0])]
                    return match
                at = match.start() + 1  # a false header can overlap the true one
            if late:
                raise self._nothing(content)
            if len(content) > _KEPT_BYTES:
                self._skip(len(content) - _KEPT_BYTES)
            # One more read after the deadline, in case it was this laptop that stalled.
            late = time.monotonic() > deadline
            self._receive()

    def ask(self, request: bytes, pattern: bytes, valid: Callable[[bytes], object] = bool) -> re.Match[bytes]:
        self.send(request)
        return self.expect(pattern, valid)

    def take(self, count: int) -> bytes:
        """Read exactly this many bytes."""
        began = heard = time.monotonic()
        longest = REPLY_SECONDS * 5 + 40 * count / self.framing.baud  # four times their time on the wire
        while len(self._buffer) < count:
            now = time.monotonic()
            if self._receive():
                heard = time.monotonic()
            if len(self._buffer) < count and (now - heard > REPLY_SECONDS or now - began > longest):
                raise NoReading(
                    Cause.SILENT,
                    f"The transfer from {self.port} stopped after {len(self._buffer)} of {count} bytes. "
                    "Check the cable, and try again.",
                )
        content = bytes(self._buffer[:count])
        del self._buffer[:count]
        return content

    def skipped(self) -> bytes:
        """Return the bytes skipped since the last call, which may announce a restart."""
        content = bytes(self._skipped)
        self._skipped.clear()
        return content

    def _skip(self, count: int) -> bytes:
        content = bytes(self._buffer[:count])
        del self._buffer[:count]
        self._skipped += content
        del self._skipped[:-_KEPT_BYTES]
        return content

    def _receive(self) -> bool:
        with self._plugged_in():
            content = self._serial.read(1)
        with suppress(*_PORT_ERRORS):  # that byte may have ended a reply, and the next read will fail anyway
            if content:
                content += self._read_waiting()
        if content:
            self._buffer += content
            self._traffic.append(Chunk(False, content))
        return bool(content)

    def _read_waiting(self) -> bytes:
        if not self.port.lower().startswith("socket://"):
            waiting = self._serial.in_waiting
            return self._serial.read(waiting) if waiting else b""
        # A socket's `in_waiting` is only ever 0 or 1. Its timeout is no setting of the instrument's line.
        self._serial.timeout = 0
        try:
            return self._serial.read(_SOCKET_BYTES)
        finally:
            self._serial.timeout = _TICK_SECONDS

    def _nothing(self, content: bytes) -> NoReading:
        if not content.removeprefix(self._request).strip(b"\r\n"):  # a converter's echo is no answer
            return NoReading(
                Cause.SILENT,
                f"Nothing answers on {self.port}. Check the instrument's power and cable, "
                f"and that it is set to {self.framing}.",
            )
        if _INVERTED in content:
            return NoReading(
                Cause.NOISE,
                f"The signal on {self.port} is inverted. Use an RS-232 adapter in place of a TTL one.",
            )
        return NoReading(
            Cause.NOISE,
            f"{self.port} sends bytes but no whole reading. Check the driver, that the instrument is set to "
            f"{self.framing}, and that no other program uses the port.",
        )

    @contextmanager
    def _plugged_in(self) -> Iterator[None]:
        try:
            yield
        except _PORT_ERRORS as error:
            raise NoReading(
                Cause.UNPLUGGED,
                f"{self.port} was unplugged, or another program took it. Plug it in again.",
            ) from error


def _open(port: str, framing: Framing) -> serial.Serial:
    try:
        # A pseudo-terminal has no parity, and Linux refuses the setting there from the second opening on.
        pseudo = sys.platform == "linux" and Path(port).resolve().is_relative_to("/dev/pts")
        # Every setting is given here: changing one later can reset an instrument.
        return serial.serial_for_url(
            port,
            baudrate=framing.baud,
            bytesize=8 if pseudo else framing.bits,
            parity="N" if pseudo else framing.parity,
            stopbits=framing.stop,
            timeout=_TICK_SECONDS,
            write_timeout=None if port.lower().startswith("rfc2217://") else REPLY_SECONDS,  # it has none
            exclusive=True,
        )
    except (*_PORT_ERRORS, ValueError, TypeError, KeyError, re.error) as error:
        raise NoReading(Cause.PORT, why_not_open(port, error)) from error


def why_not_open(port: str, error: BaseException) -> str:
    """Explain why a port could not be opened."""
    code, text = getattr(error, "errno", None), str(error)
    if "PermissionError" in text or "Access is denied" in text:  # Windows gives no number
        return (
            f"Windows denies {port}. Close any other program that uses it, and wait a moment. "
            "If Device Manager shows a Serial BallPoint mouse, disable that and restart."
        )
    if code in (errno.EACCES, errno.EPERM):
        return f"You may not use {port}. Join its group (sudo usermod -aG dialout $USER), then log in again."
    if code in (errno.EAGAIN, errno.EBUSY):
        return (
            f"Another program has {port}. Close it, or the other copy of fieldkit. "
            "If it is ModemManager, fieldkit doctor shows the cure."
        )
    if code in (errno.ENOENT, errno.ENODEV, errno.ENXIO, errno.EIO) or "FileNotFoundError" in text:
        return f"There is no port {port}. Plug the instrument in; fieldkit instrument ports lists the ports."
    if "://" in port and isinstance(error, OSError):
        return f"Cannot reach {port}. Check the address, and that the instrument is on."
    return f"{port} is not a serial port that works. fieldkit instrument ports lists the ports."
