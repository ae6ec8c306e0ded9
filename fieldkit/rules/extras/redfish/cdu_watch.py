"""What a coolant watch on the CDU's own sensor must show, beyond its temperatures."""

import json

from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Readings
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.steps.coolant import flow_fault, judge_coolant
from fieldkit.rules.steps.shared.timed_samples import (
    minutes,
    resolution_of,
    samples_of,
    stored_number,
    usable,
)


def judge_samples(plan: RackPlan, readings: Readings) -> Judgement:
    """Each sample is what the CDU said, the flow held throughout, and coarse steps hid no drift."""
    samples, fails, doubts = samples_of(readings), [], []
    if not samples:
        return Judgement.of()
    with usable("CDU's"):
        for sample, raw in zip(samples, map(json.loads, readings["raw"]), strict=True):
            if fault := flow_fault(stored_number(raw["flow_lpm"]), plan):
                fails.append(f"At {minutes(sample.seconds)}: {fault}")
            if stored_number(raw["supply_c"]) != sample.value:
                doubts.append(f"The sample at {minutes(sample.seconds)} is not what the CDU said.")
    step, limit = resolution_of(samples), plan.limits.coolant_drift_k
    drift = judge_coolant(plan, readings).facts["drift_k"]
    if drift <= limit < drift + step and step > limit / 4:
        doubts.append(
            f"The CDU reads in steps of {step} K, so the drift could be up to {drift + step} K; "
            f"the limit is {limit} K. Watch again, or use a thermometer."
        )
    return Judgement.of(fails=fails[:1], doubts=doubts[:1])
