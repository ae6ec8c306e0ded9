"""Feed mutated valid inputs to every parser. A finding is a traceback, a hang, huge memory or a false pass.

python -m tests.faults.fuzz --seconds 10
"""

import argparse
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from math import ceil
from pathlib import Path
from random import Random

import fieldkit
from fieldkit.common.errors import FieldkitError
from tests import long_runs
from tests.faults.mutations import mutated
from tests.faults.parsers import PARSERS

BATCH = 60  # seconds
MOST_SECONDS = 3  # of processor time, for one input
MOST_BYTES = 2 * 10**9


class Hang(BaseException):
    pass


def _ring(*_):
    raise Hang


def readers():
    """Every module in fieldkit/readers that has a function. The template is only written."""
    top = Path(fieldkit.__file__).parent
    paths = (path for path in (top / "readers").rglob("*.py") if "\ndef " in path.read_text("utf-8"))
    names = (".".join(path.relative_to(top.parent).with_suffix("").parts) for path in paths)
    return {name.removesuffix(".__init__") for name in names} - {"fieldkit.readers.plans.template"}


def readers_reached(read, valid):
    """The readers that give something back for one of these inputs."""
    reached = set()

    def watch(frame, event, value):
        if event == "return" and value is not None and frame.f_code.co_name[0] != "<":
            module = frame.f_globals.get("__name__", "")
            # Every tool's reader is offered every log, so only an output shows that the log was its own.
            if "READER" not in frame.f_globals or (isinstance(value, dict) and "format" in value):
                reached.add(module)

    for content in valid:
        sys.setprofile(watch)
        try:
            read(content)
        finally:
            sys.setprofile(None)
    return reached & readers()


def fuzz(name, home, seed, seconds):
    """Gives a tally of inputs, refusals and the readers reached, and one input for each distinct finding."""
    read, *valid = PARSERS[name](home)
    reached = readers_reached(read, valid)
    end, tried, refused, findings = time.process_time() + seconds, 0, 0, {}
    while time.process_time() < end:
        chance = Random(f"{seed} {name} {(tried := tried + 1)}")
        content = getattr(read, "mutated", mutated)(chance.choice(valid), chance)
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, MOST_SECONDS)
            read(content)
        except FieldkitError:
            refused += 1
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # a native library's panic is no Exception
            frames = traceback.extract_tb(error.__traceback__)
            frame = ([one for one in frames if "fieldkit" in Path(one.filename).parts] or frames)[-1]
            where = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
            findings.setdefault(where, (str(error)[:200], content))
            end += MOST_SECONDS * isinstance(error, Hang) / 2
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return Counter(reached, inputs=tried, refused=refused), findings


def batch(name, seed, seconds, keep):
    with tempfile.TemporaryDirectory() as home:
        tally, findings = fuzz(name, Path(home), seed, seconds)
    found = []
    for number, (where, (message, content)) in enumerate(findings.items()):
        found.append(f"{where}: {message!a}" + f" by {content!r}" * (len(content) < 100))
        if keep:
            Path(keep).mkdir(exist_ok=True)
            Path(keep, f"{name}-{seed}-{number}").write_bytes(content)
    return tally, found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=10, help="of processor time for each parser")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--only", choices=PARSERS, nargs="+")
    parser.add_argument("--keep", default="", help="a folder for the inputs that found something")
    long_runs.add_options(parser)
    options = parser.parse_args()
    signal.signal(signal.SIGVTALRM, _ring)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    batches = [
        (name, f"{options.seed}.{at}" if at else options.seed, min(BATCH, options.seconds - at), options.keep)
        for at in range(0, ceil(options.seconds), BATCH)
        for name in options.only or PARSERS
    ]
    with long_runs.scratch():
        results, left = long_runs.run(batch, batches, options)
    for name, result in results.items():
        print(f"{name}: {result.tally['inputs']:,} inputs, {result.tally['refused']:,} refused")
        print(*(f"  FOUND {finding}\n" for finding in result.failures), sep="", end="")
    total = long_runs.total(results)
    missed = sorted(readers() - set(total.tally)) if len(results) == len(PARSERS) else []
    print(*(f"NOT FUZZED: no valid input reaches {name}\n" for name in missed), sep="", end="")
    print(f"{total.tally['inputs']:,} inputs, {len(total.failures)} findings")
    return long_runs.status(total.failures + missed, left)


if __name__ == "__main__":
    sys.exit(main())
