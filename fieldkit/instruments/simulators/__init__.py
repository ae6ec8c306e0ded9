"""Simulated instruments. Each is named after its driver, and speaks that driver's bytes over a real port."""

from importlib import import_module

from fieldkit.instruments.simulators.base import Simulator
from fieldkit.rules.clock import Clock


def simulator(driver: str, clock: Clock, *, serial: str = "900001", tcp: bool = False) -> Simulator:
    """Plugged in and running, until it is closed."""
    kind: type[Simulator] = import_module(f"{__name__}.{driver.replace('-', '_')}").SIMULATOR
    made = kind(clock, serial, tcp=tcp)
    made.replug()
    return made
