import os
import secrets
import shutil
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from fieldkit import disks
from fieldkit.actions.workstation import Workstation
from tests.needs import need_module, need_program
from tests.support import add_rack, new_project
from tests.sync.laptops import invited
from tests.sync.seaweed import BUCKET, Seaweed


@dataclass
class Site:
    """Somewhere to sync to, and a way to take it away and bring it back."""

    address: str
    stop: Callable[[], object]
    start: Callable[[], object]


@pytest.fixture(autouse=True)
def _no_ambient_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def _sticks(monkeypatch):
    """Folders called stick... stand for another disk, which a test cannot plug in."""
    is_own, mount_point = disks.is_own, disks.mount_point

    def stick(path):
        return path.resolve().name.startswith("stick")

    monkeypatch.setattr(disks, "is_own", lambda path, *beside: not stick(path) and is_own(path, *beside))
    monkeypatch.setattr(disks, "mount_point", lambda path: str(path) if stick(path) else mount_point(path))


@pytest.fixture(scope="session")
def _seaweed(tmp_path_factory):
    need_module("obstore")
    server = Seaweed(need_program("weed", "SeaweedFS"), tmp_path_factory.mktemp("s3"))
    yield server
    server.stop()


@pytest.fixture
def bucket(_seaweed, monkeypatch):
    for name, value in _seaweed.environment.items():
        monkeypatch.setenv(name, value)
    _seaweed.start()
    return Site(f"s3://{BUCKET}/{secrets.token_hex(4)}", _seaweed.stop, _seaweed.start)


@pytest.fixture
def folder(tmp_path):
    stick, pulled = tmp_path / "stick", tmp_path / "pulled"
    stick.mkdir()
    return Site(str(stick), lambda: stick.rename(pulled), lambda: pulled.rename(stick))


@pytest.fixture(params=["folder", "bucket"])
def site(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def stick(folder):
    return folder.address


@pytest.fixture(scope="session")
def _pair(tmp_path_factory):
    home = tmp_path_factory.mktemp("pair")
    with new_project(home / "project") as project:
        add_rack(project, trunks=1)
        invited(project, home / "other").close()
    return home


@pytest.fixture
def project(_pair, tmp_path):
    """The founder's laptop, with one rack."""
    with Workstation(shutil.copytree(_pair / "project", tmp_path / "data")) as laptop:
        yield laptop


@pytest.fixture
def rack(project):
    return project.rack("A01")


@pytest.fixture
def other(_pair, tmp_path):
    """A laptop that joined once the rack was planned, and has not synced yet."""
    with Workstation(shutil.copytree(_pair / "other", tmp_path / "other")) as laptop:
        yield laptop
