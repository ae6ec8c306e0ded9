"""What an export does only when it is large: two cores, going on after a stop, and a manifest in pieces."""

import errno
import json
import os
import random
import sys
from concurrent.futures import Future
from itertools import count
from threading import Event

import pytest

from fieldkit.actions.outputs import export, staging
from fieldkit.actions.project import second_core
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.verify.documents import verify_export
from fieldkit.common.errors import BadInput, NotSaved
from fieldkit.common.json_stream import members
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.writers.asbuilt import manifest
from tests.support import add_rack, new_project


@pytest.fixture
def project(tmp_path):
    with new_project(tmp_path / "data") as project:
        for number in range(second_core.LEAST_RACKS):
            files = [Attachment(f"{name}.txt", f"{name}{number}".encode()) for name in "ab"]
            project.append(add_rack(project, f"R{number}"), RecordKind.NOTE, {"text": "Files"}, files=files)
        yield project


def test_a_stopped_export_goes_on_and_keeps_only_what_is_right(project, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    out, outside = tmp_path / "pack", tmp_path / "outside"

    def stop(done, total, text=""):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export.export(project, [], out, stop)
    assert not out.exists()
    left = staging.folder_for(out) / "racks"
    (left / "R0/evidence/notes/a.txt").write_bytes(b"\0\0")  # as a power cut can leave it
    (left / "R1/evidence/stray.txt").touch()
    (left / "Other").mkdir()
    if os.name == "posix":
        outside.mkdir()
        (left / "R4").symlink_to(outside)
    written, write = [], staging.write
    monkeypatch.setattr(staging, "write", lambda *given: written.append(given[1]) or write(*given))
    export.export(project, [], out)
    assert verify_export(out).ok and not left.exists() and not list(tmp_path.glob("outside/*"))
    evidence = [f"{name[6:8]}/{name[-5]}" for name in written if name.endswith(".txt")]
    assert evidence == ["R0/a", "R3/a", "R3/b", "R4/a", "R4/b", "R5/a", "R5/b"]


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot flush a folder")
def test_on_a_stick_every_file_and_folder_is_flushed_before_the_pack_appears(project, tmp_path, monkeypatch):
    monkeypatch.setattr(staging, "file_system", lambda _: "vfat")
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    out, flushed, fsync = tmp_path / "pack", {}, os.fsync

    def noted(descriptor):
        if not out.exists():
            flushed[os.fstat(descriptor).st_ino] = os.fstat(descriptor).st_size
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", noted)
    monkeypatch.setattr("fieldkit.files.flush", noted)
    export.export(project, [], out)
    assert [
        path for path in (out, *out.rglob("*")) if flushed.get(path.stat().st_ino) != path.stat().st_size
    ] == []


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has `syncfs`")
def test_every_file_leaves_the_systems_cache_once_it_is_flushed(project, tmp_path, monkeypatch):
    monkeypatch.setattr(staging, "file_system", lambda _: "ext4")
    dropped = {}

    def noted(descriptor, *advice):
        dropped[os.fstat(descriptor).st_ino] = advice
        raise OSError(errno.ENOSYS, "advice may be refused")

    monkeypatch.setattr(os, "posix_fadvise", noted)
    export.export(project, [], out := tmp_path / "pack")
    files = (path.stat().st_ino for path in out.rglob("*") if path.is_file())
    assert dropped == dict.fromkeys(files, (0, 0, os.POSIX_FADV_DONTNEED))


def test_a_stop_waits_only_for_the_flush_under_way(tmp_path, monkeypatch):
    began, cancelled, flushed, cancel = Event(), Event(), [], Future.cancel

    def flush(_, names):
        began.set()
        cancelled.wait(10)
        flushed.extend(names)

    monkeypatch.setattr(staging, "file_system", lambda _: "vfat")
    monkeypatch.setattr(staging, "_flush", flush)
    monkeypatch.setattr(Future, "cancel", lambda future: cancel(future) and cancelled.set())
    with pytest.raises(KeyboardInterrupt), staging.flushing(tmp_path) as begin:
        begin(["first"])
        begin(["second"])
        began.wait(10)
        raise KeyboardInterrupt
    assert flushed == ["first"]


@pytest.mark.parametrize("failing", range(1, second_core.LEAST_RACKS + 2))  # each rack, then the last files
def test_a_flush_that_fails_leaves_no_pack(project, tmp_path, monkeypatch, failing):
    turns = count(1)

    def flush(*_):
        if next(turns) == failing:
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    monkeypatch.setattr(staging, "_flush", flush)
    monkeypatch.setattr(staging, "_flush_disk", flush)
    with pytest.raises(NotSaved):
        export.export(project, [], tmp_path / "out" / "pack")
    assert not list((tmp_path / "out").iterdir())


def test_a_manifest_that_changes_after_its_signature_was_checked_is_refused(project, tmp_path):
    export.export(project, [project.rack("R0")], out := tmp_path / "pack")
    path = out / manifest.NAME
    listed = manifest.Manifest(lambda: [path.read_bytes()], (out / manifest.SIGNATURE).read_bytes())
    assert [rack.name for rack in listed.racks()] == ["R0"]
    path.write_bytes(path.read_bytes().replace(b"a.txt", b"c.txt"))
    with pytest.raises(BadInput, match="changed after it was signed"):
        list(listed.racks())


def test_json_in_pieces_reads_as_it_does_whole():
    chance = random.Random(1)
    whole = '{"n": -12.5e3, "racks" : [{"é😀": "a]\\"}"}, 120 ,[]], "z": {"racks": [null]}}\n'.encode()
    for turn in range(2000):
        text = bytearray(whole)
        if turn % 4:
            at = chance.randrange(len(text))
            text[at : at + chance.randint(0, 2)] = chance.choice((b"", b",", b"]", b"}", b'"', b"1", b"\xff"))
        size, found = chance.randint(1, 9), {}
        try:
            expected = json.loads(text.decode())
        except ValueError:
            expected = None
        try:
            for key, value in members((text[at : at + size] for at in range(0, len(text), size)), "racks"):
                found[key] = [*found.get(key, ()), json.loads(value)] if key == "racks" else json.loads(value)
        except ValueError:
            found = None
        assert found == expected, text
