"""All of a rack's steps, to pick one."""

from collections.abc import Iterable, Iterator

from textual.app import ComposeResult

from fieldkit.rules.engine.history import MAKE_SAFE
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State, StepProgress
from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.framework.rows import Column, Rows
from fieldkit.tui.page import Page
from fieldkit.tui.step_text import mark, state_of
from fieldkit.tui.text import Text, joined, toned
from fieldkit.tui.widgets.search import Search


def listed(progress: RackProgress) -> Iterator[StepProgress]:
    """The steps to list. `make-safe` is among them only while it is needed, or once it is done."""
    for step in progress.steps.values():
        if step.step.role != MAKE_SAFE or progress.hazards or step.state is not State.NOT_APPLICABLE:
            yield step


def titled(step: StepProgress) -> Text:
    """A step's title, after the mark of its state."""
    faint = step.state in (State.BLOCKED, State.NOT_APPLICABLE, State.NOT_RECORDED)
    return joined(mark(step.word), toned(step.step.title, "muted" if faint else "plain"), by=" ")


class StepsPage(Page):
    """Lists a rack's steps, and opens one."""

    search: Search
    help = "Every step of this rack, in order. Enter opens one, to work on it or to see what it waits for."

    def __init__(self, rack: str, focus: str) -> None:
        super().__init__()
        self._rack, self._start = rack, focus
        self._rows = Rows(
            [Column("Phase", 11), Column("Step"), Column("", 6), Column("State", 14)], "No step matches."
        )
        self.search = Search()

    def body(self) -> ComposeResult:
        yield self._rows

    def update(self) -> None:
        progress = self.project.progress(self._rack)
        self.heading = f"Steps of {progress.name}"
        rows, phase = [], ""
        for step in listed(progress):
            if self.search.finds(step.id, step.step.title, step.step.phase, step.word):
                first, phase = step.step.phase != phase, step.step.phase
                safety = toned("safety" if step.step.safety else "", "muted")
                rows.append(
                    (step.id, [toned(phase if first else "", "accent"), titled(step), safety, state_of(step)])
                )
        self._rows.show(rows)
        self._rows.select(self._start)
        self._start = ""

    def keys(self) -> Iterable[KeyBinding]:
        if self._rows.values:
            yield KeyBinding("enter", "Open", self._open)
        yield from self._rows.keys()
        yield from self.search.keys()

    def _open(self) -> None:
        self.app.open_rack(self._rack, self._rows.current)
