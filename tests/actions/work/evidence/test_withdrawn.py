"""Evidence that was recalled, revoked or voided counts nowhere."""

from datetime import timedelta

import pytest

from fieldkit.actions.instruments import register
from fieldkit.actions.plans import edits
from fieldkit.actions.sync import membership
from fieldkit.actions.work import attempts, corrections, runs
from tests.actions.work.evidence.crew import HOLD, hold_log, loss_table, said
from tests.support import SERIAL, advance, carry, do, state, supervisor

SCOPE = "inspect-clean"


def recall(crew, sort):
    register.recall(crew.project, sort, SERIAL, "It reads low", supervisor=supervisor(crew.project))


def calibrate(crew, sort, serial=SERIAL):
    today, key = crew.project.clock.now().date(), supervisor(crew.project)
    register.enter(crew.project, sort, serial, "Model", today, today + timedelta(365), supervisor=key)


def revoke(crew, other, since=None):
    key = other.project.key.public
    membership.revoke(crew.project, key, "Lost", since=since, supervisor=supervisor(crew.project))


def void(crew, attempt):
    corrections.void(crew.project, attempt.record.rack, attempt.id, "The wrong one")


def two_linked_racks(crew, until):
    for name in ("A01", "A02"):
        crew.rack(name, trunks=0)
    crew.link("A01", "A02")
    for name in ("A01", "A02"):
        crew.advance(name, until)


@pytest.mark.parametrize("serial", [SERIAL, "SPARE"])
@pytest.mark.parametrize(("step", "sort", "rows"), [(HOLD, "gauge", hold_log), ("otdr", "otdr", loss_table)])
def test_a_recalled_instruments_results_do_not_pass_again(crew, step, sort, rows, serial):
    crew.rack(until=step)
    assert crew.give("A01", step, rows(1)).status == 0
    recall(crew, sort)
    calibrate(crew, sort, serial)
    again = crew.give("A01", step, rows(1), serial=serial)
    assert again.status and "before its instrument was recalled" in said(again)
    assert crew.give("A01", step, rows(2), serial=serial).status == 0


def test_results_under_a_mistyped_serial_pass_again_once_voided(crew):
    crew.rack(until=HOLD)
    crew.give("A01", HOLD, hold_log(1))
    recall(crew, "gauge")
    calibrate(crew, "gauge", "SPARE")
    void(crew, *crew.progress("A01")[HOLD].attempts)
    assert crew.give("A01", HOLD, hold_log(1), serial="SPARE").status == 0


def test_a_recalled_otdrs_results_do_not_pass_at_the_trunks_other_end(crew):
    two_linked_racks(crew, "otdr")
    assert crew.give("A01", "otdr", loss_table(1, "LINK", range(1, 5))).status == 0
    recall(crew, "otdr")
    calibrate(crew, "otdr")
    assert "was recalled" in said(crew.give("A02", "otdr", loss_table(1, "LINK", range(1, 5))))
    assert crew.give("A02", "otdr", loss_table(2, "LINK", range(1, 5))).status == 0


def test_a_revocation_reaches_the_fibres_that_a_retest_kept(crew, second):
    crew.rack(until="otdr")
    other = second()
    other.give("A01", "otdr", loss_table(1))
    other.sync(), crew.sync()
    assert crew.give("A01", "otdr", loss_table(2, fibres=[3])).status == 0
    revoke(crew, other, crew.progress("A01")["otdr"].attempts[0].record.when)
    assert "a laptop that was revoked" in crew.progress("A01")["otdr"].why
    assert crew.give("A01", "otdr", loss_table(1)).status == 0
    assert crew.state("A01", "otdr") == "passed"


def test_a_retest_keeps_no_fibres_of_a_revoked_laptops_fail(crew, second):
    crew.rack(until="otdr")
    other = second()
    other.sync(), crew.sync()
    revoke(crew, other)
    assert other.give("A01", "otdr", loss_table(1, dirty=3)).status == 1
    other.sync(), crew.sync()
    assert "missing" in said(crew.give("A01", "otdr", loss_table(2, fibres=[3])))
    assert crew.give("A01", "otdr", loss_table(3)).status == 0


def test_a_lost_laptops_void_counts_when_it_turns_up(crew, second):
    crew.rack(until=HOLD)
    other = second()
    other.give("A01", HOLD, hold_log(1))
    other.sync(), crew.sync()
    void(other, *other.progress("A01")[HOLD].attempts)
    revoke(crew, other)
    other.sync(), crew.sync()
    assert crew.state("A01", HOLD) == "ready"


def pictures_voided_at_one_end(crew):
    two_linked_racks(crew, SCOPE)
    (folder := crew.folder / "scope").mkdir()
    for name in ("LINK_A_PASS.jpg", "LINK_B_PASS.jpg"):
        (folder / name).write_text(name)
    assert [crew.step(name, SCOPE, f"file={folder}").status for name in ("A01", "A02")] == [0, 0]
    void(crew, *crew.progress("A02")[SCOPE].attempts)
    return folder


def test_voided_pictures_do_not_pass_the_trunks_other_end(crew):
    pictures_voided_at_one_end(crew)
    assert "voided at A02" in crew.progress("A01")[SCOPE].why
    crew.advance("A01", "quarantine")
    assert crew.progress("A01").signature("moved")


def test_a_voided_tick_does_not_live_on_in_another_laptops_picture(crew, second):
    crew.rack(until="otdr")
    other = second()
    (path := crew.folder / "T01_A_PASS.jpg").write_text("A")
    assert other.step("A01", SCOPE, f"file={path}").status == 0
    void(crew, *crew.progress("A01")[SCOPE].attempts)
    other.sync(), crew.sync()
    assert crew.state("A01", SCOPE) == "stale"


def test_verify_passes_after_the_recall_of_an_otdr_that_served_both_ends(crew):
    two_linked_racks(crew, "otdr")
    for name in ("A01", "A02"):
        assert crew.give(name, "otdr", loss_table(1, "LINK", range(1, 5))).status == 0
    recall(crew, "otdr")
    result = crew("verify")
    assert result.status == 0, said(result)


@pytest.mark.parametrize(("step", "sort", "rows"), [(HOLD, "gauge", hold_log), ("otdr", "otdr", loss_table)])
def test_a_void_does_not_free_results_for_the_recalled_instrument_itself(crew, step, sort, rows):
    crew.rack(until=step)
    assert crew.give("A01", step, rows(1)).status == 0
    recall(crew, sort)
    void(crew, *crew.progress("A01")[step].attempts)  # "The gauge was recalled"
    calibrate(crew, sort)
    crew.give("A01", step, rows(1))
    assert crew.state("A01", step) != "passed"
    assert crew.give("A01", step, rows(2)).status == 0


def test_a_revocation_reaches_the_copy_at_the_trunks_other_end(crew, second):
    two_linked_racks(crew, "otdr")
    assert crew.give("A01", "otdr", loss_table(1, "LINK", range(1, 5))).status == 0
    other = second()
    assert other.give("A02", "otdr", loss_table(2, "LINK", range(1, 5), dirty=3)).status == 1
    other.sync(), crew.sync()
    assert crew.give("A02", "otdr", loss_table(3, "LINK", [3])).status == 0  # copied to A01
    revoke(crew, other, crew.progress("A02")["otdr"].attempts[0].record.when)
    assert crew.state("A02", "otdr") == "stale"
    assert crew.state("A01", "otdr") == "stale"
    for name in ("A01", "A02"):
        assert crew.give(name, "otdr", loss_table(4, "LINK", range(1, 5))).status == 0
        assert crew.state(name, "otdr") == "passed"
    assert crew("verify").status == 0


def test_a_revoked_tick_does_not_live_on_in_a_picture_of_one_end(crew, second):
    rack = crew.rack(until=SCOPE)
    other = second()
    do(other.project, rack, SCOPE)
    other.sync(), crew.sync()
    (path := crew.folder / "T01_A_PASS.jpg").write_text("A")
    assert crew.step("A01", SCOPE, f"file={path}").status == 0
    revoke(crew, other, crew.progress("A01")[SCOPE].attempts[0].record.when)
    assert crew.state("A01", SCOPE) != "passed"
    do(crew.project, rack, SCOPE)
    assert crew.state("A01", SCOPE) == "passed"


def test_kept_pictures_can_be_given_again(crew):
    rack = crew.rack(until=SCOPE)
    (folder := crew.folder / "scope").mkdir()
    for end in "AB":
        (path := folder / f"T01_{end}_PASS.jpg").write_text(end)
        crew.step("A01", SCOPE, f"file={path}")
    first = crew.progress("A01")[SCOPE].attempts[0]
    corrections.void(crew.project, rack, first.id, "Tidying", supervisor=supervisor(crew.project))
    assert crew.state("A01", SCOPE) == "stale"
    result = crew.step("A01", SCOPE, f"file={folder}")
    assert crew.state("A01", SCOPE) == "passed", said(result)


def test_pictures_voided_at_the_other_end_can_be_given_again(crew):
    folder = pictures_voided_at_one_end(crew)
    result = crew.step("A01", SCOPE, f"file={folder}")
    assert crew.state("A01", SCOPE) == "passed", said(result)


def pictures(crew, name, tag):
    (folder := crew.folder / tag).mkdir()
    for end in "AB":
        (folder / f"LINK_{end}_PASS.jpg").write_text(tag + end)
    return crew.step(name, SCOPE, f"file={folder}")


@pytest.mark.parametrize("before", ["nothing", "a void", "a fail in the last move"])
def test_late_pictures_leave_the_fibre_test_alone(crew, before):
    two_linked_racks(crew, SCOPE)
    if before == "a void":
        pictures(crew, "A02", "wrong")
        void(crew, *crew.progress("A02")[SCOPE].attempts)
    elif before != "nothing":
        (link,) = crew.progress("A02")[SCOPE].cells
        attempts.fail(crew.project, crew.project.rack("A02"), SCOPE, "Dirty", item=link)
        crew.advance("A02", "otdr")
        for name in ("A01", "A02"):
            rack = crew.project.rack(name)
            runs.begin_run(
                crew.project, rack, at_receive=True, reason="Second move", supervisor=supervisor(crew.project)
            )
            edits.edit(crew.project, [edits.Edit(rack, {"new_position": f"C-{name}", "new_site": "Hall 3"})])
    crew.advance("A01", "otdr")
    assert crew.give("A01", "otdr", loss_table(1, "LINK", range(1, 5))).status == 0
    crew.advance("A01", "bend-radius")
    assert pictures(crew, "A01", "own").status == 0
    assert not [(s.id, s.why) for s in crew.progress("A01").troubled]


def test_recalled_seals_reopen_the_step_although_another_laptop_passed_it_too(crew, project, second):
    rack, night = crew.rack(until="new-seals"), second()
    assert crew.step("A01", "new-seals", "part=EPDM", "lot=GOOD-1").status == 0
    # The night crew's laptop has not synced. It shows the step open, so they fit seals again.
    assert night.step("A01", "new-seals", "part=EPDM", "lot=BAD-2").status == 0
    carry(night.project, project)
    advance(project, rack, "pdu-on")
    assert crew("instrument", "recall", "lot", "BAD-2", "--reason", "Wrong compound").status == 0
    assert (state(project, rack, "new-seals"), state(project, rack, "pdu-on")) == ("stale", "blocked")
    assert advance(project, rack, "quarantine").signature("moved")  # the way on
    assert crew("verify").status == 0


def enter(project, days_ago):
    day = project.clock.now().date() - timedelta(days_ago)
    register.enter(project, "gauge", "G7", "Keller", day, day + timedelta(365))


@pytest.mark.parametrize("how", ["corrected here", "entered on another laptop"])
def test_a_hold_by_an_overdue_gauge_reopens(crew, project, second, how):
    rack, office = crew.rack(until=HOLD), second().project
    enter(project, 100)  # the year is mistyped
    assert crew.give("A01", HOLD, hold_log(1), serial="G7").status == 0
    assert advance(project, rack, "quarantine").signature("moved")
    enter(project if how == "corrected here" else office, 465)  # as on its certificate
    carry(office, project)
    assert "was due for calibration" in register.unusable(project, project.state.register.find("gauge", "G7"))
    assert [state(project, rack, step) for step in (HOLD, "sign-moved")] == ["stale"] * 2
    assert crew("verify").status == 0
    enter(project, 100)  # if the first entry was right after all
    assert state(project, rack, "sign-moved") == "passed"


def test_a_later_calibration_with_a_shorter_term_leaves_a_pass_alone(crew, project):
    crew.rack(until=HOLD)
    enter(project, 100)
    assert crew.give("A01", HOLD, hold_log(1), serial="G7").status == 0
    today = project.clock.now().date()
    register.enter(project, "gauge", "G7", "Keller", today, today + timedelta(90))
    assert project.state.register.in_date("gauge:g7", today - timedelta(50))
    assert crew.state("A01", HOLD) == "passed"


LINK_ROWS = loss_table(1, "LINK", range(1, 5))


def recalled_and_voided_at_one_end(crew):
    for name in ("A01", "A02"):
        crew.rack(name, trunks=0)
    crew.link("A01", "A02")
    crew.advance("A01", "otdr")
    assert crew.give("A01", "otdr", LINK_ROWS).status == 0
    recall(crew, "otdr")
    void(crew, *crew.progress("A01")["otdr"].attempts)
    calibrate(crew, "otdr")
    crew.advance("A02", "otdr")


def test_a_void_does_not_free_a_recalled_otdrs_results_for_the_other_end(crew):
    recalled_and_voided_at_one_end(crew)
    crew.give("A02", "otdr", LINK_ROWS)
    assert crew.state("A02", "otdr") != "passed"
    assert crew.give("A02", "otdr", loss_table(2, "LINK", range(1, 5))).status == 0
    assert crew("verify").status == 0


def test_the_other_end_can_name_the_right_otdr(crew):
    recalled_and_voided_at_one_end(crew)
    calibrate(crew, "otdr", "T2")
    assert crew.give("A02", "otdr", LINK_ROWS, serial="T2").status == 0
