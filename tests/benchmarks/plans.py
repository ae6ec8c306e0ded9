"""Import and pre-flight at the usual size and ten times that: python -m tests.benchmarks.plans"""

import tempfile
import time
from pathlib import Path

from fieldkit.actions import importing, planning
from fieldkit.rules.planning.preflight import preflight
from tests.plan_files import CABLES, write
from tests.support import new_project

SIZES = (140, 1400)
CABLES_A_RACK = 100


def measure(folder, count):
    """Each stage's seconds of processor time."""
    racks = (f"R{n},nvl72,P{n},Q{n},C{n // 8}\n" for n in range(count))
    cables = (
        f"R{n}-T{c},fibre,R{n},r{n}-n{c // 4},{c % 4 + 1},S{c % 8},leaf-{c},{n}/1,30,42.5\n"
        for n in range(count)
        for c in range(CABLES_A_RACK)
    )
    header = CABLES.splitlines(keepends=True)[0]
    paths = write(
        folder,
        racks="rack,type,position,new_position,cdu\n" + "".join(racks),
        cables=header + "".join(cables),
    )
    with new_project(folder / "data") as project:

        def preview():
            return importing.preview(project, project.folder, importing.Request(tuple(paths)))

        stages = {
            "import": lambda: importing.apply(project, preview()),
            "import again": preview,
            "pre-flight": lambda: preflight(planning.whole_plan(project)),
        }
        for name, stage in stages.items():
            began = time.process_time()
            stage()
            yield name, time.process_time() - began


def main():
    found = []
    for count in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            found.append(dict(measure(Path(folder), count)))
    usual, tenfold = found
    for name in usual:
        small, large = usual[name], tenfold[name]
        print(f"{name}: {small:.1f} s, and {large:.1f} s at ten times ({large / small:.1f}x)")


if __name__ == "__main__":
    main()
