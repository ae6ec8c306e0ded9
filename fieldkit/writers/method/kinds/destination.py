"""The destination step on paper."""

from fieldkit.rules.model.step import Step
from fieldkit.writers.method.kinds.shared.protocol import Blank, OnPaper
from fieldkit.writers.method.statement import MethodStatement


def _limit(statement: MethodStatement, step: Step) -> str:
    value = statement.value
    return (
        f"Two feeds. With one lost, power and cooling each offer {value('headroom').removesuffix(' ×')} × "
        f"the need, and no circuit carries over {value('breaker_share')} of its breaker's rating."
    )


ON_PAPER = OnPaper(
    [
        Blank("Voltage, phases and amperage match", choices=("yes", "no")),
        Blank("Feeds offered"),
        Blank("Power of each circuit", "kW"),
        Blank("Cooling offered", "kW"),
    ],
    limit=_limit,
)
