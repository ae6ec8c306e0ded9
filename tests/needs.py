"""Optional programs and modules. A test that lacks one skips, except under CI, where it fails."""

import os
import shutil
from importlib.util import find_spec

import pytest


def need_program(name, package):
    return shutil.which(name) or _missing(f"{name} is not on PATH. Install {package}.")


def need_module(name):
    if not find_spec(name):
        _missing(f"The module {name} is not installed.")


def _missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
