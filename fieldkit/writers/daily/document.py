"""Lays out the daily report on one page or two."""

from collections.abc import Iterator, Sequence
from datetime import date, tzinfo

from reportlab.lib.colors import Color

from fieldkit.common.text import counted, local_time, some
from fieldkit.rules.daily import text
from fieldkit.rules.daily.blocked import FAILED, HELD, Blocked
from fieldkit.rules.daily.report import DailyReport, RackDay
from fieldkit.rules.engine.project_state import ProjectState
from fieldkit.rules.engine.punch import BLOCKING, PunchItem
from fieldkit.rules.forecast.finish import Forecast
from fieldkit.rules.model.schedule import readable_day
from fieldkit.writers.daily import chart
from fieldkit.writers.pdf.canvas import (
    BAD,
    GOOD,
    INK,
    MARGIN,
    MUTED,
    TINT,
    WARN,
    Cell,
    Letterhead,
    PdfColumn,
    PdfDocument,
    Span,
)
from fieldkit.writers.pdf.fonts import Face

MOST_PAGES = 2
_ROWS = (60, 40, 32, 26, 22, 18, 15, 12, 9, 6, 3, 1)  # of each table, tried in turn until the report fits
_GAINS = 4


def _columns(**shares: float) -> list[PdfColumn]:
    return [PdfColumn(title.replace("_", " "), share) for title, share in shares.items()]


_BLOCKED = _columns(Racks=17, What_holds_it=56, Waiting_on=16, Since=11)
_TODAY = _columns(Rack=12, Crew=14, Today=30, Steps=9, Next=24, Due=11)
_PUNCH = _columns(Item=10, Grade=7, Rack=11, Defect=38, Owner=15, Due=11, State=8)


def to_pdf(report: DailyReport, project: ProjectState, letterhead: Letterhead) -> tuple[bytes, list[str]]:
    """Draw the report. Returns the PDF and any warnings about text that could not be drawn."""
    for rows in _ROWS:
        pdf = _drawn(report, project, letterhead, rows)
        if pdf.canvas.getPageNumber() <= MOST_PAGES:
            break
    return pdf.finish()


def _drawn(report: DailyReport, project: ProjectState, letterhead: Letterhead, rows: int) -> PdfDocument:
    footer = (
        f"From the records that had reached us by {local_time(report.as_of, project.zone)}. Not a sign-off."
    )
    if report.is_past:
        footer = f"From the records made by {local_time(report.as_of, project.zone)}. Not a sign-off."
    stamps = ("PRACTICE",) if project.practice else ()
    pdf = PdfDocument(letterhead, f"Daily report, {report.day}", footer, stamps)
    about = filter(None, (project.name, project.for_whom))
    pdf.title("Daily report", text.long_day(report.day), " · ".join(about))
    _tiles(pdf, report)
    pdf.heading("Planned against done")
    pdf.y -= 4
    chart.draw(pdf, report, 170 if len(report.racks) > 12 else 120)
    signed = f"signed off as {report.stage}" if report.stage else "signed off"
    pdf.paragraph(f"{' '.join(text.progress(report))} A rack is done once it is {signed}.")
    _forecast(pdf, report)
    _blocked(pdf, report, project.zone, rows)
    _today(pdf, report, rows * 3 // 2)
    _punch(pdf, report, rows)
    return pdf


def _tiles(pdf: PdfDocument, report: DailyReport) -> None:
    tiles = list(_figures(report))
    width, top = (pdf.width + 6) / len(tiles), pdf.y
    for at, (title, value, colour, note) in enumerate(tiles):
        left = MARGIN + at * width
        pdf.box(left, top, width - 6, 56, TINT, 4)
        pdf.text(left + 8, top + 7, Span(title, MUTED), 8, room=width - 20)
        pdf.text(
            left + 8, top + 19, Span(value, colour, Face.BOLD), 14 if len(value) < 14 else 12, room=width - 18
        )
        pdf.text(left + 8, top + 40, Span(note, MUTED), 7.5, room=width - 20)
    pdf.y = top + 54


def _figures(report: DailyReport) -> Iterator[tuple[str, str, Color, str]]:
    done, total, forecast, planned = (
        len(report.done),
        len(report.racks),
        report.forecast,
        report.planned_finish,
    )
    note = f"{report.done_today:,} today, {report.under_way:,} under way"
    yield "Racks done", f"{done:,} of {total:,}", GOOD if done == total else INK, note
    if report.planned is not None:
        colour = WARN if report.ahead < 0 else GOOD
        yield "Against the plan", text.against_plan(report), colour, f"{report.planned:,} planned by today"
    if isinstance(forecast, Forecast):
        colour = INK if planned is None else WARN if forecast.likely > planned else GOOD
        late = f"Late finish: {text.short_day(forecast.late, report.day)}"
        yield "Likely finish", text.short_day(forecast.likely, report.day), colour, late
    elif done == total:
        last = max(rack.done or report.day for rack in report.racks)
        yield "Finished", text.short_day(last, report.day), GOOD, "Every rack is done"
    elif planned:
        yield "Planned finish", text.short_day(planned, report.day), INK, "No forecast yet"
    else:
        yield "Likely finish", "Not yet known", MUTED, "No forecast yet"
    failing = any(one.state == FAILED for one in report.blocked)
    count, colour = report.racks_blocked, BAD if failing else WARN if report.blocked else GOOD
    punch = f"{counted(len(report.punch), 'punch item')} open" if report.punch else "No punch items open"
    yield "Blocked or waiting", counted(count, "rack") if count else "None", colour, punch


def _forecast(pdf: PdfDocument, report: DailyReport) -> None:
    pdf.y -= 8
    pdf.heading("Forecast", keep=20)
    if not isinstance(forecast := report.forecast, Forecast):
        pdf.paragraph(text.finish(report))
        return
    room, top = pdf.width * 0.55, pdf.y
    end = pdf.block(MARGIN, top, Span(text.finish(report), INK, Face.BOLD), room, 8.5)
    end = pdf.block(MARGIN, end + 4, text.bottleneck(forecast), room, 8.5)
    left, right = MARGIN + room + 20, MARGIN + pdf.width
    gains = [g for at, g in enumerate(forecast.gains) if at < _GAINS or g.resource in ("crew", "gauge")]
    rows = [("At work", "Busy", "One more gains")] + [
        (counted(gain.count, text.noun(gain.resource)), f"{gain.busy:.0%}", text.saving(gain, forecast))
        for gain in gains
    ]
    for at, row in enumerate(rows):
        face = Face.BOLD if at == 0 or (at == 1 and forecast.bottleneck) else Face.REGULAR
        for x, cell, align in zip((left + 2, left + 112, right - 2), row, (0, 1, 1), strict=True):
            pdf.text(x, top, Span(cell, INK if at else MUTED, face), 7.5, align=align)
        top += 12.5
        pdf.line(((left, top - 1.5), (right, top - 1.5)), *(() if at else (INK, 0.7)))
    pdf.y = max(end, top) + 5
    pdf.paragraph(Span(text.basis(forecast), MUTED), 7)


def _section(pdf: PdfDocument, title: str, about: str, *, empty: bool) -> None:
    pdf.y -= 8
    pdf.heading(title, keep=12 if empty else 56)
    if about:
        pdf.paragraph(about if empty else Span(about, MUTED))


def _clipped(words: str, most: int = 220) -> str:
    return words if len(words) <= most else f"{words[: most - 1].rstrip()}…"


def _blocked(pdf: PdfDocument, report: DailyReport, zone: tzinfo, rows: int) -> None:
    def row(one: Blocked) -> Sequence[Cell]:
        colour = BAD if one.state == FAILED else WARN if one.state == HELD else INK
        since = text.short_day(one.since.astimezone(zone).date(), report.day) if one.since else ""
        racks = Span(_clipped(some(one.racks, 6), 90), colour, Face.BOLD)
        return racks, _clipped(one.what), Span(_clipped(one.on, 50), INK, Face.BOLD), since

    _section(
        pdf, "Blocked, and on whom", "" if report.blocked else "Nothing is blocked.", empty=not report.blocked
    )
    if report.blocked:
        pdf.table(_BLOCKED, map(row, report.blocked[:rows]))
    if rest := report.blocked[rows:]:
        racks = some(dict.fromkeys(name for one in rest for name in one.racks), 12)
        owners = some(dict.fromkeys(one.on for one in rest), 4)
        pdf.paragraph(Span(_clipped(f"And {len(rest):,} more, on {racks}; waiting on {owners}.", 400), MUTED))


def _today(pdf: PdfDocument, report: DailyReport, rows: int) -> None:
    racks = list(report.today)
    _section(
        pdf, "Today's racks", "" if racks else "No rack was worked on, or planned for today.", empty=not racks
    )
    # If some must be left out, those that need no attention go first.
    ranked = sorted(range(len(racks)), key=lambda at: (not racks[at].failed, bool(racks[at].rack.done)))
    if racks:
        pdf.table(_TODAY, (_rack_row(racks[at], report.day) for at in sorted(ranked[:rows])))
    rest = [racks[at].rack for at in sorted(ranked[rows:])]
    for title, done in (("Also done", True), ("Also worked on or planned", False)):
        if names := [rack.name for rack in rest if bool(rack.done) == done]:
            pdf.paragraph(Span(_clipped(f"{title} ({len(names):,}): {some(names, 30)}.", 400), MUTED))


def _rack_row(one: RackDay, day: date) -> Sequence[Cell]:
    rack = one.rack
    did = [
        *([f"{counted(one.passed, 'step')} passed"] if one.passed else []),
        *([f"{one.waived} waived"] if one.waived else []),
        *([f"{counted(one.corrected, 'fault')} corrected"] if one.corrected else []),
    ]
    idle = "Signed off" if rack.done == day else "Work in hand" if one.people else "No work recorded"
    today: list[Span] = [Span(", ".join(did))] if did else [] if one.failed else [Span(idle, MUTED)]
    today += [Span(f"{counted(one.failed, 'fault')} open", BAD, Face.BOLD)] if one.failed else []
    following = (
        Span("Done", GOOD, Face.BOLD) if rack.done else one.next if rack.begun else Span("Not begun", WARN)
    )
    steps = "" if rack.done else f"{one.steps_done} of {one.steps}"
    crew = _clipped(rack.crew or some(one.people, 2), 50)
    due = _due(rack.planned_finish, day, met=bool(rack.done))
    return Span(_clipped(rack.name, 40), INK, Face.BOLD), crew, today, steps, following, due


def _due(due: date | None, day: date, *, met: bool) -> Cell:
    if due is None:
        return ""
    words = text.short_day(due, day)
    return Span(words, WARN, Face.BOLD) if due < day and not met else words


def _punch(pdf: PdfDocument, report: DailyReport, rows: int) -> None:
    def row(name: str, item: PunchItem) -> Sequence[Cell]:
        grade = Span(item.grade, BAD if item.grade == BLOCKING else INK, Face.BOLD)
        what = _clipped(f"{item.item}: {item.text}" if item.item else item.text, 160)
        due = _due(readable_day(item.due), report.day, met=bool(item.fixes))
        return (
            item.id,
            grade,
            _clipped(name, 40),
            what,
            _clipped(item.owner, 50),
            due,
            item.state.capitalize(),
        )

    changes = f"Today {report.punch_raised:,} raised, {report.punch_closed:,} closed."
    if not report.punch:
        moved = report.punch_raised or report.punch_closed
        _section(pdf, "Punch list", f"No item is open. {changes if moved else ''}", empty=True)
        return
    key = "A blocks signing, B is to be fixed, C is minor. A fixed item stays here until it is checked."
    _section(pdf, "Punch list", f"{changes} {key}", empty=False)
    pdf.table(_PUNCH, (row(*pair) for pair in report.punch[:rows]))
    if rest := [item.grade for _, item in report.punch[rows:]]:
        grades = ", ".join(f"{rest.count(grade):,} of grade {grade}" for grade in sorted(set(rest)))
        pdf.paragraph(Span(f"Not listed here: {grades}.", MUTED))
