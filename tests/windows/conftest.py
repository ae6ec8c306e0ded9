"""These tests run on Linux, and start the portable Windows kit under Wine. `.ci/windows` sets both up."""

import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.needs import WINDOWS

PASSPHRASE = "a long enough passphrase"


class Laptop:
    """A Windows laptop, working in one folder."""

    def __init__(self, kit, folder):
        self.kit, self.folder = kit, folder
        self.drive = Path(os.environ["WINEPREFIX"], "drive_c")
        self.environment = os.environ | {"FIELDKIT_DATA": "data", "FIELDKIT_PASSPHRASE": PASSPHRASE}

    def run(self, *command, folder=None, **environment):
        done = subprocess.run(
            ["wine", *map(str, command)],
            cwd=folder or self.folder,
            env=self.environment | environment,
            input=b"",
            capture_output=True,
            timeout=600,
        )
        return SimpleNamespace(
            status=done.returncode,
            out=done.stdout.decode(errors="replace"),
            err=done.stderr.decode(errors="replace"),
        )

    def launch(self, *arguments, kit=None, **options):
        """Through fieldkit.cmd."""
        launcher = "\\".join(("C:", *(kit or self.kit).relative_to(self.drive).parts, "fieldkit.cmd"))
        return self.run(launcher, *arguments, **options)

    def __call__(self, *arguments):
        done = self.launch(*arguments, "--json")
        assert done.status == 0, (arguments, done)
        return json.loads(done.out)

    def python(self, *arguments, **options):
        return self.run(self.kit / "python" / "python.exe", *arguments, **options)


@pytest.fixture
def windows(tmp_path):
    if WINDOWS:
        pytest.skip("starts Wine from Linux")
    kit = os.environ.get("FIELDKIT_WINDOWS_KIT") or pytest.skip("Run .ci/windows")
    return Laptop(Path(kit), tmp_path)
