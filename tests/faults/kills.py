"""Kill fieldkit at random moments, and prove that nothing was lost, invented or half-written.

python -m tests.faults.kills --kills 500
"""

import argparse
import gc
import os
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from random import Random

from fieldkit.common.errors import FieldkitError
from tests.faults import victim
from tests.faults.workloads import WORKLOADS, prove_sound
from tests.support import PASSPHRASE


def trials(name, kills, seed, scratch):
    """Gives a tally and the failures. A run that ends before its kill is proved too, but is no kill."""
    (template := scratch / name).mkdir()
    workload, home = WORKLOADS[name](template), scratch / f"{name}-trial"
    tally, failures, unbroken = Counter(), [], None
    gc.freeze()  # or each victim would copy the parent's memory while collecting it
    for number in takewhile(lambda _: tally["kills"] < kills, count()):
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(template, home)
        chance = Random(f"{seed} {name} {number}")
        if unbroken is None:
            aim = {}
        elif number % 2:  # writes are brief, so a kill by the clock alone seldom meets one
            aim = {"after_writes": chance.randint(1, unbroken.writes), "delay": chance.uniform(0, 0.001)}
        else:
            aim = {"delay": chance.uniform(0, unbroken.seconds)}
        run = victim.run(partial(workload.work, home, chance), **aim)
        if run.killed_in:
            tally.update(["kills", run.killed_in])
        else:
            tally["runs to the end"] += 1
            unbroken = run
        try:
            tally.update(workload.prove(home, run.said))
            prove_sound(home)
        except (AssertionError, FieldkitError) as error:
            failures.append(f"{name} {number}, killed {run.killed_in or 'never'}: {str(error)[:300]}")
            if not number:
                break  # it fails with no kill at all
    return tally, failures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=500, help="shared out among the workloads")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--only", choices=WORKLOADS, action="append")
    parser.add_argument("--jobs", type=int, default=1, help="workloads at once")
    options = parser.parse_args()
    os.environ["FIELDKIT_PASSPHRASE"] = PASSPHRASE
    names, kills, failed = options.only or list(WORKLOADS), 0, 0
    shares = [len(range(place, options.kills, len(names))) for place in range(len(names))]
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(options.jobs) as pool:
        results = pool.map(partial(trials, seed=options.seed, scratch=Path(scratch)), names, shares)
        for name, (tally, failures) in zip(names, results, strict=True):
            print(f"{name}: {', '.join(f'{n} {what}' for what, n in tally.most_common())}")
            print(*(f"  FAILED {failure}\n" for failure in failures), sep="", end="", flush=True)
            kills, failed = kills + tally["kills"], failed + len(failures)
    print(f"{kills} kills, {failed} failed")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
