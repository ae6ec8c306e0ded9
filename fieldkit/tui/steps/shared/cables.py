"""A form step at which cords, hoses or copper are unplugged or plugged in, with a list to scan."""

from collections.abc import Iterable
from dataclasses import replace

from textual.app import ComposeResult

from fieldkit.actions.steps.shared.cable_scans import cable_called
from fieldkit.rules.engine.cable_scans import Demand, Tracked, demand_in
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.ports import NOUNS, handling
from fieldkit.rules.model.step import Step
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.signoff.cable_checks import checks_at
from fieldkit.tui.kit import Column, KeyBinding, Label, Rows, Text, joined, toned
from fieldkit.tui.step_text import mark
from fieldkit.tui.steps.shared.form import FormPanel
from fieldkit.tui.steps.shared.ports import PortCheck

_WIDEST_NAME = 24


class CablesPanel(FormPanel):
    """The step's form, and its cables with those not yet scanned first."""

    DEFAULT_CSS = "CablesPanel #cables { margin-top: 1; } CablesPanel.listing > Form { margin-bottom: 0; }"

    def __init__(self, rack: str, step: Step) -> None:
        super().__init__(rack, step)
        does = handling(step)
        assert does
        self._ports = PortCheck(self, does)
        self._count, self._rows = Label(id="cables"), Rows([Column()])
        self._cables: dict[str, Tracked] = {}
        self._left: list[Tracked] = []

    def compose(self) -> ComposeResult:
        yield from (*super().compose(), self._count, self._rows)

    def update(self) -> None:
        progress, does = self.progress, self._ports.does
        checks = checks_at(progress, progress[self.step.id], again=True)
        demand = demand_in(progress.history)
        if not does.connects and demand is Demand.PORTS:
            demand = Demand.CABLES
        cables = checks.cables if checks else ()
        self._cables = {one.cable.id: one for one in cables}
        self._left = [one for one in cables if one.misplaced or not one.meets(demand)]
        super().update()
        self._rows.cursor = not self.form.asks
        self._count.display = self._rows.display = bool(cables)
        self.set_class(bool(cables), "listing")
        # The list needs the room. These are read from the panel, so they can differ from its class's.
        self.compact = bool(cables and self.step.fields)  # type: ignore[misc]
        self.airy = not cables  # type: ignore[misc]
        if not checks:
            return
        nouns = " and ".join(dict.fromkeys(NOUNS[one.cable.kind] for one in checks.handled or cables))
        asked = f"Scan each {nouns} as you {'plug it in' if does.connects else 'unplug it'}"
        count = "{scanned} of {cables} scanned".format(**checks.counts)
        heading = joined(toned(asked, "strong"), toned(count, "accent"))
        if not checks.handled:
            heading = toned(f"Each {nouns} is inside the rack, and travels plugged in.", "muted")
        self._count.show(joined(heading, self._ports.line(), by="\n"))
        width = min(max(len(one.cable.label) for one in cables), _WIDEST_NAME)
        self._rows.columns = [Column("", 1), Column("", width), Column(), Column("", 12)]
        order = sorted(
            cables, key=lambda one: (not one.misplaced, one.stays, one not in self._left, one.scanned)
        )
        self._rows.show_lazily([one.cable.id for one in order], self._cells)

    def _forecast(self) -> Judgement | None:
        forecast = super()._forecast()
        return None if forecast and forecast.passed and self._left else forecast  # no `y` until they are done

    def _cells(self, key: str) -> list[Text]:
        one = self._cables[key]
        state, word = State.READY, toned("stays in" if one.stays else "", "muted")
        if one.misplaced:
            state, word = State.FAILED, toned("wrong port", "fail")
        elif one.scanned and one in self._left:
            word = toned("port is left", "warn")
        elif one.scanned:
            state, word = State.PASSED, toned("port checked" if one.checked else "scanned", "pass")
        ends = " → ".join(map(str, self._ports.does.ends(one.cable).values()))
        return [mark(state), one.cable.label, toned(ends, "muted" if one.cable.label else "plain"), word]

    def keys(self) -> Iterable[KeyBinding]:
        missed = sum(not (one.scanned or one.stays) for one in self._cables.values())
        for key in super().keys():
            if key.key == "y" and missed and key.label != "Record the fail":
                yield replace(key, label=f"{key.label}, {missed} not scanned")
            else:
                yield key
        yield from self._ports.keys()
        if not self.form.asks:  # else the arrows are the form's
            yield from (replace(key, label="") for key in self._rows.keys())

    def scanned(self, code: str) -> bool:
        port, self._ports.port = self._ports.port, None  # a cable that is refused uses it up
        cable = cable_called(self.project, self.progress, self.step.id, code)
        self._ports.port = port
        if cable is None:
            return self._ports.take_port(code)
        done = self._ports.take_cable(cable, scanned=True, again=True)
        if not done.wrong:
            self.app.say(joined(mark(State.PASSED), str(done), by=" "))
        self._rows.show_lazily([], self._cells)  # so that the cursor returns to what is left
        return True

    def stop(self) -> None:
        self._ports.drop()
