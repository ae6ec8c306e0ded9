"""The sign-off's first page, which can be read on its own."""

from collections.abc import Sequence

from reportlab.lib.colors import Color, black

from fieldkit.common.numbers import plain
from fieldkit.common.text import counted
from fieldkit.rules.engine.extras import lines_in_brief
from fieldkit.rules.engine.progress import MAKE_SAFE
from fieldkit.rules.engine.states import State, StepProgress
from fieldkit.rules.model.attempt import Source
from fieldkit.rules.records import ids
from fieldkit.rules.records.signing import fingerprint
from fieldkit.rules.signoff.cable_checks import cable_checks, in_brief
from fieldkit.rules.signoff.exceptions import SignoffException
from fieldkit.rules.signoff.review import Worst, tally, worst_readings
from fieldkit.rules.signoff.revisions import latest, revisions
from fieldkit.writers.pdf import qr
from fieldkit.writers.pdf.canvas import (
    ACCENT,
    BAD,
    GOOD,
    INK,
    LEADING,
    MARGIN,
    MUTED,
    RULE,
    TINT,
    WARN,
    PdfDocument,
    Span,
    pale,
)
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.signoff import ink
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.text import colour_of, flag, listed, who_and_when

_GAP = 10
_SIGNERS = 140 + ink.HEIGHT  # the height reserved for signatures at the foot of the page


def front_page(pdf: PdfDocument, data: SignoffData, exceptions: Sequence[SignoffException]) -> int:
    """Draw the first page. Returns how many of the exceptions it shows in full."""
    _title(pdf, data)
    _verdict(pdf, data, len(exceptions))
    _scope(pdf, data)
    _from_and_to(pdf, data)
    _caption(pdf, pdf.y, "The three limits, against the worst current readings")
    width = (pdf.width - 2 * _GAP) / 3
    for place, worst in enumerate(worst_readings(data.progress)):
        _card(pdf, worst, MARGIN + place * (width + _GAP), pdf.y + 14, width)
    pdf.y += 134
    shown = _exceptions(pdf, exceptions, pdf.bottom - _SIGNERS - 6)
    _phases(pdf, data, pdf.bottom - _SIGNERS - 6)
    _signers(pdf, data, pdf.bottom - _SIGNERS)
    return shown


def _caption(pdf: PdfDocument, top: float, text: str, x: float = MARGIN) -> None:
    pdf.text(x, top, Span(text.upper(), MUTED, Face.BOLD), 7)


def _title(pdf: PdfDocument, data: SignoffData) -> None:
    progress, revision, top, run = data.progress, data.revision, pdf.y, data.progress.run.number
    plan, project_state, room = progress.plan, progress.history.project_state, pdf.width - 170
    issue = f"{data.stage} · revision {revision.number}" if revision else "draft"
    kicker = f"practice · rack sign-off · {issue}" if project_state.practice else f"rack sign-off · {issue}"
    pdf.text(MARGIN, top, Span(kicker.upper(), ACCENT, Face.BOLD), 8.5)
    name = Span(plan.name, INK, Face.BOLD)
    size = next((size for size in (30, 24, 18) if len(pdf.lines(name, room, size)) == 1), 12)
    pdf.block(MARGIN, top + (43 - size if size > 12 else 15), name, room, size, 2)
    about = (
        project_state.name,
        project_state.for_whom,
        plan.text("type"),
        plan.text("wave") and f"wave {plan.text('wave')}",
        f"procedure {progress.procedure.name}" + (f", run {run}" if run > 1 else ""),
    )
    pdf.block(MARGIN, top + 53, Span(" · ".join(filter(None, about)), MUTED), room, 9, 2)
    if revision:
        code, side, right = ids.code(revision.id), 63, MARGIN + pdf.width
        pdf.canvas.setFillColor(black)
        qr.draw(pdf.canvas, right - side, pdf.page_height - top, code, side / len(qr.modules(code)))
        pdf.text(right - side - 14, top + 19, Span(code, INK, Face.MONO), 8, align=1)
        for at, line in enumerate(("Scan it in fieldkit to learn", "if this revision is current")):
            pdf.text(right - side - 14, top + 31 + 9 * at, Span(line, MUTED), 7, align=1)
    pdf.y += 80


def _verdict(pdf: PdfDocument, data: SignoffData, exceptions: int) -> None:
    progress, revision = data.progress, data.revision
    steps = _applying(data)
    passed = [step for step in steps if step.done]
    waived = sum(step.waived for step in steps)
    lapsed = sum(step.frozen and not step.done for step in steps)
    said = f"{len(passed) - waived} of {counted(len(steps), 'step')} passed"
    if waived:
        said += f", {waived} waived"
    if lapsed:
        said += f", {lapsed} at the source not shown to hold"
    lines = [f"{said}. {counted(exceptions, 'exception') if exceptions else 'No exceptions'}."]
    lines += filter(None, [in_brief(cable_checks(progress, data.covered))])
    lines += lines_in_brief(progress)
    if progress.troubled:
        lines.append(f"In trouble: {listed(f'{step.id} ({step.state})' for step in progress.troubled)}.")
    if counts := progress.history.punch.counts:
        grades = ", ".join(f"{count} of grade {grade}" for grade, count in counts.items())
        lines.append(f"Punch items not closed: {grades}.")
    colour: Color
    if revision:
        new = revision.stage == "moved" and not progress.procedure.with_role("dispatch")
        colour, headline = GOOD, f"{'Installed' if new else revision.stage.capitalize()} and signed"
        if exceptions:
            headline += ", with exceptions"
        earlier = revision.supersedes
    else:
        colour, headline = BAD if progress.troubled else WARN, "DRAFT: not signed"
        earlier = next((one for one in reversed(revisions(progress)) if not one.current), None)
    if earlier:
        verb = "It supersedes" if revision else "No longer current:"
        lines.append(f"{verb} revision {earlier.number} ({ids.code(earlier.id)}). {earlier.lapsed}")
    room = pdf.width - 28
    rows = [row for line in lines for row in pdf.lines(line, room, 8.5, 2)]
    height = 36 + len(rows) * 8.5 * LEADING
    pdf.box(MARGIN, pdf.y, pdf.width, height, pale(colour, 0.09))
    pdf.box(MARGIN, pdf.y, 4, height, colour)
    pdf.text(MARGIN + 16, pdf.y + 8, Span(headline, colour, Face.BOLD), 15)
    pdf.block(MARGIN + 16, pdf.y + 29, rows, room + 1, 8.5)
    pdf.y += height + 14


def _scope(pdf: PdfDocument, data: SignoffData) -> None:
    """Say under the verdict what the procedure leaves out."""
    procedure = data.progress.procedure
    if text := procedure.out_of_scope(data.stage):
        top, room = pdf.y - 8, pdf.width - 28
        first, stop, rest = text.partition(". ")
        rows = pdf.lines([Span(first + stop.strip(), WARN, Face.BOLD), rest], room, 9, 4)
        height = 13 + len(rows) * 9 * LEADING
        pdf.box(MARGIN, top, pdf.width, height, pale(WARN, 0.09))
        pdf.box(MARGIN, top, 4, height, WARN)
        pdf.block(MARGIN + 16, top + 6, rows, room + 1, 9)
        pdf.y = top + height + 14


def _from_and_to(pdf: PdfDocument, data: SignoffData) -> None:
    progress, top, half = data.progress, pdf.y, pdf.width / 2
    ends = (("From", "", "dispatch", "Dispatched"), ("To", "new_", "receive", "Received"))
    for x, (caption, prefix, role, verb) in zip((MARGIN, MARGIN + half + 14), ends, strict=True):
        site, position = data.place(prefix)
        step = progress.procedure.with_role(role)
        cell = progress.steps[step.id].cells.get(None) if step else None
        # A waiver comes after the rack has arrived.
        attempts = cell.attempts if cell and cell.sound else ()
        seen = [a for a in attempts if a.source != Source.WAIVER and not a.void]
        done = seen[-1].record if seen else None
        place = " · ".join(filter(None, (site, position)))
        unknown = "Not in the plan" if step else "New rack"
        _caption(pdf, top, caption, x)
        pdf.text(x, top + 11, Span(place or unknown, INK if place else MUTED, Face.BOLD), 12, room=half - 34)
        if done:
            pdf.text(
                x, top + 28, Span(f"{verb} {data.local(done.when)} by {done.person}", MUTED), room=half - 34
            )
    pdf.text(MARGIN + half - 12, top + 9, Span("→", MUTED), 15, align=0.5)
    pdf.y += 54


def _card(pdf: PdfDocument, worst: Worst, x: float, top: float, width: float) -> None:
    left, room = x + 10, width - 20
    word = worst.flags[0] if worst.state is State.PASSED and "waived" in worst.flags else str(worst.state)
    colour = colour_of(word)
    pdf.box(x, top, width, 106, TINT, 4)
    pdf.text(left, top + 8, Span(worst.title, INK, Face.BOLD), 8.5)
    if worst.value is None:
        absent = "Does not apply" if worst.state is State.NOT_APPLICABLE else "Not measured"
        pdf.text(left, top + 27, Span(absent, MUTED), 14)
    else:
        taken = pdf.text(left, top + 21, Span(str(worst.value), INK, Face.BOLD), 21, room=room - 20)
        pdf.text(left + taken, top + 32, Span(f" {worst.unit}", MUTED), 10)
        pdf.text(left, top + 47, Span(worst.where, MUTED), 7, room=room)
    if worst.state is State.NOT_APPLICABLE:
        return
    reach = room * 0.8  # the limit's position along the bar
    pdf.box(left, top + 62, room, 4, RULE)
    if worst.value is not None:
        filled = min(room, max(1, reach * float(worst.value / worst.limit)))
        pdf.box(left, top + 62, filled, 4, WARN if "marginal" in worst.flags else colour)
    pdf.box(left + reach - 0.5, top + 59, 1, 10, INK)
    limit = f"limit {'±' if worst.name == 'level' else ''}{plain(worst.limit)} {worst.unit}"
    pdf.text(left + reach, top + 70, limit, 7, align=0.5)
    if worst.setbacks:
        pdf.text(left, top + 70, Span(f"{counted(worst.setbacks, 'attempt')} not passed", MUTED), 7)
    words = [word if colour is not MUTED else "not done", *(one for one in worst.flags if one != word)]
    for at, one in enumerate(words):
        left += pdf.badge(left, top + 86, one.upper(), WARN if at else colour, 6.5) + 3


def _exceptions(pdf: PdfDocument, exceptions: Sequence[SignoffException], bottom: float) -> int:
    _caption(pdf, pdf.y, "Exceptions")
    pdf.text(MARGIN + pdf.width, pdf.y, Span(tally(exceptions), MUTED), 7, room=pdf.width - 70, align=1)
    top = pdf.y + 13
    pdf.rule(top)
    if not exceptions:
        text = "None: no failed attempt, typed or marginal reading, waiver or deviation."
        pdf.text(MARGIN, top + 6, text, 8.5)
        top += 18
    whole = 0
    for shown, one in enumerate(exceptions):
        room = pdf.width - 170
        rows = pdf.lines(one.text, room, 7.5, 3)
        place = pdf.lines([one.title, Span(one.item, MUTED)], 92, 7.5, 2)
        height = max(1, len(rows), len(place)) * 7.5 * LEADING + 6
        if top + height > bottom - (12 if shown < len(exceptions) - 1 else 0):
            rest = f"and {len(exceptions) - shown} more. All are listed on the next page."
            pdf.text(MARGIN, top + 3, Span(rest, WARN, Face.BOLD), 7.5)
            top = bottom
            break
        whole += rows == pdf.lines(one.text, room, 7.5)
        pdf.text(MARGIN, top + 3.5, flag(one.sort), 7)
        pdf.block(MARGIN + 70, top + 3, place, 93, 7.5)
        pdf.block(MARGIN + 170, top + 3, rows, room + 1, 7.5)
        top += height
        pdf.rule(top)
    pdf.y = top + 14
    return whole


def _phases(pdf: PdfDocument, data: SignoffData, bottom: float) -> None:
    """Draw each phase's progress, if the exceptions have left room for it."""
    phases: dict[str, list[StepProgress]] = {}
    for step in _applying(data):
        phases.setdefault(step.step.phase, []).append(step)
    if pdf.y + 13 + len(phases) * 13 > bottom:
        return
    _caption(pdf, pdf.y, "The work")
    top = pdf.y + 13
    pdf.rule(top)
    for phase, steps in phases.items():
        pdf.text(MARGIN, top + 2, Span(phase, INK, Face.BOLD), 7.5, room=66)
        for at, step in enumerate(steps[:11]):
            fill = colour_of(step.word)
            pdf.box(MARGIN + 70 + at * 8, top + 4, 6, 6, RULE if fill is MUTED else fill, 1.5)
        waived = sum(step.waived for step in steps)
        said = f"{sum(step.done for step in steps) - waived} of {len(steps)} passed"
        pdf.text(MARGIN + 170, top + 2, f"{said}, {waived} waived" if waived else said, 7.5)
        if attempts := [attempt for step in steps for attempt in step.attempts]:
            who, when = who_and_when(attempts, data.zone)
            taken = pdf.text(MARGIN + pdf.width, top + 2, when, 7.5, align=1)
            pdf.text(MARGIN + 270, top + 2, who, 7.5, room=pdf.width - 278 - taken)
        top += 13
        pdf.rule(top)


def _applying(data: SignoffData) -> list[StepProgress]:
    return [s for s in data.covered if s.state is not State.NOT_APPLICABLE and s.step.role != MAKE_SAFE]


def _signers(pdf: PdfDocument, data: SignoffData, top: float) -> None:
    progress = data.progress
    stages = [step.step.role for step in data.progress.steps.values() if step.step.is_signature][-2:]
    width = (pdf.width - _GAP) / 2
    _caption(pdf, top, "Signatures")
    for place, stage in enumerate(stages):
        x, room = MARGIN + place * (width + _GAP) + 10, width - 20
        # A draft proves nothing, so it shows nobody's name as having signed it.
        revision = latest(progress, stage) if data.revision else None
        pdf.box(x - 10, top + 13, width, 68, TINT, 4)
        pdf.text(x, top + 20, Span(stage.capitalize(), ACCENT if revision else MUTED, Face.BOLD), 8.5)
        if revision is None:
            pdf.text(x, top + 35, Span("Not signed in this document", MUTED), 10)
            continue
        record = revision.signature.record
        name = progress.history.project_state.trust_store.supervisors[revision.signer].name
        pdf.text(x + room, top + 21, Span(data.local(record.when), MUTED), 7.5, align=1)
        pdf.text(x, top + 33, Span(name, INK, Face.BOLD), 12, room=room)
        pdf.text(x, top + 53, Span("Key fingerprint", MUTED), 6.5)
        pdf.text(x, top + 62, Span(fingerprint(revision.signer), INK, Face.MONO), 8.5)
    ink.ink_box(pdf, top + 87, "Accepted for the customer, in ink", draft=not data.revision)
    top += ink.HEIGHT + 6
    crew = listed(
        record.person
        for attempt in data.attempts
        if attempt.source != Source.SIGNATURE
        for record in (attempt.began or attempt.record, attempt.record)
    )
    pdf.text(MARGIN, top + 88, f"Work recorded by: {crew or 'nobody yet'}", 8, room=pdf.width)
    proof = (
        "This file is signed, and contains its records. To check it, run: fieldkit verify FILE "
        "--trust FINGERPRINT. Get the fingerprint from the signer, not from this page: the certificate is "
        "self-made, so PDF viewers call its issuer unknown."
        if data.revision
        else f"This draft was made on {data.local(data.made)}. It is not signed, and proves nothing."
    )
    clocks = f"Times are in {data.zone}, from laptops' clocks, with no trusted timestamp. "
    clocks += "Technicians' names are declared."
    pdf.block(MARGIN, top + 106, [Span(proof, MUTED), Span(clocks, MUTED)], pdf.width, 7)
