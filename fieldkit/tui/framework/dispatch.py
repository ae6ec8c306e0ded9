"""Hands each key, tap, paste and scan that the gate lets through to the screen on top.

Textual sends a key down to the focused widget and back up through a queue for each widget, so the next
key can overtake it. Here each binding is looked up and run before the gate releases the next key.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from textual.content import Content
from textual.screen import ModalScreen

from fieldkit.rules.records import requests
from fieldkit.tui.framework.base_app import BaseApp
from fieldkit.tui.framework.gc_tuning import Sweeper
from fieldkit.tui.framework.keys import Handler, KeyBinding, KeyPress
from fieldkit.tui.framework.scanner_gate import Gate
from fieldkit.tui.text import joined, toned

if TYPE_CHECKING:
    from fieldkit.tui.framework.text_field import TextField


class Dispatch:
    """The gate's `Receiver`."""

    def __init__(
        self, app: BaseApp, take_scan: Callable[[str], object], refuse_scan: Callable[[str, str], object]
    ) -> None:
        self._app, self._take_scan, self._refuse_scan = app, take_scan, refuse_scan
        self.gate = Gate(self)
        self.sweeper = Sweeper()

    async def listen(self) -> None:
        """Run the gate for as long as the app runs."""
        self.gate.timed = not self._app.is_headless
        while True:
            await self._app.handle(self.gate.run)  # it ends only on an error, and keys must outlive that

    def feed(self, stroke: KeyPress) -> None:
        self.sweeper.put_off(stroke.key)
        self.gate.feed(stroke)

    @property
    def shown_at(self) -> float:
        return self._app.shown_at

    @property
    def keys_moved_at(self) -> float:
        return self._app.page.footer.moved_at if self._app.page else 0

    @property
    def tests_scanner(self) -> bool:
        return bool(self._app.page and self._app.page.tests_scanner)

    async def settled(self) -> None:
        await self._app.settled()

    def editor(self) -> "TextField | None":
        return self._app.page.focus_field() if self._app.page else None

    def _key(self, name: str) -> KeyBinding | None:
        rows = self._app.page.all_keys() if self._app.page else ()
        return next((key for row in rows for key in row if key.key == name), None)

    def offers(self, stroke: KeyPress) -> bool:
        return self._key(stroke.name) is not None

    def confirms(self, stroke: KeyPress) -> bool:
        key = self._key(stroke.name)
        return key is not None and key.confirms

    def _launch(self, handler: Handler) -> None:
        self._app.notice = Content()
        self._app.launch(handler)

    def pressed(self, stroke: KeyPress) -> None:
        if stroke.handler:
            self._launch(stroke.handler)
        elif code := self._code_in_field(stroke):
            self.scanned(code)
        elif stroke.character and (field := self.editor()):
            field.enter(stroke.character)
            self._app.redraw()
        elif key := self._key(stroke.name):
            self._launch(key.handler)
        elif stroke.character.isupper() and self._key(stroke.character.lower()):
            self._app.say("Caps Lock seems to be on. Keys are lower case.", "warn")

    def _code_in_field(self, stroke: KeyPress) -> str:
        """A request or an approval that was pasted or scanned while a page's text field had the keys."""
        if isinstance(self._app.page, ModalScreen) or stroke.key not in ("paste", "enter", "tab"):
            return ""
        if stroke.key == "paste":
            return stroke.character if requests.is_code(stroke.character) else ""
        if not ((field := self.editor()) and requests.is_code(code := field.value)):
            return ""
        field.load("")
        return code

    def scanned(self, code: str) -> None:
        self._launch(partial(self._take_scan, code))

    def garbled(self, text: str, why: str) -> None:
        self._launch(partial(self._refuse_scan, text, why))

    def pasted(self, text: str) -> bool:
        if requests.is_code(text):  # one code, however many lines a messenger has made of it
            self.scanned(text)
            return True
        if handler := self._app.page and self._app.page.takes_paste():
            self._launch(partial(handler, text))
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
