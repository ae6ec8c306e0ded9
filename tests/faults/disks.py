"""Real full and read-only disks. test_disks.py runs these in a mount namespace of their own."""

import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.paths import DATABASE
from fieldkit.actions.steps import hold
from fieldkit.actions.work import attempts, corrections
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import NotSaved
from tests.faults.workloads import fieldkit, must
from tests.frozen.test_release_0_1 import FROZEN, RACKS
from tests.loops import HOLD, endless, practice, rack_at, until
from tests.support import add_rack, do, new_project, state
from tests.tui.driver import drive

LEAK = ("leak", "A01", "--by", "Technician")


def mount(*arguments):
    subprocess.run(["mount", *map(str, arguments)], check=True)


@pytest.fixture
def disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount("-t", "tmpfs", "-o", "size=12m", "tmpfs", disk)
    return disk


def fill(disk, leaving=0):
    (filler := disk / "filler").unlink(missing_ok=True)
    with suppress(OSError):
        filler.write_bytes(bytes(shutil.disk_usage(disk).free - leaving))
    return filler


def read_only(folder):
    """The same folder by another name, through which not even root can write."""
    (view := folder.with_name("view")).mkdir()
    mount("--bind", folder, view)
    mount("-o", "remount,bind,ro", view)
    return view


def state_of(folder, step):
    return next(one["state"] for one in must(folder, "status", "A01").json["steps"] if one["id"] == step)


def as_if_killed(project, folder):
    """Its latest records are still in the log."""
    shutil.copytree(project.folder, folder)
    assert (folder / f"{DATABASE}-wal").stat().st_size


@pytest.mark.parametrize("killed", [False, True])
def test_however_little_room_is_left_a_record_is_saved_or_said_not_to_be(disk, tmp_path, killed):
    with new_project(tmp_path / "data") as project:
        rack = add_rack(project)
        as_if_killed(project, disk / "data") if killed else None
    data = disk / "data" if killed else shutil.copytree(project.folder, disk / "data")
    outcomes = []
    for room in range(0, 200_000, 20_480):
        filler = fill(disk, room)
        outcomes.append(done := fieldkit(data, *LEAK))
        assert done.status == 1 or (done.status == 2 and "Nothing was saved" in done.err), done
        assert must(data, "status").json["racks"][0]["name"] == "A01"
    filler.unlink()
    saved = sum(done.status == 1 for done in outcomes)
    with Workstation(data) as project:
        assert 0 < len(project.progress(rack)[HOLD].attempts) == saved < len(outcomes)
    must(data, "verify")


async def test_the_app_opens_on_a_full_disk_shows_no_pass_and_saves_once_there_is_room(disk):
    with new_project(disk / "data") as project:
        rack = rack_at(project, "leave-nvlink")
    filler = fill(disk)
    async with drive(disk / "data") as ui:
        await ui.open(rack)
        await ui.press("y")
        await ui.see("Nothing was saved")
        assert state(ui.app.project, rack, "leave-nvlink") == "ready"
        filler.unlink()
        await ui.press("space", "y")
        await ui.see("Drain the manifold")
    assert state_of(disk / "data", "leave-nvlink") == "passed"


def test_a_disk_that_fills_during_a_hold_ends_it_with_every_sample_that_was_shown(disk):
    with practice(disk / "data") as project:
        endless(project, rack := rack_at(project, HOLD))
        project.store.database.sql("PRAGMA wal_checkpoint(TRUNCATE)")
        watch = hold.begin(project, rack)
        until(lambda: watch.view.seconds > 5)
        filler = fill(disk)
        with pytest.raises(NotSaved):
            watch.result()
    assert "may still be pressurised" in must(project.folder, "status").err
    filler.unlink()
    assert "Interrupted" in must(project.folder, "status").err
    with Workstation(project.folder) as project:
        (attempt,) = project.progress(rack)[HOLD].attempts
    assert attempt.verdict == "inconclusive"
    assert attempt.readings["samples"] == [sample.to_data() for sample in watch.view.samples]


def test_a_full_stick_keeps_nothing_half_written_and_the_next_sync_completes(disk, project):
    corrections.note(project, add_rack(project), "As found", files=[Attachment("a.jpg", bytes(300_000))])
    for room in (0, 8192, 100_000):
        filler = fill(disk, room)
        done = fieldkit(project.folder, "sync", disk)
        assert done.status == 2 and "No space left" in str(done.json)
    report = fieldkit(project.folder, "labels", "--out", fill(disk).with_name("labels.pdf"))
    assert "No space left" in report.err and not (disk / "labels.pdf").exists()
    assert not list(disk.rglob("*.partial"))
    filler.unlink()
    must(project.folder, "sync", disk)
    assert "Attachments, each with its hash: 1 of 1." in must(project.folder, "verify", disk).json["checked"]


@pytest.mark.parametrize("killed", [False, True])
def test_a_read_only_folder_is_read_in_full_and_refuses_records(tmp_path, killed):
    with new_project(tmp_path / "data") as project:
        attempts.report_leak(project, add_rack(project))
        as_if_killed(project, tmp_path / "killed")
    view = read_only(tmp_path / "killed" if killed else project.folder)
    assert state_of(view, HOLD) == "failed"
    for command in (
        ["verify"],
        ["board"],
        ["sync", "--list"],
        ["report", "A01", "--out", tmp_path / "a.pdf"],
    ):
        must(view, *command)
    for command in (LEAK, ("sync", tmp_path / "stick")):
        done = fieldkit(view, *command)
        assert done.status == 2 and "writable" in done.err


def test_a_schema_1_database_in_a_read_only_folder_is_read_and_not_called_damaged(tmp_path):
    shutil.unpack_archive(FROZEN / "project.zip", tmp_path / "data")
    view = read_only(tmp_path / "data")
    assert {rack["name"]: rack["state"] for rack in must(view, "status").json["racks"]} == RACKS
    assert must(view, "status", "A03").json["state"] == RACKS["A03"]
    assert must(view, "verify").json["problems"] == []
    must(view, "report", "A03", "--out", tmp_path / "a.pdf")
    refused = fieldkit(view, "note", "A05", "As found", "--by", "Technician")
    assert refused.status == 2 and "writable" in refused.err and "damaged" not in refused.err


def test_a_log_that_cannot_be_read_there_is_never_ignored(project, tmp_path):
    attempts.report_leak(project, add_rack(project))
    as_if_killed(project, tmp_path / "killed")
    Path(tmp_path, "killed", f"{DATABASE}-shm").unlink()
    done = fieldkit(read_only(tmp_path / "killed"), "status")
    assert done.status == 2 and "copy the whole folder" in done.err


def test_a_reader_of_a_read_only_folder_follows_a_writer_who_has_it_by_another_name(tmp_path):
    with new_project(tmp_path / "data") as project:
        rack = add_rack(project)
    with Workstation(read_only(project.folder)) as reader:
        assert state(reader, rack, "identify") == "ready"
        with Workstation(project.folder) as writer:
            do(writer, rack, "identify")
        assert state(reader, rack, "identify") == "passed"
