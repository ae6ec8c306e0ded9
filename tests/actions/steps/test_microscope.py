"""Microscope files at inspect-clean, from a script and in the app."""

import shutil
from io import BytesIO

import pypdfium2
import pytest

from fieldkit.actions.outputs import signoff
from fieldkit.actions.work import corrections
from fieldkit.actions.workstation import Workstation
from fieldkit.rules.engine.end_faces import faces_in
from fieldkit.rules.records.ids import code
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.signoff.review import for_review
from tests.support import add_rack, advance, do, misjudged, new_project, state, supervisor
from tests.tui.driver import drive

STEP = "inspect-clean"


@pytest.fixture(scope="module")
def ready(tmp_path_factory):
    with new_project(tmp_path_factory.mktemp("ready")) as project:
        for name in ("A01", "A02"):
            advance(project, add_rack(project, name), STEP)
        return project.folder


@pytest.fixture
def project(ready, tmp_path):
    with Workstation(shutil.copytree(ready, tmp_path / "data")) as opened:
        yield opened


@pytest.fixture
def scope(tmp_path):
    """Writes files into a folder. Each has its own name as its content, unless that is given."""

    def write(*names, folder="scope", **contents):
        for name, content in ({name: name for name in names} | contents).items():
            (path := tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content, encoding="utf-8")
        return path if len(names) + len(contents) == 1 else tmp_path / folder

    return write


@pytest.fixture
def step(cli, project):
    def run(path, *more, rack="A01"):
        files = [f"file={path}"] if path else []
        return cli(
            "--data", project.folder, "step", rack, STEP, "--by", "Technician", "--json", *files, *more
        )

    return run


def states(project, rack="A01"):
    return [str(cell.state) for cell in project.progress(project.rack(rack))[STEP].cells.values()]


def test_a_fail_fails_and_only_a_new_picture_clears_it(project, step, scope, tmp_path):
    folder = scope(
        "A01-T01_A_PASS.jpg", "A01-T01_B_pass.jpg", "T02/end A/ok.jpg", "FAIL/T02-B.jpg", "IMG_1.jpg"
    )
    first = step(shutil.make_archive(tmp_path / "day", "zip", folder))
    assert (first.status, states(project)) == (1, ["passed", "failed"])
    assert "End B failed" in first.json["reasons"][0] and "IMG_1.jpg" in first.json["skipped"][0]
    assert (step(folder).status, step(folder).json["attempts"]) == (1, [])
    for name, content in {
        "T02_B_PASS.jpg": "FAIL/T02-B.jpg",  # the failed picture, renamed
        "T02_B_PASS.png": "A01-T01_B_pass.jpg",  # another trunk's
        "T02_B_PASS.bmp": "T02/end A/ok.jpg",  # the other end's
        "photo.jpg": "FAIL/T02-B.jpg",
        "T01_B_PASS.jpg": "new",
    }.items():
        assert step(scope(folder="retry", **{name: content}), "item=A01-T02").status, name
        assert states(project)[1] == "failed"
    assert step(scope(folder="other", **{"A02-T01_B_PASS.jpg": "A01-T01_B_pass.jpg"}), rack="A02").status == 1
    assert step(scope("T02_B_2_PASS.jpg")).status == 0
    rack = project.rack("A01")
    assert state(project, rack, STEP) == "passed" and not misjudged(project, rack)
    signoff.save_report(project, rack, out := tmp_path / "draft.pdf")
    text = "".join(
        page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(BytesIO(out.read_bytes()))
    )
    assert "End faces" in text and "Before cleaning: T02-B.jpg" in text


def test_a_voided_picture_does_not_count_in_the_pass_that_kept_it(project, step, scope):
    step(scope("T01_A_PASS.jpg"))
    step(scope("T01_B_PASS.jpg"))
    assert states(project)[0] == "passed"
    rack = project.rack("A01")
    first = project.progress(rack)[STEP].attempts[0]
    corrections.void(project, rack, first.id, "Wrong trunk", supervisor=supervisor(project))
    assert states(project)[0] == "stale"
    step(scope("T01_A_2_PASS.jpg", "T01_B_2_PASS.jpg", folder="again"))
    assert states(project)[0] == "passed"


def test_a_fail_and_a_pass_together_need_the_technicians_word(project, step, scope):
    folder = scope("T01_A_PASS.jpg", "T01_B_FAIL.jpg", "T01_B_PASS.jpg")
    assert [step(folder).status, step(folder).status, states(project)[0]] == [1, 1, "failed"]
    assert step(folder, "item=A01-T01", "--again").status == 0
    folder = scope("T02_A_PASS.jpg", "T02_B_FAIL.jpg", "T02_B_PASS.jpg", folder="next")
    assert step(folder, "--again").status == 0


def test_what_is_unknown_or_contradictory_passes_nothing(project, step, scope):
    assert step(scope("T01_A.jpg", "T01_B.jpg", "T01_PASS.pdf", folder="bare")).status == 1
    assert states(project) == ["ready", "ready"]
    files = {"T01_A_PASS.txt": "Result: FAIL", "T01_B_PASS.jpg": "1", "T02_A_PASS.jpg": "2"}
    step(scope("T02_B_PASS_FAIL.jpg", **files))
    assert states(project) == ["failed", "inconclusive"]
    assert step(scope("T01_A_FAIL.jpg"), "item=A01-T01", "verdict=pass").status == 1
    assert step(scope("IMG_7.jpg"), "item=A01-T01", "end=a", "verdict=pass", "serial=FI-1").status == 0
    assert step(None, "item=A01-T02").status == 0  # the tick is still the technician's word


def ticked(project):
    found = for_review(project.progress(project.rack("A01")))
    return [(one.item, one.text) for one in found if one.sort == "ticked"]


def test_a_tick_after_a_fail_needs_rework_and_goes_before_the_supervisor(project, step, scope):
    step(scope("T01_A_PASS.jpg", "T01_B_FAIL.jpg"))
    for photo in (None, scope("photo.jpg")):
        refused = step(photo, "item=A01-T01")
        assert refused.status == 1 and "End B failed" in refused.json["error"]
    step(None, "item=A01-T01", "--fail", "Still dirty")
    assert step(scope("T01_A_2_PASS.jpg"), "item=A01-T01").status == 3
    assert not ticked(project) and step(None, "item=A01-T01", "--again").status == 0
    ((trunk, text),) = ticked(project)
    assert trunk == "A01-T01" and "End B failed under the microscope (T01_B_FAIL.jpg)" in text
    assert not any("retest" in one.text for one in for_review(project.progress(project.rack("A01"))))
    assert step(None, "item=A01-T01").status == 0  # a repeat
    assert step(scope("T01_A_3_PASS.jpg"), "item=A01-T01").status == 0 and ticked(project)
    assert step(scope("T01_B_2_PASS.jpg"), "item=A01-T01").status == 0 and not ticked(project)


@pytest.mark.slow
async def test_the_app_asks_before_a_scan_sets_a_fail_aside(project, step, scope):
    step(scope("T01_B_FAIL.jpg"))
    rack = project.rack("A01")
    async with drive(project) as ui:
        await ui.open(rack, STEP)
        await ui.scan(code(next(iter(project.plan(rack).trunks))))
        await ui.see("Has it passed since?")
        assert states(project)[0] == "failed"
        await ui.press("y")
        await ui.until(lambda: ticked(project))


def test_a_table_gives_pictures_their_verdicts(project, step, scope):
    table = "Cable,End,Result,Image\nA01-T01,A,PASS,1.jpg\nA01-T01,B,PASS,\nA01-T02,A,PASS,\nA01-T02,B,{}\n"
    step(scope("1.jpg", **{"ends.csv": table.format("FAIL")}))
    assert states(project) == ["passed", "failed"]
    passed = next(iter(project.progress(project.rack("A01"))[STEP].cells.values())).latest
    assert {file["name"] for file in passed.record.files} == {"1.jpg", "ends.csv"}
    assert len(step(scope("1.jpg", **{"ends.csv": table.format("PASS")})).json["attempts"]) == 1
    assert states(project) == ["passed", "passed"]


def test_one_table_does_not_serve_two_racks(project, step, scope):
    table = "trunk,end A,end B\nT01,PASS,PASS\nT02,PASS,PASS\n"
    assert step(scope(**{"A02 ends.csv": table})).status and states(project) == ["ready", "ready"]
    assert [step(scope(**{"ends.csv": table}), rack=rack).status for rack in ("A01", "A02")] == [0, 1]


def test_pictures_after_the_tick_reopen_later_steps_only_if_they_fail(project, step, scope):
    rack, photo = project.rack("A01"), scope("photo.jpg", folder="plain")
    assert step(photo, "item=A01-T01", "item=A01-T02").status == 0
    do(project, rack, "otdr")
    assert step(scope("T01_A_PASS.jpg", "T02_A_PASS.jpg", "T02_B_PASS.jpg")).status == 0
    assert state(project, rack, "otdr") == "passed"
    assert step(scope("T01_B_FAIL.jpg")).status == 1
    assert [str(cell.state) for cell in project.progress(rack)["otdr"].cells.values()] == ["stale", "passed"]


def test_a_stored_pass_is_judged_again_from_its_ends(project, step, scope):
    step(scope("T01_A_PASS.jpg", "T01_B_FAIL.jpg"))
    rack = project.rack("A01")
    (failed,) = project.progress(rack)[STEP].attempts
    assert not failed.readings and [face.verdict for face in faces_in(failed.data)] == ["pass", "fail"]
    with project.writing():
        wrong = project.append(rack, RecordKind.ATTEMPT, {**failed.data, "verdict": "pass"})
    assert misjudged(project, rack) == {wrong.id} and states(project)[0] == "failed"


async def test_the_app_previews_before_it_records(project, scope):
    folder = scope("T01_A_PASS.jpg", "T01_B_FAIL.jpg", "T01_B_PASS.jpg", "T02_A_PASS.jpg", "IMG_1.jpg")
    async with drive(project) as ui:
        await ui.open(project.rack("A01"), STEP)
        await ui.press("i")
        await ui.paste(str(folder))
        await ui.press("enter")
        await ui.see("1 fail 1 inconclusive 1 left out")
        assert ui.shows("FAIL A01-T01 PASS FAIL") and states(project) == ["ready", "ready"]
        await ui.press("c", "down")
        await ui.press("e", "2", "2", "1")
        await ui.see("2 pass")
        await ui.press("y")
        await ui.until(lambda: states(project) == ["passed", "passed"])
