"""The time left, stopping and going on, and the disk that a plan needs."""

import shutil
from datetime import timedelta
from types import SimpleNamespace

import pytest

from fieldkit.actions.project import second_core
from fieldkit.actions.sync import syncing
from fieldkit.actions.verify import disk_space, doctor, documents
from fieldkit.cli import console
from fieldkit.common.time_left import TimeLeft
from fieldkit.tui.dialogs.base import Working
from fieldkit.tui.framework.keys import Cancelled
from tests.support import add_rack
from tests.tui.driver import drive


def test_the_time_left_follows_the_recent_rate_and_each_stage():
    left = TimeLeft()
    assert [left.words(done, 1000, now) for done, now in ((0, 0), (10, 1))] == ["", ""]
    assert left.words(100, 1000, 10) == "about 2 min left"
    slower = [left.words(100 + seconds // 10, 1000, 10 + seconds) for seconds in range(10, 200, 10)]
    assert slower[-1] == "about 2 h 25 min left"
    assert (left.words(5, 1000, 300), left.words(905, 1000, 390)) == ("", "about 10 s left")
    assert (left.words(1000, 1000, 400), left.words(7, 0, 401), left.words(9, 0, 500)) == ("", "", "")


def test_a_long_first_step_is_not_taken_for_the_rate():
    left = TimeLeft()
    words = [left.words(done, 30, now) for done, now in ((0, 0), (1, 30), (15, 31))]
    assert words == ["", "", "about 35 s left"]


def test_a_command_says_how_long_is_left(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr(console, "monotonic", lambda: now)
    with console.counting("Syncing") as report:
        report(0, 100, "Writing attachments")
        now = 60
        report(25, 100, "Writing attachments")
    assert capsys.readouterr().err == "Writing attachments: 25 of 100, about 3 min left\n"


def test_doctor_and_preflight_say_when_the_disk_is_too_small_for_the_plan(cli, project, monkeypatch):
    add_rack(project, "A02", trunks=72)
    data = "--data", project.folder
    roomy = cli(*data, "preflight", "--json")
    assert roomy.json["disk"]["project"] == 2 * 5_000_000 + 73 * 12 * 2 * 63_000
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=110_000_000))
    tight = cli(*data, "preflight", "--json")
    (finding,) = (one for one in tight.json["findings"] if one["check"] == "disk")
    assert (tight.status, finding["level"]) == (roomy.status, "note")
    assert "has only 110 MB free" in finding["message"]
    (disk,) = (check for check in doctor.examine_open(project) if check.name == "disk")
    assert (disk.state, "--attachments mine" in disk.text) == ("warn", True)
    monkeypatch.setattr(disk_space, "_OWN_RACKS", 0)
    syncing.take_everything(project, False)
    assert not disk_space.estimate(project, project.plans()).short


@pytest.mark.slow
async def test_an_export_that_was_stopped_in_the_app_goes_on(project, rack, tmp_path, monkeypatch):
    (out := tmp_path / "packs").mkdir()
    monkeypatch.chdir(out)
    monkeypatch.setattr(second_core, "LEAST_RACKS", 2)
    add_rack(project, "A02")

    def escape(dialog, done, total, text=""):
        if done:
            raise Cancelled

    async def export(ui):
        await ui.menu("Export an as-built pack")
        await ui.choose("The whole project")
        await ui.see("Put the pack in")
        await ui.press("enter")

    async with drive(project) as ui:
        with monkeypatch.context() as patch:
            patch.setattr(Working, "report", escape)
            await export(ui)
            await ui.see("Export to the same folder to go on")
        (kept,) = out.iterdir()
        later = project.clock.now() + timedelta(hours=1)
        monkeypatch.setattr(project.clock, "now", lambda: later)
        await export(ui)
        await ui.see("Exported 2 racks")
    (pack,) = out.iterdir()
    assert (kept.name, documents.verify_export(pack).ok) == (f".{pack.name}.fieldkit-partial", True)
