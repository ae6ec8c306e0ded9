import pytest

from tests.redfish.bmcs import Bmc


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Starts a BMC on loopback, and stops it after the test."""
    for name in ("FIELDKIT_BMC_USER", "FIELDKIT_BMC_PASSWORD"):
        monkeypatch.delenv(name, raising=False)
    started = []

    def start(tree, **how):
        started.append(Bmc(tree, tmp_path, **how))
        return started[-1]

    yield start
    for bmc in started:
        bmc.close()
