"""The procedure for a crew with no login to the nodes."""

import shutil

import pypdfium2
import pytest

from fieldkit.actions.outputs import signoff
from fieldkit.actions.plans import procedures
from fieldkit.actions.verify import documents
from fieldkit.actions.workstation import Workstation
from tests.frozen.test_release_0_1 import FROZEN
from tests.support import add_rack, advance, supervisor


def test_it_is_move_without_the_node_logs():
    move, short = map(procedures.built_in, ("move", "move-only"))
    wanted = {*move.before["sign-moved"], "sign-moved", "make-safe"}
    assert wanted - short.steps.keys() == {"baseline-inventory", "gpus", "nvlink", "fabric", "stress"}
    for step in short.steps:
        assert set(short.before[step]) == set(move.before[step]) & short.steps.keys()
        assert set(short.rests[step]) == set(move.rests[step]) & short.steps.keys()
        assert short.steps[step].safety == move.steps[step].safety
    assert not move.out_of_scope("moved")


@pytest.mark.slow
def test_page_one_says_that_commissioning_was_not_in_its_scope(project, tmp_path, cli):
    rack = add_rack(project, trunks=1, procedure="move-only")
    advance(project, rack, "sign-moved")
    assert "not in its scope" in cli("--data", project.folder, "sign", "A01", "--review").out
    signoff.sign(project, [rack], supervisor(project))
    assert project.progress(rack).next is None and not signoff.waiting(project)
    made = signoff.save_report(project, rack, tmp_path / "a.pdf")
    first = pypdfium2.PdfDocument(made.content)[0].get_textpage().get_text_range()
    assert "Commissioning was not in its scope." in first
    assert documents.verify_pdf(tmp_path / "a.pdf").ok


@pytest.mark.slow
@pytest.mark.parametrize("way", ["plan", "import", "run"])
def test_a_project_of_the_first_release_gains_it_on_first_use(way, tmp_path, cli):
    shutil.unpack_archive(FROZEN / "project.zip", tmp_path / "old")
    (tmp_path / "racks.csv").write_text("rack,type,procedure\nN1,nvl72,move-only\n")
    data = ("--data", tmp_path / "old")
    assert "first use needs a supervisor" in cli(*data, "procedure").out
    assert cli(*data, "rack", "add", "N1", "type=nvl72").status == 0
    done = cli(
        *data,
        *{
            "plan": ("rack", "set", "N1", "procedure=move-only"),
            "import": ("import", tmp_path / "racks.csv"),
            "run": ("run", "N1", "--procedure", "move-only", "--by", "Technician"),
        }[way],
    )
    assert done.status == 0, done.err
    with Workstation(tmp_path / "old") as project:
        assert project.progress(project.rack("N1")).procedure.name == "move-only"
    assert "first use" not in cli(*data, "procedure").out
    assert cli(*data, "verify").status == 0
