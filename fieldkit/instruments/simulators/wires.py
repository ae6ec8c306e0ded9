"""The instrument's end of a port: a pseudo-terminal, or loopback TCP on a system with none."""

import os
import select
import socket
import sys
from contextlib import suppress
from typing import Protocol

_STUCK_SECONDS = 2


class Wire(Protocol):
    """The instrument's end of a simulated port."""

    port: str

    def read(self, seconds: float) -> bytes: ...

    def write(self, content: bytes, *, wait: bool) -> None:
        """Send bytes. Without `wait`, they are lost if nobody is reading, as on a real wire."""

    def cut(self) -> None:
        """Unplug it. Its name stays taken until it is closed."""

    def close(self) -> None: ...


class Loopback:
    """A simulated port over loopback TCP."""

    def __init__(self) -> None:
        self._server = socket.create_server(("127.0.0.1", 0))
        self._client: socket.socket | None = None
        self.port = f"socket://127.0.0.1:{self._server.getsockname()[1]}"

    def read(self, seconds: float) -> bytes:
        waiting = self._client or self._server
        if not select.select([waiting], [], [], seconds)[0]:
            return b""
        if self._client is None:
            self._client = self._server.accept()[0]
            self._client.settimeout(_STUCK_SECONDS)
            self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return b""
        with suppress(OSError):
            if content := self._client.recv(4096):
                return content
        self._hang_up()
        return b""

    def write(self, content: bytes, *, wait: bool) -> None:
        if self._client and (wait or select.select([], [self._client], [], 0)[1]):
            with suppress(OSError):
                self._client.sendall(content)

    def cut(self) -> None:
        self._hang_up()
        self._server.close()

    def close(self) -> None:
        self.cut()

    def _hang_up(self) -> None:
        if self._client:
            self._client.close()
        self._client = None


if sys.platform == "win32":
    PseudoTerminal = Loopback
else:
    import tty

    class PseudoTerminal:
        def __init__(self) -> None:
            self._near, self._far = os.openpty()
            tty.setraw(self._far)
            os.set_blocking(self._near, False)
            self.port = os.ttyname(self._far)

        def read(self, seconds: float) -> bytes:
            with suppress(BlockingIOError):
                if select.select([self._near], [], [], seconds)[0]:
                    return os.read(self._near, 4096)
            return b""

        def write(self, content: bytes, *, wait: bool) -> None:
            while content and select.select([], [self._near], [], _STUCK_SECONDS * wait)[1]:
                with suppress(BlockingIOError):
                    content = content[os.write(self._near, content) :]

        def cut(self) -> None:
            os.close(self._near)

        def close(self) -> None:
            os.close(self._far)
