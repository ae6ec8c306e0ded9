"""Where a scan goes. The page on show has the first claim, except on a rack's label."""

from inspect import isawaitable

from fieldkit.actions.project.mistyped import layout_fault
from fieldkit.actions.project.preferences import preference
from fieldkit.actions.project.project import Project
from fieldkit.actions.steps.shared.cable_scans import port_called
from fieldkit.actions.work import dock
from fieldkit.common.errors import BadInput, FieldkitError, NotSaved
from fieldkit.rules.engine.history import PROGRAMME, UNPLACED
from fieldkit.rules.model.own_fields import in_words
from fieldkit.rules.records import requests, transit_sheet
from fieldkit.rules.records.barcodes import looks_garbled
from fieldkit.rules.records.ids import CABLE, PORT, PREFIX, RACK, SIGNOFF, id_in
from fieldkit.tui.dialogs.base import AlarmDialog, Dialog, Message
from fieldkit.tui.dialogs.code import CodeDialog
from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.rack.page import rack_page
from fieldkit.tui.screens import transit
from fieldkit.tui.shell import Shell
from fieldkit.tui.step_text import mark, state_words
from fieldkit.tui.text import Text, fitted, joined, tone_of, toned

_OWN_SHOWN = 200  # characters of own fields, so that the steps stay in view. The plan has the rest


class CableCard(Message):
    """A scanned cable's ends and steps. The next scan replaces it."""


class WrongLayout(Message):
    """Names the keyboard layout that changed a scan. The next scan replaces it."""


def mistyped(app: Shell, code: str) -> str:
    """The cause and the cure, if this is one of the project's labels in a wrong keyboard layout."""
    return layout_fault(app.project, code, [app.rack] if app.rack else []) if app.is_open else ""


async def refuse_in_field(app: Shell, text: str, why: str) -> None:
    """Say why a maker's barcode was taken out of a text field."""
    app.bell()
    way_on = "Close this first. You can also type what is printed beside the barcode."
    await app.tell("That scan did not count", f"It arrived as {text}\n\n{why}\n\n{way_on}", "warn")


async def take_scan(app: Shell, code: str) -> None:
    """Act on a scan. A refusal goes on the notice line, since a dialog would swallow the next scans."""
    if app.page and app.page.tests_scanner and await _offer(app, code):
        return None
    if (
        app.is_open
        and requests.is_code(code)
        and not mistyped(app, code)
        and (not isinstance(app.page, Dialog) or isinstance(app.page, CodeDialog))
    ):
        from fieldkit.tui.screens.requests import take_code

        return await take_code(app, *code.split())  # its refusals are too long for the notice line
    try:
        await _route(app, code)
    except NotSaved:
        raise
    except FieldkitError as error:
        app.bell()
        app.say(str(error), "fail")


async def _route(app: Shell, code: str) -> None:
    if not app.is_open:
        raise BadInput("Open a project before you scan.")
    if isinstance(app.page, AlarmDialog):
        raise BadInput("That scan did not count. Read this, then press Space.")
    if isinstance(app.page, CableCard | WrongLayout):
        app.page.give(None)
    if fault := mistyped(app, code):
        app.bell()
        return await app.ask(WrongLayout("That scan did not count", fault, "warn"))
    if transit_sheet.is_code(code):
        return await _transit_sheet(app, code)
    permanent = id_in(code) or ""
    if rack := _rack_of(app.project, code):
        return await _at_rack(app, rack, code)
    if permanent.startswith(RACK):
        return await _unknown_rack(app, code)
    assert app.page
    taken = app.page.scanned(code)
    if await taken if isawaitable(taken) else taken:
        return None
    if isinstance(app.page, Dialog):
        raise BadInput("That scan did not count. Finish or cancel this first.")
    if permanent.startswith(SIGNOFF):
        from fieldkit.tui.screens.signoff import look_up

        return await look_up(app, permanent)
    if permanent.startswith(PORT) and (port := port_called(app.project, app.rack, code)):
        return app.say(
            f"{port.takes} Pairs are checked at the step that plugs it in.",
            "plain" if port.cables else "warn",
        )
    if permanent.startswith(CABLE):
        return await _show_cable(app, permanent)
    if app.rack and len(named := app.project.plan(app.rack).items_called(code)) == 1:
        return await _show_cable(app, named[0])
    if why := looks_garbled(code):
        app.bell()
        text = f"It arrived as {code}, which is not the label of a rack or a cable here.\n\n{why}"
        return await app.ask(WrongLayout("That scan did not count", text, "warn"))
    if code.startswith(PREFIX):
        raise BadInput(f"{code[:30]} is not a whole code. Scan it again.")
    raise BadInput(f"{code[:40]} is not the label of a rack or a cable here.")


def _rack_of(project: Project, code: str) -> str | None:
    """The rack that our label, or a site's own barcode of its name, stands for."""
    if (permanent := id_in(code)) is not None:
        return permanent if permanent.startswith(RACK) and project.summary(permanent) else None
    try:
        return rack if (rack := project.rack(code)) != PROGRAMME else None
    except BadInput:
        return None


async def _at_rack(app: Shell, rack: str, code: str) -> None:
    page, name = rack_page(app), app.project.progress(rack).name
    if page and page.rack not in (rack, PROGRAMME):
        switch = KeyBinding("o", f"Open {name[:30]}", lambda: app.open_rack(rack))
        return await _wrong_rack(app, name, [switch])
    if isinstance(app.page, Dialog):
        if await _offer(app, code):
            return None
        raise BadInput(f"That is {name}. Finish or cancel this first.")
    at_dock = preference(app.project, "dock") and transit.awaits_dispatch(app.project.progress(rack))
    if at_dock and await transit.arrive(app, rack):
        return None
    app.open_rack(rack)
    await app.settled()
    page = rack_page(app)
    if not (page and page.panel and page.panel.takes_rack_label and await _offer(app, code)):
        app.say(f"This is {name}.", "pass")
    return None


async def _transit_sheet(app: Shell, code: str) -> None:
    asked = app.page if isinstance(app.page, transit.ArrivedDialog) else None
    if isinstance(app.page, Dialog) and not asked:
        raise BadInput("That is a transit sheet. Finish or cancel this first.")
    try:
        sheet, page = dock.checked(app.project, code, asked.rack if asked else None), rack_page(app)
        if asked:
            asked.close()
        elif page and page.rack not in (sheet.rack, PROGRAMME):
            switch = KeyBinding("o", f"Open {sheet.name[:30]}", lambda: transit.take_sheet(app, code))
            return await _wrong_rack(app, f"the transit sheet of {sheet.name}", [switch])
    except FieldkitError as error:  # too long, and too serious, for the notice line
        app.bell()
        return await app.tell("That transit sheet does not count", str(error), "fail")
    return await transit.take_sheet(app, code)


async def _offer(app: Shell, code: str) -> bool:
    taken = app.page.scanned(code) if app.page else False
    return await taken if isawaitable(taken) else taken


async def _unknown_rack(app: Shell, code: str) -> None:
    page = rack_page(app)
    if page is None or page.rack == PROGRAMME:
        raise BadInput(f"{code} is a rack that this laptop does not know. Sync, or check the project.")
    await _wrong_rack(app, f"an unknown rack ({code})", [])


async def _wrong_rack(app: Shell, scanned: str, keys: list[KeyBinding]) -> None:
    page = rack_page(app)
    assert page
    page.halt()
    text = joined(
        joined(toned("You scanned", "muted"), toned(scanned, "fail", bold=True)),
        joined(toned("The screen is on", "muted"), toned(page.progress.name, "strong")),
        " ",
        "Touch nothing until you know which rack you are at.",
        by="\n",
    )
    await app.alarm("Wrong rack", text, keys)


async def _show_cable(app: Shell, item: str) -> None:
    project, page = app.project, rack_page(app)
    racks = project.racks_with(item)
    if not racks:
        raise BadInput(f"{item} is a cable that this laptop does not know. Sync, or check the project.")
    rack = app.rack if app.rack in racks else racks[0]
    assert rack
    if page is None and rack != UNPLACED and len(app.pages) == 1:
        app.open_rack(rack)
    progress = project.progress(rack)
    cable = progress.plan.cables[item]
    facts: dict[str, Text] = {
        "Rack": ", ".join(project.plan(one).name for one in racks if one != UNPLACED) or "none yet",
        "Kind": joined(cable.kind, cable.medium, f"{cable.length_m} m" if cable.length_m else ""),
        "From": joined(str(cable.a), str(cable.new_a or ""), by="  →  "),
        "To": joined(str(cable.b), str(cable.new_b or ""), by="  →  "),
    }
    lines = [joined(fitted(toned(title, "muted"), 5), value) for title, value in facts.items()]
    if own := in_words(progress.plan.fields_of(cable)):
        lines.append(toned(own if len(own) <= _OWN_SHOWN else f"{own[:_OWN_SHOWN]}…"))
    cells = [(step.step, step.cells[item].word) for step in progress.steps.values() if item in step.cells]
    if cells:
        lines.append(toned(" "))
    lines += [
        joined(mark(state), fitted(step.title, 44), toned(state_words(state), tone_of(state)), by=" ")
        for step, state in cells
    ]
    foreign = page is not None and page.rack not in (*racks, PROGRAMME)
    title = f"{cable.name} is NOT a cable of {page.progress.name}" if page and foreign else cable.name
    await app.ask(CableCard(title, joined(*lines, by="\n"), "warn" if foreign else "plain"))
