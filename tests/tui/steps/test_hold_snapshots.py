from datetime import date
from decimal import Decimal as D

import pytest

from fieldkit.actions.instruments import register
from fieldkit.actions.instruments.manager import PRACTICE_INSTRUMENTS
from fieldkit.actions.steps import level
from fieldkit.actions.work import attempts
from fieldkit.rules.engine.calibration import SORTS
from fieldkit.rules.model.attempt import Source
from fieldkit.tui.app import FieldkitApp
from tests.loops import HOLD, rack_at
from tests.support import SERIAL, new_project
from tests.tui.driver import Ui
from tests.tui.test_snapshots import Stopped


@pytest.fixture
def lab(tmp_path):
    with new_project(tmp_path / "lab", practice=True, clock=Stopped(60)) as project:
        serials = [(sort, SERIAL) for sort in SORTS] + [
            (one.sort, one.serial) for one in PRACTICE_INSTRUMENTS
        ]
        for sort, serial in serials:
            register.enter(project, sort, serial, "Model", date(2026, 1, 5), date(2026, 7, 5))
        yield project


def showing(snap_compare, project, rack, step, *texts):
    async def before(pilot):
        ui = Ui(pilot)
        await ui.settle()
        await ui.open(rack, step)
        for text in texts:
            await ui.see(text)

    return snap_compare(FieldkitApp(project.folder, project), run_before=before, terminal_size=(80, 24))


def test_a_tilted_rack(snap_compare, lab):
    lab.instruments.simulator("level-1").tilt(*level.PRACTICE_TILT_DEG)
    assert showing(snap_compare, lab, rack_at(lab, "level"), "level", "STEADY", "Record the fail")


def test_a_failed_hold(snap_compare, lab):
    rack = rack_at(lab, HOLD)
    samples = [[at, D("4.6") - D(at) / 5000] for at in range(0, 506, 5)]
    entry = attempts.Submission({"medium": "water", "samples": samples}, Source.INSTRUMENT)
    attempts.record(lab, rack, HOLD, entry)
    assert showing(snap_compare, lab, rack, HOLD, "Open the gauge", "limit 4.500", "┗━┛•┗━┛")  # 0.000 bar
