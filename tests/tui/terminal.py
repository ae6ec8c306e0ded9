"""The real program on a pseudo-terminal, fed raw bytes."""

import os
import re
import select
import subprocess
import sys
import time

from tests.tui.driver import DEADLINE

FIELDKIT = "import sys; from fieldkit.cli import main; sys.exit(main([]))"
# As from a shell: it is sent SIGWINCH and SIGHUP, even if the tests run under nohup.
CONTROLLED = (
    "import fcntl, os, signal, termios; os.setsid(); fcntl.ioctl(0, termios.TIOCSCTTY, 0); "
    f"signal.signal(signal.SIGHUP, signal.SIG_DFL); {FIELDKIT}"
)
_ESCAPES = re.compile(rb"\x1b\[[0-9;?<>$]*[A-Za-z]")


class Terminal:
    def __init__(self, folder, script=FIELDKIT):
        import pty
        import termios

        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, 80))
        environment = {**os.environ, "FIELDKIT_DATA": str(folder), "TERM": "xterm-256color"}
        for name in ("COLUMNS", "LINES"):  # pytest's workers set them, and they override the real size
            environment.pop(name, None)
        self.process = subprocess.Popen(
            [sys.executable, "-c", script], stdin=theirs, stdout=theirs, stderr=theirs, env=environment
        )
        os.close(theirs)
        self._unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    def hang_up(self):
        if self._ours is not None:
            self._ours = os.close(self._ours)

    def resize(self, columns, rows):
        import termios

        self._unread = b""
        termios.tcsetwinsize(self._ours, (rows, columns))

    def send(self, text):
        self._unread = b""
        os.write(self._ours, text.encode(errors="surrogateescape"))

    def read(self, seconds):
        if select.select([self._ours], [], [], seconds)[0]:
            self._unread += os.read(self._ours, 1 << 16)

    def see(self, text):
        """Wait until this is drawn, since the last `send`."""
        give_up = time.monotonic() + DEADLINE
        while text.encode() not in (drawn := _ESCAPES.sub(b"", self._unread)):
            assert time.monotonic() < give_up, f"No {text!r} in {drawn[-3000:].decode(errors='replace')}"
            self.read(0.5)
