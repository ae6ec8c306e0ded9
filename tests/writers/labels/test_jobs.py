import re

import pypdfium2
import pytest
import zxingcpp

from fieldkit.actions.outputs import labels
from fieldkit.actions.plans import edits
from fieldkit.common.errors import BadInput
from fieldkit.file_marks import seal_zpl
from fieldkit.rules.records.ids import code
from tests.support import add_rack, new_project
from tests.writers.racks import pages
from tests.writers.zebra_mock import mock_zebra


@pytest.fixture
def run(project, cli):
    add_rack(project, "A01", trunks=2)
    add_rack(project, "A02", trunks=2, position="A02")
    return lambda *words: cli("labels", *words, "--data", project.folder)


def test_a_sheet_holds_the_rack_and_both_ends_of_each_cable(project, run, tmp_path):
    made = run("A01", "--out", tmp_path / "a.pdf", "--json").json
    assert (made["labels"], made["pages"], made["stock"]) == (14, 1, "avery-l7160")
    plan = project.plan(project.rack("A01"))
    found = zxingcpp.read_barcodes(pypdfium2.PdfDocument(tmp_path / "a.pdf")[0].render(scale=2).to_pil())
    assert sorted(one.text for one in found) == sorted(map(code, [plan.id, *plan.cables] * 2))
    assert run("A01", "--out", tmp_path / "a.pdf", "--start", "9", "--json").json["pages"] == 2


def test_only_the_changed_are_made_again(project, run, tmp_path):
    assert run("--out", tmp_path / "all.zpl", "--dpi", "300", "--json").json["labels"] == 28
    assert run("--changed", "--out", tmp_path / "none.pdf", "--json").json["file"] is None
    assert not (tmp_path / "none.pdf").exists()
    edits.edit(project, [edits.Edit(project.rack("A02"), {"new_position": "Z99"})])
    assert run("--changed", "--out", tmp_path / "new.pdf", "--json").json["labels"] == 14
    # As a word, since a random code can hold those characters.
    assert not re.search(r"\bA01\b", pages((tmp_path / "new.pdf").read_bytes())[0])


@pytest.mark.parametrize(
    ("words", "count"),
    [(("--only", "a01-t02"), 2), (("--from", "27"), 2), (("--from", "A02-W01"), 4), (("--calibrate",), 21)],
)
def test_part_of_a_job(run, tmp_path, words, count):
    assert run(*words, "--out", tmp_path / "a.pdf", "--json").json["labels"] == count


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--only", "nothing"), "No rack or cable in this job"),
        (("--from", "29"), "This job has 28"),
        (("--start", "22"), "positions 1 to 21"),
        (("--stock", "9999"), "avery-5160"),
        (("--offset", "1"), "like 1,-0.5"),
        (("--pattern", "{row}"), "Build it from"),
    ],
)
def test_a_bad_choice_writes_nothing(run, tmp_path, words, message):
    failed = run(*words, "--out", tmp_path / "a.pdf")
    assert (failed.status, message in failed.err, (tmp_path / "a.pdf").exists()) == (2, True, False)


def test_the_pattern_and_the_offset_are_kept(project, run, tmp_path):
    run("--pattern", "{site}+{rack}={port}")
    run("A01", "--out", tmp_path / "a.pdf", "--offset", "-1,0.5")
    assert "Hall 2+A01=T1" in pages((tmp_path / "a.pdf").read_bytes())[0]
    assert labels.saved_offset(project, "", "avery-l7160") == (-1, 0.5)
    assert labels.offset_in("0,5; -1,5") == labels.offset_in("0.5, -1.5") == (0.5, -1.5)
    with pytest.raises(BadInput):
        labels.offset_in("0,5,1")


def test_a_job_resumes_where_the_roll_ran_out(run, tmp_path):
    with mock_zebra() as printer:
        printer.roll = 14
        stopped = run("--printer", printer.address)
        assert (stopped.status, "out of labels. Load a roll. 10 of 28" in stopped.err) == (2, True)
        before, printer.roll, printer.printed = printer.printed[:10], 100, []
        run("--only", "A01", "--printer", printer.address)
        printer.printed = []
        assert run("--resume", "--json").json["labels"] == 18
        assert "No job was left" in run("--resume").err
    run("--out", tmp_path / "all.zpl")
    assert seal_zpl(b"\n".join([*before, *printer.printed, b""])) == (tmp_path / "all.zpl").read_bytes()


def test_every_practice_label_says_so(tmp_path):
    with new_project(tmp_path / "data", practice=True) as project:
        add_rack(project)
        labels.save(project, labels.Job(), tmp_path / "a.pdf")
    assert pages((tmp_path / "a.pdf").read_bytes())[0].count("PRACTICE") == 14
