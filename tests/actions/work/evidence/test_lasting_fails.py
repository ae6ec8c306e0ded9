"""Neither a new run, a plan change nor a voided retest settles a fail."""

from contextlib import suppress

import pytest

from fieldkit.actions.plans import edits
from fieldkit.actions.sync import membership
from fieldkit.actions.verify import derived_tables
from fieldkit.actions.work import attempts, corrections, dock, replacing, runs, signatures
from fieldkit.actions.work.timed_test import conclude
from fieldkit.common.errors import NeedsSupervisor, Refused
from fieldkit.rules.signoff.findings import findings
from tests.actions.work.evidence.crew import Crew, loss_table
from tests.support import SERIAL, advance, carry, do, second_laptop, state, supervisor


def void_last(project, rack, step):
    corrections.void(project, rack, project.progress(rack)[step].attempts[-1].id, "Wrong rack")


def new_run(project, rack, key=None, place="B08", **options):
    runs.begin_run(project, rack, reason="Again", supervisor=key or supervisor(project), **options)
    edits.edit(project, [edits.Edit(rack, {"new_position": place, "new_site": "Hall 2"})])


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


def test_make_safe_can_be_done_again_when_the_app_asks_for_it(crew, project, second):
    rack, other = crew.rack(until="switches-on"), second().project
    attempts.fail(project, rack, "make-safe", "The B feed is still live")
    for laptop in (project, other):  # both crews begin the rollback, out of touch
        new_run(laptop, rack, at_receive=True)
    do(other, rack, "make-safe")
    carry(other, project)
    do(project, rack, "receive")
    assert "Do make-safe again" in " ".join(project.progress(rack).obstacles("position"))
    do(project, rack, "make-safe")
    do(project, rack, "position")


def allowed(project, rack, step):
    with suppress(Refused, NeedsSupervisor):
        do(project, rack, step)
        return True
    return False


def test_correcting_dispatch_and_receive_does_not_forget_a_new_hose(crew, project):
    rack = crew.rack(until="sign-moved", procedure="move-only")
    do(project, rack, "make-safe")
    replacing.replace_part(project, rack, "A01-W01", "Kinked")
    assert state(project, rack, "pressure-hold") == "stale"
    # The seal number was mistyped at both ends, so a technician records both again.
    void_last(project, rack, "receive")
    void_last(project, rack, "dispatch")
    holds = len(project.progress(rack)["pressure-hold"].attempts)
    while not project.progress(rack)["receive"].done:
        do(project, rack, project.progress(rack).next.id)
    assert advance(project, rack).signature("moved")
    assert len(project.progress(rack)["pressure-hold"].attempts) > holds, (
        "signed with no hold of the new hose"
    )


def with_an_a(crew, project, second):
    rack, other = crew.rack(procedure="move-only"), second().project
    advance(project, rack, "dispatch")
    assert crew("punch", "add", "A01", "Busbar cracked", "--grade", "A", "--by", "Technician").status == 0
    do(project, rack, "dispatch")
    return rack, other, dock.code_of(project, rack)


def test_a_new_run_keeps_the_sheets_a(crew, project, second):
    rack, other, code = with_an_a(crew, project, second)
    dock.read_sheet(other, code)
    advance(other, rack, "sign-moved")
    assert not allowed(other, rack, "sign-moved")
    new_run(other, rack)
    advance(other, rack, "sign-moved")
    assert not allowed(other, rack, "sign-moved")


def test_a_sheets_a_supersedes_a_signature(crew, project, second):
    rack, other, code = with_an_a(crew, project, second)
    runs.begin_run(other, rack, at_receive=True)
    assert advance(other, rack).signature("moved")
    dock.read_sheet(other, code)
    assert not other.progress(rack).signature("moved")


@pytest.mark.parametrize(
    "step,part", [("pdu-off", "A01-P01"), ("servers-off", "A01-P01"), ("drain", "A01-W01")]
)
def test_a_fail_after_the_pass_that_ended_a_hazard_brings_it_back(crew, project, step, part):
    rack = crew.rack(procedure="move-only")
    assert advance(project, rack).hazards == {"energised", "pressurised"}
    new_run(project, rack)
    advance(project, rack, "secure-load")
    attempts.fail(project, rack, step, "The B feed is still live" if part == "A01-P01" else "Still at 2 bar")
    with pytest.raises(Refused):
        replacing.replace_part(project, rack, part, "Damaged")


def test_a_drain_that_fails_after_dispatch_blocks_work_at_the_destination(crew, project):
    rack = crew.rack(procedure="move-only")
    advance(project, rack)
    new_run(project, rack)
    advance(project, rack, "receive")
    attempts.fail(project, rack, "drain", "Not drained: the gauge reads 2 bar")
    do(project, rack, "receive")
    assert not all(allowed(project, rack, step) for step in ("position", "level", "anchor", "new-seals"))


def test_the_retest_of_a_failed_make_safe_is_voided_after_a_new_run(crew, project):
    rack = crew.rack(until="switches-on", procedure="move-only")
    attempts.fail(project, rack, "make-safe", "The B feed is still live")
    do(project, rack, "make-safe")
    retest = project.progress(rack)["make-safe"].attempts[-1]
    runs.begin_run(project, rack, reason="Again", at_receive=True, supervisor=supervisor(project))
    edits.edit(project, [edits.Edit(rack, {"new_position": "B08", "new_site": "Hall 2"})])
    assert advance(project, rack).signature("moved")
    corrections.void(project, rack, retest.id, "That was another rack")
    assert "not to be safe" in " ".join(signatures.unsignable(project, rack, "moved"))
    assert not project.progress(rack).signature("moved")


def deputy(project):
    membership.add_deputy(project, "Deputy", "deputy-pass", supervisor=supervisor(project))
    return project.unlock("deputy-pass")


def test_a_new_run_starts_afresh_after_a_revoked_deputys_run(crew, project, second):
    rack = crew.rack(procedure="move-only")
    key = deputy(project)
    advance(project, rack)
    office = second().project
    new_run(project, rack, key=key)
    advance(project, rack, "sign-moved")
    membership.revoke(office, key.public, "Left the company", supervisor=supervisor(project))
    carry(office, project)
    assert project.progress(rack).run.number == 1
    new_run(project, rack, place="B09")
    progress = project.progress(rack)
    assert not progress["pdu-off"].done and not progress.dispatched


def test_overpressure_in_an_abandoned_hold_stays_an_exception(crew, project):
    rack = crew.rack(until="pressure-hold", procedure="move-only")
    head = {
        "readings": {"medium": "water"},
        "instruments": [("gauge", SERIAL)],
        "note": "",
        "pressurised": True,
    }
    began = attempts.start(project, rack, "pressure-hold", instruments=head["instruments"], timed_test=head)
    # The journal of a live hold: pumped to 9 bar against a ceiling of 6, vented and stopped.
    entries = [{"before": [str(at), bar]} for at, bar in enumerate(("0", "4", "9", "0"))]
    conclude(project, began, [*entries, {"event": {"seconds": "0", "kind": "stopped", "text": "Stopped."}}])
    advance(project, rack, "sign-moved")
    found = findings(project.progress(rack))
    assert any("never-exceed" in one.text for one in found.standing)


def test_a_second_reading_of_the_sheet_leaves_its_settled_item_settled(crew, project, second, tmp_path):
    rack, laptop, code = with_an_a(crew, project, second)
    at_dock = Crew(crew.cli, laptop, tmp_path)
    with second_laptop(laptop, tmp_path / "third") as gate:
        for reader in (gate, laptop):
            dock.read_sheet(reader, code)
        assert at_dock("punch", "add", "A01", "Busbar cracked", "--grade", "A", "--by", "Deputy").status == 0
        (item,) = laptop.history(rack).punch.items
        assert at_dock("punch", "fix", item.id, "--note", "New busbar", "--by", "Deputy").status == 0
        assert at_dock("punch", "close", item.id, "--by", "Supervisor").status == 0
        assert advance(laptop, rack).signature("moved")
        carry(gate, laptop)
    progress = laptop.progress(rack)
    assert progress.signature("moved"), progress["sign-moved"].why
