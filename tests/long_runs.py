"""Runs a long test in batches, so that it can be stopped, resumed, and shared among cores and machines."""

import json
import os
import subprocess
import tempfile
import time
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import get_all_start_methods, get_context
from pathlib import Path

_FORKS = "fork" in get_all_start_methods()


@dataclass
class Result:
    tally: Counter = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)
    seconds: float = 0  # of processor time, its children's too
    commits: list[str] = field(default_factory=list)

    def __add__(self, other):
        tally, commits = Counter(self.tally) + Counter(other.tally), sorted({*self.commits, *other.commits})
        return Result(tally, self.failures + other.failures, self.seconds + other.seconds, commits)

    def cost(self, what):
        return f"{self.seconds:.0f} s of processor time, {self.seconds / max(self.tally[what], 1):.2f} s each"


def add_options(parser):
    parser.add_argument("--jobs", type=int, default=1, help="processes at once")
    parser.add_argument(
        "--log", type=Path, help="a file of finished batches; the same command resumes from it"
    )
    parser.add_argument("--part", type=_part, default="1/1", help="such as 2/4: every fourth batch")
    parser.add_argument("--minutes", type=float, help="begin no batch after this long")


def _part(text):
    number, of = map(int, text.split("/"))
    if not 1 <= number <= of:
        raise ValueError(text)
    return slice(number - 1, None, of)


def run(play, batches, options):
    """Gives a Result for each subject, with what the log held, and how many batches are left.

    A batch is a tuple: its subject, then all else that decides it. `play(*batch)` gives a tally and failures.
    """
    batches, done = batches[options.part], _logged(options.log)
    due = [batch for batch in batches if batch not in done]
    stop = None if options.minutes is None else time.time() + options.minutes * 60
    timed = partial(_timed, play, stop, _commit())
    with ExitStack() as stack:
        each = map
        if options.jobs > 1:
            pool = ProcessPoolExecutor(options.jobs, get_context("fork" if _FORKS else None))
            stack.callback(pool.shutdown, cancel_futures=True)
            each = pool.map
        for batch, result in zip(due, each(timed, due), strict=True):
            if result:
                done[batch] = result
                _log(options.log, batch, result)
    totals = defaultdict(Result)
    for batch in filter(done.__contains__, batches):
        totals[batch[0]] += done[batch]
    if left := sum(batch not in done for batch in batches):
        print(f"UNFINISHED: {left} of {len(batches)} batches are left.")
    print(f"Run on {', '.join(total(totals).commits) or 'nothing'}.")
    return totals, left


@contextmanager
def scratch():
    """One folder for all temporary files, since a worker runs no exit handlers to delete its own."""
    usual = tempfile.tempdir
    with tempfile.TemporaryDirectory() as tempfile.tempdir:
        try:
            yield
        finally:
            tempfile.tempdir = usual


def status(failures, left):
    return 1 if failures else 3 if left else 0


def total(totals):
    return sum(totals.values(), Result())


def processor_time():
    return sum(os.times()[:4])


def _timed(play, stop, commit, batch):
    if stop and time.time() > stop:
        return None
    began = processor_time()
    try:
        tally, failures = play(*batch)
    except Exception:  # one batch's crash must not end a run of hours
        tally, failures = Counter(), [f"{batch} crashed: {traceback.format_exc()[-2000:]}"]
    return Result(tally, failures, round(processor_time() - began, 2), [commit])


def _commit():
    try:
        command = ["git", "describe", "--always", "--dirty"]
        return subprocess.run(
            command, cwd=Path(__file__).parent, capture_output=True, check=True, text=True
        ).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return "an unknown commit"


def _log(path, batch, result):
    if path:
        line = json.dumps({"batch": batch, **vars(result)})
        with path.open("a", encoding="utf-8") as file:
            file.write(f"\n{line}")  # on a line of its own, even after one that was cut off


def _logged(path):
    done = {}
    for line in path.read_text("utf-8").splitlines() if path and path.exists() else ():
        try:
            entry = json.loads(line)
        except ValueError:
            continue  # that batch is run again
        batch = tuple(entry.pop("batch"))
        done[batch] = Result(**entry)
    return done
