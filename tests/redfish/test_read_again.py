"""When a reading of the BMCs must be made again, and that it then can be."""

import json
from dataclasses import replace

from fieldkit.actions.plans import edits
from fieldkit.actions.scripted import record_step
from fieldkit.instruments.redfish.simulator import cdu
from fieldkit.rules.model.plan import Device
from tests.redfish.bmcs import plan_devices, two_trays
from tests.support import add_rack, advance, do, state, supervisor


def test_a_fresh_reading_after_make_safe_passes(project, serve):
    rack = add_rack(project)
    two_trays(project, rack, serve)
    advance(project, rack, "servers-on")
    assert record_step(project, rack, "servers-on", {"current": "100"}).attempts[0].passed
    do(project, rack, "make-safe")
    advance(project, rack, "servers-on")
    record_step(project, rack, "servers-on", {"current": "100"})
    assert state(project, rack, "servers-on") == "passed", project.progress(rack)["servers-on"].why


LOOPS = "/redfish/v1/ThermalEquipment/CDUs/1/SecondaryCoolantConnectors"


def two_connectors():
    tree = dict(cdu("C1", 101.5, 23))
    tree[f"{LOOPS}/2"] = json.loads(json.dumps(tree[f"{LOOPS}/1"]).replace("Connectors/1", "Connectors/2"))
    tree[f"{LOOPS}/2"] |= {"Id": "2", "FlowLitersPerMinute": {"Reading": 5}}
    tree[LOOPS] = {
        **tree[LOOPS],
        "Members": [{"@odata.id": f"{LOOPS}/{n}"} for n in (1, 2)],
        "Members@odata.count": 2,
    }
    return tree


def power_up(project, rack):
    advance(project, rack, "cdu-on")
    assert record_step(project, rack, "cdu-on", {"dry": "yes"}).attempts[0].readings["flow"] == "101.5"
    advance(project, rack, "pdu-on")
    assert record_step(project, rack, "pdu-on", {}).attempts[0].readings["flow"] == "101.5"
    advance(project, rack, "servers-on")
    assert record_step(project, rack, "servers-on", {"current": "100"}).attempts[0].passed
    assert advance(project, rack, "quarantine").signature("moved")


def standing(project, rack):
    return [state(project, rack, step) for step in ("cdu-on", "pdu-on", "sign-moved")]


def test_the_plan_is_corrected_to_another_connector(project, serve):
    rack, bmc = add_rack(project), serve(two_connectors())
    plan_devices(
        project, rack, device := Device("cdu", "cdu", bmc_address=bmc.url, detectors="1", bmc_slot="1")
    )
    power_up(project, rack)
    # The rack is really on connector 2, where the stored reply shows 5 L/min. The least is 80.
    plan_devices(project, rack, replace(device, bmc_slot="2"), supervisor=supervisor(project))
    assert standing(project, rack) == ["stale"] * 3
    assert record_step(project, rack, "cdu-on", {"dry": "yes"}).attempts[0].verdict == "fail"


def test_correcting_the_cdus_name_leaves_the_coolant_started(project, serve):
    rack, bmc = add_rack(project), serve(two_connectors())
    device = Device("cud-1", "cdu", bmc_address=bmc.url, detectors="1", bmc_slot="1")
    plan_devices(project, rack, device)
    power_up(project, rack)
    renamed = edits.Edit(rack, devices={"cud-1": None, "cdu-1": replace(device, name="cdu-1")})
    edits.edit(project, [renamed], supervisor=supervisor(project))
    assert standing(project, rack)[:2] == ["passed"] * 2
