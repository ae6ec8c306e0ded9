"""A sign-off with 864 fibres, and 5,760 labels."""

import time

from fieldkit.actions.outputs import signoff
from fieldkit.actions.workstation import Workstation
from tests.benchmarks.projects import TRUNKS
from tests.benchmarks.timing import command, within
from tests.support import add_rack, new_project, supervisor
from tests.writers.racks import work

RUNS = 3


def _signed(folder):
    """As in the app: read the rack, judge it again, draw, sign and store."""
    with Workstation(folder) as project:
        began = time.perf_counter()
        signoff.sign(project, [project.rack("A01")], supervisor(project))
        return time.perf_counter() - began


def documents(projects):
    home = projects.scratch
    with new_project(home / "rack", practice=True) as project:
        work(project, add_rack(project, trunks=TRUNKS))
    signing = [_signed(projects.copy_of(home / "rack")) for _ in range(RUNS)]
    yield within("Sign-off PDF with 864 fibres", signing, 3)
    signing = [command(projects.copy_of(home / "rack"), "sign", "A01").wall for _ in range(RUNS)]
    yield within("  as a command, with its start", signing, 3)

    with new_project(home / "labels") as project:
        for n in range(40):  # 71 cables and the rack itself, twice each
            add_rack(project, f"R{n:02}", trunks=67, position=f"1A.A{n:02}", new_position=f"2B.C{n:02}")
    for title, file, dpi in (
        ("PDF", "a.pdf", 203),
        ("ZPL, 203 dpi", "a.zpl", 203),
        ("ZPL, 300 dpi", "a.zpl", 300),
    ):
        words = "labels", "--out", home / file, "--dpi", dpi
        times = [command(projects.copy_of(home / "labels"), *words).wall for _ in range(RUNS)]
        yield within(f"5,760 labels, {title}", times, 15)
    assert (home / "a.zpl").read_bytes().count(b"^XZ") == 5760
