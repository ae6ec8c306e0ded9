"""Neither a new run, a plan change nor a voided retest settles a fail."""

import pytest

from fieldkit.actions.plans import edits
from fieldkit.actions.verify import derived_tables
from fieldkit.actions.work import attempts, corrections, dock, replacing, runs
from fieldkit.common.errors import NeedsSupervisor, Refused
from tests.actions.work.evidence.crew import loss_table
from tests.support import advance, carry, do, state, supervisor


def void_last(project, rack, step):
    corrections.void(project, rack, project.progress(rack)[step].attempts[-1].id, "Wrong rack")


def new_run(project, rack, **options):
    runs.begin_run(project, rack, reason="Again", supervisor=supervisor(project), **options)
    edits.edit(project, [edits.Edit(rack, {"new_position": "B08", "new_site": "Hall 2"})])


@pytest.mark.parametrize("then", ["a voided retest", "a new run"])
def test_a_rack_found_not_safe_stays_so_until_it_is_made_safe(crew, project, then):
    rack = crew.rack(until="switches-on")
    do(project, rack, "make-safe")
    attempts.fail(project, rack, "make-safe", "The B feed is still live")
    if then == "a new run":
        new_run(project, rack, at_receive=True)
        do(project, rack, "receive")
    else:
        do(project, rack, "make-safe")
        void_last(project, rack, "make-safe")
    with pytest.raises(Refused, match="not to be safe"):
        do(project, rack, "position")
    with pytest.raises(Refused, match="not to be safe"):
        replacing.replace_part(project, rack, "node-01", "Dropped", serial="N-2")
    assert project.progress(rack).next.id == "make-safe"
    do(project, rack, "make-safe")
    do(project, rack, "position")


@pytest.mark.parametrize("step", ["otdr", "connect-mpo"])
@pytest.mark.parametrize("then", ["a new run", "the trunk is dropped"])
def test_a_trunks_fail_outlasts_the_other_racks_run_and_plan(crew, project, step, then):
    _, far = (crew.rack(name, trunks=0) for name in ("A01", "A02"))
    crew.link("A01", "A02")
    crew.advance("A02", step)
    crew.advance("A01", "quarantine")
    (link,) = crew.progress("A02")[step].cells
    if step == "otdr":
        crew.give("A02", step, loss_table(2, "LINK", range(1, 5), dirty=3))
    else:
        attempts.fail(project, far, step, "The latch is broken", item=link)
    if then == "a new run":
        new_run(project, far)
    else:
        edits.edit(project, [edits.Edit(far, cables={link: None})], supervisor=supervisor(project))
    assert "It failed at A02" in crew.progress("A01")[step].why
    assert not crew.progress("A01").signature("moved")
    crew.advance("A01", "quarantine")
    assert crew.progress("A01").signature("moved") and crew("verify").status == 0


def test_a_scans_fail_that_the_other_racks_new_run_settles_is_settled_at_both(crew, project):
    _, far = (crew.rack(name, trunks=0) for name in ("A01", "A02"))
    crew.link("A01", "A02")
    crew.advance("A02", "trace-links")
    crew.advance("A01", "bend-radius")
    (link,) = crew.progress("A02")["trace-links"].cells
    attempts.fail(project, far, "trace-links", "No light", item=link)
    new_run(project, far, at_receive=True)
    assert crew.state("A01", "trace-links") == "stale"
    crew.advance("A02", "connect-mpo")
    assert crew.state("A01", "trace-links") == "passed" and crew("verify").status == 0


def test_work_in_the_old_run_reopens_what_the_new_run_did_without_seeing_it(crew, project, second):
    rack, other = crew.rack(until="pressure-hold"), second().project
    new_run(project, rack, at_receive=True)
    advance(project, rack, "refill")
    do(other, rack, "new-seals")
    carry(other, project)
    assert state(project, rack, "torque") == state(project, rack, "pressure-hold") == "stale"
    assert advance(project, rack, "quarantine").signature("moved")


def test_a_transit_sheet_drops_no_fail_that_carried_into_the_run(crew, project, second):
    rack, other = crew.rack(until="quarantine"), second().project
    new_run(project, rack)
    attempts.fail(other, rack, "receive", "The frame is cracked")
    carry(project, other)
    advance(project, rack, "receive")
    dock.read_sheet(other, dock.code_of(project, rack))
    assert state(other, rack, "receive") == "failed"


def test_a_voided_retest_does_not_let_a_sheet_skip_a_fail(crew, project, second):
    rack, other = crew.rack(until="drain"), second().project
    attempts.fail(other, rack, "drain", "Coolant is left")
    do(other, rack, "drain")
    void_last(other, rack, "drain")
    advance(project, rack, "receive")
    with pytest.raises(NeedsSupervisor):
        dock.read_sheet(other, dock.code_of(project, rack))


def test_voiding_the_dispatch_reopens_the_source_steps_of_a_part_replaced_after_it(crew, project):
    rack = crew.rack(until="receive")
    replacing.replace_part(project, rack, "node-01", "Dropped", serial="N-2")
    void_last(project, rack, "dispatch")
    for progress in (project.progress(rack), derived_tables.recomputed(project, rack)):
        assert (progress["secure-load"].state, progress["dispatch"].state) == ("stale", "blocked")
