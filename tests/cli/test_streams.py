"""Commands in a script: output to a file or a closed pipe, and input from the null device."""

import getpass
import os
import sys
from pathlib import Path

import pytest

from fieldkit.cli import main
from tests.support import add_rack

NAME = "Hall 1 → Łódź"


@pytest.mark.parametrize(("chosen", "written"), [("", NAME.encode()), ("cp1252", b"Hall 1 ? ?\xf3d?")])
def test_redirected_output_is_utf_8_unless_an_encoding_is_chosen(
    project, tmp_path, monkeypatch, chosen, written
):
    add_rack(project, NAME)
    monkeypatch.setenv("PYTHONIOENCODING", chosen)
    for stream, line in (("stdout", ["status"]), ("stderr", ["status", f"{NAME}2"])):
        with (tmp_path / stream).open("w", encoding="cp1252") as file, monkeypatch.context() as patch:
            patch.setattr(sys, stream, file)
            main([*line, "--data", str(project.folder)])
        assert written in (tmp_path / stream).read_bytes()


def test_a_closed_pipe_changes_no_exit_status(project, monkeypatch, capsys):
    add_rack(project)
    lines = {"status": 0, "leak A01 --by Technician": 1, "status --json": 0, "sync --help": 0, "--version": 0}
    for line, status in lines.items():
        unread, pipe = os.pipe()
        os.close(unread)
        with os.fdopen(pipe, "w", encoding="utf-8") as out, monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", out)
            assert main([*line.split(), "--data", str(project.folder)]) == status, line
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "way_out"),
    [
        ("init Move --supervisor Supervisor", "set FIELDKIT_PASSPHRASE"),
        ("plan bandwidth --checkpoint 1TB --window 15min --gpus 8", "Give either --per-gpu or --total"),
        ("", "The app needs a terminal"),
        ("demo", "The app needs a terminal"),
    ],
)
def test_nothing_waits_for_the_null_device_to_answer(monkeypatch, capsys, line, way_out):
    monkeypatch.setattr(getpass, "getpass", lambda prompt: pytest.fail("It would wait for ever."))
    with Path(os.devnull).open(encoding="utf-8") as nobody:
        monkeypatch.setattr(sys, "stdin", nobody)
        assert main(line.split()) == 2
    assert way_out in capsys.readouterr().err


@pytest.mark.slow
def test_powershell_completes_the_commands(cli):
    script = cli("completion", "powershell").out
    assert script.isascii()  # Windows PowerShell reads a script in the system's code page
    assert "Register-ArgumentCompleter -Native" in script and "'--accept-good-rows'" in script
    assert "'fieldkit.cmd'" in script
