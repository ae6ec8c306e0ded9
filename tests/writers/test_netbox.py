"""The NetBox files, held to the rules of NetBox's import forms and models as its source states them."""

import csv
from io import StringIO

import pytest

from fieldkit.actions.plans import importing
from fieldkit.actions.work.replacing import replace_part
from fieldkit.rules.model.plan import Cable, CableKind, End
from fieldkit.rules.signoff.assets import asset_list
from fieldkit.writers.asbuilt.netbox import NetBoxFiles
from fieldkit.writers.asbuilt.netbox_ends import cable_type, terminations
from tests.plan_files import write

ENDS = " ".join(f"side_{side}_{part}" for side in "ab" for part in ("type", "name"))
# By form: the required fields, then those of the others that we use.
FORMS = {
    "racks": ("site name status width u_height", "location facility_id"),
    "devices": ("role manufacturer device_type status site", "name location rack position face serial"),
    "cables": (
        ENDS,
        "side_a_device side_b_device side_a_power_panel side_b_power_panel type status label length "
        "length_unit",
    ),
}
MATES = {
    "interface": "interface frontport rearport",
    "frontport": "interface frontport rearport consoleport consoleserverport",
    "consoleport": "consoleserverport frontport rearport",
    "powerport": "poweroutlet powerfeed",
    "poweroutlet": "powerport",
    "powerfeed": "powerport",
}
RACKS = """ID,Name,Site,Location,Status,Facility ID,Type,Height,New Site,New Location,New Position
7,R1,DC 1,Hall 1,Active,F-1,GB200 NVL72,42U,DC 2,Hall 9,K11
"""
DEVICES = """ID,Name,Status,Site,Location,Rack,Role,Manufacturer,Type,Position,Rack face
31,gpu-1,Active,DC 1,Hall 1,R1 (F-1),GPU Server,Acme,X1,10,Front
32,pdu-1,Offline,DC 1,Hall 1,R1 (F-1),PDU,Acme,P1,,
"""
CABLES = """ID,Label,Termination A,Termination B,Status,Type,Device A,Device B,Length
51,T1,eth0 (up),p2,Connected,Singlemode Fiber (OS2),gpu-1 (AT-7),leaf-1,10.00 ft
52,,3,PSU1,Connected,Power,pdu-1,gpu-1 (AT-7),
"""


def load(project, tmp_path, **texts):
    request = importing.Request(tuple(write(tmp_path, **texts)))
    importing.apply(project, importing.preview(project, project.folder, request))


def files(project):
    made = NetBoxFiles()
    for rack in project.racks():
        progress = project.progress(rack.id)
        made.add(progress.plan, asset_list(progress), in_place=True)
    found = {name: list(csv.DictReader(StringIO(content.decode()))) for name, content in made.files()}
    for name, rows in found.items():
        required, optional = (set(part.split()) for part in FORMS[name.partition("-")[0]])
        for row in rows:
            assert row.keys() <= {"id", *required, *optional}
            # An update needs no column, but a required one that is there must be filled.
            assert all(row[column] for column in (required & row.keys() if row.get("id") else required))
            assert row.get("id") or not row.get("position") or row["face"]
            assert bool(row.get("length")) == bool(row.get("length_unit"))
            if "side_a_type" in row:
                assert row["side_b_type"][5:] in MATES[row["side_a_type"][5:]].split()
                for side in ("side_a", "side_b"):
                    assert row[f"{side}_{'power_panel' if 'feed' in row[f'{side}_type'] else 'device'}"]
    return found


def test_an_export_goes_back_as_updates_in_netboxs_own_spelling(project, tmp_path):
    load(project, tmp_path, racks=RACKS, devices=DEVICES, cables=CABLES)
    found = files(project)
    assert list(found) == ["racks", "devices", "cables"]
    rack = {"id": "7", "name": "R1", "site": "DC 2", "location": "Hall 9", "facility_id": "K11"}
    assert found["racks"] == [rack | {"status": "active", "u_height": "42"}]  # and no guessed width
    assert [(d["id"], d["role"], d["status"], d["position"], d["site"]) for d in found["devices"]] == [
        ("31", "GPU Server", "active", "10", "DC 2"),
        ("32", "PDU", "offline", "", "DC 2"),
    ]
    assert [",".join(row.values()) for row in found["cables"]] == [
        "51,gpu-1,dcim.interface,eth0,leaf-1,dcim.interface,p2,smf-os2,connected,T1,3.05,m",
        "52,pdu-1,dcim.poweroutlet,3,gpu-1,dcim.powerport,PSU1,power,connected,,,",
    ]


def test_a_new_serial_clears_no_other_devices(project, tmp_path):
    load(project, tmp_path, racks=RACKS, devices=DEVICES)
    replace_part(project, project.rack("R1"), "gpu-1", "Dead", serial="NEW-1")
    found = files(project)
    serials = {row["id"]: row.get("serial") for row in (*found["devices"], *found["devices-2"])}
    assert serials == {"31": "NEW-1", "32": None}


def test_another_sheets_ids_are_not_netboxs(project, tmp_path):
    load(
        project,
        tmp_path,
        racks="ID,rack,type,site\n1,R1,hgx-air,DC",
        devices="ID,device,rack,unit,role,model,Manufacturer\n1,PDU-A,R1,U3,pdu,P1,Acme",
        cables="ID,kind,from_rack,from_device,from_port,to_device,to_port\n1,power,R1,PDU-A,in,RPP-1,7",
    )
    found = files(project)
    assert [(len(rows), "id" in rows[0]) for rows in found.values()] == [(1, False)] * 3
    assert found["cables"][0]["side_b_power_panel"] == "RPP-1"


@pytest.mark.parametrize(
    ("kind", "a", "b", "wanted"),
    [
        ("power", "PDU-A in", "feed-A 1", "powerport powerfeed"),
        ("power", "PDU-A 3", "node PSU1", "poweroutlet powerport"),
        ("power", "PDU-A 3", "groups-1 1", "poweroutlet powerport"),
        ("power", "PDU-A inlet", "floor-PDU 12", "powerport poweroutlet"),
        ("power", "UPS1 4", "PDU-A 1", "poweroutlet powerport"),
        ("copper", "leaf console", "opengear 4", "consoleport consoleserverport"),
        ("fibre", "leaf 1", "patch-3 4", "interface frontport"),
    ],
)
def test_ends_are_the_right_way_round_whichever_is_listed_first(kind, a, b, wanted):
    ends = [End("R1", "", *end.split()) for end in (a, b)]
    for step in (1, -1):
        assert list(terminations(Cable("C", CableKind(kind), *ends[::step]), {})) == wanted.split()[::step]


def test_the_plans_own_types_come_first():
    cable = Cable("C", CableKind.POWER, End(device="x", port="1"), End(device="PDU", port="2"))
    assert terminations(cable, {"side_a_type": "dcim.powerfeed"}) == ("powerfeed", "powerport")
    media = {"CAT6a": "cat6a", "Direct Attach Copper (Active)": "dac-active", "NVLink": None, "": ""}
    assert {m: cable_type(Cable("C", CableKind.COPPER, End(), End(), medium=m)) for m in media} == media
