import os
from pathlib import Path

import pytest

from fieldkit.cli.wildcards import matches
from tests.support import add_rack


@pytest.fixture
def here(tmp_path, monkeypatch):
    folder = tmp_path / "Hall [1] é"
    folder.mkdir()
    monkeypatch.chdir(folder)
    for name, rack in (("b.csv", "B01"), ("a.csv", "A01"), ("._a.csv", "X"), ("~$a.csv", "Y")):
        Path(name).write_text(f"rack,type\n{rack},nvl72\n", encoding="utf-8")
    return folder


def test_matches_are_in_order_without_the_files_that_other_programs_leave(here, monkeypatch):
    assert matches("*.csv") == matches("?.csv") == [Path("a.csv"), Path("b.csv")]
    assert matches(here / "*.csv") == [here / "a.csv", here / "b.csv"]
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(here.parent))
    assert matches("~/*/a.csv") == [here / "a.csv"]


def test_a_file_with_exactly_that_name_wins(here):
    for name in ["[ab].csv", "~", *(["*.csv", "?.csv"] if os.name != "nt" else [])]:
        Path(name).touch()
        assert matches(name) == [Path(name)]


def test_import_takes_a_pattern_and_refuses_one_that_matches_nothing(cli, here):
    assert cli("import", "*.csv", "--dry-run", "--json").json["racks"] == 2
    missed = cli("import", "*.csv", "*.xlsx", "--dry-run")
    assert missed.status == 2 and "*.xlsx does not exist, and matches no file" in missed.err


def test_a_command_for_one_file_never_picks_one_of_several(cli, here):
    lines = (
        "check loss",
        "check cabling",
        "verify",
        "procedure check",
        "letterhead --logo",
        "acceptance --replay",
    )
    for line in lines:
        result = cli(*line.split(), "*.csv")
        assert result.status == 2 and "matches a.csv, b.csv. Name one file." in result.err, line
    assert cli("procedure", "export", "install", "--out", "site.toml").status == 0
    assert cli("procedure", "check", "*.toml").status == 0


def test_a_file_to_write_is_never_a_pattern(cli, here):
    before = Path("a.csv").read_bytes()
    cli("procedure", "export", "install", "--out", "a.cs?", "--force")
    assert Path("a.csv").read_bytes() == before


def test_evidence_and_attachments_take_patterns(cli, project, here):
    rack, rest = add_rack(project), ("--by", "Technician", "--data", project.folder)
    assert cli("step", "A01", "identify", "code=A01", "file=*.csv", *rest).status == 0
    assert cli("note", "A01", "Lists", "--file", "?.csv", *rest).status == 0
    for record in project.store.records.of(rack)[-2:]:
        assert [file["name"] for file in record.data["files"]] == ["a.csv", "b.csv"]
