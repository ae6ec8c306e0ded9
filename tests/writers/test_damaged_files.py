"""A sync does not replace an attachment that is damaged on the laptop, so no output may advise one."""

import pytest

from fieldkit.actions.outputs import export, signoff
from fieldkit.common.errors import Refused
from fieldkit.rules.signoff.revisions import latest


def spoil(project, where):
    project.store.database.sql("DROP TRIGGER attachment_no_update")
    project.store.database.sql(f"UPDATE attachment SET content = zeroblob(size) WHERE {where}")


def test_an_export_names_a_damaged_trace_and_the_cure(signed, tmp_path):
    spoil(signed, "substr(content, 1, 4) != CAST('%PDF' AS BLOB)")
    with pytest.raises(Refused, match=r"of A01 is damaged on this laptop\. Run `fieldkit recover"):
        export.export(signed, [signed.rack("A01")], tmp_path / "pack")
    assert not (tmp_path / "pack").exists()


def test_a_damaged_sign_off_is_not_called_absent(signed):
    spoil(signed, "1")
    with pytest.raises(Refused, match=r"\.pdf is damaged on this laptop\. Run `fieldkit recover"):
        signoff.stored_pdf(signed, latest(signed.progress(signed.rack("A01"))))
