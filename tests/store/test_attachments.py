"""Reading many attachments at once, and keeping a large database out of the page cache."""

import os
import random
import subprocess
import sys
import threading
from hashlib import sha256
from types import SimpleNamespace

import pytest

from fieldkit import page_cache
from fieldkit.store import attachments


def stored(project, contents):
    files = {sha256(content).hexdigest(): content for content in contents}
    with project.store.database.writing():
        project.store.attachments.add(files)
    return files


@pytest.mark.parametrize("seed", range(5))
def test_each_file_that_is_asked_for_is_read_once_in_any_order(project, seed):
    files, chance = stored(project, (b"%d" % n for n in range(200))), random.Random(seed)
    runs = [list(files)[at : at + chance.randint(1, 20)] for at in range(0, 200, 20)] + [["0" * 64]]
    chance.shuffle(runs)
    chance.shuffle(runs[0])
    asked = [key for run in runs for key in run]
    found = project.store.attachments.read_small(asked)
    assert sorted(found) == sorted((key, files[key]) for key in asked if key in files)


def test_large_and_damaged_files_are_left_out(project):
    damaged, large, sound, text = files = stored(project, [b"a", bytes(1_000_000), b"b", b"c"])
    project.store.database.sql("DROP TRIGGER attachment_no_update")
    project.store.database.sql(
        "UPDATE attachment SET content = ? WHERE sha256 = ?", [(b"A", damaged), ("c", text)]
    )
    assert list(project.store.attachments.read_small(files)) == [(sound, b"b")]
    assert project.store.attachments.read(large) == files[large]


_LOCK = "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'rb+'), fcntl.LOCK_EX | fcntl.LOCK_NB)"


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux is asked to drop anything")
def test_only_a_large_database_leaves_the_page_cache_and_it_stays_locked(project, monkeypatch):
    path, dropped = project.store.database.path, []
    monkeypatch.setattr(os, "posix_fadvise", lambda descriptor, *_: dropped.append(os.fstat(descriptor)))
    monkeypatch.setattr(attachments, "_MOST_CACHED", 100)
    stored(project, [bytes(101)])
    assert dropped == []
    monkeypatch.setattr(page_cache, "_LARGEST_KEPT", 0)
    list(project.store.attachments.read_small(stored(project, [bytes(102)])))
    assert [one.st_ino for one in dropped] == [path.stat().st_ino] * 2
    other = subprocess.run([sys.executable, "-c", _LOCK, path], capture_output=True, check=False)
    assert b"BlockingIOError" in other.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux is asked to write early")
def test_a_large_commit_is_written_behind_and_the_database_stays_locked(project, monkeypatch):
    path, begun, both = project.store.database.path, set(), threading.Event()
    start_writing = page_cache._libc().sync_file_range

    def noted(descriptor, *arguments):
        begun.add((os.fstat(descriptor).st_ino, start_writing(descriptor, *arguments)))
        if len(begun) == 2:
            both.set()

    monkeypatch.setattr(page_cache, "_libc", lambda: SimpleNamespace(sync_file_range=noted))
    threads = threading.active_count()
    with project.store.attachments.adding({"small": bytes(100_000)}):
        assert threading.active_count() == threads
    with project.store.attachments.adding({"large": bytes(5_000_000)}):
        (key,) = stored(project, [bytes(5_000_000)])
        assert both.wait(30)
    assert begun == {(file.stat().st_ino, 0) for file in (path, path.with_suffix(".db-wal"))}
    assert (threading.active_count(), project.store.attachments.read(key)) == (threads, bytes(5_000_000))
    other = subprocess.run([sys.executable, "-c", _LOCK, path], capture_output=True, check=False)
    assert b"BlockingIOError" in other.stderr
