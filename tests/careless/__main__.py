"""Plays many seeds and tallies what they find: python -m tests.careless --help"""

import argparse
import gc
from collections import Counter, defaultdict

import fieldkit
from fieldkit.files import asset
from tests import long_runs
from tests.careless.play import account, story_of

BATCH = 25


def batch(_, moves, first, stop):
    """Each finding is a seed, then its kind."""
    found = []
    for seed in range(first, stop):
        try:
            kinds = story_of(seed, moves).play().findings
        except Exception as error:
            kinds = [f"a crash: {error!r:.200}"]
        found += (f"{seed} {kind}" for kind in kinds)
    return Counter(seeds=stop - first), found


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.careless")
    parser.add_argument("--seeds", type=int, default=300, help="how many to play")
    parser.add_argument("--first", type=int, default=0, help="the seed to begin with")
    parser.add_argument(
        "--moves", type=int, default=3, help="careless moves for each seed; 0 is an honest crew"
    )
    parser.add_argument(
        "--tell", action="store_true", help="print the fewest moves that lead to each kind found"
    )
    long_runs.add_options(parser)
    options = parser.parse_args()
    gc.set_threshold(50_000)
    print(f"Testing {fieldkit.__path__[0]} with {asset().resolve()}")
    stop = options.first + options.seeds
    batches = [("crew", options.moves, at, min(at + BATCH, stop)) for at in range(options.first, stop, BATCH)]
    with long_runs.scratch():
        results, left = long_runs.run(batch, batches, options)
        total, seeds_of = long_runs.total(results), defaultdict(list)
        for seed, kind in (finding.split(" ", 1) for finding in total.failures):
            if options.tell and kind not in seeds_of:
                print(account(story_of(int(seed), options.moves), kind), end="\n\n", flush=True)
            seeds_of[kind].append(seed)
    for kind, seeds in sorted(seeds_of.items()):
        print(f"{len(seeds):4}  {kind} (seeds {', '.join(seeds[:4])})")
    print(total.cost("seeds"))
    print(f"{len(set().union(*seeds_of.values()))} of {total.tally['seeds']} seeds found something.")
    return long_runs.status(seeds_of, left)


if __name__ == "__main__":
    raise SystemExit(main())
