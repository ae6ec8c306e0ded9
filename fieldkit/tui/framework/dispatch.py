"""Hands what the gate lets through to the page on show, and runs the handlers."""

import asyncio
from collections.abc import Iterator
from contextvars import copy_context
from functools import partial
from inspect import isawaitable
from typing import TYPE_CHECKING

from textual.content import Content

from fieldkit.common.errors import FieldkitError, InstrumentFault, NotSaved, Refused
from fieldkit.tui.dialogs.base import AlarmDialog, Dialog
from fieldkit.tui.framework.gc_tuning import Sweeper
from fieldkit.tui.framework.keys import Cancelled, Editor, Handler, KeyBinding, KeyPress
from fieldkit.tui.framework.scanner_gate import Gate, now
from fieldkit.tui.text import joined, toned

if TYPE_CHECKING:
    from fieldkit.tui.app import FieldkitApp

_TITLES = {NotSaved: "Not saved", Refused: "Not allowed", InstrumentFault: "Instrument fault"}


class Dispatch:
    def __init__(self, app: "FieldkitApp") -> None:
        self._app = app
        self.gate = Gate(self)
        self.shown_at = 0.0
        self._sweeper = Sweeper()
        self._context = copy_context()
        self.tasks: set[asyncio.Task[None]] = set()

    def start(self) -> None:
        self.gate.timed = not self._app.is_headless
        self._context = copy_context()
        self.launch(self._listen)

    async def _listen(self) -> None:
        while True:
            await self._run(self.gate.run)  # it ends only on an error, and keys must outlive that

    def feed(self, stroke: KeyPress) -> None:
        self._sweeper.put_off()
        self.gate.feed(stroke)

    def stop(self) -> None:
        self._sweeper.stop()
        for task in self.tasks:
            task.cancel()

    def note_arrival(self) -> None:
        self.shown_at = now()

    def launch(self, handler: Handler) -> None:
        task = asyncio.create_task(self._run(handler), context=self._context.copy())
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    async def _run(self, handler: Handler) -> None:
        try:
            if isawaitable(result := handler()):
                await result
        except Cancelled:
            pass
        except FieldkitError as error:
            title = next(
                (title for kind, title in _TITLES.items() if isinstance(error, kind)), "Cannot do that"
            )
            self._app.bell()
            self.launch(partial(self._app.tell, title, str(error), "fail"))
        except Exception as error:
            self._app.mishap(error)
        self._app.redraw()

    async def settled(self) -> None:
        """Handlers have run as far as they can, and what they put on show is ready."""
        while True:
            for _ in range(6):
                await asyncio.sleep(0)
            if (page := self._app.page) and page.settled:
                return
            await asyncio.sleep(0.002)

    def editor(self) -> Editor | None:
        editor = self._app.page.editor() if self._app.page else None
        return editor if editor and editor.typing else None

    def keys(self) -> tuple[list[KeyBinding], list[KeyBinding]]:
        """The footer's two rows."""
        page, typing = self._app.page, self.editor() is not None
        rows: tuple[list[KeyBinding], list[KeyBinding]] = ([], [])
        taken: set[str] = set()
        if page:
            for row, keys in zip(
                rows, (page.keys(), (*page.more_keys(), *self._anywhere(typing))), strict=True
            ):
                for key in keys:
                    if key.key not in taken and not (typing and key.types):
                        taken.add(key.key)
                        row.append(key)
        return rows

    def _anywhere(self, typing: bool) -> Iterator[KeyBinding]:
        """Each has a function key too, which works while a text field has the letters."""
        from fieldkit.tui import global_actions

        app = self._app
        free = app.is_open and not isinstance(app.page, Dialog)
        for letter, function, label, handler, offered in (
            ("l", "f9", "Leak", global_actions.report_leak, app.is_open),
            ("m", "f10", "Menu", global_actions.menu, free),
            ("?", "f1", "Help", global_actions.show_help, not isinstance(app.page, AlarmDialog)),
            ("g", "f2", "Glare", global_actions.switch_glare, True),
            ("q", "ctrl+c", "Quit", global_actions.leave, not isinstance(app.page, Dialog)),
            ("", "f5", "Sync", global_actions.sync, free),
        ):
            if offered:
                yield from [KeyBinding(letter, label, partial(handler, app))] if letter else []
                shown = (typing or not letter) and function.startswith("f")
                yield KeyBinding(function, label if shown else "", partial(handler, app))
        yield KeyBinding("ctrl+q", "", partial(global_actions.leave, app))
        yield KeyBinding("ctrl+c", "", partial(global_actions.leave, app))

    def _key(self, name: str) -> KeyBinding | None:
        return next((key for row in self.keys() for key in row if key.key == name), None)

    def offers(self, stroke: KeyPress) -> bool:
        return self._key(stroke.name) is not None

    def confirms(self, stroke: KeyPress) -> bool:
        key = self._key(stroke.name)
        return key is not None and key.confirms

    def pressed(self, stroke: KeyPress) -> None:
        app, editor = self._app, self.editor()
        if editor and editor.take(stroke):
            app.redraw()
        elif key := self._key(stroke.name):
            app.notice = Content()
            self.launch(key.handler)
        elif stroke.character.isupper() and self._key(stroke.character.lower()):
            app.say("Caps Lock seems to be on. Keys are lower case.", "warn")

    def scanned(self, code: str) -> None:
        from fieldkit.tui.scans import take_scan

        self._app.notice = Content()
        self.launch(partial(take_scan, self._app, code))

    def pasted(self, text: str) -> bool:
        if handler := self._app.page and self._app.page.takes_paste():
            self._app.notice = Content()
            self.launch(partial(handler, text))
        return bool(handler)

    def ignored(self, why: str) -> None:
        # A held key's first press may have recorded something, and that notice matters more.
        if not self._app.notice or self._app.notice.plain.startswith("Ignored"):
            self._app.say(joined(toned("Ignored.", "warn"), toned(why, "muted"), by=" "))
        elif "Ignored" not in self._app.notice.plain:
            self._app.say(joined(self._app.notice, toned("Ignored a held or hasty key.", "warn")))

    def capturing(self, text: str) -> None:
        hint = toned("Enter ends the code, Esc drops it.", "muted")
        self._app.say(joined(toned(text, "accent", bold=True), hint) if text else "")
