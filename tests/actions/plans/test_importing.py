from decimal import Decimal

import pytest

from fieldkit.actions.plans import editing, edits, importing
from fieldkit.actions.plans.importing import Request
from fieldkit.common.errors import BadInput, NeedsSupervisor, Refused
from fieldkit.rules.engine.history import UNPLACED
from fieldkit.rules.model.plan import End
from tests.plan_files import CABLES, DEVICES, RACKS, said, write
from tests.support import FIGURES, advance, carry, second_laptop, state, supervisor


@pytest.fixture
def look(project, tmp_path):
    def preview(replace=False, into=project, **texts):
        return importing.preview(into, into.folder, Request(tuple(write(tmp_path, **texts)), replace=replace))

    return preview


@pytest.fixture
def load(project, look):
    def run(into=project, key=None, **options):
        preview = look(into=into, **options)
        importing.apply(into, preview, supervisor=key)
        return preview

    return run


def ids(project, name="A01"):
    return {cable.label: key for key, cable in project.plan(project.rack(name)).cables.items()}


def test_a_cable_between_two_racks_is_in_both_plans_and_a_far_rack_is_not_made(project, load):
    preview = load(racks=RACKS, devices=DEVICES, cables=CABLES)
    assert [rack.name for rack in project.racks()] == ["A01", "A02"]
    assert ids(project, "A02") == {"T2": ids(project)["T2"]}
    assert project.plan(project.rack("A01")).nodes["node-01"].host == "gpu-01"
    assert "stay put: S1" in said(preview.revision.warnings)


def test_importing_again_changes_nothing_in_any_order_or_direction(project, load):
    load(racks=RACKS, devices=DEVICES, cables=CABLES)
    editing.set_figures(project, project.rack("A01"), {"lifter_kg": "2000"})
    version = project.version
    turned = (
        CABLES.replace("from_", "x_").replace("to_", "from_").replace("x_", "to_").replace("spine", "SPINE")
    )
    with_gap = RACKS.replace("ceiling_bar", "ceiling_bar,lifter_kg")
    for texts in (
        {"racks": with_gap},
        {"cables": turned},
        {"cables": CABLES, "devices": DEVICES, "racks": RACKS},
    ):
        assert load(**texts).effects == []
    assert project.version == version


def test_two_laptops_that_import_apart_agree(project, load, tmp_path):
    bare = "from_device,from_port,to_device,to_port,label\ngpu-01,1,gpu-02,1,T1"
    with second_laptop(project, tmp_path / "other") as other:
        load(racks=RACKS, devices=DEVICES, cables=bare)
        load(into=other, cables=bare)
        assert len(other.plan(UNPLACED).cables) == 1
        load(into=other, racks=RACKS, devices=DEVICES)
        assert not other.plan(UNPLACED).cables
        assert ids(other) == ids(other, "A02") == ids(project)
        carry(other, project)
    assert [(len(plan.cables), plan.conflicts) for plan in project.plans()] == [(1, {}), (1, {})]


def test_a_rack_list_claims_the_rack_that_a_netbox_cable_list_brought_in(project, load):
    cables = "Label,Rack A,Termination A,Device B,Termination B\nT1,A01 (F-7),1,spine,1"
    load(cables=cables)
    before = ids(project, "A01 (F-7)")
    load(racks=RACKS)
    assert (ids(project), len(project.racks())) == (before, 2)
    assert load(racks=RACKS, cables=cables).effects == []


def test_errors_change_nothing_unless_the_good_rows_are_accepted(project, look):
    preview, version = look(racks=RACKS + "A03,nvl72,,,,,,heavy\n"), project.version
    with pytest.raises(BadInput, match="nothing was imported"):
        importing.apply(project, preview)
    with pytest.raises(BadInput, match="would be removed"):
        importing.apply(project, look(replace=True, racks=RACKS + ",nvl72\n"), accept=True)
    assert project.version == version
    importing.apply(project, preview, accept=True)
    assert [rack.name for rack in project.racks()] == ["A01", "A02"]


@pytest.mark.parametrize(
    ("old", "new", "detail"),
    [
        ("spine,1/1", "spine,9/9", "to S1 spine 1/1 → S1 spine 9/9"),
        ("S1,spine,1/1", "S2,other,1/1", "to S1 spine 1/1 → S2 other 1/1"),
        ("T1,", "Trunk 1,", "label T1 → Trunk 1"),
        ("30,42.5", "30,50", "new_length_m 42.5 → 50"),
    ],
)
def test_a_revised_cable_keeps_its_id(project, load, old, new, detail):
    load(racks=RACKS, cables=CABLES)
    before = set(ids(project).values())
    (effect,) = load(cables=CABLES.replace(old, new)).effects
    assert [(one.change, one.detail) for one in effect.differences] == [("changed", detail)]
    assert set(ids(project).values()) == before


def test_a_new_cable_on_ports_that_another_has_left_gets_its_own_id(project, load):
    load(racks=RACKS, cables=CABLES)
    first = ids(project)["T1"]
    load(cables=CABLES.replace("spine,1/1", "spine,9/9"))
    load(cables=CABLES.splitlines()[0] + "\nT9,fibre,A01,gpu-01,1,S1,spine,1/1,1,1")
    assert ids(project)["T1"] == first != ids(project)["T9"]


def test_a_label_that_every_rack_uses_takes_no_other_racks_cable(project, load):
    header = CABLES.splitlines()[0]
    load(racks=RACKS, cables=f"{header}\nT1,fibre,A01,tor,1,S1,spine,1,1,1")
    load(cables=f"{header}\nT1,fibre,A02,tor,1,S1,spine,2,1,1")
    assert ids(project)["T1"] != ids(project, "A02")["T1"]


def test_what_a_revision_leaves_out_goes_only_when_replacing(project, load):
    load(racks=RACKS, cables=CABLES)
    header, first, *_ = CABLES.splitlines()
    assert "leave out are kept: T2" in said(load(cables=f"{header}\n{first}").revision.warnings)
    load(replace=True, cables=f"{header}\n{first}")
    assert "T2" in ids(project)  # the file says nothing of A02
    load(replace=True, cables=f"{header}\n{first.removesuffix('42.5')}\nT3,fibre,A02,x,1,S1,y,1")
    assert (set(ids(project)), set(ids(project, "A02"))) == ({"T1", "P1", "W1", "W2"}, {"T3"})
    assert project.plan(project.rack("A01")).cables[ids(project)["T1"]].new_length_m is None


def test_a_revision_reopens_only_what_it_affects_and_keeps_to_the_guards(project, load, look):
    load(racks=RACKS, cables=CABLES)
    rack = project.rack("A01")
    editing.set_figures(project, rack, FIGURES)
    advance(project, rack, until="dispatch")
    assert load(racks="rack,wave\nA01,2").effects[0].reopens == []
    assert load(racks="rack,weight_kg\nA01,1500").effects[0].reopens == ["check-lifter"]
    assert (state(project, rack, "check-lifter"), state(project, rack, "check-destination")) == (
        "stale",
        "passed",
    )
    more = look(cables=CABLES + "P2,power,A01,shelf,B,,RPP-2,7,5,5\n").effects[0]
    assert more.reopens == ["map-topology", "label-cables"]

    version, racks = project.version, "rack,type,wave\nA02,nvl72,3\nA01,hgx-air,2"
    for texts in ({"racks": racks}, {"cables": CABLES.replace("T1,fibre", "T1,copper")}):
        assert look(**texts).needs_supervisor
        with pytest.raises(NeedsSupervisor):
            load(**texts)
    assert project.version == version
    load(racks=racks, key=supervisor(project))
    assert project.plan(rack).text("cooling") == "air"


def test_a_preview_that_is_out_of_date_is_not_applied(project, load, look):
    load(racks=RACKS)
    preview = look(racks="rack,weight_kg\nA01,1500")
    edits.edit(project, [edits.Edit(project.rack("A01"), {"weight_kg": "1700"})])
    with pytest.raises(Refused, match="changed after the preview"):
        importing.apply(project, preview)


def test_the_written_plan_reads_back_unchanged(project, load, tmp_path):
    odd = "from_device,from_port,to_device,to_port,new_to_port,medium,unused,label\n"
    odd += "x,1/3,y,02,7,OS2 MPO-24,5-8,=A1"
    load(racks=RACKS, devices=DEVICES + "spare,,,\n", cables=CABLES, odd=odd)
    (cable,) = project.plan(UNPLACED).cables.values()
    assert (cable.fibres, cable.unused, cable.new_b) == (24, (5, 6, 7, 8), End("", "", "y", "7"))
    importing.write_plan(project, tmp_path / "plan.xlsx")
    again = importing.preview(project, project.folder, Request((tmp_path / "plan.xlsx",), replace=True))
    assert (again.effects, again.revision.errors, again.revision.cables) == ([], [], 6)


def test_editing_by_hand_keeps_both_plans_alike(project, load):
    load(racks=RACKS, cables=CABLES)
    a01, a02, shared = project.rack("A01"), project.rack("A02"), ids(project)["T2"]
    editing.change_cable(project, a02, shared, {"new_length_m": "7,5"})
    editing.set_figures(project, a02, {"name": "Z9"})
    assert project.plan(a01).cables[shared] == project.plan(a02).cables[shared]
    assert (project.plan(a01).cables[shared].new_length_m, project.plan(a01).cables[shared].b.rack) == (
        Decimal("7.5"),
        "Z9",
    )
    assert load(racks=RACKS).effects == []  # its first name still finds it
    editing.add_rack(project, "S1", {})
    assert ids(project, "S1") == {"T1": ids(project)["T1"]}
    with pytest.raises(BadInput, match="T1 already has these ends"):
        cells = {
            "kind": "fibre",
            "from_device": "gpu-01",
            "from_port": "1",
            "to_rack": "s1",
            "to_device": "spine",
        }
        editing.add_cable(project, a01, {**cells, "to_port": "1/1"})
    editing.remove_cable(project, a01, shared)
    assert not project.plan(a02).cables


def test_many_cables_with_no_rack_are_split_over_records(project, load, monkeypatch):
    monkeypatch.setattr(editing, "_CABLES_A_RECORD", 2)
    load(cables="from,from_port,to,to_port\n" + "".join(f"a,{n},b,{n}\n" for n in range(5)))
    assert (len(project.plan(UNPLACED).cables), len(project.history(UNPLACED).records)) == (5, 3)
