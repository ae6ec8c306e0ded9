"""Classifies a fibre table's columns, and checks the user's choices of column."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import StrEnum

from fieldkit.common.dates import BadTimestamp, has_date, parse_column
from fieldkit.common.errors import BadInput
from fieldkit.common.text import some
from fieldkit.readers.column_choices import (
    AS_IT_IS,
    Choice,
    ColumnsInDoubt,
    Question,
    column_names,
    listed,
    place_of,
)
from fieldkit.readers.remarks import Says, is_status, says, status
from fieldkit.readers.tables import Row, Sheet, is_figure
from fieldkit.rules.model.plan import polarity_in
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.fibre.shots import WholeLink
from fieldkit.rules.steps.fibre.whole_link import reference_in


class FibreRole(StrEnum):
    """What a column of a fibre table holds."""

    RACK = "rack"
    TRUNK = "trunk"
    FIBRE = "fibre"
    WAVELENGTH = "wavelength"
    END = "direction"
    PAIR = "pair"
    LOSS = "loss"
    SERIAL = "otdr"
    TOTAL = "total loss"
    LENGTH = "length"
    MARGIN = "margin"
    SETTING = "limit or reference"
    REFERENCE = "reference method"
    STATUS = "status"
    HARMLESS = "label or note"
    UNKNOWN = "column that is not understood"


_CHOSEN = (FibreRole.TRUNK, FibreRole.FIBRE, FibreRole.WAVELENGTH, FibreRole.PAIR, FibreRole.LOSS)
_SINGLE = (*_CHOSEN, FibreRole.RACK, FibreRole.END, FibreRole.SERIAL)
CHOICES = (*map(str, _CHOSEN), "ignore")

_PAIR = r"(?:connectorpair|connector|conn|pair)"
_LOSS = r"(?:insertionloss|loss|il|attenuation)"
_ID = r"(?:id|no|nr|number|name|label)?"
_TITLES = {
    FibreRole.RACK: rf"rack{_ID}",
    FibreRole.TRUNK: rf"(?:trunk|cable|link){_ID}|label",
    FibreRole.FIBRE: rf"(?:fibre|fiber|core|lane|strand){_ID}",
    FibreRole.WAVELENGTH: r"(?:wavelength|lambda|λ)(?:nm)?|nm",
    FibreRole.END: r"end|direction|dir|from",
    FibreRole.PAIR: rf"{_PAIR}{_ID}",
    FibreRole.LOSS: rf"{_PAIR}?{_LOSS}(?:db)?|db",
    FibreRole.SERIAL: rf"(?:otdr|instrument|(?:loss)?tester|(?:power)?meter|olts)(?:serial{_ID}|sn)?",
    FibreRole.TOTAL: rf"(?:total|overall|link|span|endtoend|cumulative){_LOSS}(?:db)?|total(?:db)?",
    FibreRole.LENGTH: r"(?:fibre|fiber|link|cable|trunk|span|total)?length(?:m|km|ft)?",
    FibreRole.MARGIN: rf"{_LOSS}?(?:margin|headroom)(?:db)?",
    FibreRole.SETTING: r"\w*(?:limit|threshold|budget|allowed|allowable)\w*|(?:spec|ref|reference)(?:dbm?)?",
    FibreRole.HARMLESS: (
        r"(?:test(?:ed)?)?(?:date|time|datetime|timestamp|by)|(?:s|row|test|record)?(?:no|nr|id|number)|row|to"
        r"|notes?|comments?|remarks?|units?|(?:fibre|fiber|cable|connector|event)?type|colou?r|(?:file)?name"
        r"|(?:operator|technician|user|customer|company|project|job|site|room|location|panel|port|file|model"
        rf"|firmware|software|version|standard|serial|sn){_ID}[ab]?|cal(?:ibration)?(?:date|due)"
        r"|(?:distance|position|location)(?:m|km|ft)?|pulse(?:width)?(?:ns)?|ior|(?:group)?index"
        r"|(?:reflectance|refl|orl|rl|returnloss)\d*(?:db)?"
    ),
}
_TEST_DATE = re.compile(r"(?:test(?:ed)?)?(?:date|time|datetime|timestamp)")
_ONE_PAIR = re.compile(rf"(?:{_PAIR}{_LOSS}?|{_LOSS}{_PAIR}?)([0-9]{{1,2}}){_LOSS}?(?:db)?")
# A loss with a wavelength or a direction in its title, such as "IL 850 nm" or "Loss A-B".
_NM, _WAY = r"(?:[6-9]\d\d|1[0-6]\d\d)(?:nm)?", r"(?:a(?:to|2)?b|b(?:to|2)?a)"
_LINK_LOSS = re.compile(rf"(?:{_NM}|{_WAY}|{_LOSS}|total|link|db|at)*(?:{_NM}|{_WAY})(?:{_LOSS}|db)*")
_NAMES_A_METER = re.compile(r"\b(?:olts|power meter|loss test(?:er| set))\b")
_NOT_DB = re.compile(r"%|/ ?k?m\b|\bper\b|dbm|\b[muμ]w\b")
_MOST_LIKE_A_LOSS = 3  # dB


def _heading(title: str) -> str:
    return re.sub(r"[\W_]", "", fold(title))


def _pair_in(title: str) -> int | None:
    return int(found[1]) if (found := _ONE_PAIR.fullmatch(_heading(title))) else None


def holds_of(title: str) -> FibreRole:
    """Classify a column by its title."""
    heading = _heading(title)
    found = next((holds for holds, pattern in _TITLES.items() if re.fullmatch(pattern, heading)), None)
    found = FibreRole.LOSS if _pair_in(title) is not None else found
    if found in (FibreRole.LOSS, FibreRole.TOTAL) and _NOT_DB.search(fold(title)):
        return FibreRole.UNKNOWN
    if found in (None, FibreRole.SETTING) and (is_status(title) or re.search("over|exceed|within", heading)):
        return FibreRole.STATUS if found is None or not re.search("db$", heading) else found
    return found or (FibreRole.HARMLESS if title in ("#", "№") else FibreRole.UNKNOWN)


def is_header(row: Row) -> bool:
    """Whether a row names both a fibre column and a loss column."""
    holds = set(map(holds_of, row.cells))
    return FibreRole.FIBRE in holds and (FibreRole.LOSS in holds or any(map(_names_a_link, row.cells)))


def _names_a_link(title: str) -> bool:
    """Whether a title is that of a whole link's loss, and could not be one pair's."""
    heading = _heading(title)
    loss = _LINK_LOSS.fullmatch(heading) and re.search(rf"{_LOSS}|db|nm", heading)
    return holds_of(title) is FibreRole.TOTAL or bool(loss and not _NOT_DB.search(fold(title)))


def may_be_header(row: Row) -> bool:
    """Whether a row names the fibre or the loss column, so that the user can choose the other."""
    named = len(row.cells) > 1 and not any(map(is_figure, row.cells))
    return named and bool({FibreRole.FIBRE, FibreRole.LOSS} & set(map(holds_of, row.cells)))


class FibreColumns:
    """The role of each column in one fibre table."""

    def __init__(
        self,
        sheet: Sheet,
        titles: Sequence[str],
        where: str,
        rows: Sequence[Row],
        choice: Choice,
        remarks: str,
    ) -> None:
        """`choice` applies to all of a folder's tables, so it may name columns that this one lacks."""
        self.sheet, self.titles, self.where, self.rows = sheet, titles, where, rows
        self.names = column_names(titles)
        self.holds = list(map(holds_of, titles))
        self.chosen = {holds: places for holds in _CHOSEN if (places := self._places(choice.get(holds, "")))}
        self._choose()
        self.reference = reference_in(remarks)
        self._find_references()
        # A loss tester cannot measure one pair, whatever its columns are called.
        self._metered = bool(
            self.reference or self.of(FibreRole.REFERENCE) or _NAMES_A_METER.search(fold(remarks))
        )
        self.links = self._links()
        for column in self.links:
            self.holds[column] = FibreRole.LOSS
        self.pairs = {} if self.links else self._pairs()
        self.place = {holds: at for holds in _SINGLE if (at := self._only(holds)) is not None}
        self.ignored = self._places(choice.get("ignore", ""))
        for at in self.ignored:
            self._may_ignore(at)

    def of(self, holds: FibreRole) -> list[int]:
        return [at for at, one in enumerate(self.holds) if one is holds]

    def _places(self, text: str) -> list[int]:
        found = (place_of(self.names, name) for name in listed(self.names, text)) if text else ()
        return list(dict.fromkeys(at for at in found if at is not None))

    def _cells(self, at: int) -> list[str]:
        return [cell for row in self.rows if (cell := row.cell(at))]

    def _glimpse(self, at: int) -> str:
        return f"({some(dict.fromkeys(cell[:20] for cell in self._cells(at)), 2)})"

    def _could_be(self, at: int, holds: FibreRole) -> bool:
        if self.holds[at] is holds:
            return True
        if holds is not FibreRole.LOSS:
            return not self.of(holds) and self.holds[at] in (FibreRole.UNKNOWN, FibreRole.HARMLESS)
        figures = any(map(is_figure, self._cells(at))) and not _NOT_DB.search(fold(self.titles[at]))
        return figures and self.holds[at] in (FibreRole.UNKNOWN, FibreRole.TOTAL, FibreRole.STATUS)

    def _choose(self) -> None:
        for holds, places in self.chosen.items():
            for at in places:
                if not self._could_be(at, holds) or (len(places) > 1 and holds is not FibreRole.LOSS):
                    raise BadInput(
                        f"{self.where}: {self.names[at]!r} cannot be read as the {holds}. Correct {holds}=."
                    )
            for at in {*self.of(holds), *places}:
                self.holds[at] = holds if at in places else FibreRole.UNKNOWN

    def _find_references(self) -> None:
        for at, title in enumerate(self.titles):
            cells = set(self._cells(at)) if re.search("ref|method", fold(title)) else ()
            if cells and self.holds[at] not in _SINGLE and all(map(reference_in, cells)):
                self.holds[at] = FibreRole.REFERENCE

    def _numbers_pairs(self) -> bool:
        """Whether the pair column counts connector pairs, and not a trunk's plugs or its duplex pairs."""
        named = [*self.of(FibreRole.TRUNK), *self.of(FibreRole.FIBRE)]
        for at in self.of(FibreRole.PAIR):
            found = {(tuple(map(row.cell, named)), row.cell(at)) for row in self.rows if row.cell(at)}
            one_each = len(dict(found)) == len(found)
            metered = self._metered or any(re.fullmatch("ref(erence)?dbm", _heading(t)) for t in self.titles)
            if found and not (one_each and (metered or len({pair for _, pair in found}) > 2)):
                return True
        return False

    def _links(self) -> list[int]:
        """The columns with a whole link's loss. A loss is one pair's only where the table says so."""
        losses = self.chosen.get(FibreRole.LOSS) or self.of(FibreRole.LOSS)
        titles, by_row = [self.titles[at] for at in losses], self._numbers_pairs()
        if not losses:
            found = [at for at, title in enumerate(self.titles) if _names_a_link(title)]
            rivals = any(self.may_be_a_loss(at) for at in range(len(self.titles)) if at not in found)
            return [] if by_row or rivals else found
        if not by_row and not any(re.search(_PAIR, _heading(title)) for title in titles):
            numbered = all(_pair_in(title) is not None for title in titles)
            several = numbered or (FibreRole.LOSS in self.chosen and len(losses) > 1)
            if all(map(_names_a_link, titles)) or (self._metered if several else len(losses) == 1):
                return losses
        for title in titles:
            if holds_of(title) is FibreRole.TOTAL or (_names_a_link(title) and not by_row):
                raise BadInput(
                    f"{self.where}: {title!r} is a whole link's loss, not a pair's. Correct loss=."
                )
        return []

    def _pairs(self) -> dict[int, int]:
        """Map pair numbers to columns, in a table with one column for each pair."""
        losses = self.chosen.get(FibreRole.LOSS) or self.of(FibreRole.LOSS)
        numbered = [(pair, at) for at in losses if (pair := _pair_in(self.titles[at])) is not None]
        if len(dict(numbered)) < len(numbered):
            return {}
        if FibreRole.LOSS in self.chosen and len(numbered) < len(losses):
            return dict(enumerate(losses, 1)) if len(losses) > 1 else {}
        for at in losses if numbered else ():
            self.holds[at] = FibreRole.LOSS if at in dict(numbered).values() else FibreRole.TOTAL
        return dict(numbered)

    def _only(self, holds: FibreRole) -> int | None:
        found = self.of(holds)
        if (self.pairs or self.links) and holds in (FibreRole.LOSS, FibreRole.PAIR):
            return None
        if len(found) == 1 or not (found or holds in (FibreRole.FIBRE, FibreRole.LOSS)):
            return next(iter(found), None)
        twins = " and ".join(repr(self.titles[at]) for at in found)
        cause = f"{twins} mean the same" if found else f"no column is named for the {holds}"
        places = found or [at for at in range(len(self.names)) if self._could_be(at, holds)]
        if holds not in _CHOSEN or not places:
            raise BadInput(f"{self.where}: {cause}. Correct the header.")
        options = [(f"{self.names[at]}  {self._glimpse(at)}", {str(holds): self.names[at]}) for at in places]
        each = [self.names[at].replace(",", " ") for at in places if at in found or self.may_be_a_loss(at)]
        each = [name for name in each if not _names_a_link(name)]
        if holds is FibreRole.LOSS and len(each) > 1 and not self.of(FibreRole.PAIR) and not self._metered:
            options.append((f"One for each pair: {', '.join(each)}", {"loss": ",".join(each)}))
        question = Question(f"{self.where}: {cause}. Which column is the {holds}?", options)
        raise ColumnsInDoubt(f"{self.where}: {cause}. Choose one with {holds}=COLUMN.", question)

    def said(self, at: int, cell: str) -> Says:
        title, holds = self.titles[at], self.holds[at]
        if holds is FibreRole.MARGIN and re.match(r"[-\u2212][0.,]*[1-9]", cell):
            return Says.FAIL
        polarity = "polarity" in fold(title) and (polarity_in(cell) or fold(cell) == "crossed")
        if holds is FibreRole.STATUS and not polarity:
            return status(title, cell)
        named = holds in _SINGLE and holds is not FibreRole.LOSS  # a trunk or a rack may be called anything
        return Says.NOTHING if named or not any(map(str.isalpha, cell)) else says(cell)

    def _worst(self, at: int) -> Says:
        return max((self.said(at, cell) for cell in set(self._cells(at))), default=Says.NOTHING)

    def _may_ignore(self, at: int) -> None:
        if self._worst(at) >= Says.ERROR:
            why = "reports a fail or an error"
        elif self.holds[at] in (*_SINGLE, FibreRole.TOTAL):
            why = f"gives the {self.holds[at]}"
        else:
            return
        raise BadInput(
            f"{self.where}: {self.names[at]!r} {why}, so it cannot be ignored. Take it out of ignore=."
        )

    def link_in(self, row: Row, loss: int | None) -> WholeLink:
        """A whole link's loss, with the reference and the polarity that its row gives."""
        cells = [(fold(title), row.cell(at)) for at, title in enumerate(self.titles)]
        references = [
            reference_in(cell) for title, cell in cells if re.search("ref|method|note|comment", title)
        ]
        found = (cell for title, cell in cells if "polarity" in title and not re.search("expect|plan", title))
        return WholeLink(
            loss, max([self.reference, *references]), next(filter(None, map(polarity_in, found)), "")
        )

    def times(self) -> list[int]:
        """Return each row's Unix time, or 0 where its date is missing or ambiguous."""
        for at, title in enumerate(self.titles):
            if _TEST_DATE.fullmatch(_heading(title)) and (cells := list(filter(has_date, self._cells(at)))):
                with suppress(BadTimestamp):
                    seconds, certain = parse_column(cells)
                    by_cell = dict(zip(cells, seconds, strict=True)) if certain else {}
                    return [int(by_cell.get(row.cell(at), 0)) for row in self.rows]
        return [0] * len(self.rows)

    def may_be_a_loss(self, at: int) -> bool:
        """Whether a column could be a loss, by its title or by its small decimal values."""
        title = fold(self.titles[at])
        if self.holds[at] not in (FibreRole.UNKNOWN, FibreRole.STATUS) or _NOT_DB.search(title):
            return False
        decimals = (re.match(r"[-\u2212]?(\d+)[.,]\d", cell) for cell in self._cells(at))
        named = bool(re.search(r"loss|attenuation|\bil\b", title))
        return named or any(found and int(found[1][:9]) < _MOST_LIKE_A_LOSS for found in decimals)

    @property
    def stated(self) -> str:
        """A note of which column was read as what."""
        places = {FibreRole.LOSS: self.of(FibreRole.LOSS)} | self.chosen
        parts = [
            f"read {some(repr(self.names[at]) for at in found)} as the {holds}"
            + (" (chosen)" if holds in self.chosen else "")
            for holds, found in places.items()
        ]
        return ", ".join([*parts, *(f"ignored {self.names[at]!r} by choice" for at in self.ignored)])

    def doubts(self) -> Iterator[tuple[str, Question | None]]:
        units = (at for at, title in enumerate(self.titles) if _heading(title) in ("unit", "units"))
        if self.links and any(_NOT_DB.search(fold(cell)) for at in units for cell in self._cells(at)):
            yield "the table's unit is not dB. Export losses, not powers", None
        for at, holds in enumerate(self.holds):
            worst = self._worst(at) if holds in (FibreRole.UNKNOWN, FibreRole.STATUS) else Says.NOTHING
            cells = self._cells(at)
            unclear = holds is FibreRole.STATUS and Says.UNCLEAR in (
                self.said(at, cell) for cell in set(cells)
            )
            if at in self.ignored or not (unclear or (holds is FibreRole.UNKNOWN and cells)):
                continue
            name = self.names[at]
            cause = f"column {name!r} {self._glimpse(at)} is not understood"
            if worst >= Says.ERROR:
                yield f"{cause}, and reports trouble. Export the table with PASS or FAIL in it", None
                continue
            options: list[tuple[str, Choice]] = [
                (AS_IT_IS, {}),
                ("Ignore it: it has no bearing on the test", {"ignore": name}),
            ]
            options += [
                (f"It is the {one}", {str(one): name})
                for one in _CHOSEN
                if one not in self.chosen
                and self._could_be(at, one)
                and not (self.pairs and one is FibreRole.PAIR)
            ]
            question = Question(f"{self.where}: {self.stated}.\n\nThe {cause}.", options)
            yield f'{cause}. If it has no bearing on the test, add "ignore={name}"', question
