"""Reporting a leak and opening the menu, from any screen."""

from fieldkit.actions.work import attempts
from fieldkit.common.errors import Refused
from fieldkit.common.registry import modules_in
from fieldkit.rules.engine.advice import MAKE_IT_SAFE
from fieldkit.rules.engine.history import PROGRAMME
from fieldkit.rules.model.step import ENERGISED
from fieldkit.tui.page import GROUPS, MenuItem
from fieldkit.tui.rack.page import rack_page
from fieldkit.tui.screens.menu import Menu
from fieldkit.tui.shell import Shell
from fieldkit.tui.text import badge, joined, toned
from fieldkit.tui.widgets.form import Ask

_LEAK = "Report a leak on "
# These lead their groups, so that a digit always means the same, and the plan's entries come in order of use.
_LEADING = (
    "Switch person", "Handover", "Board", "Requests", "Punch list", "Attach photos", "Find a lot or serial",
    "At the dock", "Read a transit sheet", "Import a plan", "Pre-flight check", "Add a rack",
    "Review and sign", "Instruments",
)  # fmt: skip


async def report_leak(app: Shell) -> None:
    """Ask where the leak is, and record it."""
    if app.page and str(app.page.heading).startswith(_LEAK):
        return
    page = rack_page(app)
    if page and page.rack != PROGRAMME:
        rack = page.rack
    elif racks := app.project.racks():
        choices = ((one.id, one.name, one.new_position or one.position) for one in racks)
        rack = await app.pick("Which rack is leaking?", choices, current=app.rack)
    else:
        raise Refused("The project has no racks yet. Add the rack first.")
    progress = app.project.progress(rack)
    name, live = progress.name, ENERGISED in progress.hazards
    text = (
        "Keep people and power away from the coolant first. This fails the pressure test, "
        "and everything that rests on it must be done again."
    )
    answers = await app.form(
        _LEAK + name,
        [Ask("where", "Where", optional=True)],
        joined(toned(MAKE_IT_SAFE if live else "", "fail", bold=True), text, by="\n"),
        verb="Report leak",
    )
    attempt = await app.act(attempts.report_leak, app.project, rack, answers["where"])
    if app.page is page or len(app.pages) == 1:
        app.open_rack(rack, attempt.step)
    first = toned("Make it safe now: it is ENERGISED." if live else "", "fail", bold=True)
    app.say(joined(first, badge("FAIL"), f"Leak recorded on {name}.", by=" "))


def entries(app: Shell) -> list[MenuItem]:
    """The menu's lines, from the `MENU` of each module in `screens`."""
    screens = modules_in("fieldkit.tui.screens")
    found: list[MenuItem] = [entry for module in screens for entry in getattr(module, "MENU", ())]
    with_rack = app.rack not in (None, PROGRAMME)
    order = {title: at for at, title in enumerate(_LEADING, -len(_LEADING))} | {"Quit": 1}
    return sorted(
        (e for e in found if with_rack or not e.rack),
        key=lambda entry: (GROUPS.index(entry.group), order.get(entry.title, 0)),
    )


async def menu(app: Shell) -> None:
    """Show the menu, and open what is chosen."""
    entry = await app.ask(Menu(entries(app)))
    app.launch(lambda: entry.open(app))
