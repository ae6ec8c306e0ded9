"""A node's pass is held against the baseline and the other nodes, whenever they arrive."""

import pytest

from fieldkit.actions.steps.log.practice import SyntheticNode, all_reduce
from fieldkit.actions.work import corrections, dock, runs
from tests.actions.steps.test_log import Rack

OTHER_GPU = "GPU-11111111-2222-3333-4444-555555555555"


def on(laptop, rack):
    twin = Rack.__new__(Rack)
    twin.project, twin.id, twin.days = laptop.project, rack.id, rack.days + 2
    return twin


def exchange(*laptops):
    for laptop in (*laptops, *laptops[:-1]):
        laptop.sync()


def why(rack, step):
    progress = rack.project.progress(rack.id)[step]
    return f"{progress.state}: {progress.why}"


@pytest.fixture
def by_the_sheet(crew, second):
    """The rack on the dock's laptop, which lacks the source's records, and a function that brings them."""
    source = Rack(crew.project, min_busbw="500", bios="7", bmc="8", vbios="9")
    laptop = second()
    source.to("receive")
    dock.read_sheet(laptop.project, dock.code_of(crew.project, source.id))
    return on(laptop, source), lambda: exchange(crew, laptop)


def test_a_sound_rack_keeps_its_passes_when_the_baseline_arrives(by_the_sheet):
    rack, sync = by_the_sheet
    rack.to("soak")
    sync()
    assert rack.project.progress(rack.id).next.id == "soak"


def test_a_gpu_swapped_on_the_road_is_found_when_the_baseline_arrives(by_the_sheet):
    rack, sync = by_the_sheet
    uuid = rack.to("gpus").nodes[1].uuid(1)
    files = {name: text.replace(uuid, OTHER_GPU) for name, text in rack.logs("gpus").items()}
    assert rack.give("gpus", files).verdict == "pass"
    sync()
    assert why(rack, "gpus").startswith("stale: The baseline has arrived")
    assert rack.project.progress(rack.id)["gpus"].passed_items == 2
    assert rack.give("gpus", files).verdict == "fail"


def test_lost_bandwidth_is_found_when_the_baseline_arrives(by_the_sheet):
    rack, sync = by_the_sheet
    slow = all_reduce(rack.to("nccl").nodes).replace("804.85", "600.00")
    assert rack.give("nccl", {"nccl.log": slow}).verdict == "pass"
    sync()
    assert rack.state("nccl") == "stale"
    assert rack.give("nccl").verdict == "pass" and rack.state("nccl") == "passed"


def test_a_voided_baseline_vouches_for_no_firmware(project):
    rack = Rack(project).to("optics")
    for one in project.progress(rack.id)["baseline-inventory"].attempts:
        corrections.void(project, rack.id, one.id, "Old logs")
    assert (rack.state("gpus"), rack.state("firmware")) == ("passed", "stale")


def test_two_laptops_cannot_pass_trays_in_two_nvlink_domains(crew, second):
    rack, laptop = Rack(crew.project).to("gpus"), second()
    files = rack.logs("gpus")
    odd = {"a01-n03.log": files.pop("a01-n03.log").replace("<cliqueId>1", "<cliqueId>2")}
    assert rack.give("gpus", files).verdict == on(laptop, rack).give("gpus", odd).verdict == "pass"
    exchange(laptop, crew)
    assert why(rack, "gpus").startswith("stale: It is in NVLink domain")
    assert rack.give("gpus").verdict == "pass" and rack.state("gpus") == "passed"


def test_two_laptops_cannot_pass_two_nodes_on_one_log(crew, second):
    rack, laptop = Rack(crew.project).to("optics"), second()
    text = "\n".join(f"$ mlxlink -d mlx5_{port} -m\n{rack.nodes[0].mlxlink(port)}" for port in (0, 1))
    assert rack.give("optics", {"optics.txt": text}, item="node-01").verdict == "pass"
    assert on(laptop, rack).give("optics", {"optics.txt": text}, item="node-02").verdict == "pass"
    exchange(laptop, crew)
    assert crew.progress("A01")["optics"].passed_items == 0
    assert rack.give("optics").verdict == "pass" and rack.state("optics") == "passed"


def test_correcting_a_nodes_gpus_reopens_the_wrong_nodes_later_passes(project):
    rack = Rack(project)
    runs.begin_run(project, rack.id, at_receive=True)
    right, wrong = rack.to("gpus").nodes[1], SyntheticNode(project.plan(rack.id), 1, "a stranger")
    for step in ("gpus", "nvlink"):
        files = rack.logs(step)
        for gpu in right.gpus:
            files["a01-n02.log"] = files["a01-n02.log"].replace(right.uuid(gpu), wrong.uuid(gpu))
        assert rack.give(step, files).verdict == "pass"
    mistake = project.progress(rack.id)["gpus"].cells["node-02"].latest
    corrections.void(project, rack.id, mistake.id, "Another rack's node")
    assert rack.give("gpus").verdict == "pass"
    assert why(rack, "nvlink").startswith("stale: Its log shows other GPUs")
    assert rack.give("nvlink").verdict == "pass" and rack.state("nvlink") == "passed"


@pytest.fixture
def in_other_slots(crew, by_the_sheet):
    rack, sync = by_the_sheet
    files = rack.to("gpus").logs("gpus")
    late = {"a01-n01.log": files.pop("a01-n01.log")}
    assert rack.give("gpus", files).verdict == rack.give("gpus", late).verdict == "pass"
    rack.to("quarantine")
    assert rack.project.progress(rack.id).signature("moved")
    sync()
    return on(crew, rack), rack


def test_a_sound_rack_keeps_its_sign_off(in_other_slots):
    _, rack = in_other_slots
    assert rack.project.progress(rack.id).signature("moved"), why(rack, "gpus")


@pytest.mark.parametrize("laptop", [0, 1], ids=["source", "dock"])
def test_fresh_logs_of_the_sound_rack_pass(in_other_slots, laptop):
    rack = in_other_slots[laptop]
    given = rack.give("gpus")
    assert given.verdict == "pass", [a.reasons for a in given.attempts]
    assert not [(s.id, s.why) for s in rack.project.progress(rack.id).troubled if s.id != "sign-moved"]
    assert rack.to(None).project.progress(rack.id).signature("accepted")


def test_a_node_that_boots_after_the_sync_takes_the_slot_that_the_dock_left(by_the_sheet):
    rack, sync = by_the_sheet
    files = rack.to("gpus").logs("gpus")
    late = {"a01-n01.log": files.pop("a01-n01.log")}
    rack.give("gpus", files)
    sync()
    assert rack.give("gpus", late).verdict == "pass" and rack.state("gpus") == "passed"
    assert rack.to("quarantine").state("sign-moved") == "passed"
