"""Release 0.1 on the same projects. It has no budgets. Its export is measured by the part `export`."""

import shutil

from tests.benchmarks import first_sync, growth
from tests.benchmarks.projects import opened
from tests.benchmarks.references import Release
from tests.benchmarks.timing import Line
from tests.support import new_project


def _costs(projects, racks):
    scratch, finished = projects.scratch, projects.finished(racks)
    release, stick = Release(projects.release, scratch), scratch / "stick"
    new_project(scratch / "empty").close()
    empty = release.with_records_of(scratch / "empty", scratch / "planned")
    yield "import", release.command(empty, "import", *growth.plan_files(scratch, racks))
    with opened(finished) as project:
        second = release.with_records_of(first_sync.newcomer(project, scratch / "new"), scratch / "second")
        held = project.version + 1, project.store.attachments.last_seq()  # with the record of its joining
    first = release.with_records_of(finished, scratch / "first")
    yield "verify", release.command(first, "verify")
    yield "first sync out", release.command(first, "sync", stick)
    shutil.rmtree(first)
    yield "first sync in", release.command(second, "sync", stick)
    assert release.counts(second) == held


def release_one(projects):
    usual = {}
    for racks in (projects.usual, projects.large):
        for title, cost in _costs(projects, racks):
            growing = f"{cost.cpu / usual[title].cpu:.1f}x CPU at ten times" if title in usual else ""
            yield Line(f"0.1: {title}, {racks} racks", str(cost), growing)
            usual.setdefault(title, cost)
        count = len(first_sync.sizes_on(projects.scratch / "stick"))
        yield Line(f"0.1: files on the stick, {racks} racks", f"{count:,} = {count / racks:,.0f} a rack")
        projects.clear()
