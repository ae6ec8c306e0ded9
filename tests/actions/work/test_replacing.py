"""Replacing a part reopens what rested on it, and no more; the old part's evidence never serves the new."""

import re
from datetime import timedelta

import pytest

from fieldkit.actions.instruments import register
from fieldkit.actions.outputs.finding import find
from fieldkit.actions.plans import editing, edits
from fieldkit.actions.steps.log.load import read_members
from fieldkit.actions.steps.log.practice import synthetic_logs
from fieldkit.actions.steps.log.record import give
from fieldkit.actions.sync.merge import merge
from fieldkit.actions.work import attempts, corrections, runs
from fieldkit.actions.work.replacing import replace_part, replaced_parts
from fieldkit.common.errors import BadInput, Refused
from fieldkit.readers.archives import ArchiveFile
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.plan import Device
from fieldkit.rules.records.ids import code
from fieldkit.rules.signoff.cable_checks import checks_at
from fieldkit.rules.signoff.review import for_review
from tests.actions.work.evidence.crew import Crew, hold_log, loss_table, said
from tests.readers.node_logs.outputs import WHEN, unmarked
from tests.support import add_rack, advance, carry, do, second_laptop, state, supervisor
from tests.tui.driver import drive

SIGNATURES = {"sign-moved", "sign-accepted"}
FABRIC = {"fabric", "optics", "nccl", "link-errors"}
AIR = {"type": "hgx-air", "nodes": "2"}


@pytest.fixture
def crew(cli, project, tmp_path):
    return Crew(cli, project, tmp_path)


def stale(project, rack):
    """The stale steps. Where only some items are, each is named: "otdr A01-T01"."""
    progress, found = project.progress(rack), set()
    for step in progress.steps.values():
        items = [item for item, cell in step.cells.items() if cell.state is State.STALE]
        whole = items and len(items) == len(step.cells)
        found |= {step.id} if whole else {f"{step.id} {progress.plan.item_name(item)}" for item in items}
    return found


def each(item, *steps):
    return {f"{step} {item}" for step in steps}


def swap(crew, part, *more, rack="A01"):
    return crew("replace", rack, part, "--by", "Technician", "--reason", "Damaged", *more)


def test_a_new_trunk_is_no_retest_of_the_old_and_its_missing_label_is_named(crew):
    rack = crew.rack(trunks=1, until="otdr")
    (trunk,) = crew.project.plan(rack).trunks
    attempts.fail(crew.project, rack, "otdr", "No light.", item=trunk)
    swap(crew, "A01-T01")
    crew.advance("A01", "otdr")
    assert crew.give("A01", "otdr", loss_table(1)).status == 0
    (fail,) = (one for one in for_review(crew.progress("A01")) if one.sort == "failed")
    assert (fail.text, fail.corrected) == ("No light. Passed after trunk A01-T01 was replaced.", True)
    assert crew.exceptions("A01", "source") == ["Replaced, and no new label was scanned: A01-T01."]


def test_a_trunk_after_signing_reopens_its_own_steps_and_the_crew_can_finish(crew):
    rack = crew.rack(trunks=2, until="quarantine")
    done = swap(crew, "a01-t01", "--serial", "S-77", "--lot", "2410", "--json")
    assert (done.status, done.json["superseded"]) == (0, ["Sign-off of A01: moved, revision 1"])
    own = each("A01-T01", "label-cables", "inspect-clean", "otdr", "trace-links", "connect-mpo")
    assert stale(crew.project, rack) == own | {"bend-radius", "fabric", "sign-moved"}
    assert crew("sign", "A01").status == 1
    assert crew.step("A01", "label-cables", "item=A01-T01").status == 0
    assert crew.step("A01", "leave-nvlink").status == 1  # the other source steps stay closed
    crew.advance("A01", "quarantine")
    assert not stale(crew.project, rack)
    assert crew.exceptions("A01", "replaced") == ["A new trunk: Damaged. In: serial S-77, lot 2410."]
    assert swap(crew, "A01-T01", "--serial", "s-77").status == 1
    assert swap(crew, "A01-T01", "--serial", "S-78").status == 0
    assert [one.old for one in replaced_parts(crew.project.history(rack))] == ["", "serial S-77, lot 2410"]
    assert crew("find", "2410", "--json").json["racks"] == []
    assert crew("find", "s 78", "--json").json["racks"] == ["A01"]
    assert crew("find", "L1", "--json").json["racks"] == ["A01"]  # the seals


def test_before_dispatch_the_source_steps_of_that_part_reopen(project):
    rack = add_rack(project, nodes="2")
    advance(project, rack, "dispatch")
    replace_part(project, rack, "A01-T01", "Crushed")
    replace_part(project, rack, "A01-W01", "Kinked")
    replace_part(project, rack, "node-02", "Dead")
    assert stale(project, rack) == {
        *each("A01-T01", "baseline-fibre", "label-cables", "disconnect-mpo"),
        *("label-cables A01-W01", "cap-couplings", "baseline-inventory node-02", "secure-load"),
    }
    with pytest.raises(Refused):
        do(project, rack, "dispatch")
    with pytest.raises(BadInput, match="A01-T01, A01-P01, A01-W01, node-01, switch-tray-1"):
        replace_part(project, rack, "door", "Dented")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "reopens", "keeps"),
    [
        ("A01-W01", {"new-seals", "torque", "pressure-hold"}, {"connect-power", "inspect-nvlink"}),
        ("A01-P01", {"connect-power"}, {"new-seals", "pressure-hold"}),
        ("node-01", {"pressure-hold", "inspect-nvlink"}, {"new-seals", "connect-power"}),
        ("switch-tray-3", {"pressure-hold", "inspect-nvlink"}, {"new-seals", "connect-power"}),
    ],
)
def test_a_wet_or_live_part_needs_make_safe_first(crew, part, reopens, keeps):
    rack = crew.rack(until="quarantine")
    refused = swap(crew, part)
    assert refused.status == 1
    assert "energised and pressurised. Do make-safe first" in said(refused)
    do(crew.project, rack, "make-safe")
    assert swap(crew, part).status == 0
    found = stale(crew.project, rack)
    assert reopens | {"pdu-on", "sign-moved"} <= found
    assert found.isdisjoint({*keeps, "level", "otdr", "connect-mpo", "drain"})
    crew.advance("A01", "quarantine")
    assert crew.progress("A01").signature("moved")


@pytest.mark.slow
def test_dry_parts_leave_the_rest_of_a_running_rack_alone(project):
    rack = add_rack(project, **AIR)
    first = next(iter(project.plan(rack).trunks))
    editing.change_cable(project, rack, first, {"from_device": "leaf"})
    editing.add_cable(project, rack, {"kind": "copper", "label": "DAC", "to_rack": "S1"})
    logs = ("gpus", "nvlink", "fabric", "stress", "firmware", "optics", "pcie", "soak", "link-errors")
    for part, reopens in (
        ("node-02", {*each("node-02", *logs), "nccl"}),
        ("leaf", {"connect-mpo A01-T01", "flow-control", *FABRIC}),
        ("A01-T02/module", {"connect-mpo A01-T02", *FABRIC}),
        ("DAC", {"label-cables DAC", "bend-radius", *FABRIC}),
    ):
        advance(project, rack)
        replace_part(project, rack, part, "Faulty")
        assert stale(project, rack) == reopens | SIGNATURES, part


@pytest.mark.slow
def test_the_old_trunks_results_serve_neither_of_its_racks(crew):
    for name in ("A01", "A02"):
        crew.rack(name)
    crew.link("A01", "A02")
    for name in ("A01", "A02"):
        crew.advance(name, "otdr")

    def link(name, step):
        progress = crew.progress(name)
        return progress[step].cells[progress.plan.items_called("LINK")[0]].state

    old = loss_table(1, "LINK", range(1, 5))
    crew.give("A01", "otdr", old)
    assert link("A01", "otdr") is State.PASSED
    assert swap(crew, "LINK", "--json", rack="A02").json["racks"] == ["A02", "A01"]
    for name in ("A02", "A01"):
        assert link(name, "inspect-clean") is State.STALE
        crew.advance(name, "otdr")
        assert "already served" in said(crew.give(name, "otdr", old))
        assert link(name, "otdr") is not State.PASSED
    for name in ("A02", "A01"):
        crew.give(name, "otdr", loss_table(2, "LINK", range(1, 5)))
        assert link(name, "otdr") is State.PASSED


@pytest.mark.slow
def test_the_old_hoses_hold_does_not_serve_the_new_one(crew):
    rack = crew.rack(until="pressure-hold")
    assert crew.give("A01", "pressure-hold", hold_log(1)).status == 0
    do(crew.project, rack, "make-safe")
    swap(crew, "A01-W01")
    crew.advance("A01", "pressure-hold")
    assert "already served" in said(crew.give("A01", "pressure-hold", hold_log(1)))
    assert crew.give("A01", "pressure-hold", hold_log(2)).status == 0


@pytest.mark.slow
def test_a_new_node_passes_on_its_own_logs_and_never_on_the_old_nodes(project):
    rack, days = add_rack(project, **AIR, gpus="2", ports="2"), iter(range(0, 99, 2))
    edits.edit(project, [edits.Edit(rack, devices={h: Device(h, "node", serial=h) for h in ("n1", "n2")})])

    def logs(step, item=None, **swaps):
        when, swaps = WHEN + timedelta(next(days)), {"node-02": swaps["new"]} if swaps else {}
        members = synthetic_logs(project.plan(rack), step, when, swaps=swaps)
        files = [ArchiveFile(one.name, unmarked(one.content.decode()).encode()) for one in members]
        return give(project, rack, step, read_members(files, "The folder"), item)

    advance(project, rack, "baseline-inventory")
    logs("baseline-inventory")
    advance(project, rack, "gpus")
    assert logs("gpus").verdict == "pass"
    assert logs("gpus", "node-02", new="B").verdict == "fail"  # a strange node, until it is recorded
    replace_part(project, rack, "n2", "No boot", serial="NEW-2")
    assert project.plan(rack).nodes["node-02"].serial == "NEW-2"
    with pytest.raises(Refused, match="node that was taken out of n2"):
        logs("gpus", "node-02")
    for step in ("gpus", "nvlink", "fabric", "stress", "firmware"):
        advance(project, rack, step)
        assert logs(step, new="B").verdict == "pass", step
    assert project.progress(rack).signature("moved")
    assert [(one.part, one.fitted) for one in find(project, "n2")] == [("n2", False)]
    serial = project.progress(rack)["gpus"].cells["node-01"].latest.serials[-1]
    assert [one.part for one in find(project, serial[1])] == [f"n1 {serial[0]}".strip()]


@pytest.mark.slow
def test_the_old_gpus_pass_in_a_new_chassis_that_shows_its_serial(project):
    rack = add_rack(project, **AIR | {"nodes": "1", "gpus": "2", "ports": "2"})

    def logs(step, day, serial=r"\g<0>"):
        members = synthetic_logs(project.plan(rack), step, WHEN + timedelta(day))
        texts = (re.sub(r"(?<=product_serial:)\w+", serial, unmarked(m.content.decode())) for m in members)
        return give(
            project, rack, step, read_members([ArchiveFile("a.log", t.encode()) for t in texts], "Logs")
        )

    advance(project, rack, "gpus")
    logs("gpus", 0)
    replace_part(project, rack, "node-01", "Dead board", serial="NEW1")
    with pytest.raises(Refused, match="taken out"):
        logs("gpus", 2)
    for day, step in enumerate(("gpus", "nvlink", "fabric", "stress"), 2):
        assert logs(step, 2 * day, "NEW1").verdict == "pass"
    assert project.progress(rack).next.id == "sign-moved"


@pytest.mark.slow
def test_a_replacement_that_waits_for_its_parents_holds_the_signature_back(crew, tmp_path):
    rack = crew.rack(until="quarantine")
    with second_laptop(crew.project, tmp_path / "other") as other:
        carry(other, crew.project)
        corrections.note(other, rack, "This one is lost on the way")
        merge(crew.project, [replace_part(other, rack, "A01-T01", "Crushed").replacement.record])
        assert "its record waits" in crew.progress("A01")["sign-moved"].why
        Crew(crew.cli, other, tmp_path).sync()
    assert "replaced the trunk A01-T01: Crushed" in said(crew.sync())


@pytest.mark.slow
def test_work_that_had_not_seen_the_replacement_goes_stale(project, tmp_path):
    rack = add_rack(project, nodes="1")
    advance(project, rack, "new-seals")
    with second_laptop(project, tmp_path / "other") as other:
        replace_part(other, rack, "A01-W01", "Kinked")
        advance(project, rack, "quarantine")
        carry(other, project)
    assert {"new-seals", "pressure-hold", "pdu-on", "sign-moved"} <= stale(project, rack)
    assert (state(project, rack, "otdr"), project.progress(rack).next.id) == ("passed", "make-safe")


@pytest.mark.slow
def test_a_part_that_left_with_the_rack_reopens_nothing_when_late_records_come(project, tmp_path):
    rack = add_rack(project, nodes="1")
    with second_laptop(project, tmp_path / "dock") as dock:
        replace_part(project, rack, "A01-W01", "Kinked")
        advance(project, rack, "receive")
        runs.begin_run(dock, rack, at_receive=True)
        advance(dock, rack, "refill")
        carry(project, dock)
        assert not stale(dock, rack)


def test_the_old_cords_scan_does_not_count_for_the_new_one(crew):
    rack = crew.rack()
    runs.begin_run(crew.project, rack, at_receive=True)
    crew.advance("A01", "connect-power")
    label = code(crew.project.plan(rack).items_called("A01-P01")[0])

    def scanned():
        progress = crew.progress("A01")
        return checks_at(progress, progress["connect-power"]).counts["scanned"]

    for _ in range(2):
        assert crew("scan", "A01", "connect-power", label, "--by", "Technician").status == 0
        assert scanned() == 1
        swap(crew, label)
        assert scanned() == 0


def test_a_recalled_lot_reopens_its_part_until_another_is_fitted(project):
    rack = add_rack(project, nodes="1")
    runs.begin_run(project, rack, at_receive=True)
    replace_part(project, rack, "A01-W01", "Kinked", lot="H-9")
    advance(project, rack, "pressure-setup")
    retests = register.recall(project, "lot", "h9", "Splits", supervisor=supervisor(project))
    assert [one.step for one in retests] == ["new-seals", "torque"]
    assert [(one.part, one.recalled) for one in find(project, "H-9")] == [("A01-W01", True)]
    with pytest.raises(Refused, match="Replace the hose A01-W01"):
        do(project, rack, "new-seals")
    with pytest.raises(Refused, match="another lot"):
        replace_part(project, rack, "A01-W01", "Recalled", lot="H9")
    replace_part(project, rack, "A01-W01", "Recalled", lot="H-10")
    assert advance(project, rack, "pressure-setup")["torque"].done


@pytest.mark.slow
def test_a_cable_re_patched_after_signing_is_announced_relabelled_and_retested(crew):
    rack = crew.rack(trunks=2, until="quarantine")
    assert "supersedes" not in said(crew("rack", "set", "A01", "wave=2"))
    changed = crew("rack", "set-cable", "A01", "A01-T01", "new_to_port=17")
    assert "supersedes the sign-off of A01 (moved)" in changed.err
    for step in ("label-cables", "inspect-clean"):
        assert crew.step("A01", step, "item=A01-T01").status == 0
    assert crew.give("A01", "otdr", loss_table(5), "item=A01-T01").status == 0
    crew.advance("A01", "quarantine")
    assert stale(crew.project, rack) == {"map-topology"}


@pytest.mark.slow
async def test_the_app_leads_from_a_leak_through_make_safe_to_the_new_hoses_label(project):
    rack = add_rack(project, nodes="1")
    advance(project, rack, "cdu-on")
    attempts.report_leak(project, rack, "the supply hose")
    async with drive(project) as ui:
        await ui.open(rack, "pressure-hold")
        await ui.press("r")
        await ui.scan(code(project.plan(rack).items_called("A01-W01")[0]))
        assert ui.shows("Make it safe, then replace A01-W01")
        await ui.fill("0")
        await ui.press("y")
        await ui.see("Replace the hose A01-W01")
        await ui.fill("", "", "H-10")
        await ui.press("y")
        await ui.see("Print new labels for A01-W01?")
        await ui.press("y")
        await ui.see("2 labels for A01")
        await ui.press("escape", "y")
        assert (ui.page.step, state(project, rack, "label-cables")) == ("new-seals", "passed")
    assert replaced_parts(project.history(rack))[0].reason == "Leak reported: the supply hose"


@pytest.mark.slow
async def test_the_app_asks_before_a_plan_change_supersedes_a_signature(project):
    rack = add_rack(project, nodes="1")
    advance(project, rack, "quarantine")
    async with drive(project) as ui:
        for key, signed in (("escape", True), ("y", False)):
            with ui.app._context():
                ui.app.launch(lambda: ui.app.act(editing.set_figures, project, rack, {"new_position": "C9"}))
            await ui.see("supersedes the sign-off of A01 (moved)")
            assert project.progress(rack).signature("moved")
            await ui.press(key)
            assert bool(project.progress(rack).signature("moved")) is signed


@pytest.mark.parametrize(
    ("part", "step", "items"), [("A01-T01", "otdr", ("A01-T01",)), ("A01-W01", "pressure-hold", ())]
)
def test_the_test_that_the_old_part_failed_is_listed_to_do_again(project, part, step, items):
    rack = add_rack(project)
    trunks = advance(project, rack, step).plan.trunks
    for item in trunks if items else [None]:  # the other trunk's fail is not this part's
        attempts.fail(project, rack, step, "Bad", item=item)
    reopened = replace_part(project, rack, part, "Damaged").reopened
    assert [one.items for one in reopened if one.step == step] == [items]
