"""Whole commands at the usual size and at ten times that."""

import os
from dataclasses import astuple
from statistics import median

from fieldkit import page_cache
from fieldkit.actions.project.paths import DATABASE
from tests.benchmarks.projects import TRUNKS, opened
from tests.benchmarks.references import Release, hashes_and_signatures
from tests.benchmarks.timing import Cost, Line, command
from tests.plan_files import CABLES, write
from tests.support import new_project

LINEAR = 11  # ten times the work, and a tenth more for deeper indexes
MEGABYTES = 300  # of all a command's processes together


def _growth(projects, stages):
    """`stages` gives each command's title and cost at one size. The usual size runs before and after."""
    runs = []
    for racks in (projects.usual, projects.large, projects.usual):
        runs.append(dict(stages(racks)))
        projects.clear()
    before, large, after = runs
    for title, cost in large.items():
        cpu, wall = ((getattr(before[title], n) + getattr(after[title], n)) / 2 for n in ("cpu", "wall"))
        yield Line(
            f"{title}, {projects.large} racks",
            f"{cost} = {cost.cpu / cpu:.1f}x",
            f"{projects.usual} racks: {Cost(wall, cpu, after[title].megabytes)}",
            f"{LINEAR}x",
            cost.cpu <= LINEAR * cpu,
        )
        yield Line(
            "  its memory", f"{cost.megabytes:.0f} MB", "", f"{MEGABYTES} MB", cost.megabytes < MEGABYTES
        )


def plan_files(folder, racks):
    cables = (
        f"R{n}-T{c},fibre,R{n},r{n}-n{c // 4},{c % 4 + 1},S{c % 8},leaf-{c},{n}/1,30,42.5\n"
        for n in range(racks)
        for c in range(TRUNKS)
    )
    return write(
        folder,
        racks="rack,type,position,new_position,cdu\n"
        + "".join(f"R{n},nvl72,P{n},Q{n},C{n // 8}\n" for n in range(racks)),
        cables=CABLES.splitlines(keepends=True)[0] + "".join(cables),
    )


def importing(projects):
    def stages(racks):
        paths = plan_files(projects.scratch, racks)
        new_project(folder := projects.scratch / "data").close()
        yield "Import", command(folder, "import", *paths)
        yield "Import, unchanged", command(folder, "import", *paths)
        with opened(folder) as project:
            assert len(project.racks()) == racks

    return _growth(projects, stages)


def _beside(projects, title, measure, compare):
    """Growth, then each size beside its reference. `measure` gives our cost and the reference's."""
    pairs = {}

    def stages(racks):
        pairs[racks] = measure(projects, racks)
        yield title, pairs[racks][0]

    yield from _growth(projects, stages)
    for racks, pair in pairs.items():
        yield from compare(f"{title}, {racks} racks", *pair)


def verify_costs(projects, racks):
    folder = projects.finished(racks)
    before, ours, after = (
        hashes_and_signatures(folder),
        command(folder, "verify"),
        hashes_and_signatures(folder),
    )
    return ours, min(before, after, key=lambda cost: cost.wall)


def verify_lines(title, ours, theirs):
    times, beside = ours.wall / theirs.wall, "hashes and signatures"
    yield Line(title, f"{ours.wall:.1f} s = {times:.2f}x", f"{beside}: {theirs.wall:.1f} s", "2x", times <= 2)
    yield Line(
        "  in processor time", f"{ours.cpu:.1f} s = {ours.cpu / theirs.cpu:.2f}x", f"{theirs.cpu:.1f} s"
    )


def verifying(projects):
    return _beside(projects, "Verify", verify_costs, verify_lines)


def export_costs(projects, racks):
    ours, theirs = zip(*(_both_exports(projects, racks) for _ in range(projects.exports)), strict=True)
    return _median(ours), projects.release and _median(theirs)


def _both_exports(projects, racks):
    folder, pack, theirs = projects.finished(racks), projects.scratch / "pack", None
    if projects.release:
        release = Release(projects.release, projects.scratch)
        copy = release.with_records_of(folder, projects.scratch / "old")
        theirs = release.command(_on_disk_only(copy), "export", "--out", pack)
        projects.clear()
    ours = command(_on_disk_only(folder), "export", "--out", pack)
    projects.clear()
    if projects.exports > 1:
        print(f"Export, {racks} racks: {ours}. Release 0.1: {theirs}", flush=True)
    return ours, theirs


def _median(costs):
    walls, cpus, megabytes = zip(*map(astuple, costs), strict=True)
    return Cost(median(walls), median(cpus), max(megabytes))


def _on_disk_only(folder):
    """Or release 0.1 might read its fresh copy from memory, and the current code its own from the disk."""
    os.sync()
    page_cache.drop_file(folder / DATABASE)
    return folder


def export_lines(title, ours, theirs):
    if theirs is None:
        yield Line(title, "NOT MEASURED", "no --release was given", "3x faster")
        return
    times, beside = theirs.wall / ours.wall, f"0.1: {theirs.wall:.1f} s"
    yield Line(title, f"{ours.wall:.1f} s, {times:.2f}x faster", beside, "3x faster", times >= 3)
    result = f"{ours.cpu:.1f} s, {theirs.cpu / ours.cpu:.2f}x faster"
    yield Line("  in processor time", result, f"{theirs.cpu:.1f} s")


def exporting(projects):
    return _beside(projects, "Export", export_costs, export_lines)
