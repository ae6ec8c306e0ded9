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
from pathlib import Path
from random import Random

from fieldkit.common.errors import FieldkitError
from tests.faults.mutations import mutated
from tests.faults.parsers import PARSERS

MOST_SECONDS = 3  # of processor time, for one input
MOST_BYTES = 2 * 10**9


class Hang(BaseException):
    pass


def _ring(*_):
    raise Hang


def fuzz(name, home, seed, seconds):
    """Gives how many inputs were tried and how many refused, and one input for each distinct finding."""
    read, *valid = PARSERS[name](home)
    for content in valid:
        read(content)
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
    return tried, refused, findings


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=10, help="of processor time for each parser")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--only", choices=PARSERS, nargs="+")
    parser.add_argument("--keep", type=Path, help="a folder for the inputs that found something")
    options, inputs, found = parser.parse_args(), 0, 0
    signal.signal(signal.SIGVTALRM, _ring)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    for name in options.only or PARSERS:
        with tempfile.TemporaryDirectory() as home:
            tried, refused, findings = fuzz(name, Path(home), options.seed, options.seconds)
        print(f"{name}: {tried:,} inputs, {refused:,} refused", flush=True)
        for number, (where, (message, content)) in enumerate(findings.items()):
            print(f"  FOUND {where}: {message!a}" + f" by {content!r}" * (len(content) < 100), flush=True)
            if options.keep:
                options.keep.mkdir(exist_ok=True)
                (options.keep / f"{name}-{number}").write_bytes(content)
        inputs, found = inputs + tried, found + len(findings)
    print(f"{inputs:,} inputs, {found} findings")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
