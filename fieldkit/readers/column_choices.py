"""Questions about ambiguous columns, and the user's answers, such as `ignore=Valve`."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fieldkit.common.errors import BadInput
from fieldkit.common.text import some
from fieldkit.rules.records.ids import fold

Choice = Mapping[str, str]
AS_IT_IS = "Leave it in doubt: it cannot pass"


@dataclass(frozen=True)
class Question:
    """A question about a column, with its possible answers."""

    text: str
    options: Sequence[tuple[str, Choice]]  # one with no answers leaves the doubt


class ColumnsInDoubt(BadInput):
    """The file cannot be read until a question about its columns is answered."""

    def __init__(self, message: str, question: Question) -> None:
        super().__init__(message)
        self.question = question


def column_names(titles: Sequence[str]) -> list[str]:
    """Name each column by its title, or by its position if the title is empty or repeated."""
    counts = Counter(map(_key, titles))
    return [
        title[:60] if _key(title) and counts[_key(title)] == 1 else f"column {place}"
        for place, title in enumerate(titles, 1)
    ]


def _key(name: str) -> str:
    return re.sub(r"[\s,]", "", fold(name[:60]))


def place_of(names: Sequence[str], wanted: str) -> int | None:
    """Return the index of a named column, or None."""
    keys = [*map(_key, names), *(f"column{place}" for place in range(1, len(names) + 1))]
    return keys.index(_key(wanted)) % len(names) if _key(wanted) in keys else None


def listed(names: Sequence[str], text: str) -> list[str]:
    """Split a comma-separated list of column names."""
    whole = place_of(names, text) is not None
    return [text] if whole else [part.strip() for part in text.split(",") if part.strip()]


def place_in(names: Sequence[str], wanted: str, where: str) -> int:
    """Return the index of a named column, or raise BadInput."""
    if (place := place_of(names, wanted)) is None:
        raise BadInput(f"{where} has no column {wanted!r}. Name one of {some(map(repr, names), 12)}.")
    return place


def answered(choice: Choice, more: Choice) -> dict[str, str]:
    """Merge new answers into earlier ones. Ignored columns accumulate."""
    ignored = [choice.get("ignore", ""), more.get("ignore", "").replace(",", " ")]
    return {
        name: text
        for name, text in {**choice, **more, "ignore": ",".join(filter(None, ignored))}.items()
        if text
    }


def among(answers: Mapping[str, str], names: Sequence[str]) -> Choice:
    """Select the answers that have one of these names and are not empty."""
    return {name: answers[name].strip() for name in names if answers.get(name, "").strip()}
