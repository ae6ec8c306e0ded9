"""A ZPL printer on loopback."""

import re
import socketserver
import threading
from contextlib import contextmanager, suppress


class MockZebra(socketserver.TCPServer):
    roll = 10_000  # labels left on it
    dots_per_mm = 8
    head_open = silent = False
    reply = None

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.port = self.server_address[1]
        self.address = f"127.0.0.1:{self.port}"
        self.printed = []

    def answer(self, command):
        if command.startswith(b"^XA"):
            if self.roll:
                self.roll -= 1
                self.printed.append(command)
            return b""
        if self.silent or self.reply:
            return self.reply or b""
        frames = [f"ZD621-203dpi,V93.21.15Z,{self.dots_per_mm},8176KB"]
        if command == b"~HS":
            frames = [
                f"030,{int(not self.roll)},0,0203,000,0,0,0,000,0,0,0",
                f"001,0,{int(self.head_open)},0,1,2,4,0,00000000,1,000",
                "0000,0",
            ]
        return "".join(f"\x02{frame}\x03\r\n" for frame in frames).encode()


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        held = b""
        with suppress(ConnectionError):
            while received := self.request.recv(65536):
                held += received
                while found := re.match(rb"\s*(~H[SI]|\^XA.*?\^XZ)", held, re.DOTALL):
                    held = held[found.end() :]
                    self.request.sendall(self.server.answer(found[1]))


@contextmanager
def mock_zebra():
    with MockZebra() as printer:
        threading.Thread(target=printer.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield printer
        finally:
            printer.shutdown()
