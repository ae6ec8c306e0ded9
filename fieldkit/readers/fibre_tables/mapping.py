"""Column choices that are kept for later tables with the same header."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from fieldkit.common.errors import BadInput
from fieldkit.files import MB, read_text, write_atomic
from fieldkit.readers.column_choices import Choice, among
from fieldkit.readers.fibre_tables.columns import CHOICES
from fieldkit.rules.records.ids import fold

Saved = Mapping[str, Choice]  # by `header_key`

_FILE = "fibre-columns.json"


def header_key(titles: Sequence[str]) -> str:
    return "|".join(map(fold, titles))


def load_choices(folder: Path) -> Saved:
    """Load the choices that are kept in a data folder."""
    path = folder / _FILE
    if not path.exists():
        return {}
    try:
        return {key: among(one, CHOICES) for key, one in json.loads(read_text(path, MB)).items()}
    except (ValueError, AttributeError, RecursionError, BadInput):
        raise BadInput(f"The saved column mappings in {path} are damaged. Correct or delete it.") from None


def save_choice(folder: Path, headers: Iterable[str], choice: Choice) -> None:
    """Keep a choice of columns for these headers. What it declares of the test is never kept."""
    saved = load_choices(folder)
    new = {key: {**saved.get(key, {}), **among(choice, CHOICES)} for key in headers if key}
    if any(new.values()):
        write_atomic(folder / _FILE, json.dumps({**saved, **new}, indent=1, ensure_ascii=False).encode())
