"""The test medium, under the target and the ceiling in large digits."""

from collections.abc import Iterable
from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal

from fieldkit.actions.plans import editing
from fieldkit.common.errors import Refused
from fieldkit.common.numbers import MBAR, plain, rounded
from fieldkit.rules.model.step import Step
from fieldkit.rules.steps.hold import PRESSURES, HoldLimits
from fieldkit.tui.kit import KeyBinding, Label, Panel, Reading
from fieldkit.tui.planning import ask_figure
from fieldkit.tui.steps.shared.form import FormPanel


class PressureSetupPanel(FormPanel):
    """A form under the target and ceiling pressures."""

    DEFAULT_CSS = """
    PressureSetupPanel > Horizontal { height: 4; margin-bottom: 1; }
    PressureSetupPanel Reading { width: 1fr; max-width: 34; }
    """
    compact = True

    def __init__(self, rack: str, step: Step) -> None:
        super().__init__(rack, step)
        self._digits = [Reading(caption, "bar") for caption in ("Operating", "Target", "Never exceed")]
        self._refusal = Label(tone="fail")

    def compose(self) -> ComposeResult:
        yield Horizontal(*self._digits)
        yield self._refusal
        yield from super().compose()

    def _refused(self) -> str:
        try:
            HoldLimits.of(self.plan)
        except Refused as error:
            return str(error)
        return ""

    def update(self) -> None:
        super().update()
        (operating, ceiling), factor = map(self.plan.number, PRESSURES), self.plan.limits.hold_factor
        refusal = self._refused()
        self._refusal.show(refusal)
        self.form.display = not refusal
        if operating and ceiling:
            self._digits[0].show(plain(operating), "muted")
            target = plain(rounded(operating * factor, MBAR))
            self._digits[1].show(target, "fail" if refusal else "accent", f"{plain(factor)} ×")
            self._digits[2].show(plain(ceiling), "warn")

    def keys(self) -> Iterable[KeyBinding]:
        if self._refused():
            yield KeyBinding("e", "Correct the pressures", self._correct)
        else:
            yield from super().keys()

    async def _correct(self) -> None:
        save = partial(self.app.act, editing.set_figures, self.project, self.rack)
        asks = [ask_figure(name, self.plan.text(name)) for name in PRESSURES]
        await self.app.form(
            f"Pressures of {self.plan.name}", asks, "Take them from the rack's maker.", submit=save
        )


PANEL: type[Panel] = PressureSetupPanel
