"""The pressure-setup step on paper."""

from fieldkit.rules.model.step import Step
from fieldkit.writers.method.kinds.shared.pressure import refusal, target
from fieldkit.writers.method.kinds.shared.protocol import OnPaper
from fieldkit.writers.method.statement import MethodStatement


def _limit(statement: MethodStatement, step: Step) -> str:
    ceiling = statement.value("ceiling_bar")
    return refusal(statement) or f"Test at {target(statement)}. Never go above {ceiling}."


ON_PAPER = OnPaper(limit=_limit)
