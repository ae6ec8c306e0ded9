import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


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
