"""The coolant watch."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import partial
from typing import Any

from fieldkit.actions.instruments.manager import Claim, ThermometerSimulator
from fieldkit.actions.steps import coolant
from fieldkit.common.numbers import plain
from fieldkit.common.units import quantity
from fieldkit.common.user_input import numbers
from fieldkit.readers.gauge_logs import read_temperatures
from fieldkit.rules.model.readings import InstrumentType
from fieldkit.rules.steps.coolant import (
    MARGINAL_SHARE,
    Conditions,
    CoolantCheck,
    finder_of,
    flow_fault,
    flow_range,
)
from fieldkit.rules.steps.shared.timed_samples import CENTIKELVIN, minutes
from fieldkit.tui.dialogs.form import Submit
from fieldkit.tui.kit import Ask, KeyBinding, Panel, Text, joined, toned
from fieldkit.tui.steps.shared.measuring import number_ask
from fieldkit.tui.steps.shared.timed import Lines, TimedTestPanel

_PRACTICE_CELSIUS = 22
_PRACTICE_WARMING = Decimal("0.25")  # K per minute


class CoolantPanel(TimedTestPanel):
    """Runs the coolant temperature test."""

    sort, caption, unit, resolution = InstrumentType.THERMOMETER, "Coolant", "°C", CENTIKELVIN

    def limit(self) -> str:
        limits = self.plan.limits
        return (
            f"{plain(limits.coolant_min_c)} to {plain(limits.coolant_max_c)} °C, within "
            f"{plain(limits.coolant_drift_k)} K for {minutes(limits.coolant_seconds)}, "
            f"flow {flow_range(self.plan) or 'above zero'}"
        )

    def needed_seconds(self) -> Decimal:
        return self.plan.limits.coolant_seconds

    def lines(self, facts: Mapping[str, Any], values: Sequence[float]) -> tuple[Lines, tuple[float, float]]:
        limits = self.plan.limits
        low, high = float(limits.coolant_min_c), float(limits.coolant_max_c)
        if "min_c" not in facts:
            return [(low, f"{low:g} °C", "fail"), (high, f"{high:g} °C", "fail")], (
                min([low - 2, *values]),
                max([high + 2, *values]),
            )
        # The room that is left: each new extreme draws the other limit closer.
        drift = float(limits.coolant_drift_k)
        low, high = max(low, float(facts["max_c"]) - drift), min(high, float(facts["min_c"]) + drift)
        lines: Lines = [(low, f"limit {low:.2f}", "fail"), (high, f"limit {high:.2f}", "fail")]
        return lines, (min([low, *values]) - drift / 4, max([high, *values]) + drift / 4)

    def so_far(self, facts: Mapping[str, Any]) -> Text:
        drift, limit = Decimal(facts.get("drift_k", 0)), self.plan.limits.coolant_drift_k
        return joined(
            toned(
                f"Drift {drift} of {plain(limit)} K", "warn" if drift > limit * MARGINAL_SHARE else "strong"
            ),
            toned(f"{facts['flow_lpm']} L/min", "muted"),
            toned(f"Dew {facts['dew_point_c']} °C", "muted") if "dew_point_c" in facts else "",
        )

    def invitation(self, claim: Claim) -> Text:
        return joined(toned(claim.setup.title, "muted"), "Put the probe in the supply, and press y.", by="\n")

    def reading_asks(self) -> list[Ask]:
        return [number_ask("value", "Coolant now", "°C")]

    def idle_keys(self) -> Iterator[KeyBinding]:
        if self.preview:
            yield KeyBinding("y", "Start", partial(self._start, self.preview))
        yield KeyBinding("t", "Type", self._start_typed)
        yield KeyBinding("i", "Log", self._from_log)

    def _conditions(
        self, then: Callable[[Conditions, Mapping[str, str]], object]
    ) -> tuple[list[Ask], Submit]:
        """The questions about the CDU and the room, and what checks their answers before `then`."""
        asks = [
            number_ask("flow_lpm", "Flow on the CDU", "L/min", flow_range(self.plan)),
            number_ask("room_c", "Room temperature", "°C", "For the dew point", optional=True),
            number_ask("humidity_pct", "Room humidity", "%", "For the dew point", optional=True),
        ]

        async def submit(answers: dict[str, str]) -> None:
            conditions = Conditions.from_data(numbers(answers, [ask.name for ask in asks]))
            why = flow_fault(conditions.flow_lpm, self.plan)
            if not why and "value" in answers:
                why = CoolantCheck(self.plan, conditions).not_ready(quantity(answers["value"], self.unit))
            if why:
                await self.app.confirm(
                    "This will FAIL", f"{why}\n\nIs it typed correctly?", "Record the fail"
                )
            then(conditions, answers)

        return asks, submit

    async def _ask(
        self, title: str, more: Sequence[Ask], then: Callable[[Conditions, Mapping[str, str]], object]
    ) -> None:
        asks, submit = self._conditions(then)
        await self.app.form(title, [*asks, *more], verb="Start", submit=submit)

    def _start(self, thermometer: Claim) -> Awaitable[None]:
        def start(conditions: Conditions, _: Mapping[str, str]) -> None:
            coolant.begin(self.project, self.rack, self.step.id, conditions, thermometer.setup.name)

        return self._ask("Watch the coolant", [], start)

    def _start_typed(self) -> Awaitable[None]:
        def start(conditions: Conditions, answers: Mapping[str, str]) -> None:
            typed = answers["serial"], answers["reason"], quantity(answers["value"], self.unit)
            coolant.begin_typed(self.project, self.rack, self.step.id, conditions, *typed)

        return self._ask("A typed coolant watch", [*self.typed_asks(), *self.reading_asks()], start)

    async def _from_log(self) -> None:
        file = await self.pick_log(read_temperatures)

        def judge(conditions: Conditions, answers: Mapping[str, str]) -> None:
            coolant.record(self.project, self.rack, self.step.id, conditions, file, answers["serial"])

        await self.ask_to_record(file, finder_of(self.plan), *self._conditions(judge))

    def practice_keys(self) -> Iterator[KeyBinding]:
        claim = self.claim
        if claim and isinstance(simulator := claim.simulator, ThermometerSimulator):
            drifting = simulator.celsius != _PRACTICE_CELSIUS
            yield KeyBinding(
                "p",
                "Steady it" if drifting else "Make it drift",
                partial(self._drift, simulator, not drifting),
            )

    def _drift(self, simulator: ThermometerSimulator, on: bool) -> None:
        simulator.warm(_PRACTICE_WARMING if on else 0)
        if not on:
            simulator.set(_PRACTICE_CELSIUS)
        self.app.say(f"Practice: the coolant {'is warming' if on else 'is steady'}.", "warn")


PANEL: type[Panel] = CoolantPanel
