"""Stopwatches, and the line that each measure prints."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles

FIELDKIT = "import sys; from fieldkit.cli import main; sys.exit(main())"
_SAMPLE_SECONDS = 0.05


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

    def __str__(self):
        return f"{self.cpu:.1f} s CPU, {self.wall:.1f} s, {self.megabytes:.0f} MB"


def command(folder, *words, path=None):
    """A whole `fieldkit` command in a new process, so its imports count. It must succeed."""
    return script(FIELDKIT, *words, "--data", folder, path=path)


def script(source, *arguments, path=None):
    """Run Python, with `path` as its PYTHONPATH. Time and memory include the processes that it starts."""
    line = [sys.executable, *["-P"] * bool(path), "-c", source, *map(str, arguments)]
    environment = os.environ | ({"PYTHONPATH": path} if path else {})
    peaks, ended = {}, threading.Event()
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen(line, stdout=output, stderr=output, env=environment)
        # The figure that `wait4` gives starts from this process's, and counts only the largest child.
        watcher = threading.Thread(target=_watch_memory, args=(process.pid, peaks, ended))
        watcher.start()
        _, status, used = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - began, status
        ended.set()
        watcher.join()
        output.seek(0)
        assert not status, output.read().decode(errors="replace")[-4000:]
    return Cost(wall, used.ru_utime + used.ru_stime, sum(peaks.values()))


def _watch_memory(pid, peaks, ended):
    while not ended.wait(_SAMPLE_SECONDS):
        with suppress(OSError, IndexError):  # one has just ended
            lists = Path(f"/proc/{pid}/task").glob("*/children")
            for one in (str(pid), *(child for path in lists for child in path.read_text("ascii").split())):
                peaks[one] = peak_megabytes(Path(f"/proc/{one}/status").read_text("ascii"))


def peak_megabytes(status):
    """From the text of a process's /proc status."""
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
