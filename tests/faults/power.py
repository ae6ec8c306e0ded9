"""Cut the power at random moments, and prove that nothing that was shown as saved is lost.

python -m tests.faults.power --cuts 500

The work runs to its end under recorder.c. Each cut replays that log to a moment, less what was not flushed.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path
from random import Random

from tests.faults import trials, victim
from tests.faults.recording import Recording, put

BATCH = 20
# The odds that an unflushed name, and an unflushed sector, reach the disk. With both at 1 it is only a kill.
_ODDS = ((0, 0), (0, 0), (1, 0), (0, 1), (0.5, 0.5), (0.5, 1), (1, 0.5), (1, 0.95))


def record(workload, home, chance):
    recording, log = Recording(home), home.with_suffix(".log")
    log.write_bytes(b"")

    def work():
        os.environ.update(RECORDER_LOG=str(log), RECORDER_ROOT=str(home))
        workload.work(home, chance)

    victim.run(work, watch=False)
    recording.read(log)
    return recording


def moments(events, chance, *, first):
    """Without end: the number of an event to cut before, and the odds for what is not flushed by then."""
    shown = [number + 1 for number, event in enumerate(events) if event.kind == "say"]
    turns = [number for number, event in enumerate(events) if event.kind in ("flush", "names")]
    flushes = defaultdict(list)
    for number in (number for number in turns if events[number].kind == "flush"):
        flushes[events[number].node].append(number)
    if first:  # the hardest cuts: a result has just been shown, and all that was not flushed is lost
        yield from ((moment, 0, 0) for moment in shown[: -BATCH // 2 - 1 : -1])
    while True:
        # The database has most of the events, so some cuts choose a file or a folder first.
        of_one = chance.choice([*flushes.values()] or [shown])
        among = chance.choice((range(len(events) + 1), shown, turns or shown, of_one, of_one))
        yield chance.choice(among), *chance.choice(_ODDS)


def batch(name, seed, number, cuts):
    workload, home = trials.fresh(name)
    chance, tally, failures = Random(f"{seed} {name} {number}"), Counter(), []
    recording = record(workload, home, chance)
    for moment, names, data in islice(moments(recording.events, chance, first=not number), cuts):
        files = recording.files(moment, chance, names=names, data=data)
        dropped = files != recording.files(moment, None, names=1, data=1)
        tally.update({"cuts": 1, "dropped something": dropped})
        shutil.rmtree(home)
        put(files, home)
        if failure := trials.prove(workload, home, victim.values(recording.said(moment)), tally):
            where = f"event {moment} of {len(recording.events)}, odds {names} and {data}"
            failures.append(f"{name} batch {number}, {where}: {failure}")
    return tally, failures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cuts", type=int, default=500, help="shared out among the workloads")
    options = trials.parse(parser)
    if "recorder.so" in os.environ.get("LD_PRELOAD", ""):
        return trials.run(batch, options.cuts, BATCH, "cuts", options)
    with tempfile.TemporaryDirectory() as scratch:
        source, library = Path(__file__).with_name("recorder.c"), Path(scratch, "recorder.so")
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-O1", "-U_FORTIFY_SOURCE", "-o", library, source], check=True
        )
        again = [sys.executable, "-m", __spec__.name, *sys.argv[1:]]
        return subprocess.run(again, env=os.environ | {"LD_PRELOAD": str(library)}).returncode


if __name__ == "__main__":
    sys.exit(main())
