"""What a command or a screen does to a file that is there already."""

import os
import shutil
import zipfile
from pathlib import Path

import pytest

from fieldkit.actions.practice.demo import discard
from fieldkit.actions.project import saving
from tests.support import add_rack, new_project
from tests.tui.driver import drive

FROZEN = Path(__file__).parent.parent / "frozen" / "0.1"
WRITERS = {
    "plan.xlsx": "rack export --out",
    "empty.xlsx": "import --template",
    "labels.pdf": "labels --out",
    "labels.zpl": "labels --out",
    "draft.pdf": "report A01 --out",
    "programme.pdf": "plan report --out",
    "crew.invite": "invite --out",
    "copy.key": "crew copy-key --out",
    "site.toml": "procedure export move --out",
    "collect.sh": "collect --out",
}


@pytest.fixture
def run(cli, project):
    add_rack(project, trunks=1)
    return lambda words, *more: cli("--data", project.folder, *words.split(), *more)


@pytest.mark.parametrize("name", WRITERS)
def test_only_what_fieldkit_wrote_is_replaced_unasked(run, project, tmp_path, name):
    path, words = tmp_path / name, WRITERS[name]
    path.write_bytes(b"A week of work")
    refused = run(words, path)
    assert (refused.status, "--force" in refused.err, path.read_bytes()) == (2, True, b"A week of work")
    assert run(words, path, "--force").status == 0 and path.read_bytes() != b"A week of work"
    add_rack(project, "A02", trunks=1)
    assert run(words, path).status == 0
    if name != "crew.invite":  # nobody edits one
        path.write_bytes(edited := path.read_bytes() + b"# mine\n")
        assert (run(words, path).status, path.read_bytes()) == (2, edited)


def test_a_workbook_is_the_users_once_a_cell_is_edited_although_its_comment_is_kept(run, tmp_path):
    run("rack export --out", ours := tmp_path / "ours.xlsx")
    with zipfile.ZipFile(ours) as old, zipfile.ZipFile(edited := tmp_path / "plan.xlsx", "w") as new:
        new.comment = old.comment
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"B07", b"B08"))
    assert (run("rack export --out", edited).status, run("rack export --out", ours).status) == (2, 0)


def test_a_signed_pdf_is_the_users_once_a_revision_is_appended(run, tmp_path):
    path = Path(shutil.copy(FROZEN / "signoff.pdf", tmp_path))
    assert saving.at_stake(path) == ""
    path.write_bytes(path.read_bytes() + b"9 0 obj\n<< /Subtype /Text >>\nendobj\n%%EOF\n")
    assert run("report A01 --out", path).status == 2


def test_one_filled_in_sheet_keeps_the_whole_template_from_being_written(run, tmp_path):
    assert [run("import --template", tmp_path / "plan").status for _ in "12"] == [0, 0]
    (tmp_path / "plan/racks.csv").unlink()
    (tmp_path / "plan/cables.csv").write_bytes(b"label\nT1\n")
    assert run("import --template", tmp_path / "plan").status == 2
    assert not (tmp_path / "plan/racks.csv").exists()


def test_a_key_is_replaced_only_by_force_and_a_projects_own_files_never(run, project, tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDKIT_NEW_PASSPHRASE", "a few words")
    key = tmp_path / "deputy.key"
    assert run("crew deputy First --out", key).status == 0
    refused = run("crew deputy Second --out", key)
    assert (refused.status, "only copy" in refused.err, "Second" in run("crew").out) == (2, True, False)
    assert run("crew deputy Second --force --out", key).status == 0
    folder = project.folder
    for own in (folder / "fieldkit.db", folder / "laptop.key", *folder.glob("supervisors/*")):
        assert "never replaced" in run("collect --force --out", own).err


def test_an_empty_file_is_replaced_and_a_pipe_is_not(run, tmp_path):
    (tmp_path / "made-by-mktemp.pdf").touch()
    assert run("labels --out", tmp_path / "made-by-mktemp.pdf").status == 0
    if hasattr(os, "mkfifo"):
        os.mkfifo(pipe := tmp_path / "pipe")
        assert (run("collect --force --out", pipe).status, pipe.is_fifo()) == (2, True)


def test_the_demo_keeps_a_users_files(cli, tmp_path):
    new_project(tmp_path / "data", practice=True).close()
    for name in ("signoff.pdf", "data/notes.txt"):
        (tmp_path / name).write_bytes(b"Mine")
    assert "--force" in cli("demo", "--auto", "--out", tmp_path).err
    assert (tmp_path / "data/fieldkit.db").exists()
    discard(tmp_path / "data", whole=False)
    assert not (tmp_path / "data/fieldkit.db").exists() and (tmp_path / "data/notes.txt").exists()


async def test_the_app_asks_only_about_a_file_that_is_not_its_own(project, tmp_path):
    (path := tmp_path / "plan.xlsx").write_bytes(b"Mine")
    async with drive(project) as ui:
        for answer in ("n", "y", None):
            await ui.menu("Save the plan as a workbook")
            await ui.fill(str(path))
            if answer:
                assert ui.shows("Replace the file?") and path.read_bytes() == b"Mine"
                await ui.press(answer)
            if answer == "n":
                await ui.press("escape")
            else:
                await ui.see("Wrote")
    assert zipfile.is_zipfile(path)
