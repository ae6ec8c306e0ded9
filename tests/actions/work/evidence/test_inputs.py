"""A result holds while what it was judged by does, and some fails are facts."""

import pypdfium2
import pytest

from fieldkit.actions.plans import editing, edits
from fieldkit.actions.plans.edits import Edit
from fieldkit.common.errors import NeedsSupervisor
from fieldkit.rules.model.plan import Device
from tests.actions.steps.test_log import Rack
from tests.actions.work.evidence.crew import said
from tests.support import PASSPHRASE, do, supervisor
from tests.tui.driver import drive

RECEIVED = ["temperature=clear", "seal=X1", "seal_state=intact"]
DAMAGED, SOUND = (
    [*RECEIVED, "shock=tripped", "condition=damaged"],
    [*RECEIVED, "shock=clear", "condition=sound"],
)
PROCEDURE = """
name = "own"
title = "Own"

[[step]]
id = "look"
phase = "Look"
safety = true
title = "Look"
instruction = "Look."
reason = "Why."
on_fail = "Stop."
field = [
    { name = "dry", title = "Dry", type = "yes", final = true },
    { name = "tidy", title = "Tidy", type = "yes" },
]
"""


def test_a_changed_destination_blocks_power_until_it_is_checked_again(crew):
    rack = crew.rack(until="pdu-on")
    crew("rack", "set", "A01", "new_volts=208")
    assert (crew.state("A01", "check-destination"), crew.state("A01", "pdu-on")) == ("stale", "blocked")
    assert crew("waive", "A01", "check-destination", "--reason", "No time").status == 1
    assert crew.step("A01", "check-destination").status == 1
    with pytest.raises(NeedsSupervisor, match="voltage needed"):
        editing.set_figures(crew.project, rack, {"volts": "208"})
    assert "It waits for check-destination (failed)" in said(crew.step("A01", "pdu-on"))
    assert crew.step("A01", "check-destination", "new_volts=415").status == 0
    assert crew.state("A01", "pdu-on") == "ready"


def test_a_changed_destination_holds_up_no_work_before_power(crew):
    crew.rack(until="level")
    crew("rack", "set", "A01", "new_volts=208")
    assert crew.state("A01", "level") == "ready"


def test_a_changed_destination_reopens_a_rack_that_is_on_and_signed(crew):
    crew.rack(until="quarantine")
    crew("rack", "set", "A01", "new_volts=208")
    assert (crew.state("A01", "pdu-on"), crew.progress("A01").signature("moved")) == ("stale", None)


def test_a_rack_cannot_be_planned_into_another_racks_slot(crew):
    crew.rack(until="position")
    crew.rack("A02", "position", new_position="K03")
    assert crew.step("A01", "position", "position=K03").status == 1
    crew("rack", "set", "A01", "new_position=K-3", "new_site=Hall2")
    result = crew.step("A01", "position", "position=K-3")
    assert (result.status, "planned for A02" in said(result)) == (1, True)
    assert crew.state("A02", "position") == "ready"
    crew("rack", "set", "A02", "new_position=K04")
    assert crew.step("A01", "position", "position=K-3").status == 0
    assert crew.exceptions("A01", "replanned") == [
        "It passed after its plan was changed: new site from Hall 2 to Hall2, new position from B07 to K-3."
    ]


def test_two_racks_placed_in_one_slot_by_two_laptops_are_both_reopened(crew, second):
    for name in ("A01", "A02"):
        crew.rack(name, "position", new_position="K03")
    other = second()
    assert [
        one.step(name, "position", "position=K03").status for one, name in ((crew, "A01"), (other, "A02"))
    ] == [0, 0]
    other.sync()
    crew.sync()
    assert [crew.state(name, "position") for name in ("A01", "A02")] == ["stale", "stale"]


def test_a_nodes_new_serial_reopens_its_results_and_the_signature(project):
    rack = Rack(project)

    def serial(text):
        edits.edit(project, [Edit(rack.id, devices={"a01-n02": Device("a01-n02", "node", serial=text)})])

    edits.edit(project, [Edit(rack.id, devices={f"a01-n0{n}": Device(f"a01-n0{n}", "node") for n in (1, 3)})])
    serial("SN-1")
    do(project, rack.to("sign-moved").id, "sign-moved")
    serial("SN-2")
    progress = project.progress(rack.id)
    assert (progress.signature("moved"), progress["gpus"].passed_items) == (None, 2)
    assert "from SN-1 to SN-2" in progress["gpus"].why


@pytest.mark.parametrize(("limit", "found"), [("0.5", 1), ("0.05", 0)])
def test_a_limit_loosened_on_a_type_is_an_exception(crew, limit, found):
    edits.set_rack_type(crew.project, "nvl72", {"hold_drop_bar": limit}, supervisor=supervisor(crew.project))
    crew.rack(until="receive", nodes=None)
    expected = ["Largest pressure drop is 0.5 bar for the type nvl72. The standard is 0.1 bar."]
    assert crew.exceptions("A01", "override") == expected[:found]


def test_a_second_move_starts_where_the_first_ended(crew):
    crew.rack(until="level")
    assert crew("run", "A01", "--reason", "Moves again", "--by", "Supervisor").status == 0
    plan = crew.progress("A01").plan
    assert (plan.place(), plan.place(new=True)) == ("Hall 2 B07", "")


def test_a_second_moves_sign_off_names_what_the_first_left_behind(crew):
    crew.rack(until="receive")
    crew.step("A01", "receive", *DAMAGED)
    crew("run", "A01", "--reason", "Again", "--by", "Supervisor")
    crew("rack", "set", "A01", "new_position=C01")
    crew.advance("A01", "receive")
    assert "In run 1: Shock sensor: tripped" in crew.exceptions("A01", "failed")[0]
    assert "still those of its last position, B07" in crew.exceptions("A01", "replanned")[0]


def test_a_second_move_keeps_what_was_planned_for_it_and_a_rollback_keeps_all(crew):
    crew.rack(until="level")
    crew.rack("A02", "receive")
    crew("rack", "set", "A01", "new_position=C01")
    for name in ("A01", "A02"):
        crew("run", name, "--reason", "Again", "--by", "Supervisor")
    places = [(one.position, one.new_position) for one in crew.project.racks()]
    assert places == [("Hall 2 B07", "Hall 2 C01"), ("Hall 1 A01", "Hall 2 B-A02")]


def test_a_tripped_sensor_needs_a_supervisors_decision_which_the_sign_off_shows(crew):
    crew.rack(until="receive")
    assert crew.step("A01", "receive", *DAMAGED).status == 1
    result = crew.step("A01", "receive", *SOUND)
    assert (result.status, "A supervisor decides" in said(result)) == (1, True)
    result = crew("waive", "A01", "receive", "--reason", "Inspected: only the door is bent")
    assert "waived" in result.out.lower()
    crew.advance("A01", "sign-moved")
    pages = pypdfium2.PdfDocument(crew.sign("A01").read_bytes())
    page = " ".join(word for one in pages for word in one.get_textpage().get_text_range().split())
    assert "only the door is bent" in page and "tripped" in page and "Checks not made" in page


def test_another_laptops_clear_answer_does_not_settle_it(crew, second):
    crew.rack(until="receive")
    other = second()
    crew.step("A01", "receive", *DAMAGED)
    other.step("A01", "receive", *SOUND)
    other.sync()
    crew.sync()
    assert (crew.state("A01", "receive"), crew.step("A01", "receive", *SOUND).status) == ("failed", 1)


async def test_the_app_offers_the_supervisor_both_decisions(crew):
    rack = crew.rack(until="receive")
    crew.step("A01", "receive", *DAMAGED)
    async with drive(crew.project) as ui:
        await ui.open(rack, "receive")
        await ui.see("No retest can change")
        await ui.press("d")
        await ui.see("Go on despite it")
        await ui.choose("It was recorded in error")
        await ui.fill("The next crate's sensor")
        await ui.press("y")
        await ui.see("assphrase")
        await ui.fill(PASSPHRASE)
        await ui.until(lambda: crew.state("A01", "receive") == "ready")


def test_a_procedure_file_marks_any_answer_as_final(crew):
    path = crew.folder / "own.toml"
    path.write_text(PROCEDURE, encoding="utf-8")
    assert crew("procedure", "load", path).status == 0
    crew.rack(procedure="own")
    tries = [("yes", "no"), ("yes", "yes"), ("no", "yes"), ("yes", "yes")]
    assert [crew.step("A01", "look", f"dry={a}", f"tidy={b}").status for a, b in tries] == [1, 0, 1, 1]
    fail = crew.progress("A01")["look"].attempts[-1]
    assert crew("void", "A01", fail.id, "--reason", "Only a shadow", "--by", "Technician").status == 0
    assert crew.step("A01", "look", "dry=yes", "tidy=yes").status == 0
