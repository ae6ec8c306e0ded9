"""One replacement accounts for one node, whatever the next one is called and wherever it is listed."""

from copy import copy

import pytest

from fieldkit.actions.plans import editing
from fieldkit.actions.work import corrections
from fieldkit.common.errors import BadInput, Refused
from fieldkit.rules.signoff.findings import findings
from tests.actions.steps.test_log import unmarked
from tests.actions.work.evidence.test_nodes_replaced import (
    PASSED,
    arrive,
    begin_replacing,
    give,
    logs,
    replace,
)
from tests.actions.work.evidence.test_nodes_replanned import HOSTS, Fixed
from tests.support import do, misjudged
from tests.tui.driver import drive

__all__ = ["arrive"]

FIRST = {"n01": "a spare", "hosts": {"n01": "spare-7"}}
SECOND = {"n01": "a second spare", "hosts": {"n01": "spare-8"}}


def test_a_step_that_has_passed_is_reached_already(arrive):
    rack = arrive(*PASSED)
    assert rack.to("gpus").state("nvlink") != "passed"


@pytest.mark.parametrize("synced", [True, False])
@pytest.mark.parametrize("first", [FIRST, {"n01": "a spare"}], ids=["renamed", "same name"])
def test_a_second_spare_with_a_new_name_fails(arrive, synced, first):
    rack = arrive(*PASSED)
    if synced:
        rack.sync()
    replace(rack, "node-01")
    assert set(give(rack, "n01", item="node-01", **first).values()) == {"pass"}
    assert give(rack, "n01", item="node-01", **SECOND) == {"spare-8": "fail"}
    replace(rack, "spare-8")
    assert give(rack, "n01", item="node-01", **SECOND) == {"spare-8": "pass"}
    assert not misjudged(rack.project, rack.id)


@pytest.mark.parametrize("name", ["a01-n01", "spare-8"])
def test_a_second_spare_fails_after_a_list_of_hosts_moved_its_slot(arrive, name):
    rack = arrive(*PASSED)
    rack.sync()
    replace(rack, "node-01")
    assert give(rack, n01="a spare") == PASSED
    rack.list_hosts(["a01-n03", "a01-n02", name])
    second = {"n01": "a second spare", "hosts": {"n01": name}}
    assert give(rack, **second) == {"n02": "pass", "n03": "pass", name.removeprefix("a01-"): "fail"}
    replace(rack, name)
    assert set(give(rack, **second).values()) == {"pass"}


def test_renaming_a_spare_in_the_plan_does_not_excuse_the_next(project):
    rack = Fixed(project, HOSTS).to("position")
    replace(rack, "a01-n01")
    assert give(rack, n01="a spare") == PASSED
    editing.put_device(project, rack.id, "a01-n01", {"name": "spare-8", "role": "node"})
    assert give(rack, **SECOND)["spare-8"] == "fail"
    assert set(give(rack, **SECOND | {"n01": "a spare"}).values()) == {"pass"}


@pytest.mark.parametrize("listed", [True, False])
def test_a_spare_that_failed_for_want_of_a_record_is_recorded_by_its_own_name(arrive, listed):
    rack = arrive() if listed else arrive("n03")
    assert give(rack) == PASSED
    rack.sync()
    if listed:
        rack.list_hosts(HOSTS)
        assert give(rack) == PASSED
    slot = "node-01" if listed else "node-02"
    assert give(rack, "n01", item=slot, **FIRST) == {"spare-7": "fail"}
    assert replace(rack, "spare-7").part.id == slot
    assert give(rack, n02="not recorded", **FIRST) == {"spare-7": "pass", "n02": "fail", "n03": "pass"}


@pytest.mark.parametrize("name", ["spare-7", "a01-n19"])
def test_a_spare_whose_name_sorts_last_does_not_put_the_slots_in_order(arrive, name):
    rack = arrive("n02", "n03")
    replace(rack, "node-03", host="a01-n01")
    give(rack, "n01", item="node-03", n01="a spare", hosts={"n01": name})
    with pytest.raises(Refused, match="node-01 may not be that tray"):
        replace(rack, "node-01")


def test_names_of_two_series_do_not_show_the_order_of_the_trays(arrive):
    rack = arrive()
    give(rack, hosts={"n01": "spare-7"})
    with pytest.raises(Refused, match="node-01 may not be that tray"):
        replace(rack, "node-01")


def void_passes(rack, host):
    for one in list(rack.project.history(rack.id).attempts.values()):
        if one.step == "gpus" and one.passed and one.readings["host"] == host:
            corrections.void(rack.project, rack.id, one.id, "It was the spare already")


def test_a_spare_that_passed_before_it_was_recorded_is_told_the_way_on(arrive):
    rack = arrive()
    assert give(rack, n01="a spare") == PASSED
    rack.sync()
    assert give(rack, "n01", n01="a spare") == {"n01": "fail"}
    replace(rack, "a01-n01")
    with pytest.raises(Refused, match="passed before you recorded it, void those passes"):
        give(rack, "n01", n01="a spare")
    void_passes(rack, "a01-n01")
    assert give(rack, n01="a spare") == PASSED
    assert rack.state("gpus") == "passed"


def test_two_dead_nodes_recorded_for_one_slot_have_a_way_on(arrive):
    rack = arrive("n03")
    assert replace(rack, "node-01", host="a01-n01").part.id == "node-02"
    assert replace(rack, "node-02", host="a01-n02").part.id == "node-02"  # taken as a corrected name
    spares = {"n01": "a spare", "n02": "another", "hosts": {"n01": "spare-7", "n02": "spare-8"}}
    give(rack, "n02", item="node-02", **spares)
    give(rack, "n01", item="node-03", **spares)
    rack.sync()
    assert give(rack, **spares) == {"spare-7": "fail", "spare-8": "pass", "n03": "pass"}
    replace(rack, "spare-7")
    void_passes(rack, "spare-7")
    give(rack, **spares)
    assert rack.state("gpus") == "passed"


def test_a_spare_may_change_its_name(arrive):
    rack = arrive(*PASSED)
    rack.sync()
    replace(rack, "node-01")
    assert give(rack, "n01", item="node-01", **FIRST) == {"spare-7": "pass"}
    assert give(rack, n01="a spare") == PASSED


def short_of_a_gpu(rack, **faults):
    ((name, text),) = logs(rack.to("gpus"), "n01", **faults).items()
    files = {name: text[: text.index("<gpu id")] + text.partition("</gpu>")[2]}
    assert rack.give("gpus", files).verdict != "pass"


def test_a_spare_that_failed_has_used_its_replacement(arrive):
    rack = arrive(*PASSED)
    rack.sync()
    replace(rack, "node-01")
    short_of_a_gpu(rack, n01="a spare")
    for _ in range(2):
        assert give(rack, "n01", n01="a second spare") == {"n01": "fail"}
    replace(rack, "node-01")
    assert give(rack, n01="a second spare") == PASSED


def test_a_spare_passes_once_its_missing_gpu_is_back(arrive):
    rack = arrive(*PASSED)
    rack.sync()
    replace(rack, "node-01")
    short_of_a_gpu(rack, n01="a spare")
    assert give(rack, n01="a spare") == PASSED


def test_the_old_nodes_log_is_not_taken_for_the_first_spares(arrive):
    rack = arrive("n02", "n03")
    replace(rack, "node-03", host="a01-n01")
    assert give(rack, "n01") == {"n01": "pass"}  # with no baseline, nothing shows that it is the old node
    rack.sync()
    assert give(rack, n01="a spare") == PASSED


def test_two_laptops_do_not_each_pass_a_spare_on_one_replacement(arrive):
    rack = arrive(*PASSED)
    rack.sync()
    replace(rack, "node-01")
    rack.to("gpus").sync()
    other = copy(rack)
    other.project, other.days = rack.source.project, rack.days + 20
    assert give(rack, n01="a spare") == give(other, n01="a second spare") == PASSED
    rack.sync()
    assert rack.state("gpus") != "passed"
    rack.days += 40
    replace(rack, "node-01")
    assert give(rack, n01="a third spare") == PASSED
    assert rack.state("gpus") == "passed"


def test_a_second_spares_fail_does_not_call_the_first_the_baseline(arrive):
    rack = arrive(*PASSED)
    rack.sync()
    replace(rack, "node-01")
    give(rack, n01="a spare")
    (failed,) = rack.give("gpus", logs(rack, "n01", n01="a second spare")).attempts
    said = " ".join(failed.reasons)
    assert "record that you replaced it" in said and "baseline" not in said and "before the move" not in said


def test_a_dock_with_no_logs_asks_which_node_came_out(arrive):
    rack, renamed = arrive(), {name: f"b07-{name}" for name in PASSED}
    with pytest.raises(Refused, match="--old-host"):
        replace(rack, "node-01")
    replace(rack, "node-01", host="b07-n01")
    trays = {"n01": "a spare", "n03": "not recorded", "hosts": renamed}
    give(rack, "n03", **trays)
    rack.sync()
    assert give(rack, "n01", item="node-01", **trays) == {"b07-n01": "pass"}
    assert give(rack, "n03", **trays) == {"b07-n03": "fail"}


def test_a_spare_in_another_nodes_slot_is_told_the_way_on(arrive):
    rack = arrive("n03")
    slot = replace(rack, "node-02", host="a01-n01").part.id
    (made,) = rack.to("gpus").give("gpus", logs(rack, "n01", **FIRST)).attempts
    assert made.passed and made.item != slot
    rack.sync()
    assert "void them" in " ".join(rack.project.progress(rack.id)["gpus"].cells[made.item].why)
    with pytest.raises(BadInput, match="If a spare's logs took its slot, void them"):
        give(rack, "n02")
    with pytest.raises(BadInput, match="went into the wrong slot, void them"):
        give(rack, "n01", item=slot, **FIRST)
    corrections.void(rack.project, rack.id, made.id, "It is the spare")
    assert give(rack, "n01", item=slot, **FIRST) == {"spare-7": "pass"}
    assert set(give(rack, **FIRST).values()) == {"pass"}


async def test_the_app_asks_which_node_came_out_though_it_knows_no_name(arrive):
    rack = arrive()
    async with drive(rack.project) as ui:
        await ui.open(rack.id, "receive")
        await ui.press("o")
        await ui.choose("Replace a part")
        await ui.choose("node-02")
        await ui.see("Which node came out?")
        await ui.fill("a01-n02")
        await ui.see("Replace the node a01-n02")


async def import_log(ui, folder, files):
    ((name, text),) = files.items()
    (folder / name).write_text(unmarked(text), encoding="utf-8")
    await ui.press("i")
    await ui.fill(str(folder / name))


async def test_the_app_can_put_a_renamed_spare_in_its_slot_while_others_are_free(arrive, tmp_path):
    rack = arrive()
    replace(rack, "node-01", host="a01-n01")
    async with drive(rack.to("gpus").project) as ui:
        await ui.open(rack.id, "gpus")
        await import_log(ui, tmp_path, logs(rack, "n03"))
        await ui.see("No log has come from a01-n03 before")
        await ui.choose("A node that was not replaced")
        await ui.see("2 nodes to go")
        await import_log(ui, tmp_path, logs(rack, "n01", **FIRST))
        await ui.see("Whose log is it?")
        await ui.choose("The spare for a01-n01")
        await ui.see("1 node to go")
    rack.sync()
    assert give(rack, "n02") == {"n02": "pass"}
    assert rack.state("gpus") == "passed"


@pytest.fixture
def second_spare(arrive):
    """Tray 1 is in the slot node-03, and its second spare has failed."""
    rack = arrive("n02", "n03")
    rack.sync()
    replace(rack, "a01-n01")
    give(rack, "n01", item="node-03", **FIRST)
    assert give(rack, "n01", item="node-03", **SECOND) == {"spare-8": "fail"}
    return rack


def test_the_exceptions_name_the_host_that_failed(second_spare):
    found = findings(second_spare.project.progress(second_spare.id))
    assert [one.item for one in found if one.sort == "failed"] == ["spare-8 (node-03)"]


async def test_the_app_names_the_spare_that_failed_and_the_one_that_came_out(second_spare):
    rack = second_spare
    async with drive(rack.project) as ui:
        await ui.open(rack.id, "gpus")
        await ui.see("spare-8 FAIL")
    do(rack.project, rack.id, "make-safe")
    async with drive(rack.project) as ui:
        await begin_replacing(ui, rack, "node-03")
        await ui.fill("spare-8")
        await ui.see("Replace the node spare-7")


async def test_a_suggested_host_name_stays_on_its_line(arrive):
    rack = arrive("n03")
    do(rack.project, rack.id, "make-safe")
    async with drive(rack.project) as ui:
        await begin_replacing(ui, rack, "node-01")
        await ui.press("a")
        await ui.see("Its host name a01-n03")
        assert "\n" not in ui.app.focused.render_line(0).text
