"""Progress and each side door, through the real actions."""

from dataclasses import replace
from datetime import timedelta

import pytest

from fieldkit.actions.instruments import register
from fieldkit.actions.plans import edits
from fieldkit.actions.plans.edits import Edit
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.steps.form import confirm
from fieldkit.actions.work import attempts, corrections, runs, signatures
from fieldkit.actions.work.attempts import Submission
from fieldkit.common.errors import BadInput, NeedsSupervisor, Refused
from fieldkit.rules.model.attempt import Source
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.rules.signoff.exceptions import exceptions
from tests.support import (
    SERIAL,
    add_rack,
    advance,
    carry,
    do,
    hold_entry,
    level_entry,
    second_laptop,
    state,
    supervisor,
)

POWER_UP = {"refill", "cdu-on", "coolant-stable", "pdu-on", "switches-on", "servers-on"}


@pytest.fixture
def rack(project):
    return add_rack(project, nodes="2")


@pytest.fixture
def other(project, rack, tmp_path):
    with second_laptop(project, tmp_path / "other") as laptop:
        yield laptop


def stale(project, rack):
    return {step.id for step in project.progress(rack).steps.values() if step.state == "stale"}


def latest(project, rack, step, item=None):
    return project.progress(rack)[step].cells[item].latest


def trunks(project, rack):
    return list(project.plan(rack).trunks)


def sync(one, two):
    carry(one, two)
    carry(two, one)


def test_only_the_first_step_is_ready_and_the_rest_say_what_they_wait_for(project, rack):
    progress = project.progress(rack)
    assert [step.id for step in progress.steps.values() if step.state == "ready"] == ["identify"]
    with pytest.raises(Refused, match="waits for identify"):
        do(project, rack, "pdu-on")
    assert not project.history(rack).attempts


def test_cooling_and_fibre_run_side_by_side_and_power_up_waits_for_both(project, rack):
    progress = advance(project, rack, "connect-power")
    assert {s.id for s in progress.steps.values() if s.state == "ready"} == {
        "connect-power", "new-seals", "inspect-clean",
    }  # fmt: skip
    assert {"connect-power", "refill", "inspect-nvlink"} <= set(progress.waits_for("cdu-on"))


def test_an_air_rack_skips_the_coolant_and_its_ties_pass_through(project):
    rack = add_rack(project, type="hgx-air")
    assert advance(project, rack).signature("accepted")
    assert state(project, rack, "pressure-hold") == state(project, rack, "inspect-nvlink") == "not-applicable"
    with pytest.raises(Refused, match="no coolant loop"):
        attempts.report_leak(project, rack)
    attempts.fail(project, rack, "position", "Wrong row")
    assert "pdu-on" in stale(project, rack)


def test_a_rack_type_can_stop_the_cooling_last(project):
    order = list(project.progress(add_rack(project, cooling_last="yes")).procedure.before["label-cables"])
    assert order[-4:] == ["halt-hosts", "pdu-off", "servers-off", "cdu-off"]


@pytest.mark.parametrize("kind", [None, "unheard-of"])
def test_a_rack_without_a_known_type_is_blocked(project, kind):
    with pytest.raises(Refused, match="type"):
        do(project, add_rack(project, type=kind), "identify")


@pytest.mark.parametrize("step", ["level", "pressure-hold", "coolant-stable", "sign-moved"])
def test_a_tick_cannot_pass_a_measured_step_or_a_signature(project, rack, step):
    advance(project, rack, step)
    with pytest.raises(Refused, match=r"measured|signature"):
        confirm(project, rack, step)
    # Nor does one count that was written without the action.
    data = {"run": 1, "step": step, "item": None, "verdict": "pass", "source": "tick"}
    project.append(rack, RecordKind.ATTEMPT, data)
    assert state(project, rack, step) == "ready"


def test_a_new_seal_reopens_the_hold_power_up_and_signatures_but_not_the_fibre(project, rack):
    advance(project, rack)
    with pytest.raises(Refused, match="energised and pressurised"):
        do(project, rack, "new-seals")
    do(project, rack, "make-safe")
    assert stale(project, rack) >= POWER_UP and "pressure-hold" not in stale(project, rack)
    do(project, rack, "new-seals")
    assert stale(project, rack) >= {"torque", "pressure-hold", "gpus", "sign-moved", "sign-accepted"}
    assert stale(project, rack).isdisjoint({"level", "otdr", "connect-mpo", "optics", "firmware"})
    signature = advance(project, rack).signature("moved")
    assert signature.readings["revision"] == 2


def test_a_failed_hold_asks_for_make_safe_then_blocks_until_a_retest(project, rack):
    advance(project, rack, "pressure-hold")
    began = attempts.start(project, rack, "pressure-hold")
    assert state(project, rack, "pressure-hold") == "running"
    assert project.progress(rack).next.id == "inspect-clean"
    attempts.finish(project, began, hold_entry("0.101"))
    assert state(project, rack, "pressure-hold") == "failed"
    assert project.progress(rack).next.id == "make-safe"
    with pytest.raises(Refused):
        do(project, rack, "refill")
    attempts.record(project, rack, "pressure-hold", hold_entry("0.100"))
    assert state(project, rack, "refill") == "ready"


def test_a_hold_has_seen_only_what_its_start_had(project, rack):
    advance(project, rack, "pressure-hold")
    began = attempts.start(project, rack, "pressure-hold")
    attempts.report_leak(project, rack, "return line")
    assert attempts.finish(project, began, hold_entry()).verdict == "inconclusive"
    assert state(project, rack, "pressure-hold") == "failed"


def test_a_leak_after_sign_off_supersedes_it(project, rack):
    advance(project, rack)
    attempts.report_leak(project, rack)
    summary = project.summary(rack)
    assert (summary.state, summary.signed, summary.next) == ("failed", "", "make-safe")


def test_a_signature_covers_exact_records(project, rack):
    advance(project, rack, "quarantine")
    attempts.record(project, rack, "level", level_entry("1.9"))
    assert stale(project, rack) == {"sign-moved"}


def test_signing_needs_every_step_a_supervisor_and_every_attachment(project, rack, other):
    advance(project, rack, "stress")
    with pytest.raises(Refused, match="waits for stress"):
        signatures.sign(project, rack, "moved", supervisor=supervisor(project))
    do(project, rack, "stress")
    corrections.note(project, rack, "", files=[Attachment("dent.jpg", b"picture")])
    with pytest.raises(NeedsSupervisor):
        signatures.sign(project, rack, "moved")
    carry(project, other)
    with pytest.raises(Refused, match=r"lacks dent\.jpg"):
        signatures.sign(other, rack, "moved", supervisor=supervisor(project))


def test_a_pass_that_its_readings_do_not_bear_out_cannot_be_signed(project, rack):
    advance(project, rack, "level")
    readings = level_entry("9").readings
    data = {
        "run": 1,
        "step": "level",
        "item": None,
        "verdict": "pass",
        "source": "typed",
        "readings": readings,
    }
    project.append(rack, RecordKind.ATTEMPT, data)
    assert "its readings do not bear that out" in project.progress(rack)["level"].why
    with pytest.raises(Refused, match=r"waits for level \(failed"):
        do(project, rack, "sign-moved")


def test_ties_hold_trunk_by_trunk(project, rack):
    advance(project, rack, "inspect-clean")
    one, two = trunks(project, rack)
    do(project, rack, "inspect-clean", one)
    cells = project.progress(rack)["otdr"].cells
    assert (cells[one].state, cells[two].state) == ("ready", "blocked")
    advance(project, rack, "bend-radius")
    do(project, rack, "inspect-clean", two)
    cells = project.progress(rack)["connect-mpo"].cells
    assert (cells[one].state, cells[two].state) == ("passed", "stale")


def test_a_repeated_scan_is_no_attempt_unless_the_trunk_has_failed_since(project, rack):
    advance(project, rack, "trace-links")
    one = trunks(project, rack)[0]
    assert confirm(project, rack, "inspect-clean", item=one, scanned=True) is None
    attempts.fail(project, rack, "otdr", "Dirty", item=one)
    assert confirm(project, rack, "inspect-clean", item=one, scanned=True)
    assert confirm(project, rack, "inspect-clean", item=one, scanned=True) is None


def test_a_step_with_no_items_is_blocked_until_a_supervisor_says_so(project):
    rack = add_rack(project, trunks=0)
    advance(project, rack, "baseline-fibre")
    assert state(project, rack, "baseline-fibre") == state(project, rack, "isolate") == "blocked"
    with pytest.raises(NeedsSupervisor):
        corrections.declare_none(project, rack, "baseline-fibre")
    corrections.declare_none(project, rack, "baseline-fibre", supervisor=supervisor(project))
    assert advance(project, rack).signature("moved")
    assert "no-items" in {one.sort for one in exceptions(project.progress(rack))}


def test_voiding_a_pass_reopens_the_step_and_revives_no_earlier_pass(project, rack):
    advance(project, rack, "anchor")
    attempts.record(project, rack, "level", level_entry())
    with pytest.raises(BadInput, match="reason"):
        corrections.void(project, rack, latest(project, rack, "level").id, " ")
    corrections.void(project, rack, latest(project, rack, "level").id, "Wrong rack")
    assert (state(project, rack, "level"), state(project, rack, "anchor")) == ("ready", "blocked")
    assert len(project.progress(rack)["level"].attempts) == 2


def test_voiding_a_fail_needs_a_supervisor_and_is_impossible_on_a_safety_step(project, rack):
    advance(project, rack, "refill")
    tilt = attempts.fail(project, rack, "level", "Looks off")
    leak = attempts.report_leak(project, rack)
    with pytest.raises(NeedsSupervisor):
        corrections.void(project, rack, tilt.id, "Mistake")
    corrections.void(project, rack, tilt.id, "Mistake", supervisor=supervisor(project))
    assert state(project, rack, "level") == "ready"
    with pytest.raises(Refused, match="Retest"):
        corrections.void(project, rack, leak.id, "Mistake", supervisor=supervisor(project))
    project.append(rack, RecordKind.VOID, {"attempt": leak.id, "reason": "x"}, endorser=supervisor(project))
    assert state(project, rack, "pressure-hold") == "failed"


def test_a_waiver_keeps_the_order_goes_stale_and_is_never_for_a_safety_step(project, rack):
    key = supervisor(project)
    advance(project, rack, "position")
    with pytest.raises(Refused, match="waits for position"):
        corrections.waive(project, rack, "level", "No level", supervisor=key)
    do(project, rack, "position")
    with pytest.raises(NeedsSupervisor):
        corrections.waive(project, rack, "level", "No level")
    corrections.waive(project, rack, "level", "No level", supervisor=key)
    do(project, rack, "position")
    assert state(project, rack, "level") == "stale"
    advance(project, rack, "pressure-hold")
    with pytest.raises(Refused, match="safety-critical"):
        corrections.waive(project, rack, "pressure-hold", "Late", supervisor=key)
    data = {"run": 1, "step": "pressure-hold", "item": None, "verdict": "pass", "source": "waiver"}
    project.append(rack, RecordKind.ATTEMPT, data, endorser=key)
    corrections.note(project, rack, "Held it yesterday", step_id="pressure-hold", deviation=True)
    assert state(project, rack, "refill") == "blocked"


@pytest.mark.parametrize(
    "change", [{"type": "hgx-air"}, {"cooling": "air"}, {"operating_bar": "1"}, {"level_mm": "9"}]
)
def test_only_a_supervisor_changes_what_a_run_is_judged_by(project, rack, change):
    do(project, rack, "identify")
    before = project.plan(rack).figures
    with pytest.raises(NeedsSupervisor):
        edits.edit(project, [Edit(rack, change)])
    project.append(rack, RecordKind.PLAN, {"figures": change, "cables": [], "devices": []})
    assert project.plan(rack).figures == before


def test_a_step_with_a_fail_never_stops_applying(project, rack):
    advance(project, rack, "cdu-on")
    one = trunks(project, rack)[0]
    attempts.report_leak(project, rack)
    attempts.fail(project, rack, "otdr", "Broken", item=one)
    with pytest.raises(NeedsSupervisor):
        edits.edit(project, [Edit(rack, cables={one: None})])
    edits.edit(project, [Edit(rack, {"cooling": "air"}, {one: None})], supervisor=supervisor(project))
    assert state(project, rack, "pressure-hold") == state(project, rack, "otdr") == "failed"
    assert state(project, rack, "pdu-on") == "blocked"


def test_a_changed_figure_reopens_only_the_steps_that_use_it(project, rack):
    advance(project, rack, "refill")
    edits.edit(project, [Edit(rack, {"operating_bar": "3.5", "wave": "2"})], supervisor=supervisor(project))
    assert stale(project, rack) == {"pressure-setup", "pressure-hold"}


def test_a_rack_under_way_keeps_its_limits_until_a_supervisor_takes_it_along(project, rack):
    advance(project, rack, "anchor")
    waiting = add_rack(project, "A02")
    edits.set_rack_type(project, "nvl72", {"level_mm": "0.3"}, supervisor=supervisor(project))
    assert [project.plan(r).text("level_mm") for r in (rack, waiting)] == ["2", "0.3"]
    edits.set_rack_type(project, "nvl72", {}, under_way=True, supervisor=supervisor(project))
    assert stale(project, rack) == {"level"}


def test_a_file_that_served_before_rework_cannot_serve_after_it(project, rack):
    advance(project, rack, "pressure-hold")
    logged = replace(hold_entry(), source=Source.FILE, files=[Attachment("hold.csv", b"the same log")])
    attempts.record(project, rack, "pressure-hold", logged)
    for step in ("make-safe", "new-seals", "torque"):
        do(project, rack, step)
    with pytest.raises(Refused, match="already served as evidence"):
        attempts.record(project, rack, "pressure-hold", logged)
    fresh = replace(hold_entry(start="4.58"), source=Source.FILE, files=[Attachment("h.csv", b"new")])
    assert attempts.record(project, rack, "pressure-hold", fresh).passed


def test_after_dispatch_source_steps_block_nothing_and_go_before_the_supervisor(project, rack):
    advance(project, rack, "level")
    attempts.fail(project, rack, "drain", "Coolant found in the crate")
    assert advance(project, rack).signature("moved")
    assert ("source", "drain") in {(one.sort, one.step) for one in exceptions(project.progress(rack))}
    attempts.fail(project, rack, "secure-load", "A strap was missing")
    assert stale(project, rack) == {"sign-moved", "sign-accepted"}
    assert advance(project, rack).signature("accepted")


def test_a_run_begun_at_receive_says_so_until_the_source_records_arrive(project, rack, other):
    runs.begin_run(other, rack, at_receive=True)
    assert (state(other, rack, "drain"), state(other, rack, "receive")) == ("not-recorded", "ready")
    advance(other, rack, "level")
    assert "began at receive" in exceptions(other.progress(rack))[-1].text
    advance(project, rack, "receive")
    carry(project, other)
    assert state(other, rack, "drain") == "passed"
    assert "source" not in {one.sort for one in exceptions(other.progress(rack))}


def test_a_new_run_needs_a_supervisor_and_starts_afresh_but_remembers_the_hazards(project, rack):
    advance(project, rack, "gpus")
    with pytest.raises(NeedsSupervisor):
        runs.begin_run(project, rack, reason="Rollback")
    runs.begin_run(project, rack, reason="Rollback", supervisor=supervisor(project))
    assert project.progress(rack).next.id == "identify"
    assert project.progress(rack).hazards == {"energised", "pressurised"}
    assert advance(project, rack, "position").hazards == set()


def test_a_seal_that_is_not_the_dispatched_one_fails(project, rack):
    advance(project, rack, "receive")
    answers = {"shock": "clear", "temperature": "clear", "seal_state": "intact", "condition": "sound"}
    assert confirm(project, rack, "receive", answers | {"seal": "Y2"}).verdict == "fail"
    assert confirm(project, rack, "receive", answers | {"seal": "x1", "shock": "Tripped"}).verdict == "fail"
    for slip in project.progress(rack)["receive"].attempts:
        corrections.void(project, rack, slip.id, "Another crate's", supervisor=supervisor(project))
    assert confirm(project, rack, "receive", answers | {"seal": "x1"}).verdict == "pass"


def test_a_pass_and_a_fail_made_apart_conflict_until_a_retest_has_seen_both(project, rack, other):
    advance(project, rack, "level")
    carry(project, other)
    do(project, rack, "level")
    attempts.record(other, rack, "level", level_entry("2.01"))
    sync(project, other)
    assert state(project, rack, "level") == state(other, rack, "level") == "conflict"
    do(other, rack, "level")
    sync(project, other)
    assert project.summary(rack) == other.summary(rack)
    assert state(project, rack, "anchor") == "ready"


@pytest.mark.parametrize("retests", [["1.00"], ["2.50"], ["1.00", "1.10"]])
def test_a_voided_retest_does_not_let_a_pass_stand_that_never_saw_the_fail(project, rack, other, retests):
    advance(project, rack, "level")
    carry(project, other)
    do(project, rack, "level")
    attempts.record(other, rack, "level", level_entry("2.01"))
    for reading in retests:
        again = attempts.record(other, rack, "level", level_entry(reading))
    corrections.void(other, rack, again.id, "Wrong rack", supervisor=supervisor(project))
    sync(project, other)
    assert state(project, rack, "level") == state(other, rack, "level") == "conflict"
    do(other, rack, "level")
    sync(project, other)
    assert state(project, rack, "anchor") == "ready"


def test_two_crews_passing_the_same_check_is_harmless(project, rack, other):
    advance(project, rack, "level")
    carry(project, other)
    do(project, rack, "level")
    do(other, rack, "level")
    carry(other, project)
    assert state(project, rack, "level") == "passed"


def test_work_that_a_hold_had_not_seen_makes_it_stale(project, rack, other):
    advance(project, rack, "pressure-hold")
    carry(project, other)
    advance(project, rack, "switches-on")
    do(other, rack, "torque")
    carry(other, project)
    assert stale(project, rack) >= {"pressure-hold", "pdu-on"}


def test_two_unseen_edits_of_one_value_block_what_uses_it(project, rack, other):
    advance(project, rack, "position")
    carry(project, other)
    edits.edit(project, [Edit(rack, {"new_position": "C01"})])
    edits.edit(other, [Edit(rack, {"new_position": "C02"})])
    carry(other, project)
    with pytest.raises(Refused, match=r"both C0. and C0."):
        do(project, rack, "position")
    edits.edit(project, [Edit(rack, {"new_position": "B07"})])
    assert state(project, rack, "position") == "ready"


def test_an_edit_made_apart_from_the_run_does_not_slip_past_the_supervisor(project, rack, other):
    edits.edit(other, [Edit(rack, {"cooling": "air"})])
    advance(project, rack, "pressure-hold")
    carry(other, project)
    assert state(project, rack, "pressure-hold") != "not-applicable"
    assert project.progress(rack).obstacles("pdu-on")


def test_a_revoked_laptop_s_later_passes_do_not_count_but_its_fails_do(project, rack, other):
    advance(project, rack, "level")
    sync(project, other)
    data = {"key": other.key.public, "keep": sorted(project.history(rack).dag.heads)}
    project.append(None, RecordKind.REVOKE, data, endorser=supervisor(project))
    do(other, rack, "level")
    attempts.fail(other, rack, "anchor", "Cracked floor")
    sync(project, other)
    assert (state(project, rack, "level"), state(project, rack, "anchor")) == ("ready", "failed")
    with pytest.raises(Refused, match="revoked"):
        do(other, rack, "level")


def test_a_record_from_a_newer_release_is_kept_and_blocks_safety_steps(project, rack, other):
    advance(project, rack, "anchor")
    carry(project, other)
    newer = Record.make(
        other.key, project=other.id, rack=rack, kind="thermal-scan", data={}, person="Deputy",
        time=other.clock.now(), parents=other.history(rack).dag.heads,
    )  # fmt: skip
    other.take_in([newer])
    assert newer.id in {record.id for record in carry(other, project).accepted}
    do(project, rack, "anchor")
    with pytest.raises(Refused, match="newer release"):
        do(project, rack, "connect-power")


def test_an_instrument_must_be_registered_and_in_calibration(project, rack):
    advance(project, rack, "level")
    today, old = project.clock.now().date(), replace(level_entry(), instruments=[("level", "OLD")])
    for entry, cause in ((replace(old, instruments=[]), "serial number"), (old, "not in the register")):
        with pytest.raises(Refused, match=cause):
            attempts.record(project, rack, "level", entry)
    register.enter(project, "level", "OLD", "Model", today - timedelta(400), today - timedelta(1))
    with pytest.raises(Refused, match="due for calibration"):
        attempts.record(project, rack, "level", old)
    with pytest.raises(NeedsSupervisor):
        register.enter(project, "level", "OLD", "Model", today - timedelta(400), today + timedelta(9))
    register.waive_calibration(
        project, "level", "OLD", today, "Checked by reversal", supervisor=supervisor(project)
    )
    assert attempts.record(project, rack, "level", old).passed
    assert {"calibration", "typed"} <= {one.sort for one in exceptions(project.progress(rack))}


def test_a_recall_lists_the_shortest_set_of_retests(project, rack):
    advance(project, rack, "gpus")
    key = supervisor(project)
    assert [r.step for r in register.recall(project, "thermometer", SERIAL, "Drifts", supervisor=key)] == [
        "coolant-stable"
    ]
    assert project.summary(rack).troubles.keys() >= {"coolant-stable", "pdu-on"}
    retests = register.recall(project, "lot", "l1", "Wrong compound", supervisor=key)
    assert [r.step for r in retests if r.direct] == ["new-seals"]
    assert {r.step for r in retests} == {"new-seals", "torque", "pressure-hold", *POWER_UP}
    do(project, rack, "make-safe")
    with pytest.raises(Refused, match="recalled"):
        do(project, rack, "new-seals")


def test_a_batch_is_recorded_whole_or_not_at_all(project, rack):
    advance(project, rack, "inspect-clean")
    with pytest.raises(BadInput):
        attempts.record_many(
            project, rack, "inspect-clean", [Submission(item=trunks(project, rack)[0]), Submission(item="C0")]
        )
    assert not project.progress(rack)["inspect-clean"].attempts


def test_install_shares_the_steps_of_move(project):
    progress = advance(project, add_rack(project, procedure="install"))
    assert list(progress.steps)[:6] == [
        "identify", "catalogue", "map-topology", "check-destination", "label-cables", "receive",
    ]  # fmt: skip
    assert progress.signature("accepted") and "drain" not in progress.steps


def test_a_liquid_rack_planned_as_air_cooled_goes_before_the_supervisor(project):
    found = exceptions(project.progress(add_rack(project, cooling="air")))
    assert [one.text for one in found] == ["Cooling is air for this rack, and liquid for its type."]


def test_a_signature_does_not_follow_a_rack_to_another_name(project, rack):
    advance(project, rack, "quarantine")
    edits.edit(project, [Edit(rack, {"name": "A02"})])
    assert stale(project, rack) == {"sign-moved"}


def test_a_rack_that_names_an_unknown_procedure_says_so(project):
    rack = add_rack(project, procedure="mvoe")
    assert "lacks the procedure" in project.summary(rack).blocker
    with pytest.raises(BadInput, match="lacks the procedure"):
        do(project, rack, "identify")
