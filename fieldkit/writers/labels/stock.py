"""Label stock: the built-in sheets and rolls, and a user's own from a TOML file."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number
from fieldkit.files import MB, asset, parse_toml, read_text
from fieldkit.writers.pdf.pages import page_mm

_SMALLEST_MM, _LARGEST_MM = 8, 300


@dataclass(frozen=True)
class Stock:
    """A sheet or roll of labels. Lengths are millimetres, from the top left corner."""

    name: str
    width: float
    height: float
    title: str = ""
    page: str = ""  # none for a roll
    columns: int = 1
    rows: int = 1
    left: float = 0
    top: float = 0
    pitch_x: float = 0  # 0 where labels touch
    pitch_y: float = 0
    shape: str = "plain"  # "flag": two panels around a blank middle. "tape": continuous, cut at `width`
    printable: float = 0  # the height of a wrap's white band
    margin: float = 2
    qr: bool = True

    @property
    def per_page(self) -> int:
        return self.columns * self.rows

    @property
    def page_size(self) -> tuple[float, float]:
        return page_mm(self.page) if self.page else (self.width, self.height)

    def corner(self, place: int) -> tuple[float, float]:
        """The top left corner of the label at this position, counted from 0 along the rows."""
        row, column = divmod(place, self.columns)
        return (
            self.left + column * (self.pitch_x or self.width),
            self.top + row * (self.pitch_y or self.height),
        )


@cache
def built_in() -> dict[str, Stock]:
    """The built-in stocks, by name."""
    tables = tomllib.loads(asset("stock.toml").read_text(encoding="utf-8"))
    return {name: _stock(name, table) for name, table in tables.items()}


def find_stock(name: str) -> Stock:
    """Find a stock by the name on its box ("Avery 5160", "L7160"), or read it from a file."""
    if name.lower().endswith(".toml"):
        return _from_file(Path(name))
    for stock in built_in().values():
        if _bare(stock.name) == _bare(name):
            return stock
    raise BadInput(
        f"{name!r} is not a label stock. Use {', '.join(built_in())}, or a .toml file of your own."
    )


def _bare(name: str) -> str:
    return re.sub(r"avery|mm$|[\s_-]", "", name.lower())


def _from_file(path: Path) -> Stock:
    table = parse_toml(read_text(path, MB), path, "Write each line like width = 63.5.")
    if len(table) == 1 and isinstance(inner := next(iter(table.values())), dict):
        table = inner  # copied from the built-in file with its heading
    try:
        return _stock(str(path.resolve()), table)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def _stock(name: str, table: Mapping[str, Any]) -> Stock:
    kinds = {field.name: field.type for field in fields(Stock) if field.name != "name"}
    values = {key.lower(): value for key, value in table.items()}
    if unknown := sorted(values.keys() - kinds.keys()):
        raise BadInput(f"{unknown[0]!r} is not a setting of a stock. Use: {', '.join(kinds)}.")
    if not {"width", "height"} <= values.keys():
        raise BadInput("A stock needs the width and the height of one label, in mm.")
    stock = Stock(name, **{key: _value(key, value, kinds[key]) for key, value in values.items()})
    _check(stock)
    return stock


def _value(key: str, value: object, kind: object) -> Any:
    if kind is str:
        return str(value).strip() if key == "title" else str(value).strip().lower()
    if kind is bool:
        if not isinstance(value, bool):
            raise BadInput(f"{key} is {value!r}. Write true or false, without quotes.")
        return value
    try:
        amount = number(str(value))
    except BadInput as error:
        raise BadInput(f"{key}: {error}") from None
    if kind is int and (amount % 1 or not 1 <= amount <= 100):
        raise BadInput(f"{key} is {value}. It must be a whole number from 1 to 100.")
    if not 0 <= amount <= _LARGEST_MM:
        raise BadInput(f"{key} is {value}. It must be from 0 to {_LARGEST_MM} mm.")
    return int(amount) if kind is int else float(amount)


def _check(stock: Stock) -> None:
    if stock.shape not in ("plain", "flag", "tape"):
        raise BadInput(f"shape is {stock.shape!r}. Use plain, flag or tape; for a wrap, set printable.")
    if min(stock.width, stock.printable or stock.height) - 2 * stock.margin < _SMALLEST_MM:
        raise BadInput(f"Under {_SMALLEST_MM} mm is left inside the margins. Give sizes in mm, not inches.")
    if stock.printable > stock.height:
        raise BadInput("printable is more than the height. Give the height of the white band.")
    if 0 < stock.pitch_x < stock.width or 0 < stock.pitch_y < stock.height:
        raise BadInput("The labels overlap. A pitch runs from one label's edge to the same edge of the next.")
    if not stock.page and (stock.per_page > 1 or stock.left or stock.top):
        raise BadInput('Columns, rows, left and top need a sheet. Add page = "a4" or "letter".')
    x, y = stock.corner(stock.per_page - 1)
    over = max(x + stock.width - stock.page_size[0], y + stock.height - stock.page_size[1])
    if over > 0.01:
        raise BadInput(f"The last label ends {over:.1f} mm off the page. Check the counts and pitches.")
