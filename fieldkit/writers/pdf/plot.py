"""Draws a line plot in a PDF."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from reportlab.lib.colors import Color

from fieldkit.writers.pdf.canvas import ACCENT, BAD, MUTED, RULE, PdfDocument, Span, pale

Point = tuple[float, float]

_COLUMNS = 300  # finer than a printer resolves at this size


@dataclass(frozen=True)
class PdfPlot:
    """The data, limits and units of a line plot."""

    runs: Sequence[Sequence[Point]]  # no line is drawn from one run to the next
    x_unit: str
    y_unit: str
    colour: Color = ACCENT
    limits: Sequence[tuple[float, str]] = ()
    marks: Sequence[tuple[float, str]] = ()  # along x
    reach: float = 0  # the x axis runs at least this far
    least: float = 0.01  # the room above and below, so that noise on a flat line stays small
    window: tuple[float, float] | None = None  # along x: the part that was judged


def _ticks(low: float, high: float, most: int) -> list[float]:
    rough = (high - low) / most
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * times for times in (1, 2, 5, 10) if power * times >= rough)
    return [round(at * step, 9) + 0.0 for at in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _thinned(points: Sequence[Point]) -> Sequence[Point]:
    """Downsample, keeping each stretch's highest and lowest point so that no spike is lost."""
    size = len(points) // _COLUMNS
    if size < 3:
        return points
    kept = {points[0], points[-1]}
    for at in range(0, len(points), size):
        stretch = sorted(points[at : at + size], key=lambda point: point[1])
        kept |= {stretch[0], stretch[-1]}
    return sorted(kept)


def draw(sheet: PdfDocument, plot: PdfPlot, x: float, top: float, width: float, height: float) -> None:
    """Draw a plot in this box."""
    runs = [_thinned(run) for run in plot.runs if run]
    xs = [point[0] for run in runs for point in run] or [0]
    ys = [*(point[1] for run in runs for point in run), *(value for value, _ in plot.limits)] or [0]
    first, last = min(xs), max(*xs, plot.reach, min(xs) + 0.001)
    margin = max((max(ys) - min(ys)) * 0.16, abs(max(ys)) * 1e-6, plot.least)
    low, high = min(ys) - margin, max(ys) + margin
    left, head, wide, tall = x + 26, top + 10, width - 30, height - 30

    def across(value: float) -> float:
        return left + (value - first) / (last - first) * wide

    def down(value: float) -> float:
        return head + (high - value) / (high - low) * tall

    sheet.text(left - 3, top, Span(plot.y_unit, MUTED), 6.5, align=1)
    sheet.text(left + wide, head + tall + 10, Span(plot.x_unit, MUTED), 6.5, align=1)
    if plot.window:
        begins, ends = map(across, plot.window)
        sheet.box(begins, head, max(ends - begins, 0.8), tall, pale(ACCENT, 0.14))
        sheet.text((begins + ends) / 2, top, Span("judged", ACCENT), 6.5, align=0.5)
    for tick in _ticks(low, high, 6):
        sheet.line(((left, down(tick)), (left + wide, down(tick))), pale(RULE, 0.6))
        sheet.text(left - 3, down(tick) - 4.2, Span(f"{tick:g}", MUTED), 6.5, align=1)
    for tick in _ticks(first, last, 8):
        sheet.line(((across(tick), head + tall), (across(tick), head + tall + 2)), MUTED)
        sheet.text(across(tick), head + tall + 2, Span(f"{tick:g}", MUTED), 6.5, align=0.5)
    sheet.line(((left, head), (left, head + tall), (left + wide, head + tall)), MUTED)
    for value, label in plot.limits:
        sheet.line(((left, down(value)), (left + wide, down(value))), BAD, 0.7, dash=3)
        sheet.text(left + 4, down(value) - 9.5, Span(label, BAD), 6.5)
    free = left - 20  # marks too close together keep their line and lose their words
    for value, label in sorted(mark for mark in plot.marks if first <= mark[0] <= last):
        sheet.line(((across(value), head), (across(value), head + tall)), MUTED, 0.4, dash=1)
        if across(value) >= free:
            free = across(value) + 8 + sheet.text(across(value), top, label, 6.5, align=0.5)
    for run in runs:
        sheet.line(((across(one), down(other)) for one, other in run), plot.colour, 0.9)
        if len(run) < 12:
            for one, other in run:
                sheet.box(across(one) - 1.6, down(other) - 1.6, 3.2, 3.2, plot.colour, 1.6)
