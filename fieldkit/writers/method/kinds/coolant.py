"""The coolant step on paper."""

from fieldkit.rules.model.step import Step
from fieldkit.writers.method.kinds.shared.protocol import Blank, OnPaper
from fieldkit.writers.method.statement import MethodStatement


def _limit(statement: MethodStatement, step: Step) -> str:
    value = statement.value
    return (
        f"Between {value('coolant_min_c')} and {value('coolant_max_c')}, and steady within "
        f"{value('coolant_drift_k')} for {value('coolant_seconds')}. At least {value('dew_margin_k')} above "
        f"the dew point. Flow between {value('flow_min_lpm')} and {value('flow_max_lpm')}."
    )


ON_PAPER = OnPaper(
    [
        Blank("Time at the start"),
        Blank("Time at the end"),
        Blank("Lowest temperature", "°C"),
        Blank("Highest temperature", "°C"),
        Blank("Room temperature", "°C"),
        Blank("Room humidity", "%"),
        Blank("Coolant flow", "L/min"),
        Blank("Thermometer's serial"),
    ],
    limit=_limit,
)
