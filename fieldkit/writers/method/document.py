"""The method statement's pages: approval, limits, particulars, steps, and the sheets for cables and nodes."""

from collections.abc import Iterator, Sequence
from datetime import UTC
from itertools import groupby

from fieldkit.common.text import local_time
from fieldkit.rules.engine.calibration import called
from fieldkit.rules.engine.history import PROGRAMME
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.model.step import Step, unique
from fieldkit.writers.method import steps
from fieldkit.writers.method.kinds.shared.protocol import on_paper
from fieldkit.writers.method.paper import BOX, blank_line, grid, rows_left, tick_box
from fieldkit.writers.method.statement import STANDARD, MethodStatement, amount, goes_by
from fieldkit.writers.pdf.canvas import ACCENT, INK, MARGIN, WARN, Cell, PdfColumn, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.signoff import ink

_PLACES = ("name", "type", "site", "position", "new_site", "new_position")
_MOST_COLUMNS = 10  # of steps, on one sheet
_RULES = (
    "Work in order: begin a step only when the one above it has passed or does not apply, unless it says "
    "otherwise.",
    "Write each reading as you take it, then tick, initial and time the step. A reading exactly on its limit "
    "passes. A missing or doubtful one does not.",
    "If a step fails, stop, and enter it under Faults and retests. Never erase it. A leak at any time fails "
    "the pressure test. Only a supervisor can waive a step, and never a safety-critical one.",
    "Keep every trace and log. Afterwards enter the results in fieldkit, in order, and attach photos of "
    "these sheets. Paper blocks nothing, and the signed record comes only from fieldkit.",
)


def to_pdf(statement: MethodStatement) -> tuple[bytes, list[str]]:
    """Draw it. Also returns warnings about text that could not be drawn."""
    state, procedure, rack = statement.project_state, statement.procedure, statement.rack
    pdf = PdfDocument(
        statement.letterhead,
        f"Method statement · {rack.name if rack else procedure.title}",
        f"Reference {statement.reference} · " + (rack.name if rack else f"Rack: {'.' * 50}"),
        ("PRACTICE",) if state and state.practice else (),
    )
    about = (state.name, state.for_whom) if state else ()
    made = local_time(statement.made, state.zone if state else UTC)
    pdf.title(
        "Method statement",
        procedure.title,
        " · ".join(filter(None, (*about, rack.name if rack else "", made))),
    )
    _outline(pdf, statement)
    _approval(pdf, statement)
    pdf.turn()
    _limits(pdf, statement)
    pdf.heading("Working from paper")
    for rule in _RULES:
        pdf.paragraph(rule)
    if procedure.name != PROGRAMME:
        _particulars(pdf, statement)
    _crew(pdf, statement)
    pdf.heading("The steps", keep=240)
    steps.draw(pdf, statement)
    _sheets(pdf, statement)
    pdf.heading("Faults and retests", "Every fail, retest, waiver, deviation and part replaced.", keep=240)
    shares = {"Step": 6, "What was found": 31, "What was done": 26, "New reading": 14, "Initials": 8}
    grid(pdf, {**shares, "Date and time": 15}, [()] * rows_left(pdf, 16))
    return pdf.finish()


def _outline(pdf: PdfDocument, statement: MethodStatement) -> None:
    safety = sum(step.safety for step in statement.steps)
    said = "Each step is given later, with its limit and what to do if it fails."
    if safety:
        said += (
            f" The {safety} marked † {'is' if safety == 1 else 'are'} safety-critical, and cannot be waived."
        )
    pdf.paragraph(said, 8.5)
    for scope in unique(statement.procedure.out_of_scope(s.role) for s in statement.steps if s.is_signature):
        if scope:
            pdf.paragraph(Span(scope, WARN, Face.BOLD), 8.5)
    pdf.table((PdfColumn("Phase", 14), PdfColumn("Steps", 10), PdfColumn("The work", 76)), _phases(statement))


def _phases(statement: MethodStatement) -> Iterator[Sequence[Cell]]:
    for phase, group in groupby(statement.steps, lambda step: step.phase):
        own = list(group)
        numbers = dict.fromkeys(str(statement.numbers[step.id]) for step in (own[0], own[-1]))
        titles = " · ".join(step.title + "†" * step.safety for step in own)
        yield Span(phase, INK, Face.BOLD), " to ".join(numbers), titles


def _approval(pdf: PdfDocument, statement: MethodStatement) -> None:
    pdf.heading(
        "Approval",
        f"This approves the steps and limits with the reference {statement.reference}, which is on every "
        "page. A change to any of them changes the reference.",
        keep=2 * ink.HEIGHT + 72,
    )
    for title in ("Prepared for the contractor", "Approved for the customer"):
        ink.ink_box(pdf, pdf.y, title)
        pdf.y += ink.HEIGHT + 6
    for at, word in enumerate(("Approved", "Approved with remarks", "Not approved")):
        tick_box(pdf, MARGIN + 10 + (0, 80, 210)[at], pdf.y + 4, word)
    blank_line(pdf, MARGIN + 10, pdf.y + 40, pdf.width - 20, "Remarks")
    pdf.y += 52


def _limits(pdf: PdfDocument, statement: MethodStatement) -> None:
    rows: list[Sequence[Cell]] = []
    for name, values in statement.limits.items():
        said = [
            Span(
                amount(name, value) + (f" for {', '.join(types)}" if len(values) > 1 else ""), INK, Face.BOLD
            )
            for value, types in values.items()
        ]
        if name in STANDARD and set(values) != {STANDARD[name]}:
            said.append(Span(f"The standard is {amount(name, STANDARD[name])}.", WARN))
        where = statement.named(step.id for step in statement.steps if name in goes_by(step))
        rows.append((FIGURES[name].title, said, where.capitalize()))
    if rows:
        pdf.heading(
            "Limits", "Only a supervisor can change one. Pressures, flow and torque are the rack maker's."
        )
        pdf.table((PdfColumn("Limit", 4), PdfColumn("Value", 4), PdfColumn("Applies at", 2)), rows)


def _particulars(pdf: PdfDocument, statement: MethodStatement) -> None:
    rack, width = statement.rack, (pdf.width + 12) / 4
    names = [name for name in unique(_PLACES, statement.used) if name not in statement.limits]
    about = (
        "From its plan."
        if rack
        else "Use one copy for each rack. Fill this in from its plan, before work begins."
    )
    pdf.heading("The rack", about, keep=26 * -(-len(names) // 4))
    for at, name in enumerate(names):
        if at % 4 == 0:
            pdf.need(26)
            top, pdf.y = pdf.y + 14, pdf.y + 26
        x, figure = MARGIN + at % 4 * width, FIGURES[name]
        known = rack.text(name) if rack else ""
        blank_line(pdf, x, top, width - 12, figure.title + (f", {figure.unit}" if figure.unit else ""))
        if known:
            pdf.text(x, top - 11, Span(amount(name, known), ACCENT, Face.BOLD), 8.5, room=width - 12)


def _crew(pdf: PdfDocument, statement: MethodStatement) -> None:
    pdf.heading("The crew", keep=100)
    grid(pdf, {"Name": 34, "Company": 26, "Initials": 10, "Signature": 30}, [()] * 4)
    sorts = unique(
        filter(None, (step.rules.instrument for step in statement.steps if step.rules)),
        (field.instrument for step in statement.steps for field in step.fields if field.instrument),
    )
    if sorts:
        pdf.heading("Instruments", "Use none that is overdue for calibration.", keep=120)
        names = (called(sort) for sort in sorts)
        shares = {"Instrument": 18, "Model": 26, "Serial number": 22, "Accuracy": 14, "Calibration due": 20}
        grid(pdf, shares, [[name[:1].upper() + name[1:]] for name in names])


def _sheets(pdf: PdfDocument, statement: MethodStatement) -> None:
    """A sheet for each sort of item, with a row for each item and a column for each step."""
    rack = statement.rack
    for each in unique(step.each for step in statement.steps if step.each):
        own = [step for step in statement.steps if step.each == each]
        items = None
        if rack:
            things = {"cable": rack.cables, "trunk": rack.trunks}.get(each, rack.nodes)
            items = [rack.item_name(item) for item in things]
        for at in range(0, len(own), _MOST_COLUMNS):
            _sheet(pdf, statement, own[at : at + _MOST_COLUMNS], items)


def _sheet(
    pdf: PdfDocument, statement: MethodStatement, own: Sequence[Step], items: Sequence[str] | None
) -> None:
    each = own[0].each
    shares: dict[str, float] = {each.capitalize(): 24}
    cells = []
    for step in own:
        title = f"{statement.numbers[step.id]}. {step.title}"
        reading = on_paper(step).reading
        shares[f"{title}: {reading}" if reading else title] = 12
        cells.append("" if reading else BOX)
    shares |= {"Initials": 10} if own[4:] else {"Remarks": 30, "Initials": 9}
    about = f"Tick each {each} as it passes. A step passes only when every {each} has."
    pdf.heading(
        f"{each.capitalize()} sheet",
        about + " Copy this page for more." * (not items),
        keep=140 if items else 560,
    )
    grid(pdf, shares, ([name, *cells] for name in items or [""] * rows_left(pdf, 50)))
