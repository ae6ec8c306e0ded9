import gc
import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from tests import quick

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # as commands do


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run only the files that tests/quick.py lists")


def pytest_ignore_collect(collection_path, config):
    if config.getoption("quick") and not quick.includes(collection_path):
        return True
    return None


def pytest_make_parametrize_id(val):
    """pytest puts a test's name in a variable, and Windows limits their length."""
    if isinstance(val, str | bytes) and len(val) > 1000:
        return f"{len(val)}-long"
    return None


@pytest.fixture(scope="session")
def samples():
    """Files from real instruments and tools. They belong to other people, so they are not in the project."""
    folder = os.environ.get("FIELDKIT_SAMPLES")
    if not folder:
        pytest.skip("FIELDKIT_SAMPLES is not set")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def _own_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDKIT_DATA", str(tmp_path / "default-data"))
    monkeypatch.delenv("FIELDKIT_PASSPHRASE", raising=False)


@pytest.fixture
def project(tmp_path):
    from tests.support import new_project

    with new_project(tmp_path / "data") as opened:
        yield opened


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs a command line in this process. Gives its exit status, `out`, `err` and `json`."""
    from fieldkit.cli import main

    monkeypatch.setenv("FIELDKIT_PASSPHRASE", "practice")

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        parsed = json.loads(out) if "--json" in arguments else None
        return SimpleNamespace(status=status, out=out, err=err, json=parsed)

    return run
