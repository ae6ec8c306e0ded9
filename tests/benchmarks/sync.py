"""Sync's budgets, on a folder: python -m tests.benchmarks.sync [RACKS...]

Each size is a project of that many finished racks of 72 trunks, timed beside a project of one.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from fieldkit.actions import arrivals, corrections, syncing
from fieldkit.actions.recovery import recover
from fieldkit.actions.verification import verify_project
from tests.support import add_rack, advance, new_project

ROUNDS = 9


def timed(work):
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def build(home, racks):
    """A laptop that did the work, its stick, and a second laptop that has read the stick."""
    project, stick = new_project(home / "first"), str(home / "stick")
    for number in range(racks):
        rack = add_rack(project, f"A{number}", trunks=72)
        advance(project, rack)
    out, _ = timed(lambda: syncing.sync(project, stick))
    into, recovered = timed(lambda: recover(home / "second", stick))
    checked, findings = timed(lambda: verify_project(project))
    assert findings.ok and recovered.project.racks() == project.racks()
    records = project.records.last_seq()
    costs = {"first sync out": out, "first sync in": into, "verify": checked}
    each = ", ".join(f"{name} {s:.1f} s ({s / records * 1000:.2f} ms a record)" for name, s in costs.items())
    print(f"{racks} racks, {records:,} records: {each}", flush=True)
    return project, recovered.project, stick, rack


def hundred_records(project, other, stick, rack):
    """Out of one laptop and into another, with the report."""
    with project.writing():
        for number in range(100):
            corrections.note(project, rack, f"Note {number}")

    def carry():
        syncing.sync(project, stick)
        assert syncing.sync(other, stick).received == 100
        arrivals.acknowledge(other, arrivals.owed(other))

    return timed(carry)[0]


def main(sizes):
    with tempfile.TemporaryDirectory() as home:
        fleets = {racks: build(Path(home, str(racks)), racks) for racks in (1, *sizes)}
        rounds = [{racks: hundred_records(*fleet) for racks, fleet in fleets.items()} for _ in range(ROUNDS)]
        for racks, (project, other, *_) in fleets.items():
            seconds, ratio = median(r[racks] for r in rounds), median(r[racks] / r[1] for r in rounds)
            print(
                f"100 new records, {racks} racks: {seconds * 1000:.0f} ms, {ratio:.2f}x one rack (budget 2x)"
            )
            project.close()
            other.close()


if __name__ == "__main__":
    main([int(word) for word in sys.argv[1:]] or [140, 1400])
