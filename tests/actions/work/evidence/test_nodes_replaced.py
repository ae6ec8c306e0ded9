"""With no host names in the plan, logs fill the slots in the order that they come. Then a node is replaced.

The hosts n01 to n03 are in trays 1 to 3, and the baseline has them in node-01 to node-03.
"""

import re
from copy import copy
from dataclasses import replace as changed

import pytest

from fieldkit.actions.plans import edits
from fieldkit.actions.steps.log.practice import SyntheticNode
from fieldkit.actions.work import dock, replacing
from fieldkit.common.errors import BadInput, Refused
from fieldkit.rules.signoff.assets import asset_list
from fieldkit.rules.steps.log.removed_node import NodeNames
from tests.actions.work.evidence.crew import said
from tests.actions.work.evidence.test_nodes_replanned import HOSTS, Fixed, verdicts
from tests.support import do
from tests.tui.driver import drive

PASSED = dict.fromkeys(("n01", "n02", "n03"), "pass")


def logs(rack, *nodes, step="gpus", hosts=None, **swaps):
    """The logs of these nodes, or of all. `swaps` gives a tray other hardware, and `hosts` another name."""
    files = rack.logs(step, swaps={f"node-{name[1:]}": other for name, other in swaps.items()})
    files = {name: text for name, text in files.items() if not nodes or name[4:7] in nodes}
    for old, new in (hosts or {}).items():
        files = {k.replace(f"a01-{old}", new): v.replace(f"a01-{old}", new) for k, v in files.items()}
    return files


def give(rack, *nodes, item=None, **faults):
    given = rack.to("gpus").give("gpus", logs(rack, *nodes, **faults), item=item)
    return {host.removeprefix("a01-"): verdict for host, verdict in verdicts(given).items()}


def replace(rack, typed, **more):
    if rack.project.progress(rack.id).hazards:
        do(rack.project, rack.id, "make-safe")
    return replacing.replace_part(rack.project, rack.id, typed, "It does not boot", **more).replacement


async def begin_replacing(ui, rack, slot):
    await ui.open(rack.id, "gpus")
    await ui.press("o")
    await ui.choose("Replace a part")
    await ui.choose(slot)
    await ui.see("Which node came out?")


@pytest.fixture
def arrive(crew, project, second):
    """Gives the dock's view of the rack, once it has these nodes' logs and no baseline."""

    def arrived(*first):
        source, other = Fixed(project), second()
        rack = copy(source.to("receive"))
        rack.project = other.project
        dock.read_sheet(rack.project, dock.code_of(project, source.id))
        if first:
            assert give(rack, *first) == dict.fromkeys(first, "pass")

        def sync():
            assert crew.sync().status == other.sync().status == crew.sync().status == 0

        rack.source, rack.sync, rack.cli = source, sync, other
        return rack

    return arrived


@pytest.mark.parametrize("synced", [True, False], ids=["after the sync", "before it"])
@pytest.mark.parametrize(
    "first,slot,host,dead,other",
    [
        (("n02", "n03"), "node-03", "a01-n01", "n01", "n03"),  # the only slot with no log
        (("n02", "n03"), "node-01", "a01-n01", "n01", "n03"),  # by its tray, which has n02's log
        (("n03",), "node-02", "a01-n02", "n02", "n01"),
        (("n03",), "node-02", "A01-N02.hall2.example", "n02", "n01"),
        (("n01",), "node-02", "a01-n03", "n03", "n02"),  # the baseline's slots hold
        (("n02", "n03"), "a01-n02", "", "n02", "n01"),
        ((), "node-02", "a01-n02", "n02", "n01"),
    ],
)
def test_only_the_node_that_came_out_may_differ_from_its_baseline(
    arrive, synced, first, slot, host, dead, other
):
    rack = arrive(*first)
    if synced:
        rack.sync()
    replace(rack, slot, host=host)
    if not first:
        give(rack, "n03")
    rack.sync()
    assert give(rack, **{dead: "a spare", other: "not recorded"}) == PASSED | {other: "fail"}
    assert give(rack, **{dead: "a spare"}) == PASSED


def test_one_replacement_does_not_excuse_a_second_spare(arrive):
    rack = arrive("n02", "n03")
    rack.sync()
    replace(rack, "a01-n01")
    assert give(rack, n01="a spare") == PASSED
    assert give(rack, "n01", n01="a second spare") == {"n01": "fail"}
    replace(rack, "a01-n01")
    assert give(rack, n01="a second spare") == PASSED


def test_a_node_that_was_recorded_by_mistake_goes_on_with_its_own_serial(arrive):
    rack = arrive("n01", "n02", "n03")
    rack.sync()
    replace(rack, "a01-n02")
    with pytest.raises(Refused, match="never came out, record it again with its serial"):
        give(rack, "n02")
    (log,) = logs(rack, "n02").values()
    replace(rack, "a01-n02", serial=re.findall(r"product_serial:(\w+)", log)[0])
    assert give(rack, "n02") == {"n02": "pass"}


def test_the_rack_is_accepted_with_the_spare(arrive):
    rack = arrive("n02", "n03")
    rack.sync()
    replace(rack, "a01-n01")
    while step := rack.project.progress(rack.id).next:
        if step.step.kind == "log":
            assert rack.give(step.id, logs(rack, step=step.id, n01="a spare")).verdict == "pass"
        else:
            do(rack.project, rack.id, step.id)
    assert rack.project.progress(rack.id).signature("accepted")


@pytest.mark.parametrize("synced", [True, False])
@pytest.mark.parametrize(
    "first,slot", [(("n03",), "node-02"), (("n02", "n03"), "node-01"), (("n02", "n03"), "node-03")]
)
def test_a_slot_in_doubt_is_refused_without_a_host_name(arrive, synced, first, slot):
    rack = arrive(*first)
    if synced:
        rack.sync()
    with pytest.raises(Refused, match=f"{slot} may not be that tray"):
        replace(rack, slot)
    assert not rack.project.history(rack.id).replacements


def test_a_slot_stays_in_doubt_once_every_node_has_a_log(arrive):
    rack = arrive("n02", "n03")
    rack.sync()
    assert give(rack) == PASSED
    with pytest.raises(Refused, match="node-01 may not be that tray"):
        replace(rack, "node-01")
    assert replace(rack, "node-01", host="a01-n01").part.id == "node-03"


def test_a_host_that_the_baseline_lacks_is_refused(arrive):
    rack = arrive("n03")
    rack.sync()
    with pytest.raises(BadInput, match=r"no node called 'a01-n09'\. It has a01-n01, a01-n02, a01-n03"):
        replace(rack, "node-02", host="a01-n09")


def test_a_host_name_must_agree_with_the_part(project):
    rack = Fixed(project, HOSTS).to("position")
    with pytest.raises(BadInput, match="a01-n01 and a01-n02 are two nodes"):
        replacing.replace_part(project, rack.id, "a01-n01", "Dropped", host="a01-n02")
    with pytest.raises(BadInput, match="Only a node has a host name"):
        replacing.replace_part(project, rack.id, "switch-tray-1", "Dropped", host="a01-n02")


@pytest.mark.parametrize("slot,host", [("node-03", "a01-n01"), ("node-01", "a01-n01")])
def test_the_old_serial_and_gpus_are_those_of_the_node_that_came_out(arrive, slot, host):
    rack = arrive("n02", "n03")
    rack.sync()
    made = replace(rack, slot, host=host)
    assert made.old_serial and made.old_serial in SyntheticNode(rack.built, 0).system()
    with pytest.raises(Refused, match="the node that was taken out"):
        give(rack, "n01")


@pytest.mark.parametrize("synced", [True, False])
def test_a_spare_with_a_new_host_name_takes_the_old_nodes_place(arrive, synced):
    rack = arrive("n02", "n03")
    if synced:
        rack.sync()
    replace(rack, "node-01", host="a01-n01")
    rack.sync()
    assert give(rack, "n01", n01="a spare", hosts={"n01": "spare-7"}, item="node-03") == {"spare-7": "pass"}


def test_a_spare_with_a_new_host_name_is_not_put_in_another_nodes_slot(arrive):
    rack = arrive("n03")
    rack.sync()
    replace(rack, "node-02", host="a01-n02")
    spare = {"n02": "a spare", "hosts": {"n02": "spare-7"}}
    with pytest.raises(BadInput, match="Name the node if it replaces one"):
        give(rack, "n02", **spare)
    assert give(rack, "n02", item="node-02", **spare) == {"spare-7": "pass"}
    assert give(rack, **spare) == {"n01": "pass", "spare-7": "pass", "n03": "pass"}


def test_a_spare_with_a_new_name_passes_in_the_baselines_slot_if_that_holds(arrive):
    rack = arrive("n01")
    replace(rack, "node-02", host="a01-n03")
    rack.sync()
    assert give(rack, "n03", n03="a spare", hosts={"n03": "spare-7"}, item="node-03") == {"spare-7": "pass"}


def test_one_replacement_does_not_excuse_two_trays(arrive):
    rack = arrive("n02")
    rack.sync()
    assert replace(rack, "node-03", host="a01-n03").part.id == "node-02"
    assert give(rack, "n03", n03="a spare") == {"n03": "pass"}
    other = give(rack, "n01", n01="not recorded", hosts={"n01": "spare-8"}, item="node-03")
    assert other == {"spare-8": "fail"}


def test_a_mistyped_host_is_corrected_by_recording_it_again(arrive):
    rack = arrive("n03")
    replace(rack, "node-02", host="a01-n2")
    assert replace(rack, "node-02", host="a01-n02").part.id == "node-02"
    rack.sync()
    assert give(rack, n02="a spare", n01="not recorded") == PASSED | {"n01": "fail"}


def test_a_spare_that_is_tested_first_keeps_its_slot_after_the_sync(arrive):
    rack = arrive()
    replace(rack, "node-02", host="a01-n02")
    give(rack, "n02", n02="a spare")
    rack.sync()
    assert give(rack, n02="a spare") == PASSED
    assert rack.state("gpus") == "passed"


def test_the_old_node_is_refused_though_its_baseline_names_no_host(project):
    rack = Fixed(project).to(step := "baseline-inventory")
    files = {}
    for name, text in rack.logs(step).items():
        text = text if name == "nccl.log" else re.sub(r"(?m)^#### fieldkit host=.* run: ", "$ ", text)
        files[name.replace("a01-n", "node-")] = re.sub(r"(?m)^#### fieldkit.*\n", "", text)
    rack.give(step, files)
    give(rack, "n01")
    assert replace(rack, "node-02", host="a01-n02").old_serial
    with pytest.raises(Refused, match="taken out"):
        give(rack, "n02")


@pytest.mark.parametrize("synced", [True, False])
def test_host_names_listed_afterwards_change_nothing(arrive, synced):
    rack = arrive("n02", "n03")
    if synced:
        rack.sync()
    replace(rack, "node-03", host="a01-n01")
    rack.sync()
    rack.list_hosts(HOSTS)
    assert give(rack, n01="a spare", n03="not recorded") == PASSED | {"n03": "fail"}


def test_a_laptop_with_the_baseline_names_the_baselines_slot(arrive):
    rack = arrive("n02", "n03")
    rack.source.days += 20
    give(rack.source, "n03")
    replace(rack.source, "node-01")
    rack.sync()
    rack.days += 40
    do(rack.project, rack.id, "make-safe")
    assert give(rack, n01="a spare", n02="not recorded") == PASSED | {"n02": "fail"}


@pytest.mark.parametrize("synced", [True, False])
def test_a_spare_is_replaced_in_its_turn(arrive, synced):
    rack = arrive("n02", "n03")
    if synced:
        rack.sync()
    replace(rack, "node-03", host="a01-n01")
    give(rack, n01="a spare")
    rack.sync()
    replace(rack, "a01-n01")
    assert give(rack, n01="another", n03="not recorded") == PASSED | {"n03": "fail"}


def test_the_asset_list_gives_no_slot_another_nodes_baseline(arrive):
    rack = arrive("n03")
    rack.sync()
    nodes = {one.slot: one for one in asset_list(rack.project.progress(rack.id)) if one.slot}
    assert [nodes[slot].name for slot in sorted(nodes)] == ["a01-n03", "node-02", "node-03"]
    assert nodes["node-01"].serial and nodes["node-01"].serial in SyntheticNode(rack.built, 2).system()
    assert not nodes["node-03"].serial


def rows(rack):
    return {one.name: one for one in asset_list(rack.project.progress(rack.id)) if one.slot}


def marked(rack):
    return [name for name, one in rows(rack).items() if one.replaced]


def test_slots_that_logs_filled_out_of_order_are_in_doubt_before_the_sync(arrive):
    rack = arrive("n03")
    assert give(rack) == PASSED
    with pytest.raises(Refused, match="node-01 may not be that tray"):
        replace(rack, "node-01")


def test_slots_that_logs_filled_in_order_are_not_in_doubt(arrive):
    assert replace(arrive(*PASSED), "node-02").part.name == "node-02"


def test_a_name_that_no_log_gave_does_not_excuse_the_node_that_gets_its_slot(arrive):
    rack = arrive("n01", "n02")
    replace(rack, "a01-n02")
    assert replace(rack, "node-02", host="spare-7").part.id == "node-03"  # it did not boot either
    rack.sync()
    assert give(rack, "n03", n03="not recorded", item="node-03") == {"n03": "fail"}


def test_a_spare_with_a_new_name_leaves_a_slot_for_the_node_that_has_no_log(arrive):
    rack = arrive("n01", "n03")
    rack.sync()
    replace(rack, "a01-n03")
    with pytest.raises(BadInput, match="Name the node if it replaces one"):
        give(rack, "n03", n03="a spare", hosts={"n03": "spare-7"})


def test_a_node_can_be_named_by_a_host_that_was_listed_after_its_logs(arrive):
    rack = arrive(*PASSED)
    rack.list_hosts(HOSTS[::-1])
    assert replace(rack, "node-01", host="a01-n03").part.name == "a01-n03"
    old = SyntheticNode(rack.built, 2).system()
    assert not any(one.serial and one.serial in old for one in rows(rack).values())


def test_a_replacement_in_a_slot_that_the_baseline_confirmed_survives_a_list_of_hosts(arrive):
    rack = arrive("n01")
    rack.sync()
    replace(rack, "node-01")
    rack.list_hosts(HOSTS[::-1])
    assert give(rack, n01="a spare", n03="not recorded") == PASSED | {"n03": "fail"}


@pytest.mark.parametrize("tested", [True, False])
def test_a_list_of_new_names_does_not_give_a_replacement_to_the_node_listed_in_its_slot(arrive, tested):
    rack = arrive("n01", "n02")
    replace(rack, "a01-n01")
    new = {"n01": "a spare", "n03": "not recorded", "hosts": {"n01": "spare-7", "n03": "spare-8"}}
    if tested:
        give(rack, "n01", item="node-01", **new)
    rack.sync()
    rack.list_hosts(["spare-8", "a01-n02", "spare-7"])
    # An untested spare cannot be told from the other new node, so it must be recorded again.
    assert give(rack, **new) == {"spare-8": "fail", "n02": "pass", "spare-7": "pass" if tested else "fail"}
    if not tested:
        replace(rack, "spare-7")
    assert give(rack, **new) == {"spare-8": "fail", "n02": "pass", "spare-7": "pass"}


def test_the_only_new_name_in_a_list_is_the_spare(arrive):
    rack = arrive("n02", "n03")
    replace(rack, "a01-n03")
    rack.sync()
    rack.list_hosts(["spare-7", "a01-n02", "a01-n01"])
    assert set(give(rack, n03="a spare", hosts={"n03": "spare-7"}).values()) == {"pass"}


def test_every_host_that_is_offered_is_taken(arrive):
    rack, renamed = arrive(), {name: f"b07-{name}" for name in PASSED}
    give(rack, "n03", hosts=renamed)
    rack.sync()
    assert give(rack, n01="not recorded", hosts=renamed)["b07-n01"] == "fail"
    progress = rack.project.progress(rack.id)
    offered = replacing.hosts_to_choose(progress, replacing.part_called(progress.plan, "node-01"))
    assert offered == sorted(renamed.values())
    replace(rack, "node-01", host="b07-n01")
    assert set(give(rack, n01="a spare", hosts=renamed).values()) == {"pass"}


def test_the_asset_list_marks_the_node_that_came_out_and_not_its_slot(arrive, monkeypatch):
    rack = arrive()
    with monkeypatch.context() as patch:  # as an earlier release wrote it, with no host name
        patch.setattr(NodeNames, "in_doubt", lambda *_: False)
        replace(rack, "node-01", serial="NEW-1")
    give(rack, "n03")
    rack.sync()
    assert not rows(rack)["a01-n03"].replaced and rows(rack)["a01-n03"].serial != "NEW-1"
    rack.list_hosts(HOSTS[::-1])
    assert marked(rack) == ["a01-n01"] and rows(rack)["a01-n01"].serial == "NEW-1"


def test_a_replacement_is_called_by_the_host_that_was_given(arrive):
    rack = arrive("n03")
    assert replace(rack, "node-01", host="a01-n01").title == "node a01-n01"
    assert marked(rack) == ["a01-n01"]


@pytest.mark.parametrize("device", ["a01-n01", "node-02"])
def test_the_trunks_of_the_node_that_came_out_are_mated_again(arrive, device):
    rack = arrive()
    (trunk,) = rack.project.plan(rack.id).trunks.values()
    moved = changed(trunk, a=changed(trunk.a, device=device))
    edits.edit(rack.project, [edits.Edit(rack.id, cables={trunk.id: moved})])
    give(rack, "n03")
    assert rack.state("connect-mpo") == "passed"
    replace(rack, "node-02", host="a01-n01")
    assert rack.project.progress(rack.id)["connect-mpo"].cells[trunk.id].why[0].startswith("The node ")


def test_the_command_asks_for_the_host_and_names_it(arrive):
    rack = arrive("n03")
    do(rack.project, rack.id, "make-safe")
    line = ("replace", "A01", "node-01", "--by", "Technician", "--reason", "It does not boot")
    refused = rack.cli(*line)
    assert refused.status and "--old-host" in said(refused)
    done = rack.cli(*line, "--old-host", "a01-n01")
    assert done.status == 0 and "Out: host name a01-n01." in said(done)


async def test_the_app_asks_which_node_came_out(arrive):
    rack = arrive("n03")
    rack.sync()
    do(rack.project, rack.id, "make-safe")
    async with drive(rack.project) as ui:
        await begin_replacing(ui, rack, "node-01")
        await ui.fill("a01-n09")
        await ui.see("has no node called")
        await ui.press("backspace")
        await ui.fill("1")
        await ui.see("Replace the node a01-n01")
        await ui.see("The old one has host name a01-n01, serial")
        await ui.fill("It does not boot", "", "")
        await ui.press("y")
        await ui.see("Replaced a01-n01")
    (made,) = rack.project.history(rack.id).replacements.all
    assert (made.part.id, made.host) == ("node-02", "a01-n01")
