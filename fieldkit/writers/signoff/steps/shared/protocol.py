"""What a kind of step adds to the sign-off."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fieldkit.common.registry import module_in, names_in
from fieldkit.rules.engine.states import StepProgress
from fieldkit.writers.pdf.canvas import PdfDocument
from fieldkit.writers.signoff.data import SignoffData

_PACKAGE = "fieldkit.writers.signoff.steps"


@dataclass(frozen=True)
class StepSection:
    """A section of the sign-off. Each module in `writers.signoff.steps` defines one as `SECTION`."""

    order: int
    draw: Callable[[PdfDocument, SignoffData, Sequence[StepProgress]], None]  # with the steps of its kind
    lists_passes_as: str = ""  # its heading, if the table of steps should point to it for each pass


def sections() -> dict[str, StepSection]:
    """The sections by step kind, in drawing order."""
    found: dict[str, StepSection] = {name: module_in(_PACKAGE, name).SECTION for name in names_in(_PACKAGE)}
    return dict(sorted(found.items(), key=lambda pair: pair[1].order))
