"""What would have refused a pass reopens it, when it is learnt afterwards."""

from contextlib import suppress
from dataclasses import replace

import pytest

from fieldkit.actions.extras.cabling.record import Evidence, examine
from fieldkit.actions.plans import editing, edits, importing
from fieldkit.actions.scripted import record_step
from fieldkit.actions.steps.shared import cable_scans
from fieldkit.actions.work import corrections
from fieldkit.common.errors import NeedsSupervisor, Refused
from fieldkit.readers.dump_files import find_dumps
from fieldkit.rules.extras.cabling import in_brief
from fieldkit.rules.model.plan import End
from fieldkit.rules.model.ports import port_id
from fieldkit.rules.records.ids import code
from tests.actions.work.evidence.crew import HOLD
from tests.cabling.fabrics import PLANNED, guid, ibnetdiscover, plan, swapped, without
from tests.support import add_rack, advance, carry, do, state, supervisor

GAS = ["medium=nitrogen", "regulator=yes", "relief_device=yes", "exclusion_zone=yes", "ventilation=yes"]


ROWS = [
    "seconds,bar,degC",
    *(f"{at},{4.62 - at / 10000:.3f},{22 + at / 1000:.2f}" for at in range(0, 901, 5)),
]


def set_up_twice(crew, second):
    rack, other = crew.rack(until="pressure-setup"), second()
    assert other.step("A01", "pressure-setup", *GAS).status == 0
    assert crew.step("A01", "pressure-setup", "medium=water").status == 0
    return rack, other.project


def test_the_log_fails_if_the_sync_comes_first(crew, project, second):
    rack, other = set_up_twice(crew, second)
    carry(other, project)
    crew.give("A01", HOLD, ROWS)
    assert state(project, rack, HOLD) == "failed"


def test_the_nitrogen_set_up_syncs_after_the_hold(crew, project, second):
    rack, other = set_up_twice(crew, second)
    assert crew.give("A01", HOLD, ROWS).status == 0
    advance(project, rack, "pdu-on")
    carry(other, project)
    assert (state(project, rack, HOLD), state(project, rack, "pdu-on")) == ("stale", "blocked")
    assert crew.step("A01", "pressure-setup", "medium=water").status == 0  # if it was water after all
    assert state(project, rack, HOLD) == "passed"


STEP = "connect-mpo"


def scan(project, rack, end, cable):
    return cable_scans.scan_all(project, rack, STEP, [code(port_id(project.id, end)), code(cable)])[0]


def test_a_wrong_port_reopens_the_trunks_other_rack(crew, project):
    near, far = crew.rack("A01", trunks=0), crew.rack("A02")
    crew.link("A01", "A02")
    assert advance(project, far, "quarantine").signature("moved")
    advance(project, near, STEP)
    (link,) = project.plan(near).trunks
    # Checking the far end, A01's crew finds it in A02's own port T1.
    assert "belongs in A02 X1" in scan(project, near, End("A02", port="T1"), link).wrong
    assert [state(project, far, step) for step in (STEP, "sign-moved")] == ["stale"] * 2
    assert crew("verify").status == 0
    assert scan(project, near, End("A02", port="X1"), link).attempt.passed
    assert advance(project, far, "quarantine").signature("moved") and crew("verify").status == 0


def test_a_wrong_port_reopens_a_waiver_that_had_not_seen_it(crew, project):
    rack = crew.rack(until=STEP, trunks=2)
    corrections.waive(project, rack, STEP, "The scanner is flat", supervisor=supervisor(project))
    assert advance(project, rack, "quarantine").signature("moved")
    one, two = project.plan(rack).trunks.values()
    assert scan(project, rack, two.a, one.id).wrong
    assert [state(project, rack, step) for step in (STEP, "sign-moved")] == ["stale"] * 2
    corrections.waive(project, rack, STEP, "It can stay there", supervisor=supervisor(project))
    assert state(project, rack, STEP) == "passed"


LINKS = without(PLANNED, "S01-U1")


def catalogue(project, rack, path, *adapters_of):
    rows = (
        f"n{n},SER000{n},0x{guid(f'{host} mlx5_0')},0x{guid(f'{host} mlx5_1')},02:00:00:00:00:0{n}"
        for n, host in enumerate(adapters_of, 1)
    )
    path.write_text("\n".join(("host,serial,mlx5_0 GUID,mlx5_1 GUID,BMC MAC", *rows)))
    made = record_step(project, rack, "catalogue", {}, files=[path]).attempts
    assert [one.passed for one in made] == [True, True], [one.reasons for one in made]
    return made


def test_the_list_that_named_the_ports_is_voided(project, tmp_path):
    rack = add_rack(project, trunks=0, nodes="2", ports="2", procedure="install")
    header, *rows = plan(LINKS).splitlines()
    (cables := tmp_path / "c.csv").write_text(
        "\n".join((f"{header},length_m,new_length_m", *(f"{r},30,30" for r in rows)))
    )
    (devices := tmp_path / "d.csv").write_text("rack,device,role\nA01,n1,node\nA01,n2,node\n")
    importing.apply(project, importing.preview(project, project.folder, importing.Request((cables, devices))))
    advance(project, rack, "catalogue")
    wrong = catalogue(project, rack, tmp_path / "list.csv", "n2", "n1")  # two rows' GUIDs are mixed up
    advance(project, rack, "fabric")
    # By that list, fieldkit tells the crew to swap the trunks of n1 and n2, and they do.
    crossed = swapped(swapped(LINKS, "A01-T07", "A01-T09"), "A01-T08", "A01-T10")
    (dump := tmp_path / "dump.txt").write_text(ibnetdiscover(crossed))
    assert record_step(project, rack, "fabric", {}, files=[dump]).attempts[0].passed
    for one in wrong:
        corrections.void(project, rack, one.id, "The list was wrong")
    catalogue(project, rack, tmp_path / "list2.csv", "n1", "n2")
    progress = advance(project, rack, "fabric")
    assert examine(progress, Evidence(find_dumps([dump]))).verdict == "fail"
    assert not in_brief(progress).startswith("Cabling proved"), in_brief(progress)
    assert record_step(project, rack, "fabric", {}, files=[dump]).attempts[0].verdict == "fail"


def test_a_cable_that_may_be_a_trunk_is_not_signed_untested(crew, project, second):
    rack = crew.rack(procedure="move-only")
    cells = {"kind": "copper", "label": "UP1", "from_port": "U1", "to_rack": "Spine", "to_port": "U1"}
    key = editing.add_cable(project, rack, cells | {"length_m": "30", "new_length_m": "30"})
    advance(project, rack, "position")
    other = second().project
    editing.change_cable(project, rack, key, {"kind": "fibre"}, supervisor=supervisor(project))
    advance(other, rack, "inspect-clean")
    editing.change_cable(other, rack, key, {"new_length_m": "35"})
    carry(other, project)
    assert project.plan(rack).conflicts
    with suppress(Refused):
        advance(project, rack)
    assert "planned the cable UP1 differently" in " ".join(project.progress(rack).obstacles("sign-moved"))


def test_a_rack_rolled_to_another_position_is_plugged_in_again(crew, project):
    rack = crew.rack(until="sign-moved", procedure="move-only")
    do(project, rack, "make-safe")
    edits.edit(project, [edits.Edit(rack, {"new_site": "Hall 3", "new_position": "K12"})])
    assert advance(project, rack).signature("moved")
    times = {
        s: len(project.progress(rack)[s].attempts)
        for s in ("position", "connect-power", "new-seals", "torque", "connect-mpo", "bend-radius")
    }
    assert min(times.values()) == 2


def test_a_trunk_added_later_has_its_bends_checked(crew, project):
    rack = crew.rack(until="cdu-on", procedure="move-only")
    (old,) = project.plan(rack).trunks
    editing.remove_cable(project, rack, old, supervisor=supervisor(project))
    editing.add_cable(
        project,
        rack,
        {
            "kind": "fibre",
            "label": "T9",
            "from_port": "T9",
            "to_rack": "Spine",
            "to_port": "9",
            "length_m": "50",
            "new_length_m": "50",
        },
    )
    assert advance(project, rack).signature("moved")
    assert len(project.progress(rack)["bend-radius"].attempts) == 2


def test_a_technician_cannot_lower_a_types_power_need_after_dispatch(crew, project):
    rack = crew.rack(until="pdu-on", type="hgx-liquid", power_kw=None, procedure="move-only")
    with pytest.raises(NeedsSupervisor):
        edits.edit(project, [edits.Edit(rack, {"power_kw": "20"})])


def repatch(project, rack, name):
    cable = next(one for one in project.plan(rack).cables.values() if one.name == name)
    moved = replace(cable, new_b=replace(cable.new_ends[1], port="Spare 2"))
    edits.edit(project, [edits.Edit(rack, cables={cable.id: moved})])


@pytest.mark.parametrize(
    "name,mating,step", [("A01-W01", "torque", "refill"), ("A01-P01", "connect-power", "pdu-on")]
)
def test_a_repatched_hose_or_cord_reopens_its_mating(crew, project, name, mating, step):
    rack = crew.rack(until=step, procedure="move-only")
    repatch(project, rack, name)
    with pytest.raises(Refused, match=mating):
        do(project, rack, step)
    crew.advance("A01")
    assert state(project, rack, "sign-moved") == "passed"


def linked(crew):
    near, far = crew.rack("A01"), crew.rack("A02", trunks=0)
    crew.link("A01", "A02")
    advance(crew.project, near, STEP)
    (link,) = crew.project.plan(far).trunks
    return near, far, link


def slip(project, near, link):
    assert scan(project, near, End("A01", port="T1"), link).wrong  # the label of the port beside it
    assert scan(project, near, End("A01", port="X1"), link).attempt.passed


@pytest.mark.parametrize("how", ["mated", "waived"])
def test_a_slip_put_right_at_one_end_leaves_the_other_rack_signed(crew, project, how):
    near, far, link = linked(crew)
    if how == "waived":
        advance(project, far, STEP)
        corrections.waive(project, far, STEP, "A01 is not here yet", supervisor=supervisor(project))
    assert advance(project, far).signature("accepted")
    slip(project, near, link)
    assert project.progress(far).signature("accepted"), project.progress(far)[STEP].why
    assert crew("verify").status == 0


def test_a_slip_put_right_on_another_laptop_leaves_this_rack_signed(crew, project, second):
    near, far, link = linked(crew)
    other = second().project
    slip(other, near, link)
    assert advance(project, far).signature("accepted")
    carry(other, project)
    assert project.progress(far).signature("accepted"), project.progress(far)[STEP].why


def test_a_wrong_port_at_one_end_reopens_the_other_until_it_is_put_right(crew, project):
    near, far, link = linked(crew)
    assert advance(project, far).signature("accepted")
    assert scan(project, near, End("A01", port="T1"), link).wrong
    assert state(project, far, "sign-accepted") == "stale"


def test_a_trunk_that_was_mated_in_a_wrong_port_reopens_the_other_rack_for_good(crew, project):
    near, far, link = linked(crew)
    advance(project, near, "bend-radius")
    assert advance(project, far).signature("accepted")
    slip(project, near, link)
    assert state(project, far, STEP) == "stale"
