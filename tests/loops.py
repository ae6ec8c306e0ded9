"""Practice projects whose simulators misbehave at a chosen reading, however busy the machine is."""

import time
from datetime import timedelta
from itertools import count

from fieldkit.actions.instruments import register
from fieldkit.actions.instruments.manager import PRACTICE_INSTRUMENTS
from fieldkit.actions.plans import edits
from fieldkit.common.clock import Clock
from tests.support import add_rack, advance, new_project, supervisor

HOLD, COOLANT = "pressure-hold", "coolant-stable"


class HandClock(Clock):
    """Moves only when it is told to."""

    def __init__(self):
        super().__init__()
        self.origin, self.seconds, self.slept = super().now(), 0, 0

    def monotonic(self):
        return self.seconds

    def now(self):
        return self.origin + timedelta(seconds=self.seconds + self.slept)


def practice(folder, speed=3000):
    project = new_project(folder, practice=True, clock=Clock(speed))
    today = project.clock.now().date()
    with project.writing():
        for one in PRACTICE_INSTRUMENTS:
            dates = today - timedelta(30), today + timedelta(300)
            register.enter(project, one.sort, one.serial, one.model, *dates, one.accuracy)
    return project


def rack_at(project, step, name="A01", **figures):
    rack = add_rack(project, name, trunks=1, **figures)
    advance(project, rack, until=step)
    return rack


def endless(project, rack):
    """For a test that must act while a hold runs."""

    edits.edit(project, [edits.Edit(rack, {"hold_seconds": "100000"})], supervisor=supervisor(project))


def at_reading(project, gauge, wanted, deed):
    """Do this to a gauge's simulator between two readings, counted from when the loop is pumped up."""
    simulator, numbers = project.instruments.simulator(gauge), count(1)

    def hear(timed):
        if getattr(timed.what, "bar", 0) > 0 and next(numbers) == wanted:
            deed(simulator)

    project.instruments.watch(gauge, hear)


def until(condition):
    give_up = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.005)
