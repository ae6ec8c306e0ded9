"""One rack's plan: its figures, cables and devices."""

from collections.abc import Iterable
from functools import partial

from textual.app import ComposeResult

from fieldkit.actions.plans import editing, edits
from fieldkit.rules.engine.history import DEFAULT_PROCEDURE, UNPLACED
from fieldkit.rules.model.bmc import BMC_FIELDS
from fieldkit.rules.model.own_fields import in_words
from fieldkit.rules.model.plan import Cable, RackPlan
from fieldkit.rules.model.plan_fields import FIGURES, Guard
from fieldkit.rules.model.schedule import SCHEDULE, value_of
from fieldkit.rules.plan_import.describe import text_of
from fieldkit.rules.records.ids import id_in
from fieldkit.tui.kit import Ask, Column, KeyBinding, Label, MenuItem, Page, Rows, Shell, Text, joined, toned
from fieldkit.tui.planning import (
    CABLE_TABLE,
    FIGURE_TITLES,
    ask_figure,
    cable_keys,
    show_cables,
    tab_keys,
    tab_strip,
)
from fieldkit.tui.widgets.search import Search

FIGURES_TAB, CABLES_TAB, DEVICES_TAB, OWN_TAB = "Figures", "Cables", "Devices", "Own fields"
_USUAL_TABS = (FIGURES_TAB, CABLES_TAB, DEVICES_TAB)
_DEVICE_FIELDS = {"name": "Device", "unit": "Unit", "role": "Role", "model": "Model", "serial": "Serial"}
_UNSET = {"procedure": DEFAULT_PROCEDURE}


class PlanPage(Page):
    """Shows and edits one rack's plan."""

    search: Search
    help = (
        "What the plan says about this rack. A grey figure comes from its type, and your own replaces it. "
        "A change reopens the steps that used the old value. "
        "Once work has begun, some changes need a supervisor. "
        "Own fields are the other columns of your files. An import changes them, and no step reads them."
    )
    DEFAULT_CSS = """PlanPage {
        Rows { margin-top: 1; }
        #detail { height: auto; min-height: 3; max-height: 8; border-top: solid $line; }
    }"""

    def __init__(self, rack: str, tab: str = FIGURES_TAB) -> None:
        super().__init__()
        self.rack, self.search = rack, Search()
        self._detail = Label(id="detail")
        self._tabs = {
            FIGURES_TAB: Rows([Column("Figure", 32), Column("Value"), Column("", 14)], "No figure matches."),
            CABLES_TAB: Rows(CABLE_TABLE, "No cables. Add one, or import a cable list from the menu."),
            DEVICES_TAB: Rows(
                [Column(title, 5 if name == "unit" else None) for name, title in _DEVICE_FIELDS.items()],
                "No devices. They are optional: they give the GPU nodes their host names.",
            ),
            OWN_TAB: Rows([Column("Of", 24), Column("Field", 20), Column("Value")], "No field matches."),
        }
        if rack == UNPLACED:
            del self._tabs[FIGURES_TAB]
            self._tabs[CABLES_TAB].empty = "Every cable has a rack."
            self._tabs[DEVICES_TAB].empty = "Every device has a rack."
        self._tab = tab if tab in self._tabs else CABLES_TAB

    @property
    def plan(self) -> RackPlan:
        return self.project.plan(self.rack)

    def _shown(self) -> list[str]:
        return [tab for tab in self._tabs if tab in (self._tab, *_USUAL_TABS) or self.plan.own_fields]

    def rack_in_view(self) -> str | None:
        return None if self.rack == UNPLACED else self.rack

    def body(self) -> ComposeResult:
        yield from (*self._tabs.values(), self._detail)

    def update(self) -> None:
        plan, finds, rows = self.plan, self.search.finds, self._tabs[self._tab]
        own = list(plan.every_field()) if self._tab == OWN_TAB else []
        counts = {CABLES_TAB: len(plan.cables), DEVICES_TAB: len(plan.devices)}
        strip = tab_strip({tab: counts.get(tab) for tab in self._shown()}, self._tab)
        self.heading = joined("Without a rack" if self.rack == UNPLACED else plan.name, strip)
        for one in self._tabs.values():
            one.display = one is rows
        if self._tab == CABLES_TAB:
            cables = plan.cables.values()
            show_cables(
                rows,
                plan,
                (c for c in cables if finds(c.label, c.kind, c.a, c.b, *plan.fields_of(c).values())),
            )
        elif self._tab == DEVICES_TAB:
            cells = (
                (key, [getattr(one, name) for name in _DEVICE_FIELDS]) for key, one in plan.devices.items()
            )
            rows.show(pair for pair in cells if finds(*pair[1]))
        elif self._tab == OWN_TAB:
            found = [at for at, one in enumerate(own) if finds(*one)]
            rows.show_lazily(
                found, lambda at: [joined(toned(own[at][0], "muted"), own[at][1], by=" "), *own[at][2:]]
            )
        else:
            rows.show(
                (name, _figure(plan, name)) for name, title in FIGURE_TITLES.items() if finds(name, title)
            )

        detail: Text = ""
        if self._tab == CABLES_TAB and (cable := plan.cables.get(rows.current)):
            detail = joined(_route(cable), in_words(plan.fields_of(cable)), by="\n")
        elif self._tab == DEVICES_TAB and (device := plan.devices.get(rows.current)):
            bmc = {title: value for name, title in BMC_FIELDS.items() if (value := getattr(device, name))}
            detail = in_words({**bmc, **plan.fields_of(device)})
        elif self._tab == OWN_TAB and rows.current is not None:
            detail = ": ".join(own[rows.current][2:])
        elif self._tab == FIGURES_TAB:
            detail = in_words(plan.fields_of())
        self._detail.display = bool(detail)
        self._detail.show(detail)

    def scanned(self, code: str) -> bool:
        if id_in(code) not in self.plan.cables:
            return False
        self._tab = CABLES_TAB
        self.search.clear()
        self.update()
        self._tabs[CABLES_TAB].select(id_in(code))
        return True

    def keys(self) -> Iterable[KeyBinding]:
        rows = self._tabs[self._tab]
        if self.search.typing:
            yield KeyBinding("enter", "Done", self.search.finish)
        elif self._tab == CABLES_TAB:
            yield from cable_keys(self.app, self.rack, rows)
        elif self._tab == DEVICES_TAB:
            yield KeyBinding("a", "Add", partial(self._edit_device, None))
            if rows.current:
                yield KeyBinding("e", "Edit", partial(self._edit_device, rows.current))
                yield KeyBinding("b", "BMC", partial(self._edit_device, rows.current, True))
                yield KeyBinding("x", "Remove", partial(self._remove_device, rows.current))
        elif self._tab == FIGURES_TAB and rows.current:
            yield KeyBinding("e", "Edit", partial(self._edit_figure, rows.current))
            yield KeyBinding("enter", "", partial(self._edit_figure, rows.current))
            if self.rack != UNPLACED and not self.project.history(self.rack).run.number:
                yield KeyBinding("x", "Remove rack", self._remove_rack)
        yield from tab_keys(self._shown(), self._tab, partial(setattr, self, "_tab"))
        yield from self.search.keys()
        yield from rows.keys()

    async def _edit_figure(self, name: str) -> None:
        project, plan = self.project, self.plan
        known = {
            "type": list(project.state.rack_types),
            "procedure": editing.procedure_names(project),
        }
        now = value_of(plan.fields_of(), name) if name in SCHEDULE else plan.own.get(name, "")
        ask = ask_figure(name, now, optional=name != "name", choices=known.get(name, ()))
        inherited = plan.text(name) if name not in plan.own else ""
        text = f"Its type gives {inherited}. Leave this empty to keep that." if inherited else ""
        save = partial(self.app.act, editing.set_figures, project, self.rack)
        await self.app.form(f"{ask.title} of {plan.name}", [ask], text, submit=save)

    async def _edit_device(self, key: str | None, bmc: bool = False) -> None:
        device = self.plan.devices.get(key or "")
        bmc = bmc or any(getattr(device, name, "") for name in BMC_FIELDS)
        asks = [
            Ask(
                name,
                title,
                getattr(device, name, ""),
                optional=name != "name",
                suggestions=["node"] if name == "role" else [],
            )
            for name, title in (_DEVICE_FIELDS | (BMC_FIELDS if bmc else {})).items()
        ]
        save = partial(self.app.act, editing.put_device, self.project, self.rack, key)
        await self.app.form(
            device.name if device else "A new device", asks, "A GPU server's role is node.", submit=save
        )

    async def _remove_device(self, key: str) -> None:
        await self.app.confirm(
            f"Remove {self.plan.devices[key].name}?", "Its cables stay in the plan.", "Remove"
        )
        await self.app.act(edits.edit, self.project, [edits.Edit(self.rack, devices={key: None})])

    async def _remove_rack(self) -> None:
        name = self.plan.name
        await self.app.confirm(
            f"Remove rack {name}?", "Its figures, cables and devices leave the plan.", "Remove"
        )
        await self.app.act(edits.remove_rack, self.project, self.rack)
        for page in [page for page in self.app.pages[1:] if page is self or page.rack_in_view() == self.rack]:
            page.close()
        self.app.say(f"Removed rack {name}.")


def _route(cable: Cable) -> Text:
    now = joined(f"{cable.a} ↔ {cable.b}", toned(cable.medium, "muted"))
    after = f"{cable.new_a or cable.a} ↔ {cable.new_b or cable.b}" if cable.new_a or cable.new_b else ""
    return joined(now, after and toned(f"After the move: {after}", "accent"), by="\n")


def _figure(plan: RackPlan, name: str) -> list[Text]:
    if name in SCHEDULE:
        return [SCHEDULE[name], value_of(plan.fields_of(), name), ""]
    figure = FIGURES[name]
    if rivals := plan.conflicts.get(name):
        return [
            figure.title,
            toned(" or ".join(text_of(v) or "none" for v in rivals), "fail"),
            toned("CONFLICT", "fail"),
        ]
    value = f"{plan.text(name)} {figure.unit or ''}" if name in plan.figures else _UNSET.get(name, "–")
    lock = "supervisor" if figure.guard is Guard.ALWAYS else ""
    return [figure.title, toned(value, "accent" if name in plan.own else "muted"), toned(lock, "muted")]


def _of_this_rack(app: Shell) -> None:
    assert app.rack
    app.show(PlanPage(app.rack))


MENU = [
    MenuItem("Edit this rack's plan", _of_this_rack, "Rack", "Figures, cables and devices", rack=True),
    MenuItem("Cables without a rack", lambda app: app.show(PlanPage(UNPLACED)), "Plan", "Give each its rack"),
]
