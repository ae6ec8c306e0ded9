"""The coolant watch: in range, stable for 10 minutes, flowing, and clear of the dew point."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import plain, rounded
from fieldkit.rules.engine.extras import extras_in
from fieldkit.rules.model.limits import Limits
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import StepKind
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.steps.shared.timed_finders import WatchFinder
from fieldkit.rules.steps.shared.timed_measurement import Series
from fieldkit.rules.steps.shared.timed_samples import (
    CENTIKELVIN,
    Sample,
    TimedCheck,
    minutes,
    stored_number,
    with_resolution,
)

SETTLE_K = Decimal("0.2")
MARGINAL_SHARE = Decimal("0.8")
# The Magnus formula over water, with Alduchov and Eskridge's constants, and their valid range.
_MAGNUS_B, _MAGNUS_C = Decimal("17.625"), Decimal("243.04")
_COLDEST_ROOM, _WARMEST_ROOM = -40, 50


def dew_point(room_c: Decimal, humidity_pct: Decimal) -> Decimal:
    gamma = (humidity_pct / 100).ln() + _MAGNUS_B * room_c / (_MAGNUS_C + room_c)
    return rounded(_MAGNUS_C * gamma / (_MAGNUS_B - gamma), CENTIKELVIN)


def flow_range(plan: RackPlan) -> str:
    least, most = plan.text("flow_min_lpm"), plan.text("flow_max_lpm")
    if least and most:
        return f"{least} to {most} L/min"
    return f"at least {least} L/min" if least else f"at most {most} L/min" if most else ""


def flow_fault(flow_lpm: Decimal, plan: RackPlan) -> str | None:
    least, most = plan.number("flow_min_lpm"), plan.number("flow_max_lpm")
    if flow_lpm <= 0:
        return "The coolant is not flowing."
    if (least is not None and flow_lpm < least) or (most is not None and flow_lpm > most):
        return f"The flow is {plain(flow_lpm)} L/min; it must be {flow_range(plan)}."
    return None


def range_fault(celsius: Decimal, limits: Limits) -> str | None:
    value = rounded(celsius, CENTIKELVIN)
    if limits.coolant_min_c <= value <= limits.coolant_max_c:
        return None
    return (
        f"The coolant is at {value} °C; it must be {plain(limits.coolant_min_c)} to "
        f"{plain(limits.coolant_max_c)} °C."
    )


@dataclass(frozen=True)
class Conditions:
    """What the technician reads off the CDU and the room's hygrometer."""

    flow_lpm: Decimal
    room_c: Decimal | None = None
    humidity_pct: Decimal | None = None
    extras: Mapping[str, Any] = field(default_factory=dict)  # the CDU's replies, if it was read

    def __post_init__(self) -> None:
        if (self.room_c is None) != (self.humidity_pct is None):
            raise BadInput(
                "The dew point needs the room's temperature and its humidity. Give both or neither."
            )
        if self.humidity_pct is not None and not 1 <= self.humidity_pct <= 100:
            raise BadInput(f"The humidity is {plain(self.humidity_pct)}. Give it in per cent, from 1 to 100.")
        if self.room_c is not None and not _COLDEST_ROOM <= self.room_c <= _WARMEST_ROOM:
            raise BadInput(
                f"The room temperature is {plain(self.room_c)}. "
                f"Give it in °C, from {_COLDEST_ROOM} to {_WARMEST_ROOM}."
            )

    @property
    def dew_point_c(self) -> Decimal | None:
        if self.room_c is None or self.humidity_pct is None:
            return None
        return dew_point(self.room_c, self.humidity_pct)

    def to_data(self) -> dict[str, Any]:
        values = {name: plain(value) for name, value in vars(self).items() if isinstance(value, Decimal)}
        return {**values, **self.extras}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Conditions":
        if "flow_lpm" not in data:
            raise BadInput("The coolant flow is missing. Give flow_lpm, as the CDU shows it.")
        names = ("flow_lpm", "room_c", "humidity_pct")
        return cls(
            **{name: stored_number(data[name]) for name in names if name in data}, extras=extras_in(data)
        )


class CoolantCheck(TimedCheck):
    """Judges a coolant watch, one temperature sample at a time."""

    settle_band = SETTLE_K
    unready_fails = True

    def __init__(self, plan: RackPlan, conditions: Conditions, *, typed: bool = False) -> None:
        super().__init__(plan.limits.coolant_seconds, typed=typed)
        self.plan, self.limits, self.conditions = plan, plan.limits, conditions
        self.dew_point_c = conditions.dew_point_c
        self.min_c = self.max_c = Decimal(0)
        if fault := flow_fault(conditions.flow_lpm, plan):
            self._fails["flow"] = fault

    @property
    def drift_k(self) -> Decimal:
        return self.max_c - self.min_c

    def not_ready(self, value: Decimal) -> str | None:
        return range_fault(value, self.limits) or self.dew_fault(value)

    def dew_fault(self, celsius: Decimal) -> str | None:
        value, margin = rounded(celsius, CENTIKELVIN), self.limits.dew_margin_k
        if self.dew_point_c is None or value >= self.dew_point_c + margin:
            return None
        return (
            f"The coolant is at {value} °C, not {plain(margin)} K above the dew point of "
            f"{self.dew_point_c} °C. Water could condense in the rack."
        )

    def _check(self, sample: Sample) -> None:
        celsius = rounded(sample.value, CENTIKELVIN)
        if self._first:
            self.min_c = self.max_c = celsius
        self.min_c, self.max_c = min(self.min_c, celsius), max(self.max_c, celsius)
        if fault := range_fault(celsius, self.limits):
            self._fails.setdefault("range", fault)
        if fault := self.dew_fault(celsius):
            self._fails.setdefault("dew", fault)
        if self.drift_k > self.limits.coolant_drift_k:
            self._fails.setdefault(
                "drift",
                f"The coolant had drifted {self.drift_k} K at {minutes(self.seconds)}; "
                f"the limit is {plain(self.limits.coolant_drift_k)} K.",
            )

    def judgement(self) -> Judgement:
        limits, flow = self.limits, self.conditions.flow_lpm
        facts: dict[str, Any] = {"seconds": self.seconds, "samples": len(self.samples), "flow_lpm": flow}
        found, dew, notes = "No readings", "", self._notes()
        if self.samples:
            facts |= {"min_c": self.min_c, "max_c": self.max_c, "drift_k": self.drift_k}
            found = f"{self.min_c} to {self.max_c} °C over {minutes(self.seconds)}"
            if self.dew_point_c is not None:
                facts |= {"dew_point_c": self.dew_point_c, "dew_margin_k": self.min_c - self.dew_point_c}
                dew = f", dew point {self.dew_point_c} °C"
        if not flow_range(self.plan):
            notes.append("The plan gives no range for the flow, so any flow above zero passes.")
        facts["summary"] = (
            f"{found}, {plain(flow)} L/min{dew} (limit {plain(limits.coolant_min_c)} to "
            f"{plain(limits.coolant_max_c)} °C, within {plain(limits.coolant_drift_k)} K for "
            f"{minutes(limits.coolant_seconds)}; flow {flow_range(self.plan) or 'above zero'})"
        )
        too_coarse, coarse = self._coarseness(self.drift_k, limits.coolant_drift_k, "drift", "K")
        return Judgement.of(
            fails=self._fails.values(),
            doubts=self._all_doubts() + too_coarse + self._ignored_doubts(limits.coolant_drift_k, "K"),
            notes=notes + coarse,
            facts=self._with_window(facts),
            marginal=self.drift_k > limits.coolant_drift_k * MARGINAL_SHARE or bool(coarse),
        )


def judge_coolant(plan: RackPlan, readings: Mapping[str, Any]) -> Judgement:
    check = CoolantCheck(plan, Conditions.from_data(readings), typed=readings.get("typed") is True)
    return check.replay(readings)


def finder_of(plan: RackPlan) -> WatchFinder:
    """Finds the watch in a log by its temperatures alone, so that no typed answer moves the window."""
    flow = plan.number("flow_max_lpm") or plan.number("flow_min_lpm") or Decimal(1)
    return WatchFinder(
        lambda readings: CoolantCheck(plan, Conditions(flow)).replay(readings),
        plan.limits.coolant_seconds,
        SETTLE_K,
    )


_LIMITS = ("coolant_min_c", "coolant_max_c", "coolant_drift_k", "coolant_seconds", "dew_margin_k")
_NO_DEW_POINT = "The dew point: the room's temperature and humidity were not given."

KIND = StepKind(
    judge=lambda step, plan, item, readings: judge_coolant(plan, readings),
    uses=(*_LIMITS, "flow_min_lpm", "flow_max_lpm"),
    measured=True,
    instrument="thermometer",
    limit=lambda plan: plan.limits.coolant_drift_k,
    measurement=Series,
    upgrade=with_resolution,
    unchecked=lambda readings: [] if "room_c" in readings else [_NO_DEW_POINT],
    sample_unit="°C",
)
