"""The clock, which is passed in so that practice projects and tests can speed it up."""

import time
from datetime import UTC, datetime, timedelta

CLOCK_TOLERANCE = timedelta(minutes=5)  # laptops whose clocks differ by less are taken to agree


class Clock:
    """A wall clock and a monotonic clock. At speed 1 they are real; at 60 a minute passes in a second."""

    def __init__(self, speed: float = 1, *, behind: timedelta = timedelta()) -> None:
        """`behind` starts the clock in the past, so that fast practice does not end in the future."""
        self.speed, self._behind = speed, behind
        self._began = time.monotonic()

    def now(self) -> datetime:
        """Return the wall-clock time. It advances during sleep, and can be set wrong."""
        ahead = (time.monotonic() - self._began) * (self.speed - 1)
        return datetime.now(UTC) + timedelta(seconds=ahead) - self._behind

    def monotonic(self) -> float:
        """Return seconds that never go back. On some systems they stop during sleep."""
        return (time.monotonic() - self._began) * self.speed
