"""Back-tests the forecast on simulated moves: python -m tests.forecast [--moves N] [--seed N]"""

import argparse
from collections import defaultdict
from dataclasses import replace
from random import Random
from statistics import fmean, median

from fieldkit.rules.forecast.finish import MOST_RUNS, RACKS_READ, Forecast, forecast
from fieldkit.rules.forecast.work import day_of
from tests.forecast.moves import Move, Site

SHARES = (0.15, 0.4, 0.7)


def forecast_at(move, share, runs=MOST_RUNS):
    """The forecast that the daily report would have given on the evening that this share was done."""
    now = move.evening(share)
    racks = move.seen_at(now)
    begun = sorted(rack.entries[0].time for rack in racks if rack.finished)
    earlier = [rack.entries[at].time for rack in racks if rack.entries for at in (0, -1)]
    since = begun[-RACKS_READ] if len(begun) > RACKS_READ else 0
    return day_of(now), forecast(racks, now, since=since, earlier=earlier, runs=runs)


def _row(title, cases):
    held = [
        fmean(actual <= one.late for _, one, actual in cases),
        fmean(one.early <= actual <= one.late for _, one, actual in cases),
    ]
    errors = [(one.likely - actual).days for _, one, actual in cases]
    cells = (
        len(cases),
        *(f"{share:.0%}" for share in held),
        f"{median(map(abs, errors)):g}",
        f"{fmean(errors):+.1f}",
        f"{median((one.late - one.early).days for _, one, _ in cases):g}",
        f"{median((actual - day).days for day, _, actual in cases):g}",
    )
    return f"| {title} | {' | '.join(map(str, cells))} |"


def main():
    parser = argparse.ArgumentParser("python -m tests.forecast", description=__doc__)
    parser.add_argument("--moves", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1000, help="of the first move")
    parser.add_argument("--runs", type=int, default=MOST_RUNS, help="of each forecast")
    options = parser.parse_args()
    cases, declined, named = defaultdict(list), 0, []
    for seed in range(options.seed, options.seed + options.moves):
        site = Site.drawn(Random(seed))
        move = Move(site, seed)
        for share in SHARES:
            day, ahead = forecast_at(move, share, options.runs)
            if not isinstance(ahead, Forecast):
                declined += 1
                continue
            cases[f"{share:.0%} of the racks done"].append((day, ahead, day_of(move.ends[-1])))
            if share == SHARES[1]:
                named.append(ahead.bottleneck)
                # Until the crew leaves, this move is the same one.
                upset = Move(replace(site, upset=True), seed)
                cases["upset"].append((day, ahead, day_of(upset.ends[-1])))
    upset = cases.pop("upset")
    print("| Made with | Forecasts | By the late date | Early to late | Error | Bias | Width | Days to go |")
    for title, some in sorted(cases.items()):
        print(_row(title, some))
    print(_row("All", [case for some in cases.values() for case in some]))
    print(_row("40% done, and a crew leaves later", upset))
    print(
        f"No forecast was given {declined} times. Bottlenecks: { {one: named.count(one) for one in named} }"
    )


if __name__ == "__main__":
    main()
