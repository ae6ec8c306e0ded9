"""A dock that guessed the slots syncs, and then replaces the node that never booted."""

from copy import copy

import pytest

from fieldkit.actions.work import dock, replacing
from tests.actions.work.evidence.test_nodes_replanned import Fixed, logs_of_the_rest, verdicts
from tests.support import do

SPARE = {"node-01": "a spare"}  # by place at the source: a01-n01, with its own GPUs, GUIDs and serial


@pytest.fixture
def rack(crew, project, second):
    source, other = Fixed(project), second()
    laptop = other.project
    rack = copy(source.to("receive"))
    rack.project = laptop
    dock.read_sheet(laptop, dock.code_of(project, source.id))
    rack.give("gpus", logs_of_the_rest(rack.to("gpus"), "gpus"))
    assert crew.sync().status == other.sync().status == 0
    assert rack.shown("gpus")["node-03"] == ("ready", None)  # the only slot with no result
    do(laptop, rack.id, "make-safe")
    replacing.replace_part(laptop, rack.id, "node-03", "It does not boot")
    return rack.to("gpus")


def test_the_spare_passes_and_the_rack_is_accepted(rack):
    given = rack.give("gpus", rack.logs("gpus", swaps=SPARE))
    assert given.verdict == "pass", verdicts(given)
    while step := rack.project.progress(rack.id).next:
        if step.step.kind == "log":
            assert rack.give(step.id, rack.logs(step.id, swaps=SPARE)).verdict == "pass"
        else:
            do(rack.project, rack.id, step.id)
    assert rack.project.progress(rack.id).signature("accepted")


def test_the_replacement_does_not_excuse_another_nodes_gpus(rack):
    files = rack.logs("gpus", swaps={"node-03": "not recorded"})
    assert verdicts(rack.give("gpus", {"a01-n03.log": files["a01-n03.log"]})) == {"a01-n03": "fail"}
