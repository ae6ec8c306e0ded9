"""What can be done from any screen."""

from typing import TYPE_CHECKING

from fieldkit.common.errors import Refused
from fieldkit.common.registry import modules_in
from fieldkit.rules.engine.history import PROGRAMME
from fieldkit.tui.framework.page import GROUPS, MenuItem
from fieldkit.tui.text import badge, joined, toned
from fieldkit.tui.theme import DARK, GLARE
from fieldkit.tui.widgets.form import Ask

if TYPE_CHECKING:
    from fieldkit.tui.app import FieldkitApp

_LEAK = "Report a leak on "


async def report_leak(app: "FieldkitApp") -> None:
    from fieldkit.actions.work import attempts
    from fieldkit.tui.screens.rack import rack_page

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
    name = app.project.progress(rack).name
    answers = await app.form(
        _LEAK + name,
        [Ask("where", "Where", optional=True)],
        "Keep people and power away from the coolant first. This fails the pressure test, "
        "and everything that rests on it must be done again.",
        verb="Report leak",
    )
    attempt = await app.act(attempts.report_leak, app.project, rack, answers["where"])
    if app.page is page or len(app.pages) == 1:
        app.open_rack(rack, attempt.step)
    live = "It is ENERGISED: make it safe now." if "energised" in app.project.progress(rack).hazards else ""
    app.say(joined(badge("FAIL"), f"Leak recorded on {name}.", toned(live, "fail", bold=True), by=" "))


def entries(app: "FieldkitApp") -> list[MenuItem]:
    screens = modules_in("fieldkit.tui.screens")
    found: list[MenuItem] = [entry for module in screens for entry in getattr(module, "MENU", ())]
    with_rack = app.rack not in (None, PROGRAMME)
    return sorted(
        (e for e in found if with_rack or not e.rack),
        key=lambda entry: (GROUPS.index(entry.group), entry.open is leave),
    )


async def menu(app: "FieldkitApp") -> None:
    from fieldkit.tui.dialogs.menu import Menu

    entry = await app.ask(Menu(entries(app)))
    app.launch(lambda: entry.open(app))


async def show_help(app: "FieldkitApp") -> None:
    from fieldkit.tui.dialogs.help import Help

    if app.page and not isinstance(app.page, Help):
        await app.ask(Help(app.page, [key for row in app.dispatch.keys() for key in row]))


def switch_glare(app: "FieldkitApp") -> None:
    glare = app.theme != GLARE.name
    app.theme = (GLARE if glare else DARK).name
    if app.is_open:
        from fieldkit.actions.project.preferences import set_preference

        set_preference(app.project, "glare", glare)


async def sync(app: "FieldkitApp") -> None:
    from fieldkit.tui.screens.sync import sync_now

    await sync_now(app)


async def leave(app: "FieldkitApp") -> None:
    risks = [service.at_risk(app) for service in app.services if hasattr(service, "at_risk")]
    if any(risks):
        await app.confirm("Quit now?", "\n\n".join(filter(None, risks)), verb="Quit")
    app.exit()
