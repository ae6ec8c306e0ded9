"""The level step: span × tan(angle) must be within 2 mm, separately for width and depth."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.numbers import HUNDREDTH_MM, plain, rounded
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Headline, StepKind
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.steps.shared.timed_samples import Sample, Steadiness, samples_of, stored_number, usable

STEADY_MM = Decimal("0.2")
STEADY_SECONDS = Decimal(2)
STEADY_GAP_SECONDS = Decimal("1.5")
# As shares of the limit.
MARGINAL_SHARE = Decimal("0.5")  # only for a level of unknown accuracy
ZERO_ERROR_SHARE = Decimal("0.5")
ACCURACY_SHARE = Decimal("0.25")

_STEEPEST_DEG = Decimal(89)  # the tangent repeats, and an upside-down level must not read as flat
_DEGREE_PLACES = Decimal("0.0001")


@dataclass(frozen=True)
class Axis:
    """The rack's width or depth. From the front, a positive angle means the right side or rear is high."""

    key: str
    name: str
    low_side: str
    high_side: str
    span_mm: Decimal

    def mm(self, degrees: Decimal) -> Decimal:
        angle = max(-_STEEPEST_DEG, min(degrees, _STEEPEST_DEG))
        return rounded(self.span_mm * Decimal(math.tan(math.radians(angle))), HUNDREDTH_MM)

    def degrees(self, mm: Decimal) -> Decimal:
        return Decimal(math.degrees(math.atan(mm / self.span_mm)))

    def is_close(self, mm: Decimal, limit: Decimal, accuracy_deg: Decimal | None) -> bool:
        """Whether a reading is so near the limit that the level's own error could put it over."""
        return abs(mm) > (limit - self.mm(accuracy_deg) if accuracy_deg else limit * MARGINAL_SHARE)

    def side_to_raise(self, mm: Decimal) -> str:
        return self.low_side if mm > 0 else self.high_side

    def advice(self, mm: Decimal) -> str:
        return f"Raise the {self.side_to_raise(mm)} by {abs(mm)} mm."

    def steadiness(self) -> Steadiness:
        """A steadiness test for samples in degrees."""
        return Steadiness(self.degrees(STEADY_MM), STEADY_SECONDS, STEADY_GAP_SECONDS)


def axes_of(plan: RackPlan) -> tuple[Axis, Axis]:
    width, depth = plan.number("width_mm"), plan.number("depth_mm")
    if width is None or depth is None:
        raise Refused(f"{plan.name} needs width_mm and depth_mm in its plan: a tilt is judged over a span.")
    return Axis("x", "width", "left", "right", width), Axis("y", "depth", "front", "rear", depth)


def too_coarse(plan: RackPlan, accuracy_deg: Decimal | None) -> str | None:
    """Say why a level of this accuracy is too coarse for this rack, or return None."""
    if accuracy_deg is None:
        return None
    axis = max(axes_of(plan), key=lambda axis: axis.span_mm)
    limit, doubt = plan.limits.level_mm, axis.mm(accuracy_deg)
    if doubt <= limit * ACCURACY_SHARE:
        return None
    wanted = axis.degrees(limit * ACCURACY_SHARE).quantize(Decimal("0.001"), "ROUND_DOWN")
    return (
        f"This level is too coarse to judge {plain(limit)} mm: ±{plain(accuracy_deg)}° is ±{doubt} mm over "
        f"{plain(axis.span_mm)} mm. Use one good to {plain(wanted)}°."
    )


def mean(samples: Sequence[Sample]) -> Decimal:
    return sum((sample.value for sample in samples), Decimal(0)) / len(samples)


def _captured(axis: Axis, capture: Mapping[str, Any], typed: bool, doubts: list[str]) -> Decimal:
    """The angle of one capture. Adds to `doubts` if it was not steady."""
    if typed:
        return (
            axis.degrees(stored_number(capture["mm"])) if "mm" in capture else stored_number(capture["deg"])
        )
    samples, steadiness = samples_of(capture), axis.steadiness()
    for sample in samples:
        steadiness.add(sample)
    if not steadiness.steady:
        doubts.append(f"The {axis.name} reading was not within {STEADY_MM} mm for {STEADY_SECONDS} s.")
    return mean(list(steadiness.window) if steadiness.steady else samples)


def _reversal_doubt(axis: Axis, first: Decimal, turned: Decimal, limit: Decimal) -> str | None:
    """Check a reversal. A level that was not turned reads the same twice, which would cancel any tilt."""
    error = abs(axis.mm((first + turned) / 2))
    if error <= limit * ZERO_ERROR_SHARE:
        return None
    if abs(axis.mm(first) - axis.mm(turned)) <= 2 * STEADY_MM:
        return f"The {axis.name} read the same both ways. Turn the level 180° on the same spot, and repeat."
    return (
        f"The level's zero is out by {error} mm over the {axis.name}; the most allowed is "
        f"{plain(limit * ZERO_ERROR_SHARE)} mm. Clean its base and repeat, or use another level."
    )


def judge_level(plan: RackPlan, readings: Mapping[str, Any]) -> Judgement:
    """Judge the tilt on both axes, correcting the level's zero if it was reversed."""
    limit, typed = plan.limits.level_mm, readings.get("typed") is True
    reversal = "x_turned" in readings or "y_turned" in readings
    facts: dict[str, Any] = {"limit_mm": limit, "reversal": reversal}
    fails: list[str] = []
    doubts: list[str] = []
    found: list[str] = []
    for axis in axes_of(plan):
        if axis.key not in readings or (reversal and f"{axis.key}_turned" not in readings):
            raise BadInput(
                f"A reading along the rack's {axis.name} is missing. Width and depth each need one."
            )
        with usable("level"):
            degrees = _captured(axis, readings[axis.key], typed, doubts)
            if reversal:
                turned = _captured(axis, readings[f"{axis.key}_turned"], typed, doubts)
                facts[f"zero_{axis.key}_deg"] = rounded((degrees + turned) / 2, _DEGREE_PLACES)
                if doubt := _reversal_doubt(axis, degrees, turned, limit):
                    doubts.append(doubt)  # keep the first reading, uncorrected
                else:
                    degrees = (degrees - turned) / 2
        # Converted to an angle and back, a typed 2.005 mm could come out just under and round down.
        exact = typed and not reversal and "mm" in readings[axis.key]
        mm = rounded(stored_number(readings[axis.key]["mm"]), HUNDREDTH_MM) if exact else axis.mm(degrees)
        facts |= {
            f"{axis.key}_mm": mm,
            f"{axis.key}_deg": rounded(degrees, _DEGREE_PLACES),
            f"{axis.name}_mm": axis.span_mm,
        }
        found.append(f"{mm:+} mm over the {plain(axis.span_mm)} mm {axis.name}")
        if abs(mm) > limit and not (reversal and doubt):
            fails.append(
                f"{abs(mm)} mm out over the {plain(axis.span_mm)} mm {axis.name} "
                f"(limit {plain(limit)} mm). {axis.advice(mm)}"
            )
    facts["summary"] = f"{', '.join(found)}{', by reversal' if reversal else ''} (limit ±{plain(limit)} mm)"
    return Judgement.of(
        fails=fails,
        doubts=dict.fromkeys(doubts),
        facts=facts,
        marginal=any(axis.is_close(facts[f"{axis.key}_mm"], limit, None) for axis in axes_of(plan)),
    )


def _close_to_limit(plan: RackPlan, facts: Mapping[str, Any], accuracy_deg: Decimal) -> str:
    return " ".join(
        f"Close to its limit: the level is good to ±{axis.mm(accuracy_deg)} mm over the {axis.name}."
        for axis in axes_of(plan)
        if axis.is_close(facts[f"{axis.key}_mm"], plan.limits.level_mm, accuracy_deg)
    )


def _worst(facts: Mapping[str, Any], item: str) -> tuple[Decimal, str]:
    value, side = max((abs(Decimal(facts["x_mm"])), "width"), (abs(Decimal(facts["y_mm"])), "depth"))
    return value, f"over the {facts[f'{side}_mm']} mm {side}"


KIND = StepKind(
    judge=lambda step, plan, item, readings: judge_level(plan, readings),
    uses=("width_mm", "depth_mm", "level_mm"),
    needs=("width_mm", "depth_mm"),
    measured=True,
    instrument="level",
    limit=lambda plan: min(axis.degrees(plan.limits.level_mm) for axis in axes_of(plan)),
    close_to_limit=_close_to_limit,
    headline=Headline(1, "Level", "level_mm", "mm", _worst),
)
