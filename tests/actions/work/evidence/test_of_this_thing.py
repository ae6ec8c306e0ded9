"""Evidence is tied to the loop, cable or instrument that it is of."""

from datetime import timedelta
from decimal import Decimal

import pytest

from fieldkit.actions.instruments import gauge_venting, register
from fieldkit.actions.steps import hold
from fieldkit.actions.steps.fibre.manual import record_losses
from fieldkit.actions.work import corrections
from fieldkit.actions.workstation import Workstation
from fieldkit.common.clock import Clock
from fieldkit.common.errors import NeedsSupervisor, Refused
from fieldkit.instruments.ports import Port
from fieldkit.instruments.setups import Setup
from fieldkit.instruments.simulators import simulator
from fieldkit.rules.model.readings import InstrumentType
from tests.actions.work.evidence.crew import HOLD, hold_log, loss_table, said
from tests.faults.test_mishaps import WrongClock
from tests.support import SERIAL, do, supervisor
from tests.tui.driver import drive


@pytest.fixture
def gauge(project):
    """On a serial port, as a real one is."""
    with simulator("keller", Clock(), serial="4711") as instrument:
        enter(project, "4711")
        project.instruments.remember(
            Setup("", InstrumentType.GAUGE, "keller", "Keller", "4711", Port(instrument.port))
        )
        yield instrument


def enter(project, serial, accuracy=None, due_in=300, **more):
    today = project.clock.now().date()
    dates = today - timedelta(30), today + timedelta(due_in)
    return register.enter(project, "gauge", serial, "Model", *dates, accuracy and Decimal(accuracy), **more)


@pytest.fixture
def left_on_a01(crew, gauge):
    for name in ("A01", "A02"):
        crew.rack(name, HOLD)
    gauge.pump("4.6")
    watch = hold.begin(crew.project, crew.project.rack("A01"))
    watch.stop("Done")
    watch.result()
    list(crew.project.timed_tests.notices())


async def test_a_gauge_is_seen_vented_before_it_serves_the_next_rack(crew, gauge, left_on_a01):
    project, rack = crew.project, crew.project.rack("A02")
    with pytest.raises(Refused, match="last on A01"):
        hold.begin(project, rack)
    with pytest.raises(Refused, match="last on A01"):
        hold.begin_typed(project, rack, HOLD, "4711", "Quicker", Decimal("4.6"))
    async with drive(project) as ui:
        await ui.open(rack, HOLD)
        await ui.see("VENT THE GAUGE")
        await ui.press("y", "y")
        assert not project.timed_tests.running
        gauge.vent()
        await ui.see("Open the gauge to the loop")
        gauge.pump("4.6")
        await ui.press("y")
        await ui.until(lambda: project.timed_tests.running or ui.shows("Pressurise now?"))


def test_a_retest_of_the_same_loop_needs_no_venting(crew, gauge, left_on_a01):
    assert hold.begin(crew.project, crew.project.rack("A01")).claim.identity.serial == "4711"


def test_a_gauge_that_another_laptop_used_last_is_vented_too(crew, second):
    for name in ("A01", "A02"):
        crew.rack(name, HOLD)
    other, rack = second(), crew.project.rack("A02")
    gauge_venting.notice(crew.project, SERIAL, rack, Decimal(0))
    other.give("A01", HOLD, hold_log(1))
    other.sync()
    crew.sync()
    assert gauge_venting.last_loop(crew.project, "t-1", rack) == "A01"


def test_make_safe_takes_no_typed_zero_while_the_gauge_shows_pressure(crew, gauge, left_on_a01):
    crew.project.instruments.close()
    result = crew.step("A01", "make-safe", "locked_out=yes", "vented=0")
    assert (result.status, "reads 4.600 bar" in said(result)) == (1, True)
    assert "pressurised" in crew.progress("A01").hazards
    crew.give("A02", HOLD, hold_log(1))
    assert crew.step("A02", "make-safe", "locked_out=yes", "vented=0").status == 0
    gauge.vent()
    assert crew.step("A01", "make-safe", "locked_out=yes", "vented=0").status == 0


def test_a_typed_hold_cannot_contradict_its_own_connected_gauge(crew, gauge):
    rack = crew.rack(until=HOLD)
    with pytest.raises(Refused, match="is connected, and reads 0"):
        hold.begin_typed(crew.project, rack, HOLD, "4711", "Quicker", Decimal("4.6"))


@pytest.fixture
def linked(crew):
    for name in ("A01", "A02"):
        crew.rack(name, trunks=0)
    crew.link("A01", "A02")
    for name in ("A01", "A02"):
        crew.advance(name, "otdr")
    assert crew.give("A01", "otdr", link_table(1)).status == 0
    crew.advance("A01", "sign-moved")
    do(crew.project, crew.project.rack("A01"), "sign-moved")


def link_table(seed, dirty=None):
    return loss_table(seed, "LINK", range(1, 5), dirty)


def test_one_measurement_of_a_trunk_serves_both_its_ends(crew, linked):
    assert crew.give("A02", "otdr", link_table(1)).status == 0
    assert crew.progress("A01").signature("moved")


def test_a_trunk_that_fails_at_one_end_fails_at_both_and_one_retest_settles_it(crew, linked):
    assert crew.give("A02", "otdr", link_table(2, dirty=3)).status == 1
    assert "It failed at A02" in crew.progress("A01")["otdr"].why
    assert (crew.progress("A01").signature("moved"), crew.project.racks()[0].state) == (None, "stale")
    for name in ("A01", "A02"):
        assert crew.give(name, "otdr", link_table(1)).status != 0
    assert crew.give("A02", "otdr", link_table(3)).status == 0
    assert (crew.state("A01", "otdr"), crew.state("A01", "sign-moved")) == ("passed", "stale")
    crew.advance("A01", "quarantine")
    assert crew.progress("A01").signature("moved")
    assert crew("verify").status == 0


def void_last(crew, name):
    last = crew.progress(name)["otdr"].attempts[-1]
    corrections.void(crew.project, crew.project.rack(name), last.id, "Wrong trunk")


def test_voiding_a_trunks_retest_takes_its_copy_at_the_other_end_with_it(crew, linked):
    crew.give("A02", "otdr", link_table(2, dirty=3))
    crew.give("A02", "otdr", link_table(3))
    void_last(crew, "A02")
    assert "voided at A02" in crew.progress("A01")["otdr"].why
    # Its other fibres are not carried into a partial test.
    assert crew.give("A01", "otdr", loss_table(4, "LINK", [1])).status != 0
    assert crew.give("A02", "otdr", link_table(5)).status == 0
    assert crew.give("A01", "otdr", link_table(5)).status == 0
    crew.advance("A01", "quarantine")
    assert crew.progress("A01").signature("moved") and crew("verify").status == 0


def test_voiding_a_typed_retest_takes_its_copy_with_it(crew, linked):
    crew.give("A02", "otdr", link_table(2, dirty=3))
    progress, losses = crew.progress("A02"), dict.fromkeys(range(1, 5), "0.2 0.3")
    (link,) = progress["otdr"].cells
    record_losses(crew.project, progress.rack, "otdr", link, losses, serial=SERIAL, reason="No cable")
    assert crew.state("A01", "otdr") == "passed"
    void_last(crew, "A02")
    assert crew.state("A01", "otdr") == "stale"


def test_a_void_reaches_a_shared_result_through_a_sync_and_it_can_be_given_again(crew, linked, second):
    other = second()
    other.give("A02", "otdr", link_table(1))
    void_last(other, "A02")
    other.sync()
    assert "STALE A01 otdr LINK" in said(crew.sync())
    assert crew.give("A01", "otdr", link_table(1)).status == 0
    assert crew.state("A01", "otdr") == "passed"


@pytest.mark.parametrize("typed", [False, True])
def test_voiding_a_failed_test_takes_the_fibres_that_its_retest_kept(crew, linked, typed):
    rack, (link,) = crew.project.rack("A02"), crew.progress("A02")["otdr"].cells

    def measure(seed, fibres, dirty=None):
        rows = loss_table(seed, "LINK", fibres, dirty)
        if not typed:
            return crew.give("A02", "otdr", rows)
        losses = {int(row.split(",")[1]): " ".join(row.split(",")[2:]) for row in rows[1:]}
        return record_losses(crew.project, rack, "otdr", link, losses, serial=SERIAL, reason="No cable")

    measure(2, range(1, 5), dirty=3)
    measure(3, [3])
    assert crew.state("A01", "otdr") == crew.state("A02", "otdr") == "passed"
    fail = crew.progress("A02")["otdr"].attempts[0]
    corrections.void(crew.project, rack, fail.id, "Wrong trunk", supervisor=supervisor(crew.project))
    assert (
        "voided" in crew.progress("A02")["otdr"].why and "voided at A02" in crew.progress("A01")["otdr"].why
    )
    measure(4, [1])
    assert crew.state("A02", "otdr") == "inconclusive"
    measure(5, range(1, 5))
    assert crew.give("A01", "otdr", link_table(6)).status == 0
    crew.advance("A01", "quarantine")
    assert crew.state("A02", "otdr") == "passed" and crew("verify").status == 0


def test_voiding_a_fail_leaves_a_whole_retest_alone(crew, linked):
    crew.give("A02", "otdr", link_table(2, dirty=3))
    crew.give("A02", "otdr", link_table(3))
    fail = crew.progress("A02")["otdr"].attempts[0]
    corrections.void(
        crew.project, fail.record.rack, fail.id, "Dirty lead", supervisor=supervisor(crew.project)
    )
    assert crew.state("A01", "otdr") == crew.state("A02", "otdr") == "passed"


def test_a_void_reaches_what_another_laptop_built_on_the_result_meanwhile(crew, linked, second):
    crew.give("A02", "otdr", link_table(2))
    other = second()
    crew.sync()
    other.sync()
    assert other.give("A02", "otdr", loss_table(3, "LINK", [1])).status == 0
    void_last(crew, "A02")
    other.sync()
    crew.sync()
    assert crew.state("A02", "otdr") == "stale"


def test_a_void_leaves_the_other_ends_own_measurement_alone(crew, linked):
    crew.give("A02", "otdr", link_table(2))
    void_last(crew, "A02")
    assert crew.progress("A01").signature("moved")


def test_a_trunks_fail_reaches_its_other_end_through_a_sync(crew, linked, second):
    other = second()
    other.give("A02", "otdr", link_table(2, dirty=3))
    other.sync()
    assert "STALE A01 otdr LINK" in said(crew.sync())


@pytest.mark.parametrize(
    ("accuracy", "status", "marginal"),
    [("0.025", 0, False), ("0.026", 0, True), ("0.1", 3, False), ("0.5", 3, False)],
)
def test_a_gauge_must_be_able_to_show_the_limit(crew, accuracy, status, marginal):
    crew.rack(until=HOLD)
    enter(crew.project, "G1", accuracy)
    assert crew.give("A01", HOLD, hold_log(1), serial="G1").status == status
    assert crew.progress("A01")[HOLD].attempts[-1].marginal == marginal


def test_a_coarse_gauge_starts_no_hold_and_cannot_be_typed_finer(crew):
    rack = crew.rack(until=HOLD)
    enter(crew.project, "G1", "0.5")
    with pytest.raises(Refused, match="too coarse"):
        hold.begin_typed(crew.project, rack, HOLD, "G1", "No cable", Decimal("4.6"))
    for serial in ("G1", "G 1"):
        with pytest.raises(NeedsSupervisor, match="improve an accuracy"):
            enter(crew.project, serial, "0.01")
    assert enter(crew.project, "G1").accuracy == Decimal("0.5")


def test_a_pass_is_stale_once_its_gauge_turns_out_to_be_coarse(crew):
    crew.rack(until="refill")
    enter(crew.project, SERIAL, "0.5", due_in=10)
    assert (crew.state("A01", HOLD), crew.project.racks()[0].state) == ("stale", "stale")


@pytest.mark.parametrize("alias", ["G-1", "g 1", "G01", "S/N G1", "SNG1", "G_1."])
def test_a_recall_covers_every_spelling_of_a_serial(crew, alias):
    project = crew.project
    crew.rack(until=HOLD)
    enter(project, "G1")
    enter(project, "g.1")
    assert crew.give("A01", HOLD, hold_log(1), serial="g.1").status == 0
    assert register.recall(project, "gauge", "G1", "Dropped", supervisor=supervisor(project))[0].step == HOLD
    with pytest.raises(NeedsSupervisor, match="recalled"):
        enter(project, alias)
    enter(project, "G10")
    assert [crew.give("A01", HOLD, hold_log(2), serial=one).status for one in ("g.1", "G10")] == [1, 0]


def test_a_clock_set_back_does_not_bring_a_gauge_into_date(crew):
    crew.rack(until=HOLD)
    with Workstation(crew.project.folder, clock=WrongClock(days=400)) as later:
        corrections.note(later, crew.rack("A02"), "On another rack, with the true date")
    result = crew.give("A01", HOLD, hold_log(1))
    assert (result.status, "confirm-date" in said(result)) == (1, True)
    assert len(crew("instrument", "confirm-date", "--json").json["wrong"]) == 1
    assert crew.give("A01", HOLD, hold_log(1)).status == 0
