"""The clock of a practice project, which advances with the samples."""

from datetime import datetime, timedelta

from fieldkit.common.clock import Clock
from fieldkit.rules.model.readings import InstrumentType

_SMOOTH_SECONDS = 0.05  # of real time between samples: enough for a plot to move smoothly


class SampleClock(Clock):
    """A fast clock that slows when the laptop is busy, so that a stall leaves no gap in a hold."""

    def __init__(self, clock: Clock, sort: InstrumentType) -> None:
        super().__init__(clock.speed)
        # Well inside the gaps that the checks allow: 1.5 s for a level, and 10 s for the rest.
        shortest, longest = (0.1, 0.5) if sort is InstrumentType.LEVEL else (1.0, 5.0)
        self.step = min(max(clock.speed * _SMOOTH_SECONDS, shortest), longest)
        # A level is steady within a few samples, so it gains nothing from more of them.
        self.real_step = max(self.step / clock.speed, _SMOOTH_SECONDS if sort is InstrumentType.LEVEL else 0)
        self._origin = clock.now()
        self._seconds = 0.0

    def advance(self, seconds: float) -> None:
        self._seconds += seconds

    def now(self) -> datetime:
        return self._origin + timedelta(seconds=self._seconds)

    def monotonic(self) -> float:
        return self._seconds
