import pytest

from fieldkit.instruments import transport


@pytest.fixture
def impatient(monkeypatch):
    """For a test that waits for a timeout, and that a timeout too many cannot upset."""
    monkeypatch.setattr(transport, "REPLY_SECONDS", 0.3)
