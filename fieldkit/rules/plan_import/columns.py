"""Converts between a cable and the template's cells, which are also used to edit one by hand."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number
from fieldkit.rules.model.plan import GUARDED_CABLE_FIELDS, Cable, CableKind, End
from fieldkit.rules.plan_import import cabling
from fieldkit.rules.plan_import.cable_matching import moved
from fieldkit.rules.plan_import.describe import text_of

_PARTS = ("rack", "unit", "device", "port")
_SIDES = {"from": "a", "to": "b"}
_VALUES = {
    "medium": "Medium",
    "length_m": "Length now",
    "new_length_m": "New length",
    "diameter_mm": "Diameter",
    "fibres": "Fibres",
    "unused": "Unused fibres",
    "pairs": "Connector pairs",
    "wavelengths_nm": "Wavelengths",
    "budget_db": "Loss budget",
    "polarity": "Polarity",
}
CABLE_COLUMNS = {
    "label": "Label",
    "kind": "Kind",
    **{
        f"{new}{side}_{part}": f"{new}{side} {part}".replace("_", " ").capitalize()
        for new in ("", "new_")
        for side in _SIDES
        for part in _PARTS
    },
    **_VALUES,
}


def cells_of(cable: Cable) -> dict[str, str]:
    """A cable's values as text, by column."""
    cells = {name: text_of(getattr(cable, name)) for name in ("label", "kind", *_VALUES)}
    if cable.kind is not CableKind.FIBRE:
        cells |= {name: "" for name in GUARDED_CABLE_FIELDS if name != "kind"}
    for column, side in _SIDES.items():
        for new in ("", "new_"):
            end = getattr(cable, new + side) or End()
            cells |= {f"{new}{column}_{part}": text for part, text in asdict(end).items()}
    return {name: cells[name] for name in CABLE_COLUMNS}


def value_of(name: str, text: str) -> Any:
    """Parse one cell. Empty text gives the default."""
    if name not in CABLE_COLUMNS:
        raise BadInput(f"A cable has no value called {name!r}. Known: {', '.join(CABLE_COLUMNS)}.")
    if not text.strip() and name != "kind":
        return getattr(Cable, name, "")
    try:
        if name in cabling.NUMBERS:
            return cabling.checked_number(name, number(text))
        return cabling.from_text(name, text)
    except BadInput as error:
        raise BadInput(f"{CABLE_COLUMNS[name]}: {error}") from None


def with_cells(cable: Cable, cells: Mapping[str, str]) -> Cable:
    """A copy of the cable with these cells applied."""
    read = {name: value_of(name, text) for name, text in cells.items()}
    values = {name: value for name, value in read.items() if name in ("label", "kind", *_VALUES)}
    if values.get("medium", cable.medium) != cable.medium:
        values = {**cabling.implied_by(values["medium"]), **values}
    for column, side in _SIDES.items():
        now, new = (
            {part: read[f"{when}{column}_{part}"] for part in _PARTS if f"{when}{column}_{part}" in read}
            for when in ("", "new_")
        )
        values[side] = replace(getattr(cable, side), **now)
        if new:
            values[f"new_{side}"] = moved(
                values[side], replace(getattr(cable, f"new_{side}") or End(), **new)
            )
    cable = replace(cable, **values)
    cabling.check_cable(cable)
    return cable
