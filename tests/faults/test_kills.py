import os
import subprocess
import sys

import pytest

from tests.faults.sabotage import ROOT


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="the harness forks")
def test_a_few_kills_lose_nothing():
    # In a process of its own, since a fork beside other tests' threads can deadlock.
    command = [sys.executable, "-m", "tests.faults.kills", "--kills=4"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.endswith("4 kills, 0 failed\n"), done.stdout + done.stderr
