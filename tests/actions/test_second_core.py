"""Work that is shared with a second process, and a check of a project that is stopped."""

import os
import sqlite3
import time
from contextlib import closing

import pytest

from fieldkit.actions.project import second_core
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.paths import DATABASE
from fieldkit.actions.verify import parts, stopped
from fieldkit.actions.verify.own_project import verify_project
from fieldkit.actions.work import corrections
from fieldkit.common.errors import Refused
from fieldkit.rules.records.kinds import RecordKind
from tests.support import add_rack, new_project

RACKS = second_core.LEAST_RACKS


@pytest.fixture
def project(tmp_path):
    with new_project(tmp_path) as project:
        yield project


def _work(project, task):
    """The first process waits in task 0 until the second has begun task 1."""
    number, first, conduct = task
    here, begun = os.getpid() == first, project.folder / "begun"
    if not here:
        begun.touch()
    deadline = time.monotonic() + 60
    while not begun.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    if number == 1 and conduct == "dies" and not here:
        os._exit(1)
    if number == 1 and conduct == "writes":
        project.store.preferences.set("written", os.getpid())
    if number == 1 and conduct == "refuses":
        raise Refused("Not this one.")
    return number, here


def _shared(project, conduct, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    tasks = [(number, os.getpid(), conduct) for number in range(5)]
    with closing(second_core.in_order(project, _work, tasks, racks=RACKS, ahead=2)) as results:
        return list(results)


def test_results_come_in_order_from_both_processes(project, monkeypatch):
    results = _shared(project, "works", monkeypatch)
    assert [number for number, _ in results] == [0, 1, 2, 3, 4]
    assert results[:2] == [(0, True), (1, False)]


@pytest.mark.slow
@pytest.mark.parametrize("conduct", ["dies", "writes"])
def test_what_the_second_process_cannot_finish_is_done_by_the_first(project, conduct, monkeypatch):
    assert _shared(project, conduct, monkeypatch)[1] == (1, True)
    assert project.store.preferences.get("written", os.getpid()) == os.getpid()


@pytest.mark.slow
def test_a_refusal_in_the_second_process_is_raised_in_the_first(project, monkeypatch):
    with pytest.raises(Refused, match="Not this one"):
        _shared(project, "refuses", monkeypatch)


@pytest.fixture
def stopped_check(project, monkeypatch):
    """Six racks, of which a check had done two. One file is absent from them all."""
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    absent = Attachment("absent.txt", b"absent").to_data()
    for number in range(RACKS):
        rack = add_rack(project, f"R{number}")
        project.append(rack, RecordKind.NOTE, {"text": "A note", "files": [absent]})

    def stop(done, total, text=""):
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        verify_project(project, report=stop)
    checked, check = [], parts.check
    monkeypatch.setattr(parts, "check", lambda *both: checked.append(both[1]) or check(*both))
    return checked


def test_a_stopped_check_goes_on_and_finds_the_same(project, stopped_check):
    with (project.folder / stopped.NAME).open("a") as file:
        file.write('[4, {"damage"')  # as a kill leaves it
    resumed = verify_project(project, resume=True)
    assert len(stopped_check) == RACKS - 2 and "50% of this check" in resumed.notes[0]
    whole = verify_project(project, resume=True)
    assert (resumed.facts, resumed.checked, resumed.notes[1:]) == (whole.facts, whole.checked, whole.notes)
    assert whole.ok and whole.facts["attachments_missing"] == 1


@pytest.mark.parametrize("asked", [False, True])
def test_a_check_starts_again_unless_asked_and_nothing_changed(project, stopped_check, asked):
    if asked:
        corrections.note(project, project.rack("R0"), "Later")
    assert verify_project(project, resume=asked).ok and len(stopped_check) == RACKS + 2


def test_a_record_that_was_altered_after_the_stop_is_found(project, stopped_check):
    with closing(sqlite3.connect(project.folder / DATABASE, isolation_level=None)) as other:
        other.execute("DROP TRIGGER record_no_update")
        other.execute("UPDATE record SET signature = x'00' WHERE rack = (SELECT min(rack) FROM record)")
    assert "has a bad signature" in verify_project(project, resume=True).problems[0]
