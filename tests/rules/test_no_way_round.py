"""No sequence of actions on two laptops powers a liquid-cooled rack without a hold that stands."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldkit.actions import attempts, corrections, edits, register, runs
from fieldkit.actions.project import Project
from fieldkit.rules.errors import FieldkitError
from fieldkit.rules.history import History
from fieldkit.rules.ledger import parents_first
from fieldkit.rules.progress import Progress
from fieldkit.rules.record import Kind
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
            me.append(rack, Kind.ATTEMPT, data | {"source": "waiver" if key else "tick"}, endorser=key)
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
    afresh = Progress(History(rack, project.charter, parents_first(reversed(progress.history.records))))
    assert states(progress) == states(afresh)
    if progress["pdu-on"].state != "passed" or progress.plan.text("cooling") != "liquid":
        return
    assert progress["pressure-hold"].state == "passed"

    # The same from the bare records, without the rules: some real hold saw all trouble and work before it.
    records = progress.history.ledger.records
    tries = [r for r in records.values() if r.kind == "attempt" and r.data["run"] == progress.run.number]
    holds = [r for r in tries if r.data["step"] == "pressure-hold"]
    voided = {r.data["attempt"] for r in records.values() if r.kind == "void"}
    must_see = {r.id for r in holds if r.data["verdict"] != "pass"}
    must_see |= {r.id for r in tries if r.data["step"] in ("position", "new-seals", "torque")}
    powered = [ancestors(records, attempt.id) for attempt in progress["pdu-on"].cells[None].sound]
    assert any(
        (hold.data["verdict"], hold.data["source"]) == ("pass", "instrument")
        and hold.id not in voided
        and must_see <= ancestors(records, hold.data.get("start", hold.id))
        and all(hold.id in seen for seen in powered)
        for hold in holds
    )


def states(progress):
    return {
        step.id: {item: cell.state for item, cell in step.cells.items()} for step in progress.steps.values()
    }


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 1), moves, st.booleans()), min_size=6, max_size=22))
def test_pdu_on_never_stands_without_a_hold(at_the_hold, script):
    home, rack = at_the_hold
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(home, folder, dirs_exist_ok=True)
        with Project(Path(folder, "0")) as one, Project(Path(folder, "1")) as two:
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
