"""Estimates how long work will take yet, from its progress reports."""

from collections import deque
from math import ceil

_SETTLE_SECONDS = 2  # any less says nothing of the rate
_SETTLE_STEPS = 3  # the first often holds the start, or a long job such as the check of the whole file
_WINDOW_SECONDS = 60  # a stick slows down once its cache is full, so the rate is a recent one


class TimeLeft:
    def __init__(self) -> None:
        self._total = self._settled_at = 0
        self._samples = deque[tuple[float, int]]()

    def words(self, done: int, total: int, now: float) -> str:
        """Such as "about 3 min left", or nothing. Another total, or a count that falls, is a new stage."""
        samples = self._samples
        if total != self._total or (samples and done < samples[-1][1]):
            samples.clear()
            self._total = total
        if not samples:
            self._settled_at = done + min(_SETTLE_STEPS, total // 2)
        if not samples or done > samples[-1][1]:
            samples.append((now, done))
        while len(samples) > 2 and now - samples[1][0] > _WINDOW_SECONDS:
            samples.popleft()
        began, then = samples[0]
        if not then < done < total or done < self._settled_at or now - began < _SETTLE_SECONDS:
            return ""
        return f"about {_rounded((total - done) * (now - began) / (done - then))} left"


def _rounded(seconds: float) -> str:
    if seconds <= 55:
        return f"{5 * ceil(seconds / 5)} s"
    minutes = round(seconds / 60)
    if minutes < 60:
        return f"{minutes} min"
    hours, minutes = divmod(5 * round(minutes / 5), 60)
    return f"{hours} h {minutes} min" if minutes else f"{hours} h"
