"""The app: a stack of pages behind one key gate. It paints before it loads anything heavy."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from textual import events
from textual.app import App
from textual.content import Content
from textual.message import Message
from textual.screen import Screen

from fieldkit.actions.verify.crash_log import explain, overheard
from fieldkit.tui.framework import textual_compat
from fieldkit.tui.framework.keys import Handler, KeyPress
from fieldkit.tui.framework.prompts import Asking
from fieldkit.tui.text import Text, Tone, toned
from fieldkit.tui.theme import DARK, GLARE

if TYPE_CHECKING:
    from types import ModuleType

    from rich.console import RenderableType

    from fieldkit.actions.workstation import Workstation
    from fieldkit.rules.records.signing import SigningKey as SigningKey
    from fieldkit.tui.framework.dispatch import Dispatch
    from fieldkit.tui.framework.page import Page

T = TypeVar("T")
_MOST_MISHAPS = 20
_COLUMNS, _ROWS = 80, 24


class Splash(Screen[None], inherit_bindings=False):
    def render(self) -> Content:
        return toned("fieldkit", "accent", bold=True)


class Changed(Message):
    def can_replace(self, message: Message) -> bool:
        return isinstance(message, Changed)


class Overheard(Message):
    def __init__(self, error: BaseException) -> None:
        super().__init__()
        self.error = error


class BarsChanged(Message):
    def can_replace(self, message: Message) -> bool:
        return isinstance(message, BarsChanged)


class FieldkitApp(Asking, App[None], inherit_bindings=False):
    TITLE = "fieldkit"
    CSS_PATH = "fieldkit.tcss"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, folder: Path, project: "Workstation | None" = None, *, demo: bool = False) -> None:
        super().__init__()
        self.folder, self.demo = folder, demo
        self.shared: dict[str, Any] = {}  # for services
        self.services: list[ModuleType] = []
        self.notice = Content()
        self.crashes: list[BaseException] = []
        self.is_open = False
        self.owns_project = project is None  # one that was handed in is not closed here
        self._project = project
        self._chips: dict[str, Content] = {}
        self._while_running = ExitStack()
        self.animation_level = "none"
        self.register_theme(DARK)
        self.register_theme(GLARE)
        self.theme = DARK.name
        textual_compat.forgive_stray_bytes()

    def get_default_screen(self) -> Splash:
        return Splash()

    @cached_property
    def dispatch(self) -> "Dispatch":
        from fieldkit.tui.framework.dispatch import Dispatch

        return Dispatch(self)

    def on_ready(self) -> None:
        from fieldkit.tui.startup import begin

        if not self.is_headless:
            textual_compat.end_with_terminal()
        self._while_running.enter_context(overheard(lambda error: self.post_message(Overheard(error))))
        self.dispatch.start()
        self.launch(partial(begin, self, self._project))

    def on_unmount(self) -> None:
        from fieldkit.tui.startup import end

        self._while_running.close()
        self.dispatch.stop()
        end(self)

    def post_message(self, message: Message) -> bool:
        """Keys skip Textual's focus and bindings, whose queues can reorder them."""
        if isinstance(message, events.Key):
            character = (message.character or "") if message.is_printable else ""
            self.dispatch.feed(KeyPress(message.key, character, message.time))
        elif isinstance(message, events.Paste):
            self.dispatch.feed(KeyPress("paste", message.text, message.time))
        else:
            return super().post_message(message)
        return True

    @property
    def project(self) -> "Workstation":
        assert self._project is not None
        return self._project

    @property
    def person(self) -> str:
        return self.project.person

    @property
    def page(self) -> "Page | None":
        top = self.screen_stack[-1] if self.screen_stack else None
        return None if isinstance(top, Splash) else top  # type: ignore[return-value]

    @property
    def pages(self) -> "list[Page]":
        return self.screen_stack[1:]  # type: ignore[return-value]

    @property
    def rack(self) -> str | None:
        """The rack that is open, or else the one under the list's cursor."""
        return next((rack for page in reversed(self.pages) if (rack := page.rack_in_view())), None)

    def open(self, project: "Workstation") -> None:
        from fieldkit.tui.startup import enter

        self._project, self.folder, self.is_open = project, project.folder, True
        enter(self)

    def open_rack(self, rack: str, step: str | None = None) -> None:
        from fieldkit.tui.screens.rack import open_rack

        open_rack(self, rack, step)

    def show(self, page: "Page") -> None:
        self.push_screen(page)

    def drop_closed(self) -> None:
        """A page that closed beneath an alarm goes when the alarm does."""
        while (page := self.page) and page.closed:
            self.pop_screen()
        self.arrive()

    def arrive(self) -> None:
        """Something new is on show, so a confirming key pressed before now was not meant for it."""
        self.dispatch.note_arrival()
        self.redraw()

    def launch(self, handler: Handler) -> None:
        """Run a handler, show its error, and redraw."""
        self.dispatch.launch(handler)

    async def act(self, action: Callable[..., T], *args: Any, **named: Any) -> T:
        """Run an action, with a supervisor's key if it turns out to need one."""
        from fieldkit.common.errors import NeedsSupervisor

        try:
            return action(*args, **named)
        except NeedsSupervisor as needed:
            why = str(needed)
        return action(*args, **{**named, "supervisor": await self.supervisor(why)})

    async def supervisor(self, why: str) -> "SigningKey":
        from fieldkit.tui.dialogs.supervisor import ask_supervisor

        return await ask_supervisor(self, why)

    def say(self, text: Text, tone: Tone = "plain") -> None:
        self.notice = toned(text, tone)
        self.post_message(BarsChanged())

    def set_status(self, name: str, text: Text, tone: Tone = "live") -> None:
        chip = toned(text, tone, bold=tone not in ("plain", "muted"))
        if not chip.is_same(self._chips.get(name, Content())):
            self._chips[name] = chip
            self.post_message(BarsChanged())

    def changed(self) -> None:
        """Safe from any thread."""
        self.post_message(Changed())

    def on_changed(self) -> None:
        self.redraw()

    def on_overheard(self, message: Overheard) -> None:
        self.mishap(message.error)

    def on_bars_changed(self) -> None:
        self.redraw_bars()

    def redraw(self) -> None:
        page = self.page
        if page is None or not page.arrived or self._exit:
            return None
        try:
            page.redraw()
            self.redraw_bars()
        except Exception as error:
            if page is self.pages[0]:
                return self._handle_exception(error)
            page.close()  # it would fail again behind any message
            self.mishap(error)

    def redraw_bars(self) -> None:
        if (page := self.page) and page.arrived and page.settled and not self._exit:
            if self.is_open:
                chips = [chip for chip in self._chips.values() if chip]
                page.status.show(self.project.name, self.project.practice, chips, self.person)
            page.footer.show(self.notice or self._too_small(), *self.dispatch.keys())

    def _too_small(self) -> Content:
        small = self.size.width < _COLUMNS or self.size.height < _ROWS
        return toned(f"Enlarge to {_COLUMNS}x{_ROWS}: text is hidden.", "warn") if small else Content()

    def mishap(self, error: BaseException) -> None:
        """The app carries on after an error in a handler or a thread, since a hold may be running."""

        async def report() -> None:
            account = await self.work("Checking the records", lambda _: explain(self.folder, error))
            advice = "What you were doing may not have been recorded, so look at it before you go on."
            await self.tell("Something went wrong", f"{account}\n\n{advice}", "fail")

        self.crashes.append(error)
        if len(self.crashes) > _MOST_MISHAPS:  # the message itself may be what fails
            return self._handle_exception(error)
        return self.launch(report)

    def _handle_exception(self, error: BaseException) -> None:
        self.crashes.append(error)
        if self._exception is None and isinstance(error, Exception):
            self._exception = error  # Textual's test runner raises it again
        self._exception_event.set()
        if not self._exit_renderables:
            from rich.text import Text as RichText

            from fieldkit.tui.resume import ResumePoint

            self._return_code = 2
            ResumePoint(ResumePoint.kept(self.folder).rack).keep(
                self.folder
            )  # not back into the screen that broke
            super().panic(RichText(explain(self.folder, error)))

    def panic(self, *renderables: "RenderableType") -> None:
        """Textual's input thread ends here, with its traceback already laid out."""
        lines = (segment.text for renderable in renderables for segment in self.console.render(renderable))
        self._handle_exception(RuntimeError(f"The terminal could not be read.\n{''.join(lines)}"))


def make_app(folder: Path, demo: bool = False) -> FieldkitApp:
    """With `demo`, a practice project is made in `folder` unless one is there."""
    return FieldkitApp(folder, demo=demo)
