"""A row for each trunk, with each fibre's worst loss."""

from collections import Counter
from collections.abc import Sequence

from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget

from fieldkit.actions.steps.fibre.capture import TrunkCapture
from fieldkit.rules.engine.states import TROUBLE, WAIVED, State, StepProgress
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.steps.fibre.loss import MISSING, UNUSED
from fieldkit.rules.steps.fibre.trace import in_thousandths
from fieldkit.tui.kit import Column, Label, Rows, Text, counted, fitted, joined, spread, tone_of, toned
from fieldkit.tui.step_text import mark
from fieldkit.tui.steps.fibre.cells import UNTESTED, WIDTH, cell, without_prefix
from fieldkit.tui.text import tail

_TALLIED = (*(state for state in State if state in TROUBLE), WAIVED)
_WORDS = {**dict.fromkeys(TROUBLE, "REDO"), State.PASSED: "PASS", State.FAILED: "FAIL", State.RUNNING: "LIVE"}
_AROUND = 12  # cells beside the name and the fibres: cursor, gaps, verdict, scroll bar


class TrunkGrid(Widget):
    """The table of trunks, under a count of their states."""

    DEFAULT_CSS = """
    TrunkGrid { height: 1fr; }
    TrunkGrid #strip { max-height: 2; padding-left: 2; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._tally, self._strip = Label(), Label(id="strip")
        self.rows = Rows([Column()], "The plan has no trunks.")

    def compose(self) -> ComposeResult:
        yield from (self._tally, self._strip, self.rows)

    def show(self, plan: RackPlan, step: StepProgress, capture: TrunkCapture | None, aside: str) -> None:
        self._plan, self._step, self._capture = plan, step, capture
        trunks, width = plan.trunks, self.size.width or 76
        self._names = dict(zip(trunks, without_prefix([one.name for one in trunks.values()]), strict=True))
        most = max((trunk.fibres for trunk in trunks.values()), default=1)
        self._pitch = max(min((width - _AROUND - 4) // most, WIDTH + 2), 1)
        self._each = WIDTH if self._pitch > WIDTH else 1  # with many fibres there is room only for a sign
        self._across = most * self._pitch - (self._pitch > 1)
        longest = max((len("Trunk"), *map(len, self._names.values())))
        self._name_width = max(min(longest, width - _AROUND - self._across), 3)
        numbers = (str(n if self._pitch > 2 else n % 10).center(self._each) for n in range(1, most + 1))
        heading = "".join(number.ljust(self._pitch) for number in numbers).rstrip()
        self.rows.columns = (Column("Trunk", self._name_width), Column(heading, self._across), Column("", 4))
        self.rows.show_lazily(trunks, self._row)
        if capture:
            self.rows.select(capture.item)

        states = {item: step.cells[item].word for item in trunks}
        counts = Counter(states.values())
        passed = toned(f"{counts[State.PASSED]} of {counted(len(trunks), 'trunk')} passed", bold=True)
        troubles = (toned(f"{counts[s]} {s}", tone_of(s)) for s in _TALLIED if counts[s])
        self._tally.show(spread(joined(passed, *troubles, by=" · "), toned(aside, "muted"), width))
        # Where the rows do not all fit, one mark for each trunk shows the whole rack.
        marks = (_mark(state, here=item == self.rows.current) for item, state in states.items())
        self._strip.show(Content().join(marks) if len(trunks) > (self.size.height or 11) - 2 else "")

    def _results(self, item: str) -> Sequence[tuple[str, int | None]]:
        trunk, latest = self._plan.trunks[item], self._step.cells[item].latest
        if self._capture and self._capture.item == item:
            return [(UNTESTED if f.letter == MISSING else f.letter, f.worst) for f in self._capture.fibres]
        if latest and "map" in latest.facts:
            return list(zip(latest.facts["map"], latest.facts["loss"], strict=True))
        return [(UNUSED if n in trunk.unused else UNTESTED, None) for n in range(1, trunk.fibres + 1)]

    def _row(self, item: str) -> list[Text]:
        here, limit = self._step.cells[item], in_thousandths(self._plan.limits.connector_db)
        faded = here.state is State.STALE
        live = self._capture and self._capture.item == item
        most = dict(enumerate(here.latest.facts.get("most", ()) if here.latest and not live else ()))
        parts = [
            cell(letter, loss, most.get(at, limit), self._each, faded=faded)
            for at, (letter, loss) in enumerate(self._results(item))
        ]
        if self._capture and self._capture.item == item and self._capture.waiting:
            parts[self._capture.waiting[0][0] - 1] = toned("▼".center(self._each), "live", bold=True)
        word = toned(_WORDS.get(here.state, ""), tone_of(here.state), bold=True)
        if here.waived:
            parts, word = [], toned("")
        fibres = Content().join(fitted(part, self._pitch) for part in parts)[: self._across]
        name = tail(self._names[item], self._name_width)
        return [name, fibres or toned("WAIVED", "warn"), word]

    def point_at_worst(self) -> None:
        order = list(State)
        self.rows.select(min(self._onward(), key=lambda item: order.index(self._state(item)), default=None))

    def point_at_open(self) -> None:
        """Move the cursor to the next trunk that has not passed, which may be the current one."""
        self.rows.select(
            next((item for item in self._onward() if self._state(item) is not State.PASSED), None)
        )

    def _state(self, item: str) -> State:
        return self._step.cells[item].state

    def _onward(self) -> list[str]:
        trunks = self.rows.values
        here = trunks.index(self.rows.current) if trunks else 0
        return trunks[here:] + trunks[:here]

    def render(self) -> str:
        return ""


def _mark(state: str, *, here: bool) -> Content:
    sign = toned("·", "muted") if state is State.READY else mark(state)
    return sign.stylize("reverse") if here else sign
