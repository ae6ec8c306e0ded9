"""The check that ships in every kit, and that the installer runs before it says "Installed"."""

import hashlib
import shutil
import subprocess
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest


@pytest.fixture
def kit(tmp_path):
    script = Path(shutil.copy(Path(__file__).parents[1] / "packaging" / "check.py", tmp_path))
    (tmp_path / "SHA256SUMS").write_text(
        f"{hashlib.sha256(script.read_bytes()).hexdigest()}  check.py\n", "ascii"
    )
    return tmp_path


def refusal(kit):
    # The portable Python does not search a script's own folder.
    start = (
        "import runpy, sys; sys.path.insert(0, sys.argv[1]); runpy.run_module('check', run_name='__main__')"
    )
    done = subprocess.run([sys.executable, "-c", start, kit], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


def test_a_damaged_file_is_named(kit):
    with (kit / "check.py").open("a", encoding="ascii") as file:
        file.write("\n")
    assert "check.py is missing or damaged" in refusal(kit)


def test_a_library_that_does_not_load_is_named(kit):
    library = f"native{EXTENSION_SUFFIXES[0]}"
    (kit / library).write_bytes(b"built for another system")
    (kit / "native-1.dist-info").mkdir()
    (kit / "native-1.dist-info" / "RECORD").write_text(f"{library},,\n", "ascii")
    assert "native does not load on this laptop" in refusal(kit)
