"""The panels of a rack whose plan gives BMC addresses."""

from fieldkit.rules.extras.redfish.evidence import SERVERS_ON, fed_by_cdu
from fieldkit.rules.extras.redfish.verdict import addressed
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Step
from fieldkit.rules.steps import coolant
from fieldkit.tui.kit import Panel


def panel_for(step: Step, plan: RackPlan) -> type[Panel] | None:
    if step.id in ("switches-on", SERVERS_ON) and step.is_form and not step.each and addressed(plan):
        from fieldkit.tui.extras.redfish.power_up import PowerUpPanel

        return PowerUpPanel
    if fed_by_cdu(step, plan):
        from fieldkit.tui.extras.redfish.cdu import CduCoolantPanel, CduFormPanel

        return CduCoolantPanel if step.rules is coolant.KIND else CduFormPanel if step.is_form else None
    return None
