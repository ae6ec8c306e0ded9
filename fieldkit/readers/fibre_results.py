"""A table of connector losses, as a test set's software or a spreadsheet exports it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from fieldkit.files import MB
from fieldkit.readers.tables import Row, Sheet, sheets
from fieldkit.rules.codes import fold
from fieldkit.rules.errors import BadInput
from fieldkit.rules.fibre_names import end_in, fibre_in
from fieldkit.rules.quantities import number
from fieldkit.rules.shots import MAX_PAIRS, loss_in, mostly_negative

MAX_RESULTS_BYTES = 16 * MB

_PAIR = r"(?:connectorpair|connector|conn|pair)"
_LOSS = r"(?:insertionloss|loss|il|attenuation)"
_ID = r"(?:id|no|nr|number|name|label)?"
_COLUMNS = {
    "rack": rf"rack{_ID}",
    "trunk": rf"(?:trunk|cable|link){_ID}|label",
    "fibre": rf"(?:fibre|fiber|core|lane|strand){_ID}",
    "nm": r"(?:wavelength|lambda|λ)(?:nm)?|nm",
    "end": r"end|direction|dir|from",
    "pair": rf"{_PAIR}{_ID}",
    "loss": rf"{_PAIR}?{_LOSS}(?:db)?|db",
    "serial": rf"(?:otdr|instrument|tester)(?:serial{_ID})?",
}
_ONE_PAIR = re.compile(rf"(?:{_PAIR}{_LOSS}?|{_LOSS}{_PAIR}?)([0-9]{{1,2}}){_LOSS}?(?:db)?")
_SUMS = {"total", "totals", "sum", "average", "mean"}
_NO_VALUE = {"", "-", "--", "---", "–", "—", "n/a", "na", "nan"}


@dataclass
class Result:
    """One fibre at one wavelength, from one end."""

    where: str  # its first row, for messages
    rack: str
    trunk: str
    fibre: int
    nm: int | None
    end: str
    serial: str
    by_pair: dict[int, int | None] = field(default_factory=dict)

    @property
    def losses(self) -> tuple[int | None, ...]:
        return tuple(self.by_pair.get(pair) for pair in range(1, max(self.by_pair) + 1))


def read_results(content: bytes, name: str) -> list[Result]:
    if len(content) > MAX_RESULTS_BYTES:
        raise BadInput(f"{name} is larger than the limit of {MAX_RESULTS_BYTES // MB} MB. Export one rack.")
    shown = [sheet for sheet in sheets(content, name) if not sheet.hidden]
    results = [result for sheet in shown for result in _results(sheet)]
    if not results:
        raise BadInput(
            f"{name} is neither a SOR trace nor a table of losses. A table needs rows under the columns "
            "trunk, fibre, pair and loss, or trunk, fibre, pair 1, pair 2 and so on."
        )
    if mostly_negative(loss for result in results for loss in result.by_pair.values()):
        raise BadInput(f"Most losses in {name} are negative. Export them as positive numbers of dB.")
    if shown[0].separator and not content.rstrip(b"\0").endswith((b"\n", b"\r")):
        _refuse_if_cut(shown[0])
    return results


def _refuse_if_cut(sheet: Sheet) -> None:
    """Cut off in its last number, 0.751 would read as 0.7."""
    *above, last = sheet.rows
    column = len(last.cells) - 1
    digits = [len(found[1]) for row in above if (found := re.search(r"[.,](\d+)$", row.cell(column)))]
    short = re.fullmatch(r"-?\d+[.,]?(\d*)", last.cells[-1])
    if short and len(digits) > 1 and len(short[1]) < min(digits):
        raise BadInput(
            f"{sheet.where(last)}: the file may be cut off, since it ends in {last.cells[-1]!r}. "
            "Copy it again or, if that number is whole, add a line end after it."
        )


def _columns(row: Row) -> list[tuple[str | int, int]]:
    """Each known heading with its place. A column of one pair's losses goes by that pair's number."""
    found: list[tuple[str | int, int]] = []
    for place, cell in enumerate(row.cells):
        heading = re.sub(r"[\W_]", "", fold(cell))
        if pair := _ONE_PAIR.fullmatch(heading):
            found.append((int(pair[1]), place))
        found += [(name, place) for name, pattern in _COLUMNS.items() if re.fullmatch(pattern, heading)]
    return found


def _is_header(row: Row) -> bool:
    names = dict(_columns(row))
    return "fibre" in names and any(name == "loss" or isinstance(name, int) for name in names)


def _results(sheet: Sheet) -> Iterator[Result]:
    top = sheet.header(_is_header)
    if top is None:
        return
    header = sheet.rows[top]
    columns = dict(_columns(header))
    for name, place in _columns(header):
        if columns[name] != place:
            twins = f"{header.cell(place)!r} and {header.cell(columns[name])!r}"
            raise BadInput(f"{sheet.where(header)}: {twins} mean the same. Remove or rename one.")
    latest: dict[tuple[object, ...], Result] = {}
    found = []
    for row in sheet.rows[top + 1 :]:
        try:
            result = None if row.cells == header.cells else _result(sheet, row, columns, len(header.cells))
        except BadInput as error:
            raise BadInput(f"{sheet.where(row)}: {error}") from None
        if result:
            key = (fold(result.rack), fold(result.trunk), result.fibre, result.nm, result.end, result.serial)
            # A pair that comes again begins a second result for the fibre, and hides nothing of the first.
            if key in latest and not latest[key].by_pair.keys() & result.by_pair.keys():
                latest[key].by_pair |= result.by_pair
            else:
                latest[key] = result
                found.append(result)
    yield from found


def _result(sheet: Sheet, row: Row, columns: dict[str | int, int], width: int) -> Result | None:
    def cell(name: str | int) -> str:
        return row.cell(columns[name]) if name in columns else ""

    def loss(name: str | int) -> int | None:
        return None if fold(cell(name)) in _NO_VALUE else loss_in(cell(name), sheet.decimal_comma)

    pairs = [name for name in columns if isinstance(name, int)]
    # A row that is passed over can only leave a fibre missing, which is no pass.
    wordy = not any(map(str.isdigit, "".join(row.cells))) or (len(row.cells) == 1 and not cell("fibre"))
    if wordy or fold(row.cells[0]) in _SUMS:
        return None
    if len(row.cells) > width:
        raise BadInput("it has more cells than the header. Put quotes round numbers with a decimal comma.")
    fibre = fibre_in(re.sub(r"[.,]0+$", "", cell("fibre")))
    if fibre is None:
        raise BadInput(f"{cell('fibre')!r} is not a fibre's number. Fibres count from 1.")
    by_pair = {pair: loss(pair) for pair in pairs} or {_whole(cell("pair") or "1", sheet): loss("loss")}
    if not all(1 <= pair <= MAX_PAIRS for pair in by_pair):
        raise BadInput(f"Pairs count from 1 to at most {MAX_PAIRS}. Correct the pair's number.")
    nm = _whole(fold(cell("nm")).removesuffix("nm"), sheet) if cell("nm") else None
    if nm is not None and not 600 <= nm <= 1700:
        raise BadInput(f"{cell('nm')!r} is not a wavelength in nm. Write it like 850.")
    end = "B" if fold(cell("end")) in ("b", "end b") else end_in(cell("end"))
    return Result(sheet.where(row), cell("rack"), cell("trunk"), fibre, nm, end, cell("serial"), by_pair)


def _whole(text: str, sheet: Sheet) -> int:
    value = number(text, decimal_comma=sheet.decimal_comma)
    if value % 1:
        raise BadInput(f"{text!r} is not a whole number. Correct it.")
    return int(value)
