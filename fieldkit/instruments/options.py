"""What an instrument cannot say about itself, and the user sets: each a NAME=VALUE."""

import re
from collections.abc import Collection, Mapping
from decimal import Decimal

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number

_AXES = re.compile(r"([+-]?)([xy])[,; ]*([+-]?)([xy])")


class Options:
    def __init__(self, driver: str, given: Mapping[str, str], known: Collection[str]) -> None:
        self._given = {name.strip().lower().replace("-", "_"): value for name, value in given.items()}
        if unknown := sorted(self._given.keys() - known):
            raise BadInput(f"{driver} has no setting {unknown[0]!r}. It takes {', '.join(sorted(known))}.")

    def text(self, name: str, default: str = "") -> str:
        return self._given.get(name, default)

    def choice(self, name: str, choices: Collection[str], default: str = "") -> str:
        value = self.text(name, default).strip()
        for choice in choices:
            if choice.lower() == value.lower():
                return choice
        raise BadInput(f"{name} is {repr(value) if value else 'missing'}. Use one of {', '.join(choices)}.")

    def number(self, name: str, default: Decimal | int, low: Decimal | int, high: Decimal | int) -> Decimal:
        if name not in self._given:
            return Decimal(default)
        try:
            value = number(self._given[name])
        except BadInput as error:
            raise BadInput(f"{name}: {error}") from None
        if not low <= value <= high:
            raise BadInput(f"{name} is {value}. Use a number from {low} to {high}.")
        return value

    def whole(self, name: str, default: int, low: int, high: int) -> int:
        value = self.number(name, default, low, high)
        if value != int(value):
            raise BadInput(f"{name} is {value}. Use a whole number.")
        return int(value)

    def baud(self, default: int) -> int:
        return self.whole("baud", default, 50, 4_000_000)

    def axes(self) -> list[tuple[int, str]]:
        """The sign and the level's own axis that lie across the rack's width, and along its depth."""
        match = _AXES.fullmatch(self.text("axes", "x,y").strip().lower())
        if not match or match[2] == match[4]:
            raise BadInput(f"axes is {self.text('axes')!r}. Name the width's axis, then the depth's: -y,x.")
        return [(-1 if match[at] == "-" else 1, match[at + 1]) for at in (1, 3)]
