"""How long work says how far it has got."""

from typing import Protocol


class Reporter(Protocol):
    """`total` is 0 where it is not known. A reporter may raise, to stop the work."""

    def __call__(self, done: int, total: int, text: str = "") -> None: ...


def silent(done: int, total: int, text: str = "") -> None:
    """The reporter of work that nobody watches."""
