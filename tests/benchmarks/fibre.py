"""The fibre budgets: python -m tests.benchmarks.fibre

For the comparison, put pyotdr on PYTHONPATH (it is GPL, so it is no dependency). With FIELDKIT_SAMPLES
set, real traces are read; otherwise synthetic ones.
"""

import logging
import os
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from fieldkit.actions.fibre.importing import import_results
from fieldkit.actions.fibre.practice import synthetic_traces
from fieldkit.instruments.simulators.sor_writer import write_sor
from fieldkit.readers.sor import read_sor
from tests.support import SERIAL, add_rack, advance, new_project, state

RUNS = 3
TRACE_BYTES = 60_000  # about the mean of real ones; synthetic traces are padded to it


def seconds(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def import_a_rack(folder):
    """Each run's seconds, and the bytes of one trunk's record."""
    times = []
    with new_project(folder / "data") as project:
        for run in range(RUNS):
            rack, traces = add_rack(project, f"A{run + 1:02}", trunks=72), folder / f"traces-{run}"
            step = advance(project, rack, until="otdr")["otdr"].step
            traces.mkdir()
            for trace in synthetic_traces(project.plan(rack), step, serial=SERIAL, tiny=False):
                padding = os.urandom(TRACE_BYTES - len(trace.content))
                (traces / trace.name).write_bytes(trace.content + padding)
            times.append(seconds(import_results, project, rack, "otdr", traces))
            assert state(project, rack, "otdr") == "passed"
        return times, len(project.progress(rack)["otdr"].attempts[0].record.body)


def beside_pyotdr(folder):
    """For each file that both read: pyotdr's seconds, ours, and ours with every point decoded too."""
    from pyotdr.read import sorparse

    def ours(path, *, plotted=False):
        trace = read_sor(path.read_bytes())
        return trace.curve(trace.point_count) if plotted else trace

    logging.disable()
    if samples := os.environ.get("FIELDKIT_SAMPLES"):
        paths = sorted(Path(samples).glob("sor/*.sor"))
    else:
        paths = [folder / f"{seed}.sor" for seed in range(20)]
        for seed, path in enumerate(paths):
            path.write_bytes(write_sor(seed=seed))
    readers = (lambda path: sorparse(str(path)), ours, lambda path: ours(path, plotted=True))
    for path in paths:
        try:
            if sorparse(str(path))[0] != "ok":
                continue
        except (Exception, SystemExit):
            continue
        yield [min(seconds(reader, path) for _ in range(RUNS)) for reader in readers]


def main():
    with tempfile.TemporaryDirectory() as scratch:
        times, size = import_a_rack(Path(scratch))
        print(f"864 traces imported: {median(times):.2f} s, worst {max(times):.2f} s (budget 5 s)")
        print(f"One trunk's record: {size:,} bytes")
        if not find_spec("pyotdr"):
            print("Reading a SOR file: not compared, since pyotdr is not on PYTHONPATH")
            return
        rows = list(beside_pyotdr(Path(scratch)))
        theirs, ours, plotted = (median(column) * 1000 for column in zip(*rows, strict=True))
        least = min(row[0] / row[1] for row in rows)
        print(
            f"Reading a SOR file, median of {len(rows)}: {ours:.2f} ms, pyotdr {theirs:.1f} ms: "
            f"{theirs / ours:.0f} times faster, and at least {least:.0f} on each file (budget 15)"
        )
        print(f"The same with every point decoded: {plotted:.2f} ms, {theirs / plotted:.0f} times faster")


if __name__ == "__main__":
    main()
