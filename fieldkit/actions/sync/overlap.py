"""Overlaps a remote's reads and writes, and their hashing, with the database's work."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def ahead(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Map `work` over the items in threads, in order, and never far ahead, so that memory is bounded.

    `items` is read in the caller's thread, which may hold the database's lock. `work` must not need it.
    """
    running = deque[Future[R]]()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            running.append(pool.submit(work, item))
            del item  # it may be large, and the next one is made before this name is bound again
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
