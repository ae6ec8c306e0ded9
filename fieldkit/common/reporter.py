"""Progress reporting for long-running work."""

from typing import Protocol


class Reporter(Protocol):
    """A progress callback. `total` is 0 if unknown. It may raise to cancel the work."""

    def __call__(self, done: int, total: int, text: str = "") -> None: ...


def silent(done: int, total: int, text: str = "") -> None:
    """Ignore progress reports."""
