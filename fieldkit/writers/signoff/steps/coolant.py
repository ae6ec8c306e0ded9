"""The sign-off's coolant curves."""

from collections.abc import Sequence

from fieldkit.rules.engine.states import StepProgress
from fieldkit.writers.pdf.canvas import PdfDocument
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.steps.shared.charts import draw_charts, sample_charts
from fieldkit.writers.signoff.steps.shared.protocol import StepSection


def _draw(pdf: PdfDocument, data: SignoffData, steps: Sequence[StepProgress]) -> None:
    draw_charts(pdf, "Coolant", "", sample_charts(data, steps, "Watch", "°C"))


SECTION = StepSection(3, _draw)
