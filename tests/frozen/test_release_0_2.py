"""Files that release 0.2.0 made. Every later release must open them, so never make them again.

They are a practice project's, so its keys guard nothing.
"""

import shutil
from pathlib import Path

import pytest

FROZEN = Path(__file__).parent / "0.2"
SUPERVISOR = "2E36-7A90-8EF3-7389-6C47-3845-A071-C2B2"
WITNESS = "950B-5FAA-29EA-33A3-BE44-3202-0FDF-D924"
# A03 has a punch item, an approval and a replaced trunk. A04 is on the road. N02's trays were read.
RACKS = {"A03": "accepted", "A04": "ready", "N01": "ready", "N02": "ready"}


@pytest.fixture
def data(tmp_path):
    shutil.unpack_archive(FROZEN / "project.zip", tmp_path / "project")
    return "--data", tmp_path / "project"


def racks(cli, *data):
    return {rack["name"]: rack["state"] for rack in cli(*data, "status", "--json").json["racks"]}


def test_the_project_opens_verifies_and_gives_the_same_pdfs(cli, data, tmp_path):
    assert racks(cli, *data) == RACKS
    assert cli(*data, "verify").status == 0
    for name, flags in (("signoff.pdf", ()), ("acceptance.pdf", ("--acceptance",))):
        assert cli(*data, "report", "A03", *flags, "--out", tmp_path / name).status == 0
        assert (tmp_path / name).read_bytes() == (FROZEN / name).read_bytes()
    assert "Rear door dented" in cli(*data, "punch", "list").out
    assert "A03" in cli(*data, "find", "TR-88213").out


def test_its_open_request_can_be_approved_and_redeemed(cli, data):
    approval = cli(*data, "approve", "4SILOPA", "--yes", "--json").json["approval"]
    assert cli(*data, "redeem", approval).status == 0
    assert "Checked by hand" in cli(*data, "status", "N02", "gpus").out


def test_the_witness_s_key_signs(cli, data, monkeypatch):
    monkeypatch.setenv("FIELDKIT_WITNESS_PASSPHRASE", "practice witness")
    who = ("--name", "Witness", "--company", "Example Cloud", "--key", FROZEN / "witness.key")
    assert "own key" in cli(*data, "countersign", "A03", *who, "--remark", "Door fitted").out


def test_the_invitation_the_transit_sheet_and_the_bundles_serve_a_new_laptop(cli, tmp_path):
    shutil.unpack_archive(FROZEN / "place.zip", tmp_path / "place")
    assert cli("join", FROZEN / "crew.invite", "--name", "Deputy").status == 0
    sheet = cli("transit", "read", FROZEN / "transit.pdf", "--by", "Deputy")
    assert sheet.status == 0 and "A04" in sheet.out
    assert cli("sync", tmp_path / "place").status == 0
    assert racks(cli) == RACKS
    assert cli("report", "A03", "--out", tmp_path / "fetched.pdf").status == 0
    assert (tmp_path / "fetched.pdf").read_bytes() == (FROZEN / "signoff.pdf").read_bytes()
    assert cli("verify").status == 0


@pytest.mark.parametrize(
    ("name", "key"), [("signoff.pdf", SUPERVISOR), ("acceptance.pdf", WITNESS), ("as-built.zip", SUPERVISOR)]
)
def test_the_customer_s_documents_verify(cli, name, key):
    assert cli("verify", FROZEN / name, "--trust", key).status == 0


def test_the_procedure_file_reads(cli):
    assert "servers-on" in cli("procedure", "check", FROZEN / "procedure.toml", "--json").json["steps"]
