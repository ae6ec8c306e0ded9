"""What some tests need. A test that lacks a program or module skips, except under CI, where it fails."""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

WINDOWS = sys.platform == "win32"

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's mounts or devices")
needs_pty = pytest.mark.skipif(WINDOWS, reason="needs a pseudo-terminal")
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
needs_shell = pytest.mark.skipif(WINDOWS, reason="needs a POSIX shell")
needs_source = pytest.mark.skipif(
    not (Path(__file__).parent.parent / "fieldkit").is_dir(), reason="needs the checkout's source"
)


def need_symlinks():
    if not _makes_symlinks():
        pytest.skip("needs symbolic links")


def need_program(name, package):
    """`.ci/run` installs these for Linux only."""
    found = shutil.which(name)
    if WINDOWS and not found:
        pytest.skip(f"needs a Linux program: {name}")
    return found or _missing(f"{name} is not on PATH. Install {package}.")


def need_module(name):
    if not find_spec(name):
        _missing(f"The module {name} is not installed.")


@cache
def _makes_symlinks():
    """Windows refuses without a privilege. Wine reports success, and makes none."""
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        Path(folder, "link").symlink_to(folder)
        return Path(folder, "link").is_symlink()
    return False


def _missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
