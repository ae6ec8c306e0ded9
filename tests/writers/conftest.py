import shutil

import pytest

from fieldkit.actions.outputs import signoff
from fieldkit.actions.plans import edits
from fieldkit.actions.workstation import Workstation
from tests.support import add_rack, new_project, supervisor
from tests.writers.racks import ODD, trouble, work


@pytest.fixture(scope="session")
def _worked(tmp_path_factory):
    """A clean rack and a troubled one, before and after they are signed."""
    home = tmp_path_factory.mktemp("worked")
    with new_project(home / "ready", practice=True) as project:
        edits.set_rack_type(project, "nvl72", {"nodes": "2"}, supervisor=supervisor(project))
        work(project, add_rack(project, "A01", trunks=1, wave="1"))
        trouble(project, add_rack(project, ODD, trunks=1, wave="2"))
    shutil.copytree(home / "ready", home / "signed")
    with Workstation(home / "signed") as project:
        signoff.sign(project, [rack.id for rack in project.racks()], supervisor(project))
    return home


def _copy(source, tmp_path, monkeypatch):
    shutil.copytree(source, tmp_path / "worked")
    monkeypatch.setenv("FIELDKIT_DATA", str(tmp_path / "worked"))
    return Workstation(tmp_path / "worked")


@pytest.fixture
def ready(_worked, tmp_path, monkeypatch):
    with _copy(_worked / "ready", tmp_path, monkeypatch) as project:
        yield project


@pytest.fixture
def signed(_worked, tmp_path, monkeypatch):
    with _copy(_worked / "signed", tmp_path, monkeypatch) as project:
        yield project


@pytest.fixture(scope="session")
def pdfs(_worked):
    with Workstation(_worked / "signed") as project:
        return {rack.name: signoff.make_report(project, rack.id).content for rack in project.racks()}


@pytest.fixture(scope="session")
def exported(_worked):
    from fieldkit.actions.outputs.export import export

    with Workstation(_worked / "signed") as project:
        export(project, [], _worked / "pack")
    return _worked / "pack"
