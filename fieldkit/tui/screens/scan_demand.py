"""The menu's entry for what must be scanned where cables are unplugged and plugged in."""

from fieldkit.actions.steps.shared import cable_scans
from fieldkit.rules.engine.cable_scans import Demand
from fieldkit.tui.kit import MenuItem, Shell

_CHOICES = (
    (Demand.NONE, "None", "Scans are asked for, and counted"),
    (Demand.CABLES, "Cables", "Every cable, unplugged and plugged in"),
    (Demand.PORTS, "Cables and ports", "Also its port in the rack, when plugged in"),
)


async def choose_demand(app: Shell) -> None:
    text = "For every rack, from now on. Ports need labels."
    demand = await app.pick("Scans demanded", _CHOICES, text, cable_scans.demand_of(app.project))
    await app.act(cable_scans.set_demand, app.project, demand)
    app.say(f"Scans demanded: {demand}. Sync (F5) to tell the other laptops.", "pass")


MENU = [MenuItem("Demand scans", choose_demand, "Supervisor", "Of every cable, or of its port too")]
