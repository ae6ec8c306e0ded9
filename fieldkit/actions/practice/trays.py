"""The practice rack that is about to start its servers, and has a wet tray."""

from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from fieldkit.actions.instruments import register
from fieldkit.actions.plans import edits
from fieldkit.actions.practice.autopilot import Autopilot
from fieldkit.actions.telemetry import practice
from fieldkit.actions.workstation import Workstation
from fieldkit.rules.extras.redfish.evidence import SERVERS_ON
from fieldkit.rules.model.plan import End
from fieldkit.rules.records.ids import cable_id, rack_id

NAME, _LIKE = "N02", "N01"


def add_wet_rack(project: Workstation) -> None:
    """Install a new NVL72 beside the other new rack, as far as `servers-on`."""
    like, rack = project.plan(project.rack(_LIKE)), rack_id(project.id, NAME)
    figures = {**like.own, "name": NAME, "type": "nvl72", "new_position": "K17"}
    figures |= {"power_kw": "120", "amps": "250", "new_amps": "250", "new_cooling_kw": "150"}
    cables = {}
    for cable in like.cables.values():
        if cable.id not in list(like.trunks)[1:]:  # one trunk is enough, and quicker
            a, b = (
                replace(cable.a, rack=NAME),
                End(cable.b.rack, cable.b.unit, cable.b.device, f"{cable.b.port}0"),
            )
            key = cable_id(project.id, (str(a), str(b)))
            cables[key] = replace(cable, id=key, a=a, b=b, label=cable.label.replace(_LIKE, NAME))
    today, cdu = project.clock.now().date(), practice.devices()[-1]
    with project.writing():
        dates = today - timedelta(30), today + timedelta(700)
        register.enter(project, "thermometer", cdu.serial, "Practice CDU's sensor", *dates, Decimal("0.2"))
        edits.edit(project, [edits.Edit(rack, figures)])
        edits.edit(
            project, [edits.Edit(rack, cables=cables, devices={d.name: d for d in practice.devices()})]
        )
    Autopilot(project, rack).work(until=SERVERS_ON)
