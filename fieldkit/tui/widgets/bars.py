"""The status bar above every page, and the notice and keys below it."""

from collections.abc import Sequence
from functools import lru_cache

from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.text import badge, fitted, joined, spread, toned

_NAMES = {
    "escape": "Esc",
    "down": "↑↓",
    "up": "↑",
    "right": "←→",
    "left": "←",
    "backspace": "Bksp",
    "pagedown": "PgDn",
}


class StatusBar(Widget):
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
    return _NAMES.get(key, key if len(key) == 1 else key.capitalize())


Hints = tuple[tuple[str, str, bool], ...]  # each key's name and label, and whether it confirms


def _hints(keys: Sequence[KeyBinding]) -> Hints:
    return tuple((key_name(key.key), key.label, key.confirms) for key in keys if key.label)


@lru_cache(maxsize=64)
def _key_rows(main: Hints, more: Hints, width: int) -> list[Content]:
    room, rows = max(width - 4, 20), [Content()]
    for name, label, confirms in main:
        cap = badge(name, "accent") if confirms else toned(f" {name} ").stylize("bold $accent on $panel")
        hint = cap + " " + toned(label, "strong" if confirms else "plain")
        if rows[-1] and rows[-1].cell_length + hint.cell_length + 2 > room:
            rows.append(Content())
        rows[-1] = joined(rows[-1], hint)
    last = Content()
    for name, label, _ in more:  # they come most needed first, and help lists them all
        longer = joined(last, toned(name, "accent", bold=True) + " " + toned(label, "muted"))
        if longer.cell_length > room:
            break
        last = longer
    return [fitted("  " + row, width).stylize_before("on $surface") for row in (*rows, last)]


class Footer(Widget):
    """A notice, the keys for the work in hand, then those for what can be done anywhere."""

    DEFAULT_CSS = "Footer { dock: bottom; height: auto; text-wrap: nowrap; }"
    _notice = Content()
    _keys: tuple[Hints, Hints] = ((), ())

    def show(self, notice: Content, main: Sequence[KeyBinding], more: Sequence[KeyBinding]) -> None:
        keys = (_hints(main), _hints(more))
        if keys != self._keys or not notice.is_same(self._notice):
            self._notice, self._keys = notice, keys
            self.refresh(layout=len(self._lines(self.size.width)) != self.size.height)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._lines(width))

    def render(self) -> Content:
        return Content("\n").join(self._lines(self.size.width))

    def _lines(self, width: int) -> list[Content]:
        notice, room = [self._notice], max(width - 4, 20)
        if self._notice.cell_length > room or "\n" in self._notice.plain:
            notice = self._notice.wrap(room)[:3]
        return [*("  " + line for line in notice), *_key_rows(*self._keys, width)]
