"""The transit sheet at the source, and the way to `receive` at the dock."""

from collections.abc import Iterator
from functools import partial

from fieldkit.actions.project.preferences import preference, set_preference
from fieldkit.actions.work import dock, runs
from fieldkit.files import safe_name
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import StepProgress
from fieldkit.rules.engine.transit import doubt
from fieldkit.tui.dialogs.base import Confirm
from fieldkit.tui.kit import Ask, KeyBinding, MenuItem, Shell, Text, joined, toned


class ArrivedDialog(Confirm):
    """Asks whether a rack has arrived. A scan of its transit sheet answers too."""

    declined = False

    def __init__(self, rack: str, title: Text, text: Text) -> None:
        super().__init__(title, text, "Receive it with no sheet")
        self.rack = rack

    def keys(self) -> list[KeyBinding]:
        keys = list(super().keys())
        return [KeyBinding("n", "Not yet", self._decline) if key.key == "n" else key for key in keys]

    def _decline(self) -> None:
        self.declined = True
        self.give(None)


def awaits_dispatch(progress: RackProgress) -> bool:
    return (
        bool(progress.procedure.source and progress.procedure.with_role("receive"))
        and not progress.dispatched
    )


def only_scanned(progress: RackProgress) -> bool:
    """Whether nothing says where the rack is: it has no record but of its label."""
    worked = (step for step in progress.history.attempt_sets if not progress[step].step.identifies)
    return awaits_dispatch(progress) and not any(worked)


def keys(app: Shell, progress: RackProgress, focus: StepProgress) -> Iterator[KeyBinding]:
    """The rack page's keys for a rack that is leaving or arriving."""
    rack, role = progress.rack, focus.step.role
    left = progress.history.attempts_for("dispatch").current
    if (role == "receive" or (focus is progress.next and not focus.step.each)) and only_scanned(progress):
        yield KeyBinding("d", "At the dock", partial(arrive, app, rack))
    elif role in ("dispatch", "receive") and left and progress.dispatched:
        yield KeyBinding("t", "Transit sheet", partial(print_sheet, app, rack))


def _open_receive(app: Shell, rack: str) -> None:
    progress = app.project.progress(rack)
    step = progress.procedure.with_role("receive")
    app.open_rack(rack, step.id if step and not progress[step.id].done else None)


async def arrive(app: Shell, rack: str) -> bool:
    """Ask, and then begin at receive with no sheet. False if the rack is still at the source."""
    progress = app.project.progress(rack)
    alone = runs.needs_no_supervisor(progress)
    text = joined(
        f"This laptop has no record that it left {progress.plan.place() or 'the source'}.",
        toned("Scan its transit sheet now, if it has one.", "live", bold=True),
        "Without a sheet, its source steps are closed as not recorded, and there is no seal to check. "
        "The sign-off says so, unless the source's records arrive."
        + ("" if alone else " Work on it has begun, so this needs a supervisor."),
        by="\n\n",
    )
    title = f"Has {progress.name} arrived at {progress.plan.text('new_site') or 'its destination'}?"
    await app.ask(dialog := ArrivedDialog(rack, title, text))
    if dialog.declined:
        set_preference(app.project, "dock", False)
        return False
    reason = "It arrived before its records"
    await app.act(runs.begin_run, app.project, rack, at_receive=True, reason=reason)
    set_preference(app.project, "dock", True)
    _open_receive(app, rack)
    app.say(f"{progress.name} begins at receive, with no source records.", "warn")
    return True


async def take_sheet(app: Shell, code: str) -> None:
    """Read a transit sheet, and go to its rack's `receive`."""
    sheet = dock.checked(app.project, code)
    progress = app.project.progress(sheet.rack)
    if (why := doubt(progress.history, sheet)) and not progress.dispatched:
        text = f"It was {why}. Going on closes the source steps as not recorded, until their records arrive."
        await app.confirm(f"The sheet of {progress.name} is not proved", text, "It has arrived")
    arrival = await app.act(dock.read_sheet, app.project, code)
    if arrival.began:
        set_preference(app.project, "dock", True)
    _open_receive(app, sheet.rack)
    app.say(f"Transit sheet of {progress.name}: dispatched {sheet.time} UTC.", "warn" if why else "pass")
    # The question above has said that it is not proved.
    if warnings := [one for one in arrival.warnings if progress.dispatched or "not proved" not in one]:
        await app.tell(f"Transit sheet of {progress.name}", "\n\n".join(warnings), "warn")


async def print_sheet(app: Shell, rack: str | None = None) -> None:
    """Print a rack's transit sheet, or save it if no printer is chosen."""
    from fieldkit.actions.outputs import transit_sheet

    rack, project = rack or app.rack, app.project
    assert rack
    sheet = dock.sheet_of(project.progress(rack))
    if printer := preference(project, "transit.printer"):
        made = await app.work("Printing", lambda _: transit_sheet.send(project, rack, printer))
        return await app.announce(f"The transit sheet of {sheet.name} is queued on {printer}.", made.warnings)
    name = f"transit-{safe_name(sheet.name)}.pdf"
    out = await app.pick_path("Save the transit sheet", suffixes=(".pdf",), save_as=name)
    made = await app.work("Drawing the sheet", lambda _: transit_sheet.save(project, rack, out, force=True))
    return await app.announce(f"Saved {out.name}. Print it, and fix it to the crate.", made.warnings)


def dispatched(app: Shell, rack: str) -> str:
    """Print the sheet of a rack that has just left, if a printer is chosen. Returns what to do next."""
    if preference(app.project, "transit.printer"):
        app.launch(partial(print_sheet, app, rack))
        return "Now sync (F5): the dock needs these records."
    return "Now sync (F5). t prints its transit sheet."


async def _choose_printer(app: Shell) -> None:
    from fieldkit.writers.labels import queues

    known = await app.work("Looking for printers", lambda _: queues.queue_names())
    now = preference(app.project, "transit.printer") or ""
    ask = Ask("printer", "Queue", now, optional=True, suggestions=known)
    text = "An office printer. Each dispatch then prints its sheet by itself. Leave it empty to save files."
    answers = await app.form("Printer for transit sheets", [ask], text)
    set_preference(app.project, "transit.printer", answers["printer"])


async def _read_file(app: Shell) -> None:
    kinds = (".pdf", ".jpg", ".jpeg", ".png", ".webp", ".txt")
    path = await app.pick_path("A transit sheet: its PDF, a photo or its code", kinds)
    await take_sheet(app, await app.work("Reading the sheet", lambda _: dock.code_in(str(path))))


def _toggle_dock(app: Shell) -> None:
    set_preference(app.project, "dock", now := not preference(app.project, "dock"))
    app.say(
        "Scanning a rack now leads to receive." if now else "Scanning a rack opens its next step.", "pass"
    )


MENU = [
    MenuItem("Transit sheet", print_sheet, "Dock", "For the crate of a dispatched rack", rack=True),
    MenuItem("Read a transit sheet", _read_file, "Dock", "From a PDF or a photo, with no scanner"),
    MenuItem("Transit sheet printer", _choose_printer, "Dock", "Print at each dispatch"),
    MenuItem("At the dock", _toggle_dock, "Dock", "On or off: a rack's label leads to receive"),
]
