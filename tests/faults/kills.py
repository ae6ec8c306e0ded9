"""Kill fieldkit at random moments, and prove that nothing was lost, invented or half-written.

python -m tests.faults.kills --kills 500
"""

import argparse
import sys
from collections import Counter
from functools import partial
from itertools import count, takewhile
from random import Random

from tests.faults import trials, victim

BATCH = 50


def batch(name, seed, batch_number, kills):
    """Gives a tally and the failures. A run that ends before its kill is proved too, but is no kill."""
    tally, failures, unbroken = Counter(), [], None
    for number in takewhile(lambda _: tally["kills"] < kills, count()):
        workload, home = trials.fresh(name)
        chance = Random(f"{seed} {name} {batch_number} {number}")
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
        if failure := trials.prove(workload, home, run.said, tally):
            where = f"{name} batch {batch_number}, trial {number}"
            failures.append(f"{where}, killed {run.killed_in or 'never'}: {failure}")
            if not number:
                break  # it fails with no kill at all
    return tally, failures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=500, help="shared out among the workloads")
    options = trials.parse(parser)
    return trials.run(batch, options.kills, BATCH, "kills", options)


if __name__ == "__main__":
    sys.exit(main())
