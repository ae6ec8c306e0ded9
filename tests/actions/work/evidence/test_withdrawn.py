"""Evidence that was recalled, revoked or voided counts nowhere."""

from datetime import timedelta

import pytest

from fieldkit.actions.instruments import register
from fieldkit.actions.sync import membership
from fieldkit.actions.work import corrections
from tests.actions.work.evidence.crew import HOLD, hold_log, loss_table, said
from tests.support import SERIAL, supervisor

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


def test_voided_pictures_do_not_pass_the_trunks_other_end(crew):
    two_linked_racks(crew, SCOPE)
    (folder := crew.folder / "scope").mkdir()
    for name in ("LINK_A_PASS.jpg", "LINK_B_PASS.jpg"):
        (folder / name).write_text(name)
    assert [crew.step(name, SCOPE, f"file={folder}").status for name in ("A01", "A02")] == [0, 0]
    void(crew, *crew.progress("A02")[SCOPE].attempts)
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
