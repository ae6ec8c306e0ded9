"""The rack in front of the technician is the one on the screen."""

from collections.abc import Iterable

from textual.app import ComposeResult

from fieldkit.actions import attempts
from fieldkit.rules.attempt import Source
from fieldkit.rules.codes import RACK, fold, id_in
from fieldkit.tui.keys import Key
from fieldkit.tui.page import Panel
from fieldkit.tui.scans import take_scan
from fieldkit.tui.text import counted, fitted, joined, toned
from fieldkit.tui.widgets.display import Label
from fieldkit.tui.widgets.form import Ask


class IdentifyPanel(Panel):
    def compose(self) -> ComposeResult:
        yield Label()

    def update(self) -> None:
        plan = self.plan
        facts = {
            "Rack": toned(plan.name, "strong"),
            "Type": plan.text("type"),
            "Now at": joined(plan.text("site"), plan.text("position"), by=" "),
            "Going to": joined(plan.text("new_site"), plan.text("new_position"), by=" "),
            "Cables": f"{len(plan.cables)}, with {counted(len(plan.trunks), 'trunk')}" if plan.cables else "",
        }
        lines = [joined(fitted(toned(title, "muted"), 8), value) for title, value in facts.items() if value]
        self.query_one(Label).show(
            joined(*lines, " ", toned("Waiting for a scan…", "live", bold=True), by="\n")
        )

    def keys(self) -> Iterable[Key]:
        yield Key("t", "Type the name", self._type)

    def scanned(self, code: str) -> bool:
        if not (id_in(code) or "").startswith(RACK) and fold(code) != fold(self.plan.name):
            return False
        self._record(code, Source.SCAN)
        return True

    async def _type(self) -> None:
        ask = Ask("code", "Name on the rack")
        typed = (
            await self.app.form(
                "Read the rack's label", [ask], "Read it from the rack, not from this screen.", "Done"
            )
        )["code"]
        if fold(typed) != fold(self.plan.name) and typed.casefold() in {
            r.name.casefold() for r in self.project.racks()
        }:
            await take_scan(self.app, typed)  # stops everything, as a scan of that rack would
        else:
            self._record(typed, Source.TICK)

    def _record(self, code: str, source: Source) -> None:
        attempts.record(
            self.project, self.rack, self.step.id, attempts.Entry({"code": code}, source), again=True
        )


PANEL = IdentifyPanel
