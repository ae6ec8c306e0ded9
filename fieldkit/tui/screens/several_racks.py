"""Menu entries for a wave or several racks: setting a figure, and the cable list for a tester."""

import re
from functools import partial

from fieldkit.actions.plans import editing
from fieldkit.common.errors import BadInput
from fieldkit.common.text import counted, some, wave_name
from fieldkit.files import safe_name
from fieldkit.rules.records.ids import fold
from fieldkit.tui.kit import Ask, MenuItem, Shell
from fieldkit.tui.planning import FIGURE_TITLES, ask_figure


async def choose_racks(app: Shell, title: str) -> tuple[str, list[str]]:
    """Ask for a rack, a wave, all racks or a typed list. Returns a name for the choice, and the racks."""
    racks = app.project.racks()
    if not racks:
        raise BadInput("The project has no racks. Import a plan first.")
    groups = [(f"Rack {rack.name}", [rack.id]) for rack in racks if rack.id == app.rack]
    for wave in {fold(rack.wave): rack.wave for rack in racks if rack.wave}.values():
        groups.append((wave_name(wave, "Wave"), editing.racks_chosen(app.project, (), wave)))
    groups.append(("All racks", [rack.id for rack in racks]))
    choices = [((name, ids), name, counted(len(ids), "rack")) for name, ids in groups]
    name, chosen = await app.pick(title, [*choices, (("Racks", []), "Other racks", "Type their names")])

    def find(answers: dict[str, str]) -> None:
        known = {fold(rack.name) for rack in racks}
        parts = (part.strip() for part in re.split("[,;]", answers["racks"]))
        names = [one for part in parts for one in ([part] if fold(part) in known else part.split())]
        chosen[:] = editing.racks_chosen(app.project, names or [answers["racks"]], None)

    if not chosen:
        ask = Ask("racks", "Racks", hint="Such as A01, A02, A07.")
        await app.form(title, [ask], verb="Choose", confirms=False, submit=find)
    return name, chosen


async def set_figure(app: Shell) -> None:
    """Give one figure the same value on several racks, or on none of them if one refuses."""
    project = app.project
    _, racks = await choose_racks(app, "Set a figure of which racks?")
    name = await app.pick(
        "Which figure?", [(key, title) for key, title in FIGURE_TITLES.items() if key != "name"]
    )
    known = {"type": list(project.state.rack_types), "procedure": editing.procedure_names(project)}
    ask = ask_figure(name, optional=True, choices=known.get(name, ()))
    names = some((rack.name for rack in project.racks() if rack.id in racks), 8)
    await app.form(
        f"{ask.title} of {counted(len(racks), 'rack')}",
        [ask],
        f"{names}. An empty value removes theirs. A change reopens the steps that used the old value.",
        submit=partial(app.act, editing.set_figures_of, project, racks),
    )
    app.say(f"Saved {name} of {counted(len(racks), 'rack')}.", "pass")


async def export_cable_list(app: Shell) -> None:
    """Write the trunks of a rack or a wave as CSV, for a fibre tester to load."""
    from fieldkit.actions.outputs.cable_list import write_cable_list

    name, racks = await choose_racks(app, "Export the cable list of which racks?")
    whens = [(False, "After the move", "New ends and lengths"), (True, "Before the move", "For the baseline")]
    before = await app.pick("For testing when?", whens)
    out = await app.pick_path("Save the cable list", (".csv",), save_as=f"{safe_name(name)}-cables.csv")
    write = partial(write_cable_list, app.project, racks, out, before_move=before, force=True)
    app.say(f"Saved {counted(await app.work('Listing the trunks', write), 'trunk')}: {out}", "pass")


MENU = [
    MenuItem("Set a figure of several racks", set_figure, "Plan", "A wave, or the racks that you name"),
    MenuItem(
        "Export the cable list", export_cable_list, "Plan", "Trunk IDs as CSV, for a fibre tester to load"
    ),
]
