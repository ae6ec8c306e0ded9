"""A technician at one rack."""

import gc
import weakref

from fieldkit.actions.plans import editing
from fieldkit.actions.work import attempts
from fieldkit.common.errors import NotSaved
from fieldkit.rules.engine.history import PROGRAMME
from fieldkit.rules.records.ids import code
from fieldkit.rules.records.kinds import RecordKind
from tests.support import PASSPHRASE, add_rack, advance, carry, do, second_laptop, state
from tests.tui.driver import drive


def at(project, step, name="A01", **plan):
    rack = add_rack(project, name, **plan)
    advance(project, rack, step)
    return rack


def codes(project, rack, step):
    return [code(item) for item in project.progress(rack)[step].cells]


async def test_one_scan_opens_and_identifies_a_rack_and_another_racks_label_stops_everything(project):
    rack, other = add_rack(project), add_rack(project, "B[/]2")
    async with drive(project) as ui:
        await ui.scan(code(rack).lower())
        assert state(project, rack, "identify") == "passed"
        assert ui.page.step == "map-topology"

        await ui.scan(code(other))
        assert ui.shows("You scanned B[/]2") and ui.shows("The screen is on A01")
        await ui.press("escape", "enter", "y")
        await ui.scan(code(rack))
        assert ui.shows("You scanned B[/]2")
        assert state(project, rack, "map-topology") == "ready"

        await ui.press("o")
        assert (ui.page.rack, state(project, other, "identify")) == (other, "ready")
        await ui.press("t")
        await ui.fill("A01")
        await ui.press("y")
        assert ui.shows("that is the label of A01")


async def test_one_key_does_a_step_and_enter_never_does(project):
    rack = at(project, "release-workload")
    async with drive(project) as ui:
        await ui.open(rack)
        await ui.fill("")
        assert ui.shows("This is needed")
        await ui.fill("ckpt [b]7[/", "Owner", "", "")
        assert state(project, rack, "release-workload") == "ready"
        await ui.press("y")
        assert ui.shows("PASS Release the workload") and ui.page.step == "baseline-fibre"
        await ui.open(rack, "release-workload")
        assert ui.shows("ckpt [b]7[/") and ui.shows("Technician")


async def test_a_blocked_step_says_what_it_waits_for_and_leads_there(project):
    rack = at(project, "halt-hosts")
    async with drive(project) as ui:
        await ui.open(rack)
        await ui.press("s", "/")
        await ui.fill("pdu-off")
        assert ui.shows("BLOCKED") and ui.shows("It waits for ○ Halt the hosts")
        await ui.press("y")
        assert state(project, rack, "pdu-off") == "blocked"
        await ui.press("w", "y")
        assert state(project, rack, "halt-hosts") == "passed"


async def test_scans_tick_cables_in_any_order_and_a_stranger_is_named(project):
    rack, other = at(project, "disconnect-mpo", trunks=3), add_rack(project, "B02")
    first, second, _ = codes(project, rack, "disconnect-mpo")
    async with drive(project) as ui:
        await ui.open(rack)
        await ui.scan(second, codes(project, other, "otdr")[0], second, "a01-t01")
        assert ui.shows("2 of 3") and ui.shows("A01-T03") and not ui.shows("A01-T02")
        assert ui.shows("B02-T01 is a fibre cable of B02")
        assert len(project.progress(rack)["disconnect-mpo"].attempts) == 2
        await ui.press("y")
        assert ui.page.step == "leave-nvlink"
        sources = [attempt.source for attempt in project.progress(rack)["disconnect-mpo"].attempts]
        assert sources == ["scan", "scan", "tick"]

        await ui.press("escape")
        await ui.scan(first)
        assert ui.shows("A01-T01") and ui.shows("Unplug the MPO trunks passed")
        await ui.press("space")
        assert ui.page.rack == rack


async def test_an_answer_out_of_bounds_is_announced_then_fails_and_a_retest_passes(project):
    rack = at(project, "bend-radius")
    async with drive(project) as ui:
        await ui.open(rack)
        await ui.fill("three")
        assert ui.shows("is not a number")
        await ui.press("ctrl+u")
        await ui.fill("3", "29,9")
        assert ui.shows("This will FAIL")
        await ui.press("y")
        assert ui.shows("FAILED") and ui.shows("Dress the cables again")
        await ui.press("y", "enter")
        await ui.fill("3", "30")
        await ui.press("y")
        assert [a.verdict for a in project.progress(rack)["bend-radius"].attempts] == ["fail", "pass"]


async def test_a_typed_reason_does_not_run_into_the_next(project, tmp_path):
    rack = at(project, "anchor")
    with second_laptop(project, tmp_path / "other") as other:
        attempts.fail(project, rack, "anchor", "Cracked slab")
        attempts.fail(other, rack, "anchor", "No bolts")
        carry(other, project)
    async with drive(project) as ui:
        await ui.open(rack, "anchor")
        assert ui.shows("Cracked slab. No bolts") or ui.shows("No bolts. Cracked slab")


async def test_a_leak_on_a_live_rack_leads_through_make_safe_to_the_repair(project):
    rack = at(project, "servers-on")
    async with drive(project) as ui:
        await ui.open(rack)
        assert ui.app.dispatch.editor()  # so `l` would be typed
        await ui.press("f9")
        await ui.fill("return hose")
        await ui.press("y")
        assert ui.shows("Leak reported: return hose") and ui.shows("ENERGISED")
        assert state(project, rack, "pdu-on") == "stale"
        await ui.press("w")
        assert ui.page.step == "make-safe"
        await ui.fill("0")
        await ui.press("y")
        assert ui.page.step == "new-seals"
        await ui.fill("OR-22", "L2")
        await ui.press("y", "y")
        assert ui.page.step == "pressure-hold"
        assert (state(project, rack, "torque"), state(project, rack, "pressure-hold")) == ("passed", "failed")


async def test_a_failed_trunk_goes_back_to_cleaning_by_itself(project):
    rack = at(project, "trace-links", trunks=3)
    dirty = codes(project, rack, "otdr")[1]
    attempts.fail(project, rack, "otdr", "Dirty", item=dirty[1:])
    async with drive(project) as ui:
        await ui.open(rack, "otdr")
        assert ui.shows("A01-T02: Dirty")
        await ui.press("w")
        assert ui.shows("1 left") and ui.shows("A01-T02")
        await ui.scan(dirty)
        assert ui.page.step == "otdr"
        assert len(project.progress(rack)["inspect-clean"].attempts) == 4


async def test_a_fail_a_waiver_and_a_void(project):
    rack = at(project, "leave-nvlink")
    async with drive(project) as ui:
        await ui.open(rack)
        await ui.press("f")
        await ui.fill("Pulled out")
        await ui.press("y", "o")
        await ui.choose("Waive this step")
        await ui.fill("Maker agrees")
        await ui.press("y")
        await ui.fill("wrong")
        await ui.see("opens no supervisor's key")
        assert state(project, rack, "leave-nvlink") == "failed"
        await ui.fill(PASSPHRASE)
        await ui.see("WAIVED Leave NVLink")

        await ui.press("left", "h")
        assert ui.shows("WAIVED") and ui.shows("Pulled out")
        await ui.press("v")
        await ui.fill("Wrong rack")
        await ui.press("y")
        assert ui.shows("VOID Wrong rack")
        assert state(project, rack, "leave-nvlink") != "passed"


async def test_a_photo_and_a_deviation_pass_nothing(project, tmp_path, monkeypatch):
    rack = at(project, "halt-hosts")
    (tmp_path / "stick").mkdir()
    (tmp_path / "stick" / "dent [1].jpg").write_bytes(b"jpeg")
    monkeypatch.chdir(tmp_path)
    async with drive(project) as ui:
        await ui.open(rack)
        await ui.press("o", "2")
        await ui.fill("sti", "dent", "Left door")
        await ui.press("y", "o", "3")
        await ui.fill("PDU tripped early")
        await ui.press("y", "h")
        assert ui.shows("Left door") and ui.shows("PDU tripped early")
    photo, deviation = project.history(rack).records[-2:]
    assert (photo.files[0]["name"], deviation.kind) == ("dent [1].jpg", RecordKind.DEVIATION)
    assert state(project, rack, "halt-hosts") == "ready"


async def test_the_ways_past_a_bare_plan(project):
    rack = editing.add_rack(project, "A01", {})
    async with drive(project) as ui:
        await ui.open(rack)
        assert ui.shows("The rack has no type")
        await ui.press("e", "1", "y", "o")
        await ui.choose("Begin at receive")
        await ui.fill("Records are late")
        await ui.press("y")
        assert ui.page.step == "receive"
        await ui.open(rack, "inspect-clean")
        await ui.press("d", "y")
        await ui.fill(PASSPHRASE)
        await ui.until(lambda: state(project, rack, "otdr") == "not-applicable")


async def test_a_failed_write_shows_no_pass(project, monkeypatch):
    rack = at(project, "halt-hosts")

    def full(records):
        raise NotSaved("The disk is full.")

    monkeypatch.setattr(project.store.records, "add", full)
    async with drive(project) as ui:
        await ui.open(rack)
        await ui.press("y")
        assert ui.shows("Not saved The disk is full.") and not ui.shows("PASS")
        await ui.press("space")
        assert (ui.page.step, state(project, rack, "halt-hosts")) == ("halt-hosts", "ready")


async def test_another_laptops_pass_does_not_move_the_step_under_a_finger(project, tmp_path):
    rack = at(project, "leave-nvlink")
    with second_laptop(project, tmp_path / "second") as second:
        async with drive(project) as ui:
            await ui.open(rack)
            do(second, rack, "leave-nvlink")
            carry(second, project)
            ui.app.changed()
            await ui.see("PASSED")
            await ui.press("y")
            assert (ui.page.step, state(project, rack, "drain")) == ("leave-nvlink", "ready")


async def test_the_programme_runs_on_the_same_screen(project):
    add_rack(project)
    async with drive(project) as ui:
        await ui.press("p")
        first = ui.page.step
        assert ui.page.rack == PROGRAMME and ui.shows("READY")
        while ui.app.dispatch.editor():
            await ui.fill("20")
        await ui.press("y")
        assert state(project, PROGRAMME, first) == "passed"


async def test_a_closed_racks_records_are_let_go_without_a_garbage_collection(project):
    rack = at(project, "leave-nvlink")
    async with drive(project, size=(140, 40)) as ui:
        gc.disable()
        try:
            await ui.open(rack)
            shown = weakref.ref(project.progress(rack))
            await ui.press("escape")
            do(project, rack, "leave-nvlink")
            await ui.open(rack)
            assert shown() is None
        finally:
            gc.enable()
