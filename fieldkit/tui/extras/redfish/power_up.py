"""Starting the switches and the servers, with the trays in view."""

from collections.abc import Iterable
from dataclasses import replace

from textual.app import ComposeResult

from fieldkit.actions.steps.form import confirm
from fieldkit.common.errors import BadInput
from fieldkit.common.text import some
from fieldkit.rules.engine.answers import judge_answers
from fieldkit.rules.extras.redfish.elevation import ElevationRow, elevation
from fieldkit.rules.extras.redfish.evidence import KEY, SERVERS_ON
from fieldkit.rules.extras.redfish.verdict import NO_POWER_OFF
from fieldkit.rules.model.verdict import Judgement
from fieldkit.tui.kit import KeyBinding, Label, Text, counted, toned
from fieldkit.tui.screens.trays import TraysPage
from fieldkit.tui.services import trays as service
from fieldkit.tui.steps.shared.form import FormPanel
from fieldkit.tui.widgets.elevation import Elevation


class PowerUpPanel(FormPanel):
    """The step's form under the elevation. Recording `servers-on` reads every BMC afresh."""

    DEFAULT_CSS = """
    PowerUpPanel > Form { margin-bottom: 0; }
    PowerUpPanel > #trays { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }
    """
    airy, compact = False, True

    def compose(self) -> ComposeResult:
        self._elevation, self._summary = Elevation(), Label(id="trays")
        self._rows: list[ElevationRow] = []
        yield from (self._elevation, self._summary, *super().compose())

    def on_mount(self) -> None:
        service.view(self.app, self.rack, powering_up=True)

    def on_unmount(self) -> None:
        service.leave(self.app, self.rack)

    def update(self) -> None:
        self._rows = elevation(self.progress.history, self.project.bmcs.latest(self.rack))
        self._elevation.show(self._rows)
        self._summary.show(self._in_brief())
        super().update()

    def _troubled(self) -> list[ElevationRow]:
        found = [row for row in self._rows if row.tray and not row.judgement.passed]
        return sorted(found, key=lambda row: row.word not in ("wet", "wrong"))

    def _in_brief(self) -> Text:
        if troubled := self._troubled():
            first = troubled[0]
            return toned(
                f"Start no server. {first.device.name}: {first.judgement.reasons[0]}", "warn", bold=True
            )
        if unread := sum(row.tray is None for row in self._rows):
            return toned(f"Reading {counted(unread, 'BMC')}…", "muted")
        dry = f"{sum(row.tray.dry for row in self._rows if row.tray)} detectors dry."
        if off := [row.device.name for row in self._rows if row.tray and row.tray.cuts_power is False]:
            return toned(f"{dry} ", "pass") + toned(f"{NO_POWER_OFF}: {some(off, 2)}.", "warn")
        return toned(f"{dry} Look at the joints too: dry trays are not a dry rack.", "pass")

    def _forecast(self) -> Judgement | None:
        if self.step.id != SERVERS_ON:
            return super()._forecast()
        if not self.form.complete or self.form.typing:
            return None
        try:
            own = judge_answers(self.step, self.plan, None, self.readings())
        except BadInput:
            return None
        if own.passed and (troubled := self._troubled()):
            way_on = "Press e for why. A supervisor can waive the step."
            return replace(troubled[0].judgement, reasons=(way_on,))
        return own

    def keys(self) -> Iterable[KeyBinding]:
        for key in super().keys():
            yield (
                replace(key, label="Record it")
                if key.label == "Record the fail" and self._troubled()
                else key
            )
        if self.project.bmcs.wanting_login(self.rack):
            yield KeyBinding("p", "Log in", lambda: service.log_in(self.app, self.rack))
        yield KeyBinding("e", "Trays", lambda: self.app.show(TraysPage(self.rack)))

    async def record(self) -> None:
        if self.step.id != SERVERS_ON:
            return await super().record()
        app, project, rack, answers = self.app, self.project, self.rack, self.readings()
        reading = await app.work("Reading the trays", lambda report: project.bmcs.read(rack, None, report))
        try:
            readings = {**answers, KEY: reading.evidence()}
            attempt = await app.act(confirm, project, rack, self.step.id, readings, files=self.files)
        finally:  # even if the watch has blocked the step meanwhile
            service.alarm_if_wet(app, rack, dict(reading.trays))
        self.files = []
        if attempt and attempt.verdict != "inconclusive":  # then the current still stands
            self.form.clear()
        return None
