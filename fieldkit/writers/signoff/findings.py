"""The sign-off's exceptions, and apart from them what was found and corrected."""

from collections.abc import Sequence

from fieldkit.rules.signoff.exceptions import SignoffException
from fieldkit.rules.signoff.findings import CORRECTED, STANDING, RackFindings
from fieldkit.rules.signoff.review import tally
from fieldkit.writers.pdf.canvas import GOOD, INK, LEADING, MARGIN, MUTED, WARN, PdfColumn, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.text import caption, flag

_SIZE, _HEAD, _MORE, _NONE, _GAP = 7.5, 13, 14, 16, 10
# The lines that an exception and a correction may take, from the fullest layout to the tightest.
_LENGTHS = ((4, 4), (4, 2), (3, 1), (2, 1))
_MOST_ROWS = 40  # more than any page one holds
_OWN_LISTS = {"punch": "Punch list", "replaced": "Parts replaced"}
_PLACE, _TEXT = 64, 172  # where those columns begin

_Lines = Sequence[Span]


def _word(one: SignoffException) -> Span:
    return Span(one.word.upper(), GOOD, Face.BOLD) if one.corrected else flag(one.word)


def _place(one: SignoffException) -> list[str | Span]:
    return [one.title, Span(one.item, MUTED if one.title else INK)]


def _lines(pdf: PdfDocument, one: SignoffException, most: int = _MOST_ROWS) -> tuple[_Lines, _Lines]:
    """Where it was and what happened, each in `most` lines. What happened goes before its remedy."""
    where, room = " · ".join(filter(None, (one.title, one.item))), pdf.width - _TEXT
    text = pdf.lines(one.text, room, _SIZE, most)
    remedy = pdf.lines(Span(one.remedy, GOOD), room, _SIZE)
    fits = len(text) + len(remedy) <= most
    return pdf.lines(where, _TEXT - _PLACE - 8, _SIZE, most), [*text, *remedy] if fits else text


def _height(lines: tuple[_Lines, _Lines]) -> float:
    return max(1, *map(len, lines)) * _SIZE * LEADING + 6


def _group_height(pdf: PdfDocument, group: Sequence[SignoffException], most: int) -> float:
    return _HEAD + sum(_height(_lines(pdf, one, most)) for one in group[:_MOST_ROWS])


def _above_corrected(pdf: PdfDocument, found: RackFindings, most: int) -> float:
    return (_group_height(pdf, found.standing, most) if found.standing else _HEAD + _NONE) + _GAP


def height_needed(pdf: PdfDocument, found: RackFindings, most: tuple[int, int] = _LENGTHS[0]) -> float:
    """The height of both lists, with so many lines for an exception and for a correction."""
    below = _group_height(pdf, found.corrected, most[1]) if found.corrected else -_GAP
    return _above_corrected(pdf, found, most[0]) + below


def on_page_one(pdf: PdfDocument, found: RackFindings, bottom: float) -> bool:
    """Draw both lists above `bottom`, the exceptions first. Returns whether all are shown in full."""
    # Rows are shortened before any is left out.
    most = next((one for one in _LENGTHS if pdf.y + height_needed(pdf, found, one) <= bottom), _LENGTHS[-1])
    if found.standing:
        # However many exceptions there are, the page says how much was corrected.
        keep = _GAP + _HEAD + _MORE if found.corrected else 0
        whole = _group(pdf, STANDING, found.standing, most[0], bottom - keep)
    else:
        caption(pdf, pdf.y, "Exceptions")
        pdf.rule(pdf.y + _HEAD)
        said = (
            "nothing is open or waived"
            if found.corrected
            else "nothing failed, and nothing is open or waived"
        )
        text = f"None: {said}. No pass was typed or marginal, and there was no deviation."
        pdf.text(MARGIN, pdf.y + _HEAD + 4, text, 8, room=pdf.width)
        pdf.y, whole = pdf.y + _HEAD + _NONE + _GAP, True
    if found.corrected:
        whole &= _group(pdf, CORRECTED, found.corrected, most[1], bottom)
    return whole


def _group(pdf: PdfDocument, title: str, group: Sequence[SignoffException], most: int, bottom: float) -> bool:
    whole = all(_lines(pdf, one, most) == _lines(pdf, one) for one in group[:_MOST_ROWS])
    count = tally(group) + ("" if whole else ". In full from page 2")
    caption(pdf, pdf.y, title)
    pdf.text(MARGIN + pdf.width, pdf.y, Span(count, MUTED), 7, room=pdf.width - 180, align=1)
    top, room = pdf.y + _HEAD, pdf.width - _TEXT
    pdf.rule(top)
    for shown, one in enumerate(group):
        place, rows = lines = _lines(pdf, one, most)
        height = _height(lines)
        if top + height > bottom - (_MORE if shown < len(group) - 1 else 0) + 0.01:
            rest = f"and {len(group) - shown} more" if shown else f"{len(group)} in all"
            colour = GOOD if one.corrected else WARN
            pdf.text(MARGIN, top + 3, Span(f"{rest}. All are listed from page 2.", colour, Face.BOLD), _SIZE)
            top, whole = top + _MORE, False
            break
        pdf.text(MARGIN, top + 3.5, _word(one), 7)
        pdf.block(MARGIN + _PLACE, top + 3, place, _TEXT - _PLACE - 7, _SIZE)
        pdf.block(MARGIN + _TEXT, top + 3, rows, room + 1, _SIZE)
        top += height
        pdf.rule(top)
    pdf.y = top + _GAP
    return whole


def in_full(pdf: PdfDocument, data: SignoffData, found: RackFindings) -> None:
    """Draw both lists as tables, for a rack with more than page one holds.

    Punch items and parts replaced are left to their own tables, which follow.
    """
    shares = {"": 15, "Where": 19, "What happened": 47, "Who and when": 23}
    for title, about, group in (
        (STANDING, "These stand as they are. The most serious come first.", found.standing),
        (CORRECTED, "Each was corrected before this was printed.", found.corrected),
    ):
        if rest := [one for one in group if one.sort not in _OWN_LISTS]:
            lists = dict.fromkeys(f"“{_OWN_LISTS[one.sort]}”" for one in group if one.sort in _OWN_LISTS)
            more = f" For the other {len(group) - len(rest)}, see {' and '.join(lists)}." if lists else ""
            pdf.heading(title, about + more)
            pdf.table(
                [PdfColumn(*pair) for pair in shares.items()],
                (
                    (
                        _word(one),
                        _place(one),
                        [one.text, Span(one.remedy, GOOD)],
                        [one.record.person, Span(data.local(one.record.when), MUTED)] if one.record else "",
                    )
                    for one in rest
                ),
            )
