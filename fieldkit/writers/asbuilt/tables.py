"""Rows as CSV, in which a user's text never becomes a formula."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import chain, repeat
from types import SimpleNamespace
from typing import NamedTuple

Value = str | int | Decimal | bool | None
Row = Sequence[Value]

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


class Group(NamedTuple):
    """Rows that all begin with `key`, which is then converted only once."""

    key: Row
    rows: Sequence[Row]


def in_groups(
    groups: Iterable[Group],
    starts: Callable[[list[Row]], Iterable[str]],
    ends: Callable[[list[Row]], Iterable[str]],
) -> Iterator[tuple[str, str]]:
    """For each row, its key as `starts` writes it, and the rest as `ends` does."""
    groups = [group for group in groups if group.rows]
    keys = map(repeat, starts([group.key for group in groups]), [len(group.rows) for group in groups])
    return zip(chain.from_iterable(keys), ends([row for group in groups for row in group.rows]), strict=True)


def like_a_formula(value: Value) -> bool:
    return isinstance(value, str) and bool(_FORMULA.match(value))


def converted(column: Sequence[Value], convert: Callable[[Value], str]) -> Iterator[str]:
    """Convert each of a column's values once. They are told apart by identity, since 1.0 == 1 == True."""
    ids = list(map(id, column))
    known = {key: convert(value) for key, value in dict(zip(ids, column, strict=True)).items()}
    return map(known.__getitem__, ids)


def csv_lines(rows: Iterable[Row]) -> bytes:
    """Encode rows as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return "".join(_lines(rows)).encode(errors="replace")


def grouped_csv_lines(groups: Iterable[Group]) -> bytes:
    halves = in_groups(groups, lambda keys: (f"{line[:-2]}," for line in _lines(keys)), _lines)
    return "".join(chain.from_iterable(halves)).encode(errors="replace")


def _lines(rows: Iterable[Row]) -> list[str]:
    lines: list[str] = []
    columns = (converted(column, _in_csv) for column in zip(*rows, strict=True))
    csv.writer(SimpleNamespace(write=lines.append)).writerows(zip(*columns, strict=True))
    return lines


@lru_cache(maxsize=4096)
def _as_text(value: str) -> str:
    return f"'{value}" if like_a_formula(value) else value


def _in_csv(value: Value) -> str:
    if isinstance(value, str):
        return _as_text(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return format(value, "f") if isinstance(value, Decimal) else "" if value is None else str(value)
