"""What a bulk import would record, shown before it does."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from textual.app import ComposeResult

from fieldkit.common.text import counted
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.verdict import Verdict
from fieldkit.tui.dialogs.base import Dialog
from fieldkit.tui.kit import Column, KeyBinding, Label, Rows, Text, Tone, joined, tone_of, toned

_SAME, _LEFT_OUT = "unchanged", "left out"
_ORDER = (Verdict.FAIL, Verdict.INCONCLUSIVE, _LEFT_OUT, Verdict.PASS, _SAME)


class Line(NamedTuple):
    """What would become of one item or file."""

    word: str
    name: str
    text: str


def line_of(attempt: Attempt, name: str, *, unchanged: bool = False) -> Line:
    summary = str(attempt.facts.get("summary") or "")
    if unchanged:
        return Line(_SAME, name, f"Already recorded: {attempt.verdict}.")
    said = ("Marginal:" * attempt.marginal, summary, *attempt.reasons) if attempt.passed else attempt.reasons
    return Line(attempt.verdict, name, " ".join(filter(None, said)))


def left_out(cause: str, name: str = "") -> Line:
    return Line(_LEFT_OUT, name, cause)


class PreviewDialog(Dialog[bool]):
    """Lists an import's verdicts and what it leaves out. It gives whether to keep the choice of columns."""

    DEFAULT_CSS = """
    PreviewDialog Rows { height: auto; }
    PreviewDialog #cause { height: 5; border-top: solid $line; }
    """

    def __init__(self, noun: str, lines: Sequence[Line], *, mapped: bool = False) -> None:
        counts = Counter(line.word for line in lines)
        tally = (toned(f"{counts[word]} {word}", _tone(word), bold=True) for word in _ORDER if counts[word])
        new = sum(counts[verdict] for verdict in Verdict)
        super().__init__("Nothing is recorded yet", joined(*tally, by=" · "))
        self._verb, self._mapped = f"Record {counted(new, noun)}" if new else "Go on", mapped
        width = min(max((len(noun), *(len(line.name) for line in lines))), 24)
        self._rows = Rows([Column("", 12), Column(noun.capitalize(), width), Column("Why")])
        self._rows.show_lazily(sorted(lines, key=lambda line: _ORDER.index(line.word)), _cells)
        self._cause = Label(id="cause")

    def body(self) -> ComposeResult:
        yield from super().body()
        yield from (self._rows, self._cause)

    def rows_of(self, label: Label) -> int:
        return 5 if label is self._cause else super().rows_of(label)

    def update(self) -> None:
        self._cause.show(self._rows.current.text if self._rows.current else "")

    def keys(self) -> Iterable[KeyBinding]:
        yield KeyBinding("y", self._verb, partial(self.give, False), confirms=True)
        if self._mapped:
            yield KeyBinding("s", "And save the columns", partial(self.give, True), confirms=True)
        yield from self._rows.keys()


def _tone(word: str) -> Tone:
    return "muted" if word == _SAME else "warn" if word == _LEFT_OUT else tone_of(word)


def _cells(line: Line) -> list[Text]:
    return [toned(line.word.upper(), _tone(line.word), bold=True), toned(line.name), toned(line.text)]
