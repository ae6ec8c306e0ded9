import getpass
import sys

import pytest

from fieldkit.actions.workstation import Workstation
from fieldkit.cli import streams


@pytest.mark.parametrize(("phrase", "warned"), [("x", True), ("aaaaaaaaaa", True), ("a few words", False)])
def test_a_script_may_use_a_weak_passphrase_and_is_warned(cli, monkeypatch, phrase, warned):
    monkeypatch.setenv("FIELDKIT_PASSPHRASE", phrase)
    made = cli("init", "Move", "--supervisor", "Supervisor", "--json")
    assert (made.status, "FIELDKIT_PASSPHRASE" in made.err) == (0, warned)
    monkeypatch.setenv("FIELDKIT_NEW_PASSPHRASE", "y")
    deputy = cli("crew", "deputy", "Deputy")
    assert deputy.status == 0
    assert "FIELDKIT_NEW_PASSPHRASE" in deputy.err and "FIELDKIT_PASSPHRASE" not in deputy.err


def test_a_prompt_asks_until_the_new_passphrase_will_do(cli, monkeypatch, tmp_path):
    typed = iter(["x", "1234567 ", "a few words", "a few words"])
    monkeypatch.delenv("FIELDKIT_PASSPHRASE")
    monkeypatch.setattr(streams, "is_terminal", lambda stream: stream is sys.stdin)
    monkeypatch.setattr(getpass, "getpass", lambda prompt: next(typed))
    made = cli("--data", tmp_path / "new", "init", "Move", "--supervisor", "Supervisor")
    assert (made.status, made.err.count("too short")) == (0, 2)
    with Workstation(tmp_path / "new") as project:
        assert project.unlock("a few words")
