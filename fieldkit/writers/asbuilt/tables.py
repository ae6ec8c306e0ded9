"""Rows as CSV, in which a user's text never becomes a formula."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from io import StringIO

Value = str | int | Decimal | bool | None

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def like_a_formula(value: Value) -> bool:
    return isinstance(value, str) and bool(_FORMULA.match(value))


def converted(column: Sequence[Value], convert: Callable[[Value], str]) -> Iterator[str]:
    """Convert each of a column's values once. They are told apart by identity, since 1.0 == 1 == True."""
    ids = list(map(id, column))
    known = {key: convert(value) for key, value in dict(zip(ids, column, strict=True)).items()}
    return map(known.__getitem__, ids)


def csv_lines(rows: Iterable[Sequence[Value]]) -> bytes:
    """Encode rows as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = StringIO()
    columns = (converted(column, _in_csv) for column in zip(*rows, strict=True))
    csv.writer(text).writerows(zip(*columns, strict=True))
    return text.getvalue().encode(errors="replace")


@lru_cache(maxsize=4096)
def _as_text(value: str) -> str:
    return f"'{value}" if like_a_formula(value) else value


def _in_csv(value: Value) -> str:
    if isinstance(value, str):
        return _as_text(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return format(value, "f") if isinstance(value, Decimal) else "" if value is None else str(value)
