"""The real app on a pseudo-terminal, timed from outside until its text is drawn."""

import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from fieldkit.rules.records.ids import code
from fieldkit.tui.framework.scanner_gate import BURST_GAP, REPEAT_DELAY
from tests.benchmarks.projects import Crew, opened
from tests.benchmarks.timing import Line, p99, peak_megabytes, ratio, span
from tests.tui.terminal import Terminal

BARE = """
from textual.app import App
from textual.widgets import Static
class Bare(App):
    def compose(self):
        yield Static("fieldkit")
Bare().run()
"""
STARTS, RACKS, LISTED = 11, 25, 1400
# What each `y` brings on show, from the step leave-nvlink on.
FOLLOWING = ("Drain the manifold as", "Fit a clean plug", "Fit foam", "Read the lifter")


def _until(terminal, text, began):
    terminal.see(text)
    return time.perf_counter() - began


def start_up(projects):
    folder, bare, first, listed = projects.planned(LISTED), [], [], []
    for _ in range(STARTS):
        began = time.perf_counter()
        with Terminal(folder, BARE) as terminal:
            bare.append(_until(terminal, "fieldkit", began))
        began = time.perf_counter()
        with Terminal(folder) as terminal:
            first.append(_until(terminal, "fieldkit", began))
            listed.append(_until(terminal, "Next step", began))
    yield ratio("First frame", first, bare, "one Static", 1.3)
    yield ratio(f"Rack list usable, {LISTED:,} racks", listed, bare, "one Static", 2)


class _Laptop:
    """The app, on a project with racks that wait for keys and one that waits for scans."""

    def __init__(self, folder, stack):
        with opened(folder) as project:
            crew, self.finished = Crew(project), [rack.id for rack in project.racks()[-RACKS:]]
            self.racks = [crew.work(f"Z{n}", until="leave-nvlink") for n in range(RACKS)]
            self.scanned = project.plan(crew.work("Y", until="trace-links"))
        self.terminal = stack.enter_context(Terminal(folder))
        self.terminal.see("Next step")
        self.presses, self.scans = [], []

    def rest(self, seconds):
        until = time.perf_counter() + seconds
        while (left := until - time.perf_counter()) > 0:
            self.terminal.read(left)

    def send(self, keys, text):
        began = time.perf_counter()
        self.terminal.send(keys)
        return _until(self.terminal, text, began)

    def megabytes(self):
        return peak_megabytes(Path(f"/proc/{self.terminal.process.pid}/status").read_text(encoding="utf-8"))


def key_presses(projects):
    with ExitStack() as stack:
        large, small = both = [_Laptop(projects.copy(n), stack) for n in (projects.large, 1)]
        small.rest(3)  # the app loads its other screens once the list is up
        openings = []
        for rack in large.finished:  # these are the racks that take most memory
            openings.append(large.send(f"{code(rack)}\r", "xceptions:"))
            large.send("\x1b", "Next step")
            large.rest(0.2)
        for at in range(RACKS):
            for one in both:
                one.send(f"{code(one.racks[at])}\r", "When it is done")
            for text in FOLLOWING:
                for one in both:
                    one.rest(REPEAT_DELAY / 2 + 0.03)  # a quicker `y` is taken for a held key
                    one.presses.append(one.send("y", text))
            for one in both:
                one.send("\x1b", "Next step")
        for one in both:
            one.send(f"{code(one.scanned.id)}\r", "72 left")
        for at in range(len(large.scanned.trunks) - 1):
            for one in both:
                trunk = list(one.scanned.trunks.values())[at]
                one.rest(REPEAT_DELAY / 8)
                one.scans.append(one.send(f"{code(trunk.id)}\r", f"✓ {trunk.name}"))
        memory = large.megabytes()
        reference = f"small project: {small.megabytes():.0f} MB"
    # A key's wait for a scanner is fixed, and would hide a slower redraw.
    presses = ([seconds - BURST_GAP for seconds in one.presses] for one in both)
    for title, ours, theirs in (("Key", *presses), ("Scan", large.scans, small.scans)):
        yield ratio(f"{title} to saved and redrawn, ten times", ours, theirs, "small project", 1.5)
        beside = f"small project: {span(p99(theirs))}"
        yield Line(f"  p99 of {len(ours)}", span(p99(ours)), beside, "100 ms", p99(ours) < 0.1)
    yield Line("Scan to a finished rack, ten times", span(median(openings)))
    yield Line("Memory of the app, ten times", f"{memory:.0f} MB", reference, "200 MB", memory <= 200)
