"""The customer's acceptance: one page that names a sign-off by its SHA-256."""

from collections.abc import Sequence
from dataclasses import replace

from reportlab.lib.colors import black

from fieldkit.common.numbers import plain
from fieldkit.common.text import counted, local_time
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State
from fieldkit.rules.records import ids
from fieldkit.rules.records.signing import fingerprint
from fieldkit.rules.signoff.findings import findings
from fieldkit.rules.signoff.review import worst_readings
from fieldkit.rules.signoff.revisions import Revision
from fieldkit.rules.signoff.witnessing import Acceptance, attestations, since_signing
from fieldkit.writers.pdf import qr
from fieldkit.writers.pdf.canvas import (
    ACCENT,
    GOOD,
    INK,
    LEADING,
    MARGIN,
    MUTED,
    TINT,
    WARN,
    Cell,
    Letterhead,
    PdfDocument,
    Span,
    pale,
)
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.signoff import ink
from fieldkit.writers.signoff.text import outcome

_GAP, _LABEL, _QR = 10, 104, 63
_FOOT = 92 + ink.HEIGHT + 42  # the signatures, the box for ink and the small print


def to_pdf(progress: RackProgress, acceptance: Acceptance, letterhead: Letterhead) -> tuple[bytes, list[str]]:
    """Draw the page, still unsigned. Also returns warnings about text that could not be drawn."""
    project_state, revision = progress.history.project_state, acceptance.revision
    footer = f"Accepts {ids.code(revision.id)} · {project_state.name}"
    pdf = PdfDocument(letterhead, acceptance.title, footer, ["PRACTICE"] if project_state.practice else [])
    _title(pdf, progress, revision)
    _statement(pdf, progress, acceptance)
    _file(pdf, acceptance)
    _facts(pdf, _rows(progress, revision), pdf.bottom - _FOOT - 8)
    _signatures(pdf, progress, acceptance, pdf.bottom - _FOOT)
    return pdf.finish()


def _caption(pdf: PdfDocument, top: float, text: str, x: float = MARGIN) -> None:
    pdf.text(x, top, Span(text.upper(), MUTED, Face.BOLD), 7)


def _title(pdf: PdfDocument, progress: RackProgress, revision: Revision) -> None:
    top, room, right = pdf.y, pdf.width - 190, MARGIN + pdf.width
    kicker = f"customer's acceptance · {revision.stage} · revision {revision.number}"
    pdf.text(MARGIN, top, Span(kicker.upper(), ACCENT, Face.BOLD), 8.5)
    name = Span(progress.name, INK, Face.BOLD)
    size = next((size for size in (30, 24, 18) if len(pdf.lines(name, room, size)) == 1), 12)
    pdf.block(MARGIN, top + (43 - size if size > 12 else 15), name, room, size, 2)
    about = " · ".join(filter(None, (progress.history.project_state.name, progress.plan.text("type"))))
    pdf.text(MARGIN, top + 53, Span(about, MUTED), 9, room=room)
    code = ids.code(revision.id)
    pdf.canvas.setFillColor(black)
    qr.draw(pdf.canvas, right - _QR, pdf.page_height - top, code, _QR / len(qr.modules(code)))
    pdf.text(right - _QR - 14, top + 19, Span(code, INK, Face.MONO), 8, align=1)
    for at, line in enumerate(("Scan it in fieldkit to learn", "if this acceptance is current")):
        pdf.text(right - _QR - 14, top + 31 + 9 * at, Span(line, MUTED), 7, align=1)
    pdf.y += 78


def _statement(pdf: PdfDocument, progress: RackProgress, acceptance: Acceptance) -> None:
    room, when = pdf.width - 28, local_time(acceptance.record.when, progress.history.project_state.zone)
    colour, headline = GOOD if acceptance.key else WARN, "Accepted by the customer"
    said = f"{acceptance.who} accepted the sign-off that is named below, on {when}."
    if not acceptance.key:
        said += " The name was only declared: it was typed on the crew's laptop, and no key proves it."
    if acceptance.remark:
        headline += ", with a remark"
    rows = pdf.lines(said, room, 9, 5)
    # The remark is the customer's own word, so it is made smaller and never cut.
    remark = Span(acceptance.remark and f"“{acceptance.remark}”", INK, Face.BOLD)
    size = next((size for size in (9.5, 8) if len(pdf.lines(remark, room, size)) <= 4), 6.5)
    quoted = pdf.lines(remark, room, size)
    height = 39 + len(rows) * 9 * LEADING + (len(quoted) * size * LEADING + 4 if quoted else 0)
    pdf.box(MARGIN, pdf.y, pdf.width, height, pale(colour, 0.09))
    pdf.box(MARGIN, pdf.y, 4, height, colour)
    pdf.text(MARGIN + 16, pdf.y + 8, Span(headline, colour, Face.BOLD), 15)
    badge = "SIGNED" if acceptance.key else "NAME ONLY DECLARED"
    pdf.badge(MARGIN + pdf.width - 12, pdf.y + 12, badge, colour, 6.5, align=1)
    below = pdf.block(MARGIN + 16, pdf.y + 31, rows, room + 1, 9)
    pdf.block(MARGIN + 16, below + 4, quoted, room + 1, size, len(quoted))
    pdf.y += height + 14


def _file(pdf: PdfDocument, acceptance: Acceptance) -> None:
    top, room, document = pdf.y + 13, pdf.width - 20, acceptance.revision.document
    assert document
    _caption(pdf, pdf.y, "The sign-off that is accepted")
    pdf.box(MARGIN, top, pdf.width, 54, TINT, 4)
    size = pdf.text(MARGIN + 10 + room, top + 10, Span(f"{document['size']:,} bytes", MUTED), 8, align=1)
    pdf.text(MARGIN + 10, top + 7, Span(document["name"], INK, Face.BOLD), 11, room=room - size - 10)
    pdf.text(MARGIN + 10, top + 26, Span("SHA-256 of that file", MUTED), 6.5)
    pdf.text(MARGIN + 10, top + 35, Span(acceptance.sha256, INK, Face.MONO), 10.5)
    pdf.y = top + 66


def _rows(progress: RackProgress, revision: Revision) -> list[tuple[str, Cell]]:
    """The page's facts. Those that must not be missed come first, since a full page cuts the last."""
    history, plan, state = progress.history, progress.plan, progress.history.project_state
    places = (
        " · ".join(filter(None, (plan.text(f"{p}site"), plan.text(f"{p}position")))) for p in ("", "new_")
    )
    worst = [
        f"{one.title}: "
        + (
            "not measured"
            if one.value is None
            else f"{one.value} {one.unit}, limit {plain(one.limit)} {one.unit}"
        )
        + (f" ({', '.join(one.flags)})" if one.flags else "")
        for one in worst_readings(progress)
        if one.state is not State.NOT_APPLICABLE
    ]
    punch = [
        f"{one.id}, grade {one.grade}, {one.state}: {one.text:.90}" + "…" * bool(one.text[90:])
        for one in history.punch.outstanding
    ]
    if punch[4:]:
        punch[3:] = [f"and {counted(len(punch) - 3, 'other')}"]
    witnessed = [
        f"{one.told(history)}. Result: {', '.join(outcome(progress, one.attempt))}."
        for one in attestations(progress)
        if not one.invalid
    ]
    left_out = progress.procedure.out_of_scope(revision.stage)
    rows: list[tuple[str, Cell]] = [
        ("Customer", state.customer),
        ("Order or change", state.order),
        ("Position", " → ".join(filter(None, places))),
        ("Since the sign-off", [Span(text, WARN, Face.BOLD) for text in since_signing(progress, revision)]),
        ("Not covered", left_out and Span(left_out, WARN)),
        ("Exceptions", str(findings(progress)).replace("no exceptions", "None")),
        ("Punch items not closed", punch or "None"),
        ("Worst readings", worst),
        ("Hold witnessed by", witnessed),
    ]
    return [(title, cell) for title, cell in rows if cell]


def _facts(pdf: PdfDocument, rows: Sequence[tuple[str, Cell]], bottom: float) -> None:
    _caption(pdf, pdf.y, "The rack when it was accepted")
    top, room = pdf.y + 13, pdf.width - _LABEL
    for size, pad, most in ((8.5, 9, 8), (8, 6, 6), (7, 4, 4), (6.5, 3, 2), (6.5, 2, 1)):
        cells = [_cut(pdf.lines(cell, room - 10, size), most) for _, cell in rows]
        if top + sum(len(lines) * size * LEADING + pad for lines in cells) <= bottom:
            break
    pdf.rule(top)
    for (title, _), lines in zip(rows, cells, strict=True):
        pdf.text(MARGIN, top + pad / 2, Span(title, MUTED), size)
        top = pdf.block(MARGIN + _LABEL, top + pad / 2, lines, room + 1, size) + pad / 2
        pdf.rule(top)


def _cut(lines: list[Span], most: int) -> list[Span]:
    if lines[most:]:
        return [*lines[: most - 1], replace(lines[most - 1], text=f"{lines[most - 1].text} …")]
    return lines


def _signatures(pdf: PdfDocument, progress: RackProgress, acceptance: Acceptance, top: float) -> None:
    state, revision, note = progress.history.project_state, acceptance.revision, acceptance.record
    width = (pdf.width - _GAP) / 2

    def card(x: float, role: str, when: str, name: str, about: Span, proof: Span) -> None:
        room = width - 20
        pdf.box(x, top + 13, width, 72, TINT, 4)
        pdf.text(x + 10, top + 20, Span(role, ACCENT, Face.BOLD), 8.5)
        pdf.text(x + 10 + room, top + 21, Span(when, MUTED), 7.5, align=1)
        pdf.text(x + 10, top + 35, Span(name, INK, Face.BOLD), 12, room=room)
        pdf.text(x + 10, top + 56, about, 6.5, room=room)
        pdf.text(x + 10, top + 65, proof, 8.5, room=room)

    _caption(pdf, top, "Signatures")
    signed, accepted = (local_time(one.when, state.zone) for one in (revision.signature.record, note))
    name = state.trust_store.supervisors[revision.signer].name
    key = Span(fingerprint(revision.signer), INK, Face.MONO)
    card(MARGIN, "Supervisor", signed, name, Span("Key fingerprint", MUTED), key)
    if acceptance.key:
        about, key = (
            Span("Witness's key fingerprint", MUTED),
            Span(fingerprint(acceptance.key), INK, Face.MONO),
        )
    else:
        about, key = Span(f"Recorded by {note.person}", MUTED), Span("Name only declared", WARN, Face.BOLD)
    card(MARGIN + width + _GAP, "For the customer", accepted, acceptance.name, about, key)
    ink.ink_box(pdf, top + 92, "Confirmed for the customer, in ink")
    signer = "the witness's own key" if acceptance.key else f"the crew's laptop, {fingerprint(note.key)}"
    small = (
        f"This file is signed by {signer}, and contains its records. To check it, drop it on verify.html or "
        "run: fieldkit verify FILE --trust FINGERPRINT. Get the fingerprint from its owner, not from this "
        "page. It accepts one revision, and is superseded when that is. Times are from laptops' clocks, with "
        "no trusted timestamp."
    )
    pdf.block(MARGIN, top + 100 + ink.HEIGHT, Span(small, MUTED), pdf.width, 7)
