"""Terminals that go away, or send what they should not."""

import codecs
import os
import sys
import time
from functools import partial
from threading import Thread

_HUNG_UP = 129  # as a shell reports SIGHUP
_LOOK_SECONDS = 0.5


def forgive_stray_bytes() -> None:
    """Textual ends the app, and any hold with it, at a byte that is not UTF-8, such as a Latin-1 é."""
    if driver := sys.modules.get("textual.drivers.linux_driver"):
        vars(driver)["getincrementaldecoder"] = lambda name: partial(
            codecs.getincrementaldecoder(name), errors="replace"
        )


def end_with_terminal() -> None:
    """As SIGHUP does, where none arrives. A hold must not run on with nobody to hear its alarm.

    Textual hangs once it cannot draw, so this does not wait for it. All that was shown is on disk.
    """

    def wait() -> None:
        while os.isatty(0):
            time.sleep(_LOOK_SECONDS)
        os._exit(_HUNG_UP)

    if os.isatty(0):
        Thread(target=wait, name="terminal", daemon=True).start()
