"""Plays an instrument's recorded bytes back over a real port."""

import threading
from collections.abc import Sequence
from typing import Self

from fieldkit.instruments.simulators.wires import Loopback, PseudoTerminal
from fieldkit.instruments.transport import Chunk

_IDLE_SECONDS = 0.02
_START_SECONDS = 1


class Playback:
    """Sends each recorded reply once the recorded request has come. Any other request ends it."""

    def __init__(self, traffic: Sequence[Chunk], *, tcp: bool = False) -> None:
        self._wire = Loopback() if tcp else PseudoTerminal()
        self.port = self._wire.port
        self._traffic = traffic
        self._started, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._play, name="playback", daemon=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        if self._thread.ident:
            self._thread.join()
        self._wire.cut()
        self._wire.close()

    def start(self) -> None:
        """Call it once the port is open, since opening a port drops what is waiting on it."""
        self._thread.start()
        self._started.wait(_START_SECONDS)

    def _play(self) -> None:
        pending = self._wire.read(_IDLE_SECONDS)  # which accepts a TCP client
        for sent, content in self._traffic:
            if not sent:
                self._wire.write(content, wait=True)
                continue
            self._started.set()
            while len(pending) < len(content) and not self._closing.is_set():
                pending += self._wire.read(_IDLE_SECONDS)
            if not pending.startswith(content):
                return
            pending = pending[len(content) :]
        self._started.set()
