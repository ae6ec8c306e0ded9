"""A step done for each cable or node: one scan ticks one, in any order."""

from collections.abc import Iterable
from functools import partial

from textual.app import ComposeResult

from fieldkit.actions.steps.form import confirm, microscope_objection
from fieldkit.actions.steps.shared.cable_scans import whose
from fieldkit.common.errors import Refused
from fieldkit.rules.engine.end_faces import takes_microscope
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.plan import Cable, End
from fieldkit.rules.model.ports import handling
from fieldkit.rules.model.step import Step
from fieldkit.rules.records.ids import CABLE, id_in
from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.framework.rows import Column, Rows
from fieldkit.tui.page import Panel
from fieldkit.tui.step_text import mark, state_words
from fieldkit.tui.steps.shared.form import asks_for, readings_of, statements_for
from fieldkit.tui.steps.shared.ports import PortCheck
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
        self._ports = PortCheck(self, does) if (does := handling(step)) else None

    def compose(self) -> ComposeResult:
        yield from (self._bar, self._note, self._search, self._rows)

    def editor(self) -> Search:
        return self._search

    def item(self) -> str | None:
        current: str | None = self._rows.current
        return current

    def _left(self) -> list[str]:
        cells, redo = self.progress[self.step.id].cells, self.redo
        if self.progress[self.step.id].frozen:
            return self.progress.to_relabel(self.step)
        again = set() if redo is None else set(redo or cells) - self._redone
        return [
            item for item, cell in cells.items() if item and (cell.state is not State.PASSED or item in again)
        ]

    def update(self) -> None:
        progress = self.progress
        cells, left, plan = progress[self.step.id].cells, self._left(), progress.plan
        done = len(cells) - len(left)
        count = joined(toned(f"{done} of {len(cells)}", "strong"), toned(f"{len(left)} left", "accent"))
        if progress[self.step.id].frozen:  # the others may have no record on this laptop
            count = toned(f"{len(left)} to relabel", "accent")
        self._bar.show(done / max(len(cells), 1), count, "pass")
        vouched = joined(*(field.title for field in statements_for(self.step, plan, {})), by="; ")
        foreign = toned(f"Not this step's: {'; '.join(self._foreign[-2:])}.", "fail") if self._foreign else ""
        port = self._ports.line() if self._ports else ""
        self._note.show(joined(toned(vouched, "muted"), port, foreign, by="\n"))
        if self._search.words:
            left = [item for item in left if self._search.finds(*self._names(item))]
        long = any(cells[item].state is State.INCONCLUSIVE or self._misplaced(item) for item in left)
        last = Column("", 12 if long else 8)
        self._rows.columns = [Column("", 1), Column("", self._name_width(left)), Column(), last]
        self._rows.show_lazily(left, self._cells)

    def _misplaced(self, item: str) -> bool:
        return bool(self._ports and item in self._ports.misplaced)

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
        if self.step.id in self.progress.procedure.source and not self.progress.dispatched:
            return cable.a, cable.b
        return cable.new_ends

    def _cells(self, item: str) -> list[Text]:
        state = self.progress[self.step.id].cells[item].state
        name, ends = self._names(item)
        if self._misplaced(item):
            return [mark(State.FAILED), name, toned(ends, "muted"), toned("wrong port", "fail")]
        if self.progress[self.step.id].frozen:
            return [mark(State.READY), name, toned(ends, "muted"), toned("relabel", "warn")]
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
        yield from self._ports.keys() if self._ports else ()
        if takes_microscope(self.step):
            yield KeyBinding("i", "Microscope files", self._import)
        if self._search.typing:
            yield KeyBinding("enter", "Keep these", self._search.finish)
        yield from self._rows.keys()
        yield from self._search.keys()

    def stop(self) -> None:
        if self._ports:
            self._ports.drop()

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
            return bool(self._ports and self._ports.take_port(code))
        self.stop()  # it uses up the port that was scanned for it
        # It stays on show, since the next scan wipes the notice.
        other_cable = whose(self.project, code)
        self._foreign = [*(other for other in self._foreign if other != other_cable), other_cable]
        raise Refused(f"Not ticked: {other_cable}.")

    async def _tick(self, item: str, *, scanned: bool) -> None:
        name, answers = self.plan.item_name(item), {}
        due = item in self._left()
        ports = self._ports if self._ports and self._ports.port else None
        if not (due or ports):
            return self.app.say(f"{name} was done already.", "muted")
        if objection := microscope_objection(self.progress, self.step, item):
            await self.app.confirm(
                "Has it passed since?",
                f"{objection} Clean it and inspect it again. To import the new result, press n, then i. "
                "With no file, you can give your word that it passed. The sign-off will say so.",
                verb="Cleaned, and it passed",
            )
        if due and (asks := asks_for(self.step, self.plan)):
            answers = await self.app.form(name, asks, verb="Done")
        readings = readings_of(self.step, self.plan, answers)
        if ports:
            pair = ports.take_cable(self.plan.cables[item], scanned=scanned, again=due, answers=readings)
            attempt, name = pair.attempt, str(pair)
            if attempt is None:
                return None if pair.wrong else self.app.say(name, "pass")
        else:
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
