"""The questions and the cable table that the plan's pages and panels share."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

from fieldkit.actions.plans import editing
from fieldkit.rules.engine.history import UNPLACED
from fieldkit.rules.model.plan import GUARDED_CABLE_FIELDS, Cable, CableKind, End, RackPlan
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.model.schedule import CREW, SCHEDULE, clean
from fieldkit.rules.plan_import.cabling import NUMBERS
from fieldkit.rules.plan_import.columns import CABLE_COLUMNS, cells_of, value_of
from fieldkit.rules.plan_import.describe import text_of
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.topology import without_length
from fieldkit.tui.kit import Ask, Column, KeyBinding, Rows, Shell, Text, Tone, joined, toned

CABLE_TABLE = (
    Column("Label", 14),
    Column("Kind", 7),
    Column("Here"),
    Column("Far end"),
    Column("Metres", 9, True),
)
_ORDER = (CableKind.POWER, CableKind.COOLANT, CableKind.FIBRE, CableKind.COPPER)
_FIRST_ASKED = (
    "label",
    "from_device",
    "from_port",
    "to_rack",
    "to_device",
    "to_port",
    "length_m",
    "new_length_m",
)
_HINTS = {
    "unused": "Such as 5-8.",
    "wavelengths_nm": "In nm, such as 850 1300.",
    "polarity": "A, B or C. A loss tester's result is checked against it.",
    "medium": "Such as OM4 MPO-12.",
}
# What can be edited of a rack, by name. Planned dates and the crew come after the wave.
_TITLES = [(name, figure.title) for name, figure in FIGURES.items()]
_AFTER_WAVE = list(FIGURES).index("wave") + 1
FIGURE_TITLES = dict((*_TITLES[:_AFTER_WAVE], *SCHEDULE.items(), *_TITLES[_AFTER_WAVE:]))


def ask_figure(name: str, value: str = "", *, optional: bool = False, choices: Sequence[str] = ()) -> Ask:
    """The question for one field of a rack's plan."""
    if name in SCHEDULE:
        hint = "" if name == CREW else "Such as 2027-03-14."
        return Ask(name, SCHEDULE[name], value, optional=optional, hint=hint, check=partial(clean, name))
    figure = FIGURES[name]
    return Ask(
        name, figure.title, value, figure.unit or "", choices or figure.choices, optional, check=figure.clean
    )


def show_cables(rows: Rows, plan: RackPlan, cables: Iterable[Cable]) -> None:
    """Fill a table with these cables of a plan."""
    lacking = {name: {c.id for c in without_length(plan, name)} for name in ("length_m", "new_length_m")}

    labelled = any(cable.label for cable in plan.cables.values())

    def cells(key: str) -> list[Text]:
        cable, here = plan.cables[key], fold(plan.name)
        near, far = (
            (cable.b, cable.a) if fold(cable.b.rack) == here != fold(cable.a.rack) else (cable.a, cable.b)
        )
        lengths = ["?" if key in keys else text_of(getattr(cable, name)) for name, keys in lacking.items()]
        length = "→".join(dict.fromkeys(filter(None, lengths)))
        tone: Tone = "warn" if "?" in length else "plain"
        rest: list[Text] = [
            toned(cable.kind, "muted"),
            _end(near, here),
            _end(far, here),
            toned(length, tone),
        ]
        return [cable.label, *rest] if labelled else rest

    rows.columns = CABLE_TABLE if labelled else CABLE_TABLE[1:]
    rows.show_lazily([cable.id for cable in sorted(cables, key=lambda one: _ORDER.index(one.kind))], cells)


def _end(end: End, here: str) -> str:
    return str(End("", end.unit, end.device, end.port) if fold(end.rack) == here else end) or end.rack


def cable_keys(app: Shell, rack: str, rows: Rows) -> Iterator[KeyBinding]:
    """The keys that add, edit and remove cables."""
    if rack != UNPLACED:
        yield KeyBinding("a", "Add", partial(_add, app, rack, rows))
    if rows.current:
        yield KeyBinding("e", "Edit", partial(_edit, app, rack, rows.current))
        yield KeyBinding("x", "Remove", partial(_remove, app, rack, rows.current))


def _ask_cell(name: str, value: str = "") -> Ask:
    kinds = tuple(kind.value for kind in CableKind) if name == "kind" else ()
    unit = NUMBERS[name][0] if name in NUMBERS else ""
    hint = (
        "Only where the move changes it." if name.startswith(("new_from", "new_to")) else _HINTS.get(name, "")
    )
    return Ask(
        name, CABLE_COLUMNS[name], value, unit, kinds, not kinds, hint=hint, check=partial(value_of, name)
    )


async def _add(app: Shell, rack: str, rows: Rows) -> None:
    added = []

    async def save(cells: dict[str, str]) -> None:
        added.append(await app.act(editing.add_cable, app.project, rack, cells))

    asks = map(_ask_cell, ("kind", *_FIRST_ASKED))
    await app.form(f"A new cable of {app.project.plan(rack).name}", asks, verb="Add", submit=save)
    plan = app.project.plan(rack)
    show_cables(rows, plan, plan.cables.values())
    rows.select(added[0])
    app.say(f"Added {plan.item_name(added[0])}. Edit it to give the rest.", "pass")


async def _edit(app: Shell, rack: str, key: str) -> None:
    cable = app.project.plan(rack).cables[key]
    was = cells_of(cable)

    async def save(cells: dict[str, str]) -> None:
        changed = {name: text for name, text in cells.items() if text != was[name]}
        await app.act(editing.change_cable, app.project, rack, key, changed)

    optical = () if cable.kind is CableKind.FIBRE else set(GUARDED_CABLE_FIELDS) - {"kind"}
    names = dict.fromkeys(("length_m", "new_length_m", *was))
    await app.form(
        cable.name, [_ask_cell(name, was[name]) for name in names if name not in optical], submit=save
    )
    progress = app.project.progress(rack)
    relabel = any(key in progress.to_relabel(one.step) for one in progress.steps.values() if one.frozen)
    app.say(f"Saved {cable.name}." + " To relabel it: o on the rack, Relabel cables." * relabel, "pass")


async def _remove(app: Shell, rack: str, key: str) -> None:
    name = app.project.plan(rack).item_name(key)
    await app.confirm(f"Remove {name}?", "It leaves the plan of each rack that it touches.", "Remove")
    await app.act(editing.remove_cable, app.project, rack, key)
    app.say(f"Removed {name}.")


def tab_strip(counts: Mapping[str, int | None], current: str) -> Text:
    """A row of tabs, each with its count."""

    def tab(name: str, count: int | None) -> Text:
        text = toned(f" {name} " if count is None else f" {name} {count:,} ")
        return text.stylize("bold $background on $accent" if name == current else "not bold $muted")

    return joined(*(tab(name, count) for name, count in counts.items()), by=" ")


def tab_keys(tabs: Sequence[str], current: str, choose: Callable[[str], object]) -> Iterator[KeyBinding]:
    """The keys that switch between tabs."""
    at = tabs.index(current)
    following = tabs[(at + 1) % len(tabs)]
    yield KeyBinding("right", following, partial(choose, following))
    yield KeyBinding("tab", "", partial(choose, following))
    yield KeyBinding("left", "", partial(choose, tabs[at - 1]))
