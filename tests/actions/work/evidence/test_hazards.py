"""A rack that may be live or under pressure is not opened, and one in doubt is not powered."""

from decimal import Decimal
from time import sleep

import pytest

from fieldkit.actions.outputs.board import alarms
from fieldkit.actions.plans import edits, procedures
from fieldkit.actions.steps import hold
from fieldkit.actions.sync.merge import merge
from fieldkit.actions.work import attempts, corrections, replacing, runs
from fieldkit.common.errors import Refused
from tests.actions.work.evidence.crew import HOLD
from tests.support import SERIAL, advance, carry, do, hold_entry, state, supervisor

LIVE = "The B feed is still live"


@pytest.mark.parametrize(
    "step,part", [("pdu-off", "A01-P01"), ("servers-off", "A01-P01"), ("drain", "A01-W01")]
)
def test_a_failed_power_down_or_drain_is_a_hazard_on_a_first_move(crew, project, step, part):
    rack = crew.rack(until="secure-load", procedure="move-only")
    attempts.fail(project, rack, step, "Still at 2 bar" if step == "drain" else LIVE)
    with pytest.raises(Refused, match="make-safe"):
        replacing.replace_part(project, rack, part, "Damaged")
    do(project, rack, step)
    assert not project.progress(rack).hazards


@pytest.mark.parametrize("step", ["servers-off", "drain"])
def test_such_a_fail_after_dispatch_blocks_the_joints_on_a_first_move(crew, project, step):
    rack = crew.rack(until="new-seals", procedure="move-only")
    attempts.fail(project, rack, step, "Still at 2 bar" if step == "drain" else "The battery shelf is live")
    with pytest.raises(Refused, match="make-safe"):
        do(project, rack, "new-seals")
    do(project, rack, "make-safe")
    do(project, rack, "new-seals")


def test_a_rack_is_proved_dead_again_after_its_lock_out_failed(crew, project):
    rack = crew.rack(until="leave-nvlink", procedure="move-only")
    attempts.fail(project, rack, "pdu-off", "Facilities took the lock off and switched feed B on")
    do(project, rack, "pdu-off")
    assert state(project, rack, "servers-off") == "stale"
    with pytest.raises(Refused, match="servers-off"):
        do(project, rack, "leave-nvlink")


def test_a_rack_shown_as_energised_is_not_unplugged_or_drained(crew, project, second):
    rack = crew.rack(until="pdu-on", procedure="move-only")
    night = second().project
    runs.begin_run(project, rack, reason="Roll back", supervisor=supervisor(project))
    crew("rack", "set", "A01", "new_position=B08", "new_site=Hall 2", "--by", "Technician")
    advance(project, rack, "leave-nvlink")
    do(night, rack, "pdu-on")
    carry(night, project)
    assert "energised" in project.progress(rack).hazards
    with pytest.raises(Refused, match="energised"):
        do(project, rack, "leave-nvlink")
    do(project, rack, "make-safe")
    do(project, rack, "leave-nvlink")


def test_a_hold_that_fails_after_a_make_safe_leaves_the_rack_pressurised(crew, project):
    rack = crew.rack(until=HOLD, procedure="move-only")
    began = attempts.start(project, rack, HOLD, instruments=[("gauge", SERIAL)])  # before pumping
    do(project, rack, "make-safe")
    do(project, rack, "torque")  # one fitting was loose
    assert not attempts.finish(project, began, hold_entry(drop="0.3")).passed  # it ends at 4.3 bar
    with pytest.raises(Refused, match="pressurised"):
        do(project, rack, "new-seals")


def test_a_refill_that_fails_after_a_make_safe_leaves_the_rack_pressurised(crew, project):
    rack = crew.rack(until="switches-on", procedure="move-only")
    do(project, rack, "make-safe")
    attempts.fail(project, rack, "refill", "Filled, but the return hose is kinked and it will not bleed")
    with pytest.raises(Refused, match="pressurised"):
        replacing.replace_part(project, rack, "A01-W02", "Kinked")


def test_a_switch_on_that_fails_leaves_the_rack_energised(crew, project):
    rack = crew.rack(until="pdu-on", procedure="move-only", cooling="air")
    attempts.fail(project, rack, "pdu-on", "Feed A came on, and feed B tripped")
    with pytest.raises(Refused, match="energised"):
        replacing.replace_part(project, rack, "A01-P02", "Shorted")


@pytest.mark.parametrize("step", ["new-seals", "refill"])
def test_a_pdu_switched_on_out_of_order_blocks_wet_work(crew, project, step):
    rack = crew.rack(until=step, procedure="move-only")
    corrections.note(project, rack, "The electrician switched it on early", step_id="pdu-on", deviation=True)
    with pytest.raises(Refused, match="energised"):
        do(project, rack, step)
    do(project, rack, "make-safe")
    do(project, rack, step)


def test_an_air_cooled_rack_found_not_safe_is_not_switched_on(crew, project):
    rack = crew.rack(until="switches-on", procedure="move-only", cooling="air")
    attempts.fail(project, rack, "make-safe", "The frame is live with both feeds locked out")
    with pytest.raises(Refused, match="not to be safe"):
        do(project, rack, "pdu-on")
    do(project, rack, "make-safe")
    do(project, rack, "pdu-on")


def test_no_server_is_started_while_a_leak_waits_for_earlier_records(crew, project, second):
    rack = crew.rack(until="servers-on", procedure="move-only")
    other = second().project
    corrections.note(other, rack, "Walking the row")
    merge(project, [attempts.report_leak(other, rack, "Tray 4 drips").record])
    assert project.progress(rack).awaited
    with pytest.raises(Refused, match="Treat the rack as failed"):
        do(project, rack, "servers-on")


@pytest.mark.parametrize("here,there", [("50", "150"), ("150", "50")])
def test_a_disputed_destination_blocks_power_though_it_was_never_checked(crew, project, second, here, there):
    rack = crew.rack(procedure="move-only", new_cooling_kw=None)
    runs.begin_run(project, rack, at_receive=True)
    advance(project, rack, "pdu-on")
    other = second().project
    edits.edit(project, [edits.Edit(rack, {"new_cooling_kw": here})])  # the rack needs 120 kW
    edits.edit(other, [edits.Edit(rack, {"new_cooling_kw": there})])
    carry(other, project)
    with pytest.raises(Refused, match="check-destination"):
        do(project, rack, "pdu-on")


@pytest.mark.parametrize("how", ["deviation", "fail"])
def test_writing_up_a_switch_on_does_not_silence_its_leak_alarm(crew, project, second, how):
    rack = crew.rack(until="pdu-on", procedure="move-only")
    other = second().project
    attempts.report_leak(other, rack, "Tray 4 drips")
    do(project, rack, "pdu-on")
    carry(other, project)
    assert alarms(project)
    said = "Switched on before we heard of the leak"
    if how == "deviation":
        corrections.note(project, rack, said, step_id="pdu-on", deviation=True)
    else:
        attempts.fail(project, rack, "pdu-on", said)
    assert alarms(project)
    do(project, rack, "make-safe")
    assert not alarms(project)


def test_a_failed_switch_on_raises_no_alarm_for_a_leak_that_was_repaired(crew, project):
    rack = crew.rack(until="switches-on", procedure="move-only")
    attempts.report_leak(project, rack, "Tray 4 drips")
    crew.advance("A01", "pdu-on")
    attempts.fail(project, rack, "pdu-on", "Feed B tripped")
    assert not alarms(project)


def test_a_hold_that_make_safe_stopped_leaves_the_rack_vented(crew, project):
    rack = crew.rack(until=HOLD, procedure="move-only")
    test = hold.begin_typed(project, rack, HOLD, SERIAL, "No cable", Decimal("4.6"))
    while not (test.view.samples or test.ended.is_set()):
        sleep(0.01)
    do(project, rack, "make-safe")  # a fitting weeps, so the crew vents the loop
    assert test.ended.wait(60)
    assert not test.result().passed
    do(project, rack, "new-seals")


BATTERIES = """
[[step]]
id = "batteries-off"
safety = true
ends = ["energised"]
title = "Isolate the batteries"
instruction = "Open the breaker of each battery shelf."
reason = "They keep the busbar live."
on_fail = "Open it, and look again."
"""


def shared(source, first, last):
    return f'[[step]]\nfrom = "{source}"\nid = "{first}"\nthrough = "{last}"\n'


def load(crew, *steps):
    path = crew.folder / "site.toml"
    path.write_text("\n".join(('name = "site"\ntitle = "Ours"', *steps)), encoding="utf-8")
    procedures.load(crew.project, procedures.check(path), supervisor=supervisor(crew.project))


def test_a_deviation_leaves_a_way_on_without_make_safe(crew, project):
    load(crew, shared("move-only", "identify", "sign-moved"))
    rack = crew.rack(until="refill", procedure="site")
    corrections.note(project, rack, "The electrician tried the PDU", step_id="pdu-on", deviation=True)
    assert advance(project, rack).signature("moved")


@pytest.mark.parametrize("step", ["servers-off", "drain"])
def test_a_late_fail_at_the_source_leaves_a_way_on_without_make_safe(crew, project, step):
    load(crew, shared("move-only", "identify", "sign-moved"))
    rack = crew.rack(until="position", procedure="site")
    attempts.fail(project, rack, step, "Meant for A02")
    assert advance(project, rack).signature("moved")


def test_a_step_that_ends_the_power_can_be_retested(crew, project):
    source, rest = ("identify", "servers-off"), ("label-cables", "make-safe")
    load(crew, shared("move-only", *source), BATTERIES, shared("move-only", *rest))
    rack = crew.rack(until="batteries-off", procedure="site")
    attempts.fail(project, rack, "batteries-off", "Shelf 2 is still on")
    do(project, rack, "batteries-off")
    assert not project.progress(rack).hazards
