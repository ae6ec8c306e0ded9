"""The sign-off's coolant curves."""

from collections.abc import Sequence

from fieldkit.rules.engine.states import StepProgress
from fieldkit.writers.pdf.canvas import PdfDocument
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.steps.shared.charts import figures, sample_charts
from fieldkit.writers.signoff.steps.shared.protocol import StepSection


def _draw(sheet: PdfDocument, dossier: SignoffData, steps: Sequence[StepProgress]) -> None:
    figures(sheet, "Coolant", "", sample_charts(dossier, steps, "Watch", "°C"))


SECTION = StepSection(3, _draw)
