import errno
import os
import sys
from contextlib import nullcontext
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pytest

from fieldkit import files
from fieldkit.common.errors import BadInput, NotSaved


@pytest.fixture
def held_open(monkeypatch):
    """As on Windows, where a rename fails for as long as another program has the file open."""
    replace = Path.replace

    def hold(times):
        refusals = [PermissionError(13, "Access is denied")] * times

        def refuse(path, target):
            if refusals:
                raise refusals.pop()
            return replace(path, target)

        monkeypatch.setattr(Path, "replace", refuse)
        monkeypatch.setattr(files, "_RETRY_SECONDS", (0, 0))

    return hold


def test_a_write_outwaits_a_virus_scanner(tmp_path, held_open):
    held_open(2)
    files.write_atomic(tmp_path / "a.pdf", b"new")
    assert (tmp_path / "a.pdf").read_bytes() == b"new"


def test_a_file_open_in_a_viewer_is_kept_and_the_message_says_to_close_it(tmp_path, held_open):
    (tmp_path / "a.pdf").write_bytes(b"old")
    held_open(3)
    with pytest.raises(NotSaved, match="Close it in any other program"):
        files.write_atomic(tmp_path / "a.pdf", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_toml_copied_from_a_web_page():
    assert files.parse_toml("a\xa0=\xa00.1\rb = 2\r\n", "x", "") == {"a": Decimal("0.1"), "b": 2}


def test_toml_with_an_exponent_that_no_decimal_holds():
    with pytest.raises(BadInput, match=r"site\.toml is not valid TOML: a number is out of range"):
        files.parse_toml("max = 1e99999999999999999999", "site.toml", "Correct it.")


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot open a folder to flush it")
@pytest.mark.parametrize(
    ("answer", "calls"),
    [(0, ["full", "full"]), (errno.ENOTSUP, ["full", "fsync"] * 2), (errno.EIO, ["full"])],
)
def test_macos_empties_the_drives_cache_and_hides_no_failure(tmp_path, monkeypatch, answer, calls):
    made = []

    def fcntl(descriptor, command):
        made.append("full" if command == 51 else command)
        if answer:
            raise OSError(answer, os.strerror(answer))

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setitem(sys.modules, "fcntl", SimpleNamespace(fcntl=fcntl, F_FULLFSYNC=51))
        patch.setattr(os, "fsync", lambda descriptor: made.append("fsync"))
        with pytest.raises(NotSaved) if answer == errno.EIO else nullcontext():
            files.write_atomic(tmp_path / "pack", b"records")
    assert made == calls
    assert (tmp_path / "pack").exists() == (answer != errno.EIO)
