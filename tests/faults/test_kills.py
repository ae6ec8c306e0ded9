import subprocess
import sys

import pytest

from tests.faults import sabotage
from tests.needs import need_program, needs_fork, needs_linux, needs_source


def last_line(module, *arguments):
    # In a process of its own, since a fork beside other tests' threads can deadlock.
    command = [sys.executable, "-m", f"tests.faults.{module}", *arguments]
    done = subprocess.run(command, cwd=sabotage.ROOT, capture_output=True, text=True)
    assert not done.returncode, done.stdout + done.stderr
    return done.stdout.splitlines()[-1]


@pytest.mark.slow
@needs_fork
def test_a_few_kills_lose_nothing():
    assert last_line("kills", "--kills=4") == "4 kills, 0 failed"


@needs_linux
@pytest.mark.slow
def test_a_power_cut_after_each_workload_loses_nothing():
    from tests.faults.trials import WORKLOADS

    need_program("cc", "gcc")
    assert last_line("power", f"--cuts={len(WORKLOADS)}") == f"{len(WORKLOADS)} cuts, 0 failed"


@needs_linux
@pytest.mark.slow
def test_a_missing_flush_is_found():
    need_program("cc", "gcc")
    (new_folder,) = (one for one in sabotage.SABOTAGES if one.workload == "keys")
    assert "was shown as saved, and is lost" in sabotage.failures(new_folder)[0]


@needs_source
def test_every_sabotage_still_fits_the_source():
    for one in sabotage.SABOTAGES:
        compile(sabotage.broken(one), one.file, "exec")
