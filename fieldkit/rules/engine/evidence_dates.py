"""Warns of evidence dated long before its step. It never fails a step, since instrument clocks drift."""

from datetime import UTC, datetime, timedelta

from fieldkit.rules.engine.history import History
from fieldkit.rules.model.measurement import Measurement
from fieldkit.rules.model.step import Step

_TIME_ZONES = timedelta(days=1)  # instruments keep local time, and do not say which
_OLD = timedelta(days=90)


def dated(history: History, step: Step, measurement: Measurement, recorded: datetime) -> str:
    """Return a warning if the measurement looks too old, or an empty string."""
    try:
        taken = datetime.fromtimestamp(min(measurement.times), UTC)
    except (ValueError, OverflowError, OSError):  # no date, or one out of range
        return ""
    left = [one.record.when for one in history.attempts_for("dispatch").attempts if one.passed]
    moved = bool(left) and step.id not in history.procedure.source
    swaps = [one for one in history.replacements.of(measurement.item) if one.record.when <= recorded]
    if moved and taken < min(*left, recorded) - (_OLD if history.project_state.practice else _TIME_ZONES):
        when = f"before the rack left on {min(left):%Y-%m-%d}"
    elif swaps and taken < swaps[-1].record.when - _TIME_ZONES and not history.project_state.practice:
        when = f"before {swaps[-1].part.name} was replaced on {swaps[-1].record.when:%Y-%m-%d}"
    elif taken < recorded - _OLD:
        when = f"long before it was recorded on {recorded:%Y-%m-%d}"
    else:
        return ""
    return f"The {measurement.noun} is dated {taken:%Y-%m-%d}, {when}. It is old, or its clock was wrong."
