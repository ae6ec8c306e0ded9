"""The fibre step on paper."""

from fieldkit.rules.model.step import Step
from fieldkit.writers.method.kinds.shared.protocol import Blank, OnPaper
from fieldkit.writers.method.statement import MethodStatement


def _limit(statement: MethodStatement, step: Step) -> str:
    budget = ", or by loss tester the link's budget" * (statement.known.get("fibre_method") == "budget")
    return f"At most {statement.value('connector_db')} for each connector pair, on every fibre{budget}."


ON_PAPER = OnPaper(
    [Blank("Tester's serial"), Blank("Results saved in")],
    limit=_limit,
    reading="worst dB, and fibre",
)
