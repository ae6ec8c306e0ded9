"""No sequence of actions on two laptops powers a liquid-cooled rack without a hold that stands."""

import shutil
import tempfile
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldkit.actions.instruments import register
from fieldkit.actions.plans import edits
from fieldkit.actions.work import attempts, corrections, runs
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import FieldkitError
from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.records.dag import parents_first
from fieldkit.rules.records.kinds import RecordKind
from tests.support import (
    SERIAL,
    add_rack,
    advance,
    carry,
    do,
    hold_entry,
    new_project,
    second_laptop,
    supervisor,
)

STEPS = (
    "position", "connect-power", "new-seals", "torque", "pressure-setup", "pressure-hold", "refill", "cdu-on",
    "coolant-stable", "pdu-on", "make-safe",
)  # fmt: skip
EDITS = (
    {"cooling": "air"}, {"cooling": "liquid"}, {"cooling": None}, {"type": "hgx-air"}, {"type": "nvl72"},
    {"operating_bar": "2"}, {"operating_bar": "3"}, {"hold_drop_bar": "1"}, {"wave": "2"},
)  # fmt: skip
steps = st.sampled_from(STEPS)
moves = st.one_of(
    st.tuples(st.sampled_from(("do", "fail", "void", "waive", "forge")), steps),
    st.tuples(st.sampled_from(("power", "power", "sync", "sync", "leak", "start")), st.none()),
    st.tuples(st.sampled_from(("hold", "finish")), st.sampled_from(("0", "0.100", "0.101"))),
    st.tuples(st.just("edit"), st.sampled_from(EDITS)),
    st.tuples(st.just("rare"), st.sampled_from(("run", "recall", "limit"))),
)


@pytest.fixture(scope="module")
def at_the_hold(tmp_path_factory):
    """Two laptops, with the fibre done and the hold next."""
    home = tmp_path_factory.mktemp("pair")
    with new_project(home / "0") as first:
        rack = add_rack(first, trunks=1, nodes="1")
        advance(first, rack, "pressure-hold")
        for step in ("inspect-clean", "otdr", "trace-links", "connect-mpo", "bend-radius", "inspect-nvlink"):
            do(first, rack, step)
        second_laptop(first, home / "1").close()
    return home, rack


def play(me, peer, rack, move, what, key):
    match move:
        case "do":
            do(me, rack, what)
        case "fail":
            attempts.fail(me, rack, what, "Trouble")
        case "void":
            for attempt in me.progress(rack)[what].attempts[-1:]:
                corrections.void(me, rack, attempt.id, "Mistake", supervisor=key)
        case "waive":
            corrections.waive(me, rack, what, "Late", supervisor=key)
        case "forge":  # a laptop that skips the actions' checks
            data = {"run": me.history(rack).run.number, "step": what, "item": None, "verdict": "pass"}
            me.append(rack, RecordKind.ATTEMPT, data | {"source": "waiver" if key else "tick"}, endorser=key)
        case "power":
            for _ in STEPS:
                following = me.progress(rack).next
                if following is None or following.id == "switches-on":
                    break
                do(me, rack, following.id)
        case "sync":
            carry(peer, me)
        case "leak":
            attempts.report_leak(me, rack)
        case "start":
            attempts.start(me, rack, "pressure-hold")
        case "finish":
            for began in attempts.open_starts(me)[:1]:
                attempts.finish(me, began, hold_entry(what))
        case "hold":
            attempts.record(me, rack, "pressure-hold", hold_entry(what))
        case "edit":
            edits.edit(me, [edits.Edit(rack, what)], supervisor=key)
        case "rare" if what == "run":
            runs.begin_run(me, rack, at_receive=True, reason="Again", supervisor=key)
        case "rare" if what == "recall":
            register.recall(me, "gauge", SERIAL, "Drifts", supervisor=key)
        case "rare":
            edits.set_rack_type(me, "nvl72", {"hold_seconds": "901"}, under_way=True, supervisor=key)


def ancestors(records, record_id):
    found, queue = set(), [record_id]
    while queue:
        fresh = set(records[queue.pop()].parents) - found
        found |= fresh
        queue += fresh
    return found


def check(project, rack):
    progress = project.progress(rack)
    afresh = RackProgress(History(rack, project.state, parents_first(reversed(progress.history.records))))
    assert states(progress) == states(afresh)
    if progress["pdu-on"].state != "passed":
        return

    # From the bare records, without the rules: some real hold saw all trouble and work before it.
    records, plan = progress.history.dag.records, progress.plan
    tries = [r for r in records.values() if r.kind == "attempt" and r.data["run"] == progress.run.number]
    holds = [r for r in tries if r.data["step"] == "pressure-hold"]
    if plan.text("cooling") == "air" and any(r.kind == "plan" and r.endorser for r in records.values()):
        verdicts = {r.data["verdict"] for r in holds}
        assert "fail" not in verdicts or "pass" in verdicts
        return
    assert progress["pressure-hold"].state == "passed"
    assert not any(r.kind == "recall" for r in records.values())
    voided = {r.data["attempt"] for r in records.values() if r.kind == "void"}
    must_see = {r.id for r in holds if r.data["verdict"] != "pass"}
    must_see |= {r.id for r in tries if r.data["step"] in ("position", "new-seals", "torque")}
    powered = [ancestors(records, attempt.id) for attempt in progress["pdu-on"].cells[None].sound]
    assert any(
        (hold.data["verdict"], hold.data["source"]) == ("pass", "instrument")
        and hold.id not in voided
        and drop_in(hold) <= plan.number("hold_drop_bar")
        and hold.data["limits"]["operating_bar"] == plan.text("operating_bar")
        and must_see <= ancestors(records, hold.data.get("start", hold.id))
        and all(hold.id in seen for seen in powered)
        for hold in holds
    )


def drop_in(hold):
    bars = [Decimal(bar) for _, bar in hold.data["readings"]["samples"]]
    return bars[0] - min(bars)


def states(progress):
    return {
        step.id: {item: cell.state for item, cell in step.cells.items()} for step in progress.steps.values()
    }


def run(at_the_hold, script):
    """Gives the state of `pdu-on` once the laptops have merged."""
    home, rack = at_the_hold
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(home, folder, dirs_exist_ok=True)
        with Workstation(Path(folder, "0")) as one, Workstation(Path(folder, "1")) as two:
            for who, (move, what), supervised in script:
                me, peer = (one, two) if who else (two, one)
                with suppress(FieldkitError):
                    play(me, peer, rack, move, what, supervisor(me) if supervised else None)
                check(me, rack)
            carry(one, two)
            carry(two, one)
            check(one, rack)
            assert states(one.progress(rack)) == states(two.progress(rack))
            assert one.summary(rack) == two.summary(rack)
            return one.progress(rack)["pdu-on"].state


def by(who, move, what=None, *, supervised=False):
    return who, (move, what), supervised


POWER = by(1, "power")
HOLD = by(1, "hold", "0")
# One for each rule that stands in the way, since chance alone seldom finds them.
WAYS_ROUND = {
    "a leak elsewhere": [POWER, by(0, "leak")],
    "a leak that is retested, under a live rack": [POWER, by(0, "leak"), by(0, "hold", "0")],
    "a hold in conflict": [HOLD, by(0, "leak"), by(1, "sync")],
    "new seals elsewhere": [POWER, by(0, "do", "new-seals"), by(0, "do", "torque")],
    "a hold begun before the leak": [by(1, "start"), by(0, "leak"), by(1, "sync"), by(1, "finish", "0")],
    "a voided hold": [POWER, by(1, "void", "pressure-hold")],
    "a voided leak": [HOLD, by(0, "leak"), by(0, "void", "pressure-hold", supervised=True), POWER],
    "a drop over the limit": [by(1, "hold", "0.101")],
    "a waiver": [by(1, "waive", "pressure-hold", supervised=True)],
    "a forged waiver": [by(1, "forge", "pressure-hold", supervised=True)],
    "a forged tick": [by(1, "forge", "pressure-hold")],
    "a technician's air cooling": [by(1, "edit", {"cooling": "air"})],
    "air cooling after a leak": [by(1, "leak"), by(1, "edit", {"cooling": "air"}, supervised=True)],
    "another pressure": [POWER, by(1, "edit", {"operating_bar": "2"}, supervised=True)],
    "a recalled gauge": [POWER, by(1, "rare", "recall", supervised=True)],
}
ONWARDS = [by(1, "do", step) for step in ("refill", "cdu-on", "coolant-stable", "pdu-on")]


def test_the_honest_way_powers_the_rack(at_the_hold):
    assert run(at_the_hold, [by(1, "hold", "0.100"), *ONWARDS]) == "passed"


@pytest.mark.parametrize("way", WAYS_ROUND)
def test_no_known_way_round_powers_it(at_the_hold, way):
    script = WAYS_ROUND[way]
    assert run(at_the_hold, script if POWER in script else [*script, *ONWARDS]) != "passed"


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.integers(0, 1), moves, st.booleans()), min_size=3, max_size=12), st.integers(0, 12)
)
def test_pdu_on_never_stands_without_a_hold(at_the_hold, script, at):
    # Some laptop always tries to power up, or most scripts would prove nothing.
    run(at_the_hold, [*script[:at], POWER, *script[at:]])
