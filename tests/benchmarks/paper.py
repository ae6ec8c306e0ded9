"""A sign-off with 864 fibres, 5,760 labels, and the pack: python -m tests.benchmarks.paper

All but the first are whole commands in a new process, so imports are counted.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from fieldkit.actions import signoff
from fieldkit.actions.project import Project
from tests.paper.racks import work
from tests.support import add_rack, new_project, supervisor


def timed(title, budget, *words):
    began, used = time.perf_counter(), sum(os.times()[2:4])
    command = [
        sys.executable,
        "-c",
        "import sys; from fieldkit.cli import main; sys.exit(main())",
        *map(str, words),
    ]
    subprocess.run(command, check=True, capture_output=True)
    wall, cpu = time.perf_counter() - began, sum(os.times()[2:4]) - used
    show(title, budget, wall, cpu)


def sign_in_the_app(folder):
    """With fieldkit running already, but the PDF libraries still to be loaded."""
    with Project(folder) as project:
        began, used = time.perf_counter(), time.process_time()
        signoff.sign(project, [project.rack("A01")], supervisor(project))
        show(
            "Sign-off with 864 fibres, in the app", 3, time.perf_counter() - began, time.process_time() - used
        )


def show(title, budget, wall, cpu):
    print(f"{title:<44}{wall:6.2f} s, {cpu:5.2f} s of CPU" + f"   budget {budget} s" * bool(budget))


def main():
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        with new_project(home / "rack", practice=True) as project:
            work(project, add_rack(project, trunks=72))
        sign_in_the_app(shutil.copytree(home / "rack", home / "copy"))
        data = ("--data", home / "rack")
        timed("Start-up alone", None, "status", *data)
        timed("Draft with 864 fibres", 3, "report", "A01", "--out", home / "draft.pdf", *data)
        timed("Sign-off with 864 fibres, as a command", 3, "sign", "A01", *data)
        timed("Saving it", None, "report", "A01", "--out", home / "signoff.pdf", *data)
        timed("Verifying it", None, "verify", home / "signoff.pdf")
        timed("Exporting the rack", None, "export", "--out", home / "pack", *data)
        timed("Verifying the pack", None, "verify", home / "pack")
        print(f"The sign-off is {(home / 'signoff.pdf').stat().st_size / 1e6:.2f} MB")

        with new_project(home / "labels") as project:
            for count in range(40):  # 71 cables and the rack itself, twice each
                add_rack(
                    project,
                    f"R{count:02}",
                    trunks=67,
                    position=f"1A.A{count:02}",
                    new_position=f"2B.C{count:02}",
                )
        for title, file, dpi in (
            ("PDF", "a.pdf", 203),
            ("ZPL at 203 dpi", "a.zpl", 203),
            ("ZPL at 300 dpi", "a.zpl", 300),
        ):
            timed(
                f"5,760 labels, {title}",
                15,
                "labels",
                "--out",
                home / file,
                "--dpi",
                dpi,
                "--data",
                home / "labels",
            )
        assert (home / "a.zpl").read_bytes().count(b"^XZ") == 5760


if __name__ == "__main__":
    main()
