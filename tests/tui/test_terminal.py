"""What only a real terminal can show."""

import pytest

from fieldkit.rules.records.ids import code
from tests.needs import needs_pty
from tests.support import add_rack, advance, state
from tests.tui.terminal import Terminal

pytestmark = needs_pty


@pytest.mark.slow
def test_72_scans_back_to_back_all_register_a_burst_confirms_nothing_and_a_kill_loses_no_place(project):
    rack = add_rack(project, trunks=72)
    trunks = list(advance(project, rack, "disconnect-mpo").plan.trunks)
    with Terminal(project.folder) as terminal:
        terminal.see("A01")
        # The rack's label too, so that the scans also have to outlast a change of screen.
        terminal.send("".join(f"{code(scanned)}\r" for scanned in (rack, *reversed(trunks))))
        terminal.see("Leave NVLink plugged in")
        scans = project.progress(rack)["disconnect-mpo"].attempts
        assert sorted(scan.item for scan in scans) == sorted(trunks)

        terminal.send("yyyyyyyy-SN1\r")
        terminal.see("is not the label of a rack")
        assert state(project, rack, "leave-nvlink") == "ready"
    with Terminal(project.folder) as terminal:
        terminal.see("When it is done")
        terminal.send("y")
        terminal.see("Drain the manifold")
        assert state(project, rack, "leave-nvlink") == "passed"
