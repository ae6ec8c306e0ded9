"""The layout of the main screens. After a change: pytest tests/tui/test_snapshots.py --snapshot-update"""

from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from fieldkit.actions.instruments import register
from fieldkit.actions.work import attempts
from fieldkit.common.clock import Clock
from fieldkit.rules.engine.calibration import SORTS
from fieldkit.rules.records.ids import code
from fieldkit.tui.app import FieldkitApp
from tests.support import SERIAL, add_rack, advance, do, new_project
from tests.tui.driver import Ui

STAGES = {
    "A01": "identify",
    "A02": "disconnect-mpo",
    "A03": "dispatch",
    "A04": "halt-hosts",
    "A05": "otdr",
    "A06": "switches-on",
    "A07": "quarantine",
}
# The rack, the step, then keys.
SCREENS = {
    "racks": (None, None),
    "menu": (None, None, "m", "/", *"this laptop"),
    "identify": ("A01", None),
    "scanning": ("A02", None),
    "form": ("A03", None, *"SH-1042", "enter", *"TS-77", "enter", "1", *"S-20"),
    "one-key": ("A04", None),
    "glare": ("A04", None, "g"),
    "blocked": ("A04", "drain"),
    "steps": ("A04", None, "s"),
    "fibre": ("A05", None),
    "leak": ("A06", None),
    "history": ("A06", "pressure-hold", "h"),
    "help": ("A04", None, "?"),
}


class Stopped(Clock):
    def now(self):
        return datetime(2026, 3, 2, 9, 30, tzinfo=UTC)


@pytest.fixture(scope="module")
def racks(tmp_path_factory):
    with new_project(tmp_path_factory.mktemp("snapshots"), practice=True, clock=Stopped()) as project:
        for sort in SORTS:
            register.enter(project, sort, SERIAL, "Model", date(2026, 1, 5), date(2026, 7, 5))
        for name, step in STAGES.items():
            advance(project, add_rack(project, name, trunks=8, position=name), step)
        scanning = project.rack("A02")
        for trunk in list(project.plan(scanning).trunks)[:3]:
            do(project, scanning, "disconnect-mpo", trunk)
        attempts.report_leak(project, project.rack("A06"), "the return coupling")
        yield project


@pytest.fixture
def compare(snap_compare, racks):
    def run(steps, size=(80, 24)):
        (racks.folder / "place.json").unlink(missing_ok=True)
        racks.store.preferences.set("glare", False)

        async def before(pilot):
            ui = Ui(pilot)
            await ui.settle()
            await steps(ui)
            await ui.settle()

        return snap_compare(FieldkitApp(racks.folder, racks), run_before=before, terminal_size=size)

    return run


@pytest.mark.parametrize("screen", SCREENS)
def test_screen(compare, racks, screen):
    rack, step, *keys = SCREENS[screen]

    async def steps(ui):
        if rack:
            await ui.open(racks.rack(rack), step)
        await ui.press(*keys)

    assert compare(steps)


def test_wrong_rack(compare, racks):
    assert compare(lambda ui: ui.scan(code(racks.rack("A04")), code(racks.rack("A05"))))


def test_wide_terminal(compare, racks):
    assert compare(lambda ui: ui.open(racks.rack("A02")), (132, 38))


def test_first_run(snap_compare, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert snap_compare(FieldkitApp(Path("data")), run_before=lambda pilot: Ui(pilot).settle())
