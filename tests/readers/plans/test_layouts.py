"""Cutsheets, bands above the header, and other layouts as planners write them."""

from io import BytesIO
from pathlib import Path

import pytest
from xlsxwriter import Workbook

from fieldkit.readers.plans.mapping import ColumnMap
from fieldkit.rules.model.plan import End
from tests.plan_files import cables_of, figures_of, revised, said

CASES = Path(__file__).parents[2] / "cases"
MOVED = {
    "name": "A01",
    "type": "nvl72",
    "site": "H1",
    "position": "C4",
    "new_site": "H2",
    "new_position": "F9",
}


def both_forms(*rows):
    """A workbook, and the CSV saved from it. `<` joins the cell to its left, and `^` the one above."""
    grid = [row.split(",") for row in rows]
    with Workbook(file := BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for top, cells in enumerate(grid):
            for left, cell in enumerate(cells):
                right = next(at for at, one in enumerate([*cells, ""]) if at > left and one != "<") - 1
                bottom = top + (grid[top + 1 : top + 2] != [] and grid[top + 1][left : left + 1] == ["^"])
                if cell not in "<^" and (bottom, right) != (top, left):
                    sheet.merge_range(top, left, bottom, right, cell)
                elif cell not in "<^":
                    sheet.write_string(top, left, cell)
    return file.getvalue(), "\r\n".join(rows).replace("<", "").replace("^", "")


def own_of(revision):
    return [fields for change in revision.changes[:1] for fields in change.own_fields.values()]


def test_a_cutsheet_gives_racks_units_devices_and_media():
    found = revised((CASES / "cutsheet-loc-cab-ru.csv").read_text())
    first, _, last = cables_of(found)
    assert list(figures_of(found)) == ["dh4:031", "dh4:040"] and not found.errors
    assert (first.a, first.b) == (
        End("dh4:031", "12", "leaf-01", "swp1"),
        End("dh4:040", "20", "spine-01", "swp9"),
    )
    assert (first.label, first.medium, first.fibres, first.wavelengths_nm) == ("", "MPO8-SMF", 8, (1310,))
    assert last.kind == "copper" and own_of(found)[0]["A-OPTIC"] == "OSFP-DR4"


@pytest.mark.parametrize(
    ("heading", "cell", "rack", "unit"),
    [
        ("{} Side Location:Cabinet:Unit", "dh4:031:12", "dh4:031", "12"),
        ("{} Hall/Rack/U", "dh4/031/12", "dh4:031", "12"),
        ("Room.Rack.RU {}", "dh4.031.12", "dh4:031", "12"),
        ("{}-Rack:U", "R-31:12", "R-31", "12"),
        ("{}_loc_cab_ru", "dh-4:0-31", "dh-4:0-31", ""),
        ("{} DC:Hall:Cab:RU", "ams:dh4:031:12", "dh4:031", "12"),
    ],
)
def test_a_combined_location_is_split(heading, cell, rack, unit):
    found = revised(
        f"{heading.format('A')},A Port,{heading.format('Z')},Z Port,Cable\n{cell},1,{cell},2,TRUNK-7"
    )
    (cable,) = cables_of(found)
    assert (cable.a, cable.label) == (End(rack, unit, "", "1"), "TRUNK-7")


def test_a_combined_location_finds_the_listed_rack_of_its_own_room_only():
    cutsheet = "A-LOC:CAB:RU,A-PORT,Z-LOC:CAB:RU,Z-PORT\ndh4:031:12,1,dh5:031:2,2\ndh4,1,dh5:031:2,3"
    found = revised("rack,room,type\n031,dh4,nvl72", cutsheet)
    assert [(cable.a.rack, cable.b.rack) for cable in cables_of(found)] == [("031", "dh5:031")]
    assert "row 3: A-LOC:CAB:RU: 'dh4' is not written as room:rack:unit" in said(found.errors)


@pytest.mark.parametrize(
    "header",
    [
        "termination_a_device,termination_a_name,termination_b_device,termination_b_name",
        "termination_a__device__name,termination_a__name,termination_b__device__name,termination_b__name",
        "Termination A Parent,Termination A,Termination B Parent,Termination B",
        "A Termination Device,A Terminations,B Termination Device,B Terminations",
        "device_a_name,interface_a_name,device_z_name,interface_z_name",
        "Local Device,Local Port,Peer Device,Peer Port",
        "A-SIDE-DNS-NAME,A-PORT,Z-SIDE-DNS-NAME,Z-PORT",
    ],
)
def test_spellings_of_a_cables_ends(header):
    (cable,) = cables_of(revised(f"{header}\nleaf,swp1,gpu,ib0"))
    assert (cable.a, cable.b) == (End("", "", "leaf", "swp1"), End("", "", "gpu", "ib0"))


def test_only_uuids_are_called_uuids():
    text = (CASES / "old-netbox-called-nautobot.csv").read_text()
    assert "database IDs" in said(revised(text).errors)
    assert "UUIDs" in said(revised(text.replace("411", "0f8fad5b-d9cb-469f-a165-70867728950e")).errors)


BANDS = ["Source,Destination", "From,To", "A end,B end", "Old,New", "Current location,New location"]


@pytest.mark.parametrize("bands", [*BANDS, "Source (Hall 1),Destination (Hall 2)", "Moving from,Moving to"])
def test_bands_over_a_rack_list(bands):
    old, new = bands.split(",")
    for content in both_forms(
        "Move plan,<,<,<,<,<,<,<",
        f"Rack,Type,{old},<,{new},<,Weight (lb),Asset Tag",
        "^,^,Room,Position,Room,Position,^,^",
        "A01,nvl72,H1,C4,H2,F9,1000,T-1",
    ):
        found = revised(content)
        assert figures_of(found)["A01"].pop("weight_kg").startswith("453.")
        assert (figures_of(found), own_of(found)) == ({"A01": MOVED}, [{"Asset Tag": "T-1"}])


@pytest.mark.parametrize(
    "rows",
    [
        ("Source,<,<,Destination,<", "Rack,Room,Tile,Room,Rack,Type", "A01,H1,C4,H2,F9,nvl72"),
        (",,Source,<,Destination,<", "Rack ID,Type,Room,Rack,Room,Rack", "A01,nvl72,H1,C4,H2,F9"),
        (",,Old,<,New,<", "Rack,Type,Room,Location,Room,Location", "A01,nvl72,H1,C4,H2,F9"),
        ("Rack,Type,Old room,Old location,New room,New location", "A01,nvl72,H1,C4,H2,F9"),
        ("Rack,Type,From location,From room,To location,To room", "A01,nvl72,C4,H1,F9,H2"),
        (
            ",,Source,<,Destination,<",
            "Rack,Type,Room,Grid,Room,Grid,Crew,Truck,Dock,Badge,Escort,Ticket,Slot ref",
            "A01,nvl72,H1,C4,H2,F9",
        ),
    ],
)
def test_ways_to_write_a_move(rows):
    for content in both_forms(*rows):
        assert figures_of(revised(content)) == {"A01": MOVED}


def test_a_value_that_may_be_under_destination_is_settled_by_the_merge_or_flagged():
    rows = ("Rack,Tile,Tile,Volts", "A01,C4,F9,415")
    inside, saved = both_forms(",Source,Destination,<", *rows)
    assert figures_of(revised(inside))["A01"]["new_volts"] == "415"
    assert figures_of(revised(saved))["A01"]["volts"] == "415"
    assert "If it does, map it to new_volts" in said(revised(saved).warnings)
    mapped = revised(saved, maps=[ColumnMap({"Volts": "new_volts"})])
    assert figures_of(mapped)["A01"]["new_volts"] == "415" and "reaches" not in said(mapped.warnings)
    after, _ = both_forms(",Source,Destination,<", "Rack,Tile,Tile,Room,Volts", "A01,C4,F9,H2,415")
    assert figures_of(revised(after))["A01"]["volts"] == "415" and "reaches" not in said(
        revised(after).warnings
    )


@pytest.mark.parametrize("bands", [*BANDS[:3], "A-End (server),Z-End (switch)"])
def test_bands_over_a_cable_schedule(bands):
    a, b = bands.split(",")
    for content in both_forms(
        f"Cable ID,{b},<,<,<,{a},<,<,<",
        "^,Rack,Device,Port,Optic,Rack,Device,Port,Optic,Type,Length (m),Colour",
        "T1,S1,spine,7,DR4,A01,gpu,1,SR4,OM4,30,aqua",
    ):
        (cable,) = cables_of(found := revised(content))
        assert (cable.a, cable.b) == (End("A01", "", "gpu", "1"), End("S1", "", "spine", "7"))
        assert (cable.label, cable.medium, cable.length_m) == ("T1", "OM4", 30)
        assert own_of(found) == [{f"{b} Optic": "DR4", f"{a} Optic": "SR4", "Colour": "aqua"}]


@pytest.mark.parametrize(
    "header",
    [
        (",Old,<,<,<,New,<,<,<", ",From,<,To,<,From,<,To,<", "Label" + ",Rack,Port" * 4 + ",Medium"),
        (",Old,<,<,<,New,<,<,<", "Label" + ",From rack,From port,To rack,To port" * 2 + ",Medium"),
    ],
)
def test_old_and_new_bands_over_a_cable_schedule(header):
    for content in both_forms(*header, "T1,A01,1,S1,7,A01,1,S2,9,OM4"):
        (cable,) = cables_of(revised(content))
        assert (cable.medium, str(cable.b), cable.new_a, str(cable.new_b)) == ("OM4", "S1 7", None, "S2 9")
