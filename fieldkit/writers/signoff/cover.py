"""The sign-off's first page, which can be read on its own."""

from reportlab.lib.colors import Color, black

from fieldkit.common.numbers import plain
from fieldkit.common.text import counted, wave_name
from fieldkit.rules.engine.extras import lines_in_brief
from fieldkit.rules.engine.states import State, StepProgress
from fieldkit.rules.engine.summary import counted_steps
from fieldkit.rules.model.attempt import Source
from fieldkit.rules.records import ids
from fieldkit.rules.records.signing import fingerprint
from fieldkit.rules.signoff.cable_checks import cable_checks, in_brief
from fieldkit.rules.signoff.findings import RackFindings
from fieldkit.rules.signoff.review import Worst, worst_readings
from fieldkit.rules.signoff.revisions import latest, revisions
from fieldkit.rules.signoff.wording import in_words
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
from fieldkit.writers.signoff.findings import height_needed, on_page_one
from fieldkit.writers.signoff.text import caption, colour_of, listed

_GAP, _CARD, _STRIP = 10, 79, 36
_BESIDE = 2  # badges that fit beside a card's reading
_MOST_PHASES = 12  # whose names fit across the page
_SIGNERS = 140 + ink.HEIGHT  # the height reserved for signatures at the foot of the page


def front_page(pdf: PdfDocument, data: SignoffData, found: RackFindings) -> bool:
    """Draw the first page. Returns whether it shows every finding in full."""
    _title(pdf, data)
    _verdict(pdf, data, found)
    _scope(pdf, data)
    _from_and_to(pdf, data)
    bottom = pdf.bottom - _SIGNERS - 6
    if pdf.y + _STRIP + _CARD + 27 + height_needed(pdf, found) <= bottom:  # the findings matter more
        _phases(pdf, data)
    _readings(pdf, data)
    complete = on_page_one(pdf, found, bottom)
    _signers(pdf, data, pdf.bottom - _SIGNERS)
    return complete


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
        wave_name(plan.text("wave")),
        progress.procedure.title + (f", run {run}" if run > 1 else ""),
    )
    whole, *halves = (Span(" · ".join(filter(None, part)), MUTED) for part in (about, about[:2], about[2:]))
    lines = pdf.lines(whole, room, 9, 2)
    if lines[1:] and len(pdf.lines(halves, room, 9)) == 2:
        lines = halves  # the project above the rack, and no word alone on a line
    pdf.block(MARGIN, top + (49 if lines[1:] else 53), lines, room + 1, 9)
    if revision:
        code, side, right = ids.code(revision.id), 63, MARGIN + pdf.width
        pdf.canvas.setFillColor(black)
        qr.draw(pdf.canvas, right - side, pdf.page_height - top, code, side / len(qr.modules(code)))
        pdf.text(right - side - 14, top + 19, Span(code, INK, Face.MONO), 8, align=1)
        for at, line in enumerate(("Scan it in fieldkit to learn", "if this revision is current")):
            pdf.text(right - side - 14, top + 31 + 9 * at, Span(line, MUTED), 7, align=1)
    pdf.y += 80


def _steps_done(data: SignoffData) -> str:
    """The count that the app and `status` show, and what it leaves out."""
    steps = counted_steps(data.progress)
    waived = sum(step.waived for step in steps)
    lapsed = sum(step.frozen and not step.done for step in steps)
    said = f"{sum(step.done for step in steps)} of {counted(len(steps), 'step')} "
    said += f"done, {waived} of them waived" if waived else "passed"
    if lapsed:
        said += f", {lapsed} at the source not shown to hold"
    later = sum(not step.done and step not in data.covered for step in steps) if data.revision else 0
    return f"{said}; {later} {'follows' if later == 1 else 'follow'} this signature." if later else f"{said}."


def _verdict(pdf: PdfDocument, data: SignoffData, found: RackFindings) -> None:
    progress, revision = data.progress, data.revision
    standing = counted(len(found.standing), "exception") if found.standing else "No exceptions"
    mended = f" {len(found.corrected)} found and corrected." if found.corrected else ""
    lines = [f"{_steps_done(data)} {standing}.{mended}"]
    lines += filter(None, [in_brief(cable_checks(progress, data.covered))])
    lines += lines_in_brief(progress)
    if progress.troubled:
        lines.append(f"In trouble: {listed(f'{s.step.title} ({s.state})' for s in progress.troubled)}.")
    if counts := progress.history.punch.counts:
        grades = ", ".join(f"{count} of grade {grade}" for grade, count in counts.items())
        lines.append(f"Punch items not closed: {grades}.")
    colour: Color
    if revision:
        new = revision.stage == "moved" and progress.procedure.installs
        colour, headline = GOOD, f"{'Installed' if new else revision.stage.capitalize()} and signed"
        if found.standing:
            colour, headline = WARN, f"{headline}, with exceptions"
        earlier = revision.supersedes
    else:
        colour, headline = BAD if progress.troubled else WARN, "DRAFT: not signed"
        earlier = next((one for one in reversed(revisions(progress)) if not one.current), None)
    if earlier:
        why = in_words(earlier.lapsed, progress.procedure)
        verb = "It supersedes" if revision else "No longer current:"
        lines.append(f"{verb} revision {earlier.number} ({ids.code(earlier.id)}). {why}")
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
    for x, (end, prefix, role, verb) in zip((MARGIN, MARGIN + half + 14), ends, strict=True):
        site, position = data.place(prefix)
        step = progress.procedure.with_role(role)
        cell = progress.steps[step.id].cells.get(None) if step else None
        # A waiver comes after the rack has arrived.
        attempts = cell.attempts if cell and cell.sound else ()
        seen = [a for a in attempts if a.source != Source.WAIVER and not a.void]
        done = seen[-1].record if seen else None
        place = " · ".join(filter(None, (site, position)))
        unknown = "New rack" if progress.procedure.installs and not prefix else "Not in the plan"
        caption(pdf, top, end, x)
        pdf.text(x, top + 11, Span(place or unknown, INK if place else MUTED, Face.BOLD), 12, room=half - 34)
        if done:
            pdf.text(
                x, top + 28, Span(f"{verb} {data.local(done.when)} by {done.person}", MUTED), room=half - 34
            )
    pdf.text(MARGIN + half - 12, top + 9, Span("→", MUTED), 15, align=0.5)
    pdf.y += 48


def _card(pdf: PdfDocument, worst: Worst, x: float, top: float, width: float, height: float) -> None:
    left, room = x + 10, width - 20
    words = _badges(worst)
    colour = MUTED if words[0] == "not done" else colour_of(words[0])
    pdf.box(x, top, width, height, TINT, 4)
    pdf.text(left, top + 7, Span(worst.title, INK, Face.BOLD), 8.5)
    if worst.value is None:
        absent = "Does not apply" if worst.state is State.NOT_APPLICABLE else "Not measured"
        pdf.text(left, top + 25, Span(absent, MUTED), 10.5)
    else:
        taken = pdf.text(left, top + 18, Span(str(worst.value), INK, Face.BOLD), 19, room=room - 66)
        pdf.text(left + taken, top + 28, Span(f" {worst.unit}", MUTED), 9)
        pdf.text(left, top + 42, Span(worst.where, MUTED), 7, room=room)
    if worst.state is State.NOT_APPLICABLE:
        return
    reach = room * 0.8  # the limit's position along the bar
    pdf.box(left, top + 56, room, 4, RULE)
    if worst.value is not None:
        filled = min(room, max(1, reach * float(worst.value / worst.limit)))
        pdf.box(left, top + 56, filled, 4, WARN if "marginal" in worst.flags else colour)
    pdf.box(left + reach - 0.5, top + 53, 1, 10, INK)
    limit = f"limit {'±' if worst.name == 'level' else ''}{plain(worst.limit)} {worst.unit}"
    pdf.text(left + reach, top + 64, limit, 7, align=0.5)
    if worst.setbacks:
        pdf.text(left, top + 64, Span(f"{counted(worst.setbacks, 'attempt')} did not pass", MUTED), 7)
    for at, one in enumerate(word.replace("-", " ").upper() for word in words):
        if at < _BESIDE:
            pdf.badge(x + width - 10, top + 20 + 11.5 * at, one, WARN if at else colour, 6, align=1)
        else:
            left += pdf.badge(left, top + 77, one, WARN, 6) + 3


def _badges(worst: Worst) -> list[str]:
    word = worst.flags[0] if worst.state is State.PASSED and "waived" in worst.flags else str(worst.state)
    return [
        word if colour_of(word) is not MUTED else "not done",
        *(one for one in worst.flags if one != word),
    ]


def _phases(pdf: PdfDocument, data: SignoffData) -> None:
    """Draw the work as one strip, with a mark for each step."""
    phases: dict[str, list[StepProgress]] = {}
    for step in counted_steps(data.progress):
        phases.setdefault(step.step.phase, []).append(step)
    if len(phases) > _MOST_PHASES:
        phases = {"All phases": counted_steps(data.progress)}
    width = (pdf.width + 5) / max(len(phases), 1)
    for place, (phase, steps) in enumerate(phases.items()):
        x, each = MARGIN + place * width, (width - 5) / len(steps)
        for at, step in enumerate(steps):
            fill = colour_of(step.word)
            pdf.box(x + at * each, pdf.y, each - min(0.7, each / 4), 4, RULE if fill is MUTED else fill)
        done = sum(step.done for step in steps)
        pdf.text(x, pdf.y + 7, Span(phase, INK if done else MUTED, Face.BOLD), 6.5, room=width - 4)
        pdf.text(x, pdf.y + 15.5, Span(f"{done} of {len(steps)}", MUTED), 6.5)
    pdf.y += _STRIP


def _readings(pdf: PdfDocument, data: SignoffData) -> None:
    worst = worst_readings(data.progress)
    if all(one.state is State.NOT_APPLICABLE for one in worst):
        text = f"Not measured under this procedure: {', '.join(one.title.lower() for one in worst)}."
        pdf.text(MARGIN, pdf.y, Span(text, MUTED), 8.5, room=pdf.width)
        pdf.y += 26
        return
    caption(pdf, pdf.y, "The worst readings, against their limits")
    if data.unchecked:
        text = f"{counted(len(data.unchecked), 'other check')} not made: see “Checks not made”"
        pdf.text(MARGIN + pdf.width, pdf.y, Span(text, MUTED), 7, align=1)
    width = (pdf.width - 2 * _GAP) / 3
    height = _CARD + (14 if any(_badges(one)[_BESIDE:] for one in worst) else 0)
    for place, one in enumerate(worst):
        _card(pdf, one, MARGIN + place * (width + _GAP), pdf.y + 13, width, height)
    pdf.y += 13 + height + 14


def _signers(pdf: PdfDocument, data: SignoffData, top: float) -> None:
    progress = data.progress
    stages = [step.step.role for step in data.progress.steps.values() if step.step.is_signature][-2:]
    width = (pdf.width - _GAP) / 2 if stages[1:] else pdf.width
    caption(pdf, top, "Signatures")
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
        "This file is signed, and contains its records. To check it, drop it on verify.html or run: fieldkit "
        "verify FILE --trust FINGERPRINT. Get verify.html and the fingerprint from the signer, not from "
        "here. The certificate is self-made, so PDF viewers call its issuer unknown."
        if data.revision
        else f"This draft was made on {data.local(data.made)}. It is not signed, and proves nothing."
    )
    clocks = f"Times are in {data.zone}, from laptops' clocks, with no trusted timestamp. "
    clocks += "Technicians' names are declared."
    pdf.block(MARGIN, top + 106, [Span(proof, MUTED), Span(clocks, MUTED)], pdf.width, 7)
