"""A measurement is known by its samples, and serves one step of one rack."""

import re
import time

import pytest

from fieldkit.actions.steps.fibre.importing import import_results
from fieldkit.actions.work import corrections, runs
from fieldkit.common.errors import Refused
from fieldkit.instruments.simulators.sor_writer import write_sor
from fieldkit.readers.archives import ArchiveFile
from tests.actions.steps.test_log import Rack
from tests.actions.work.evidence.crew import HOLD, hold_log, loss_table, said
from tests.support import SERIAL, do, supervisor

STROKES = [f"{905 + 5 * n},{max(n - 2, 0) // 2 * 0.16:.3f}" for n in range(59)]
GAS = ["medium=nitrogen", "regulator=yes", "relief_device=yes", "exclusion_zone=yes", "ventilation=yes"]


def renumbered(rows):
    return [rows[0], *(f"{at * 5},{row.partition(',')[2]}" for at, row in enumerate(rows[1:]))]


def rounded(rows):
    return [re.sub(r"\d+\.\d{3}", lambda found: f"{float(found[0]):.2f}", row) for row in rows]


EDITS = {
    "as it was": lambda rows: rows,
    "without its last row": lambda rows: rows[:-1],
    "without a row in the middle": lambda rows: rows[:90] + rows[91:],
    "begun later, from zero": lambda rows: renumbered([rows[0], *rows[9:]]),
    "with every other row": lambda rows: [rows[0], *rows[1::2]],
    "saved with two decimals": lambda rows: rounded(rows),
    "with one value changed": lambda rows: [*rows[:50], f"{rows[50].split(',')[0]},4.611", *rows[51:]],
}


@pytest.mark.parametrize("noise", [0.002, 0])
def test_an_old_log_does_not_answer_a_leak_however_it_is_edited(crew, noise):
    crew.rack(until=HOLD)
    rows = hold_log(1, seconds=1000, noise=noise)
    assert crew.give("A01", HOLD, rows).status == 0
    assert crew("leak", "A01", "--by", "Technician").status == 1
    for name, edit in EDITS.items():
        result = crew.give("A01", HOLD, edit(rows))
        assert (name, result.status, "already served" in said(result)) == (name, 1, True)
    assert crew.give("A01", HOLD, hold_log(2, start=4.66, noise=noise)).status == 0


def test_one_racks_log_passes_no_other_however_it_is_edited(crew):
    for name in ("A01", "A02"):
        crew.rack(name, HOLD)
    rows = hold_log(1, seconds=1000)
    assert crew.give("A01", HOLD, rows).status == 0
    for name, edit in EDITS.items():
        result = crew.give("A02", HOLD, edit(rows))
        assert (name, result.status, "the evidence for A01" in said(result)) == (name, 3, True)
    assert crew.give("A02", HOLD, hold_log(2)).status == 0
    assert crew.state("A01", HOLD) == "passed"


@pytest.mark.parametrize("noise", [0.002, 0])
@pytest.mark.parametrize(
    ("begins", "between"),
    [
        (0, []),
        (4000, []),
        (905, []),
        (930, ["905,0.001", "910,0.000", "915,1.5", "920,3.0", "925,4.2"]),
        (1200, STROKES),
    ],
    ids=["from zero again", "after a pause", "straight on", "through venting and pumping", "by hand"],
)
def test_a_loggers_growing_file_passes_on_its_new_rows(crew, begins, between, noise):
    crew.rack(until=HOLD)
    leaking = hold_log(1, drop=0.3, noise=noise)
    assert crew.give("A01", HOLD, leaking).status == 1
    grown = [*leaking, *between, *hold_log(2, begins=begins, noise=noise)[1:]]
    result = crew.give("A01", HOLD, grown)
    assert (result.status, "are of an earlier test" in said(result)) == (0, True)
    crew("leak", "A01", "--by", "Technician")
    assert crew.give("A01", HOLD, grown).status != 0


def test_a_fail_among_a_growing_files_new_rows_is_recorded_before_the_pass(crew):
    crew.rack(until=HOLD)
    rows = hold_log(1, drop=0.3)
    crew.give("A01", HOLD, rows)
    rows += [*hold_log(2, drop=0.2, begins=2000)[1:], *hold_log(3, begins=4000)[1:]]
    assert [crew.give("A01", HOLD, rows).status for _ in range(2)] == [1, 0]


def test_a_logger_that_stays_on_one_loop_does_not_pass_the_next_rack(crew):
    for name in ("A01", "A02"):
        crew.rack(name, HOLD)
    rows = hold_log(1, seconds=1900)
    assert crew.give("A01", HOLD, rows[:183]).status == 0
    assert crew.give("A02", HOLD, rows).status == 3
    assert crew.give("A02", HOLD, [*rows[:183], *hold_log(2, start=4.7, begins=3000)[1:]]).status == 0


def test_a_log_that_was_too_short_passes_once_it_has_grown(crew):
    crew.rack(until=HOLD)
    rows = hold_log(1)
    assert [crew.give("A01", HOLD, some).status for some in (rows[:100], rows)] == [3, 0]


def test_a_holds_temperatures_do_not_pass_the_coolant_watch(crew):
    crew.rack(until=HOLD)
    rows = hold_log(1, celsius=True)
    assert crew.give("A01", HOLD, rows).status == 0
    crew.advance("A01", "coolant-stable")
    alone = [",".join(row.split(",")[::2]) for row in rows]
    for given in (rows, alone):
        result = crew.give("A01", "coolant-stable", given, "flow_lpm=100")
        assert (result.status, "already served" in said(result)) == (1, True)


def test_a_hold_that_failed_with_nitrogen_does_not_pass_as_water(crew):
    crew.rack(until="pressure-setup")
    crew.step("A01", "pressure-setup", *GAS)
    warming = [f"{at},{4.62 - at / 10000:.3f},{22 + at / 1000:.2f}" for at in range(0, 901, 5)]
    rows = ["seconds,bar,degC", *warming]
    assert crew.give("A01", HOLD, rows).status == 1
    assert crew.step("A01", "pressure-setup", "medium=water").status == 0
    result = crew.give("A01", HOLD, rows)
    assert (result.status, "already served" in said(result), crew.state("A01", HOLD)) == (1, True, "failed")


def test_a_hold_that_passed_as_water_is_stale_once_the_medium_reads_nitrogen(crew):
    crew.rack(until="refill")
    crew.step("A01", "pressure-setup", *GAS)
    assert crew.state("A01", HOLD) == "stale"


def test_the_first_table_does_not_answer_a_fibre_that_failed_its_retest(crew):
    crew.rack(until="otdr")
    first = loss_table(1)
    assert crew.give("A01", "otdr", first).status == 0
    assert crew.give("A01", "otdr", loss_table(2, fibres=[7], dirty=7)).status == 1
    for again in (
        first,
        rounded(first),
        first[:-1],
        [first[0], first[7]],
        [*first[:7], "A01-T01,7,0.211,0.212", *first[8:]],
    ):
        assert (crew.give("A01", "otdr", again).status, crew.state("A01", "otdr")) == (1, "failed")
    assert crew.give("A01", "otdr", loss_table(3, fibres=[7])).status == 0


def test_one_trunks_rows_do_not_pass_another(crew):
    crew.rack(until="otdr", trunks=2)
    rows = [*loss_table(1), *loss_table(1, "A01-T02")[1:]]
    crew.give("A01", "otdr", rows)
    assert crew.progress("A01")["otdr"].passed_items < 2


def traces(stamp):
    made = (write_sor(cable_id="", fibre_id="", serial=SERIAL, acquired_unix=stamp) for _ in range(2))
    return [ArchiveFile(f"A01-T01_F{n:02}.sor", trace) for n, trace in enumerate(made, 1)]


@pytest.mark.parametrize(("age_days", "remarked"), [(3400, True), (3, True), (0.5, False)])
def test_traces_from_before_the_move_pass_only_with_a_remark(crew, age_days, remarked):
    rack = crew.rack(until="otdr", fibres=2)
    (made,) = import_results(crew.project, rack, "otdr", traces(int(time.time() - age_days * 86400))).recorded
    assert (made.passed, "before the rack left" in " ".join(made.reasons)) == (True, remarked)
    assert bool(crew.exceptions("A01", "dated")) == remarked


def test_a_trace_that_is_older_than_a_fail_does_not_answer_it(crew):
    rack, now = crew.rack(until="otdr", fibres=2), int(time.time())
    dirty = write_sor(cable_id="", fibre_id="", serial=SERIAL, acquired_unix=now, losses_db=["0.9", "0.2"])
    import_results(crew.project, rack, "otdr", [ArchiveFile("A01-T01_F01.sor", dirty), traces(now)[1]])
    with pytest.raises(Refused, match="It failed"):
        import_results(crew.project, rack, "otdr", traces(now - 600)[:1])
    assert import_results(crew.project, rack, "otdr", traces(now + 60)[:1]).recorded[0].passed


def test_a_node_log_with_its_fault_edited_out_is_not_new(project):
    rack = Rack(project).to("nvlink")
    failing = rack.logs("nvlink", dead_nvlink=True)
    rack.days -= 2
    mended = rack.logs("nvlink")
    assert rack.give("nvlink", failing).verdict == "fail"
    with pytest.raises(Refused, match="already served"):
        rack.give("nvlink", {"a01-n03.log": mended["a01-n03.log"]})
    assert rack.give("nvlink").verdict == "pass"


def test_another_racks_fresh_logs_are_refused_where_the_plan_names_no_hosts(project):
    first, second = Rack(project, name="B01").to("gpus"), Rack(project, name="B02")
    runs.begin_run(project, second.id, at_receive=True)
    with pytest.raises(Refused, match="the same node as node-01 on B01"):
        second.to("gpus").give("gpus", first.logs("gpus"))
    assert second.give("gpus").verdict == "pass"


def test_reuse_that_a_sync_reveals_supersedes_the_signature_until_one_is_withdrawn(crew, second):
    for name in ("A01", "A02"):
        crew.rack(name, HOLD)
    other = second()
    assert [one.give(name, HOLD, hold_log(1)).status for one, name in ((crew, "A01"), (other, "A02"))] == [
        0,
        0,
    ]
    crew.advance("A01", "sign-moved")
    do(crew.project, crew.project.rack("A01"), "sign-moved")
    other.sync()
    assert "STALE A01 pressure-hold" in said(crew.sync())
    assert (crew.progress("A01").signature("moved"), crew.project.racks()[0].state) == (None, "stale")
    assert crew("verify").status == 1
    (mistake,) = crew.progress("A02")[HOLD].attempts
    corrections.void(
        crew.project, mistake.record.rack, mistake.id, "A01's log", supervisor=supervisor(crew.project)
    )
    assert crew.progress("A01").signature("moved")
    assert crew.give("A02", HOLD, hold_log(1)).status != 0


def test_a_leak_that_slows_down_is_no_new_test(crew):
    crew.rack(until=HOLD)
    first = hold_log(1, drop=0.3, start=4.9)
    crew.give("A01", HOLD, first)
    assert crew.give("A01", HOLD, [*first, *hold_log(2, start=4.6, begins=905)[1:]]).status == 1


@pytest.mark.parametrize(("drop", "statuses"), [(0.9, [1, 0]), (0.01, [0, 0])])
def test_a_leak_that_the_logger_saw_after_a_pass_is_recorded(crew, drop, statuses):
    crew.rack(until=HOLD)
    rows = hold_log(1)
    crew.give("A01", HOLD, rows)
    rows += [
        *hold_log(2, drop, start=4.61, begins=905)[1:],
        "1810,2.0",
        "1815,0.0",
        *hold_log(3, begins=1820)[1:],
    ]
    assert [crew.give("A01", HOLD, rows).status for _ in statuses] == statuses


@pytest.mark.parametrize("noise", [0.002, 0])
def test_a_hold_is_the_same_measurement_with_its_pumping_up_and_without(crew, noise):
    crew.rack(until=HOLD)
    held = hold_log(1, begins=1200, noise=noise)
    assert crew.give("A01", HOLD, renumbered(held)).status == 0
    crew("leak", "A01", "--by", "Technician")
    result = crew.give("A01", HOLD, [held[0], *STROKES, *held[1:], "2105,2.0", "2110,0.0"])
    assert (result.status, "already served" in said(result)) == (1, True)


def test_flat_logs_of_different_racks_are_not_taken_for_one(crew):
    given = [("A01", {"seconds": 910}), ("A02", {"seconds": 930})]
    given += [(f"B{hour}", {"dated": f"2031-05-04 {hour}:00:00"}) for hour in (10, 11)]
    for name, how in given:
        crew.rack(name, HOLD)
        assert crew.give(name, HOLD, hold_log(1, drop=0, noise=0, **how)).status == 0
    assert crew("verify").status == 0


def test_a_log_that_was_given_to_the_wrong_rack_serves_its_own_once_that_pass_is_void(crew):
    for name in ("A01", "A02"):
        crew.rack(name, HOLD)
    crew.give("A01", HOLD, hold_log(1))
    crew("void", "A01", crew.progress("A01")[HOLD].attempts[0].id, "--reason", "A02's", "--by", "Technician")
    assert [crew.give(name, HOLD, hold_log(1)).status for name in ("A02", "A01")] == [0, 3]


@pytest.mark.parametrize(
    ("title", "status"), [("Rack: A02", 1), ("# Serial number: G-1", 1), ("Rack: A01", 0)]
)
def test_a_log_whose_title_names_another_rack_or_gauge_is_refused(crew, title, status):
    crew.rack(until=HOLD)
    crew.rack("A02")
    crew("instrument", "register", "gauge", "G1", "--model", "Model", "--calibrated", "2020-01-01")
    assert crew.give("A01", HOLD, [title, *hold_log(1)]).status == status
