"""Simulated instruments. Each is named after its driver, and speaks that driver's bytes over a real port."""

from fieldkit.common.clock import Clock
from fieldkit.common.registry import module_in
from fieldkit.instruments.simulators.base import Simulator


def simulator(driver: str, clock: Clock, *, serial: str = "900001", tcp: bool = False) -> Simulator:
    """Start the simulator for a driver. It runs until it is closed."""
    kind: type[Simulator] = module_in(__name__, driver).SIMULATOR
    made = kind(clock, serial, tcp=tcp)
    made.replug()
    return made
