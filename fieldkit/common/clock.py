"""Time, handed in so that a practice project and the tests can run it fast."""

import time
from datetime import UTC, datetime, timedelta

CLOCK_TOLERANCE = timedelta(minutes=5)  # laptops whose clocks differ by less are taken to agree


class Clock:
    """Real time at speed 1. At speed 60 a minute of hold passes in a second."""

    def __init__(self, speed: float = 1, *, behind: timedelta = timedelta()) -> None:
        """`behind` starts it in the past, so that fast practice does not end in the future."""
        self.speed, self._behind = speed, behind
        self._began = time.monotonic()

    def now(self) -> datetime:
        """The wall clock. It runs on through sleep, and can be set wrong."""
        ahead = (time.monotonic() - self._began) * (self.speed - 1)
        return datetime.now(UTC) + timedelta(seconds=ahead) - self._behind

    def monotonic(self) -> float:
        """Seconds that never run back. On some systems they stand still during sleep."""
        return (time.monotonic() - self._began) * self.speed
