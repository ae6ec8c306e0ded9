"""A pressure hold, from a gauge."""

from collections.abc import Iterator

from fieldkit.rules.checks.hold import PRESSURES, HoldLimits, judge_hold
from fieldkit.rules.checks.series import samples_of, with_resolution
from fieldkit.rules.kinds import Readings, StepKind
from fieldkit.rules.measurements.series import PressureSeries


def _unchecked(readings: Readings) -> Iterator[str]:
    if not readings.get("raw") and not readings.get("before"):
        yield "That the gauge was on this rack's loop: this is the technician's word."
    if all(sample.temperature is None for sample in samples_of(readings)):
        yield "That warming did not hide a drop: no temperature was read."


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
)
