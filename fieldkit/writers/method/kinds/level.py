"""The level step on paper."""

from fieldkit.rules.model.step import Step
from fieldkit.writers.method.kinds.shared.protocol import Blank, OnPaper
from fieldkit.writers.method.statement import MethodStatement


def _limit(statement: MethodStatement, step: Step) -> str:
    value = statement.value
    width, depth = (f" ({value(name)})" * (name in statement.known) for name in ("width_mm", "depth_mm"))
    return f"Within {value('level_mm')} over the whole width{width}, and over the depth{depth}."


ON_PAPER = OnPaper(
    [
        Blank("Across the width", "mm", hint="+ if the right is high"),
        Blank("Along the depth", "mm", hint="+ if the rear is high"),
        Blank("Level's serial"),
    ],
    limit=_limit,
)
