"""A driver's options: what the user sets, as NAME=VALUE, because the instrument cannot report it."""

import re
from collections.abc import Collection, Mapping
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number
from fieldkit.common.units import ATMOSPHERE_BAR


def _number(text: str) -> Decimal:
    try:
        return number(text)
    except BadInput as error:
        raise ValueError(error) from None


def _axes(text: str) -> list[tuple[int, str]]:
    match = re.fullmatch(r"([+-]?)([xy])[,; ]*([+-]?)([xy])", text.strip().lower())
    if not match or match[2] == match[4]:
        raise ValueError(f"{text!r} is not two axes. Name the width's axis, then the depth's: -y,x.")
    return [(-1 if match[at] == "-" else 1, match[at + 1]) for at in (1, 3)]


_NUMBER, _WORD = BeforeValidator(_number), BeforeValidator(lambda text: text.strip().lower())
_ADVICE = {
    "greater_than_equal": "Use {ge} or more",
    "less_than_equal": "Use {le} or less",
    "literal_error": "Use {expected}",
}


class Options(BaseModel, defer_build=True):
    """The options of all drivers. Each driver lists those that it accepts in `takes`."""

    baud: Annotated[int | None, Field(ge=50, le=4_000_000), _NUMBER] = None
    address: Annotated[int | None, Field(ge=1, le=250), _NUMBER] = None
    atmosphere_bar: Annotated[Decimal, Field(ge=Decimal("0.5"), le=Decimal("1.2")), _NUMBER] = ATMOSPHERE_BAR
    reference: Annotated[Literal["gauge", "absolute"], _WORD] = "gauge"
    # The sign and the level's own axis for the rack's width, then for its depth.
    axes: Annotated[list[tuple[int, str]], BeforeValidator(_axes)] = [(1, "x"), (1, "y")]
    # For the text driver.
    sort: Annotated[Literal["gauge", "level", "thermometer"] | None, _WORD] = None
    bits: Annotated[int, Field(ge=5, le=8), _NUMBER] = 8
    stop: Annotated[int, Field(ge=1, le=2), _NUMBER] = 1
    parity: Annotated[Literal["none", "even", "odd", "n", "e", "o"], _WORD] = "none"
    model: str = ""
    request: str = ""
    end: str = ""
    pattern: str = ""
    unit: str = ""


def parse_options(driver: str, given: Mapping[str, str], known: Collection[str]) -> Options:
    """Validate the options that were given for a driver."""
    values = {name.strip().lower().replace("-", "_"): value for name, value in given.items()}
    if unknown := sorted(values.keys() - known):
        raise BadInput(f"{driver} has no setting {unknown[0]!r}. It takes {', '.join(sorted(known))}.")
    try:
        return Options.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        name, context = str(first["loc"][0]), first.get("ctx", {})
        if "error" in context:
            raise BadInput(f"{name}: {context['error']}") from None
        advice = _ADVICE.get(first["type"], "Use a whole number").format(**context)
        raise BadInput(f"{name} is {values[name]!r}. {advice}.") from None
