"""Bands above a header, such as Source and Destination, and the columns that each one covers."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from fieldkit.readers.plans.header_synonyms import Word, word
from fieldkit.readers.tables import Row

# What an end or a position has of its own, even if only one band lists it.
_OF_A_PLACE = frozenset(
    (
        *("", "rack", "name", "device", "panel", "port", "slot", "unit", "position", "hall", "aisle"),
        *("site", "room", "feed", "cdu", "cooling", "feeds", "circuits", "circuit"),
    )
)
# Under Destination these are what the new position offers. Outside it they are the rack's or the cable's.
_EITHER = frozenset(("power", "volts", "phases", "amps", "length"))
_LEAD_IN = re.compile(r"(?i)^(mov(e|es|ing)|connect(s|ed)?)\s+")


@dataclass(frozen=True, slots=True)
class Band:
    """The band over one column."""

    title: str
    side: str
    new: bool | None
    covers: bool | None  # None where the file does not show how far it reaches, as in a CSV


def _bands_in(row: Row) -> dict[int, Word]:
    exact = {at: found for at, cell in enumerate(row.cells) if (found := word(cell)) and not found.meaning}
    # A longer text, such as "Source (Hall A)", is a band only if it spans columns and has an opposite.
    loose = dict(exact)
    for at, cell in enumerate(row.cells):
        if at not in exact and cell and not row.cell(at + 1):
            parts = re.findall(r"\w+", _LEAD_IN.sub("", cell))
            starts = (word(" ".join(parts[:count])) for count in (2, 1))
            if start := next((one for one in starts if one and not one.meaning), None):
                loose[at] = start
    return loose if _opposed(loose.values()) else exact


def _opposed(bands: Collection[Word]) -> bool:
    return len({one.side == "b" or bool(one.new) for one in bands}) == 2


def is_band_row(row: Row, *, opposed: bool = False) -> bool:
    """Whether a row holds a band. With `opposed`, two that answer each other, such as Old and New."""
    found = _bands_in(row)
    return _opposed(found.values()) if opposed else bool(found)


def bands_over(rows: Sequence[Row], width: int) -> dict[int, Band]:
    """The band over each column. Two rows combine, as New over Source does."""
    found: dict[int, Band] = {}
    for row in rows:
        bands, ends, start = _bands_in(row), dict(row.merged), -1
        for at in range(width):
            start = at if row.cell(at) else start
            if one := bands.get(start):
                covers = at <= ends[start] if start in ends else at == start or None
                band = Band(row.cells[start], one.side, one.new, covers)
                if (upper := found.get(at)) and upper.title != band.title:
                    title = f"{upper.title} {band.title}"
                    band = Band(title, band.side or upper.side, band.new or upper.new, covers)
                found[at] = band
    return found


def outside(words: Mapping[int, Word], bands: Mapping[int, Band]) -> set[int]:
    """The columns that follow a band without belonging to it, such as Weight after Destination."""
    count = Counter(found.meaning for found in words.values())
    left: set[int] = set()
    held: set[str] = set()  # the bands that are known to reach this far
    for at in sorted(words.keys() & bands.keys(), reverse=True):
        meaning, band = words[at].meaning, bands[at]
        if band.covers is False:
            left.add(at)
        elif count[meaning] > 1 or meaning in _OF_A_PLACE:
            held.add(band.title)
        elif meaning not in _EITHER or not (band.covers or band.title in held):
            left.add(at)
    return left


def doubtful(words: Mapping[int, Word], bands: Mapping[int, Band]) -> list[int]:
    """The columns taken as outside a band for the new site, where the file does not settle it."""
    return [
        at
        for at in sorted(outside(words, bands))
        if words[at].meaning in _EITHER
        and bands[at].covers is None
        and not words[at].new
        and (bands[at].new or (bands[at].side == "b" and words[at].meaning != "length"))
    ]


def banded(words: Mapping[int, Word], bands: Mapping[int, Band], but: Collection[int]) -> dict[int, Word]:
    """Give each heading the side and time of its band, `but` for these columns."""
    result: dict[int, Word] = {}
    for at, found in sorted(words.items()):
        if (band := bands.get(at)) and at not in but:
            if found.meaning == "device" and band.side and found.side not in ("", band.side):
                # Device columns apart from their ends, after the last of them, hold models.
                result |= {k: w for k, w in words.items() if k >= at and w.meaning != "device"}
                break
            found = replace(
                found,
                side=found.side or band.side,
                new=found.new or (found.new if band.new is None else band.new),
            )
        result[at] = found
    # A band may span on over the cable's own columns. An end's own come in pairs.
    once = Counter(found.meaning for found in words.values())
    own = {at: w for at, w in words.items() if w.meaning in ("label", "type") and once[w.meaning] == 1}
    return result | own
