"""Keeps Python's full garbage collection, which stops the app for up to 0.2 s, away from key presses."""

import asyncio
import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Seconds after a key. What it did is drawn by then, and nobody has finished reading it.
LULL = 0.4
# Seconds after a key. Quick keys often come within a second of each other, but now the hands are at the rack.
PAUSE = 3.0
# Each middle collection leaves the page on show to a full one. Fewer of them mean fewer full ones.
_RARER = 4
# These end a scan or open a page, so the next scan or key may come at any moment.
_LEAD_ON = ("enter", "tab", "paste")
_OVERDUE = 1.5  # after this many times Python's usual wait, a lull will do
_PATIENCE = 5  # with no lull either, Python collects by itself after this many


@contextmanager
def uncollected() -> Iterator[None]:
    """Exempt what is loaded inside from garbage collection. Modules never become garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


class Sweeper:
    """Defers all but the smallest garbage collections to the pauses between keys."""

    def __init__(self) -> None:
        self._usual = gc.get_threshold()
        self._timer: asyncio.TimerHandle | None = None

    def put_off(self, key: str) -> None:
        """Call on each key, to make a full collection wait for the next pause."""
        self.stop()
        young, middle, full = self._usual
        gc.set_threshold(young, middle * _RARER * 2, full * _PATIENCE)
        self._timer = asyncio.get_running_loop().call_later(LULL, self._lull, key)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        gc.set_threshold(*self._usual)

    def _lull(self, key: str) -> None:
        if key not in _LEAD_ON:
            self._sweep(_OVERDUE)
        if gc.isenabled() and gc.get_count()[1] > self._usual[1] * _RARER:
            gc.collect(1)
        self._timer = asyncio.get_running_loop().call_later(PAUSE - LULL, self._sweep)

    def _sweep(self, waits: float = 1) -> None:
        if gc.isenabled() and gc.get_count()[2] > self._usual[2] * waits:
            gc.collect()
