"""A step that ends the pressure in a loop, with what the connected gauges say of that."""

from collections.abc import Iterable
from functools import partial

from textual.app import ComposeResult

from fieldkit.actions.instruments import gauge_venting
from fieldkit.actions.instruments.manager import Claim, GaugeSimulator
from fieldkit.rules.model.readings import InstrumentType
from fieldkit.rules.model.step import Step
from fieldkit.tui.kit import Form, KeyBinding, Label, badge, joined, toned
from fieldkit.tui.steps.shared.form import FormPanel
from fieldkit.tui.steps.shared.timed import live_value

_TICK_SECONDS = 0.2


class VentingPanel(FormPanel):
    """A form that waits until the gauges read no pressure."""

    def __init__(self, rack: str, step: Step) -> None:
        super().__init__(rack, step)
        self._live = Label()
        self._claims: list[Claim] = []
        self._pressed: list[Claim] = []

    def compose(self) -> ComposeResult:
        self._live.display = False
        yield self._live
        yield from super().compose()

    def on_mount(self) -> None:
        if self.plan.text("cooling") != "air":
            busy = [
                one.claim.setup
                for one in self.project.timed_tests.running
                if one.claim and one.rack != self.rack
            ]
            setups = [one for one in self.project.instruments.setups(InstrumentType.GAUGE) if one not in busy]
            self._claims = [self.project.instruments.watch(setup.name) for setup in setups]
        self.set_interval(_TICK_SECONDS, self._tick)

    def on_unmount(self) -> None:
        for claim in self._claims:
            claim.release()

    def _tick(self) -> None:
        warnings = {one: gauge_venting.still_pressurised(one.setup, live_value(one)) for one in self._claims}
        pressed = [claim for claim, warning in warnings.items() if warning]
        for widget in self.children:  # the questions come once the pressure has gone
            widget.display = (widget is self._live) == bool(pressed)
        if pressed:
            self._live.show(joined(badge("PRESSURE", "fail"), toned(warnings[pressed[0]], "fail"), by=" "))
        if pressed != self._pressed:
            for claim in self._pressed:  # seen to fall, so it is on this loop unless it was on another
                fell = claim in self._claims and claim not in pressed and live_value(claim) is not None
                if fell and not gauge_venting.last_loop(self.project, claim.setup.serial, self.rack):
                    self.live.watch(claim.setup)
            self.live.read()
            self._pressed = pressed
            self.app.changed()

    def editor(self) -> Form | None:
        return None if self._pressed else self.form

    def keys(self) -> Iterable[KeyBinding]:
        if not self._pressed:
            yield from super().keys()
            return
        claim = self._pressed[0]
        if last := gauge_venting.last_loop(self.project, claim.setup.serial, self.rack):
            yield KeyBinding("u", f"It is still on {last}", partial(self._pass_over, claim))
        if isinstance(claim.simulator, GaugeSimulator):
            yield KeyBinding("p", "Practice: vent it", claim.simulator.vent)

    def _pass_over(self, claim: Claim) -> None:
        self._claims = [one for one in self._claims if one is not claim]
        claim.release()
