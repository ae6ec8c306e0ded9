"""The stack of screens, the workers that run handlers, and the redraw after each."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property, partial
from inspect import isawaitable
from typing import TYPE_CHECKING, cast

from textual.content import Content
from textual.filter import LineFilter
from textual.message import Message

from fieldkit.tui.framework import old_console
from fieldkit.tui.framework.keys import Cancelled, Handler, now
from fieldkit.tui.framework.textual_compat import PatchedApp
from fieldkit.tui.text import Text, Tone, toned

if TYPE_CHECKING:
    from fieldkit.tui.framework.screen import BaseScreen

_COLUMNS, _ROWS = 80, 24


class Changed(Message):
    """Asks for a redraw of the page."""

    def can_replace(self, message: Message) -> bool:
        return isinstance(message, Changed)


class BarsChanged(Message):
    """Asks for a redraw of the status bar and the footer."""

    def can_replace(self, message: Message) -> bool:
        return isinstance(message, BarsChanged)


class BaseApp(PatchedApp):
    """An app that redraws the screen on top after every handler."""

    notice = Content()  # the line above the footer's keys
    shown_at = 0.0  # when the page or step on show arrived

    def show_error(self, error: BaseException) -> None:
        """Tell the person of an error in a handler or a redraw."""
        raise NotImplementedError

    @cached_property
    def _console_filters(self) -> list[LineFilter]:
        return old_console.filters(self.console.color_system)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._console_filters]

    @property
    def pages(self) -> "list[BaseScreen]":
        """The open pages and dialogs, lowest first."""
        return cast("list[BaseScreen]", self.screen_stack[1:])

    @property
    def page(self) -> "BaseScreen | None":
        """The page or dialog on top."""
        return next(reversed(self.pages), None)

    def show(self, page: "BaseScreen") -> None:
        self.push_screen(page)

    def drop_closed(self) -> None:
        """Dismiss the closed screens on top. One that closed beneath an alarm goes when the alarm does."""
        while (page := self.page) and page.closed:
            page.dismiss()
        self.arrive()

    def arrive(self) -> None:
        """Note that something new is on show: a confirming key pressed before now was not meant for it."""
        self.shown_at = now()
        self.redraw()

    def launch(self, handler: Handler) -> None:
        """Run a handler in a worker, show its error, and redraw."""
        work: Callable[[], Awaitable[None]] = partial(self.handle, handler)
        self.run_worker(work, description="handler")

    async def handle(self, handler: Handler) -> None:
        """As `launch`, in the caller's worker."""
        try:
            if isawaitable(result := handler()):
                await result
        except Cancelled:
            pass
        except Exception as error:
            self.show_error(error)
        self.redraw()

    async def settled(self) -> None:
        """Wait until handlers have run as far as they can, and what they put on show is ready."""
        while True:
            for _ in range(6):
                await asyncio.sleep(0)
            if (page := self.page) and page.settled:
                return
            await asyncio.sleep(0.002)

    def say(self, text: Text, tone: Tone = "plain") -> None:
        """Show a notice until the next key or scan."""
        self.notice = toned(text, tone)
        self.post_message(BarsChanged())

    def changed(self) -> None:
        """Ask for a redraw, from any thread."""
        self.post_message(Changed())

    def on_changed(self) -> None:
        self.redraw()

    def on_bars_changed(self) -> None:
        if (page := self.page) and page.settled and not self.exiting:
            self.redraw_bars(page)

    def redraw(self) -> None:
        page = self.page
        if page is None or not page.arrived or self.exiting:
            return
        try:
            page.redraw()
            self.on_bars_changed()
        except Exception as error:
            if page is self.pages[0]:
                self.crash(error)
            else:
                page.close()  # it would fail again behind any message
                self.show_error(error)

    def redraw_bars(self, page: "BaseScreen") -> None:
        small = self.size.width < _COLUMNS or self.size.height < _ROWS
        warning = toned(f"Enlarge to {_COLUMNS}x{_ROWS}: text is hidden.", "warn") if small else ""
        page.footer.show(self.notice or warning, *page.all_keys())
