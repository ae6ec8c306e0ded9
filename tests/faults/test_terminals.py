"""The real app, on a terminal that is resized, garbled and closed, and beside a second copy."""

import signal

import pytest

from fieldkit.actions.steps import hold
from fieldkit.common.errors import Refused
from fieldkit.tui.resume import ResumePoint
from tests.loops import HOLD, endless, practice, rack_at
from tests.needs import needs_pty
from tests.support import state
from tests.tui.driver import DEADLINE, drive
from tests.tui.terminal import CONTROLLED, Terminal

pytestmark = needs_pty


@pytest.fixture
def lab(tmp_path):
    with practice(tmp_path / "lab") as project:
        yield project


@pytest.mark.slow
async def test_a_hold_outlasts_any_size_and_stray_bytes_and_a_second_app_sees_it_die_with_its_terminal(lab):
    rack, other = rack_at(lab, HOLD), rack_at(lab, "leave-nvlink", "A02")
    endless(lab, rack)
    ResumePoint(rack, HOLD).keep(lab.folder)
    with Terminal(lab.folder, CONTROLLED) as first:
        first.see("Start")
        first.send("y")
        first.see("Keep the laptop awake")
        for tiny in ((1, 1), (200, 2), (3, 40)):
            first.resize(*tiny)
            first.read(DEADLINE)
        first.resize(50, 12)
        first.see("Enlarge to 80x24")
        first.resize(80, 24)
        first.see("Other steps and racks can go on")
        first.send("\udce9\udcffSN\r")
        first.see("is not the label of a rack")

        async with drive(lab) as second:
            await second.open(other)
            await second.press("y")
            await second.see("Drain the manifold")
            with pytest.raises(Refused, match="already under way"):
                hold.begin(lab, rack)
            assert state(lab, rack, HOLD) == "running"

            first.hang_up()
            assert first.process.wait(DEADLINE) == -signal.SIGHUP
            await second.see("may still be pressurised")
    (attempt,) = lab.progress(rack)[HOLD].attempts
    assert attempt.verdict == "inconclusive" and attempt.readings["samples"]
    assert not (lab.folder / "errors.log").exists()


def test_the_app_ends_with_its_terminal_where_no_signal_comes(tmp_path):
    with Terminal(tmp_path) as terminal:
        terminal.see("Try the demo")
        terminal.hang_up()
        assert terminal.process.wait(DEADLINE)
