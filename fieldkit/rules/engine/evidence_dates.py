"""Evidence dated long before its step. An instrument's clock decides nothing, so this is a remark."""

from datetime import UTC, datetime, timedelta

from fieldkit.rules.engine.history import History
from fieldkit.rules.model.measurement import Measurement
from fieldkit.rules.model.step import Step

_TIME_ZONES = timedelta(days=1)  # instruments keep local time, and do not say which
_OLD = timedelta(days=90)


def dated(history: History, step: Step, measurement: Measurement, recorded: datetime) -> str:
    """A remark for the technician and the supervisor, or nothing."""
    try:
        taken = datetime.fromtimestamp(min(measurement.times), UTC)
    except (ValueError, OverflowError, OSError):  # it has no date, or none that a calendar holds
        return ""
    procedure = history.procedure
    dispatch = procedure.with_role("dispatch")
    left = [
        one.record.when
        for one in history.attempts_at(dispatch.id if dispatch else "", None).attempts
        if one.passed
    ]
    moved = bool(left) and step.id not in procedure.source
    if moved and taken < min(*left, recorded) - (_OLD if history.project_state.practice else _TIME_ZONES):
        when = f"before the rack left on {min(left):%Y-%m-%d}"
    elif taken < recorded - _OLD:
        when = f"long before it was recorded on {recorded:%Y-%m-%d}"
    else:
        return ""
    return f"The {measurement.noun} is dated {taken:%Y-%m-%d}, {when}. It is old, or its clock was wrong."
