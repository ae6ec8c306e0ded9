"""Charts with a verdict and a caption, laid out two to a row."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from fieldkit.common.errors import BadInput
from fieldkit.rules.engine.states import StepProgress
from fieldkit.rules.signoff.witnessing import attestations
from fieldkit.rules.steps.shared.timed_samples import MAX_GAP_SECONDS, events_of, outline_of, samples_of
from fieldkit.writers.pdf import plot
from fieldkit.writers.pdf.canvas import ACCENT, INK, LEADING, MARGIN, MUTED, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.pdf.plot import PdfPlot, Point
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.text import colour_of, detail, outcome

_PLOT_HEIGHT, _GAP = 135, 18


@dataclass(frozen=True)
class Chart:
    title: str
    words: Sequence[str]  # its verdict first
    plot: PdfPlot
    caption: Sequence[str | Span]


def draw_charts(pdf: PdfDocument, heading: str, about: str, found: Sequence[Chart]) -> None:
    """Draw charts under a heading: two to a row, or a single one across the page."""
    if not found:
        return
    pdf.heading(heading, about, keep=_PLOT_HEIGHT + 70)
    width = (pdf.width - _GAP) / 2 if len(found) > 1 else pdf.width
    for at in range(0, len(found), 2):
        row = found[at : at + 2]
        lines = max(len(pdf.lines(chart.caption, width, 7, 8)) for chart in row)
        height = _PLOT_HEIGHT + 26 + lines * 7 * LEADING
        pdf.need(height)
        for x, chart in zip((MARGIN, MARGIN + width + _GAP), row, strict=False):
            right = x + width
            for word in reversed(chart.words):
                right -= pdf.badge(right, pdf.y, word.upper(), colour_of(word), 6.5, align=1) + 3
            pdf.text(x, pdf.y, Span(chart.title, INK, Face.BOLD), 8.5, room=right - x)
            plot.draw(pdf, chart.plot, x, pdf.y + 15, width, _PLOT_HEIGHT)
            pdf.block(x, pdf.y + 16 + _PLOT_HEIGHT, chart.caption, width, 7, 8)
        pdf.y += height


def sample_charts(data: SignoffData, steps: Sequence[StepProgress], noun: str, unit: str) -> list[Chart]:
    """A chart for each attempt that has samples over time, and another if its log was longer."""
    found: list[Chart] = []
    count, seen = 0, [one for one in attestations(data.progress) if not one.invalid]
    for attempt in (attempt for step in steps for attempt in step.attempts):
        facts = attempt.facts
        try:
            samples, events = samples_of(attempt.readings), events_of(attempt.readings)
            outline, limits = outline_of(attempt.readings), []
            if "start_bar" in facts:
                floor = float(facts["start_bar"]) - float(facts["limit_bar"])
                limits.append((floor, f"limit {floor:.3f} bar"))
            reach = float(facts.get("hold_seconds", 0)) / 60
        except (BadInput, KeyError, TypeError, ValueError):
            continue  # it is still in the table of steps
        if not samples:
            continue
        runs: list[list[Point]] = [[]]
        for before, sample in pairwise([samples[0], *samples]):
            if sample.seconds - before.seconds > MAX_GAP_SECONDS:
                runs.append([])
            runs[-1].append((float(sample.seconds) / 60, float(sample.value)))
        marks = [(float(event.seconds) / 60, event.kind) for event in events]
        colour = ACCENT if attempt.passed else colour_of(attempt.verdict)
        record, count = attempt.record, count + 1
        window = float(samples[0].seconds) / 60, float(samples[-1].seconds) / 60
        reach += window[0]
        found.append(
            Chart(
                f"{noun} {count}",
                outcome(data.progress, attempt),
                PdfPlot(runs, "minutes", unit, colour, limits, marks, reach, 0.01 if limits else 0.5),
                [
                    Span(f"{attempt.people}, {data.local(record.when)}", MUTED),
                    *(
                        f"Witnessed by {one.who}, {one.proof}."
                        for one in seen
                        if one.attempt.id == attempt.id
                    ),
                    *detail(data.progress, attempt),
                ],
            )
        )
        if outline:
            curve = [(float(one.seconds) / 60, float(one.value)) for one in outline]
            whole = PdfPlot([curve], "minutes", unit, INK, least=0.5, window=window)
            caption = Span("The shaded window was chosen by fixed rules. The whole file is kept.", MUTED)
            found.append(Chart(f"{noun} {count}: the whole log", (), whole, [caption]))
    return found
