from fieldkit.actions.outputs import letterhead, signoff
from fieldkit.actions.verify import documents
from fieldkit.actions.work import attempts
from fieldkit.rules.records.ids import code
from fieldkit.rules.signoff.revisions import latest
from tests.support import PASSPHRASE, add_rack, advance
from tests.tui.driver import drive
from tests.writers.racks import ODD, pages
from tests.writers.zebra_mock import mock_zebra


async def test_a_supervisor_signs_at_the_step_and_saves_the_pdf(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rack = add_rack(project, trunks=1, nodes="1")
    advance(project, rack, "sign-moved")
    async with drive(project) as ui:
        await ui.open(rack, "sign-moved")
        await ui.see("WAIVER")
        await ui.press("y")
        await ui.see("Sign A01 as moved")
        await ui.fill(PASSPHRASE)
        await ui.see("Signed A01 as moved")
        await ui.menu("Save the rack's PDF")
        await ui.see("A01-moved-r1.pdf")
        await ui.press("enter")
        await ui.see("Saved moved, revision 1")
        printed = code(latest(project.progress(rack)).id)
        await ui.scan(printed)
        await ui.see("CURRENT sign-off")
        await ui.press("escape")
        attempts.report_leak(project, rack)
        await ui.scan(printed)
        await ui.see("SUPERSEDED sign-off")
    assert documents.verify_pdf(tmp_path / "A01-moved-r1.pdf").ok


async def test_only_clean_racks_are_signed_together(ready, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with drive(ready) as ui:
        await ui.menu("Letterhead")
        await ui.fill("Movers [/]")
        await ui.press("2", "1", "y")
        await ui.see("letterhead is saved")
        await ui.menu("Review and sign")
        await ui.see("Sign 1 clean")
        await ui.press("y")
        await ui.see("Passphrase")
        await ui.fill(PASSPHRASE)
        await ui.see("Signed A01")
        assert not latest(ready.progress(ready.rack(ODD)))
        await ui.press("enter")
        await ui.see("Anchored before the floor")
        await ui.menu("Export an as-built pack")
        await ui.choose("Wave 1")
        await ui.see("Put the pack in")
        await ui.press("enter")
        await ui.see("Exported 1 rack (1 signed)")
    assert letterhead.settings(ready)["paper"] == "letter"
    assert "Movers [/]" in pages(signoff.make_report(ready, ready.rack("A01")).content)[0]
    assert documents.verify_export(next(tmp_path.glob("wave-1-as-built-*"))).ok


async def test_labels_print_stop_resume_and_reprint(project):
    rack = add_rack(project, trunks=4)
    with mock_zebra() as printer:
        printer.roll = 12
        async with drive(project) as ui:
            await ui.menu("Print all labels")
            await ui.see("18 labels for Test move")
            await ui.press("u")
            await ui.choose("Printer")
            await ui.see("HOST:9100")
            await ui.fill(printer.address)
            await ui.press("1", "y")
            await ui.see(f"To {printer.address}")
            await ui.press("y")
            await ui.see("out of labels")
            printer.roll = 100
            await ui.press("escape")
            await ui.see("Resume 8")
            await ui.press("r")
            await ui.see("Printed 8")
            await ui.scan(code(next(iter(project.plan(rack).cables))))
            await ui.press("1")
            await ui.see("Printed 1 ")
    assert (len(printer.printed), printer.printed[-1]) == (21, printer.printed[2])
