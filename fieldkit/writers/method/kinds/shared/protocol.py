"""What a kind of step adds to the method statement."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fieldkit.common.registry import module_in, names_in
from fieldkit.rules.model.step import Step
from fieldkit.writers.method.statement import MethodStatement

_PACKAGE = "fieldkit.writers.method.kinds"


@dataclass(frozen=True)
class Blank:
    """A place to write one answer, or boxes to tick."""

    title: str
    unit: str = ""
    choices: Sequence[str] = ()
    hint: str = ""  # its limit, and when it is asked


@dataclass(frozen=True)
class OnPaper:
    """Each module in `writers.method.kinds` defines one as `ON_PAPER`."""

    blanks: Sequence[Blank] = ()  # before those of the step's own fields
    limit: Callable[[MethodStatement, Step], str] = lambda statement, step: ""
    command: Callable[[MethodStatement, Step], str] = lambda statement, step: ""  # to type at a node
    reading: str = ""  # what to write for each cable or node, in place of a tick


def on_paper(step: Step) -> OnPaper:
    return module_in(_PACKAGE, step.kind).ON_PAPER if step.kind in names_in(_PACKAGE) else OnPaper()
