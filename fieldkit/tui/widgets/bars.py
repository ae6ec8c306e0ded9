"""The status bar above every page, and the notice and keys below it."""

from collections.abc import Sequence

from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from fieldkit.tui.keys import Key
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


def _hint(key: Key, *, main: bool) -> Content:
    name = key_name(key.key)
    if not main:
        return toned(name, "accent", bold=True) + " " + toned(key.label, "muted")
    cap = badge(name, "accent") if key.confirms else toned(f" {name} ").stylize("bold $accent on $panel")
    return cap + " " + toned(key.label, "strong" if key.confirms else "plain")


class Footer(Widget):
    """The first row is for the work in hand, the second for what can be done anywhere."""

    DEFAULT_CSS = "Footer { dock: bottom; height: auto; text-wrap: nowrap; }"
    _shown: object = None
    _notice = Content()
    _keys: tuple[Sequence[Key], Sequence[Key]] = ((), ())

    def show(self, notice: Content, main: Sequence[Key], more: Sequence[Key]) -> None:
        shown = (
            notice.plain,
            notice.spans,
            [(k.key, k.label, k.confirms) for k in (*main, *more)],
            len(main),
        )
        if shown != self._shown:
            self._shown, self._notice, self._keys = shown, notice, (main, more)
            self.refresh(layout=len(self._lines(self.size.width)) != self.size.height)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._lines(width))

    def render(self) -> Content:
        return Content("\n").join(self._lines(self.size.width))

    def _lines(self, width: int) -> list[Content]:
        room = max(width - 4, 20)
        rows = [Content()]
        for hint in (_hint(key, main=True) for key in self._keys[0] if key.label):
            if rows[-1] and rows[-1].cell_length + hint.cell_length + 2 > room:
                rows.append(Content())
            rows[-1] = joined(rows[-1], hint)
        more = [key for key in self._keys[1] if key.label]
        while (last := joined(*(_hint(key, main=False) for key in more))).cell_length > room:
            more.pop()  # they come most needed first, and help lists them all
        notice = self._notice.wrap(room)[:3] if self._notice else [Content()]
        keys = [fitted("  " + row, width).stylize_before("on $surface") for row in (*rows, last)]
        return [*("  " + line for line in notice), *keys]
