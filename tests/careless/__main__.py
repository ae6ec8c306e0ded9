"""Plays many seeds and tallies what they find: python -m tests.careless --help"""

import argparse
import gc
from collections import defaultdict

import fieldkit
from fieldkit.files import asset
from tests.careless.play import account, story_of

parser = argparse.ArgumentParser(prog="python -m tests.careless")
parser.add_argument("--seeds", type=int, default=300, help="how many to play")
parser.add_argument("--first", type=int, default=0, help="the seed to begin with")
parser.add_argument("--moves", type=int, default=3, help="careless moves for each seed; 0 is an honest crew")
parser.add_argument("--tell", action="store_true", help="print the fewest moves that lead to each kind found")
options = parser.parse_args()

gc.set_threshold(50_000)
print(f"Testing {fieldkit.__path__[0]} with {asset().resolve()}")
seeds_of = defaultdict(list)
for seed in range(options.first, options.first + options.seeds):
    story = story_of(seed, options.moves)
    for kind in story.play().findings:
        if options.tell and kind not in seeds_of:
            print(account(story, kind), end="\n\n", flush=True)
        seeds_of[kind].append(seed)
for kind, seeds in sorted(seeds_of.items()):
    print(f"{len(seeds):4}  {kind} (seeds {', '.join(map(str, seeds[:4]))})")
print(f"{len(set().union(*seeds_of.values()))} of {options.seeds} seeds found something.")
raise SystemExit(bool(seeds_of))
