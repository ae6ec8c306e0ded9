import csv
import errno
import json
import subprocess
import sys
import zipfile
from decimal import Decimal

from python_calamine import CalamineWorkbook

from fieldkit.actions.outputs import export
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.verify import documents
from fieldkit.actions.work import corrections
from fieldkit.writers.asbuilt import readings, summary, tables, workbook
from tests.support import add_rack
from tests.writers.racks import ODD, pages, picture


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_pack_holds_the_originals_and_the_stored_sign_offs(exported, pdfs):
    assert (exported / "racks/A01/A01-moved-r1.pdf").read_bytes() == pdfs["A01"]
    assert len(list((exported / "racks/A01/evidence/otdr/A01-T01").glob("*.sor"))) == 12
    (photo,) = exported.rglob("*crate.jpg")
    assert photo.read_bytes() == picture()
    assert photo.relative_to(exported).parts[2:] == ("evidence", "receive", "_crate.jpg")
    assert len(list((exported / "racks").iterdir())) == 2
    (text,) = pages((exported / "summary.pdf").read_bytes())
    assert all(part in text for part in ("PRACTICE", "2 Signed as moved", "0.022", "1 waiver"))


def test_readings_agree_in_every_format_and_names_stay_text(exported):
    (dirty,) = (row for row in rows(exported / "PRACTICE-fibres.csv") if row["loss_db"] == "0.820")
    assert (dirty["rack"], dirty["fibre"], dirty["verdict"], dirty["stands"]) == (
        f"'{ODD}",
        "7",
        "fail",
        "no",
    )
    book = CalamineWorkbook.from_path(exported / "PRACTICE-readings.xlsx")
    for name in readings.COLUMNS:
        sheet = book.get_sheet_by_name(name).to_python()
        assert len(sheet) - 1 == len(rows(exported / f"PRACTICE-{name}.csv")) > 20
        assert {row[0] for row in sheet[1:]} == {"A01", ODD}
    assert 0.82 in (row[-1] for row in sheet)
    with zipfile.ZipFile(exported / "PRACTICE-readings.xlsx") as inside:
        assert not any(b"<f>" in inside.read(name) for name in inside.namelist())
    stored = {
        rack["name"]: rack for rack in json.loads((exported / "PRACTICE-readings.json").read_bytes())["racks"]
    }
    holds = [one for one in stored[ODD]["attempts"] if one["step"] == "pressure-hold"]
    drops = [
        row["value"] for row in rows(exported / "PRACTICE-readings.csv") if row["quantity"] == "drop_bar"
    ]
    assert [(one["facts"]["drop_bar"], one["stands"]) for one in holds] == [("0.113", False), ("0.022", True)]
    assert sorted(drops) == ["0.022", "0.022", "0.113"]


def test_text_that_looks_like_markup_or_a_number_survives_xlsx(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "XLSX_ROWS", 4)
    texts = ["<r><t>x</t></r>", "<r>&</r>", "007", "{=1+1}", "http://localhost/", " a_x0041_ "]
    book = workbook.Workbook(tmp_path / "a.xlsx", {"a": ["text"]}, "Title")
    book.add("a", workbook.sheet_rows([text] for text in texts))
    book.save()
    read = CalamineWorkbook.from_path(tmp_path / "a.xlsx")
    assert [row[0] for name in ("a", "a 2") for row in read.get_sheet_by_name(name).to_python()[1:]] == texts
    equal = [[1], [True], [Decimal("1.0")], [Decimal("1.00")]]
    assert tables.csv_lines(equal).split() == [b"1", b"yes", b"1.0", b"1.00"]
    assert tables.csv_lines([["-1+1", Decimal("-0.5"), "@x", " =1"]]) == b"'-1+1,-0.5,'@x,' =1\r\n"


def test_rows_in_groups_are_written_as_whole_rows_are():
    odd = ['a,"b"', "=1", "two\r\nlines", "", None, True, 1, Decimal("1.0")]
    groups = [tables.Group((key, "x"), [(value, key) for value in odd[:at]]) for at, key in enumerate(odd)]
    whole = [(*key, *row) for key, rows in groups for row in rows]
    assert tables.grouped_csv_lines(groups) == tables.csv_lines(whole)
    assert workbook.grouped_sheet_rows(groups) == workbook.sheet_rows(whole)
    assert (tables.grouped_csv_lines([]), workbook.grouped_sheet_rows([])) == (b"", [])


def test_new_positions_are_in_netboxs_columns(exported):
    wanted = {"site": "Hall 2", "name": "A01", "status": "active", "facility_id": "B07", "width": "19"}
    assert wanted | {"u_height": "48"} in rows(exported / "netbox/PRACTICE-racks.csv")


def test_a_wave_with_names_that_would_collide_on_disk(project, cli, tmp_path):
    for name, wave in (("a/b", "1"), ("a:b", "1"), ("..", "1"), ("other", "2")):
        files = [
            Attachment(name, name.encode()) for name in ("CON.txt", "x.txt", "X.TXT", "._x", "Thumbs.db")
        ]
        corrections.note(project, add_rack(project, name, trunks=0, wave=wave), "", files=files)
    (out := tmp_path / "empty").mkdir()
    assert cli("export", "--wave", "1", "--out", out, "--data", project.folder, "--json").json["racks"] == 3
    assert sorted(path.name for path in (out / "racks").iterdir()) == ["_", "a_b", "a_b-2"]
    assert len({path.name.lower() for path in (out / "racks/a_b/evidence/notes").iterdir()}) == 5
    assert documents.verify_export(out).problems == []
    assert "replaces nothing" in cli("export", "--out", out, "--data", project.folder).err
    assert "The waves: 1, 2" in cli("export", "--wave", "9", "--out", out, "--data", project.folder).err


def test_a_full_disk_leaves_nothing(project, cli, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    add_rack(project)
    monkeypatch.setattr(summary, "to_pdf", full)
    failed = cli("export", "--out", tmp_path / "out/pack", "--data", project.folder)
    assert (failed.status, "No space left" in failed.err) == (2, True)
    assert not list((tmp_path / "out").iterdir())


def test_a_killed_export_leaves_no_pack_and_the_next_one_clears_up(project, tmp_path):
    add_rack(project, "A01")
    add_rack(project, "A02")
    script = (
        "import os, sys, pathlib; from fieldkit.actions.outputs import export;"
        "from fieldkit.actions.project import project;"
        "folder, out = map(pathlib.Path, sys.argv[1:]);"
        "export.export(project.Project(folder), [], out, lambda done, total: done and os._exit(9))"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, project.folder, tmp_path / "out/pack"]).returncode == 9
    )
    assert not (tmp_path / "out/pack").exists()
    export.export(project, [], tmp_path / "out/pack")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["pack"]
