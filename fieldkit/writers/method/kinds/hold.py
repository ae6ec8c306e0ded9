"""The hold step on paper."""

from fieldkit.rules.model.step import Step
from fieldkit.writers.method.kinds.shared.pressure import refusal, target
from fieldkit.writers.method.kinds.shared.protocol import Blank, OnPaper
from fieldkit.writers.method.statement import MethodStatement


def _limit(statement: MethodStatement, step: Step) -> str:
    value = statement.value
    return refusal(statement) or (
        f"Hold {target(statement)} for {value('hold_seconds')}. It may never fall more than "
        f"{value('hold_drop_bar')} below its start. Never go above {value('ceiling_bar')}."
    )


ON_PAPER = OnPaper(
    [
        Blank("Time at the start"),
        Blank("Time at the end"),
        Blank("Pressure at the start", "bar"),
        Blank("Pressure at the end", "bar"),
        Blank("Temperature at the start", "°C", hint="for nitrogen"),
        Blank("Temperature at the end", "°C", hint="for nitrogen"),
        Blank("Lowest pressure", "bar"),
        Blank("Gauge's serial"),
    ],
    limit=_limit,
)
