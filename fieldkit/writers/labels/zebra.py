"""A ZPL printer on TCP port 9100, with its status read back. Tested only against a mock."""

import re
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self
from urllib.parse import urlsplit

from fieldkit.common.errors import BadInput, InstrumentFault

PORT = 9100
TIMEOUT_S = 5.0

Heard = Callable[[bool, bytes], None]  # is told of all bytes, and whether they were sent

_BATCH = 10  # at most this many labels are in doubt after a jam
_STALL = 6  # times the timeout, with no label printed
_FRAME = re.compile(rb"\x02([^\x02\x03]*)\x03")
# (frame, field) of the reply to ~HS.
_FAULTS = {
    (0, 1): "is out of labels. Load a roll",
    (1, 2): "has its print head open. Close it",
    (1, 3): "is out of ribbon. Load one",
    (0, 11): "is too hot. Let it cool",
    (0, 10): "is too cold. Let it warm up",
    (0, 9): "reports corrupt memory. Switch it off and on",
    (0, 6): "is in diagnostic mode. Switch it off and on",
    (0, 2): "is paused. Press its pause button",
}


class PrinterFault(InstrumentFault):
    """A printer cannot be reached, or cannot print."""


@dataclass(frozen=True)
class Status:
    """A printer's reply to a status query."""

    fault: str  # none when it is ready
    waiting: int  # labels that it holds and has not printed


def address(printer: str) -> tuple[str, int] | None:
    """Parse a printer's host and port. None for the name of a queue."""
    if "://" not in printer and not re.fullmatch(r"\S+:\d+", printer):
        try:
            return str(ip_address(printer)), PORT
        except ValueError:
            return None
    try:
        url = urlsplit(printer if "://" in printer else f"tcp://{printer}")
        if url.scheme in ("tcp", "socket") and url.hostname:
            return url.hostname, url.port or PORT
    except ValueError:
        pass
    raise BadInput(f"{printer!r} is not a printer's address. Write it as HOST:{PORT}.")


class Zebra:
    """A connection to a ZPL printer."""

    def __init__(
        self, host: str, port: int = PORT, timeout: float = TIMEOUT_S, heard: Heard = lambda *_: None
    ) -> None:
        self._heard = heard
        self._name = f"The printer at {host}:{port}"
        self._timeout = timeout
        try:
            self._socket = socket.create_connection((host, port), timeout)
        except (OSError, UnicodeError) as error:
            raise PrinterFault(
                f"{self._name} cannot be reached ({_cause(error)}). "
                "Check that it is switched on, its network cable and its address."
            ) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def status(self) -> Status:
        frames = self._ask(b"~HS", 3)
        try:
            # Ribbon out means nothing in direct thermal mode.
            ribbon = int(frames[1][4])
            faults = (
                text
                for (frame, field), text in _FAULTS.items()
                if int(frames[frame][field]) and (ribbon or (frame, field) != (1, 3))
            )
            return Status(next(faults, ""), int(frames[0][4]) + int(frames[1][8]))
        except (IndexError, ValueError):
            raise PrinterFault(
                f"{self._name} gave a status that is not ZPL's. Check the address and the printer's language."
            ) from None

    def ready(self) -> Status:
        status = self.status()
        if status.fault:
            raise PrinterFault(f"{self._name} {status.fault}.")
        return status

    def dpi(self) -> int:
        (identity,) = self._ask(b"~HI", 1)
        dots = identity[2].strip() if len(identity) > 2 else "?"
        if dots not in ("8", "12"):
            raise PrinterFault(
                f"{self._name} reports {dots[:8]!r} dots per mm. Use a printer of 203 or 300 dpi."
            )
        return 203 if dots == "8" else 300

    def print(self, labels: Sequence[bytes]) -> Iterator[int]:
        """Print in batches, and yield the count that the printer has confirmed after each."""
        self._wait()
        for done in range(0, len(labels), _BATCH):
            batch = labels[done : done + _BATCH]
            self._send(b"".join(batch))
            self._wait()
            yield done + len(batch)

    def _wait(self) -> None:
        fewest, since = None, time.monotonic()
        while waiting := self.ready().waiting:
            if fewest is None or waiting < fewest:
                fewest, since = waiting, time.monotonic()
            elif time.monotonic() - since > _STALL * self._timeout:
                raise PrinterFault(f"{self._name} has stopped with {waiting} labels waiting. Look for a jam.")
            time.sleep(0.1)

    def _send(self, content: bytes) -> None:
        try:
            self._socket.sendall(content)
            self._heard(True, content)
        except OSError as error:
            raise self._lost(_cause(error)) from error

    def _ask(self, command: bytes, count: int) -> list[list[str]]:
        self._send(command)
        reply = b""
        deadline = time.monotonic() + self._timeout
        while len(frames := _FRAME.findall(reply)) < count:
            try:
                if time.monotonic() > deadline or len(reply) > 4096:
                    raise TimeoutError
                received = self._socket.recv(1024)
            except TimeoutError:
                raise PrinterFault(
                    f"{self._name} does not answer, so its status is unknown. Check the printer: "
                    "it can fall silent when labels or ribbon run out, or its head is open or hot."
                ) from None
            except OSError as error:
                raise self._lost(_cause(error)) from error
            if not received:
                raise self._lost("it hung up")
            self._heard(False, received)
            reply += received
        return [frame.decode("ascii", "replace").split(",") for frame in frames[:count]]

    def _lost(self, cause: str) -> PrinterFault:
        return PrinterFault(f"{self._name} was lost ({cause}). Check its power and its network cable.")


def _cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).lower()
