"""The app. It paints its first frame before it imports anything heavy, so most imports here are late."""

from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from textual import events
from textual.content import Content
from textual.message import Message
from textual.screen import Screen

from fieldkit.actions.verify.crash_log import overheard
from fieldkit.tui.framework.keys import KeyPress, Tapped
from fieldkit.tui.framework.textual_compat import end_with_terminal
from fieldkit.tui.global_keys import ON_PAGES
from fieldkit.tui.shell import Shell
from fieldkit.tui.text import toned
from fieldkit.tui.theme import DARK, GLARE

if TYPE_CHECKING:
    from fieldkit.actions.workstation import Workstation
    from fieldkit.tui.framework.dispatch import Dispatch


class Splash(Screen[None], inherit_bindings=False):
    """The first frame."""

    def render(self) -> Content:
        return toned("fieldkit", "accent", bold=True)


class ThreadFailed(Message):
    """An error that a background thread raised or logged."""

    def __init__(self, error: BaseException) -> None:
        super().__init__()
        self.error = error


class FieldkitApp(Shell):
    """Joins the scanner gate, the keys of every screen and the pages."""

    TITLE = "fieldkit"
    CSS_PATH = "fieldkit.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = ON_PAGES

    def __init__(self, folder: Path, project: "Workstation | None" = None, *, demo: bool = False) -> None:
        super().__init__(folder)
        self._given, self._demo = project, demo
        self._while_running = ExitStack()
        self.animation_level = "none"
        self.register_theme(DARK)
        self.register_theme(GLARE)
        # Assigning the theme would have every style sheet parsed twice before the first frame.
        self.set_reactive(FieldkitApp.theme, DARK.name)
        self.stylesheet.set_variables(self.get_css_variables())

    def get_default_screen(self) -> Splash:
        return Splash()

    @cached_property
    def dispatch(self) -> "Dispatch":
        from fieldkit.tui.framework.dispatch import Dispatch

        dispatch = Dispatch(self, self._take_scan, self._refuse_scan)
        dispatch.gate.mistyped = self._mistyped
        return dispatch

    def on_ready(self) -> None:
        from fieldkit.tui.startup import begin

        if not self.is_headless:
            end_with_terminal()
        self._while_running.enter_context(overheard(lambda error: self.post_message(ThreadFailed(error))))
        self.run_worker(self.dispatch.listen(), "scanner gate")
        self.launch(partial(begin, self, self._given, demo=self._demo))

    def on_unmount(self) -> None:
        from fieldkit.tui.startup import stop_services

        self._while_running.close()
        self.dispatch.sweeper.stop()
        stop_services(self)
        if self.is_open and self._given is None:
            self.project.close()

    def post_message(self, message: Message) -> bool:
        """Send keys, pastes and taps to the scanner gate, in the order in which they arrive."""
        if isinstance(message, events.Key):
            character = (message.character or "") if message.is_printable else ""
            self.dispatch.feed(KeyPress(message.key, character, message.time))
        elif isinstance(message, events.Paste):
            self.dispatch.feed(KeyPress("paste", message.text, message.time))
        elif isinstance(message, Tapped):
            self.dispatch.feed(message.press)
        else:
            return super().post_message(message)
        return True

    def on_thread_failed(self, message: ThreadFailed) -> None:
        self.show_unexpected(message.error)

    def open(self, project: "Workstation") -> None:
        from fieldkit.tui.startup import enter

        self.project, self.folder, self.is_open = project, project.folder, True
        enter(self)

    def open_rack(self, rack: str, step: str | None = None) -> None:
        from fieldkit.tui.rack.page import open_rack

        open_rack(self, rack, step)

    async def _take_scan(self, code: str) -> None:
        from fieldkit.tui.scans import take_scan

        await take_scan(self, code)

    async def _refuse_scan(self, text: str, why: str) -> None:
        from fieldkit.tui.scans import refuse_in_field

        await refuse_in_field(self, text, why)

    def _mistyped(self, code: str) -> bool:
        from fieldkit.tui.scans import mistyped

        return bool(mistyped(self, code))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "punch":
            return self.is_open and self.rack is not None
        return self.is_open or action not in ("leak", "menu", "sync")

    async def action_leak(self) -> None:
        from fieldkit.tui.global_actions import report_leak

        await report_leak(self)

    async def action_punch(self) -> None:
        from fieldkit.tui.screens.punch import raise_item

        await raise_item(self)

    async def action_menu(self) -> None:
        from fieldkit.tui.global_actions import menu

        await menu(self)

    async def action_help(self) -> None:
        from fieldkit.tui.dialogs.help import Help

        if self.page and not isinstance(self.page, Help):
            await self.ask(Help(self.page))

    async def action_sync(self) -> None:
        from fieldkit.tui.screens.sync import sync_now

        await sync_now(self)


def make_app(folder: Path, demo: bool = False) -> FieldkitApp:
    """Build the app for a data folder. With `demo`, it makes a practice project unless one is there."""
    return FieldkitApp(folder, demo=demo)
