"""A change to the list of nodes moves them between slots, and their results stay behind."""

from contextlib import suppress
from copy import copy
from datetime import timedelta

import pytest

from fieldkit.actions.plans import editing, edits
from fieldkit.actions.steps.log.practice import SyntheticNode, all_reduce, synthetic_logs
from fieldkit.actions.work import attempts, corrections, dock, replacing, runs
from fieldkit.common.errors import BadInput, Refused
from fieldkit.rules.model.plan import Device
from fieldkit.rules.steps.log.removed_node import NodeNames
from tests.actions.steps.test_log import WHEN, Rack
from tests.actions.work.evidence.crew import said
from tests.support import carry, do, supervisor

HOSTS = ["a01-n01", "a01-n02", "a01-n03"]


class Fixed(Rack):
    """Its hardware does not change when the plan does."""

    def __init__(self, *args, **figures):
        super().__init__(*args, **figures)
        self.built = self.project.plan(self.id)

    def logs(self, step, **fault):
        self.days += 2
        found = synthetic_logs(self.built, step, WHEN + timedelta(self.days), **fault)
        return {one.name: one.content.decode() for one in found}

    def shown(self, step):
        progress = self.project.progress(self.id)
        return {
            progress.plan.item_name(slot): (str(cell.state), cell.latest and cell.latest.readings.get("host"))
            for slot, cell in progress[step].own_cells.items()
        }

    def list_hosts(self, hosts):
        edits.edit(self.project, [edits.Edit(self.id, devices={h: Device(h, "node") for h in hosts})])


def test_a_late_device_list_does_not_pass_a_failed_node_on_anothers_log(project):
    rack = Fixed(project).to("nvlink")
    assert rack.give("nvlink", rack.logs("nvlink", dead_nvlink=True)).verdict == "fail"  # a01-n03
    rack.list_hosts(HOSTS[::-1])  # from the top of the rack down
    assert rack.shown("nvlink")["a01-n03"][0] != "passed"
    assert rack.to("sign-moved").state("sign-moved") == "ready"  # there is a way on


def test_a_late_device_list_does_not_fail_sound_nodes(project):
    rack = Fixed(project).to("gpus")
    rack.list_hosts(HOSTS[::-1])
    given = rack.give("gpus")
    assert given.verdict == "pass", [(a.item, a.reasons) for a in given.attempts]
    assert rack.to("sign-moved").state("sign-moved") == "ready"


@pytest.mark.parametrize("change", ["renamed", "removed"])
def test_a_log_from_before_a_nodes_fail_does_not_pass_in_another_slot(project, change):
    rack = Fixed(project, HOSTS)
    runs.begin_run(project, rack.id, at_receive=True)
    old = rack.to("gpus").logs("gpus")
    assert rack.give("gpus", old).verdict == "pass"
    attempts.fail(project, rack.id, "gpus", "GPU 1 fell off the bus", item="node-02")
    if change == "renamed":
        editing.put_device(project, rack.id, "a01-n01", {"name": "a01-n01.hall2", "role": "node"})
    else:
        gone = edits.Edit(rack.id, {"nodes": "2"}, devices={"a01-n01": None})
        edits.edit(project, [gone], supervisor=supervisor(project))
        del old["a01-n01.log"]
    with suppress(Refused, BadInput):
        rack.give("gpus", old)  # the same folder again, since the nodes show stale
    with suppress(Refused, BadInput):  # and a fresh log of the node that now shows failed
        rack.give("gpus", {"a01-n03.log": rack.logs("gpus")["a01-n03.log"]})
    assert rack.shown("gpus")["a01-n02"][0] != "passed"
    assert rack.give("gpus", {k: v for k, v in rack.logs("gpus").items() if "n01" not in k}).verdict == "pass"


def test_naming_a_replaced_node_does_not_fail_the_others(project):
    rack = Fixed(project, HOSTS).to("position")
    replacing.replace_part(project, rack.id, "a01-n01", "Dropped")
    editing.put_device(project, rack.id, "a01-n01", {"name": "spare-7", "role": "node"})
    files = rack.to("gpus").logs("gpus")
    old = SyntheticNode(rack.built, 0)
    spare = files.pop("a01-n01.log").replace("a01-n01", "spare-7")
    for gpu in old.gpus:
        spare = spare.replace(old.uuid(gpu), SyntheticNode(rack.built, 0, "a spare").uuid(gpu))
    assert rack.give("gpus", files | {"spare-7.log": spare}).verdict == "pass"
    assert rack.state("gpus") == "passed"


def test_removing_a_node_does_not_fail_the_others(project):
    rack = Fixed(project, HOSTS).to("gpus")
    gone = edits.Edit(rack.id, {"nodes": "2"}, devices={"a01-n01": None})
    edits.edit(project, [gone], supervisor=supervisor(project))
    files = rack.logs("gpus")
    del files["a01-n01.log"]
    assert rack.give("gpus", files).verdict == "pass"


def with_other_gpus(rack, files, place, spare, host=None):
    old, new = SyntheticNode(rack.built, place), SyntheticNode(rack.built, place, spare)
    text = files.pop(f"{old.host}.log").replace(old.host, host or old.host)
    for gpu in old.gpus:
        text = text.replace(old.uuid(gpu), new.uuid(gpu))
    return files | {f"{host or old.host}.log": text}


def verdicts(given):
    return {one.readings["host"]: str(one.verdict) for one in given.attempts}


def remove_the_first_node(rack):
    gone = edits.Edit(rack.id, {"nodes": "2"}, devices={"a01-n01": None})
    edits.edit(rack.project, [gone], supervisor=supervisor(rack.project))


def logs_of_the_rest(rack, step):
    return {name: text for name, text in rack.logs(step).items() if name != "a01-n01.log"}


def test_two_trays_in_each_others_slots_fail(project):
    rack = Fixed(project, HOSTS).to("gpus")
    files = rack.logs("gpus")
    one, two = files["a01-n01.log"], files["a01-n02.log"]
    files["a01-n01.log"] = two.replace("a01-n02", "a01-n01")  # a host takes its name from its slot
    files["a01-n02.log"] = one.replace("a01-n01", "a01-n02")
    assert verdicts(rack.give("gpus", files)) == {"a01-n01": "fail", "a01-n02": "fail", "a01-n03": "pass"}


def replaced_after_a_removal(project):
    rack = Fixed(project, HOSTS).to("position")
    remove_the_first_node(rack)
    replacing.replace_part(project, rack.id, "a01-n03", "Dropped")
    return rack, with_other_gpus(rack, logs_of_the_rest(rack.to("gpus"), "gpus"), 2, "a spare")


def test_a_node_replaced_after_the_slots_moved_passes(project):
    rack, files = replaced_after_a_removal(project)
    assert verdicts(rack.give("gpus", files)) == {"a01-n02": "pass", "a01-n03": "pass"}


def test_a_replacement_does_not_excuse_another_nodes_gpus(project):
    rack, files = replaced_after_a_removal(project)
    files = with_other_gpus(rack, files, 1, "not recorded")
    assert verdicts(rack.give("gpus", files))["a01-n02"] == "fail"


@pytest.mark.parametrize("second_host", ["a01-n02", "spare-8"])
def test_a_second_replacement_passes_after_the_first_spare_was_named(project, second_host):
    rack = Fixed(project, HOSTS).to("position")
    for old, new in (("a01-n01", "spare-7"), ("a01-n02", second_host)):
        replacing.replace_part(project, rack.id, old, "Dropped")
        editing.put_device(project, rack.id, old, {"name": new, "role": "node"})
    files = with_other_gpus(rack, rack.to("gpus").logs("gpus"), 0, "one spare", "spare-7")
    files = with_other_gpus(rack, files, 1, "another", second_host)
    assert verdicts(rack.give("gpus", files)) == {"spare-7": "pass", second_host: "pass", "a01-n03": "pass"}


def test_a_node_replaced_at_a_dock_that_guessed_the_slots_still_passes_after_the_sync(crew, second):
    source, laptop = Fixed(crew.project), second().project
    source.to("receive")
    dock.read_sheet(laptop, dock.code_of(crew.project, source.id))
    rack = Fixed.__new__(Fixed)
    rack.project, rack.id, rack.days, rack.built = laptop, source.id, source.days, source.built
    assert rack.give("gpus", logs_of_the_rest(rack.to("gpus"), "gpus")).verdict == "pass"
    do(laptop, rack.id, "make-safe")
    replacing.replace_part(laptop, rack.id, "node-03", "It does not boot", host="a01-n01")
    files = with_other_gpus(rack, rack.to("gpus").logs("gpus"), 0, "a spare")
    assert rack.give("gpus", files).verdict == "pass"
    carry(crew.project, laptop)
    assert rack.state("gpus") == "passed"


def test_a_removed_slots_benchmark_is_not_the_baseline(project):
    rack = Fixed(project, HOSTS).to("release-workload")
    remove_the_first_node(rack)
    three, two = ([SyntheticNode(rack.built, at) for at in places] for places in ((0, 1, 2), (1, 2)))
    for step, before, now in (("baseline-inventory", 1.0, 0.8), ("nccl", 0.992, 0.799)):
        while (following := project.progress(rack.id).next).id != step:
            if following.step.kind == "log":
                corrections.waive(project, rack.id, following.id, "A test", supervisor=supervisor(project))
            else:
                do(project, rack.id, following.id)
        files = logs_of_the_rest(rack, step)
        assert all_reduce(three, before) in files["nccl.log"]
        files["nccl.log"] = files["nccl.log"].replace(all_reduce(three, before), all_reduce(two, now))
        given = rack.give(step, files)
        assert given.verdict == "pass", [one.reasons for one in given.attempts]


def test_nodes_renumbered_in_the_plan_pass_with_their_own_gpus(project):
    rack, files = Fixed(project, HOSTS).to("gpus"), {}
    logs = rack.logs("gpus")
    for old, new in (("a01-n03", "a01-n04"), ("a01-n02", "a01-n03"), ("a01-n01", "a01-n02")):
        editing.put_device(project, rack.id, old, {"name": new, "role": "node"})
        files[f"{new}.log"] = logs[f"{old}.log"].replace(old, new)
    assert verdicts(rack.give("gpus", files)) == dict.fromkeys(("a01-n02", "a01-n03", "a01-n04"), "pass")


def test_a_removed_nodes_replacement_does_not_excuse_a_node_edited_with_it(crew, project):
    rack = Fixed(project, HOSTS).to("position")
    replacing.replace_part(project, rack.id, "a01-n03", "Dropped")
    no_spare = edits.Edit(rack.id, {"nodes": "2"})
    edits.edit(project, [no_spare], supervisor=supervisor(project))
    path = crew.folder / "devices.csv"
    path.write_text("rack,device,role,unit\nA01,a01-n01,node,10\nA01,a01-n02,node,\n", encoding="utf-8")
    assert (result := crew("import", "--replace", path, "--by", "Technician")).status == 0, said(result)
    files = with_other_gpus(rack, rack.to("gpus").logs("gpus"), 0, "not recorded")
    del files["a01-n03.log"]
    assert verdicts(rack.give("gpus", files)) == {"a01-n01": "fail", "a01-n02": "pass"}


@pytest.mark.parametrize("recorded_at,slot", [("source", "node-01"), ("dock", "node-03")])
def test_a_replacement_is_of_the_node_that_its_laptop_had_in_that_slot(
    project, second, monkeypatch, recorded_at, slot
):
    source, laptop = Fixed(project), second().project
    rack = copy(source.to("receive"))
    rack.project = laptop
    dock.read_sheet(laptop, dock.code_of(project, source.id))
    assert rack.give("gpus", logs_of_the_rest(rack.to("gpus"), "gpus")).verdict == "pass"  # n01 is dead
    do(laptop, rack.id, "make-safe")
    with monkeypatch.context() as patch:  # as an earlier release wrote it, with no host name
        patch.setattr(NodeNames, "in_doubt", lambda *_: False)
        replacing.replace_part(project if recorded_at == "source" else laptop, rack.id, slot, "It is dead")
    carry(project, laptop)
    files = with_other_gpus(rack, rack.to("gpus").logs("gpus"), 0, "a spare")
    files = with_other_gpus(rack, files, 1, "not recorded")
    assert verdicts(rack.give("gpus", files)) == {"a01-n01": "pass", "a01-n02": "fail", "a01-n03": "pass"}
