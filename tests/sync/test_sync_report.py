"""The report after a merge, and the board."""

import pytest

from fieldkit.actions.outputs import board
from fieldkit.actions.plans import edits
from fieldkit.actions.project.project import Project
from fieldkit.actions.steps.fibre.importing import import_results
from fieldkit.actions.sync import sync_report, syncing
from fieldkit.actions.verify.own_project import verify_project
from fieldkit.actions.work import attempts
from fieldkit.common.errors import Refused
from fieldkit.instruments.simulators.sor_writer import write_sor
from fieldkit.readers.archives import ArchiveFile
from fieldkit.rules.records.kinds import RecordKind
from tests.support import PASSPHRASE, add_rack, advance, do, hold_entry
from tests.sync.laptops import WrongClock, meet, told


def test_a_conflict_comes_first_with_both_sides_and_its_retest(project, other, rack, stick):
    second = add_rack(project, "A02")
    do(project, second, "identify")
    do(project, rack, "identify")
    attempts.fail(other, rack, "identify", "The label is torn")
    report = told(other, meet(stick, project, other)[1])
    lines = report.splitlines()
    assert lines[0] == "CONFLICT  A01  identify"
    for words in ("PASS by Technician", "FAIL by Deputy", "The label is torn", "Retest identify"):
        assert words in report.partition(stick)[0]
    assert "  A02: passed identify. Now ready, next map-topology." in lines
    assert told(other) == ""
    do(project, second, "map-topology")
    meet(stick, project, other)
    assert "CONFLICT" not in told(other)


def test_power_over_another_laptops_failed_hold_raises_an_alarm_until_made_safe(project, other, rack, stick):
    advance(project, rack, until="pressure-hold")
    meet(stick, project, other)
    told(other), told(project)
    attempts.record(other, rack, "pressure-hold", hold_entry(drop="0.101"))
    advance(project, rack, until="switches-on")
    assert board.alarms(project) == []
    meet(stick, project, other)
    for laptop in (project, other):
        stale = {t.step: t for t in sync_report.pending(laptop).troubles if t.state == "stale"}
        sides = [(side.step, side.verdict) for side in stale["pdu-on"].sides]
        assert sides == [("pdu-on", "pass"), ("pressure-hold", "fail")]
        assert stale["pdu-on"].settle == "Retest pdu-on, once pressure-hold is passed."
        assert told(laptop).startswith("ALARM  Technician powered on A01 while another laptop held a failed")
        assert [alarm.name for alarm in board.board(laptop).alarms] == ["A01"]
    do(other, rack, "make-safe")
    assert board.alarms(other) == []


def test_a_fail_that_was_repaired_before_power_raises_none(project, other, rack, stick):
    advance(project, rack, until="pressure-hold")
    attempts.record(project, rack, "pressure-hold", hold_entry(drop="0.2"))
    advance(project, rack, until="switches-on")
    attempts.fail(project, rack, "switches-on", "A fan is dead")
    meet(stick, project, other)
    assert (sync_report.pending(other).alarms, board.alarms(other)) == ([], [])
    told(other)
    attempts.report_leak(project, rack, "under the manifold")
    meet(stick, project, other)
    assert "has since failed its pressure-hold. Leak reported: under the manifold." in told(other)


@pytest.mark.parametrize("then", ["nothing", "fail here", "fail there", "same position", "recall"])
def test_a_new_racks_report_is_the_same_as_after_a_restart(project, other, stick, then):
    told(other)
    second = add_rack(project, "A02")
    advance(project, second, until="switches-on")
    meet(stick, project, other)
    if then.startswith("fail"):
        attempts.report_leak(other if then == "fail here" else project, second, "under the manifold")
    elif then == "same position":
        taken = project.plan(second).text("new_position")
        edits.edit(project, [edits.Edit(add_rack(project, "A03"), {"new_position": taken})])
    elif then == "recall":
        project.append(
            None,
            RecordKind.RECALL,
            {
                "what": project.progress(second)["pressure-hold"].attempts[0].instruments[0]["id"],
                "reason": "Dropped",
            },
            endorser=project.unlock(PASSPHRASE),
        )
    meet(stick, project, other)
    with Project(other.folder) as restarted:
        assert sync_report.pending(other) == sync_report.pending(restarted)
    assert "A02" in told(other)


def test_two_edits_of_one_figure_are_shown_side_by_side(project, other, rack, stick):
    edits.edit(project, [edits.Edit(rack, {"lifter_kg": "1500"})])
    edits.edit(other, [edits.Edit(rack, {"lifter_kg": "1800"})])
    meet(stick, project, other)
    (trouble,) = sync_report.pending(other).troubles
    assert (trouble.state, "1500" in trouble.why, "1800" in trouble.why) == ("conflict", True, True)


def test_wrong_clocks_are_flagged_and_right_ones_are_not(project, other, rack, stick):
    do(project, rack, "identify")
    meet(stick, project, other)
    assert sync_report.pending(project).clocks == sync_report.pending(other).clocks == []
    for hours, words in (
        (-3.5, "this laptop is 3 h or more ahead of that of Deputy"),
        (100, "is 4 days or more ahead"),
    ):
        other.clock = WrongClock(hours=hours)
        attempts.fail(other, rack, "identify", "Torn")
        for laptop in (other, project):
            syncing.sync(laptop, stick)
        assert words in told(project)


def test_the_board_orders_racks_and_lists_what_needs_someone(project, other, rack, stick):
    held, leaking, idle = (
        add_rack(project, name, trunks=1, wave=w) for name, w in (("B1", "2"), ("B2", "2"), ("B3", "10"))
    )
    for one in (held, leaking):
        advance(project, one, until="pressure-hold")
    attempts.start(project, held, "pressure-hold")
    attempts.record(project, leaking, "pressure-hold", hold_entry())
    meet(stick, project, other)
    attempts.report_leak(other, leaking)
    seen = board.board(other)
    assert [(r.name, board.phase_of(r), r.person) for r in seen.racks[2:]] == [
        ("B3", "Not begun", "Technician"),
        ("A01", "Not begun", "Technician"),
    ]
    assert list(seen.waves) == ["2", "10", ""]
    assert seen.attention() == {
        "Open fails": ["B2"],
        "Running": ["B1"],
        "Left pressurised": ["B2"],
        "Records missing": [],
    }
    by_id = {one.id: one for one in seen.racks}
    assert [board.standing(by_id[one]) for one in (held, leaking, idle)] == [
        "pressure-hold running",
        "pressure-hold failed",
        "identify",
    ]
    assert by_id[leaking].person == "Deputy"
    assert [laptop.latest for laptop in seen.laptops] == [
        laptop.history(leaking).records[-1].when for laptop in (project, other)
    ]


def test_one_trace_passing_two_trunks_is_reported_and_cannot_be_signed(project, other, stick):
    racks = [add_rack(project, name, trunks=1, fibres=2) for name in ("B1", "B2")]
    for one in racks:
        advance(project, one, until="otdr")
    meet(stick, project, other)
    now = int(project.clock.now().timestamp()) + 1
    for laptop, one in zip((project, other), racks, strict=True):
        traces = [
            ArchiveFile(
                f"{laptop.plan(one).name}-T01_F{n:02}.sor",
                write_sor(cable_id="", fibre_id="", seed=n, serial="T1", acquired_unix=now),
            )
            for n in (1, 2)
        ]
        import_results(laptop, one, "otdr", traces)
        advance(laptop, one, until="sign-moved")
    meet(stick, project, other)
    words = "is already the evidence for B1-T01 on B1"
    assert words in told(project)
    assert words in " ".join(verify_project(project).problems)
    with pytest.raises(Refused, match=words):
        do(project, racks[1], "sign-moved")
