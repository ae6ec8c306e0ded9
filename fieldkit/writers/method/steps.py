"""Draws the steps, each with its blanks, its tick boxes, and room for initials and a time."""

from collections.abc import Sequence
from itertools import groupby

from fieldkit.rules.model.step import Step
from fieldkit.writers.method import asks
from fieldkit.writers.method.kinds.shared.protocol import Blank, on_paper
from fieldkit.writers.method.paper import blank_line, tick_box
from fieldkit.writers.method.statement import MethodStatement
from fieldkit.writers.pdf import fonts
from fieldkit.writers.pdf.canvas import ACCENT, BAD, INK, LEADING, MARGIN, MUTED, TINT, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face

_NUMBER, _RESULT, _GAP = 24, 112, 14  # widths
_SIZE, _SMALL, _LEAST = 8.5, 7.2, 50
_WRITING, _BOXES, _BAND = 16, 13, 20  # the heights of a line to write on, a row of boxes and a phase's band


def draw(pdf: PdfDocument, statement: MethodStatement) -> None:
    for phase, steps in groupby(statement.procedure.steps.values(), lambda step: step.phase):
        for at, step in enumerate(steps):
            _step(pdf, statement, step, "" if at else phase)


def _words(pdf: PdfDocument, statement: MethodStatement, step: Step, room: float) -> list[tuple[Span, float]]:
    limit = on_paper(step).limit(statement, step)
    parts = (
        (Span(asks.danger(statement, step), BAD, Face.BOLD), _SMALL),
        (Span(step.instruction), _SIZE),
        (Span(limit and f"Limit: {limit}", ACCENT, Face.BOLD), _SMALL + 0.6),
        (Span(on_paper(step).command(statement, step), INK, Face.MONO), _SMALL - 0.6),
        (Span(" ".join(asks.conditions(statement, step)), ACCENT), _SMALL),
        (Span(f"Why: {step.reason}", MUTED), _SMALL),
        (Span(asks.if_it_fails(statement, step), MUTED), _SMALL),
    )
    return [(line, size) for span, size in parts for line in pdf.lines(span, room, size)]


def _step(pdf: PdfDocument, statement: MethodStatement, step: Step, phase: str) -> None:
    left, room = MARGIN + _NUMBER, pdf.width - _NUMBER - _RESULT - _GAP
    applies, half = step in statement.steps, (room - _GAP) / 2
    title = pdf.lines(Span(step.title, INK if applies else MUTED, Face.BOLD), room - 66, 9.5)
    words = _words(pdf, statement, step, room) if applies else []
    blanks = asks.blanks(statement, step) if applies else []
    rows = [blanks[at : at + 2] for at in range(0, len(blanks), 2)]
    heights = [max(_height(pdf, one, half) for one in row) for row in rows]
    text = 6 + len(title) * 9.5 * LEADING + 1 + sum(size * LEADING for _, size in words)
    # A step stays on one page, unless it asks for more than a page holds.
    pdf.need(min(max(text + sum(heights) + 6, _LEAST), max(text, 500)) + (_BAND if phase else 0))
    if phase:
        pdf.box(MARGIN, pdf.y + 4, pdf.width, _BAND - 4, TINT)
        pdf.text(MARGIN + 4, pdf.y + 6.5, Span(phase, ACCENT, Face.BOLD), 9, room=pdf.width - 8)
        pdf.y += _BAND
    top = pdf.y + 6
    number = Span(str(statement.numbers[step.id]), ACCENT if applies else MUTED, Face.BOLD)
    pdf.text(left - 8, top, number, 9.5, align=1)
    if applies:
        _result(pdf, top, optional=bool(step.only and not statement.rack) or step is statement.make_safe)
        if step.safety:
            beside = left + fonts.ems(title[0].text, Face.BOLD) * 9.5 + 6
            pdf.badge(beside, top + 1.5, "SAFETY-CRITICAL", BAD, 5.5)
    else:
        pdf.text(MARGIN + pdf.width - _RESULT, top + 1.5, Span("Does not apply to this rack", MUTED), 7.5)
    pdf.y = pdf.block(left, top, title, room, 9.5, len(title)) + 1
    for line, size in words:
        pdf.text(left, pdf.y, line, size)
        pdf.y += size * LEADING
    for row, height in zip(rows, heights, strict=True):
        if pdf.need(height):
            top = pdf.y - _LEAST
        for x, blank in zip((left, left + half + _GAP), row, strict=False):
            _blank(pdf, blank, x, half)
        pdf.y += height
    pdf.y = max(pdf.y + 5, top - 6 + _LEAST * applies)
    pdf.rule(pdf.y)


def _result(pdf: PdfDocument, top: float, *, optional: bool) -> None:
    x = start = MARGIN + pdf.width - _RESULT
    for word in ("Pass", "Fail", "N/A")[: 2 + optional]:
        tick_box(pdf, x, top + 1, word)
        x += 40
    blank_line(pdf, start, top + 32, 36, "Initials")
    blank_line(pdf, start + 42, top + 32, _RESULT - 42, "Date and time")


def _label(pdf: PdfDocument, blank: Blank, width: float) -> list[Span]:
    return [*pdf.lines(blank.title, width, _SMALL), *pdf.lines(Span(blank.hint, ACCENT), width, _SMALL)]


def _box_rows(choices: Sequence[str], width: float) -> list[list[tuple[float, str]]]:
    """Each choice with its distance from the left, in as many rows as they need."""
    rows: list[list[tuple[float, str]]] = [[]]
    x = 0.0
    for choice in choices:
        wide = fonts.ems(choice, Face.REGULAR) * 7.5 + 22
        if x and x + wide - 10 > width:
            rows.append([])
            x = 0
        rows[-1].append((x, choice))
        x += wide
    return rows


def _height(pdf: PdfDocument, blank: Blank, width: float) -> float:
    answer = len(_box_rows(blank.choices, width)) * _BOXES if blank.choices else _WRITING - 2
    return 5 + len(_label(pdf, blank, width)) * _SMALL * LEADING + answer


def _blank(pdf: PdfDocument, blank: Blank, x: float, width: float) -> None:
    label = _label(pdf, blank, width)
    top = pdf.block(x, pdf.y + 5, label, width + 1, _SMALL, len(label))
    if not blank.choices:
        blank_line(pdf, x, top + _WRITING - 3, width, unit=blank.unit)
        return
    for at, row in enumerate(_box_rows(blank.choices, width)):
        for offset, choice in row:
            tick_box(pdf, x + offset, top + 2 + at * _BOXES, choice, width - offset)
