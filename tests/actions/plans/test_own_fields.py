"""The user's own fields, from a file's spare columns to the as-built pack."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from fieldkit.actions.plans import editing, edits, importing
from fieldkit.actions.plans.importing import Request
from fieldkit.readers.plans.mapping import ColumnMap
from fieldkit.readers.tables import read_sheets
from fieldkit.rules.model.own_fields import MAX_COLUMNS, MAX_VALUE
from fieldkit.rules.records.ids import code
from fieldkit.rules.records.kinds import RecordKind
from tests.plan_files import revised, said, write
from tests.support import add_rack, advance, carry, second_laptop, state
from tests.tui.driver import drive

FILES = {
    "racks": "rack,type,Asset Tag,Feed\nA01,nvl72,=R-1,A+B\nA02,nvl72,,\n",
    "devices": "device,rack,Comments\ngpu-01,A01,[b]Loud fan\n",
    "cables": "label,kind,from_rack,from_port,to_rack,to_port,Colour\nT1,fibre,A01,1,A02,1,aqua\n",
}
KEPT = [
    ("rack", "A01", "Asset Tag", "=R-1"),
    ("rack", "A01", "Feed", "A+B"),
    ("device", "gpu-01", "Comments", "[b]Loud fan"),
    ("cable", "T1", "Colour", "aqua"),
]


@pytest.fixture
def load(project, tmp_path):
    def run(into=project, replace=False, maps=None, **texts):
        request = Request(tuple(write(tmp_path, **texts)), (ColumnMap(maps or {}),), replace=replace)
        preview = importing.preview(into, into.folder, request)
        importing.apply(into, preview)
        return preview

    return run


def fields(project, name="A01"):
    return list(project.plan(project.rack(name)).every_field())


def changes(preview):
    return [str(one) for effect in preview.effects for one in effect.differences]


def test_they_are_stored_revised_and_cleared(project, load):
    load(**FILES)
    assert (fields(project), fields(project, "A02")) == (KEPT, KEPT[-1:])
    assert not load(**FILES).effects
    revision = load(racks="rack,asset_tag,Feed\nA01,R-2,", cables=FILES["cables"].replace("aqua", "red"))
    assert changes(revision) == [
        "changed rack A01: Asset Tag =R-1 → R-2",
        *["changed cable T1: Colour aqua → red"] * 2,
    ]
    cleared = load(racks="rack,Asset Tag,Feed\nA01,R-3,", replace=True, maps={"Asset Tag": "ignore"})
    assert changes(cleared) == ["changed rack A01: Asset Tag R-2 → none", "changed rack A01: Feed A+B → none"]


def test_they_follow_what_is_placed_or_renamed_and_leave_with_what_is_removed(project, load):
    cables = "label,from_device,from_port,to_device,to_port,Colour\nT1,gpu-01,1,spine,1,aqua"
    load(cables=cables, devices="device,rack,Comments\ngpu-01,,Loud")
    load(devices="device,rack\ngpu-01,A01")
    rack = project.rack("A01")
    editing.put_device(project, rack, "gpu-01", {"name": "gpu-02"})
    assert fields(project) == [("device", "gpu-02", "Comments", "Loud"), KEPT[-1]]
    edits.remove_rack(project, rack)
    assert not project.plan(rack).own_fields and not project.plan("unplaced").own_fields


def test_two_laptops_merge_them_and_a_disagreement_blocks_nothing(project, load, tmp_path):
    load(**FILES)
    other = second_laptop(project, tmp_path / "other")
    load(racks="rack,Feed,Crew\nA01,A,North")
    load(into=other, racks="rack,Feed,Truck\nA01,B,7")
    carry(other, project)
    plan = project.plan(project.rack("A01"))
    assert plan.fields_of() == {"Asset Tag": "=R-1", "Feed": "A | B", "Crew": "North", "Truck": "7"}
    assert not plan.conflicts
    assert changes(load(racks="rack,Feed\nA01,A")) == ["changed rack A01: Feed A | B → A"]


def test_a_rack_signed_under_release_0_1_stays_signed(cli, tmp_path):
    frozen = Path(__file__).parents[2] / "frozen" / "0.1"
    shutil.unpack_archive(frozen / "project.zip", tmp_path / "project")
    data = ("--data", tmp_path / "project")
    cable = cli(*data, "rack", "show", "A03", "--json").json["cables"][0]
    ends = [f"{side}_{part}" for side in ("from", "to") for part in ("rack", "unit", "device", "port")]
    row = ",".join(cable.get(name, "") for name in ends)
    paths = write(tmp_path, racks="rack,Asset Tag\nA03,R-1", cables=f"{','.join(ends)},Colour\n{row},aqua")
    before = cli(*data, "status", "A03", "--json").json["steps"]
    result = cli(*data, "import", *paths, "--json").json
    assert (len(result["changes"]), result["reopens"], result["needs_supervisor"]) == (2, [], False)
    assert cli(*data, "status", "A03", "--json").json["steps"] == before
    assert cli(*data, "report", "A03", "--out", tmp_path / "again.pdf").status == 0
    assert (tmp_path / "again.pdf").read_bytes() == (frozen / "signoff.pdf").read_bytes()


def test_a_column_that_release_0_1_did_not_read_reopens_nothing_until_it_is_mapped(project, load):
    rack = add_rack(project, weight_kg="1360", position="C4", new_position="F9")
    advance(project, rack, "dispatch")
    text = ",Source,Destination\nRack,Position,Position,Weight (kg)\nA01,C4,F9,{}"
    for _ in range(2):
        again = load(racks=text.format(1400))
        assert "read without them: Weight (kg)" in said(again.revision.warnings)
    assert state(project, rack, "check-lifter") == "passed"
    assert fields(project) == [("rack", "A01", "Weight (kg)", "1400")]
    assert (
        "check-lifter" in load(racks=text.format(1400), maps={"Weight (kg)": "weight_kg"}).effects[0].reopens
    )
    assert "changed rack A01: weight_kg 1400 → 1500" in changes(load(racks=text.format(1500)))


def test_fields_of_a_wrong_shape_are_passed_over(project):
    rack = add_rack(project)
    for wrong in (7, [7, ["rack", "a"], ["rack", "b", 1], ["rack", "c", "kept"]]):
        with project.writing():
            project.append(
                rack, RecordKind.PLAN, {"figures": {}, "cables": [], "devices": [], "fields": wrong}
            )
    assert project.plan(rack).fields_of() == {"c": "kept"} and not project.history(rack).unreadable


def test_the_import_accounts_for_every_column_and_its_limits(cli, tmp_path):
    spare = [f"Spare {number}" for number in range(MAX_COLUMNS)]
    header, cells = ",".join(spare), ",x" * MAX_COLUMNS
    (path,) = write(tmp_path, racks=f"rack,Notes,Secret,,Empty,{header}\nA01,{'n' * 2000},s,u,-{cells}")
    result = cli("import", path, "--dry-run", "--map", "Secret=ignore", "--json").json
    assert [one["column"] for one in result["columns"] if one["kept"]] == ["Notes", *spare[:-1]]
    assert {one["column"]: one["why"] for one in result["columns"] if not one["kept"]} == {
        "Secret": "mapped to ignore",
        "column 4": "no heading",
        "Spare 49": "past the limit of 50 own fields",
    }
    assert "Notes is longer than 1,000 characters" in str(result["warnings"])
    assert len(revised(path.read_text()).changes[0].own_fields["rack"]["Notes"]) == MAX_VALUE
    assert "Ignored (no heading): column 4." in cli("import", path, "--dry-run").out


def test_repeated_warnings_fold_into_one(cli, tmp_path):
    (path,) = write(tmp_path, racks="rack,type\nA01,\nA02,\nA03,\nA04,nvl72\nA05,")
    (warning,) = cli("import", path, "--dry-run", "--json").json["warnings"]
    text = "4 times: Rack A01 has no type. Give it one before work starts. Also A02, A03, A05. Rows 2-4, 6."
    assert warning == {"file": "racks.csv", "sheet": "", "row": 2, "message": text}
    assert cli("import", path, "--dry-run", "--all").out.count("has no type") == 4


def test_they_are_shown_and_exported(cli, project, load, tmp_path):
    load(**FILES)
    load(racks="rack,Position\nA02,Left", maps={"Position": "own"})
    data = ("--data", project.folder)
    shown = cli(*data, "rack", "show", "A01", "--json").json
    assert [one["fields"] for one in (shown, *shown["devices"], *shown["cables"])] == [
        {"Asset Tag": "=R-1", "Feed": "A+B"},
        {"Comments": "[b]Loud fan"},
        {"Colour": "aqua"},
    ]
    assert "Colour: aqua" in cli(*data, "rack", "show", "A01").out
    cli(*data, "rack", "export", "--out", tmp_path / "plan.xlsx")
    assert read_sheets(tmp_path / "plan.xlsx")[0].rows[0].cells[-3:] == ("Asset Tag", "Feed", "own:Position")
    assert cli(*data, "import", tmp_path / "plan.xlsx", "--replace", "--json").json["changes"] == []
    assert cli(*data, "export", "A01", "--out", tmp_path / "pack").status == 0
    rows = list(csv.reader((tmp_path / "pack/fields.csv").read_text("utf-8-sig").splitlines()))
    assert rows[1][-1] == "'=R-1" and rows[2:] == [["A01", *one] for one in KEPT[1:]]
    (sheet,) = (one for one in read_sheets(tmp_path / "pack/readings.xlsx") if one.name == "fields")
    assert [row.cells[1:] for row in sheet.rows[1:]] == KEPT
    stored = json.loads((tmp_path / "pack/readings.json").read_text("utf-8"))["racks"][0]["fields"]
    assert [tuple(one.values()) for one in stored] == KEPT


async def test_the_app_shows_them_on_a_scanned_cable_and_in_the_plan(project, load):
    load(**FILES)
    rack = project.rack("A01")
    async with drive(project) as ui:
        await ui.scan(code(rack))
        await ui.menu("Edit this rack's plan")
        await ui.see("Asset Tag: =R-1 · Feed: A+B")
        await ui.press("left")
        await ui.see("[b]Loud fan")
        await ui.press("escape")
        await ui.press("escape")
        await ui.scan(code(next(iter(project.plan(rack).cables))))
        await ui.see("Colour: aqua")
