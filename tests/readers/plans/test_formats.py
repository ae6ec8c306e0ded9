import csv
import io
import json
from decimal import Decimal

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldkit.common.errors import BadInput
from fieldkit.readers.plans import PlanFiles, read_file
from fieldkit.readers.plans.blocks import blocks
from fieldkit.readers.plans.columns import layout_of
from fieldkit.readers.plans.mapping import ColumnMap
from fieldkit.readers.plans.template import DEVICE_COLUMNS, RACK_COLUMNS
from fieldkit.readers.tables import Row, sheets
from fieldkit.rules.model.plan import End
from fieldkit.rules.plan_import.columns import CABLE_COLUMNS
from tests.plan_files import CABLES, DEVICES, RACKS, cables_of, figures_of, revised, said


def rewritten(text, separator=",", cell=str, heading=str, row=list, **options):
    header, *rows = csv.reader(io.StringIO(text))
    out = io.StringIO()
    lines = [map(heading, header), *(map(cell, one) for one in rows)]
    csv.writer(out, delimiter=separator, **options).writerows(row(list(line)) for line in lines)
    return out.getvalue()


def as_workbook(**texts):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "strings_to_numbers": True}) as book:
        for name, text in texts.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(csv.reader(io.StringIO(text))):
                sheet.write_row(at + 2, 1, row)
    return file.getvalue()


SAVED = {
    "semicolons and decimal commas": lambda t: rewritten(t, ";", cell=lambda c: c.replace(".", ",")),
    "Excel's Unicode text": lambda t: rewritten(t, "\t").encode("utf-16"),
    "Windows-1252": lambda t: rewritten(t).encode("cp1252"),
    "all quoted": lambda t: rewritten(t, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "padded": lambda t: rewritten(t, cell=" {} ".format, heading=" {} ".format),
    "capitals": lambda t: rewritten(t, heading=lambda h: h.upper().replace("_", " ")),
    "units in brackets": lambda t: rewritten(
        t, heading=lambda h: h.replace("_kg", " (kg)").replace("_m", " [m]")
    ),
    "columns reversed": lambda t: rewritten(t, row=lambda cells: cells[::-1]),
    "empty columns": lambda t: rewritten(t, row=lambda cells: ["", *cells, "", ""]),
    "title, gaps and footer": lambda t: (
        "Rack move\nSite,Hall 1,Rack,A01\n\n" + t.replace("\n", "\n,,\n") + "Total,2\n"
    ),
    "a note below": lambda t: t + "\nExported on 3 May\n",
    "fenced": lambda t: f"```\n{t}```\n",
    "header repeated": lambda t: "".join(t.splitlines(True)[0] + line for line in t.splitlines(True)[1:]),
    "workbook": lambda t: as_workbook(Sheet1=t),
}


def outcome(revision):
    assert not revision.errors, said(revision.errors)
    return revision.racks, revision.devices, revision.cables, revision.changes


CLEAN = revised(RACKS, DEVICES, CABLES)


def test_the_template_gives_what_it_says():
    assert outcome(CLEAN)[:3] == (2, 2, 5)
    assert figures_of(CLEAN)["A02"] == {
        "name": "A02", "type": "nvl72", "site": "Hall 1", "position": "A02", "cdu": "CDU-1",
        "new_site": "Zürich", "new_position": "B08", "weight_kg": "1410.5", "operating_bar": "2.5",
        "ceiling_bar": "6",
    }  # fmt: skip
    trunk = cables_of(CLEAN)[0]
    assert (trunk.a, trunk.b) == (End("A01", "", "gpu-01", "1"), End("S1", "", "spine", "1/1"))
    assert (trunk.label, trunk.kind, trunk.length_m, trunk.new_length_m) == (
        "T1",
        "fibre",
        30,
        Decimal("42.5"),
    )


@pytest.mark.parametrize("way", SAVED)
def test_the_template_reads_the_same_however_it_was_saved(way):
    assert outcome(revised(*map(SAVED[way], (RACKS, DEVICES, CABLES)))) == outcome(CLEAN)


def test_tables_may_share_a_workbook_or_a_file_in_any_order():
    book = revised(as_workbook(Cables=CABLES, Notes="Ring facilities first", Racks=RACKS, Devices=DEVICES))
    assert outcome(book) == outcome(revised(f"{CABLES}\nThe racks\n{RACKS}{DEVICES}")) == outcome(CLEAN)
    assert "sheet Notes: The sheet has no header that is known" in said(book.warnings)


@pytest.mark.parametrize("columns", [RACK_COLUMNS, DEVICE_COLUMNS, CABLE_COLUMNS])
def test_every_column_of_the_template_is_read_as_itself(columns):
    layout = layout_of(Row(1, tuple(columns)), ())
    assert (layout.targets, layout.fault) == (dict(enumerate(columns)), "")


NETBOX_RACKS = """Name,Site,Location,Status,Facility ID,Type,Height,Width,Weight,Power,Outer Width
R1,DC1,Hall 1,Active,F-1,GB200 NVL72,42U,19 inches,150 kg,16.6%,750 mm
R1,DC1,Hall 2,Active,,4-post cabinet,42U,19 inches,150 kg,0%,
R2,DC1,Hall 2,Active,F-9,,42U,19 inches,,0%,
"""
NETBOX_DEVICES = """Name,Status,Site,Location,Rack,Role,Manufacturer,Type,IP Address,Position
gpu-1,Active,DC1,Hall 1,R1 (F-1),GPU Server,Acme,X1,,10.5
leaf-1,Active,DC1,Hall 2,R2 (F-9),GPU leaf switch,Acme,S1,,40.0
,Active,DC1,Hall 2,R1,Blank,Acme,B1,,1
"""


def test_netbox_exports():
    cables = """ID,Label,Termination A,Termination B,Status,Type,Device A,Device B,Length
1,,eth0,"p2,p1",Connected,Singlemode Fiber (OS2),gpu-1 (AT-7),leaf-1,10.00 ft
2,,eth1,p3,Connected,Active Optical Cabling (AOC),gpu-1 (AT-7),leaf-1,250 cm
"""
    found = revised(NETBOX_RACKS, NETBOX_DEVICES, cables)
    assert outcome(found)[:3] == (3, 2, 2)
    # The cabinet's own weight is not the rack's, and its rails are not its width.
    first = {"name": "Hall 1 R1", "type": "nvl72", "site": "DC1 Hall 1", "width_mm": "750"}
    assert figures_of(found)["Hall 1 R1"] == first
    assert "'4-post cabinet' is no rack type" in said(found.warnings)
    devices = [(d.role, d.unit, d.model) for change in found.changes for d in change.devices.values()]
    assert devices == [("node", "10.5", "X1"), ("GPU leaf switch", "40", "S1")]
    fibre, aoc = cables_of(found)
    assert (fibre.a.rack, fibre.b.rack, fibre.wavelengths_nm) == ("Hall 1 R1", "R2", (1310,))
    assert (fibre.length_m, aoc.length_m, aoc.kind) == (Decimal("3.048"), Decimal("2.5"), "copper")
    assert "Rack R1 could be Hall 1 R1, Hall 2 R1" in said(revised(NETBOX_RACKS, "device,rack\nd,R1").errors)


def test_netbox_import_files():
    found = revised(
        "site,name,status,width,u_height,outer_depth,outer_unit,weight,weight_unit\nDC1,R1,active,19,42,48,in,90,kg",
        "role,manufacturer,device_type,status,site,name,rack,position\ncompute,Acme,X1,active,DC1,n1,R1,3",
        "side_a_device,side_a_type,side_a_name,side_b_device,side_b_power_panel,side_b_type,side_b_name,length,"
        "length_unit\nn1,dcim.powerport,in1,,Panel 4,dcim.powerfeed,F1,300,cm",
    )
    assert outcome(found)[:3] == (1, 1, 1)
    assert figures_of(found)["R1"] == {"name": "R1", "site": "DC1", "depth_mm": "1219.2"}
    (cable,) = cables_of(found)
    assert (cable.a, cable.b) == (End("R1", "", "n1", "in1"), End("", "", "Panel 4", "F1"))
    assert (cable.kind, cable.length_m) == ("power", 3)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Nome,Site,Local,Status,ID do facility,Inquilino,Função,Tipo,Altura\nR1,,,Ativo,,,,,42U", "R1"),
        (
            "\ufeffname,display,id,status__name,location__name,type,width,u_height\nR1,R1,u,A,NULL,NoObject,19,42",
            "R1",
        ),
        ("Rack\nA01", "A01"),
        ("rack,length\nRACK,Length\nA01,1200", "A01"),
    ],
)
def test_other_rack_lists(text, name):
    assert figures_of(revised(text)) == {name: {"name": name}}


@pytest.mark.parametrize(
    ("header", "table"),
    [
        ("Name,Rack,Type", "devices"),
        ("Rack,Position,Name", "devices"),
        ("Rack,Name,Type", "racks"),
        ("Rack,Name,Position,Wave", "racks"),
        ("Rack,Type,Source,Destination", "racks"),
        ("Rack,Kind,Source,Destination", "cables"),
    ],
)
def test_the_header_tells_what_a_table_lists(header, table):
    assert layout_of(Row(1, tuple(header.split(","))), ()).table == table


def test_units_in_a_row_under_the_header():
    found = revised("rack,weight,operating pressure,power_kw\n-,(lb),psi,kW\nA01,1000,50,120")
    figures = {"name": "A01", "weight_kg": "453.59237", "operating_bar": "3.447379", "power_kw": "120"}
    assert figures_of(found) == {"A01": figures}


def test_old_and_new_places_under_group_headings():
    found = revised(
        ",,Current,,New,,\nRack,Type,Site,Position,Site,Position,Weight (lb)\nA01,nvl72,H1,A1,H2,B2,1000"
    )
    figures = figures_of(found)["A01"]
    assert [figures[name] for name in ("site", "position", "new_site", "new_position")] == [
        "H1",
        "A1",
        "H2",
        "B2",
    ]


@pytest.mark.parametrize(
    ("text", "a", "b"),
    [
        (
            "A-Node Name,A-Type,A-Port,Z-Node Name,Z-Type,Z-Port\nh1,Host,1,s1,Switch,1/3",
            ",,h1,1",
            ",,s1,1/3",
        ),
        ("Rack,U,Name,HCA/Port,Rack,Name,Name,Port\nR1,3,h1,1,R2,40,s1,sw1p1", "R1,3,h1,1", "R2,40,s1,sw1p1"),
        (
            "Source,Rack,Location,Slot,,Port,Destination,Rack,Location,,Port\nh1,x1,u15L,ocp,-,1,s1,x1,u32,-,j3",
            "x1,u15L,h1,ocp/1",
            "x1,u32,s1,j3",
        ),
        (
            "Source,,,,,,Destination,,,,,,,,\nHall,Aisle,Rack,U,Tray,Port,Hall,Aisle,Rack,U,Tray,Port,"
            "Source Device,Dest Device,Length (m)\n7,B,2,02,01,1,7,B,03,08,2,4,model,model,1",
            "7B02,02,,1/1",
            "7B03,08,,2/4",
        ),
        ("Gerät B;Abschlusspunkt B;Gerät A;Abschlusspunkt A;Rack A\ns1;2;h1;1;R1", "R1,,h1,1", ",,s1,2"),
        ("设备A,本端A,设备B,对端B,机柜A\nh1,1,s1,2,R1", "R1,,h1,1", ",,s1,2"),
        ("Side A,Termination A,Side B,Termination B\nh1,1,s1,2", ",,h1,1", ",,s1,2"),
        ("rack,cable,from,to,length\nR1,T1,h1,s1,3 m", "R1,,h1,", ",,s1,"),
        ("label,kind,rack_a,rack_b\nT0,fibre,R1,R2\nFeed A,power,Rack A,Rack B", "Rack A,,,", "Rack B,,,"),
    ],
)
def test_cable_lists_of_other_tools(text, a, b):
    found = revised(text)
    assert not found.errors
    cable = cables_of(found)[-1]
    assert (cable.a, cable.b) == (End(*a.split(",")), End(*b.split(",")))


def test_records_of_several_sorts_in_one_table():
    found = revised(
        "Section,Name,Rack,Position,ADevice,APort,BDevice,BPort,PartNumber\n# The rack\nrack,R1\n"
        "device,h1,R1,3\nmodule,,,,,,,,gpu\nconnection,,,,h1,1,s1,2,acme-cat6-blue"
    )
    assert outcome(found)[:3] == (1, 1, 1)
    assert [one.origin.row for one in found.skipped] == [2, 5]
    assert cables_of(found)[0].kind == "copper"


LINK = "from_device,from_port,to_device,to_port"


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("ID,Label,Termination A,Termination B,Status,Type\n1,,a,b,Connected,CAT6", 'again with "All Data"'),
        (
            "termination_a_type,termination_a_id,termination_b_type,termination_b_id\nt,u,t,v",
            "interface export",
        ),
        ("from_device,from_port,length_m\na,1,2", "lacks the column to_device or to_rack"),
        ("rack,cable,kind\nA01,T1,fibre", "lacks the column to_device or to_rack"),
        ("foo,bar\n1,2", "No header of a rack, device or cable list"),
        ("rack,type,type\nA,nvl72,hgx-air", "both give type"),
        ("rack,type\n,nvl72", "row 2: The rack has no name"),
        ("rack,type\nunplaced,nvl72", "cannot be called"),
        ("rack,type\nA,nvl72\na,hgx-air", "row 3: Rack a is also at f.csv, row 2, with another type"),
        ("rack,procedure\nA,shuffle", "no procedure 'shuffle'"),
        ("rack;weight_kg\nA;1.360", "could be 1360 or a fraction"),
        ("rack;weight_kg\nA;1,360", "could be 1360 or a fraction"),
        ("rack,weight\nA,1360", "has no unit"),
        ("rack,power_kw\nA,120 kVA", "not in a known unit"),
        ("rack,operating_bar,type\nA,2,5,nvl72", "row 2: The row has 4 cells and the header 3"),
        ("rack,weight_kg\nA,-5", "above 0"),
        ("rack,site\nA,#REF!", "holds the error #REF!"),
        (f"rack\n{'A' * 201}", "longer than 200"),
        (f"{LINK}\na,1,,", "row 2: The cable has no destination"),
        (f"{LINK}\na,1,a,1", "Both ends"),
        (f"{LINK}\na,03-Jan,b,1", "into the date 03-Jan"),
        (f"{LINK},kind\na,1,b,1,string", "no kind of cable"),
        (f"{LINK},unused\na,1,b,1,13", "Fibre 13 is unused, but there are 12"),
        (f"{LINK},unused\na,1,b,1,1-12", "nothing would be tested"),
        (
            f"{LINK},length_m\na,1,b,1,2\nb,1,a,1,3",
            "row 3: Has the same ends as f.csv, row 2, but another length_m",
        ),
        ("from_rack,to_device,kind\nA,RPP,power\nA,RPP,power", "Give each a port or a label"),
    ],
)
def test_what_cannot_be_read_is_an_error_that_says_why(text, error):
    found = revised(text)
    assert len(found.errors) == 1 and error in said(found.errors)


def test_each_guess_is_flagged():
    warnings = said(revised(f"{LINK},Length,Kabelweg\na,1,b,1,2,x\na,1,c,1,2,x").warnings)
    for words in (
        "read as metres",
        "not read: Kabelweg",
        "taken as fibre",
        "unplaced: 2",
        "Port a 1 is used by 2",
    ):
        assert words in warnings


def test_a_mapping_reaches_unknown_repeated_and_missing_headings():
    text = "Von,Buchse,Nach,Buchse,,Rack\na,1,b,2,10,R9"
    pairs = ["von=from_device", "Buchse=from_port", "Nach=to_device", "Buchse#2=to_port", "#1=length_ft"]
    (cable,) = cables_of(revised(text, maps=[ColumnMap.typed([*pairs, "Rack=ignore"])]))
    assert (cable.a, cable.b, cable.length_m) == (
        End("", "", "a", "1"),
        End("", "", "b", "2"),
        Decimal("3.048"),
    )
    with pytest.raises(BadInput, match="not a column of the template"):
        ColumnMap.typed(["Von=whence"])


HEADINGS = [
    *LINK.split(","),
    "rack",
    "name",
    "type",
    "device",
    "Source",
    "Destination",
    "Port",
    "Section",
    "New",
]
HEADINGS += [
    "length",
    "unused",
    "weight_kg",
    "new_to_port",
    "Hall",
    "Location",
    "kind",
    "code",
    "cooling",
    "",
]
VALUES = [
    "",
    "a",
    "b",
    "1",
    "²",
    "1e99",
    "0,5",
    "u3",
    "-",
    "#",
    "rack",
    "cable",
    "fibre",
    "nvl72",
    "Total",
    '="',
]


@settings(max_examples=250)
@given(
    st.lists(st.sampled_from(HEADINGS), min_size=1, max_size=7),
    st.lists(
        st.lists(
            st.sampled_from(VALUES + HEADINGS[:9]) | st.text(st.characters(categories="LNPSZ"), max_size=3),
            max_size=7,
        ),
        max_size=5,
    ),
)
def test_every_row_of_any_table_is_accounted_for(header, rows):
    out = io.StringIO()
    csv.writer(out).writerows([["rack", "type"], [], header, *rows])
    files, (sheet,) = PlanFiles(), sheets(out.getvalue().encode(), "f.csv")
    read_file([sheet], (), files)
    revised(out.getvalue())
    if not files.unreadable:
        parts = (*files.racks, *files.devices, *files.cables, *files.skipped, *files.errors, *files.headers)
        numbers = [part.origin.row for part in parts]
        assert len(numbers) == len(set(numbers))
        headers = {row.number for block in blocks(sheet, ()) for row in block.header}
        assert {row.number for row in sheet.rows} - headers <= set(numbers)


def test_the_samples_give_the_counts_in_their_manifest(samples):
    for entry in json.loads((samples / "plans" / "manifest.json").read_text("utf-8")):
        found = revised((samples / "plans" / entry["file"]).read_bytes())
        counts = dict(zip(("racks", "devices", "cables"), outcome(found), strict=False))
        if kinds := entry.get("rows_by_kind"):
            assert list(counts.values()) == [kinds["rack"], kinds["device"], kinds["connection"]]
        elif "sheets" in entry:  # two rows have no second end, and one repeats a row of another sheet
            assert (found.cables, len(found.skipped)) == (entry["data_rows"] - 3, 3)
        else:
            assert counts[entry["kind"].split()[-1]] == entry["data_rows"], entry["file"]
        if "distinct_cables" in entry:
            reused = sum(one.message.startswith("Port ") for one in found.every_warning)
            assert reused == entry["ports_on_more_than_one_distinct_cable"], entry["file"]
