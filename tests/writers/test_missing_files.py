"""An export fetches the attachments that this laptop lacks."""

import pytest

from fieldkit.actions.outputs import export
from fieldkit.actions.project import second_core
from fieldkit.actions.sync import syncing
from fieldkit.actions.verify.documents import verify_export
from fieldkit.common.errors import Refused
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.writers.asbuilt import records
from tests.support import second_laptop


@pytest.fixture
def deputy(signed, tmp_path):
    """It has every record and no attachment, and remembers a stick that has both."""
    syncing.sync(signed, str(tmp_path / "stick"))
    with second_laptop(signed, tmp_path / "deputy") as deputy:
        syncing.take_everything(deputy, False)
        syncing.sync(deputy, str(tmp_path / "stick"))
        assert deputy.missing_files(deputy.rack("A01"))
        yield deputy


def hand_over_pdfs(signed, deputy):
    named = (file for record in signed.history(signed.rack("A01")).records for file in record.files)
    keys = [file["sha256"] for file in named if file["name"].endswith(".pdf")]
    with deputy.store.database.writing():
        deputy.store.attachments.add({key: signed.store.attachments.read(key) for key in keys})


@pytest.mark.parametrize("has_pdfs", [False, True])
def test_they_are_fetched_and_the_pack_has_the_records_that_came_with_them(
    signed, deputy, tmp_path, monkeypatch, has_pdfs
):
    monkeypatch.setattr(second_core, "LEAST_RACKS", 1)
    if has_pdfs:
        hand_over_pdfs(signed, deputy)
    note = signed.append(rack := signed.rack("A01"), RecordKind.NOTE, {"text": "Later"})
    syncing.sync(signed, str(tmp_path / "stick"))
    export.export(deputy, [rack], out := tmp_path / "pack")
    assert verify_export(out).ok and not deputy.missing_files(rack)
    assert note.id in [one.id for one in records.decode((out / "racks/A01" / records.NAME).read_bytes())]


def test_with_the_stick_out_the_export_names_what_is_missing(signed, deputy, tmp_path):
    hand_over_pdfs(signed, deputy)
    (tmp_path / "stick").rename(tmp_path / "pocket")
    with pytest.raises(Refused, match=r"This laptop lacks .+ of A01\. Sync with attachments"):
        export.export(deputy, [signed.rack("A01")], tmp_path / "pack")
    assert not (tmp_path / "pack").exists()
