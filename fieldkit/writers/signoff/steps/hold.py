"""The sign-off's pressure curves."""

from collections.abc import Sequence

from fieldkit.rules.engine.states import StepProgress
from fieldkit.writers.pdf.canvas import PdfDocument
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.steps.shared.charts import draw_charts, sample_charts
from fieldkit.writers.signoff.steps.shared.protocol import StepSection


def _draw(pdf: PdfDocument, data: SignoffData, steps: Sequence[StepProgress]) -> None:
    about = "Every hold, failed ones too. The drop is the worst from the start, not the last."
    draw_charts(pdf, "Pressure", about, sample_charts(data, steps, "Hold", "bar"))


SECTION = StepSection(2, _draw)
