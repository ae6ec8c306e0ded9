"""The test pressure, as paper gives it."""

from decimal import Decimal

from fieldkit.common.numbers import MBAR, plain, rounded
from fieldkit.writers.method.statement import MethodStatement


def _bar(statement: MethodStatement) -> Decimal | None:
    factor, operating = map(statement.known.get, ("hold_factor", "operating_bar"))
    return rounded(Decimal(factor) * Decimal(operating), MBAR) if factor and operating else None


def target(statement: MethodStatement) -> str:
    factor, bar = statement.known.get("hold_factor", "the test factor"), _bar(statement)
    if bar is None:
        return f"{factor} × the operating pressure"
    return f"{plain(bar)} bar ({factor} × {statement.known['operating_bar']})"


def refusal(statement: MethodStatement) -> str:
    """What to print in place of a test that the app would refuse."""
    bar, ceiling = _bar(statement), statement.known.get("ceiling_bar")
    if bar and ceiling and bar > Decimal(ceiling):
        return f"DO NOT TEST: {target(statement)} is above the never-exceed {ceiling} bar."
    return ""
