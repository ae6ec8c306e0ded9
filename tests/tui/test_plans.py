from fieldkit.actions.plans import editing, importing
from fieldkit.rules.records.ids import code
from tests.plan_files import CABLES, RACKS, write
from tests.support import PASSPHRASE, add_rack, advance, state
from tests.tui.driver import drive


async def choose_file(ui, path):
    await ui.see("list")
    await ui.fill(str(path))
    await ui.see("Changes")


async def test_import_shows_a_preview_and_asks_before_leaving_bad_rows_out(project, tmp_path):
    racks, cables = write(tmp_path, racks=RACKS + "[/b],,,,,,,heavy\n[red]x,\n", cables=CABLES)
    async with drive(project) as ui:
        await ui.menu("Import a plan")
        await choose_file(ui, racks)
        await ui.see("racks.csv, row 4: weight_kg: 'heavy' is not a number")
        await ui.press("a")
        await ui.fill(str(cables))
        await ui.see("3 racks · 0 devices · 5 cables · 1 error")
        await ui.press("left")
        await ui.see("[red]x added no type")
        await ui.press("y")
        await ui.see("in spite of 1 error")
        assert not project.racks()
        await ui.press("y")
        await ui.see("Imported.")
    assert len(project.racks()) == 3 and len(project.plan(project.rack("A01")).cables) == 5


async def test_unknown_columns_are_mapped_and_the_mapping_is_saved(project, tmp_path):
    (path,) = write(tmp_path, gestelle="Gestell;Art\nA01;nvl72")
    async with drive(project) as ui:
        await ui.menu("Import a plan")
        await choose_file(ui, path)
        await ui.see("No header of a rack")
        await ui.press("c")
        await ui.choose("Racks")
        for target in ("rack", "type"):
            await ui.press("enter")
            await ui.choose(target)
        await ui.press("y")
        await ui.see("Saved.")
        await ui.see("A01 added nvl72")
    assert importing.preview(None, project.folder, importing.Request((path,))).revision.racks == 1


async def test_a_revision_shows_what_it_reopens_and_asks_for_the_supervisor(project, tmp_path):
    rack = add_rack(project)
    advance(project, rack, until="release-workload")
    (path,) = write(tmp_path, racks="rack,new_cooling_kw,operating_bar\nA01,160,2")
    async with drive(project) as ui:
        await ui.menu("Import a plan")
        await choose_file(ui, path)
        await ui.see("reopens check-destination")
        await ui.press("y")
        await ui.see("Only a supervisor can change operating pressure of A01")
        await ui.fill(PASSPHRASE)
        await ui.see("Imported.")
    assert (project.plan(rack).text("operating_bar"), state(project, rack, "check-destination")) == (
        "2",
        "stale",
    )


async def test_a_preflight_finding_leads_to_its_fix(project):
    add_rack(project, lifter_kg="1000", cdu="C1")
    async with drive(project) as ui:
        await ui.menu("Pre-flight check")
        await ui.see("rated for 1000 kg")
        await ui.press("enter")
        await ui.press("/")
        await ui.fill("lifter")
        await ui.press("e")
        await ui.fill("2000")
        await ui.press("y", "escape", "escape")
        await ui.see("Every rack fits")


async def test_cables_and_devices_are_added_changed_and_removed(project):
    rack = add_rack(project, trunks=1)
    (trunk,) = project.plan(rack).trunks
    async with drive(project) as ui:
        await ui.open(rack)
        await ui.menu("Edit this rack's plan")
        await ui.scan(code(trunk))
        await ui.press("e")
        await ui.fill("", "45")
        await ui.press("pagedown", "y")
        assert project.plan(rack).cables[trunk].new_length_m == 45
        await ui.press("a", "2")
        await ui.fill("[b]M1", "bmc", "1", "S1", "", "4", "", "")
        await ui.press("y")
        await ui.see("Added [b]M1")
        await ui.press("x", "y")
        await ui.see("Removed [b]M1")
        await ui.press("right", "a")
        await ui.fill("gpu-01", "11", "node", "", "")
        await ui.press("y")
    plan = project.plan(rack)
    assert len(plan.cables) == 5 and plan.nodes["node-01"].host == "gpu-01"


async def test_missing_figures_are_typed_at_their_steps(project, tmp_path):
    paths = write(tmp_path, racks="rack,type,cdu,weight_kg\nA01,hgx-liquid,,900\nA02,nvl72,C1,")
    importing.apply(project, importing.preview(project, project.folder, importing.Request(tuple(paths))))
    rack = project.rack("A01")
    async with drive(project) as ui:

        async def reach(step):
            advance(project, rack, until=step)
            await ui.open(rack, step)

        await reach("map-topology")
        await ui.see("The plan lists no power feed")
        await ui.press("a", "1")
        await ui.fill("T1", "tor", "1", "S1", "", "1", "30", "")
        await ui.press("y")
        await ui.press("y")
        await ui.fill("2", "2", "5", "same")
        await ui.press("y")
        assert state(project, rack, "map-topology") == "passed"

        await reach("check-destination")
        await ui.fill("415", "3", "100", "415", "3", "100", "2", "45")
        await ui.see("48.96 kW 45 kW DOES NOT FIT")
        await ui.press("y")
        assert state(project, rack, "check-destination") == "failed"
        editing.set_figures(project, rack, {"new_cooling_kw": "47"})
        await ui.press("g")
        await ui.see("48.96 kW 47 kW DOES NOT FIT")
        await ui.press("e")
        await ui.fill(*[""] * 8, "60")
        await ui.press("pagedown", "y")
        assert state(project, rack, "check-destination") == "passed"

        await reach("cdu-off")
        await ui.see("may be the one that cools A02")
        await ui.press("e")
        await ui.fill("C1")
        await ui.press("y")
        await ui.see("C1 also cools A02, still live")
        await ui.press("y")
        assert project.progress(rack)["cdu-off"].attempts[0].facts["stopped"] == "branch"

        await reach("check-lifter")
        await ui.fill("1500")
        await ui.press("y")
        assert state(project, rack, "check-lifter") == "passed"


async def test_import_shows_the_encoding_and_takes_another(project, tmp_path):
    path = tmp_path / "racks.csv"
    path.write_bytes("rack,type,site\nA01,nvl72,Łódź\n".encode("cp1250"))
    async with drive(project) as ui:
        await ui.menu("Import a plan")
        await choose_file(ui, path)
        await ui.see('read as cp1250: "Łódź"')
        await ui.press("o")
        await ui.fill("", "", "", "cp1252")
        await ui.see('read as cp1252: "£ódŸ"')
