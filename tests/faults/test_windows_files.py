"""Windows' rules for files. Other systems act them out, and Windows meets the real ones."""

import errno
import sys
from pathlib import Path

import pytest

from fieldkit import files, write_errors
from fieldkit.actions.outputs.export import export
from fieldkit.actions.practice import demo
from fieldkit.actions.project.paths import DATABASE, holds_project
from fieldkit.actions.sync.create import found
from fieldkit.actions.verify.recovery import recover
from fieldkit.common.errors import NotSaved
from fieldkit.store.database import Database
from fieldkit.writers.asbuilt.manifest import NAME
from tests.support import add_rack

WINDOWS = sys.platform == "win32"


@pytest.fixture
def scanner(monkeypatch):
    """Holds a file open whenever it is to be renamed to a name like this, for some tries."""
    replace = Path.replace
    monkeypatch.setattr(files, "_RETRY_SECONDS", (0, 0))

    def scan(pattern, tries):
        refused = []

        def held(source, target):
            if not target.match(pattern) or refused.count(target) >= tries:
                return replace(source, target)
            refused.append(target)
            if not WINDOWS or source.is_dir():  # Wine renames a folder whatever is open in it
                raise PermissionError(errno.EACCES, "Access is denied")
            with source.open("rb"):
                return replace(source, target)

        monkeypatch.setattr(Path, "replace", held)
        return refused

    return scan


def test_init_outwaits_a_scanner_and_leaves_nothing_if_it_cannot(tmp_path, scanner):
    folder = tmp_path / "new" / "data"
    scanner(DATABASE, tries=3)
    with pytest.raises(NotSaved, match="Close it in any other program"):
        found(folder, "Move", "Supervisor", "a few words")
    assert not list(tmp_path.iterdir())
    folder.mkdir(parents=True)
    (folder / f"{DATABASE}-0a0a0a0a.partial").touch()
    refused = scanner("*", tries=2)
    found(folder, "Move", "Supervisor", "a few words").close()
    assert len(refused) == 6 and holds_project(folder) and not list(folder.glob("*.partial*"))


def test_a_recovery_that_fails_keeps_the_keys(project, scanner):
    project.close()
    keys = {path: path.read_bytes() for path in project.folder.rglob("*.key")}
    (project.folder / "damaged-1").mkdir()
    (project.folder / DATABASE).rename(project.folder / "damaged-1" / DATABASE)
    scanner(DATABASE, tries=3)
    with pytest.raises(NotSaved):
        recover(project.folder, None)
    assert keys and keys == {path: path.read_bytes() for path in project.folder.rglob("*.key")}


def test_an_export_outwaits_a_scanner_or_leaves_its_folder_empty(project, tmp_path, scanner):
    add_rack(project)
    (stick := tmp_path / "stick").mkdir()
    scanner(NAME, tries=3)
    with pytest.raises(NotSaved, match="Close it in any other program"):
        export(project, [], stick)
    assert not list(stick.iterdir())
    refused = scanner("pack", tries=2)
    export(project, [], tmp_path / "pack")
    assert refused and (tmp_path / "pack" / NAME).exists()


@pytest.mark.slow
def test_the_demo_outwaits_a_scanner(tmp_path, scanner, monkeypatch):
    monkeypatch.setattr(demo, "_STAGES", {})
    refused = scanner("practice", tries=2)
    demo.open_demo(tmp_path / "practice").close()
    assert refused and [path.name for path in tmp_path.iterdir()] == ["practice"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("what?.pdf", "no '?' in a name"),
        ("sheet:2.pdf", "no ':' in a name"),  # NTFS would hide it in a file called sheet
        ("con.pdf", "CON is a device"),
        ("Com1 .old.pdf", "COM1 is a device"),
        ("nul/a.pdf", "NUL is a device"),
    ],
)
def test_a_name_that_windows_cannot_have_is_refused_by_its_cause(
    cli, project, tmp_path, monkeypatch, name, cause
):
    monkeypatch.setattr(write_errors, "_ON_WINDOWS", True)
    monkeypatch.setenv("FIELDKIT_DATA", str(project.folder))
    add_rack(project)
    (out := tmp_path / "out").mkdir()
    before = project.version
    for line in ("procedure export install --out", "invite --out", "export --out", "sync"):
        result = cli(*line.split(), out / name)
        assert result.status == 2 and cause in result.err + result.out, line
    assert not list(out.iterdir()) and project.version == before


def test_names_like_those_are_written(tmp_path, monkeypatch):
    monkeypatch.setattr(write_errors, "_ON_WINDOWS", True)
    for name in ("console.pdf", "com10.pdf", "a.con", "Łódź [1]/a.pdf", files.safe_name("CONIN$")):
        files.write_atomic(tmp_path / name, b"x")


def test_only_a_full_disk_is_told_to_free_space(tmp_path):
    (tmp_path / "file").touch()
    for name, cure in (("file/a.pdf", "is a file"), ("x" * 300, "too long")):
        with pytest.raises(NotSaved, match=cure):
            files.write_atomic(tmp_path / name, b"x")
    for code in errno.errorcode:
        message = str(write_errors.not_saved("Cannot write a.pdf", OSError(code, "Cause")))
        assert ("Free some space" in message) == (code in (errno.ENOSPC, errno.EDQUOT))


def test_the_last_connection_to_close_takes_the_spare_log_away(project, monkeypatch):
    log, unlink = project.folder / f"{DATABASE}-wal", Path.unlink

    def not_while_open(path, missing_ok=False):
        if path.exists() and log.exists() and path.samefile(log):
            raise PermissionError(errno.EACCES, "In use by another process")
        unlink(path, missing_ok)

    if not WINDOWS:
        monkeypatch.setattr(Path, "unlink", not_while_open)
    Database(project.folder / DATABASE).close()
    project.close()
    assert not list(project.folder.glob("*-wal*"))
