"""What hurried or mistaken crews try, on one laptop or on two that have not synced."""

import pytest

from fieldkit.actions.plans import edits
from fieldkit.actions.plans.edits import Edit
from fieldkit.actions.scripted import record_step
from fieldkit.actions.steps.cdu import cdu_neighbours
from fieldkit.actions.steps.hold import from_log
from fieldkit.actions.work import attempts, corrections, runs, signatures
from fieldkit.common.errors import Refused
from fieldkit.rules.signoff.exceptions import exceptions
from tests.actions.steps.test_log import Rack
from tests.support import (
    SERIAL,
    add_rack,
    advance,
    answers_for,
    carry,
    do,
    hold_entry,
    second_laptop,
    state,
    supervisor,
)

SMI_ERROR = "Unable to determine the device handle for GPU0000:19:00.0: Unknown Error\n"


@pytest.fixture
def rack(project):
    return add_rack(project, trunks=1, nodes="1", cdu="Old", new_cdu="New")


@pytest.fixture
def other(project, rack, tmp_path):
    with second_laptop(project, tmp_path / "other") as laptop:
        yield laptop


@pytest.fixture
def gauge_log(tmp_path):
    path = tmp_path / "hold.csv"
    path.write_text("seconds,bar\n" + "".join(f"{seconds},4.6\n" for seconds in range(0, 901, 10)))
    return path


def answer(project, rack, step, **changes):
    progress = project.progress(rack)
    return record_step(project, rack, step, answers_for(progress, progress[step].step) | changes).attempts[0]


def noted(project, rack, sort):
    return [one.text for one in exceptions(project.progress(rack)) if one.sort == sort]


def test_in_a_rollback_the_cdu_is_the_one_that_the_rack_was_started_on(project, rack):
    stayed = add_rack(project, "A02", trunks=0, cdu="Old")
    beside = add_rack(project, "B02", trunks=0, site="Hall 2", cdu="New")
    advance(project, rack, "coolant-stable")
    turned = {"site": "Hall 2", "cdu": "New", "new_site": "Hall 1", "new_cdu": "Old"}
    edits.edit(project, [Edit(rack, turned)])
    assert cdu_neighbours(project, beside).sharing == ["A01"]
    edits.edit(project, [Edit(rack, {"site": "Hall 1", "cdu": "Old"})])
    runs.begin_run(project, rack, reason="Rollback", supervisor=supervisor(project))
    advance(project, rack, "cdu-off")
    assert [cdu_neighbours(project, one).sharing for one in (beside, stayed)] == [["A01"], []]
    with pytest.raises(Refused, match="New also cools B02, still live"):
        record_step(project, rack, "cdu-off", {"stopped": "cdu"})
    record_step(project, rack, "cdu-off", {"stopped": "branch"})
    assert cdu_neighbours(project, beside).sharing == []


def test_a_run_begun_again_at_the_dock_leaves_the_rack_on_its_cdu(project, rack):
    beside = add_rack(project, "B02", trunks=0, site="Hall 2", cdu="New")
    advance(project, rack, "coolant-stable")
    runs.begin_run(project, rack, at_receive=True, reason="Again", supervisor=supervisor(project))
    assert cdu_neighbours(project, beside).sharing == ["A01"]


def test_one_gauge_log_for_two_racks_blocks_both_signatures_after_a_merge(project, rack, other, gauge_log):
    twin = add_rack(other, "A02", trunks=1, nodes="1")
    for laptop, one in ((project, rack), (other, twin)):
        advance(laptop, one, "pressure-hold")
        assert from_log(laptop, one, "pressure-hold", gauge_log, SERIAL).passed
        advance(laptop, one, "sign-moved")
    carry(other, project)
    for one, named in ((rack, "A02"), (twin, "A01")):
        with pytest.raises(Refused, match=f"is already the evidence for {named}"):
            do(project, one, "sign-moved")


def test_an_old_log_cannot_answer_a_hold_that_was_inconclusive(project, rack, gauge_log):
    advance(project, rack, "pressure-hold")
    from_log(project, rack, "pressure-hold", gauge_log, SERIAL)
    attempts.record(project, rack, "pressure-hold", hold_entry(start="4"))
    with pytest.raises(Refused, match="before a test that was inconclusive"):
        from_log(project, rack, "pressure-hold", gauge_log, SERIAL)


def test_a_wet_joint_at_cdu_on_fails_the_hold(project, rack):
    advance(project, rack, "cdu-on")
    assert not answer(project, rack, "cdu-on", flow="1").passed
    assert state(project, rack, "pressure-hold") == "passed"
    assert not answer(project, rack, "cdu-on", dry="no").passed
    assert state(project, rack, "pressure-hold") == "failed"
    with pytest.raises(Refused, match="waits for pressure-hold"):
        answer(project, rack, "cdu-on")


@pytest.mark.parametrize("apart", [False, True])
def test_no_joint_is_opened_while_make_safe_is_in_doubt(project, rack, other, apart):
    advance(project, rack, "refill")
    carry(project, other)
    do(project, rack, "make-safe")
    attempts.fail(other if apart else project, rack, "make-safe", "The gauge reads 1.5 bar")
    carry(other, project)
    with pytest.raises(Refused, match="Do make-safe again"):
        do(project, rack, "new-seals")
    do(project, rack, "make-safe")
    do(project, rack, "new-seals")


def test_a_seal_is_compared_with_a_dispatch_that_arrives_late(project, rack, other):
    runs.begin_run(other, rack, at_receive=True)
    assert answer(other, rack, "receive", seal="S2").passed
    advance(project, rack, "dispatch")
    answer(project, rack, "dispatch", seal="S1")
    carry(other, project)
    assert noted(project, rack, "source") == ["Seal number is S2, but was S1 at dispatch."]


def test_a_fail_that_follows_a_rack_into_a_new_run_goes_before_the_supervisor(project, rack, other):
    do(project, rack, "identify")
    carry(project, other)
    attempts.report_leak(other, rack)
    runs.begin_run(project, rack, reason="Again", supervisor=supervisor(project))
    carry(other, project)
    assert noted(project, rack, "failed") == ["Leak reported."]


def test_a_rack_planned_with_less_to_show_goes_before_the_supervisor(project):
    rack = add_rack(project, trunks=0, nodes="17", width_mm="800")
    assert noted(project, rack, "override") == ["Nodes is 17 for this rack, and 18 for its type."]


def test_a_node_s_log_passes_one_rack(project, other):
    first, second = Rack(project, name="B01"), Rack(project, name="B02")
    for one in (first, second):
        runs.begin_run(project, one.id, at_receive=True)
        one.to("gpus")
    logs = first.logs("gpus")
    carry(project, other)
    mistakes = second.give("gpus", logs).attempts
    with pytest.raises(Refused, match="already the evidence for node-01 on B02"):
        first.give("gpus", logs)

    first.project = other
    assert first.give("gpus", logs).verdict == "pass"
    carry(other, project)
    assert "node-01 on B02" in project.progress(first.id)["gpus"].why
    for mistake in mistakes:
        corrections.void(project, second.id, mistake.id, "Another rack's logs")
    assert state(project, first.id, "gpus") == "passed"


def test_one_file_of_every_node_s_logs_can_be_signed_for(project):
    rack = Rack(project, name="B01").to("gpus")
    logs = rack.logs("gpus").items()
    lines = (
        f"{name[:-4]}: {line}\n"
        for name, text in logs
        for line in text.splitlines()
        if "fieldkit" not in line
    )
    assert len(rack.give("gpus", {"pdsh.txt": "".join(lines)}).attempts) == 3
    assert signatures.unsignable(project, rack.to("sign-moved").id, "moved") == []


def test_the_log_that_passed_cannot_hide_a_later_one_that_failed(project):
    rack = Rack(project, name="B01").to("nvlink")
    logs = rack.logs("nvlink")
    assert rack.give("nvlink", logs).verdict == "pass"
    assert rack.give("nvlink", {"b01-n01-smi.txt": SMI_ERROR}).verdict == "fail"
    rack.give("nvlink", logs)
    assert rack.state("nvlink") == "failed"
