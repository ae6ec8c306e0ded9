"""The app's budgets, timed on a pseudo-terminal: python -m tests.benchmarks.app [LARGE_DATA_FOLDER]

The large project gains a rack to work on. Without one, 1,400 racks of 72 trunks are planned first.
"""

import secrets
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles
from unittest.mock import patch

from fieldkit.actions.project import Project
from fieldkit.rules.codes import code
from fieldkit.tui.gate import REPEAT_DELAY, SLOWEST_DELAY
from fieldkit.tui.place import Place
from tests.support import PASSPHRASE, add_rack, advance, new_project
from tests.tui.terminal import Terminal

BARE = """
from textual.app import App
from textual.widgets import Static
class Bare(App):
    def compose(self):
        yield Static("fieldkit")
Bare().run()
"""
STARTS, PRESSES = 9, 100


def until_drawn(terminal, text, began):
    terminal.see(text)
    return time.perf_counter() - began


def start_up(folder):
    """Median seconds to a bare app's frame, to our first frame, and to the rack list."""
    bare, first, listed = [], [], []
    for _ in range(STARTS):
        Place().keep(folder)
        began = time.perf_counter()
        with Terminal(folder, BARE) as terminal:
            bare.append(until_drawn(terminal, "fieldkit", began))
        began = time.perf_counter()
        with Terminal(folder) as terminal:
            first.append(until_drawn(terminal, "fieldkit", began))
            listed.append(until_drawn(terminal, "Next step", began))
    return median(bare), median(first), median(listed)


def rest(terminal, seconds):
    until = time.perf_counter() + seconds
    while (left := until - time.perf_counter()) > 0:
        terminal.read(left)


def key_presses(folder):
    """Seconds from `y` to the next step drawn, and from a scan to its tick drawn; then peak memory in MB."""
    with (
        Project(folder) as project,
        patch("tests.support.supervisor", return_value=project.unlock(PASSPHRASE)),
    ):
        racks = [add_rack(project, f"Z{secrets.token_hex(3)}", trunks=72) for _ in range(PRESSES // 4)]
        for rack in racks:
            advance(project, rack, "leave-nvlink")
        scanned = add_rack(project, f"Z{secrets.token_hex(3)}", trunks=72)
        trunks = advance(project, scanned, "disconnect-mpo").plan.trunks
    Place().keep(folder)
    presses, scans = [], []
    with Terminal(folder) as terminal:
        terminal.see("Next step")
        rest(terminal, 2)
        for rack in racks:
            terminal.send(f"{code(rack)}\r")
            terminal.see("When it is done")
            for following in ("Drain the manifold as", "Fit a clean plug", "Fit foam", "Read the lifter"):
                rest(terminal, SLOWEST_DELAY + 0.05)
                began = time.perf_counter()
                terminal.send("y")
                presses.append(until_drawn(terminal, following, began))
            terminal.send("\x1b")
            terminal.see("Next step")
        terminal.send(f"{code(scanned)}\r")
        terminal.see("72 left")
        for trunk in list(trunks.values())[:-1]:
            rest(terminal, REPEAT_DELAY / 4)
            began = time.perf_counter()
            terminal.send(f"{code(trunk.id)}\r")
            scans.append(until_drawn(terminal, f"✓ {trunk.name}", began))
        status = Path(f"/proc/{terminal.process.pid}/status").read_text(encoding="utf-8")
    return presses, scans, int(status.split("VmHWM:")[1].split()[0]) / 1000


def spread_of(seconds):
    p99 = quantiles(seconds, n=100, method="inclusive")[98]
    return f"median {median(seconds) * 1000:.0f} ms, p99 {p99 * 1000:.0f} ms"


def report(large, small):
    bare, first, listed = start_up(large)
    print(f"First frame       {first:.2f} s = {first / bare:.2f}x a bare app's {bare:.2f} s (budget 1.3x)")
    print(f"Rack list usable  {listed:.2f} s = {listed / bare:.2f}x (budget 3.5x)", flush=True)
    presses, scans, memory = key_presses(large)
    few, _, _ = key_presses(small)
    ratio = median(presses) / median(few)
    print(f"Key to redrawn    {spread_of(presses)} = {ratio:.2f}x a small project (budget 1.5x, p99 100 ms)")
    print(f"Scan to redrawn   {spread_of(scans)}")
    print(f"Memory            {memory:.0f} MB (budget 200 MB)")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        small = Path(scratch, "small")
        large = Path(sys.argv[1]) if sys.argv[1:] else Path(scratch, "large")
        new_project(small).close()
        if not sys.argv[1:]:
            with new_project(large) as project:
                for number in range(1400):
                    add_rack(project, f"R{number:04}", trunks=72)
        report(large, small)


if __name__ == "__main__":
    main()
