"""Plays many seeds and tallies what they find: python -m tests.careless --help"""

import argparse
import gc
from collections import defaultdict

import fieldkit
from tests.careless.play import play

parser = argparse.ArgumentParser(prog="python -m tests.careless")
parser.add_argument("--seeds", type=int, default=200, help="how many to play")
parser.add_argument("--first", type=int, default=0, help="the seed to begin with")
parser.add_argument("--moves", type=int, default=3, help="careless moves for each seed")
parser.add_argument("--tell", action="store_true", help="print every move")
options = parser.parse_args()

gc.set_threshold(50_000)
print(f"Testing {fieldkit.__path__[0]}")
seeds_of = defaultdict(list)
for seed in range(options.first, options.first + options.seeds):
    here = play(seed, options.moves, stop=False)
    if options.tell:
        print(*here.diary, sep="\n")
    for kind in here.findings:
        seeds_of[kind].append(seed)
for kind, seeds in sorted(seeds_of.items()):
    print(f"{len(seeds):4}  {kind} (seeds {', '.join(map(str, seeds[:4]))})")
print(f"{len(set().union(*seeds_of.values()))} of {options.seeds} seeds found something.")
raise SystemExit(bool(seeds_of))
