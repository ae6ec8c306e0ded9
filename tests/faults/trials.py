"""What kills and power cuts share: a fresh folder for each trial, the proof after it, and the report."""

import gc
import hashlib
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

from fieldkit.common.errors import FieldkitError
from tests import long_runs
from tests.faults import file_workloads, workloads
from tests.support import PASSPHRASE

WORKLOADS = workloads.WORKLOADS | file_workloads.WORKLOADS
_proved = {}


@cache
def _laid_out(name):
    # Every trial has the path that the work was laid out in, since a project remembers paths.
    (home := Path(tempfile.mkdtemp(), name).resolve()).mkdir()
    workload = WORKLOADS[name](home)
    shutil.copytree(home, home.with_suffix(".template"))
    gc.freeze()  # or each victim would copy the parent's memory while collecting it
    return workload, home


def fresh(name):
    workload, home = _laid_out(name)
    shutil.rmtree(home)
    shutil.copytree(home.with_suffix(".template"), home)
    return workload, home


def prove(workload, home, said, tally):
    """Gives what is wrong, or "". The same bytes after the same output are proved only once."""
    digest = hashlib.sha256(repr((home, said)).encode())
    for path in sorted(home.rglob("*")):
        if not path.name.endswith("-shm"):  # SQLite builds it afresh
            digest.update(
                os.fsencode(path) + hashlib.sha256(path.read_bytes() if path.is_file() else b"").digest()
            )
    if (state := digest.digest()) not in _proved:
        tally["distinct states"] += 1
        try:
            counts = workload.prove(home, said)
            workloads.prove_sound(home)
            _proved[state] = counts, ""
        except (AssertionError, FieldkitError) as error:
            _proved[state] = {}, str(error)[:300] or repr(error)
    counts, failure = _proved[state]
    tally.update(counts)
    return failure


def parse(parser):
    parser.add_argument("--seed", default="1")
    parser.add_argument("--only", choices=WORKLOADS, action="extend", nargs="+")
    long_runs.add_options(parser)
    return parser.parse_args()


def run(batch, count, at_once, what, options):
    """Share `count` trials among the workloads, which take turns, so that a short run tries them all."""
    for variable in ("", "NEW_", "WITNESS_"):
        os.environ[f"FIELDKIT_{variable}PASSPHRASE"] = f"{variable}{PASSPHRASE}"
    names = options.only or list(WORKLOADS)
    shares = {name: len(range(place, count, len(names))) for place, name in enumerate(names)}
    batches = [
        (name, options.seed, number, min(at_once, share - start))
        for number, start in enumerate(range(0, max(shares.values()), at_once))
        for name, share in shares.items()
        if start < share
    ]
    with long_runs.scratch():
        results, left = long_runs.run(batch, batches, options)
    for name, result in results.items():
        counts = ", ".join(f"{number} {counted}" for counted, number in result.tally.most_common())
        print(f"{name}: {counts}; {result.seconds:.1f} s of processor time")
        print(*(f"  FAILED {failure}\n" for failure in result.failures), sep="", end="")
    total = long_runs.total(results)
    print(total.cost(what))
    print(f"{total.tally[what]} {what}, {len(total.failures)} failed")
    return long_runs.status(total.failures, left)
