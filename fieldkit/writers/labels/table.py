"""Labels as a table, one to a row, for a label maker's own program to merge into its template."""

from codecs import BOM_UTF8
from collections.abc import Sequence

from fieldkit.common.text import some
from fieldkit.writers.asbuilt.tables import csv_lines, like_a_formula
from fieldkit.writers.labels.content import PORT, LabelContent

# Every file has every column, so that a template made once fits the next job too.
COLUMNS = (
    "code", "name", "kind", "end", "near", "far", "old_near", "old_far", "near_device", "far_device",
    "medium", "length_m", "cable", "rack", "wave", "practice",
)  # fmt: skip


def _row(label: LabelContent) -> list[str]:
    cells = {
        **label.cells,
        "code": label.code,
        "name": f"PRACTICE {label.name}" if label.practice else label.name,
        "kind": label.kind,
        "end": "" if label.kind == PORT else label.side,
        "practice": "PRACTICE" if label.practice else "",
    }
    # No line break in a cell: a Brother printer's template takes only the text before it.
    return [" ".join(cells.get(column, "").split()) for column in COLUMNS]


def to_csv(labels: Sequence[LabelContent]) -> tuple[bytes, list[str]]:
    """The CSV file, and a warning if any text had to be altered."""
    rows = [_row(label) for label in labels]
    altered = list({cell: None for row in rows for cell in row if like_a_formula(cell)})
    warning = (
        f"A spreadsheet would run {some(altered, 2)} as a formula, so it has a leading ' in the file, which "
        "a label program may print. Remove it there, or save a PDF."
    )
    return BOM_UTF8 + csv_lines([COLUMNS, *rows]), [warning] if altered else []
