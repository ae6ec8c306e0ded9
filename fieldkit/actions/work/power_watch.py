"""Guards a timed test against sleep and a flat battery. Either would mean repeating it in full."""

import threading
from collections.abc import Callable
from decimal import Decimal

from fieldkit import power
from fieldkit.common.text import format_duration

MAY_SLEEP = "fieldkit cannot keep this laptop awake. Switch sleep off, or keep using it."
_EVERY_SECONDS = 15
_SPARE_SECONDS = 15 * 60  # for settling, a rough estimate, and a system that shuts down before 0%
_LOW_PERCENT, _LOW_WITHOUT_ESTIMATE = 10, 25


def battery_warning(seconds: Decimal) -> str:
    """A warning if the battery may not last this long, or ""."""
    battery = power.draining_battery()
    if battery is None:
        return ""
    if battery.seconds is None:
        low, left = battery.percent <= _LOW_WITHOUT_ESTIMATE, ""
    else:
        low = battery.percent <= _LOW_PERCENT or battery.seconds < seconds + _SPARE_SECONDS
        left = f", about {format_duration(battery.seconds, 'rough')}"
    return f"The battery may not last: {battery.percent:.0f}%{left}. Plug the laptop in." if low else ""


class PowerWatch:
    """Keeps the laptop awake and watches its battery until a test ends."""

    def __init__(self, seconds_left: Callable[[], Decimal], ended: threading.Event) -> None:
        self._seconds_left, self._ended = seconds_left, ended
        self.awake: bool | None = None  # None until the system has answered
        self.battery = ""  # the warning that holds now

    @property
    def warning(self) -> str:
        return self.battery or (MAY_SLEEP if self.awake is False else "")

    def start(self, warn: Callable[[str], None]) -> None:
        """Begin on a thread of its own, so that a slow desktop delays no sample."""
        if power.managed():
            threading.Thread(target=self._run, args=(warn,), name="power", daemon=True).start()

    def _run(self, warn: Callable[[str], None]) -> None:
        with power.kept_awake() as self.awake:
            if not self.awake:
                warn(MAY_SLEEP)
            warned = False
            while not self._ended.is_set():
                self.battery = battery_warning(self._seconds_left())
                if self.battery and not warned:
                    warn(self.battery)
                # The estimate wanders, so only a spell on the charger earns a second warning.
                warned = bool(self.battery) or (warned and power.draining_battery() is not None)
                self._ended.wait(_EVERY_SECONDS)
