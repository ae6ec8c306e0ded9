import pytest

from tests.actions.work.evidence.crew import Crew
from tests.support import second_laptop


@pytest.fixture
def crew(cli, project, tmp_path):
    return Crew(cli, project, tmp_path)


@pytest.fixture
def second(cli, project, tmp_path):
    """Makes a second laptop, with what the first holds by then."""
    laptops = []

    def make():
        laptops.append(second_laptop(project, tmp_path / "second"))
        return Crew(cli, laptops[-1], tmp_path)

    yield make
    for laptop in laptops:
        laptop.close()
