"""A change to the list of nodes moves them between slots, and their results stay behind."""

from contextlib import suppress
from datetime import timedelta

import pytest

from fieldkit.actions.plans import editing, edits
from fieldkit.actions.steps.log.practice import SyntheticNode, synthetic_logs
from fieldkit.actions.work import attempts, replacing, runs
from fieldkit.common.errors import BadInput, Refused
from fieldkit.rules.model.plan import Device
from tests.actions.steps.test_log import WHEN, Rack
from tests.support import supervisor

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
