"""Files that release 0.1 made. Every later release must open them, so never make them again.

They are a practice project's, so its keys guard nothing.
"""

import shutil
from pathlib import Path

import pytest

FROZEN = Path(__file__).parent / "0.1"
SUPERVISOR = "BA94-9190-CBF8-6150-F458-D0EA-19AE-2CA4"
RACKS = {"A03": "accepted", "A05": "failed"}


@pytest.fixture
def unpacked(tmp_path):
    for name in ("project", "place"):
        shutil.unpack_archive(FROZEN / f"{name}.zip", tmp_path / name)
    return tmp_path


def racks(cli, *data):
    return {rack["name"]: rack["state"] for rack in cli(*data, "status", "--json").json["racks"]}


def test_the_project_opens_verifies_and_can_be_worked_on(cli, unpacked):
    data = ("--data", unpacked / "project")
    assert racks(cli, *data) == RACKS
    assert cli(*data, "verify").status == 0
    assert cli(*data, "report", "A03", "--out", unpacked / "again.pdf").status == 0
    assert (unpacked / "again.pdf").read_bytes() == (FROZEN / "signoff.pdf").read_bytes()
    assert cli(*data, "waive", "A05", "map-topology", "--reason", "Checked by hand").status == 0
    assert racks(cli, *data)["A05"] == "ready"


def test_the_invitation_admits_a_laptop_and_the_packs_bring_the_rest(cli, unpacked):
    assert cli("join", FROZEN / "crew.invite", "--name", "Deputy").status == 0
    assert racks(cli) == RACKS | {"A05": "ready"}
    packs = [path for path in (unpacked / "place").rglob("*") if path.is_file() and "pack" in path.suffix]
    assert {cli("verify", pack).status for pack in packs} == {0}
    assert cli("sync", unpacked / "place").status == 0
    assert racks(cli) == RACKS
    assert cli("verify").status == 0


def test_the_signed_pdf_verifies(cli):
    assert cli("verify", FROZEN / "signoff.pdf", "--trust", SUPERVISOR).status == 0


def test_the_procedure_file_reads(cli):
    assert cli("procedure", "check", FROZEN / "procedure.toml", "--json").json["steps"][1] == "catalogue"
