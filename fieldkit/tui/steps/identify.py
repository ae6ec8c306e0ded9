"""The rack in front of the technician is the one on the screen."""

from collections.abc import Iterable

from textual.app import ComposeResult

from fieldkit.actions.steps.identify import identify
from fieldkit.rules.records.ids import RACK, fold, id_in
from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.page import Panel
from fieldkit.tui.text import Text, counted, fitted, joined, toned
from fieldkit.tui.widgets.display import Label
from fieldkit.tui.widgets.form import Ask


class IdentifyPanel(Panel):
    """Waits for the rack's label to be scanned or typed."""

    airy = True
    takes_rack_label = True

    def compose(self) -> ComposeResult:
        yield Label()

    def update(self) -> None:
        plan = self.plan
        facts: dict[str, Text] = {
            "Rack": toned(plan.name, "strong"),
            "Type": plan.text("type"),
            "Now at": plan.place(),
            "Going to": plan.place(new=True),
            "Cables": f"{len(plan.cables)}, with {counted(len(plan.trunks), 'trunk')}" if plan.cables else "",
        }
        lines = [joined(fitted(toned(title, "muted"), 8), value) for title, value in facts.items() if value]
        self.query_one(Label).show(
            joined(*lines, " ", toned("Waiting for a scan…", "live", bold=True), by="\n")
        )

    def keys(self) -> Iterable[KeyBinding]:
        yield KeyBinding("t", "Type the name", self._type)

    def scanned(self, code: str) -> bool:
        ours = (id_in(code) or "").startswith(RACK) or fold(code) == fold(self.plan.name)
        if ours:
            identify(self.project, self.rack, self.step.id, code)
        return ours

    async def _type(self) -> None:
        await self.app.form(
            "Read the rack's label",
            [Ask("code", "Name on the rack")],
            "Read it from the rack, not from this screen.",
            "Done",
            submit=lambda answers: identify(self.project, self.rack, self.step.id, answers["code"]),
        )


PANEL: type[Panel] = IdentifyPanel
