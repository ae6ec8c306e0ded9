"""A verdict is worked out here, and records that wait are not ignored."""

import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest

from fieldkit.actions.plans import edits
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.sync.merge import merge
from fieldkit.actions.work import attempts, corrections
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import Refused
from fieldkit.rules.records.kinds import RecordKind
from tests.actions.work.evidence.crew import HOLD, hold_log, loss_table, said
from tests.frozen.test_release_0_1 import FROZEN
from tests.support import PASSPHRASE, all_records, carry, do, hold_entry, level_entry, supervisor
from tests.tui.driver import drive


def claims_a_pass(laptop, rack, readings, files=(), **more):
    data = {"run": 1, "step": HOLD, "item": None, "verdict": "pass", "source": "instrument"}
    used = laptop.state.register.find("gauge", "T1").to_data(laptop.clock.now().date())
    laptop.append(
        rack,
        RecordKind.ATTEMPT,
        data | {"readings": readings, "instruments": [used]} | more,
        files=files,
        judged=True,
    )


@pytest.mark.parametrize("rules", [{}, {"rules": 2}, {"rules": 9}])
def test_another_laptops_false_pass_opens_nothing_and_does_not_verify(crew, second, rules):
    rack = crew.rack(until=HOLD)
    other = second()
    claims_a_pass(other.project, rack, hold_entry(drop="0.5").readings, **rules)
    other.advance("A01", "pdu-on")
    other.sync()
    assert "its readings do not bear that out" in said(crew.sync())
    assert (crew.state("A01", HOLD), crew.state("A01", "pdu-on")) == ("failed", "blocked")
    for result in (crew("verify"), other("verify"), crew("verify", crew.folder / "stick")):
        assert (result.status, "does not follow from its readings" in said(result)) == (1, True)
    assert crew.give("A01", HOLD, hold_log(1)).status == 0
    result = crew("verify", "--json")
    assert (result.status, len(result.json["warnings"])) == (0, 1)


def test_a_pass_that_names_no_instrument_does_not_hold(crew, second):
    rack = crew.rack(until=HOLD)
    other = second()
    claims_a_pass(other.project, rack, hold_entry().readings, instruments=[])
    carry(other.project, crew.project)
    assert crew.state("A01", HOLD) == "stale"


@contextmanager
def first_rules():
    with pytest.MonkeyPatch.context() as earlier:
        for module in ("attempts", "corrections", "signatures"):
            earlier.setattr(f"fieldkit.actions.work.{module}.RULES", 1)
        earlier.setattr("fieldkit.rules.engine.history.RULES", 1)
        earlier.setattr("fieldkit.actions.work.rereading._LOGGED", ())
        earlier.setattr("fieldkit.rules.engine.judging.judge_stored.__defaults__", (1,))
        yield


def holds_with_a_warning(crew, pdf, step):
    crew("verify", "--rebuild")
    for result in (crew("verify", pdf), crew("verify")):
        assert result.status == 0 and f"{step} passed by older rules" in result.out, result.out


def test_an_old_sign_off_holds_by_the_rules_of_its_day_with_a_warning(crew):
    rack = crew.rack(until=HOLD)
    whole_bar = {"medium": "water", "samples": [[at, "5"] for at in range(0, 901, 5)]}
    with first_rules():
        entry = attempts.Submission(
            whole_bar, "file", files=[Attachment("log.csv", b"5")], instruments=[("gauge", "T1")]
        )
        assert attempts.record(crew.project, rack, HOLD, entry).passed
        crew.advance("A01", "sign-moved")
        pdf = crew.sign("A01")
    holds_with_a_warning(crew, pdf, HOLD)


def test_an_old_sign_off_on_fibres_that_were_voided_holds_with_a_warning(crew):
    with first_rules():
        rack = crew.rack(until="otdr")
        crew.give("A01", "otdr", loss_table(1, fibres=[1]))
        crew.give("A01", "otdr", loss_table(2, fibres=range(2, 13)))
        first = crew.progress("A01")["otdr"].attempts[0]
        corrections.void(crew.project, rack, first.id, "Wrong trunk", supervisor=supervisor(crew.project))
        crew.advance("A01", "sign-moved")
        pdf = crew.sign("A01")
    holds_with_a_warning(crew, pdf, "otdr")


def test_an_old_sign_off_behind_a_voided_retest_holds_with_a_warning(crew, second):
    with first_rules():
        rack, other = crew.rack(until="level"), second().project
        do(crew.project, rack, "level")
        attempts.record(other, rack, "level", level_entry("2.01"))
        corrections.void(
            other, rack, attempts.record(other, rack, "level", level_entry("1.00")).id, "Wrong rack"
        )
        carry(other, crew.project)
        crew.advance("A01", "sign-moved")
        pdf = crew.sign("A01")
    holds_with_a_warning(crew, pdf, "level")


def test_a_log_that_the_first_release_misread_is_read_again_before_power(crew, second):
    rack = crew.rack(until=HOLD)
    other = second()
    rows = ["seconds,setpoint_bar,bar", *(f"{at},4.612,{4.612 - at / 500:.3f}" for at in range(0, 901, 5))]
    taken = {"medium": "water", "samples": [[at, "4.612"] for at in range(0, 901, 5)]}
    claims_a_pass(
        other.project, rack, taken, [Attachment("log.csv", "\n".join(rows).encode())], source="file"
    )
    other.sync()
    crew.sync()
    assert "log.csv would not today" in crew("verify", "--json").json["warnings"][0]
    with pytest.raises(Refused, match="would not today"):
        crew.advance("A01", "pdu-on")
    assert crew.give("A01", HOLD, hold_log(1)).status == 0
    crew.advance("A01", "quarantine")


@pytest.fixture
def held(crew, second):
    """A leak has arrived without the record before it."""
    rack = crew.rack(until="pdu-on")
    other = second()
    carry(other.project, crew.project)
    lost = corrections.note(other.project, rack, "In a pack that is cut off")
    attempts.report_leak(other.project, rack, "at the manifold")
    merge(crew.project, [record for record in all_records(other.project) if record.id != lost.id])
    return other


def test_a_waiting_record_blocks_safety_steps_until_its_parents_arrive(crew, held):
    for result in (crew.step("A01", "pdu-on"), crew("status", "A01"), crew.sync()):
        assert "a fail at pressure-hold: Leak reported" in said(result)
    assert "cannot count until" in crew.project.racks()[0].blocker
    assert crew("waiting", "--json").json["records"][0]["fail"]
    carry(held.project, crew.project)
    assert (crew.state("A01", HOLD), crew("waiting", "--json").json["records"]) == ("failed", [])
    assert crew("verify").status == 0


def test_a_supervisor_goes_on_without_them_but_the_leak_needs_its_retest(crew, held, monkeypatch):
    words = "waiting", "A01", "--set-aside", "--reason", "The laptop was stolen"
    with monkeypatch.context() as alone:
        alone.delenv("FIELDKIT_PASSPHRASE")
        assert crew(*words).status == 1
    assert crew(*words).status == 0
    assert "at the manifold" in crew.progress("A01")[HOLD].why
    crew.advance("A01", "quarantine")
    assert "The laptop was stolen" in crew.exceptions("A01", "deviation")[0]


async def test_the_app_shows_what_waits_and_the_way_on(crew, held):
    async with drive(crew.project) as ui:
        await ui.open(crew.project.rack("A01"), "pdu-on")
        await ui.press("d")
        await ui.see("fail at pressure-hold")
        await ui.press("x")
        await ui.fill("The laptop was stolen")
        await ui.press("y")
        await ui.see("assphrase")
        await ui.fill(PASSPHRASE)
        await ui.see("No records wait.")


def test_a_rack_that_one_laptop_removed_while_another_reported_a_leak_keeps_its_plan(crew, second):
    rack = crew.rack()
    other = second()
    edits.remove_rack(crew.project, rack)
    attempts.report_leak(other.project, rack)
    for one in (other, crew, other):
        one.sync()
    for one in (crew, other):
        assert [(rack.name, rack.type, rack.state) for rack in one.project.racks()] == [
            ("A01", "nvl72", "failed")
        ]


def version(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def test_a_first_release_database_is_backed_up_and_migrated_all_or_nothing(tmp_path):
    shutil.unpack_archive(FROZEN / "project.zip", tmp_path)
    (database,) = tmp_path.glob("*.db")

    def killed(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Workstation(tmp_path, report=killed)
    assert version(database) == 1
    with Workstation(tmp_path) as project:
        assert project.store.links.of(project.rack("A03"))
    (backup,) = set(tmp_path.glob("*.db")) - {database}
    assert (version(database), version(backup)) == (2, 1)
