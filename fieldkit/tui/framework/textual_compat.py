"""The only module that touches Textual's private attributes or patches its driver.

Check it before raising the cap on Textual's version in pyproject.toml.
"""

import codecs
import os
import sys
import time
from functools import lru_cache, partial
from threading import Thread

from rich.console import RenderableType
from rich.text import Text
from textual._styles_cache import StylesCache
from textual.app import App

_HUNG_UP = 129  # as a shell reports SIGHUP
_POLL_SECONDS = 0.5


def _forget_closed_widgets() -> None:
    """Textual caches this method by instance, which keeps the drawn lines of its last 1,024 widgets alive.

    They would double the time that a full garbage collection takes.
    """
    method = vars(StylesCache).get("get_inner_outer")
    if method and hasattr(method, "cache_clear"):
        shared = lru_cache(1024)(partial(method.__wrapped__, None))
        StylesCache.get_inner_outer = staticmethod(shared)  # type: ignore[assignment, method-assign]


_forget_closed_widgets()


class PatchedApp(App[None], inherit_bindings=False):
    """Textual's `App`, made to survive stray bytes and to end with a message in place of a traceback."""

    def __init__(self) -> None:
        super().__init__()
        self.crashes: list[BaseException] = []
        # Textual ends the app, and any hold with it, at a byte that is not UTF-8, such as a Latin-1 é.
        if driver := sys.modules.get("textual.drivers.linux_driver"):
            vars(driver)["getincrementaldecoder"] = lambda name: partial(
                codecs.getincrementaldecoder(name), errors="replace"
            )

    @property
    def exiting(self) -> bool:
        """Whether the app is closing, so that its widgets may be gone."""
        return self._exit or not self.is_running

    def crash_message(self, error: BaseException) -> str:
        """What to print when this error ends the app."""
        raise NotImplementedError

    def crash(self, error: BaseException) -> None:
        """End the app with status 2."""
        self.crashes.append(error)
        if self._exception is None and isinstance(error, Exception):
            self._exception = error  # Textual's test runner raises it again
        self._exception_event.set()
        if not self._exit_renderables:
            self._return_code = 2
            super().panic(Text(self.crash_message(error)))

    def _handle_exception(self, error: Exception) -> None:
        self.crash(error)

    def panic(self, *renderables: RenderableType) -> None:
        """Called when Textual's input thread fails, with its traceback already laid out."""
        lines = (segment.text for renderable in renderables for segment in self.console.render(renderable))
        self.crash(RuntimeError(f"The terminal could not be read.\n{''.join(lines)}"))


def end_with_terminal() -> None:
    """Exit when the terminal closes, even if no SIGHUP arrives: nobody would hear a hold's alarm.

    Textual hangs once it cannot draw, so this does not wait for it. All that was shown is on disk.
    """

    def wait() -> None:
        while os.isatty(0):
            time.sleep(_POLL_SECONDS)
        os._exit(_HUNG_UP)

    if os.isatty(0):
        Thread(target=wait, name="terminal", daemon=True).start()
