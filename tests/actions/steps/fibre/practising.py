from fieldkit.actions.instruments import register
from fieldkit.actions.steps.fibre import practice
from fieldkit.common.clock import Clock
from tests.support import SERIAL, add_rack, advance, new_project


def practice_rack(folder, until="otdr", **size):
    """A practice project whose simulated OTDR is registered, and its one rack."""
    project = new_project(folder, practice=True, clock=Clock(1500))
    usual = register.registered(project, "otdr", SERIAL)
    register.enter(project, "otdr", practice.SERIAL, "Simulator", usual.calibrated, usual.due)
    rack = add_rack(project, **size)
    advance(project, rack, until=until)
    return project, rack
