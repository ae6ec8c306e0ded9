"""The base of all dialogs, and those that only show text."""

import asyncio
from collections.abc import Iterable
from functools import cached_property, partial
from time import monotonic
from typing import Any, ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical, VerticalScroll
from textual.geometry import Size
from textual.screen import ModalScreen

from fieldkit.common.time_left import TimeLeft
from fieldkit.tui.framework.base_app import BaseApp
from fieldkit.tui.framework.keys import Cancelled, KeyBinding
from fieldkit.tui.framework.screen import BaseScreen
from fieldkit.tui.global_keys import GLARE, HELP, LEAK, QUIT
from fieldkit.tui.text import Text, Tone, toned
from fieldkit.tui.widgets.display import Bar, Label

T = TypeVar("T")
_WIDTH = 74  # of the box, as in the style sheet
_AROUND = 6  # rows: the status bar, the footer and the box's edges


class Dialog(BaseScreen, ModalScreen[Any], Generic[T], inherit_bindings=False):
    """A box in place of the page, which gives an answer of type `T`."""

    BINDINGS: ClassVar[list[BindingType]] = [LEAK, HELP, GLARE, QUIT]
    app: BaseApp
    room = 0  # rows left for a list or a long text

    def __init__(self, title: Text, text: Text = "", tone: Tone = "plain") -> None:
        super().__init__(classes=tone)
        self.heading, self.text = toned(title, tone), text
        self._answers: list[T] = []

    async def run(self, app: BaseApp) -> T:
        """Show it, and return its answer or raise `Cancelled`."""
        await asyncio.shield(app.push_screen(self, wait_for_dismiss=True))
        if not self._answers:
            raise Cancelled
        return self._answers[0]

    def compose(self) -> ComposeResult:
        yield self.status
        with Vertical(id="box"):
            yield Label(self.heading, "strong", id="title")
            yield from self.body()
        yield self.footer

    def body(self) -> ComposeResult:
        if self.text:
            yield Label(self.text, id="text")

    def redraw(self) -> None:
        super().redraw()
        # A list or a long text scrolls within what the rest of the box leaves. CSS cannot say that.
        parts = [part for part in self.query_one("#box").children if part.display]
        taken = sum(self.rows_of(part) for part in parts if isinstance(part, Label))
        self.room = max(self.app.size.height - _AROUND - taken, 3)
        for part in parts:
            if not isinstance(part, Label):
                part.styles.max_height = self.room

    def rows_of(self, label: Label) -> int:
        width = max(min(self.app.size.width, _WIDTH) - 4, 1)
        return label.get_content_height(Size(), Size(), width) + label.styles.margin.height

    def more_keys(self) -> Iterable[KeyBinding]:
        yield KeyBinding("escape", "Cancel", self.close)

    def give(self, answer: T) -> None:
        """Close with this answer."""
        if not self.closed:
            self._answers.append(answer)
        self.close()


class Message(Dialog[None]):
    """Text to read, which scrolls if it is long."""

    def body(self) -> ComposeResult:
        self._text = Label(self.text)
        self._scroller = VerticalScroll(self._text, id="long", can_focus=False)
        yield self._scroller

    def scroll_keys(self) -> Iterable[KeyBinding]:
        page, long = self.room - 1, self.rows_of(self._text) > self.room
        for key, lines in {"down": 1, "up": -1, "pagedown": page, "pageup": -page}.items():
            scroll = partial(self._scroller.scroll_relative, y=lines, animate=False, immediate=True)
            yield KeyBinding(key, "Scroll" if key == "down" and long else "", scroll)

    def keys(self) -> Iterable[KeyBinding]:
        yield KeyBinding("space", "Close", partial(self.give, None))
        yield KeyBinding("enter", "", partial(self.give, None))
        yield from self.scroll_keys()

    def more_keys(self) -> Iterable[KeyBinding]:
        yield KeyBinding("escape", "Close", partial(self.give, None))


class Confirm(Message):
    """A question that only a deliberate `y` answers."""

    def __init__(self, title: Text, text: Text, verb: str) -> None:
        super().__init__(title, text)
        self._verb = verb

    def keys(self) -> Iterable[KeyBinding]:
        yield KeyBinding("y", self._verb, partial(self.give, None), confirms=True)
        yield KeyBinding("n", "No", self.close)
        yield from self.scroll_keys()

    def more_keys(self) -> Iterable[KeyBinding]:
        yield KeyBinding("escape", "Cancel", self.close)


class AlarmDialog(Dialog[None], inherit_bindings=False):
    """An alarm. Only a deliberate key clears it: not Esc, and not a scanner."""

    BINDINGS: ClassVar[list[BindingType]] = [LEAK, GLARE, QUIT]

    def __init__(self, title: str, text: Text, keys: Iterable[KeyBinding] = ()) -> None:
        super().__init__(title, text)
        spaced = "   ".join(" ".join(word) for word in title.upper().split())
        self.heading = toned(spaced if len(title) < 16 else title)
        self._keys = keys

    def keys(self) -> Iterable[KeyBinding]:
        yield KeyBinding("space", "Understood", partial(self.give, None), confirms=True)
        for key in self._keys:
            yield KeyBinding(key.key, key.label, partial(self._then, key), confirms=True)

    def _then(self, key: KeyBinding) -> object:
        self.give(None)
        return key.handler()

    def more_keys(self) -> Iterable[KeyBinding]:
        return ()


class Working(Dialog[None]):
    """The progress of work in a thread. It stays until the thread ends."""

    stopping = False
    _progress: tuple[int, int, str] = (0, 0, "")
    _ticks = 0

    @cached_property
    def _left(self) -> TimeLeft:
        return TimeLeft()

    def body(self) -> ComposeResult:
        yield Bar()
        yield Label("", "muted", id="doing")

    def on_mount(self) -> None:
        self.set_interval(0.15, self._tick)

    def report(self, done: int, total: int, text: str = "") -> None:
        if self.stopping:
            raise Cancelled
        self._progress = (done, total, text)

    def _tick(self) -> None:
        if not self.closed:
            self._ticks += 1
            self.update()

    def update(self) -> None:
        done, total, text = self._progress
        if total:
            self.query_one(Bar).show(done / total, f"{done / total:4.0%}")
        else:
            self.query_one(Bar).show(self._ticks % 20 / 19, tone="muted")
        doing = ", ".join(filter(None, (text, self._left.words(done, total, monotonic()))))
        self.query_one("#doing", Label).show("Stopping…" if self.stopping else doing or "Working…")

    def more_keys(self) -> Iterable[KeyBinding]:
        yield KeyBinding("escape", "Stop", self._stop)

    def _stop(self) -> None:
        self.stopping = True
