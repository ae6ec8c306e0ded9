"""Reads a table of pairs' or whole links' losses, as a test set's software or a spreadsheet exports it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise, zip_longest

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number
from fieldkit.common.units import UNITS
from fieldkit.files import MB
from fieldkit.readers.column_choices import Choice, Question, column_names, listed, place_of
from fieldkit.readers.fibre_tables.columns import FibreColumns, FibreRole, holds_of, is_header, may_be_header
from fieldkit.readers.fibre_tables.layouts import OFF_SCALE, filled_down, unpivoted
from fieldkit.readers.fibre_tables.mapping import Saved, header_key
from fieldkit.readers.fibre_tables.result import Result, declare
from fieldkit.readers.remarks import Says, other_sheets_say, says
from fieldkit.readers.tables import HEADER_WITHIN, Row, Sheet, is_figure, sheets
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.fibre.file_names import end_in, fibre_in
from fieldkit.rules.steps.fibre.shots import MAX_PAIRS, Stated, link_loss_in, loss_in, mostly_negative
from fieldkit.rules.steps.fibre.trace import in_thousandths
from fieldkit.rules.steps.shared.timed_samples import step_of

MAX_RESULTS_BYTES = 16 * MB

_UNIT = re.compile(r"[(\[]?(?:dbm?(?:/k?m)?|%|nm|k?m|ft)[)\]]?", re.I)
_FINE = 10  # thousandths of a dB: a step that no limit needs to allow for
_SUMS = {"total", "totals", "sum", "average", "mean"}
_NO_VALUE = {"", "-", "--", "---", "–", "—", "n/a", "na", "nan"}
_NO_PAIR = {*_NO_VALUE, "total", "link", "all"}  # such a row gives the whole link


def read_results(
    content: bytes,
    name: str,
    choice: Choice | None = None,
    saved: Saved | None = None,
    *,
    alone: bool = False,
) -> list[Result]:
    """Read the fibre results in a CSV or xlsx file.

    A file that was given `alone` is taken for such a table even if none of its headings is known.
    """
    choice, saved = choice or {}, saved or {}
    if len(content) > MAX_RESULTS_BYTES:
        raise BadInput(f"{name} is larger than the limit of {MAX_RESULTS_BYTES // MB} MB. Export one rack.")
    every = sheets(content, name)
    as_saved = [sheet for sheet in every if not sheet.hidden]
    shown = list(map(unpivoted, as_saved))

    def known(row: Row) -> bool:
        return is_header(row) or header_key(row.cells) in saved or _is_chosen(row, choice)

    tables = [(sheet, top) for sheet in shown if (top := sheet.header(known)) is not None]
    tables = tables or [(sheet, top) for sheet in shown if (top := sheet.header(may_be_header)) is not None]
    if alone and not tables:
        tables = [(sheet, top) for sheet in shown if (top := _above_figures(sheet)) is not None]
    results = [
        result
        for sheet, top in tables
        for result in _results(sheet, top, {**saved.get(header_key(sheet.rows[top].cells), {}), **choice})
    ]
    if not results:
        raise BadInput(
            f"{name} is neither a SOR trace nor a table of losses. A table needs rows under the columns "
            "trunk, fibre, wavelength and loss, or for an OTDR's pairs trunk, fibre, pair 1, pair 2..."
        )
    if mostly_negative(loss for result in results for loss in result.by_pair.values()):
        raise BadInput(f"Most losses in {name} are negative. Export them as positive numbers of dB.")
    if shown[0].separator and not content.rstrip(b"\0").endswith((b"\n", b"\r")):
        _refuse_if_cut(as_saved[0])
    fails, doubts = other_sheets_say(
        one for one in every if all(one.name != sheet.name for sheet, _ in tables)
    )
    for text in (*doubts, *(() if _names_a_fail(results) else fails)):
        _doubt_all(results, text[0].lower() + text[1:].removesuffix("."))
    declare(results, choice)
    return results


def _is_chosen(row: Row, choice: Choice) -> bool:
    """Whether a row has the headings that were chosen for the fibre and the loss."""
    if "fibre" not in choice or "loss" not in choice or len(row.cells) < 2:
        return False
    names = column_names(row.cells)
    return all(place_of(names, one) is not None for one in (choice["fibre"], *listed(names, choice["loss"])))


def _above_figures(sheet: Sheet) -> int | None:
    """Find a header by its shape: three or more words, over a row with a fibre's number and a loss."""
    below = {row.number: following for row, following in pairwise(sheet.rows[: HEADER_WITHIN + 1])}

    def fits(row: Row) -> bool:
        figures = sum(map(is_figure, below[row.number].cells)) if row.number in below else 0
        return len(row.cells) > 2 and not any(map(is_figure, row.cells)) and figures > 1

    return sheet.header(fits)


def _refuse_if_cut(sheet: Sheet) -> None:
    """Refuse a file that was truncated in its last number, where 0.751 would read as 0.7."""
    *above, last = sheet.rows
    column = len(last.cells) - 1
    digits = [len(found[1]) for row in above if (found := re.search(r"[.,](\d+)$", row.cell(column)))]
    short = re.fullmatch(r"-?\d++[.,]?(\d*)", last.cells[-1])
    if short and len(digits) > 1 and len(short[1]) < min(digits):
        raise BadInput(
            f"{sheet.where(last)}: the file may be cut off, since it ends in {last.cells[-1]!r}. "
            "Copy it again or, if that number is whole, add a line end after it."
        )


def _names_a_fail(results: Sequence[Result]) -> bool:
    """Whether a fibre failed. That explains a FAIL in the summary, so the other trunks can pass."""
    return any(result.stated.fail for result in results)


def _doubt_all(results: Sequence[Result], doubt: str, question: Question | None = None) -> None:
    for result in results:
        result.doubt, result.question = result.doubt or doubt, result.question or question


def _is_result(row: Row, titles: Sequence[str]) -> bool:
    lone = len(row.cells) == 1 and holds_of(titles[0]) is not FibreRole.FIBRE
    caption = fold(row.cells[0]) in _SUMS or row.cells[0].endswith(":")
    return any(map(str.isdigit, row.text)) and not lone and not caption


def _results(sheet: Sheet, top: int, choice: Choice) -> list[Result]:
    header, below = sheet.rows[top], sheet.rows[top + 1 :]
    titles: Sequence[str] = header.cells
    if below and not _is_result(below[0], titles) and any(map(_UNIT.fullmatch, below[0].cells)):
        units = zip_longest(titles, below[0].cells[: len(titles)], fillvalue="")
        titles = [
            f"{one} {unit}" if _UNIT.fullmatch(unit) and unit not in one else one for one, unit in units
        ]
    rows, remarks = list[Row](), list(sheet.rows[:top])
    for row in below:
        if row.cells == header.cells:
            continue
        if not any(map(is_figure, row.cells)) and is_header(row):
            raise BadInput(f"{sheet.where(row)}: the columns change. Give each table in a file of its own.")
        (rows if _is_result(row, titles) else remarks).append(row)
    if not rows:
        return []
    columns = FibreColumns(
        sheet, titles, sheet.where(header), rows, choice, "\n".join(row.text for row in remarks)
    )
    found = _with_totals(list(_joined(_rows(columns))))
    for doubt, question in columns.doubts():
        _doubt_all(found, doubt, question)
    for row in remarks:
        if (said := says(row.text)) and not (said is Says.FAIL and _names_a_fail(found)):
            cause = f"row {row.number} of the table reads {row.text[:80]!r}, and names no fibre"
            _doubt_all(found, f"{cause}. Export each fibre's own status, or retest")
    note, step = columns.stated if columns.chosen or columns.ignored else "", _step(found)
    if columns.links and any(result.link and result.link.loss for result in found):
        step = min(step, _written_to(row.cell(at) for row in rows for at in columns.links))
    key = header_key(header.cells)
    for result in found:
        result.header = key
        if note or step:
            result.stated = replace(result.stated, note=note, step=step)
    return found


def _written_to(cells: Iterable[str]) -> int:
    """The finest digit in some losses, in thousandths of a dB, or 0 if it is fine."""
    digits = max((len(found) for cell in cells for found in re.findall(r"[.,](\d+)", cell)), default=0)
    return {0: 1000, 1: 100}.get(digits, 0)


def _step(results: Sequence[Result]) -> int:
    """Estimate the losses' resolution in thousandths of a dB, or 0 if it is fine. 0.2 dB counts as 0.1."""
    losses = {loss for result in results for loss in result.by_pair.values() if loss is not None}
    losses |= {result.link.loss for result in results if result.link and result.link.loss is not None}
    step = in_thousandths(step_of([Decimal(loss) / 1000 for loss in losses])) if losses else 0
    step = step // 2 if step in (20, 200, 2000) else step
    return step if step > _FINE else 0


def _rows(columns: FibreColumns) -> Iterator[Result]:
    aside = [at for at in columns.ignored if columns.may_be_a_loss(at)]
    for row, taken in zip(filled_down(columns), columns.times(), strict=True):
        try:
            results = [_result(columns, row, at) for at in columns.links] or [_result(columns, row)]
            for result in results:
                result.taken = taken
                _read_the_rest(columns, row, aside, result)
        except BadInput as error:
            raise BadInput(f"{columns.sheet.where(row)}: {error}") from None
        yield from results


def _key(row: Result) -> tuple[object, ...]:
    return fold(row.rack), fold(row.trunk), row.fibre, row.nm, row.end, row.serial


def _with_totals(results: list[Result]) -> list[Result]:
    """Take a whole link's row as the total of the same fibre's pairs, where the table has both."""
    of_pairs = {_key(one): one for one in results if not one.link}
    for one in results:
        if one.link and (pairs := of_pairs.get(_key(one))):
            pairs.stated = pairs.stated.joined(one.stated).joined(Stated(total=abs(one.link.loss or 0)))
            pairs.error = pairs.error or one.error
    return [one for one in results if not (one.link and _key(one) in of_pairs)]


def _joined(rows: Iterator[Result]) -> Iterator[Result]:
    """Merge each fibre's rows. A repeated pair starts a second result instead of replacing the first."""
    latest: dict[tuple[object, ...], Result] = {}
    for row in rows:
        key = _key(row)
        if row.link:
            yield row
        elif (result := latest.get(key)) and not result.by_pair.keys() & row.by_pair.keys():
            result.by_pair |= row.by_pair
            result.taken = min(filter(None, (result.taken, row.taken)), default=0)
            result.stated, result.error = result.stated.joined(row.stated), result.error or row.error
        else:
            latest[key] = row
            yield row


def _loss(text: str, sheet: Sheet, *, whole: bool = False) -> int | None:
    read = link_loss_in if whole else loss_in
    return None if fold(text) in _NO_VALUE or says(text) else read(text, sheet.decimal_comma)


def _result(columns: FibreColumns, row: Row, link_at: int | None = None) -> Result:
    """Read a row's pairs, or the whole link's loss in the column `link_at`."""
    sheet = columns.sheet

    def cell(holds: FibreRole) -> str:
        return row.cell(columns.place[holds]) if holds in columns.place else ""

    if len(row.cells) > len(columns.titles):
        raise BadInput("it has more cells than the header. Put quotes round numbers with a decimal comma.")
    fibre = fibre_in(re.sub(r"[.,]0+$", "", cell(FibreRole.FIBRE)))
    if fibre is None:
        raise BadInput(f"{cell(FibreRole.FIBRE)!r} is not a fibre's number. Fibres count from 1.")
    if FibreRole.PAIR in columns.place and fold(cell(FibreRole.PAIR)) in _NO_PAIR:
        link_at = columns.place[FibreRole.LOSS]
    places = columns.pairs
    if link_at is None and not places:
        places = {_whole(cell(FibreRole.PAIR) or "1", sheet): columns.place[FibreRole.LOSS]}
    by_pair = {pair: _loss(row.cell(at), sheet) for pair, at in places.items()}
    if not all(1 <= pair <= MAX_PAIRS for pair in by_pair):
        raise BadInput(f"Pairs count from 1 to at most {MAX_PAIRS}. Correct the pair's number.")
    # A column that was chosen as the loss may be called "Loss 1300".
    titles = " ".join(columns.titles[at] for at in (places.values() if link_at is None else [link_at]))
    titled = set(re.findall(r"\d{3,4}", titles))
    given = titled | {fold(cell(FibreRole.WAVELENGTH)).removesuffix("nm")} - {""}
    nm, *others = sorted({_whole(text, sheet) for text in given}) or [0]
    if others or (given and not 600 <= nm <= 1700):
        raise BadInput(f"{' and '.join(sorted(given))!r} is not a wavelength in nm. Write it like 850.")
    end = "B" if fold(cell(FibreRole.END)) in ("b", "end b") else end_in(cell(FibreRole.END))
    rack, trunk, serial = map(cell, (FibreRole.RACK, FibreRole.TRUNK, FibreRole.SERIAL))
    result = Result(sheet.where(row), rack, trunk, fibre, nm or None, end, serial, by_pair)
    if link_at is not None:
        text = row.cell(link_at)
        # ">40" is at least that much, so it can fail a link but never pass one.
        least = "" if fold(text) in OFF_SCALE else text.lstrip(">≥ ")
        result.link = columns.link_in(row, _loss(least, sheet, whole=True))
        if least != text:
            result.error = (
                f"the tester reads {text[:40]!r}, which is off its scale. Check the cords, and retest"
            )
        result.end = max(end, end_in(titles))
    return result


def _read_the_rest(columns: FibreColumns, row: Row, aside: Sequence[int], result: Result) -> None:
    sheet = columns.sheet
    for at, cell in enumerate(row.cells):
        holds, name, said = columns.holds[at], columns.names[at], columns.said(at, cell)
        if said is Says.FAIL:
            result.stated = result.stated.joined(Stated(fail=f"{cell[:40]!r} under {name!r}"))
        elif said is Says.ERROR:
            result.error = f"the table reads {cell[:40]!r} under {name!r}. Retest it"
        elif fold(cell) in _NO_VALUE:
            continue
        elif holds is FibreRole.TOTAL:
            result.stated = result.stated.joined(Stated(total=abs(loss_in(cell, sheet.decimal_comma))))
        elif holds is FibreRole.LENGTH and at not in columns.ignored:
            result.stated = result.stated.joined(Stated(length=_length(cell, name, sheet)))
        elif at in aside:
            with suppress(BadInput):
                loss = in_thousandths(abs(number(re.sub("(?i)db$", "", cell).replace(",", "."))))
                result.stated = result.stated.joined(Stated(ignored=loss))


def _length(cell: str, title: str, sheet: Sheet) -> int:
    """Parse a length into mm. A bare number is in metres."""
    unit = next((unit for unit in ("km", "ft") if unit in fold(f"{title} {cell}")), "m")
    length = number(re.sub("(?i)(k?m|ft)$", "", cell), decimal_comma=sheet.decimal_comma)
    return max(in_thousandths(UNITS["m"][unit].to_base(length)), 1)


def _whole(text: str, sheet: Sheet) -> int:
    value = number(text, decimal_comma=sheet.decimal_comma)
    if value % 1:
        raise BadInput(f"{text!r} is not a whole number. Correct it.")
    return int(value)
