"""One rack, with one step in focus."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import partial
from typing import cast

from textual.app import ComposeResult
from textual.containers import Vertical

from fieldkit.common.registry import hooks_in, module_in, names_in
from fieldkit.rules.engine.advice import urgent
from fieldkit.rules.engine.history import MAKE_SAFE
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import TROUBLE, State, StepProgress
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Step
from fieldkit.tui import step_focus
from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.framework.rows import Column, Rows
from fieldkit.tui.framework.screen import Editor
from fieldkit.tui.page import Page, Panel
from fieldkit.tui.rack import actions, replacing
from fieldkit.tui.rack.brief import Brief, Room
from fieldkit.tui.rack.history import HistoryPage
from fieldkit.tui.rack.inactive import InactivePanel, in_the_way
from fieldkit.tui.rack.photo_status import photo_status
from fieldkit.tui.rack.safety import SafetyPanel
from fieldkit.tui.rack.step_list import StepsPage, listed, titled
from fieldkit.tui.resume import ResumePoint
from fieldkit.tui.screens import transit
from fieldkit.tui.screens.punch import show_list
from fieldkit.tui.screens.waiting import WaitingRecordsPage
from fieldkit.tui.shell import Shell
from fieldkit.tui.step_text import gist, remark_on, verdict_of, waived_of
from fieldkit.tui.steps import form
from fieldkit.tui.text import badge, counted, joined, toned

_PANELS = "fieldkit.tui.steps"
_WIDE = 116  # columns: room for the list of steps beside an 80-column panel


def panel_for(step: Step, plan: RackPlan | None = None) -> type[Panel]:
    """The panel that `steps/<kind>.py` names, or the form's if the kind has no module."""
    for choose in hooks_in("fieldkit.tui.extras", "panel_for") if plan else ():
        if extra := choose(step, plan):
            return cast(type[Panel], extra)
    known = step.kind in names_in(_PANELS)
    panel: type[Panel] = module_in(_PANELS, step.kind).PANEL if known else form.PANEL
    return panel.for_step(step)


def rack_page(app: Shell) -> "RackPage | None":
    """The open rack's page, even if others lie above it."""
    return next((page for page in app.pages if isinstance(page, RackPage) and not page.closed), None)


def open_rack(app: Shell, rack: str, step: str | None = None) -> None:
    """Show a rack. This closes whatever lies above the rack list, or above the rack if it is open."""
    progress = app.project.progress(rack)
    step = progress[step].id if step else None
    page = next((page for page in app.pages if isinstance(page, RackPage) and page.rack == rack), None)
    if page and step:
        page.go(step)
    for above in app.pages[app.pages.index(page) + 1 if page else 1 :]:
        above.close()
    if page is None:
        app.pages[0].point_at(rack)
        app.show(RackPage(rack, step or step_focus.first(progress)))
    app.redraw()


class RackPage(Page):
    """Shows one step with its panel, and moves on after a pass."""

    help = (
        "One step at a time: do what it says, then press the bright key. The next step comes up by itself. "
        "The strip at the top shows every step of the rack, and the dot is where you are."
    )

    def __init__(self, rack: str, step: str) -> None:
        super().__init__()
        self.rack, self.step = rack, step
        self.panel: Panel | None = None
        self.redo: frozenset[str | None] | None = None  # what is being done again, although it has passed
        self._brief, self._area = Brief(), Vertical(id="body")
        self._list: Rows = Rows([Column()], on_move=lambda: self.go(self._list.current), id="steps")
        self._attempts: int | None = None  # the step's count when it came into focus
        self._rework: tuple[str, frozenset[str | None]] | None = None  # where to go after make-safe
        self._once_safe: Callable[[], Awaitable[None]] | None = None
        self._swapping = self._halted = False
        self._guarded = False  # the step is someone else's safety step, until `t` takes it on
        self._fibre_step = step  # where the person then came from

    def compose(self) -> ComposeResult:
        yield from (self.status, self._list, self._brief, self._area, self.footer)

    @property
    def progress(self) -> RackProgress:
        return self.project.progress(self.rack)

    @property
    def settled(self) -> bool:
        return self.panel is not None and not self._swapping

    def rack_in_view(self) -> str:
        return self.rack

    def step_in_view(self) -> tuple[str, str]:
        return self.rack, self.step

    def redraw(self) -> None:
        self.update()  # it has no heading

    def go(self, step: str, redo: frozenset[str | None] | None = None) -> None:
        self.step, self.redo, self._attempts = step, redo, None
        self._guarded = False
        self._once_safe = None

    def make_safe_then(self, action: Callable[[], Awaitable[None]]) -> None:
        """Go to make-safe, and carry on with `action` if it passes."""
        if make_safe := self.progress.procedure.with_role(MAKE_SAFE):
            self.go(make_safe.id, frozenset((None,)))
            self._once_safe = action

    def halt(self) -> None:
        """Drop whatever was being captured. The panel starts afresh when the page is next on show."""
        if self.panel:
            self.panel.stop()
        self._halted = True

    def close(self) -> None:
        if self.panel:
            self.panel.stop()
        ResumePoint(self.rack).keep(self.app.folder)
        super().close()

    def update(self) -> None:
        if self._swapping:
            return
        progress = self.progress
        self.set_class(self.app.size.width >= _WIDE, "wide")
        if self.step not in progress.steps:  # a new run, under another procedure
            self.go(step_focus.first(progress))
        self._move_on(progress)
        focus = progress[self.step]
        if self._attempts is None:
            self._attempts = len(focus.attempts)
            if (place := ResumePoint.kept(self.app.folder)).rack != self.rack or place.step != self.step:
                ResumePoint(self.rack, self.step).keep(self.app.folder)
        wanted = self._panel_wanted(progress, focus)
        if (
            self._halted
            or type(self.panel) is not wanted
            or not self.panel
            or self.panel.step is not focus.step
        ):
            self._swapping, self._halted = True, False
            self.app.launch(partial(self._swap, wanted(self.rack, focus.step)))
            return
        self.panel.redo = self.redo
        self.panel.update()
        room: Room = "compact" if self.panel.compact else "airy" if self.panel.airy else "usual"
        limit = self.panel.limit()
        given = getattr(self.panel, "files", ())  # with the form, and judged when that is recorded
        if focus.step.needs_photo and not (given or isinstance(self.panel, InactivePanel)):
            attached, words = photo_status(self.project, progress, focus.step, self.panel.item())
            typing = (editor := self.panel.editor()) and editor.field  # then a is a letter
            key = "" if attached else "Answer first, then press a." if typing else "Press a."
            limit = joined(limit, joined(words, toned(key, "warn"), by=" "))
        self._brief.show(progress, focus, limit, room, focus.done and self.redo is not None)
        if self.has_class("wide"):
            self._list.show_lazily(
                (step.id for step in listed(progress)), lambda step: [titled(self.progress[step])]
            )
            self._list.select(self.step)

    def _panel_wanted(self, progress: RackProgress, focus: StepProgress) -> type[Panel]:
        panel = self.panel
        here = panel and panel.step is focus.step
        if panel and here and (panel.busy or (panel.stays and focus.state is State.PASSED)):
            return type(panel)
        if focus.step.rules is None:
            return InactivePanel
        due = not focus.done or self.redo is not None
        open_ = focus.state is State.RUNNING or (due and step_focus.can_work(progress, focus))
        if open_ and self._guarded:
            return SafetyPanel
        # A signature's panel also shows the signed document.
        signed = focus.step.is_signature and focus.state is State.PASSED
        return panel_for(focus.step, progress.plan) if open_ or signed else InactivePanel

    async def _swap(self, panel: Panel) -> None:
        with self.app.batch_update():
            if old := self.panel:
                old.stop()
                await old.remove()
            self.panel = panel
            if not self.closed:
                await self._area.mount(panel)
            if panel.is_mounted:  # not if the page, or the app, closed meanwhile
                self._swapping = False
                self.app.arrive()

    def _move_on(self, progress: RackProgress) -> None:
        """Go to the next step after a pass recorded here. A pass that a sync brings changes no step."""
        focus = progress[self.step]
        attempts = focus.attempts
        if (before := self._attempts) is None:
            return
        self._attempts = len(attempts)
        if len(attempts) <= before:
            return
        last = max(attempts, key=lambda attempt: attempt.bit)
        if last.record.key != self.project.key.public:
            return
        if self.redo:
            self.redo -= {last.item}
            if self.redo and last.passed:
                return
        elif self.redo is not None and focus.step.each:
            return  # there may be more to do again
        self.redo = None
        if not last.passed:
            self.app.bell()
        elif focus.state is not State.PASSED and focus.frozen and not progress.to_relabel(focus.step):
            self._next(by_key=False)  # relabelled, though the source's own records have not come
        elif focus.state is State.PASSED:
            whole = f"all {counted(len(focus.own_cells), focus.step.each)}" if focus.step.each else ""
            whole = waived_of(focus) if whole and focus.waived else whole
            words = badge("WAIVED" if focus.waived else "PASS") if whole else verdict_of(last)
            said = joined(focus.step.title, toned(whole or gist(last), "muted"), by=": ")
            if focus.step.role == "dispatch":
                said += toned(f". {transit.dispatched(self.app, self.rack)}", "warn")
            elif focus.step.identifies and transit.only_scanned(progress):
                said += toned(". At the destination? Press d.", "warn")
            self.app.say(joined(words, said, by=" "))
            if remark := remark_on(progress, focus):
                text = f"{remark} The supervisor will see this. If it is old, void it and test again."
                self.app.launch(partial(self.app.tell, "Check the date", text, "warn"))
            if not (self.panel and self.panel.stays):
                self._next(by_key=False)

    def _next(self, by_key: bool = True) -> None:
        rework, self._rework = self._rework, None
        if self._once_safe and not self.progress.hazards:
            self.app.launch(self._once_safe)
        if rework and self.progress[self.step].done:
            self.go(*rework)
        elif following := step_focus.following(self.progress, self.step):
            left = self._fibre_step if self._guarded else self.step
            self.go(following.id)
            self._guarded = step_focus.is_others_work(
                self.progress, left, self.step, self.project.person, by_key
            )
            self._fibre_step = left

    def _go_to_rework(self) -> None:
        progress = self.progress
        focus = progress[self.step]
        repair = progress[focus.step.rework]
        failed = frozenset(item for item, cell in focus.cells.items() if cell.state in TROUBLE)
        items = failed & repair.cells.keys() if repair.step.each else frozenset((None,))
        self.again(repair, items)

    def again(self, step: StepProgress, items: frozenset[str | None]) -> None:
        progress = self.progress
        make_safe = progress.procedure.with_role(MAKE_SAFE)
        if make_safe and progress.hazards.intersection(step.step.unsafe_while):
            self._rework = (step.id, items)
            self.go(make_safe.id, frozenset((None,)))
            self.app.say(f"First make the rack safe. Then: {step.step.title}.", "warn")
        else:
            self.go(step.id, items if step.done else None)

    async def _redo(self) -> None:
        progress = self.progress
        focus = progress[self.step]
        if not progress.hazards.intersection(focus.step.unsafe_while) and not step_focus.can_work(
            progress, focus
        ):
            return await self.app.tell("Not now", "\n".join(progress.obstacles(self.step)), "warn")
        return self.again(focus, frozenset(() if focus.step.each else (None,)))

    def _turn(self, by: int) -> None:
        order = [step.id for step in listed(self.progress)]
        at = order.index(self.step) if self.step in order else 0
        self.go(order[max(min(at + by, len(order) - 1), 0)])

    def editor(self) -> Editor | None:
        return self.panel.editor() if self.panel else None

    def takes_paste(self) -> Callable[[str], object] | None:
        return self.panel.takes_paste() if self.panel else None

    def scanned(self, code: str) -> bool | Awaitable[bool]:
        return self.panel.scanned(code) if self.panel else False

    def keys(self) -> Iterable[KeyBinding]:
        if self.panel is None:
            return
        progress = self.progress
        focus, inactive = progress[self.step], isinstance(self.panel, InactivePanel)
        if isinstance(self.panel, SafetyPanel):
            yield KeyBinding("t", "Take this step on", partial(self.go, self.step), confirms=True)
        elif focus.step.needs_photo and not inactive:
            item = self.panel.item()
            label = "" if photo_status(self.project, progress, focus.step, item)[0] else "Photo"
            yield KeyBinding("a", label, partial(actions.add_photos, self.app, self.rack, self.step, item))
        reworks = focus.state in (State.FAILED, State.CONFLICT) and focus.step.rework and not focus.frozen
        label = "Make safe" if urgent(progress, focus.step) else "Rework"
        rework = [KeyBinding("w", label, self._go_to_rework)] if reworks else []
        if not step_focus.repaired(progress, focus):
            yield from (*rework, *self.panel.keys())
        else:  # the retest leads. While that is blocked, `w` goes to what it waits for
            yield from (*self.panel.keys(), *(() if inactive else rework))
        if replacing.advised(progress, focus) and not self.panel.busy:
            yield KeyBinding("r", "Replace", partial(replacing.replace_part, self.app, self.rack, self.step))
        if inactive:
            yield from self._inactive_keys(progress, focus)
        yield from transit.keys(self.app, progress, focus)
        if step_focus.following(progress, self.step):
            idle = inactive or self._guarded or focus.done or focus.state is State.RUNNING
            yield KeyBinding("n", "Next step" if idle else "", self._next)
        yield KeyBinding("right", "Browse" if inactive else "", partial(self._turn, 1))
        yield KeyBinding("left", "", partial(self._turn, -1))

    def _inactive_keys(self, progress: RackProgress, focus: StepProgress) -> Iterator[KeyBinding]:
        step = focus.step
        if focus.frozen:
            return
        if focus.state is State.PASSED or (step.role == MAKE_SAFE and progress.hazards):
            yield KeyBinding("r", "Redo" if focus.state is State.PASSED else "Make safe", self._redo)
        if focus.done:
            return
        if waits := in_the_way(progress, step.id):
            yield KeyBinding("w", "Go to what it waits for", partial(self.go, waits[0].id))
        elif progress.hazards.intersection(step.unsafe_while):
            yield KeyBinding("w", "Make safe", self._redo)
        elif step.is_signature and progress.history.punch.blockers():
            yield KeyBinding("w", "Punch list", partial(show_list, self.app))
        if any(cell.attempt_set.undecided for cell in focus.cells.values()):
            yield KeyBinding("d", "Supervisor decides", partial(actions.decide, self.app, self.rack, step.id))
        elif progress.awaited and (step.safety or step.is_signature):
            yield KeyBinding("d", "See what waits", lambda: self.app.show(WaitingRecordsPage()))
        if actions.lacking(progress, step.id):
            yield KeyBinding("e", "Add to the plan", partial(actions.fill_plan, self.app, self.rack, step.id))
        if step.each and not focus.cells:
            yield KeyBinding(
                "d",
                f"Declare no {step.each}s",
                partial(actions.declare_none, self.app, self.rack, step.id),
            )

    def more_keys(self) -> Iterable[KeyBinding]:
        app, where = self.app, (self.rack, self.step)
        yield KeyBinding(
            "f",
            "Fail",
            partial(actions.report_fail, app, *where, self.panel.item() if self.panel else None),
        )
        yield KeyBinding("s", "Steps", lambda: app.show(StepsPage(*where)))
        yield KeyBinding("h", "History", lambda: app.show(HistoryPage(*where)))
        yield KeyBinding("o", "Other", partial(actions.others, app, *where))
        yield KeyBinding("escape", "Back", self.close)
