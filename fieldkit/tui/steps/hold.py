"""The pressure hold."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any

from fieldkit.actions.instruments import gauge_venting
from fieldkit.actions.instruments.manager import Claim, GaugeSimulator
from fieldkit.actions.steps import hold
from fieldkit.common.errors import NotSaved, Refused
from fieldkit.common.numbers import MBAR, plain
from fieldkit.common.text import some
from fieldkit.readers.gauge_logs import read_pressures
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.readings import InstrumentType
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.steps.hold import MARGINAL_SHARE, HoldCheck, HoldLimits, finder_of
from fieldkit.rules.steps.shared.timed_phases import Stage
from fieldkit.rules.steps.shared.timed_samples import minutes
from fieldkit.tui.kit import Ask, KeyBinding, Panel, Text, badge, joined, toned
from fieldkit.tui.services.timed_tests import overpressure
from fieldkit.tui.step_focus import before_pressure
from fieldkit.tui.steps.shared.measuring import Offer, number_ask
from fieldkit.tui.steps.shared.timed import Lines, TimedTestPanel, live_value, typed_reading


class HoldPanel(TimedTestPanel):
    """Runs the pressure hold."""

    sort, caption, unit, resolution = InstrumentType.GAUGE, "Pressure", "bar", MBAR
    thermometer: str | None = None
    _over = True  # the alarm sounds only on crossing the ceiling, so not again on opening this panel

    @property
    def terms(self) -> HoldLimits | None:
        """The hold's limits, or None if the plan's pressures allow no test."""
        if (watch := self.running) and isinstance(watch.check, HoldCheck):
            return watch.check.terms
        try:
            return hold.terms_of(self.progress, self.step.id)
        except Refused:
            return None

    def limit(self) -> str:
        if (terms := self.terms) is None:
            return ""
        return (
            f"{plain(terms.target_bar)} bar of {terms.medium} for {minutes(terms.limits.hold_seconds)}, "
            f"drop at most {plain(terms.limits.hold_drop_bar)} bar, ceiling {terms.ceiling_bar} bar"
        )

    def needed_seconds(self) -> Decimal:
        return self.plan.limits.hold_seconds

    def lines(self, facts: Mapping[str, Any], values: Sequence[float]) -> tuple[Lines, tuple[float, float]]:
        if "start_bar" in facts:
            start, drop = float(facts["start_bar"]), float(facts["limit_bar"])
            return [(start - drop, f"limit {start - drop:.3f}", "fail")], (
                start - 1.3 * drop,
                start + 0.3 * drop,
            )
        if (terms := self.terms) is None:
            return [], (0, 1)
        target, ceiling = float(terms.target_bar), float(terms.ceiling_bar or terms.target_bar)
        lines: Lines = [(target, f"target {target:g}", "accent"), (ceiling, f"ceiling {ceiling:g}", "fail")]
        return lines, (0, max([ceiling, *values]))

    def so_far(self, facts: Mapping[str, Any]) -> Text:
        drop, corrected = Decimal(facts["drop_bar"]), Decimal(facts.get("corrected_drop_bar", 0))
        close = max(drop, corrected) > Decimal(facts["limit_bar"]) * MARGINAL_SHARE
        return joined(
            toned(f"Drop {drop} of {plain(Decimal(facts['limit_bar']))} bar", "warn" if close else "strong"),
            toned(f"{corrected} corrected", "warn" if close else "muted") if corrected > drop else "",
            toned(f"Drift {facts['drift_k']} K", "muted") if Decimal(facts.get("drift_k", 0)) else "",
        )

    def invitation(self, claim: Claim) -> Text:
        if self._leak_found():
            return toned("Practice: this loop still leaks. Press p to mend it, then y to retest.", "warn")
        if last := self._last_loop():
            words = toned(gauge_venting.vent_first(self.project, self.rack, last), "warn")
            return joined(badge("VENT THE GAUGE", "warn"), words, by=" ")
        if claim.simulator and (
            last := gauge_venting.last_loop(self.project, claim.identity.serial, self.rack)
        ):
            words = toned(
                f"It was last on {last}, and must read zero first. In practice, y vents it and pumps.", "warn"
            )
            return joined(badge("VENT THE GAUGE", "warn"), words, by=" ")
        if first := self._first():
            return toned(f"Do this before the loop is pressurised: {first}.", "warn")
        beside = f", with {self.thermometer}" if self.thermometer else ""
        then = "In practice the app pumps." if claim.simulator else "Then pump up."
        return joined(
            toned(claim.setup.title + beside, "muted"),
            f"Open the gauge to the loop, and press y. {then}",
            by="\n",
        )

    def _last_loop(self) -> str:
        """The rack that the gauge on show may still be on. In practice the app vents it."""
        claim = self.preview
        return (
            gauge_venting.last_loop(self.project, claim.identity.serial, self.rack)
            if claim and not claim.simulator
            else ""
        )

    def _sound(self, value: Decimal) -> None:
        """Sound the alarm outside a hold too: someone may pump before Start, or after the end."""
        terms = self.terms
        alarm = HoldCheck(terms).alarm(value) if terms else None
        if alarm and not self._over:
            self.app.launch(partial(overpressure, self.app, self.rack, self.plan.name, self.step.id, alarm))
        self._over = bool(alarm)
        if alarm:
            self.show_alarm(value, alarm)

    def draw(self) -> None:
        super().draw()
        if self.running:
            self._over = True  # the test has its own alarm, which must not sound again when it ends
        elif self.preview and (value := live_value(self.preview)) is not None:
            with suppress(NotSaved):  # starting the hold reports a full disk
                gauge_venting.notice(self.project, self.preview.identity.serial, self.rack, value)
            self._sound(value)

    def reading_asks(self) -> list[Ask]:
        return [
            number_ask("value", "Pressure", "bar"),
            number_ask("celsius", "Temperature", "°C", "Give it every time, or never", optional=True),
        ]

    def idle_keys(self) -> Iterator[KeyBinding]:
        if self.preview and not self._last_loop():
            again = self.progress[self.step.id].state is not State.READY
            yield KeyBinding(
                "y", "Retest" if again else "Start", partial(self._start, self.preview), confirms=True
            )
        yield KeyBinding("t", "Type", self._start_typed)
        yield KeyBinding("i", "Log", self._from_log)

    def offers(self) -> Iterator[Offer]:
        yield from super().offers()
        if self.thermometer:
            yield partial(setattr, self, "thermometer", None), "Use no thermometer", ""
        for setup in self.project.instruments.free(InstrumentType.THERMOMETER) if self.candidates() else ():
            if setup.name != self.thermometer:
                yield (
                    partial(setattr, self, "thermometer", setup.name),
                    f"Add {setup.title}",
                    "A probe on the loop",
                )

    def _first(self) -> str:
        return some([step.step.title for step in before_pressure(self.progress, self.step.id)], 2)

    async def _warn(self) -> None:
        if first := self._first():
            text = (
                f"Not done yet: {first}.\n\n"
                "Once the loop is pressurised, the rack must be vented and made safe before that."
            )
            await self.app.confirm("Pressurise now?", text, "Go on anyway")

    async def _start(self, gauge: Claim) -> None:
        await self._warn()
        hold.begin(self.project, self.rack, self.step.id, gauge.setup.name, self.thermometer)

    async def _start_typed(self) -> None:
        async def start(answers: dict[str, str]) -> None:
            serial, reason = answers["serial"], answers["reason"]
            if last := gauge_venting.last_loop(self.project, serial, self.rack):
                text = f"It was last on {last}. Go on only if it has read zero since, and is on this loop."
                await self.app.confirm("Is the gauge on this rack?", text, "It is")
            hold.begin_typed(
                self.project, self.rack, self.step.id, serial, reason, *typed_reading(answers, self.unit)
            )

        await self._warn()
        text = (
            "Pump up, close the valve and let it settle. The app keeps the time, and calls for a reading "
            "every 5 minutes. The result is marked TYPED."
        )
        await self.app.form(
            "A typed hold", [*self.typed_asks(), *self.reading_asks()], text, "Start", submit=start
        )

    async def _from_log(self) -> None:
        await self._warn()
        finder = finder_of(hold.terms_of(self.progress, self.step.id))
        file = await self.pick_log(read_pressures)
        await self.ask_to_record(
            file,
            finder,
            [],
            lambda answers: hold.record(self.project, self.rack, self.step.id, file, answers["serial"]),
        )

    def _simulator(self) -> GaugeSimulator | None:
        claim = self.claim
        return claim.simulator if claim and isinstance(claim.simulator, GaugeSimulator) else None

    def _leak_found(self) -> bool:
        simulator, made = self._simulator(), self.progress[self.step.id].attempts
        return bool(simulator and simulator.leaking and any(one.verdict is Verdict.FAIL for one in made))

    def practice_keys(self) -> Iterator[KeyBinding]:
        simulator, watch, terms = self._simulator(), self.running, self.terms
        if simulator is None or terms is None:
            return
        if watch and watch.claim and watch.view.latest and watch.view.stage is Stage.WAITING:
            yield KeyBinding("p", "Pump", partial(hold.pump_simulator, terms, watch.claim))
        elif simulator.leaking:
            # Unlisted until the learner has found the leak.
            yield KeyBinding(
                "p", "Mend the leak" if self._leak_found() else "", partial(self._leak, simulator, Decimal(0))
            )
        else:
            label = "Make it leak" if watch else ""
            yield KeyBinding("p", label, partial(self._leak, simulator, hold.PRACTICE_LEAK_BAR_PER_MINUTE))

    def _leak(self, simulator: GaugeSimulator, rate: Decimal) -> None:
        simulator.leak(rate)
        self.app.say(f"Practice: the loop {'now leaks' if rate else 'is tight'}.", "warn")


PANEL: type[Panel] = HoldPanel
