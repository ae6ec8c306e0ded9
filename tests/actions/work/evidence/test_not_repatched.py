"""Another name for the same port is no re-patch."""

import pytest

from fieldkit.actions.plans import editing
from tests.actions.work.evidence.crew import HOLD, said
from tests.support import state

HEADER = "label,kind,length_m,new_length_m,from_rack,from_port,to_rack,to_device,to_port"


MOVE = "new_to_unit,new_to_device,new_to_port"


WET_AND_LIVE = ("connect-power", "torque", HOLD, "pdu-on")


def standing(project, rack):
    return [state(project, rack, step) for step in WET_AND_LIVE]


def import_hose(crew, unit, device, port):
    path = crew.folder / "cables.csv"
    row = f"H9,coolant,3,3,A01,W9,Row 1,CDU-1,1,{unit},{device},{port}"
    path.write_text(f"{HEADER},{MOVE}\n{row}\n", encoding="utf-8")
    assert (result := crew("import", path, "--by", "Technician")).status == 0, said(result)


def powered_with_a_hose(crew):
    rack = crew.rack(procedure="move-only")
    import_hose(crew, "", "CDU-2", "S3")
    crew.advance("A01", "switches-on")
    return rack


def test_renaming_a_running_rack_leaves_its_hoses_and_cords_connected(crew, project):
    rack = crew.rack(until="switches-on", procedure="move-only")
    assert crew("rack", "set", "A01", "name=B07", "--by", "Technician").status == 0
    assert standing(project, rack) == ["passed"] * 4, project.progress(rack)["torque"].why


@pytest.mark.parametrize("row", [("", "cdu-2", "s3"), ("U4", "CDU-2", "S3")], ids=["case", "unit"])
def test_a_hose_imported_again_with_the_same_port_stays_connected(crew, project, row):
    rack = powered_with_a_hose(crew)
    import_hose(crew, *row)
    assert standing(project, rack) == ["passed"] * 4, project.progress(rack)["torque"].why


def test_a_hose_moved_to_the_same_port_of_another_rack_is_connected_again(crew, project):
    rack = powered_with_a_hose(crew)
    hose = editing.cable_called(project.plan(rack), "H9")
    editing.change_cable(project, rack, hose, {"new_to_rack": "Row 2"})
    assert state(project, rack, "torque") == "stale"
