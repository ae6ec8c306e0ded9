"""A stick that is out, and folders on the laptop's own disk."""

import shutil
from pathlib import Path

import pytest

from fieldkit import disks
from fieldkit.tui.screens.sync import sync_now
from tests.needs import need_symlinks, needs_linux
from tests.sync.laptops import ids
from tests.tui.driver import drive


@pytest.fixture
def run(cli, project):
    return lambda *words: cli("--data", project.folder, *words)


@pytest.fixture
def pulled(run, stick, tmp_path):
    """The path of a stick that was synced with, which is now an empty folder. A link stands for the mount."""
    need_symlinks()
    point = tmp_path / "usb"
    point.symlink_to(stick)
    assert "can be pulled" in run("sync", point).out
    assert run("note", "A01", "Only here", "--by", "Technician").status == 0
    point.unlink()
    point.mkdir()
    return point


@pytest.mark.parametrize("left", ["a mount point", "nothing", "a copy"])
def test_a_stick_that_is_out_is_refused_until_the_own_disk_is_asked_for(run, pulled, stick, left):
    if left == "nothing":
        pulled.rmdir()
    elif left == "a copy":
        shutil.copytree(stick, pulled, dirs_exist_ok=True)
    before = list(pulled.rglob("*"))
    refused = run("sync", pulled)
    assert (refused.status, "--own-disk" in refused.err, run("sync").status) == (2, True, 2)
    assert list(pulled.rglob("*")) == before
    assert run("sync", "--list", "--json").json["only_on_laptop"] == 1
    anyway = run("sync", pulled, "--own-disk", "--json").json
    assert anyway["places"][0]["own_disk"] and anyway["only_on_laptop"] >= 1
    assert run("sync", pulled).status == 0


def test_the_stick_counts_again_once_it_is_back(run, pulled, stick):
    run("sync", pulled, "--own-disk")
    shutil.rmtree(pulled)
    pulled.symlink_to(stick)
    assert run("sync", pulled, "--json").json["only_on_laptop"] == 0


def test_a_stick_that_an_older_release_synced_with_is_missed_too(run, project, pulled):
    project.store.preferences.set("sync.mounts", {})
    assert (run("sync", pulled).status, list(pulled.iterdir())) == (2, [])


@pytest.mark.parametrize("name", ["stick2", "beside"])
def test_an_emptied_place_on_the_same_disk_is_started_again(run, tmp_path, name):
    run("sync", tmp_path / name)
    shutil.rmtree(tmp_path / name / "fieldkit")
    assert run("sync", tmp_path / name, "--json").json["places"][0]["started"]


def test_a_folder_on_this_disk_syncs_but_is_no_safe_copy(run, project, stick, tmp_path):
    first = run("sync", tmp_path / "beside")
    assert (first.status, "own disk" in first.out, "pulled" in first.out) == (0, True, False)
    told, records = run("sync", "--json").json, len(ids(project))
    assert (told["only_here"], told["only_on_laptop"], told["places"][0]["own_disk"]) == (0, records, True)
    assert f"Only on this laptop: {records} records" in run("sync", "--list").out
    assert run("sync", stick, "--json").json["only_on_laptop"] == 0


@needs_linux
def test_partitions_of_one_drive_are_one_disk(tmp_path, monkeypatch):
    blocks = tmp_path / "block"
    blocks.mkdir()
    for disk, part in (("sda", "sda1"), ("sda", "sda2"), ("sdb", "sdb1")):
        (tmp_path / disk / part).mkdir(parents=True)
        (tmp_path / disk / part / "partition").touch()
        (blocks / part).symlink_to(tmp_path / disk / part)
    (blocks / "dm-9" / "slaves" / "sda2").mkdir(parents=True)
    monkeypatch.setattr(disks, "_BLOCKS", blocks)
    assert [disks._drives(name) for name in ("sda1", "dm-9", "sdb1")] == [{"sda"}, {"sda"}, {"sdb"}]


@needs_linux
def test_another_file_system_is_not_this_disk_unless_it_is_memory(tmp_path):
    assert [disks.is_own(Path(name), tmp_path) for name in ("/proc", "/dev/shm", tmp_path)] == [
        False,
        True,
        True,
    ]
    assert disks.mount_point(Path("/proc/self/missing")) == "/proc"


async def test_the_app_asks_before_it_syncs_where_a_stick_was(project, pulled):
    async with drive(project) as ui:
        for answer in "ny":
            assert not any(pulled.iterdir())
            with ui.app._context():
                ui.app.launch(lambda: sync_now(ui.app, str(pulled)))
            await ui.see("Sync to this laptop's own disk?")
            await ui.press(answer)
        await ui.see("Synced only to this laptop's own disk")
        assert ui.shows("1 only here") and not ui.shows("can be pulled")
