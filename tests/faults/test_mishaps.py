"""Damage while the app is open, wrong clocks, errors in threads, and output with nowhere to go."""

import logging
import os
import sys
import threading
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import pytest

from fieldkit.actions.instruments import register
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.steps import hold
from fieldkit.actions.sync import syncing
from fieldkit.actions.verify.crash_log import explain
from fieldkit.actions.verify.recovery import recover
from fieldkit.actions.work import attempts, corrections
from fieldkit.actions.workstation import Workstation
from fieldkit.cli import main
from fieldkit.common.errors import Damaged, Refused
from fieldkit.rules.signoff.exceptions import exceptions
from fieldkit.tui.resume import ResumePoint
from tests.loops import HOLD, HandClock, rack_at, until
from tests.needs import needs_linux
from tests.support import SERIAL, add_rack, do, state, supervisor
from tests.sync.laptops import WrongClock, ids
from tests.tui.driver import drive


def spoil(project, old, new):
    """As a failing disk would, behind SQLite's back. Its cache is dropped, as it would be in time."""
    project.store.database.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    content = project.store.database.path.read_bytes()
    assert old in content
    project.store.database.path.write_bytes(content.replace(old, new))
    project.store.database.sql("PRAGMA shrink_memory")


async def test_damage_while_the_app_is_open_is_named_and_other_racks_go_on(project, tmp_path):
    broken, sound = add_rack(project), rack_at(project, "leave-nvlink", "A02")
    attempts.report_leak(project, broken)
    syncing.sync(project, stick := str(tmp_path / "stick"))
    project.close()
    async with drive(project.folder) as ui:
        spoil(ui.app.project, b"Leak reported", b"Leek reported")
        await ui.press("enter")
        await ui.see("fieldkit recover")
        await ui.press("space")
        await ui.open(sound)
        await ui.press("y")
        await ui.see("Drain the manifold")
    ResumePoint(broken, HOLD).keep(project.folder)
    async with drive(project.folder) as ui:
        await ui.see("has been damaged")
        await ui.until(lambda: ui.app.services)
    done = recover(project.folder, stick)
    with done.project as mended:
        assert (state(mended, broken, HOLD), state(mended, sound, "leave-nvlink")) == ("failed", "passed")
    assert b"Leek" in (done.kept / project.store.database.path.name).read_bytes()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows keeps an open file in place")
@pytest.mark.parametrize("ending", ["", "-wal"])
def test_nothing_is_acknowledged_once_the_database_is_moved_from_under_it(project, tmp_path, ending):
    rack = add_rack(project)
    Path(f"{project.store.database.path}{ending}").rename(tmp_path / "moved")
    with pytest.raises(Damaged, match="Nothing was saved"):
        attempts.report_leak(project, rack)


@pytest.mark.parametrize("spoilt", [b"As found", b"A photograph", b'"Technician"'])
def test_records_are_not_called_safe_for_damage_that_sqlite_overlooks(project, spoilt):
    corrections.note(project, add_rack(project), "As found", files=[Attachment("a.jpg", b"A photograph")])
    assert "is safe" in explain(project.folder, ValueError())
    spoil(project, spoilt, b"?" + spoilt[1:])
    assert "did not pass its check" in explain(project.folder, ValueError())


def _die():
    raise ZeroDivisionError


def _log_twice():
    for _ in range(2):
        try:
            _die()
        except ZeroDivisionError:
            logging.getLogger("fieldkit.instruments").exception("The driver failed")


def in_a_thread(work):
    (thread := threading.Thread(target=work)).start()
    thread.join()
    return []


@pytest.mark.parametrize("work", [_die, _log_twice])
def test_an_error_in_a_command_s_thread_is_logged_and_told_once(cli, project, monkeypatch, work):
    monkeypatch.setattr(Workstation, "racks", lambda self: in_a_thread(work))
    done = cli("status", "--data", project.folder)
    assert (done.status, done.err.count("is safe"), "Traceback" in done.err) == (2, 1, False)
    assert "ZeroDivisionError" in (project.folder / "errors.log").read_text("utf-8")


async def test_an_error_in_a_hold_s_thread_is_logged_and_shown_and_is_no_pass(project, monkeypatch):
    rack = rack_at(project, HOLD)
    monkeypatch.setattr("fieldkit.actions.work.timed_test.TimedTest._update_view", lambda self: _die())
    async with drive(project) as ui:
        await ui.until(lambda: ui.app.services)
        hold.begin_typed(project, rack, HOLD, SERIAL, "No cable", Decimal("4.6"))
        await ui.until(lambda: ui.app.crashes)
        ui.app.crashes.clear()
        texts, read = {"is safe", "has no result"}, set()
        while read != texts:  # in whichever order they come, and with "Interrupted" anywhere among them
            await ui.until(lambda: any(map(ui.shows, (*texts, "Repeat it in full"))))
            read.update(filter(ui.shows, texts))
            ui.page.close()
    assert "ZeroDivisionError" in (project.folder / "errors.log").read_text("utf-8")
    assert state(project, rack, HOLD) != "passed"


@needs_linux
def test_output_with_nowhere_to_go_never_makes_a_fail_a_success(project, monkeypatch, capsys):
    add_rack(project)
    leak = ["leak", "A01", "--by", "Technician", "--data", str(project.folder)]
    unread, pipe = os.pipe()
    os.close(unread)
    for target, status in ((pipe, 1), ("/dev/full", 2)):
        with open(target, "w", encoding="utf-8") as out, monkeypatch.context() as patch:  # noqa: PTH123
            patch.setattr(sys, "stdout", out)
            assert main(leak) == status
    assert "The command ran, but" in capsys.readouterr().err


def test_a_clock_set_back_reorders_nothing_and_sync_goes_on(project, tmp_path):
    rack, stick = add_rack(project), str(tmp_path / "stick")
    do(project, rack, "identify")
    syncing.sync(project, stick)
    project.clock = WrongClock(days=-4000)
    attempts.fail(project, rack, "identify", "Wrong rack")
    assert state(project, rack, "identify") == "failed"
    assert syncing.sync(project, stick).sent == 1
    with recover(tmp_path / "spare", stick).project as spare:
        assert (ids(spare), state(spare, rack, "identify")) == (ids(project), "failed")


def test_a_clock_set_back_during_a_hold_does_not_shorten_or_lengthen_it(project):
    rack, project.clock = rack_at(project, HOLD), HandClock()
    watch = hold.begin_typed(project, rack, HOLD, SERIAL, "No cable", Decimal("4.6"))
    for project.clock.seconds in (300, 600, 900):
        project.clock.slept -= timedelta(hours=1).total_seconds()
        assert not watch.ended.is_set()
        watch.enter(Decimal("4.6"))
        until(lambda: watch.view.latest and watch.view.latest.seconds == project.clock.seconds)
    assert (watch.result().verdict, watch.result().facts["seconds"]) == ("pass", "900.000")


def test_a_clock_set_back_to_before_a_gauge_fell_due_goes_before_the_supervisor(project):
    rack = rack_at(project, HOLD)
    with Workstation(project.folder, clock=WrongClock(days=400)) as later:
        corrections.note(later, rack, "Work goes on")
        with pytest.raises(Refused, match="due"):
            do(later, rack, HOLD)
    with pytest.raises(Refused, match="the project has a record of"):
        do(project, rack, HOLD)
    register.confirm_date(project, supervisor=supervisor(project))
    do(project, rack, HOLD)
    (found,) = (one for one in exceptions(project.progress(rack)) if one.sort == "calibration")
    assert found.step == HOLD and "a clock was wrong" in found.text
