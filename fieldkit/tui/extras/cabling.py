"""Gives the `fabric` step a panel that also takes a dump of the fabric."""

from fieldkit.rules.extras.cabling import CABLING
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Step
from fieldkit.tui.kit import Panel


def panel_for(step: Step, plan: RackPlan) -> type[Panel] | None:
    if CABLING not in step.extra_items or not step.each:
        return None
    from fieldkit.tui.extras.shared.fabric_panel import FabricPanel

    return FabricPanel
