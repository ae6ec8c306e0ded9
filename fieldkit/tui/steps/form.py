"""The panel of a form step, and of any kind that has no module here."""

from fieldkit.rules.model.ports import handling
from fieldkit.rules.model.step import PRESSURISED, Step
from fieldkit.tui.kit import Panel
from fieldkit.tui.steps.shared.cables import CablesPanel
from fieldkit.tui.steps.shared.form import FormPanel
from fieldkit.tui.steps.shared.items import ItemsPanel
from fieldkit.tui.steps.shared.receive import ReceivePanel
from fieldkit.tui.steps.shared.venting import VentingPanel


class AnyFormPanel(Panel):
    """Chooses between a list to tick, a form that watches the gauge, and a plain form."""

    @classmethod
    def for_step(cls, step: Step) -> type[Panel]:
        if step.each:
            return ItemsPanel
        if handling(step) and PRESSURISED not in step.ends:
            return CablesPanel
        if step.role == "receive" and any(field.same_as for field in step.fields):
            return ReceivePanel
        return VentingPanel if PRESSURISED in step.ends else FormPanel


PANEL: type[Panel] = AnyFormPanel
