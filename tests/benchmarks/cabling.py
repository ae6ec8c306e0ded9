"""Judging a dump of the fabric, as a whole `check cabling` command. FIELDKIT_SAMPLES has the real dump."""

import os
from pathlib import Path

from tests.benchmarks.timing import Line, command, span
from tests.cabling import fabrics


def _measure(name, projects, dump, plan, seconds, megabytes=None):
    cost = command(projects.scratch, "check", "cabling", dump, f"plan={plan}")
    result, beside = f"{span(cost.cpu)} of CPU, {cost.megabytes:.0f} MB", f"elapsed: {span(cost.wall)}"
    holds = cost.cpu <= seconds and cost.megabytes <= (megabytes or cost.megabytes)
    return Line(name, result, beside, f"{seconds} s" + (f", {megabytes} MB" if megabytes else ""), holds)


def dumps(projects):
    if samples := os.environ.get("FIELDKIT_SAMPLES"):
        real = Path(samples, "cabling/ibnetdiscover-ndr-8-racks.txt")
        yield _measure("Cabling, the real 1,114 links", projects, real, real, 1)
    else:
        yield Line("Cabling, the real 1,114 links", "NOT MEASURED", "FIELDKIT_SAMPLES is not set", "1 s")
    links = fabrics.fat_tree(23_530)
    (dump := projects.scratch / "dump.txt").write_text(fabrics.ibnetdiscover(links))
    (plan := projects.scratch / "plan.csv").write_text(fabrics.plan(links))
    yield _measure(f"Cabling, {len(links):,} links", projects, dump, plan, 10, 500)
