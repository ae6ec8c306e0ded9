"""Whole commands at the usual size and at ten times that."""

import shutil

from fieldkit.actions.sync.create import assemble
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import SigningKey
from tests.benchmarks.projects import TRUNKS, opened
from tests.benchmarks.sync import withhold_attachments
from tests.benchmarks.timing import Line, command
from tests.plan_files import CABLES, write
from tests.support import PASSPHRASE, new_project

LINEAR = 12  # ten times the work, and a fifth more for deeper indexes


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
            f"{_cost(cost.cpu, cost.wall, cost.megabytes)} = {cost.cpu / cpu:.1f}x",
            f"{projects.usual} racks: {_cost(cpu, wall, after[title].megabytes)}",
            f"{LINEAR}x",
            cost.cpu <= LINEAR * cpu,
        )


def _cost(cpu, wall, megabytes):
    return f"{cpu:.1f} s CPU, {wall:.1f} s, {megabytes:.0f} MB"


def importing(projects):
    def stages(racks):
        cables = (
            f"R{n}-T{c},fibre,R{n},r{n}-n{c // 4},{c % 4 + 1},S{c % 8},leaf-{c},{n}/1,30,42.5\n"
            for n in range(racks)
            for c in range(TRUNKS)
        )
        paths = write(
            projects.scratch,
            racks="rack,type,position,new_position,cdu\n"
            + "".join(f"R{n},nvl72,P{n},Q{n},C{n // 8}\n" for n in range(racks)),
            cables=CABLES.splitlines(keepends=True)[0] + "".join(cables),
        )
        new_project(folder := projects.scratch / "data").close()
        yield "Import", command(folder, "import", *paths)
        yield "Import, unchanged", command(folder, "import", *paths)
        with opened(folder) as project:
            assert len(project.racks()) == racks

    return _growth(projects, stages)


def verifying(projects):
    return _growth(projects, lambda racks: [("Verify", command(projects.finished(racks), "verify"))])


def exporting(projects):
    def stages(racks):
        yield "Export", command(projects.finished(racks), "export", "--out", projects.scratch / "pack")

    return _growth(projects, stages)


def _newcomer(project, folder):
    """A laptop that was admitted, and holds no rack yet."""
    key = SigningKey()
    joining = Record.make(
        key, project=project.id, rack=None, kind=RecordKind.JOIN, data={}, person="Deputy",
        time=project.clock.now(), parents=project.state.dag.heads, endorser=project.unlock(PASSPHRASE),
    )  # fmt: skip
    assemble(folder, key, [*project.store.records.of(None), joining]).close()
    return folder


def first_sync(projects):
    def stages(racks):
        first, stick = projects.copy(racks), projects.scratch / "stick"
        with opened(first) as project:
            withhold_attachments(project, stick)
            second = _newcomer(project, projects.scratch / "second")
            listed, files = project.racks(), project.store.attachments.last_seq()
        yield "First sync, records out", command(first, "sync", stick)
        yield "First sync, records in", command(second, "sync", stick, "--attachments", "mine")
        with opened(first) as project:
            withhold_attachments(project, stick, withheld=False)
        yield "First sync, attachments out", command(first, "sync", stick)
        shutil.rmtree(first)
        yield "First sync, attachments in", command(second, "sync", stick, "--attachments", "all")
        with opened(second) as project:
            assert (project.racks(), project.store.attachments.last_seq()) == (listed, files)

    return _growth(projects, stages)
