"""Rows as CSV, in which a user's text never becomes a formula."""

import csv
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from io import StringIO

Value = str | int | Decimal | bool | None

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def like_a_formula(value: Value) -> bool:
    return isinstance(value, str) and bool(_FORMULA.match(value))


def csv_lines(rows: Iterable[Sequence[Value]]) -> bytes:
    """Encode rows as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = StringIO()
    csv.writer(text).writerows([_in_csv(value) for value in row] for row in rows)
    return text.getvalue().encode(errors="replace")


@lru_cache(maxsize=4096)
def _as_text(value: str) -> str:
    return f"'{value}" if like_a_formula(value) else value


def _in_csv(value: Value) -> Value:
    if isinstance(value, str):
        return _as_text(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return format(value, "f") if isinstance(value, Decimal) else value
