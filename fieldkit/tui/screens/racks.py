"""The rack list: the app's home."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from functools import partial

from textual.app import ComposeResult
from textual.content import Content

from fieldkit.common.text import utc, wave_name
from fieldkit.rules.engine.history import DEFAULT_PROCEDURE, PROGRAMME
from fieldkit.rules.engine.summary import RackSummary
from fieldkit.rules.records.ids import fold
from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.framework.rows import Column, Rows
from fieldkit.tui.page import MenuItem, Page
from fieldkit.tui.shell import Shell
from fieldkit.tui.step_text import punch_mark
from fieldkit.tui.text import Text, badge, counted, joined, tone_of, toned
from fieldkit.tui.widgets.display import Label
from fieldkit.tui.widgets.search import Search

_BAR, _WIDE = 10, 116
_EMPTY = "No racks yet. Press i to import a plan from a spreadsheet, or a to add one rack by hand."


def _state(rack: RackSummary) -> str:
    return "not begun" if not rack.run and rack.state == "ready" else rack.state


def _bar(rack: RackSummary) -> Content:
    full = rack.passed * _BAR // max(rack.total, 1)
    line = toned("━" * full, "pass") + Content.styled("━" * (_BAR - full), "$line")
    return line + toned(f" {rack.passed:2}/{rack.total}", "muted")


def _route(rack: RackSummary) -> Content:
    return joined(rack.position, rack.new_position, by=" → ")


class RackListPage(Page):
    """Lists the racks, each with its state and next step."""

    search: Search
    help = (
        "Every rack of the project, with the step that comes next. Scan a rack's label to open it, or choose "
        "one and press Enter. Search finds names, positions, waves, states and steps."
    )

    def __init__(self, start: str = "") -> None:
        super().__init__()
        self._start = start
        self._rows, self._detail, self.search = Rows([]), Label(id="detail"), Search()
        self._racks: dict[str, RackSummary] = {}
        self._words: dict[str, str] = {}  # what search looks through, made on the first search
        self._version, self._listed = -1, ""
        self._tally, self._longest = Content(), 0
        self._punch = 0  # that column's width; it shows only while a rack has an item

    def body(self) -> ComposeResult:
        yield self._rows
        yield self._detail

    def rack_in_view(self) -> str | None:
        current: str | None = self._rows.current
        return current

    def point_at(self, rack: str) -> None:
        self._start = rack
        self.search.clear()

    def update(self) -> None:
        stale = self._version != (version := self.project.version)
        if stale:
            self._load()
        if stale or self._listed != self.search.text:
            self._version, self._listed = version, self.search.text
            self._rows.empty = "No rack matches." if self._racks else _EMPTY
            self._rows.show_lazily(self._found(), self._cells)
        self._rows.select(self._start)
        self._start = ""
        wide = [Column("Type", 11), Column("Position")] if self.app.size.width >= _WIDE else []
        columns = [
            Column("Rack", self._longest),
            Column("State", 12),
            Column("Progress", 16),
            *([Column("Punch", self._punch)] if self._punch else []),
            Column("Next step"),
            *wide,
        ]
        if columns != self._rows.columns:
            self._rows.columns = columns
            self._rows.refresh()
        found = toned(f"{len(self._rows.values):,} found", "muted") if self.search.text else ""
        summary = found or self._tally
        self.heading = joined(counted(len(self._racks), "rack"), summary, by="    ")
        self._detail.display = bool(self._racks)
        self._detail.show(self._about(self._racks[self._rows.current]) if self._rows.values else "")

    def _load(self) -> None:
        self._racks, self._words = {rack.id: rack for rack in self.project.racks()}, {}
        self._longest = min(max((len(rack.name) for rack in self._racks.values()), default=0), 22) + 2
        self._longest = max(self._longest, 8)
        self._punch = max(
            (max(len(punch_mark(r.punch)), 5) for r in self._racks.values() if r.punch), default=0
        )
        counts = Counter(map(_state, self._racks.values()))
        order = ("fail", "warn", "live", "accent", "pass", "muted")
        states = sorted(counts, key=lambda state: (order.index(tone_of(state)), state))
        tally = joined(*(toned(f"{counts[state]:,} {state}", tone_of(state)) for state in states), by="   ")
        self._tally = tally.stylize("not bold")

    def _found(self) -> Iterable[str]:
        if not (words := self.search.words):
            return self._racks
        self._words = self._words or {
            r.id: fold(
                " ".join(
                    (r.name, r.type, r.wave, r.position, r.new_position, _state(r), r.next, r.next_title)
                )
            )
            for r in self._racks.values()
        }
        found = [rack for rack, text in self._words.items() if all(word in text for word in words)]
        wanted = " ".join(words)
        found.sort(key=lambda rack: not self._words[rack].startswith(wanted))  # names before the rest
        self._start = self._start or next(iter(found), "")
        return found

    def _cells(self, rack_id: str) -> list[Text]:
        rack = self._racks[rack_id]
        state = toned(_state(rack), tone_of(_state(rack)), bold=bool(rack.troubles))
        place = [toned(rack.type, "muted"), toned(_route(rack), "muted")]
        return [
            toned(rack.name, "strong"),
            state,
            _bar(rack),
            *([punch_mark(rack.punch)] if self._punch else []),
            rack.next_title or toned("Nothing left", "muted"),
            *place,
        ]

    def _about(self, rack: RackSummary) -> Content:
        hazards = (badge(hazard.upper(), "warn") for hazard in rack.hazards)
        facts = joined(rack.type, wave_name(rack.wave), _route(rack), by="   ")
        last = f"Last record: {rack.person}, {utc(datetime.fromisoformat(rack.time))}"
        troubles = sorted(rack.troubles.items(), key=lambda trouble: trouble[1] == "stale")
        blocker = rack.blocker or ", ".join(f"{step} {state}" for step, state in troubles)
        second = toned(blocker, "fail" if rack.state == "failed" else "warn") or toned(last, "muted")
        return joined(joined(toned(rack.name, "strong"), *hazards, toned(facts, "muted")), second, by="\n")

    def keys(self) -> Iterable[KeyBinding]:
        if self._rows.values:
            yield KeyBinding("enter", "Open", partial(self.app.open_rack, self._rows.current))
        yield from self._rows.keys()
        if self._racks:
            yield from self.search.keys()
        yield KeyBinding("i", "Import", self._import)
        yield KeyBinding("a", "Add rack", partial(add_rack, self.app))
        if self._racks:
            yield KeyBinding("b", "Board", self._board)

    def more_keys(self) -> Iterable[KeyBinding]:
        yield KeyBinding("p", "Programme", partial(self.app.open_rack, PROGRAMME))

    async def _import(self) -> None:
        from fieldkit.tui.screens.importing import import_plan

        await import_plan(self.app)

    def _board(self) -> None:
        from fieldkit.tui.screens.board import BoardPage

        self.app.show(BoardPage())


async def add_rack(app: Shell) -> None:
    """Ask for a new rack's details, and add it to the plan."""
    from fieldkit.actions.plans import editing
    from fieldkit.tui.planning import ask_figure
    from fieldkit.tui.widgets.form import Ask

    project_state = app.project.state
    procedures = sorted(editing.procedure_names(app.project), key=lambda name: name != DEFAULT_PROCEDURE)
    asks = [
        ask_figure("name"),
        Ask("type", "Rack type", choices=list(project_state.rack_types)),
        Ask("procedure", "Procedure", procedures[0], choices=procedures),
        *(
            ask_figure(name, optional=True)
            for name in ("position", "new_position", "operating_bar", "ceiling_bar")
        ),
    ]

    async def record(answers: dict[str, str]) -> None:
        # It reads every plan, for cables that already name the new rack.
        rack = await app.work(
            "Adding the rack", lambda _: editing.add_rack(app.project, answers["name"], answers)
        )
        app.pages[0].point_at(rack)

    text = "A liquid-cooled rack needs its maker's pressures. Once work begins, they take a supervisor."
    answers = await app.form("Add a rack", asks, text, "Add rack", submit=record)
    app.say(f"{answers['name']} is added.", "pass")


MENU = [
    MenuItem("Add a rack", add_rack, "Plan", "One rack, by hand."),
    MenuItem(
        "Programme",
        lambda app: app.open_rack(PROGRAMME),
        "Plan",
        "The whole move's gates, from assessment to the end.",
    ),
]
