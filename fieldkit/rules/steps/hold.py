"""The pressure hold: 1.5 times operating pressure for 15 minutes, dropping at most 0.1 bar."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from functools import partial
from statistics import median
from typing import Any

from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.numbers import MBAR, plain, rounded
from fieldkit.common.units import ATMOSPHERE_BAR
from fieldkit.rules.model.limits import Limits
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.plan_fields import figure
from fieldkit.rules.model.step import Headline, Readings, StepKind
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.steps.shared.timed_finders import HoldFinder
from fieldkit.rules.steps.shared.timed_measurement import PressureSeries
from fieldkit.rules.steps.shared.timed_samples import (
    CENTIKELVIN,
    WINDOW,
    Sample,
    TimedCheck,
    minutes,
    samples_of,
    stored_number,
    with_resolution,
)

SETTLE_BAR = Decimal("0.02")
MAX_RISE_BAR = Decimal("0.05")
MAX_WATER_DRIFT_K = Decimal(1)
MAX_TEMPERATURE_GAP_SECONDS = Decimal(60)
MARGINAL_SHARE = Decimal("0.8")
MEDIAN_OF = 5
ZERO_CELSIUS = Decimal("273.15")
PRESSURES = ("operating_bar", "ceiling_bar")


class Medium(StrEnum):
    WATER = "water"
    NITROGEN = "nitrogen"

    @classmethod
    def called(cls, name: object) -> "Medium":
        try:
            return cls(str(name).strip().lower())
        except ValueError:
            raise BadInput(f"The medium is {name!r}. Use water or nitrogen.") from None


@dataclass(frozen=True)
class HoldLimits:
    """The limits of one pressure hold. Raises Refused if the test pressure is above the ceiling."""

    operating_bar: Decimal
    ceiling_bar: Decimal | None  # None only for a log judged outside a project
    medium: Medium = Medium.WATER
    limits: Limits = field(default_factory=Limits)

    def __post_init__(self) -> None:
        if self.ceiling_bar is not None and self.target_bar > self.ceiling_bar:
            raise Refused(
                f"The test pressure of {plain(self.target_bar)} bar ({plain(self.limits.hold_factor)} × "
                f"{plain(self.operating_bar)}) is above the never-exceed pressure of "
                f"{plain(self.ceiling_bar)} bar. Check both with the rack maker; only a supervisor can set "
                "a lower test factor."
            )

    @classmethod
    def of(cls, plan: RackPlan, medium: object = Medium.WATER) -> "HoldLimits":
        operating, ceiling = map(plan.number, PRESSURES)
        if operating is None or ceiling is None:
            missing = [f"{figure(name).title.lower()} ({name})" for name in PRESSURES if not plan.text(name)]
            raise Refused(
                f"{plan.name} has no {' and no '.join(missing)}. There is no default: "
                "put the rack maker's figures in its plan."
            )
        return cls(operating, ceiling, Medium.called(medium), plan.limits)

    @property
    def target_bar(self) -> Decimal:
        return max(rounded(self.operating_bar * self.limits.hold_factor, MBAR), MBAR)

    @property
    def pressures(self) -> str:
        ceiling = f", ceiling {plain(self.ceiling_bar)} bar" if self.ceiling_bar else ""
        factor, operating = plain(self.limits.hold_factor), plain(self.operating_bar)
        return f"target {plain(self.target_bar)} bar ({factor} × {operating}){ceiling}"

    def over(self, bar: Decimal) -> bool:
        return self.ceiling_bar is not None and rounded(bar, MBAR) > self.ceiling_bar


def at_temperature(bar: Decimal, celsius: Decimal, wanted_celsius: Decimal) -> Decimal:
    """Convert a gas's gauge pressure to what it would read at another temperature."""
    absolute = bar + ATMOSPHERE_BAR
    return absolute * (wanted_celsius + ZERO_CELSIUS) / (celsius + ZERO_CELSIUS) - ATMOSPHERE_BAR


class HoldCheck(TimedCheck):
    """Judges a pressure hold, one sample at a time."""

    settle_band = SETTLE_BAR
    pressurised = True

    def __init__(self, terms: HoldLimits, *, typed: bool = False) -> None:
        super().__init__(terms.limits.hold_seconds, typed=typed)
        self.terms = terms
        self.peak_before_bar: Decimal | None = None
        self.temperature_of: object = None  # "gauge" or "thermometer", in a live hold
        self.start_bar = self.peak_bar = self._lowest_median = Decimal(0)
        self.drop_bar = self.corrected_drop_bar = self.rise_bar = rounded(Decimal(0), MBAR)
        # Typed readings are minutes apart, so they are not smoothed by a median.
        self._recent: deque[Decimal] = deque(maxlen=1 if typed else MEDIAN_OF)
        self._first_celsius: Decimal | None = None
        self._coldest = self._warmest = self._temperature_at = Decimal(0)
        self._temperature_gap = Decimal(0)

    def not_ready(self, value: Decimal) -> str | None:
        if self.terms.over(value):
            return f"Vent to below {self.terms.ceiling_bar} bar."
        if rounded(value, MBAR) < self.terms.target_bar:
            return f"Pump up to {plain(self.terms.target_bar)} bar or a little more, then shut the pump off."
        return None

    def alarm(self, value: Decimal) -> str | None:
        if not self.terms.over(value):
            return None
        return (
            f"{rounded(value, MBAR)} bar is above the never-exceed pressure of {self.terms.ceiling_bar} bar. "
            "Stop the pump and vent the loop."
        )

    def _check(self, sample: Sample) -> None:
        terms, bar = self.terms, rounded(sample.value, MBAR)
        if self._first:
            self.peak_bar = bar if len(self.samples) == 1 else self.peak_bar
            self.start_bar = self._lowest_median = bar
            self._first_celsius = None
            self._recent.clear()
            if bar < terms.target_bar:
                self._doubts["target"] = (
                    f"It starts at {bar} bar, below the target of {plain(terms.target_bar)} bar."
                )
        self.peak_bar = max(self.peak_bar, bar)
        if alarm := self.alarm(bar):
            self._fails.setdefault("ceiling", f"Overpressure at {minutes(self.seconds)}: {alarm}")
        self.drop_bar = max(self.drop_bar, self.start_bar - bar)
        self._check_drop("drop", "The pressure", self.drop_bar)
        self._check_rise(bar)
        self._temperature_gap = max(self._temperature_gap, self.seconds - self._temperature_at)
        if sample.temperature is not None:
            self._check_temperature(sample.value, sample.temperature)

    def _check_drop(self, rule: str, what: str, drop: Decimal) -> None:
        limit = self.terms.limits.hold_drop_bar
        if drop > limit and rule not in self._fails:
            self._fails[rule] = (
                f"{what} had dropped {drop} bar at {minutes(self.seconds)}; the limit is {plain(limit)} bar."
            )

    def _check_rise(self, bar: Decimal) -> None:
        self._recent.append(bar)
        if len(self._recent) != self._recent.maxlen:
            return
        # The minimum starts at the first reading, or a top-up in the first seconds would be missed.
        middle = median(self._recent)
        self._lowest_median = min(self._lowest_median, middle)
        self.rise_bar = max(self.rise_bar, middle - self._lowest_median)
        if self.rise_bar > MAX_RISE_BAR:
            self._doubts.setdefault(
                "rise",
                f"The pressure had risen {self.rise_bar} bar at {minutes(self.seconds)}; the most allowed is "
                f"{MAX_RISE_BAR} bar. A top-up or warming can hide a leak.",
            )

    def _check_temperature(self, bar: Decimal, celsius: Decimal) -> None:
        if celsius <= -ZERO_CELSIUS:
            self._doubts.setdefault("sensor", f"A temperature of {celsius} °C is a sensor fault.")
            return
        if self._first_celsius is None:
            self._first_celsius = self._coldest = self._warmest = celsius
        self._temperature_at = self.seconds
        self._coldest, self._warmest = min(self._coldest, celsius), max(self._warmest, celsius)
        if self.terms.medium is Medium.NITROGEN:
            corrected = rounded(at_temperature(bar, celsius, self._first_celsius), MBAR)
            self.corrected_drop_bar = max(self.corrected_drop_bar, self.start_bar - corrected)
            if "drop" not in self._fails:
                self._check_drop("corrected", "Corrected for temperature, it", self.corrected_drop_bar)
        elif self.drift_k > MAX_WATER_DRIFT_K:
            self._doubts.setdefault(
                "drift",
                f"The temperature had drifted {self.drift_k} K at {minutes(self.seconds)}. Water cannot be "
                f"corrected, so the most allowed is {MAX_WATER_DRIFT_K} K.",
            )

    @property
    def drift_k(self) -> Decimal:
        return rounded(self._warmest - self._coldest, CENTIKELVIN)

    def judgement(self) -> Judgement:
        doubts, notes = self._all_doubts(), self._notes()
        if self._first_celsius is None and self.temperature_of != "thermometer":
            if self.terms.medium is Medium.NITROGEN:
                notes.append("No temperatures were taken, so the drop is not corrected for them.")
        elif self._temperature_gap > max(MAX_TEMPERATURE_GAP_SECONDS, self.max_gap):
            doubts.append(f"Temperatures are missing for {minutes(self._temperature_gap)} of the hold.")
        if self._fails and self.seconds > self.needed_seconds + self.max_gap:
            notes.append(f"All {minutes(self.seconds)} under pressure is judged.")
        if self._window and "drop" in self._fails and self.samples[-1].value < self.start_bar / 2:
            notes.append(
                f"Only a quick fall to zero, after {minutes(self.needed_seconds)}, counts as venting."
            )
        if self.drift_k and self.temperature_of == "gauge":
            notes.append("Temperatures are the gauge's own, not the fluid's.")
        if self.peak_before_bar is not None:
            peak = rounded(self.peak_before_bar, MBAR)
            notes.append(f"Pumping up reached {peak} bar, above the never-exceed pressure.")
        worst = max(self.drop_bar, self.corrected_drop_bar)
        limit = self.terms.limits.hold_drop_bar
        settling = rounded(stored_number(self._window.get("highest_before", 0)), MBAR) - self.start_bar
        if overshot := settling > limit:
            notes.append(f"It fell {settling} bar after pumping, before it settled and the hold began.")
        too_coarse, coarse = self._coarseness(worst, limit, "drop", "bar")
        doubts, notes = doubts + too_coarse + self._ignored_doubts(limit, "bar"), notes + coarse
        marginal = (
            worst > limit * MARGINAL_SHARE or self.peak_before_bar is not None or bool(coarse) or overshot
        )
        return Judgement.of(
            fails=self._fails.values(), doubts=doubts, notes=notes, facts=self._facts(), marginal=marginal
        )

    def _facts(self) -> dict[str, Any]:
        terms, limits = self.terms, self.terms.limits
        facts: dict[str, Any] = {
            "drop_bar": self.drop_bar,
            "seconds": self.seconds,
            "rise_bar": self.rise_bar,
            "gap_seconds": self.longest_gap,
            "samples": len(self.samples),
            "medium": str(terms.medium),
            "target_bar": terms.target_bar,
            "limit_bar": limits.hold_drop_bar,
            "hold_seconds": limits.hold_seconds,
        }
        found, corrected = "No readings", ""
        if terms.ceiling_bar is not None:
            facts["ceiling_bar"] = terms.ceiling_bar
        if self._first_celsius is not None:
            facts["drift_k"] = self.drift_k
            if terms.medium is Medium.NITROGEN:
                facts["corrected_drop_bar"] = self.corrected_drop_bar
                corrected = f" ({self.corrected_drop_bar} corrected)"
        if self.samples:
            end = rounded(self.samples[-1].value, MBAR)
            facts |= {"start_bar": self.start_bar, "end_bar": end, "peak_bar": self.peak_bar}
            found = (
                f"Dropped {self.drop_bar} bar{corrected} in {minutes(self.seconds)} from {self.start_bar} bar"
            )
        facts["summary"] = (
            f"{found}, {terms.medium} (limit {plain(limits.hold_drop_bar)} bar in "
            f"{minutes(limits.hold_seconds)}; target {plain(terms.target_bar)} bar)"
        )
        return self._with_window(facts)


def judge_hold(terms: HoldLimits, readings: Mapping[str, Any]) -> Judgement:
    check = HoldCheck(terms, typed=readings.get("typed") is True)
    check.temperature_of = readings.get("temperature_of")
    if "peak_before" in readings and terms.over(peak := stored_number(readings["peak_before"])):
        check.peak_before_bar = peak
    return check.replay(readings)


def finder_of(terms: HoldLimits) -> HoldFinder:
    """Finds the hold in a log."""
    judge = partial(judge_hold, terms)
    return HoldFinder(judge, terms.limits.hold_seconds, SETTLE_BAR, terms.target_bar, terms.over)


def _unchecked(readings: Readings) -> Iterator[str]:
    if isinstance(window := readings.get(WINDOW), Mapping) and window.get("ends_early"):
        yield "That the fall after the hold was venting, and no burst: this is the technician's word."
    if not readings.get("raw") and not readings.get("before"):
        yield "That the gauge was on this rack's loop: this is the technician's word."
    if all(sample.temperature is None for sample in samples_of(readings)):
        yield "That warming did not hide a drop: no temperature was read."


def _worst(facts: Mapping[str, Any], item: str) -> tuple[Decimal, str]:
    drop = max(Decimal(facts["drop_bar"]), Decimal(facts.get("corrected_drop_bar", 0)))
    return drop, f"in {minutes(Decimal(facts['seconds']))} from {facts['start_bar']} bar, {facts['medium']}"


KIND = StepKind(
    judge=lambda step, plan, item, readings: judge_hold(
        HoldLimits.of(plan, readings.get("medium")), readings
    ),
    uses=(*PRESSURES, "hold_factor", "hold_seconds", "hold_drop_bar"),
    needs=PRESSURES,
    measured=True,
    instrument="gauge",
    limit=lambda plan: plan.limits.hold_drop_bar,
    measurement=PressureSeries,
    answers_used=("medium",),
    upgrade=with_resolution,
    unchecked=_unchecked,
    tests_for_leaks=True,
    sample_unit="bar",
    headline=Headline(2, "Pressure drop", "hold_drop_bar", "bar", _worst),
)
