"""Each way to "moved, replaced or deleted while open". None loses a record that was shown as saved."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from fieldkit.actions.sync import syncing
from fieldkit.actions.work import corrections
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import Damaged
from fieldkit.store.checks import file_damage
from tests.support import add_rack
from tests.sync.laptops import ids

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows keeps an open file in place")


def other_process(project, statement="SELECT count(*) FROM preference", *, killed=False):
    """To SQLite this is any second fieldkit, without the time that one takes to start."""
    ending = "os._exit(0)" if killed else "db.close()"
    script = "import os, sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute(sys.argv[2]); "
    script += f"db.commit(); {ending}"
    subprocess.run([sys.executable, "-IS", "-c", script, project.store.database.path, statement], check=True)


def note(project):
    return corrections.note(project, project.rack("A01"), "As found")


def lose_locks(project):
    """POSIX drops a process's locks on a file when it closes any descriptor of it, as after a copy."""
    project.store.database.path.read_bytes()
    other_process(project)  # finds itself alone, so on closing it moves the log into the file and deletes it


def reopened(project, folder=None):
    project.close()
    with Workstation(folder or project.folder) as again:
        assert not file_damage(again.store.database)
        return ids(again)


def test_neither_a_first_sync_nor_a_second_process_causes_it(project, tmp_path):
    add_rack(project, trunks=1)
    syncing.sync(project, str(tmp_path / "stick"))
    other_process(project)
    assert note(project).id in reopened(project)


@pytest.mark.parametrize("mishap", ["log deleted", "folder moved", "locks lost"])
def test_what_was_saved_before_is_kept(project, tmp_path, mishap):
    add_rack(project, trunks=1)
    note(project)
    saved, folder = ids(project), project.folder
    if mishap == "log deleted":
        Path(f"{project.store.database.path}-wal").unlink()
    elif mishap == "folder moved":
        folder = folder.rename(tmp_path / "moved")
    else:
        lose_locks(project)
        if Path(f"{project.store.database.path}-wal").exists():  # a recent SQLite sees that it is not alone
            assert {*saved, note(project).id} == reopened(project)
            return
    with pytest.raises(Damaged, match=r"Nothing was saved.*while open"):
        note(project)
    assert reopened(project, folder) == saved


def test_a_folder_that_is_deleted_during_a_write_is_not_called_saved(project):
    add_rack(project, trunks=1)
    with pytest.raises(Damaged, match=r"may not be saved.*while open"), project.writing():
        note(project)
        shutil.rmtree(project.folder)


def test_closing_afterwards_spares_the_log_of_a_process_that_was_killed(project):
    lose_locks(project)
    other_process(project, "INSERT INTO preference (name, value) VALUES ('kept', '1')", killed=True)
    project.close()
    with closing(sqlite3.connect(project.store.database.path)) as db:
        assert db.execute("SELECT value FROM preference WHERE name = 'kept'").fetchall()
