"""The rack's weight beside the lifter's rating."""

from collections.abc import Sequence

from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.steps.shared import capacity
from fieldkit.tui.kit import Panel, Text
from fieldkit.tui.steps.destination import DestinationPanel


class LifterPanel(DestinationPanel):
    """Compares the rack's weight with the lifter's rating."""

    compact = False
    titles = ("Rack weighs", "Lifter carries")

    def limit(self) -> Text:
        return "The weight is within the rating on the lifter's plate"

    def compare(self, plan: RackPlan) -> Sequence[capacity.Comparison]:
        return capacity.compare_lifter(plan)


PANEL: type[Panel] = LifterPanel
