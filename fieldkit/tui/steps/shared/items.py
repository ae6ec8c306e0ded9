"""A step done for each cable or node: one scan ticks one, in any order."""

from collections.abc import Iterable
from functools import partial

from textual.app import ComposeResult

from fieldkit.actions.project.project import Project
from fieldkit.actions.steps.form import confirm, microscope_objection
from fieldkit.common.errors import Refused
from fieldkit.rules.engine.end_faces import takes_microscope
from fieldkit.rules.engine.history import UNPLACED
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.plan import Cable, End
from fieldkit.rules.model.step import Step
from fieldkit.rules.records.ids import CABLE, id_in
from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.framework.rows import Column, Rows
from fieldkit.tui.page import Panel
from fieldkit.tui.step_text import mark, state_words
from fieldkit.tui.steps.shared.form import asks_for, readings_of, statements_for
from fieldkit.tui.text import Text, joined, tone_of, toned
from fieldkit.tui.widgets.display import Bar, Label
from fieldkit.tui.widgets.search import Search


class ItemsPanel(Panel):
    """Lists the cables or nodes that are left, and ticks them."""

    compact = True

    def __init__(self, rack: str, step: Step) -> None:
        super().__init__(rack, step)
        self._bar, self._note, self._search = Bar(), Label(), Search()
        self._rows = Rows([Column("", 1), Column(), Column(), Column("", 8)], "Nothing matches.")
        self._redone: set[str] = set()
        self._foreign: list[str] = []

    def compose(self) -> ComposeResult:
        yield from (self._bar, self._note, self._search, self._rows)

    def editor(self) -> Search:
        return self._search

    def item(self) -> str | None:
        current: str | None = self._rows.current
        return current

    def _left(self) -> list[str]:
        cells, redo = self.progress[self.step.id].cells, self.redo
        again = set() if redo is None else set(redo or cells) - self._redone
        return [
            item for item, cell in cells.items() if item and (cell.state is not State.PASSED or item in again)
        ]

    def update(self) -> None:
        progress = self.progress
        cells, left, plan = progress[self.step.id].cells, self._left(), progress.plan
        done = len(cells) - len(left)
        count = joined(toned(f"{done} of {len(cells)}", "strong"), toned(f"{len(left)} left", "accent"))
        self._bar.show(done / max(len(cells), 1), count, "pass")
        vouched = joined(*(field.title for field in statements_for(self.step, plan, {})), by="; ")
        foreign = toned(f"Not this step's: {'; '.join(self._foreign[-2:])}.", "fail") if self._foreign else ""
        self._note.show(joined(toned(vouched, "muted"), foreign, by="\n"))
        if self._search.words:
            left = [item for item in left if self._search.finds(*self._names(item))]
        last = Column("", 12 if any(cells[item].state is State.INCONCLUSIVE for item in left) else 8)
        self._rows.columns = [Column("", 1), Column("", self._name_width(left)), Column(), last]
        self._rows.show_lazily(left, self._cells)

    def _name_width(self, items: list[str]) -> int:
        plan = self.plan
        return min(
            max(
                (len(plan.cables[i].label if i in plan.cables else plan.item_name(i)) for i in items),
                default=0,
            ),
            30,
        )

    def _names(self, item: str) -> tuple[str, str]:
        cable = self.plan.cables.get(item)
        return (
            (cable.label, " → ".join(map(str, self._ends(cable))))
            if cable
            else (self.plan.item_name(item), "")
        )

    def _ends(self, cable: Cable) -> tuple[End, End]:
        """The cable's ends at this step's site."""
        if self.step.id in self.progress.procedure.source:
            return cable.a, cable.b
        return cable.new_ends

    def _cells(self, item: str) -> list[Text]:
        state = self.progress[self.step.id].cells[item].state
        name, ends = self._names(item)
        word = "" if state is State.READY else "again" if state is State.PASSED else state_words(state)
        return [
            mark(State.READY if state is State.PASSED else state),
            name,
            toned(ends, "muted" if name else "plain"),
            toned(word, tone_of(word)),
        ]

    def keys(self) -> Iterable[KeyBinding]:
        if item := self._rows.current:
            yield KeyBinding(
                "y", f"Tick this {self.step.each}", partial(self._tick, item, scanned=False), confirms=True
            )
        if takes_microscope(self.step):
            yield KeyBinding("i", "Microscope files", self._import)
        if self._search.typing:
            yield KeyBinding("enter", "Keep these", self._search.finish)
        yield from self._rows.keys()
        yield from self._search.keys()

    async def _import(self) -> None:
        from fieldkit.tui.steps.shared.microscope import import_microscope

        await import_microscope(self.app, self.rack, self.step, self._left() if self.redo is not None else ())

    async def scanned(self, code: str) -> bool:
        cells = self.progress[self.step.id].cells
        found = [item for item in self.plan.items_called(code) if item in cells]
        if len(found) == 1:
            await self._tick(found[0], scanned=True)
            return True
        if not (id_in(code) or "").startswith(CABLE):
            return False
        # It stays on show, since the next scan wipes the notice.
        other_cable = _whose(self.project, code)
        self._foreign = [*(other for other in self._foreign if other != other_cable), other_cable]
        raise Refused(f"Not ticked: {other_cable}.")

    async def _tick(self, item: str, *, scanned: bool) -> None:
        name, answers = self.plan.item_name(item), {}
        due = item in self._left()
        if not due:
            return self.app.say(f"{name} was done already.", "muted")
        if objection := microscope_objection(self.progress, self.step, item):
            await self.app.confirm(
                "Has it passed since?",
                f"{objection} Clean it, inspect it again, and press i for the new result. With no file, you "
                "can give your word that it passed. The sign-off will say so.",
                verb="Cleaned, and it passed",
            )
        if asks := asks_for(self.step, self.plan):
            answers = await self.app.form(name, asks, verb="Done")
        readings = readings_of(self.step, self.plan, answers)
        attempt = confirm(
            self.project, self.rack, self.step.id, readings, item=item, scanned=scanned, again=True
        )
        assert attempt
        self._redone.add(item)
        if not self._left() or not any(self._search.finds(*self._names(other)) for other in self._left()):
            self._search.clear()
        return self.app.say(
            joined(mark(State.PASSED if attempt.passed else State.FAILED), name, *attempt.reasons, by=" ")
        )


def _whose(project: Project, code: str) -> str:
    """Name a cable that is not this step's."""
    permanent = id_in(code) or ""
    racks = project.racks_with(permanent) if permanent.startswith(CABLE) else []
    if not racks:
        return f"{code[:40]} is no cable of this project"
    plans = [project.plan(rack) for rack in racks]
    cable, owners = plans[0].cables[permanent], [plan.name for plan in plans if plan.id != UNPLACED]
    return f"{cable.name} is a {cable.kind} cable of {' and '.join(owners) or 'no rack yet'}"
