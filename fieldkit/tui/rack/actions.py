"""What else can be recorded about a rack, besides doing its steps."""

from collections.abc import Awaitable, Callable
from functools import partial

from fieldkit.actions.plans import editing
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.work import attempts, corrections, runs
from fieldkit.common.errors import Refused
from fieldkit.rules.engine.end_faces import takes_microscope
from fieldkit.rules.engine.history import PROGRAMME
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State
from fieldkit.tui.planning import ask_figure
from fieldkit.tui.rack import replacing
from fieldkit.tui.shell import Shell
from fieldkit.tui.step_text import state_words
from fieldkit.tui.text import badge, counted, joined
from fieldkit.tui.widgets.form import Ask

PHOTOS = (".jpg", ".jpeg", ".png", ".heic", ".webp", ".pdf", ".txt", ".csv", ".log")
_REASON = Ask("reason", "Reason")


async def others(app: Shell, rack: str, step_id: str) -> None:
    """Offer the actions behind the `o` key."""
    progress = app.project.progress(rack)
    step, moves = progress[step_id], rack != PROGRAMME
    waivable = not (step.done or step.frozen or step.step.safety or step.step.is_signature)
    # The first five are on every step of a rack, so their digits can be learnt.
    offers: list[tuple[Callable[..., Awaitable[None]], str, str, object]] = [
        (add_note, "Add a note", "Kept with this step", True),
        (add_photo, "Attach a photo or file", "Kept with this step", True),
        (note_deviation, "Note a deviation", "Something was done out of order", True),
        (add_photos, "Attach several photos", "Or a phone's folder, sorted by label", moves),
        (replacing.replace_part, "Replace a part", "A cable, hose, node or switch tray", moves),
        (
            replacing.relabel,
            "Relabel cables",
            "Replaced or re-patched since dispatch",
            replacing.to_relabel(progress),
        ),
        (
            add_microscope,
            "Add microscope files",
            "Pictures and reports, with their verdicts",
            takes_microscope(step.step) and step.cells,
        ),
        (waive, "Waive this step", "Supervisor", waivable and step.cells),
        (
            declare_none,
            f"Declare no {step.step.each}s",
            "Supervisor",
            step.step.each and not (step.cells or step.done),
        ),
        (begin_at_receive, "Begin at receive", "The source's records are not here", _can_skip(progress)),
        (
            new_run,
            "Begin a new run",
            "Supervisor: roll back, or move again",
            moves and progress.run.number,
        ),
    ]
    action = await app.pick(
        f"{progress.name}: {step.step.title}", (offer[:3] for offer in offers if offer[3])
    )
    await action(app, rack, step_id)


async def add_microscope(app: Shell, rack: str, step_id: str) -> None:
    """Import a microscope's files, even at a step that has passed."""
    from fieldkit.tui.steps.shared.microscope import import_microscope

    await import_microscope(app, rack, app.project.progress(rack)[step_id].step)


def _can_skip(progress: RackProgress) -> bool:
    return bool(progress.procedure.source) and not progress.dispatched


async def report_fail(app: Shell, rack: str, step_id: str, item: str | None = None) -> None:
    """Ask what is wrong, and record a fail."""
    progress = app.project.progress(rack)
    step = progress[step_id]
    if not step.cells:
        raise Refused(" ".join(progress.obstacles(step_id)))
    if step.step.each:
        choices = ((key, progress.plan.item_name(key), state_words(c.word)) for key, c in step.cells.items())
        item = await app.pick(f"Which {step.step.each} fails?", choices, current=item)

    def record(answers: dict[str, str]) -> None:
        attempts.fail(app.project, rack, step_id, answers["reason"], item=item)

    what = joined(step.step.title, progress.plan.item_name(item), by=": ")
    warning = "This step is safety-critical: only a retest can clear a fail." if step.step.safety else ""
    await app.form(
        joined("Report a fail.", what, by=" "),
        [Ask("reason", "What is wrong")],
        warning,
        "Record fail",
        submit=record,
    )
    app.say(joined(badge("FAIL"), what, by=" "))


async def add_note(app: Shell, rack: str, step_id: str) -> None:
    """Ask for a note on a step, and record it."""

    def record(answers: dict[str, str]) -> None:
        corrections.note(app.project, rack, answers["text"], step_id=step_id)

    await app.form("Add a note", [Ask("text", "Note")], submit=record)
    app.say("The note is saved.", "pass")


async def add_photo(app: Shell, rack: str, step_id: str) -> None:
    """Ask for a photo or file, and attach it to a step."""
    file = Attachment.read(await app.pick_path("Attach a photo or file", PHOTOS))

    def record(answers: dict[str, str]) -> None:
        corrections.note(app.project, rack, answers["text"], step_id=step_id, files=[file])

    await app.form(
        f"Attach {file.name}", [Ask("text", "What it shows", optional=True)], verb="Attach", submit=record
    )
    app.say(f"{file.name} is attached.", "pass")


async def add_photos(app: Shell, rack: str, step_id: str, item: str | None = None) -> None:
    """Ask for photos, and attach those of this rack to a step."""
    from fieldkit.actions.work.photo_import import Target
    from fieldkit.tui.screens.photos import attach_photos

    each = app.project.progress(rack)[step_id].step.each
    await attach_photos(app, Target(rack, (item,) if item and each else (), step_id))


async def note_deviation(app: Shell, rack: str, step_id: str) -> None:
    """Record that something was done out of order."""

    def record(answers: dict[str, str]) -> None:
        corrections.note(app.project, rack, answers["text"], step_id=step_id, deviation=True)

    text = "It goes before the supervisor and into the sign-off. It passes no step."
    await app.form("Note a deviation", [Ask("text", "What happened")], text, submit=record)
    app.say("The deviation is noted.", "warn")


async def waive(app: Shell, rack: str, step_id: str) -> None:
    """Ask for a reason, and waive a step or some of its items."""
    progress = app.project.progress(rack)
    step, item = progress[step_id], None
    left = [key for key, cell in step.cells.items() if key and cell.state is not State.PASSED]
    if len(left) > 1:
        each = [(key, progress.plan.item_name(key), state_words(step.cells[key].state)) for key in left]
        item = await app.pick(
            "Waive which?", [*each, (None, f"All {counted(len(left), step.step.each)} left", "")]
        )

    async def record(answers: dict[str, str]) -> None:
        await app.act(corrections.waive, app.project, rack, step_id, answers["reason"], item=item)

    text = "The work can then go on. The sign-off shows the waiver, its reason and who gave it."
    await app.supervised_form(f"Waive: {step.step.title}", [_REASON], text, "Waive", submit=record)


async def decide(app: Shell, rack: str, step_id: str) -> None:
    """Let a supervisor waive or void a fail that no retest can change."""
    step = app.project.progress(rack)[step_id]
    offers = [
        (waive, "Go on despite it", "Waive the step, after an inspection"),
        (_void_slip, "It was recorded in error", "Void the fail, and answer again"),
    ]
    action = await app.pick(f"{step.step.title}: a supervisor decides", offers[step.step.safety :])
    await action(app, rack, step_id)


async def _void_slip(app: Shell, rack: str, step_id: str) -> None:
    async def record(answers: dict[str, str]) -> None:
        await app.act(corrections.void_final, app.project, rack, step_id, answers["reason"])

    text = "The sign-off shows the fail, the reason and who voided it."
    await app.supervised_form("Void the fail", [_REASON], text, "Void", submit=record)


async def declare_none(app: Shell, rack: str, step_id: str) -> None:
    """Record that the rack has none of the items that a step is done for."""
    progress = app.project.progress(rack)
    each = progress[step_id].step.each
    await app.confirm(
        f"{progress.name} has no {each}s?", f"Every step done for each {each} is left out.", "Declare"
    )
    await app.act(corrections.declare_none, app.project, rack, step_id)
    app.open_rack(rack, _next(app, rack))


async def begin_at_receive(app: Shell, rack: str, step_id: str) -> None:
    """Start work on a rack that arrived without its records."""
    text = (
        "Use this when the rack has arrived and its records have not. The sign-off says so, unless they come."
    )
    await _begin(app, rack, "Begin at receive", text, [], at_receive=True)


async def new_run(app: Shell, rack: str, step_id: str) -> None:
    """Start the rack's procedure again."""
    names = editing.procedure_names(app.project)
    procedure = Ask("procedure", "Procedure", app.project.progress(rack).procedure.name, choices=names)
    text = "Every step starts afresh. The earlier run stays on record."
    await _begin(app, rack, "Begin a new run", text, [procedure], at_receive=False)
    plan = app.project.plan(rack)
    if not plan.text("new_position"):
        app.say("Give its new position, power and cooling: m, Edit this rack's plan.", "warn")
    elif way := joined(plan.place(), plan.place(new=True), by=" → ").plain:
        app.say(f"The plan still says {way}. To change that: m, Edit this rack's plan.", "warn")


async def _begin(app: Shell, rack: str, title: str, text: str, asks: list[Ask], *, at_receive: bool) -> None:
    async def record(answers: dict[str, str]) -> None:
        await app.act(runs.begin_run, app.project, rack, at_receive=at_receive, keep_offer=False, **answers)

    form = app.form if at_receive else app.supervised_form
    await form(title, [*asks, _REASON], text, "Begin", submit=record)
    app.open_rack(rack, _next(app, rack))


def _next(app: Shell, rack: str) -> str | None:
    following = app.project.progress(rack).next
    return following.id if following else None


def lacking(progress: RackProgress, step_id: str) -> list[str]:
    """The plan's fields whose absence blocks this step."""
    if progress.rack == PROGRAMME:
        return []
    return progress.lacks(step_id) if "cooling" in progress.plan.figures else ["type"]


async def fill_plan(app: Shell, rack: str, step_id: str) -> None:
    """Ask for the plan's fields that a step lacks."""
    progress = app.project.progress(rack)
    type_ask = partial(Ask, "type", "Rack type", choices=list(app.project.state.rack_types))
    asks = [type_ask() if name == "type" else ask_figure(name) for name in lacking(progress, step_id)]

    record = partial(app.act, editing.set_figures, app.project, rack)
    await app.form(
        f"Add to the plan of {progress.name}", asks, "Take the figures from the rack's maker.", submit=record
    )
