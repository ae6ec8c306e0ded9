"""A request's or an approval's code, as a QR beside its text."""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content

from fieldkit.actions.approvals import pictures
from fieldkit.tui.dialogs.base import Dialog
from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.text import joined, toned
from fieldkit.tui.widgets.display import Label

_BARS = 3  # rows: the status bar and the footer
_WORDS = 36  # columns kept beside the QR


class CodeDialog(Dialog[None]):
    """Fills the screen, since a QR needs every row."""

    DEFAULT_CSS = """
    CodeDialog #both { height: 1fr; }
    CodeDialog #qr { width: auto; margin-right: 2; text-wrap: nowrap; color: #000000; background: #ffffff; }
    CodeDialog #words { width: 1fr; }
    """
    help = (
        "Send the code by any messenger, or send a photo of each QR. Spaces, line breaks and letter case "
        "do not matter. The code also goes with the next sync."
    )

    def __init__(
        self, title: str, what: str, advice: str, code: str, save: Callable[[], Awaitable[None]]
    ) -> None:
        super().__init__(title)
        self._what, self._advice, self.code, self._save = what, advice, code, save
        self._qr, self._words = Label(id="qr"), Label()
        self._scroller = VerticalScroll(self._words, id="words", can_focus=False)
        self._parts: list[list[str]] = []
        self._size_drawn: object = None
        self._at, self._text_only = 0, False

    def compose(self) -> ComposeResult:
        yield self.status
        yield Horizontal(self._qr, self._scroller, id="both")
        yield self.footer

    def redraw(self) -> None:
        size = self.app.size
        if size != self._size_drawn:
            self._size_drawn, self._at = size, 0
            self._parts = pictures.on_screen(self.code, size.width - _WORDS, size.height - _BARS)
        self._qr.display = shown = bool(self._parts) and not self._text_only
        if shown:
            self._qr.show(Content("\n").join(map(Content, self._parts[self._at])))
        count = len(self._parts)
        part = f"QR {self._at + 1} of {count}: send a photo of each." if shown and count > 1 else ""
        note = toned(part or ("" if count else "It is too long for a QR here. Save it, or sync."), "warn")
        top = joined(toned(self.heading, "strong"), self._what, toned(self._advice, "muted"), note, by="\n")
        self._words.show(joined(top, toned(self.code, "accent"), by="\n\n"))

    def keys(self) -> Iterable[KeyBinding]:
        if self._parts[1:] and not self._text_only:
            yield KeyBinding("n", "Next QR", self._next)
        yield KeyBinding("c", "Copy", self._copy)
        if self._parts:
            yield KeyBinding("t", "QR" if self._text_only else "Text only", self._toggle)
        yield KeyBinding("s", "Save", self._save)
        yield KeyBinding("space", "Close", partial(self.give, None))
        for key, lines in (("down", 1), ("up", -1)):
            yield KeyBinding(key, "", partial(self._scroller.scroll_relative, y=lines, animate=False))

    def more_keys(self) -> Iterable[KeyBinding]:
        yield KeyBinding("escape", "Close", partial(self.give, None))

    def _next(self) -> None:
        self._at = (self._at + 1) % len(self._parts)

    def _toggle(self) -> None:
        self._text_only = not self._text_only

    def _copy(self) -> None:
        self.app.copy_to_clipboard(self.code)
        # Not a notice, whose row would cut the QR off.
        self._advice = "Copied, if this terminal allows it. If not: t, and select it with Shift held."
