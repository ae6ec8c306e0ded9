"""The live level: how far out each way, and which side to raise."""

from collections.abc import Iterator
from decimal import Decimal
from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widget import Widget

from fieldkit.actions.instruments.manager import LevelSimulator, Setup
from fieldkit.actions.steps import level
from fieldkit.common.numbers import plain
from fieldkit.common.user_input import numbers
from fieldkit.rules.model.readings import InstrumentType
from fieldkit.rules.model.step import Step
from fieldkit.rules.steps.level import STEADY_MM, Axis, axes_of, judge_level
from fieldkit.tui.kit import Ask, KeyBinding, Label, Panel, Reading, Text, Tone, badge, joined, spread, toned
from fieldkit.tui.steps.shared.measuring import MeasuringPanel, number_ask

_VIAL_SPAN = Decimal("2.5")  # each end of the vial, in limits


class Vial(Widget):
    """A spirit level's vial, whose bubble floats to the high side."""

    DEFAULT_CSS = "Vial { height: 2; max-width: 49; }"
    _shown: tuple[Axis, Decimal | None, Decimal, Tone] | None = None

    def show(self, axis: Axis, mm: Decimal | None, limit: Decimal, tone: Tone = "pass") -> None:
        if self._shown != (axis, mm, limit, tone):
            self._shown = axis, mm, limit, tone
            self.refresh()

    def render(self) -> Content:
        half = (self.size.width - 1) // 2
        if self._shown is None or half < 6:
            return Content()
        axis, mm, limit, tone = self._shown
        edge = round(half / _VIAL_SPAN)
        cells = [
            Content.styled("━", "$muted" if abs(at) < edge else "$line") for at in range(-half, half + 1)
        ]
        cells[half - edge], cells[half], cells[half + edge] = (toned(mark, "muted") for mark in "┣╋┫")
        if mm is not None:
            at = round(abs(mm) / limit * edge)
            at = min(max(at, edge + 1), half) if abs(mm) > limit else at  # never rounded onto the mark
            cells[half + (at if mm > 0 else -at)] = toned("●", tone, bold=True)
        sides = spread(toned(axis.low_side, "muted"), toned(axis.high_side, "muted"), len(cells))
        return Content("\n").join([Content().join(cells), sides])


class AxisView(Vertical):
    """The reading and the vial of one axis."""

    DEFAULT_CSS = "AxisView { width: 1fr; max-width: 52; height: auto; padding-right: 3; }"

    def __init__(self) -> None:
        self._reading, self._vial, self._advice = Reading(unit="mm"), Vial(), Label()
        super().__init__(self._reading, self._vial, self._advice)

    def show(self, axis: Axis, mm: Decimal | None, limit: Decimal, accuracy: Decimal | None) -> None:
        self._reading.caption = f"{axis.name.capitalize()}, over {plain(axis.span_mm)} mm"
        if mm is None:
            self._vial.show(axis, mm, limit)
            self._reading.show("")
            self._advice.show(" ")
            return
        tone: Tone = "fail" if abs(mm) > limit else "warn" if axis.is_close(mm, limit, accuracy) else "pass"
        self._vial.show(axis, mm, limit, tone)
        self._reading.show(str(abs(mm)), tone, {"fail": "OUT", "warn": "MARGINAL"}.get(tone, "IN LIMIT"))
        advice = (
            f"Raise the {axis.side_to_raise(mm).upper()} by {abs(mm)} mm" if abs(mm) > STEADY_MM else "Level"
        )
        self._advice.show(toned(advice, "muted") if tone == "pass" else toned(advice, tone, bold=True))


class LevelPanel(MeasuringPanel):
    """Shows the live level, and captures it."""

    DEFAULT_CSS = "LevelPanel > Horizontal { height: 7; margin-bottom: 1; }"
    sort = InstrumentType.LEVEL

    def __init__(self, rack: str, step: Step) -> None:
        super().__init__(rack, step)
        self.live: level.Levelling | None = None
        self._views, self._status = (AxisView(), AxisView()), Label()

    def compose(self) -> ComposeResult:
        yield Horizontal(*self._views)
        yield self._status

    def limit(self) -> str:
        width, depth = (plain(axis.span_mm) for axis in axes_of(self.plan))
        return (
            f"±{plain(self.plan.limits.level_mm)} mm over the {width} mm width and over the {depth} mm depth"
        )

    def candidates(self) -> list[Setup]:
        manager, own = self.project.instruments, self.live.claim.setup if self.live else None
        return [
            setup for setup in manager.setups(self.sort) if setup == own or not manager.holder(setup.name)
        ]

    def update(self) -> None:
        setup, live = None if self._stopped else self.choice(), self.live
        if live is None or live.claim.setup != setup or live.axes != axes_of(self.plan):
            self._let_go()
            self.live = level.Levelling(self.project, self.rack, self.step.id, setup.name) if setup else None
        self.draw()

    def stop(self) -> None:
        super().stop()
        self._let_go()

    def on_unmount(self) -> None:
        self._let_go()

    def _let_go(self) -> None:
        if self.live:
            self.live.close()
        self.live = None

    def _set_up(self) -> None:
        self._let_go()  # an instrument that is in use cannot be set up again
        super()._set_up()

    def draw(self) -> None:
        live, plan = self.live, self.plan
        if live and live.position is None:
            self.app.launch(partial(self._record, live))
            return
        for view, axis in zip(self._views, axes_of(plan), strict=True):
            view.show(
                axis, live.mm(axis) if live else None, plan.limits.level_mm, live.accuracy if live else None
            )
        self._status.show(self.obstacle(live.claim if live else None) or (self._words(live) if live else ""))

    def _record(self, live: level.Levelling) -> None:
        if live.position is None:
            live.record()

    def _out(self, live: level.Levelling) -> bool:
        return any(abs(live.mm(axis) or Decimal(0)) > self.plan.limits.level_mm for axis in live.axes)

    def _words(self, live: level.Levelling) -> Text:
        position = live.position
        state = badge("STEADY", "live") if live.steady else badge("MOVING", "warn")
        if live.armed:
            words: Text = toned("Hands off. It is captured as soon as it is steady.", "strong")
        elif position and position.instruction:
            words = toned(f"{position.instruction} Then press y.", "strong")
        elif live.claim.simulator and self._out(live):
            words = "Practice: press y to record the fail, or p to turn the feet."
        else:
            words = toned(live.claim.setup.title, "muted")
        return joined(joined(state, words, by=" "), toned(live.warning or "", "warn"), by="\n")

    def keys(self) -> Iterator[KeyBinding]:
        live = self.live
        if live and live.begun:
            if live.position and not live.armed:
                yield KeyBinding("y", "Capture", live.capture, confirms=True)
            yield KeyBinding("x", "Start over", live.start_over)
            return
        if live:
            yield KeyBinding(
                "y", "Record the fail" if self._out(live) else "Capture", live.capture, confirms=True
            )
            yield KeyBinding("v", "Reversal", partial(live.capture, reversal=True), confirms=True)
            if isinstance(simulator := live.claim.simulator, LevelSimulator):
                out = self._out(live)
                tilt = level.PRACTICE_LEVEL_DEG if out else level.PRACTICE_TILT_DEG
                yield KeyBinding("p", "Turn the feet" if out else "Tilt it", partial(simulator.tilt, *tilt))
        yield KeyBinding("t", "Type", self._type)
        yield self.instrument_key()

    async def _type(self) -> None:
        asks = [
            Ask("unit", "Unit", "mm", choices=("mm", "degrees")),
            *(
                number_ask(axis.key, f"Along the {axis.name}", "", f"+ if the {axis.high_side} is high")
                for axis in axes_of(self.plan)
            ),
            *self.typed_asks(),
        ]

        async def record(answers: dict[str, str]) -> None:
            unit = "mm" if answers["unit"] == "mm" else "deg"
            values = {f"{key}_{unit}": value for key, value in numbers(answers, ("x", "y")).items()}
            if not (forecast := judge_level(self.plan, level.typed_readings(values))).passed:
                text = f"{forecast.reasons[0]}\n\nIs it typed correctly?"
                await self.app.confirm("This will FAIL", text, "Record the fail")
            level.record_typed(
                self.project, self.rack, self.step.id, values, answers["serial"], answers["reason"]
            )

        text = "Give mm over the whole span, not mm per metre. The result is marked TYPED."
        await self.app.form("A typed level reading", asks, text, "Record", submit=record)


PANEL: type[Panel] = LevelPanel
