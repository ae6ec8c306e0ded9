"""Folds an import's repeated warnings into one, with a count and the rows."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from fieldkit.common.text import plural, some
from fieldkit.rules.plan_import.drafts import Notice

_MOST = 12  # names, or runs of rows


def folded(notices: Iterable[Notice]) -> list[Notice]:
    """Give one notice for all those of a sheet that say the same thing."""
    groups: dict[tuple[str, ...], list[Notice]] = {}
    for one in notices:
        groups.setdefault((one.origin.file, one.origin.sheet, one.topic or one.message), []).append(one)
    return [_one_for(group) if group[1:] else group[0] for group in groups.values()]


def _one_for(group: Sequence[Notice]) -> Notice:
    first = min(group, key=lambda one: one.origin.row or 0)
    rows = sorted({one.origin.row for one in group if one.origin.row})
    runs = [[row for _, row in run] for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0])]
    spans = (f"{run[0]}-{run[-1]}" if run[1:] else run[0] for run in runs)
    others = [name for name in dict.fromkeys(one.name for one in group) if name != first.name]
    parts = (
        f"{len(group):,} times: {first.message}",
        f"Also {some(others, _MOST)}." if others else "",
        f"{plural('Row', len(rows))} {some(spans, _MOST)}." if rows else "",
    )
    return Notice(first.origin, " ".join(filter(None, parts)))
