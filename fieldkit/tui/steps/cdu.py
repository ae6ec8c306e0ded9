"""Whether to stop the whole CDU, or only this rack's branch."""

from collections.abc import Iterable
from functools import partial

from textual.app import ComposeResult

from fieldkit.actions.plans import editing
from fieldkit.actions.steps import cdu as actions
from fieldkit.common.text import some
from fieldkit.rules.steps.cdu import BRANCH, WHOLE, why_branch
from fieldkit.tui.kit import KeyBinding, Label, Panel, Text, badge, joined, toned
from fieldkit.tui.planning import ask_figure


class CduPanel(Panel):
    """Says whether other racks share the CDU, and records what was stopped."""

    _why = _cdu = ""
    _version = -1  # of the project, when every rack was last looked at

    def compose(self) -> ComposeResult:
        self._text = Label()
        yield self._text

    def update(self) -> None:
        if self._version == self.project.version:
            return
        self._version = self.project.version
        plan, near = self.plan, actions.cdu_neighbours(self.project, self.rack)
        cdu = near.cdu or "the CDU"
        self._cdu, self._why = near.cdu, why_branch(near.cdu, near.sharing, near.unknown)
        lines: list[Text]
        if self._why:
            head = joined(badge("BRANCH ONLY", "warn"), toned(f"Keep {cdu} running.", "strong"))
            lines = [self._why, toned(f"Close only {plan.name}'s supply and return valves.", "strong")]
        else:
            head = toned(f"No other live rack in the plan is on {cdu}.", "strong")
            unknown = f"The plan names no CDU for {some(near.unknown)}." if near.unknown else ""
            lines = [
                toned(unknown, "warn"),
                "Follow its pipes first. If it cools anything else, close the branch.",
            ]
        self._text.show(joined(head, joined(*lines, by="\n"), by="\n\n"))

    def keys(self) -> Iterable[KeyBinding]:
        if not self._why:
            yield KeyBinding("y", "CDU stopped", partial(self._record, WHOLE), confirms=True)
        yield KeyBinding(
            "y" if self._why else "b", "Branch closed", partial(self._record, BRANCH), confirms=True
        )
        if not self._cdu:
            yield KeyBinding("e", "Name the CDU", self._name_cdu)

    def _record(self, stopped: str) -> None:
        actions.stop_coolant(self.project, self.rack, self.step, {"stopped": stopped})

    async def _name_cdu(self) -> None:
        save = partial(self.app.act, editing.set_figures, self.project, self.rack)
        await self.app.form(f"The CDU of {self.plan.name}", [ask_figure("cdu")], submit=save)


PANEL: type[Panel] = CduPanel
