"""The status bar above every page, and the notice and keys below it.

Textual's `Footer` has one row, and a step's keys take 110 columns of it. It also remounts a widget for each
key whenever they change, which is at most steps: 68 ms, against 5 ms here.
"""

from collections.abc import Sequence
from functools import lru_cache

from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from fieldkit.tui.framework.keys import KeyBinding, Tapped, now
from fieldkit.tui.text import Text, badge, fitted, joined, spread, tappable, toned

_NAMES = {
    "escape": "Esc",
    "down": "↑↓",
    "up": "↑",
    "right": "←→",
    "left": "←",
    "backspace": "Bksp",
    "pagedown": "PgDn",
}
_OTHER_ARROW = {"down": "up", "right": "left"}


class StatusBar(Widget):
    """The project, running tests, the state of sync, and who is at the keyboard."""

    DEFAULT_CSS = "StatusBar { dock: top; height: 1; padding: 0 2; background: $surface; }"
    _shown: object = None

    def show(self, project: str, practice: bool, chips: Sequence[Content], person: str) -> None:
        shown = (project, practice, [(chip.plain, chip.spans) for chip in chips], person)
        if shown != self._shown:
            self._shown, self._parts = shown, (project, practice, chips, person)
            self.refresh()

    def render(self) -> Content:
        if self._shown is None:
            return Content()
        project, practice, chips, person = self._parts
        width = self.size.width
        # PRACTICE and the chips matter most, so the names give way first.
        mark = joined(toned("fieldkit", "accent", bold=True), badge("PRACTICE") if practice else "")
        right = joined(*chips, toned(person, "muted").truncate(20, ellipsis=True), by="   ")
        room = max(width - mark.cell_length - 2, 0)
        return spread(joined(mark, project), right.truncate(room, ellipsis=True), width)


def key_name(key: str) -> str:
    """A key as the footer and the help spell it."""
    return _NAMES.get(key, key if len(key) == 1 else key.capitalize())


def labelled(keys: Sequence[KeyBinding]) -> list[KeyBinding]:
    """The keys to list. Of two with one label, such as `l` and F9, it is the first."""
    labels = [key.label for key in keys]
    return [key for at, key in enumerate(keys) if key.label and (key.types or key.label not in labels[:at])]


Hints = tuple[tuple[str, str, bool], ...]  # each key, its label, and whether it confirms


def _hints(keys: Sequence[KeyBinding]) -> Hints:
    return tuple((key.key, key.label, key.confirms) for key in labelled(keys))


def _target(hint: Content, key: str) -> Content:
    if key in _OTHER_ARROW:
        split = hint.plain.index(key_name(key)) + 1
        return tappable(hint[:split], _OTHER_ARROW[key]) + tappable(hint[split:], key)
    return tappable(hint, key)


@lru_cache(maxsize=64)
def _key_rows(main: Hints, more: Hints, width: int) -> list[Content]:
    room, rows = max(width - 4, 20), [Content()]
    for key, label, confirms in main:
        name = key_name(key)
        cap = badge(name, "accent") if confirms else toned(f" {name} ").stylize("bold $accent on $panel")
        hint = cap + " " + toned(label, "strong" if confirms else "plain")
        if rows[-1] and rows[-1].cell_length + hint.cell_length + 2 > room:
            rows.append(Content())
        rows[-1] = joined(rows[-1], _target(hint, key))
    last = Content()
    for key, label, _ in more:  # they come most needed first, and help lists them all
        hint = toned(key_name(key), "accent", bold=True) + " " + toned(label, "muted")
        longer = joined(last, _target(hint, key))
        if longer.cell_length > room + 2:  # it may use the right margin
            break
        last = longer
    return [fitted("  " + row, width).stylize_before("on $surface") for row in (*rows, last)]


class Footer(Widget):
    """A notice, the keys for the work in hand, then those for what can be done anywhere."""

    DEFAULT_CSS = "Footer { dock: bottom; height: auto; text-wrap: nowrap; }"
    moved_at = 0.0  # when its keys last changed
    _notice = Content()
    _touched: tuple[str | None, float] = (None, 0)
    _keys: tuple[Hints, Hints] = ((), ())

    def show(self, text: Text, main: Sequence[KeyBinding], more: Sequence[KeyBinding]) -> None:
        notice, keys = toned(text), (_hints(main), _hints(more))
        if keys != self._keys:
            self.moved_at = now()
        if keys != self._keys or not notice.is_same(self._notice):
            self._notice, self._keys = notice, keys
            self.refresh(layout=len(self._lines(self.size.width)) != self.size.height)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._touched = (event.style.meta.get("tap"), event.time)

    def on_click(self, event: events.Click) -> None:
        """A tap counts if it begins and ends on one key, so a swipe presses nothing."""
        key, time = self._touched
        if key and key == event.style.meta.get("tap") and event.button <= 1:
            self.post_message(Tapped(key, time))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._lines(width))

    def render(self) -> Content:
        return Content("\n").join(self._lines(self.size.width))

    def _lines(self, width: int) -> list[Content]:
        notice, room = [self._notice], max(width - 4, 20)
        if self._notice.cell_length > room or "\n" in self._notice.plain:
            notice = self._notice.wrap(room)[:3]
        return [*("  " + line for line in notice), *_key_rows(*self._keys, width)]
