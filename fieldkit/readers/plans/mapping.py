"""Column mappings, by which the user says what a file's headings mean."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from fieldkit.common.errors import BadInput
from fieldkit.files import MB, read_text, write_atomic
from fieldkit.readers.plans.header_synonyms import IGNORE, OWN, key, word
from fieldkit.rules.records.ids import fold


@dataclass(frozen=True)
class ColumnMap:
    """A mapping from a file's headings to the template's columns."""

    columns: Mapping[str, str]  # a heading, as `labels` gives it, and the template column that it stands for
    header: tuple[str, ...] = ()  # where given, it holds only for a header with exactly these headings

    def __post_init__(self) -> None:
        for target in self.columns.values():
            if not (found := word(target)) or not found.meaning:
                raise BadInput(
                    f"{target!r} is not a column of the template. "
                    f"Use one such as rack, type, from_device, to_port, length_m, {OWN} or {IGNORE}."
                )

    @classmethod
    def typed(cls, pairs: Iterable[str]) -> "ColumnMap":
        columns = {}
        for pair in pairs:
            heading, sign, target = pair.rpartition("=")
            if not sign:
                raise BadInput(f"{pair!r} maps nothing. Write HEADING=COLUMN, such as Cab=rack.")
            columns[heading] = target
        return cls(columns)

    def is_for(self, titles: Sequence[str]) -> bool:
        return list(map(key, self.header)) == list(map(key, titles))


def labels(titles: Sequence[str]) -> list[str]:
    """Give each column a unique label. The second "Port" is "Port#2", and the first untitled one "#1"."""
    seen: Counter[str] = Counter()
    found = []
    for title in titles:
        seen[fold(title)] += 1
        found.append(title if title and seen[fold(title)] == 1 else f"{title}#{seen[fold(title)]}")
    return found


def mapped(titles: Sequence[str], maps: Sequence[ColumnMap]) -> dict[int, str]:
    """Apply mappings to a header, giving targets by column index. Later mappings win."""
    targets = {
        fold(heading): target
        for one in maps
        if not one.header or one.is_for(titles)
        for heading, target in one.columns.items()
    }
    names = enumerate(map(fold, labels(titles) if targets else ()))
    return {at: targets[name] for at, name in names if name in targets}


def load_maps(path: Path) -> list[ColumnMap]:
    """Load the saved mappings."""
    if not path.exists():
        return []
    try:
        return TypeAdapter(list[ColumnMap]).validate_json(read_text(path, MB))
    except (ValidationError, BadInput):
        raise BadInput(
            f"The saved column mappings in {path} are damaged. Correct or delete that file."
        ) from None


def save_maps(path: Path, maps: Sequence[ColumnMap]) -> None:
    """Save mappings, replacing those for the same header."""
    kept = [old for old in load_maps(path) if not any(old.is_for(new.header) for new in maps)]
    saved = [{"header": one.header, "columns": dict(one.columns)} for one in (*kept, *maps)]
    write_atomic(path, json.dumps(saved, indent=1, ensure_ascii=False).encode())
