import pytest

from tests.support import add_rack, advance


@pytest.fixture
def rack(project):
    """Three trunks of four fibres, ready for `otdr`."""
    rack = add_rack(project, trunks=3, fibres=4)
    advance(project, rack, until="otdr")
    return rack
