"""The loop, the rack and the coolant behind the simulated instruments."""

from abc import ABC, abstractmethod

from fieldkit.common.clock import Clock
from fieldkit.common.units import ATMOSPHERE_BAR
from fieldkit.instruments.simulators.base import Number, Simulator
from fieldkit.rules.model.readings import InstrumentType

ATMOSPHERE = float(ATMOSPHERE_BAR)
_ZERO_CELSIUS = 273.15


class Warming(Simulator):
    """A simulated temperature that changes with the clock."""

    _celsius = 22.0
    _warming = 0.0
    _at: float | None = None

    @property
    def celsius(self) -> float:
        with self.lock:
            self._catch_up()
            return self._celsius

    def warm(self, kelvin_per_minute: Number) -> None:
        with self.lock:
            self._catch_up()
            self._warming = float(kelvin_per_minute)

    def _catch_up(self) -> None:
        now = self.clock.monotonic()
        self._run_for(0 if self._at is None else (now - self._at) / 60)
        self._at = now

    def _run_for(self, minutes: float) -> None:
        self._celsius = min(max(self._celsius + self._warming * minutes, -40), 120)


class ThermometerSimulator(Warming):
    """A probe in the coolant."""

    sort = InstrumentType.THERMOMETER

    def set(self, celsius: Number) -> None:
        with self.lock:
            self._catch_up()
            self._celsius = float(celsius)


class GaugeSimulator(Warming):
    """A gauge on a closed loop of nitrogen."""

    sort = InstrumentType.GAUGE
    range_bar = 30.0
    _bar = _leak = 0.0
    _pumping = False

    @property
    def bar(self) -> float:
        with self.lock:
            self._catch_up()
            return self._bar

    @property
    def leaking(self) -> bool:
        return self._leak > 0

    def pump(self, bar: Number, *, keep: bool = False) -> None:
        """Pressurise the loop. With `keep` the pump stays on, and hides any leak until it is isolated."""
        with self.lock:
            self._catch_up()
            self._bar, self._pumping = float(bar), keep

    def isolate(self) -> None:
        with self.lock:
            self.pump(self.bar)

    def vent(self) -> None:
        self.pump(0)

    def leak(self, bar_per_minute: Number = 0.02) -> None:
        with self.lock:
            self._catch_up()
            self._leak = float(bar_per_minute)

    def _run_for(self, minutes: float) -> None:
        before = self._celsius
        super()._run_for(minutes)
        if self._bar > 0 and not self._pumping:
            swelling = (self._bar + ATMOSPHERE) * (self._celsius - before) / (before + _ZERO_CELSIUS)
            self._bar = max(0, self._bar + swelling - self._leak * minutes)


class LevelSimulator(Simulator):
    """A level on a rack."""

    sort = InstrumentType.LEVEL
    x_deg, y_deg = 0.012, -0.008
    turned = False
    _error = (0.0, 0.0)

    def tilt(self, x_deg: Number, y_deg: Number) -> None:
        with self.lock:
            self.x_deg, self.y_deg = float(x_deg), float(y_deg)

    def turn(self) -> None:
        """Turn the level 180° on its spot."""
        self.turned = not self.turned

    def zero_error(self, x_deg: Number, y_deg: Number) -> None:
        self._error = float(x_deg), float(y_deg)

    @property
    def shown(self) -> tuple[float, float]:
        sign = -1 if self.turned else 1
        return sign * self.x_deg + self._error[0], sign * self.y_deg + self._error[1]


class StreamingLevel(LevelSimulator, ABC):
    """Sends ten frames a second unasked, and none while it has a fault."""

    def __init__(self, clock: Clock, serial: str, *, tcp: bool = False) -> None:
        super().__init__(clock, serial, tcp=tcp)
        self.after(0)

    def unasked(self) -> bytes:
        self.after(max(0.1 / self.clock.speed, 0.04))
        return b"" if self.failing else self.frame(*self.shown)

    @abstractmethod
    def frame(self, x_deg: float, y_deg: float) -> bytes: ...
