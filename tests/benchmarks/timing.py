"""Stopwatches, and the line that each measure prints."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from statistics import median, quantiles

# It reports its own peak memory: the figure that `wait4` gives starts from this process's.
FIELDKIT = """
import sys
from fieldkit.cli import main
status = main()
print(open("/proc/self/status").read())
sys.exit(status)
"""


@dataclass(frozen=True)
class Line:
    measure: str
    result: str
    beside: str = ""
    budget: str = ""
    holds: bool | None = None  # None where there is no budget, or nothing was measured


def ratio(measure, ours, theirs, reference, most):
    """Of two lists of seconds that were taken in turn."""
    times = median(ours) / median(theirs)
    result, beside = f"{span(median(ours))} = {times:.2f}x", f"{reference}: {span(median(theirs))}"
    return Line(measure, result, beside, f"{most}x", times <= most)


def within(measure, times, most):
    result = f"{span(median(times))}, worst of {len(times)} {span(max(times))}"
    return Line(measure, result, "", f"{most} s", median(times) <= most)


def span(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def p99(times):
    return quantiles(times, n=100, method="inclusive")[98]


def seconds(work, *arguments, **named):
    began = time.perf_counter()
    work(*arguments, **named)
    return time.perf_counter() - began


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float


def command(folder, *words):
    """A whole `fieldkit` command in a new process, so its imports count. It must succeed."""
    line = [sys.executable, "-c", FIELDKIT, *map(str, words), "--data", str(folder)]
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen(line, stdout=output, stderr=output)
        _, status, used = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - began, status
        output.seek(0)
        printed = output.read().decode(errors="replace")
    assert not status, printed[-4000:]
    return Cost(wall, used.ru_utime + used.ru_stime, peak_megabytes(printed))


def peak_megabytes(status):
    """From the text of a process's /proc status."""
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
