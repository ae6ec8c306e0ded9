"""Every budget of docs/benchmarks.md: python -m tests.benchmarks [PART...]"""

import argparse
import compileall
import os
import platform
import sys
import tempfile
import time
from pathlib import Path

from platformdirs import user_cache_path

import fieldkit
from tests.benchmarks import (
    app,
    baseline,
    cabling,
    fibre,
    first_sync,
    growth,
    paper,
    soak,
    step,
    stock_widgets,
    sync,
)
from tests.benchmarks.projects import USUAL, Projects, building

PARTS = {
    "build": building,
    "start": app.start_up,
    "step": step.recording,
    "keys": app.key_presses,
    "widgets": stock_widgets.compare,
    "fibre": fibre.traces,
    "cabling": cabling.dumps,
    "soak": soak.long_log,
    "sync": sync.hundred_records,
    "paper": paper.documents,
    "import": growth.importing,
    "verify": growth.verifying,
    "first-sync": first_sync.compare,
    "stick": first_sync.everyday,
    "export": growth.exporting,
    "baseline": baseline.release_one,
}
_BY_DEFAULT = [part for part in PARTS if part != "baseline"]  # which alone takes as long as all the rest
_VERDICTS = {True: "holds", False: "OVER", None: ""}


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description="Measure the budgets.")
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all but the last"
    )
    parser.add_argument(
        "--racks", type=int, default=USUAL, help="the smaller size; the other is ten times it"
    )
    parser.add_argument("--small", action="store_true", help="with traces of 700 bytes, for --racks 140")
    parser.add_argument("--exports", type=int, default=1, metavar="N", help="of each kind, for their medians")
    parser.add_argument("--release", type=Path, metavar="DIR", help="a checkout of 0.1, to measure beside")
    parser.add_argument(
        "--cache",
        type=Path,
        default=user_cache_path("fieldkit-benchmarks"),
        help="where projects are kept and measured (default: %(default)s)",
    )
    asked = parser.parse_args()
    if unknown := [part for part in asked.parts if part not in PARTS]:
        parser.error(f"{unknown[0]} is no part. Choose from {', '.join(PARTS)}.")
    if asked.racks < 1:
        parser.error("--racks must be at least 1.")
    if asked.release and not (asked.release / "fieldkit").is_dir():
        parser.error(f"{asked.release} is no checkout of fieldkit.")
    if "baseline" in asked.parts and not asked.release:
        parser.error("baseline needs --release.")
    asked.cache = asked.cache.absolute()
    asked.cache.mkdir(parents=True, exist_ok=True)
    # As installing does. Under PYTHONDONTWRITEBYTECODE, every start would otherwise compile the checkout.
    compileall.compile_dir(Path(fieldkit.__file__).parent, quiet=1)
    print(
        f"{asked.racks} and {asked.racks * 10} racks. Python {platform.python_version()}, "
        f"{platform.system()}, {os.cpu_count()} cores."
    )
    _row("MEASURE", "RESULT", "BESIDE", "BUDGET", "", "LOAD")
    over, minutes = False, {}
    for part in asked.parts or _BY_DEFAULT:
        began = time.monotonic()
        os.sync()  # or what the last part left unwritten would hold up this one's commits
        # Beside the cache, since the system's temporary folder may be in memory, where a flush is free.
        with tempfile.TemporaryDirectory(dir=asked.cache, prefix="scratch-") as scratch:
            projects = Projects(
                asked.cache,
                Path(scratch),
                asked.racks,
                small=asked.small,
                release=asked.release,
                exports=asked.exports,
            )
            for line in PARTS[part](projects):
                load = f"{os.getloadavg()[0]:.1f}"
                _row(line.measure, line.result, line.beside, line.budget, _VERDICTS[line.holds], load)
                over |= line.holds is False
        minutes[part] = (time.monotonic() - began) / 60
    each = ", ".join(f"{part} {taken:.1f}" for part, taken in minutes.items())
    print(f"It took {sum(minutes.values()):.0f} min: {each}.")
    return int(over)


def _row(*cells):
    print("{:<40} {:<36} {:<38} {:<9} {:<6} {}".format(*cells), flush=True)


if __name__ == "__main__":
    sys.exit(main())
