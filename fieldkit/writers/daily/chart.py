"""The chart of racks planned and done by day, with the forecast's range."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from reportlab.lib.colors import Color

from fieldkit.rules.daily.report import DailyReport
from fieldkit.rules.daily.text import day_and_month
from fieldkit.rules.forecast.finish import Forecast
from fieldkit.writers.pdf.canvas import ACCENT, GOOD, INK, MARGIN, MUTED, RULE, TINT, PdfDocument, Span, pale
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.pdf.plot import Point

_REACH = timedelta(366)  # either way, so that one mistyped year does not flatten the chart
_LEAST_DAYS, _SATURDAY = 5, 5


def draw(pdf: PdfDocument, report: DailyReport, height: float) -> None:
    """Each count is drawn at the end of its day."""
    forecast = report.forecast if isinstance(report.forecast, Forecast) else None
    done = sorted(rack.done for rack in report.racks if rack.done)
    begun = sorted(rack.begun for rack in report.racks if rack.begun)
    starts = sorted(rack.planned_start for rack in report.racks if rack.planned_start)
    planned = report.planned_days or starts
    every = [report.day, *begun, *done, *starts, *planned, *([forecast.late] if forecast else [])]
    near = [day for day in every if abs(day - report.day) <= _REACH]
    first = min(near) - timedelta(1)
    span = max((max(near) - first).days + 1, _LEAST_DAYS)
    total, today = len(report.racks), (report.day - first).days
    left, top, wide, tall = MARGIN + 22, pdf.y + 24, pdf.width - 26, height - 42

    def at(day: float, count: float) -> Point:
        return left + day / span * wide, top + tall - count / total * tall

    def curve(days: Sequence[date], begin: int, end: int, base: int = 0) -> list[Point]:
        return [at(n, base + bisect_right(days, first + timedelta(n))) for n in range(begin, end + 1)]

    def onward(days: Sequence[date]) -> list[Point]:
        end = min(max((days[-1] - first).days, today + 1), span)
        return [at(today, len(done)), *curve(days, today + 1, end, total - len(days))]

    worked = forecast.weekdays if forecast else range(_SATURDAY)
    for n in range(1, span + 1) if span <= 120 else ():
        if (first + timedelta(n)).weekday() not in worked:
            pdf.box(at(n - 1, 0)[0], top, wide / span + 0.1, tall, TINT)
    step = next(n * 10**power for power in range(9) for n in (1, 2, 5) if total / (n * 10**power) <= 7)
    for count in {*range(0, total - step // 2, step), total}:
        pdf.line((at(0, count), at(span, count)), pale(RULE, 0.7))
        pdf.text(left - 4, at(0, count)[1] - 4.4, Span(f"{count:,}", MUTED), 7, align=1)
    for n in _ticks(first, span):
        x, y = at(n, 0)
        pdf.line(((x, y), (x, y + 2.5)), MUTED)
        pdf.text(x, y + 4, Span(day_and_month(first + timedelta(n)), MUTED), 7, align=0.5)

    keys: list[tuple[str, Color, float, int]] = []
    _area(pdf, [*curve(done, 0, today), at(today, 0), at(0, 0)], GOOD, 0.1)
    if forecast:
        early, likely, late = map(onward, forecast.curves)
        _area(pdf, [*early, *reversed(late)], ACCENT, 0.16)
        pdf.line(likely, ACCENT, 1.3, dash=3)
        x, y = likely[-1]
        pdf.box(x - 2.5, y - 2.5, 5, 5, ACCENT, 2.5)
        if forecast.likely in near and x - at(today, 0)[0] > 44:
            label = Span(f"Likely {day_and_month(forecast.likely)}", ACCENT, Face.BOLD)
            pdf.text(min(x, left + wide - 22), top - 12, label, 7, align=0.5)
    for title, points, colour, weight in (
        ("Begun", curve(begun, 0, today), pale(GOOD, 0.5), 0.9),
        ("Planned" if report.planned_days else "Planned to begin", curve(planned, 0, span), MUTED, 1.1),
        ("Done", curve(done, 0, today), GOOD, 2.0),
    ):
        if planned or not title.startswith("Planned"):
            pdf.line(points, colour, weight)
            keys.insert(0, (title, colour, weight, 0))
    x, y = at(today, len(done))
    pdf.line((at(0, 0), at(span, 0)), MUTED)
    pdf.line(((x, top - 2), (x, top + tall)), INK, 0.5, dash=1)
    pdf.text(x, top - 12, Span(day_and_month(report.day), INK, Face.BOLD), 7, align=0.5)
    pdf.box(x - 3, y - 3, 6, 6, GOOD, 3)
    _legend(pdf, [*keys, *([("Forecast, early to late", ACCENT, 1.3, 3)] if forecast else [])])
    pdf.y += height


def _ticks(first: date, span: int) -> Iterator[int]:
    """Every day or two, or else Mondays."""
    if span <= 24:
        return iter(range(1, span, 1 if span <= 12 else 2))
    return iter(range((-first.weekday()) % 7, span, 7 * (span // 85 + 1)))


def _area(pdf: PdfDocument, points: Sequence[Point], colour: Color, alpha: float) -> None:
    canvas, path = pdf.canvas, pdf.canvas.beginPath()
    for at, (x, top) in enumerate(points):
        (path.lineTo if at else path.moveTo)(x, pdf.page_height - top)
    canvas.saveState()
    canvas.setFillColor(colour, alpha=alpha)
    canvas.drawPath(path, stroke=0, fill=1)
    canvas.restoreState()


def _legend(pdf: PdfDocument, keys: Sequence[tuple[str, Color, float, int]]) -> None:
    """On the heading's line, from the right."""
    x, top = MARGIN + pdf.width, pdf.y - 15
    for title, colour, weight, dash in reversed(keys):
        x -= pdf.text(x, top, Span(title, MUTED), 7.5, align=1) + 19
        if dash:
            pdf.box(x, top + 1, 15, 8, pale(colour, 0.16))
        pdf.line(((x, top + 5), (x + 15, top + 5)), colour, weight, dash)
        x -= 10
