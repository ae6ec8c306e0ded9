"""`--map`, for the commands that read a table of measurements."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from cyclopts import Parameter

from fieldkit.common.errors import BadInput

Maps = Annotated[Sequence[str], Parameter(name="--map", consume_multiple=False, show_default=False)]

_ALSO_CALLED = {"cable": "trunk", "fiber": "fibre", "wavelength_nm": "wavelength", "loss_db": "loss"}
_SEVERAL = ("loss", "ignore")


def with_maps(answers: Mapping[str, str], maps: Sequence[str]) -> dict[str, str]:
    """Add each HEADING=COLUMN to the answers, as COLUMN=HEADING."""
    merged = dict(answers)
    for pair in maps:
        heading, sign, column = pair.rpartition("=")
        if not (sign and heading.strip()):
            raise BadInput(f"{pair!r} maps nothing. Write HEADING=COLUMN, such as Strand=fibre.")
        column = _ALSO_CALLED.get(column.strip().lower(), column.strip().lower())
        if column in merged and column not in _SEVERAL:
            raise BadInput(f"Two headings are given for the {column}. Give one.")
        merged[column] = ",".join(filter(None, (merged.get(column), heading.replace(",", " "))))
    return merged
