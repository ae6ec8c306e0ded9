"""The sign-off's exceptions, and apart from them what was found and corrected."""

from collections.abc import Sequence

from fieldkit.rules.signoff.exceptions import SignoffException
from fieldkit.rules.signoff.findings import CORRECTED, STANDING, RackFindings
from fieldkit.rules.signoff.review import tally
from fieldkit.writers.pdf.canvas import GOOD, INK, LEADING, MARGIN, MUTED, WARN, PdfColumn, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.text import caption, flag

_SIZE, _HEAD, _MORE, _GAP = 7.5, 13, 14, 12
_PLACE, _TEXT = 64, 172  # where those columns begin


def _word(one: SignoffException) -> Span:
    return Span(one.word.upper(), GOOD, Face.BOLD) if one.corrected else flag(one.word)


def _place(one: SignoffException) -> list[str | Span]:
    return [one.title, Span(one.item, MUTED if one.title else INK)]


def on_page_one(pdf: PdfDocument, found: RackFindings, bottom: float) -> bool:
    """Draw both lists above `bottom`, the exceptions first. Returns whether all are shown in full."""
    if found.standing:
        # However many exceptions there are, the page says how much was corrected.
        keep = _GAP + _HEAD + _MORE if found.corrected else 0
        whole = _group(pdf, STANDING, tally(found.standing), found.standing, bottom - keep)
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
        pdf.y, whole = pdf.y + _HEAD + 18 + _GAP, True
    if found.corrected:
        whole &= _group(pdf, CORRECTED, tally(found.corrected), found.corrected, bottom)
    return whole


def _group(
    pdf: PdfDocument, title: str, count: str, group: Sequence[SignoffException], bottom: float
) -> bool:
    caption(pdf, pdf.y, title)
    pdf.text(MARGIN + pdf.width, pdf.y, Span(count, MUTED), 7, room=pdf.width - 180, align=1)
    top, room, whole = pdf.y + _HEAD, pdf.width - _TEXT, True
    pdf.rule(top)
    for shown, one in enumerate(group):
        rows = [*pdf.lines(one.text, room, _SIZE, 3), *pdf.lines(Span(one.remedy, GOOD), room, _SIZE, 2)]
        where = " · ".join(filter(None, (one.title, one.item)))
        place = pdf.lines(where, _TEXT - _PLACE - 8, _SIZE, 3)
        height = max(1, len(rows), len(place)) * _SIZE * LEADING + 6
        if top + height > bottom - (_MORE if shown < len(group) - 1 else 0):
            rest = f"and {len(group) - shown} more" if shown else f"{len(group)} in all"
            colour = GOOD if one.corrected else WARN
            pdf.text(
                MARGIN, top + 3, Span(f"{rest}. All are listed on the next page.", colour, Face.BOLD), _SIZE
            )
            top, whole = top + _MORE, False
            break
        whole &= rows == pdf.lines([one.text, Span(one.remedy, GOOD)], room, _SIZE)
        whole &= place == pdf.lines(where, _TEXT - _PLACE - 8, _SIZE)
        pdf.text(MARGIN, top + 3.5, _word(one), 7)
        pdf.block(MARGIN + _PLACE, top + 3, place, _TEXT - _PLACE - 7, _SIZE)
        pdf.block(MARGIN + _TEXT, top + 3, rows, room + 1, _SIZE)
        top += height
        pdf.rule(top)
    pdf.y = top + _GAP
    return whole


def in_full(pdf: PdfDocument, data: SignoffData, found: RackFindings) -> None:
    """Draw both lists as tables, for a rack with more than page one holds."""
    shares = {"": 15, "Where": 19, "What happened": 47, "Who and when": 23}
    for title, about, group in (
        (STANDING, "These stand as they are. The most serious come first.", found.standing),
        (CORRECTED, "Each was put right before this was printed.", found.corrected),
    ):
        if group:
            pdf.heading(title, about)
            pdf.table(
                [PdfColumn(*pair) for pair in shares.items()],
                (
                    (
                        _word(one),
                        _place(one),
                        [one.text, Span(one.remedy, GOOD)],
                        [one.record.person, Span(data.local(one.record.when), MUTED)] if one.record else "",
                    )
                    for one in group
                ),
            )
