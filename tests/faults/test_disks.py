import os
import shutil
import subprocess
import sys

import pytest

from tests.faults.sabotage import ROOT
from tests.needs import needs_linux

APART = ["unshare", "--map-root-user", "--mount"]


@pytest.mark.slow
@needs_linux
def test_full_and_read_only_disks(tmp_path):
    trial = [*APART, "mount", "-t", "tmpfs", "tmpfs", tmp_path]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    inner = [
        "-m",
        "pytest",
        "-q",
        "-p",
        "pytest_asyncio.plugin",
        f"--basetemp={tmp_path}/t",
        "tests/faults/disks.py",
    ]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        [*APART, sys.executable, *inner], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
