"""Rack types and their limits. Anyone can read them, and a supervisor can change them."""

from collections.abc import Iterable
from functools import partial

from textual.app import ComposeResult

from fieldkit.actions.plans import edits
from fieldkit.common.numbers import plain
from fieldkit.rules.model.limits import Limits
from fieldkit.rules.model.plan_fields import FIGURES, Guard
from fieldkit.rules.records.ids import fold
from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.framework.rows import Column, Rows
from fieldkit.tui.page import MenuItem, Page
from fieldkit.tui.planning import ask_figure
from fieldkit.tui.text import Text, badge, counted, joined, toned
from fieldkit.tui.widgets.form import Ask

_OF_A_RACK = ("type", "procedure")


class TypesPage(Page):
    """Shows and edits the limits of each rack type."""

    help = (
        "Each rack type's limits, and the figures from its maker. Change what you need, then save it "
        "all with one passphrase. A rack under way keeps the limits it began with, unless you take it along."
    )

    def __init__(self, start: str = "") -> None:
        super().__init__()
        self._rows = Rows(
            [Column("Limit or figure"), Column("Value", 12, right=True), Column("", 6), Column("", 16)]
        )
        self._type = fold(start)
        self._changes: dict[str, str] = {}

    def body(self) -> ComposeResult:
        yield self._rows

    @property
    def _figures(self) -> dict[str, str]:
        return self.project.state.rack_types[self._type]

    def update(self) -> None:
        types = self.project.state.rack_types
        self._type = self._type if self._type in types else next(iter(types))
        tabs = [
            badge(name, "accent") if name == self._type else toned(f" {name} ", "muted") for name in types
        ]
        at = list(types).index(self._type)
        self.heading = joined("Rack types", *tabs[max(at - 2, 0) :], by=" ")
        figures = self._figures
        names = [
            name for name, figure in FIGURES.items() if figure.guard is not Guard.OPEN or name in figures
        ]
        names.sort(key=lambda name: FIGURES[name].guard is not Guard.ALWAYS)
        self._rows.show_lazily(
            (name for name in names if name not in _OF_A_RACK), partial(self._cells, figures)
        )

    def _cells(self, figures: dict[str, str], name: str) -> list[Text]:
        saved, value = figures.get(name, ""), self._changes.get(name, figures.get(name, ""))
        usual = plain(getattr(Limits, name)) if hasattr(Limits, name) else value
        note = f"was {saved or 'not set'}" if value != saved else f"default {usual}" if value != usual else ""
        shown = toned(value, "warn" if value != saved else "strong") if value else toned("not set", "muted")
        return [FIGURES[name].title, shown, toned(FIGURES[name].unit or "", "muted"), toned(note, "muted")]

    def keys(self) -> Iterable[KeyBinding]:
        if self._changes:
            yield KeyBinding("y", f"Save {counted(len(self._changes), 'change')}", self._save, confirms=True)
        yield KeyBinding("enter", "Change", self._change)
        yield from self._rows.keys()
        if not self._changes:
            yield KeyBinding("right", "Type", partial(self._turn, 1))
            yield KeyBinding("left", "", partial(self._turn, -1))
            yield KeyBinding("a", "Add a type", self._add)

    def more_keys(self) -> Iterable[KeyBinding]:
        yield (
            KeyBinding("escape", "Drop changes", self._changes.clear)
            if self._changes
            else KeyBinding("escape", "Back", self.close)
        )

    def _turn(self, by: int) -> None:
        names = list(self.project.state.rack_types)
        self._type = names[(names.index(self._type) + by) % len(names)]

    async def _change(self) -> None:
        name, figures = self._rows.current, self._figures
        needed = FIGURES[name].guard is Guard.ALWAYS or name == "cooling"
        ask = ask_figure(name, self._changes.get(name, figures.get(name, "")), optional=not needed)
        typed = (await self.app.form(self._type, [ask], verb="Change", confirms=False))[name]
        self._changes[name] = FIGURES[name].clean(typed) if typed else ""
        if self._changes[name] == figures.get(name, ""):
            del self._changes[name]

    async def _save(self) -> None:
        begun = [r for r in self.project.racks() if r.run and not r.signed and fold(r.type) == self._type]
        choices = [
            (False, "No: they keep what they began with"),
            (True, "Yes: steps judged by the old figures reopen"),
        ]
        under_way = bool(begun) and await self.app.pick(
            f"Also for {counted(len(begun), 'rack')} under way?", choices
        )
        await self.app.act(edits.set_rack_type, self.project, self._type, self._changes, under_way=under_way)
        self._changes = {}
        self.app.say(f"{self._type} is saved.", "pass")

    async def _add(self) -> None:
        async def record(answers: dict[str, str]) -> None:
            added = await self.app.act(
                edits.set_rack_type, self.project, answers["name"], {}, like=self._type
            )
            self._type = added.data["name"]

        await self.app.supervised_form(
            "Add a rack type",
            [Ask("name", "Name")],
            f"It starts as a copy of {self._type}.",
            "Add",
            submit=record,
        )


MENU = [
    MenuItem(
        "Rack types and limits",
        lambda app: app.show(TypesPage(app.project.plan(app.rack).text("type") if app.rack else "")),
        "Supervisor",
        "What each rack is judged by.",
    )
]
