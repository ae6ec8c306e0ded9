"""Reading a trace, and importing a rack's.

For the comparison, put pyotdr on PYTHONPATH (it is GPL, so it is no dependency). With FIELDKIT_SAMPLES
set, real traces are read; otherwise synthetic ones.
"""

import logging
import os
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from fieldkit.actions.steps.fibre.importing import import_results
from fieldkit.actions.steps.fibre.practice import synthetic_traces
from fieldkit.instruments.simulators.sor_writer import write_sor
from fieldkit.readers.sor import read_sor
from tests.benchmarks.projects import Crew, opened
from tests.benchmarks.timing import Line, seconds, span, within
from tests.support import SERIAL, state

RUNS = 3
TRACE_BYTES = 60_000  # about the mean of real ones; synthetic traces are padded to it


def _imports(projects):
    with opened(projects.copy(projects.usual)) as project:
        crew = Crew(project)
        for run in range(RUNS):
            rack, folder = crew.work(f"A{run}", until="otdr"), projects.scratch / f"traces-{run}"
            step = project.progress(rack)["otdr"].step
            folder.mkdir()
            for trace in synthetic_traces(project.plan(rack), step, serial=SERIAL, tiny=False):
                padding = os.urandom(TRACE_BYTES - len(trace.content))
                (folder / trace.name).write_bytes(trace.content + padding)
            yield seconds(import_results, project, rack, "otdr", folder)
            assert state(project, rack, "otdr") == "passed"


def _beside_pyotdr(folder):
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
        rounds = [[seconds(reader, path) for reader in readers] for _ in range(RUNS)]
        yield [min(times) for times in zip(*rounds, strict=True)]


def traces(projects):
    if find_spec("pyotdr"):
        rows = list(_beside_pyotdr(projects.scratch))
        theirs, ours, plotted = map(median, zip(*rows, strict=True))
        beside, least = f"pyotdr, {len(rows)} files: {span(theirs)}", min(row[0] / row[1] for row in rows)
        result = f"{span(ours)}, {theirs / ours:.0f}x faster; least {least:.0f}x"
        yield Line("Reading a SOR file", result, beside, "15x", theirs >= 15 * ours)
        yield Line("  with every point decoded", f"{span(plotted)}, {theirs / plotted:.0f}x faster", beside)
    else:
        yield Line("Reading a SOR file", "NOT MEASURED", "pyotdr is not on PYTHONPATH", "15x")
    yield within("864 traces read, judged and stored", list(_imports(projects)), 5)
