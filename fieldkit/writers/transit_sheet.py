"""The transit sheet: one page that travels with the crate."""

from datetime import datetime

from reportlab.lib.colors import black

from fieldkit.common.text import counted, local_time, wave_name
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.model.attempt import Source
from fieldkit.rules.records import ids
from fieldkit.rules.records.signing import fingerprint
from fieldkit.rules.records.transit_sheet import decode
from fieldkit.writers.pdf import qr
from fieldkit.writers.pdf.canvas import (
    ACCENT,
    BAD,
    GOOD,
    INK,
    LEADING,
    MARGIN,
    MUTED,
    TINT,
    WARN,
    Letterhead,
    PdfDocument,
    Span,
    pale,
)
from fieldkit.writers.pdf.fonts import Face

_QR, _GAP, _DOCK = 184, 10, 128  # points: the code's side, between cards, and the part for the dock
_GRADES = {"A": BAD, "B": WARN}
_AT_THE_DOCK = (
    "Scan the code in fieldkit. It opens Receive, with no sync.",
    "Read the seal and the sensors from the crate, not from this page.",
    "If a number differs or a sensor has tripped: photograph it, and tell the carrier before you sign.",
)


def to_pdf(progress: RackProgress, code: str, letterhead: Letterhead) -> tuple[bytes, list[str]]:
    """Draw the sheet of a dispatched rack. Returns it, with warnings of text that could not be drawn."""
    project_state, sheet = progress.history.project_state, decode(code)
    footer = f"Signed by the laptop with key {fingerprint(sheet.key)} · dispatch {sheet.dispatch}"
    stamps = ["PRACTICE"] if project_state.practice else []
    pdf = PdfDocument(letterhead, f"Transit sheet · {progress.name}", footer, stamps)
    pdf.canvas.setKeywords(code)  # so that the file itself can be read, with no scanner
    _head(pdf, progress, code)
    _hazards(pdf, progress, sheet.hazards)
    _to_check(pdf, progress, code)
    _punch(pdf, progress, sheet.more_punch, pdf.bottom - _DOCK - 12)
    _dock(pdf, pdf.bottom - _DOCK)
    return pdf.finish()


def _caption(pdf: PdfDocument, top: float, text: str, x: float = MARGIN, room: float = 0) -> None:
    pdf.text(x, top, Span(text.upper(), MUTED, Face.BOLD), 7, room=room)


def _large(pdf: PdfDocument, x: float, top: float, span: Span, room: float, sizes: tuple[int, ...]) -> None:
    """Draw text at the largest size that fits one line, or else on three small ones."""
    size = next((size for size in sizes if len(pdf.lines(span, room, size)) == 1), 0)
    pdf.block(x, top + (sizes[0] - size) * 0.8 if size else top, span, room, size or sizes[0] / 3.2, 3)


def _head(pdf: PdfDocument, progress: RackProgress, code: str) -> None:
    plan, top, room, sheet = progress.plan, pdf.y, pdf.width - _QR - 28, decode(code)
    pdf.text(MARGIN, top, Span("TRANSIT SHEET", ACCENT, Face.BOLD), 8.5)
    _large(pdf, MARGIN, top + 14, Span(plan.name, INK, Face.BOLD), room, (40, 30, 22, 16))
    about = (
        progress.history.project_state.name,
        progress.history.project_state.customer,
        plan.text("type"),
        plan.text("weight_kg") and f"{plan.text('weight_kg')} kg",
        wave_name(plan.text("wave")),
        f"run {sheet.run}" if sheet.run > 1 else "",
    )
    pdf.text(MARGIN, top + 66, Span(" · ".join(filter(None, about)), MUTED), 9, room=room)
    for at, (caption, prefix) in enumerate((("From", ""), ("To", "new_"))):
        place = " · ".join(filter(None, (plan.text(f"{prefix}site"), plan.text(f"{prefix}position"))))
        _caption(pdf, top + 92 + 36 * at, caption)
        span = Span(place or "Not in the plan", INK if place else MUTED, Face.BOLD)
        pdf.text(MARGIN, top + 102 + 36 * at, span, 14, room=room)
    _caption(pdf, top + 164, "Dispatched")
    again = f" Dispatch {sheet.number}: destroy earlier sheets." if sheet.number > 1 else ""
    left_at = local_time(datetime.fromisoformat(f"{sheet.time}Z"), progress.history.project_state.zone)
    pdf.block(MARGIN, top + 174, f"{left_at} by {sheet.person}.{again}", room, 9, 2)

    # The $ makes the app take every key up to the scanner's Enter.
    payload, left = ids.PREFIX + code, MARGIN + pdf.width - _QR
    pdf.canvas.setFillColor(black)
    qr.draw(pdf.canvas, left, pdf.page_height - top - 2, payload, _QR / len(qr.modules(payload)))
    pdf.text(left + _QR / 2, top + _QR + 14, Span("Scan at the dock", ACCENT, Face.BOLD), 8.5, align=0.5)
    pdf.y = top + _QR + 36


def _hazards(pdf: PdfDocument, progress: RackProgress, hazards: tuple[str, ...]) -> None:
    done = [s.step.title for s in progress.steps.values() if s.frozen and s.step.ends and s.valid_passes]
    colour, headline = (BAD, f"Hazard: {', '.join(hazards)}") if hazards else (GOOD, "No hazard on record")
    text = f"Done at the source: {'; '.join(done)}." if done else ""
    text = "Make it safe before other work." if hazards else text
    pdf.box(MARGIN, pdf.y, pdf.width, 44, pale(colour, 0.09))
    pdf.box(MARGIN, pdf.y, 4, 44, colour)
    pdf.text(MARGIN + 16, pdf.y + 7, Span(headline, colour, Face.BOLD), 13, room=pdf.width - 28)
    pdf.text(MARGIN + 16, pdf.y + 26, text, 8.5, room=pdf.width - 28)
    pdf.y += 60


def _to_check(pdf: PdfDocument, progress: RackProgress, code: str) -> None:
    step, attempt = (
        progress.procedure.with_role("dispatch"),
        progress.history.attempts_for("dispatch").current[-1],
    )
    assert step
    _caption(pdf, pdf.y, "Check against the crate")
    pdf.y += 14
    if attempt.source == Source.WAIVER:
        text = f"Dispatch was waived, so no seal or sensor is on record: {attempt.note}"
        pdf.y = pdf.block(MARGIN, pdf.y, Span(text, WARN, Face.BOLD), pdf.width, 9, 3) + 16
        return
    fields = [field for field in step.fields if attempt.readings.get(field.name)]
    cards = sorted(
        (field for field in fields if field.name == "seal" or field.name.endswith("_sensor")),
        key=lambda field: field.name != "seal",
    )[:3]
    width = (pdf.width - 2 * _GAP) / 3
    for at, field in enumerate(cards):
        x = MARGIN + at * (width + _GAP)
        pdf.box(x, pdf.y, width, 62, TINT, 4)
        pdf.text(x + 10, pdf.y + 8, Span(field.title, MUTED, Face.BOLD), 8, room=width - 20)
        value = Span(attempt.readings[field.name], INK, Face.MONO)
        _large(pdf, x + 10, pdf.y + 24, value, width - 20, (22, 18, 14, 11, 9))
    pdf.y += 72 if cards else 0
    others = [field for field in fields if field not in cards][:6]
    for at, field in enumerate(others):
        x, top = MARGIN + at % 3 * (width + _GAP) + 10, pdf.y + at // 3 * 28
        pdf.text(x, top, Span(field.title, MUTED), 7, room=width - 20)
        pdf.text(x, top + 10, Span(attempt.readings[field.name], INK, Face.BOLD), 10, room=width - 20)
    pdf.y += -(-len(others) // 3) * 28 + 12
    if absent := [field.title for field in fields if field.name not in decode(code).answers]:
        text = f"Too long for the code, so compare by eye: {', '.join(absent)}."
        pdf.text(MARGIN, pdf.y - 10, Span(text, WARN, Face.BOLD), 7.5, room=pdf.width)
        pdf.y += 8


def _punch(pdf: PdfDocument, progress: RackProgress, not_in_code: int, bottom: float) -> None:
    items = progress.history.punch.outstanding
    _caption(pdf, pdf.y, "Open punch items")
    if items:
        note = counted(len(items), "item") + (
            f", {not_in_code} of them not in the code" if not_in_code else ""
        )
        pdf.text(MARGIN + pdf.width, pdf.y, Span(note, MUTED), 7, align=1)
    top = pdf.y + 13
    pdf.rule(top)
    if not items:
        pdf.text(MARGIN, top + 6, "None.", 9)
    for shown, item in enumerate(items):
        text = f"{item.item}: {item.text}" if item.item else item.text
        rows = pdf.lines(text, pdf.width - 130, 8.5, 2)
        height = len(rows) * 8.5 * LEADING + 9
        if top + height > bottom - (12 if shown < len(items) - 1 else 0):
            pdf.text(
                MARGIN,
                top + 4,
                Span(f"and {len(items) - shown} more, none of a higher grade.", WARN, Face.BOLD),
            )
            break
        pdf.badge(MARGIN, top + 4, item.grade, _GRADES.get(item.grade, MUTED), 7.5)
        pdf.text(MARGIN + 22, top + 5, Span(item.id, MUTED, Face.MONO), 8)
        pdf.block(MARGIN + 76, top + 4.5, rows, pdf.width - 129, 8.5)
        pdf.text(MARGIN + pdf.width, top + 5, Span(str(item.state), MUTED), 8, align=1)
        top += height
        pdf.rule(top)


def _dock(pdf: PdfDocument, top: float) -> None:
    _caption(pdf, top, "At the dock")
    pdf.rule(top + 13)
    for at, text in enumerate(_AT_THE_DOCK):
        pdf.text(MARGIN, top + 20 + 15 * at, Span(str(at + 1), ACCENT, Face.BOLD), 9)
        pdf.text(MARGIN + 14, top + 20 + 15 * at, text, 9, room=pdf.width - 14)
    width = (pdf.width - 2 * _GAP) / 3
    for at, title in enumerate(("Handed over by (carrier)", "Received by", "Date and time")):
        x = MARGIN + at * (width + _GAP)
        pdf.line(((x, top + 106), (x + width, top + 106)), MUTED)
        pdf.text(x, top + 110, Span(title, MUTED), 7)
