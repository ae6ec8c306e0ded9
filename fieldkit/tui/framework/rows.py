"""A table and a grid with a cursor. Both draw only what is in view, so their size costs nothing.

Textual's lists measure every row. Showing 1,400 racks takes 400 ms in a `DataTable` and 100 ms in an
`OptionList`, against 13 ms here. A search does that on each key, whose budget is 100 ms.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from textual import events
from textual.content import Content
from textual.geometry import Offset, Size
from textual.widget import Widget

from fieldkit.tui.framework.keys import KeyBinding, Tapped
from fieldkit.tui.text import Text, Tone, fitted, toned

_GAP = 2


@dataclass(frozen=True)
class Column:
    """A column of `Rows`."""

    title: str = ""
    width: int | None = None  # None shares what the others leave
    right: bool = False


@dataclass(frozen=True)
class GridCell:
    """A cell of a `Grid`."""

    value: Any
    text: Text
    tone: Tone = "plain"


class _Chooser(Widget):
    """A cursor that stays on its value while the values around it change."""

    def __init__(self, on_move: Callable[[], object] | None, id: str | None, classes: str) -> None:
        super().__init__(id=id, classes=classes)
        self.values: list[Any] = []
        self.cursor = True  # False hides it
        self._at = self._top = 0
        self._moved = on_move

    @property
    def current(self) -> Any:
        return self.values[self._at] if self.values else None

    def select(self, value: Any) -> None:
        if value in self.values:
            self._at = self.values.index(value)
            self.refresh()

    def move(self, by: int) -> None:
        self._at = max(min(self._at + by, len(self.values) - 1), 0)
        self.refresh()
        if self._moved:
            self._moved()

    def _index_at(self, offset: Offset) -> int:
        raise NotImplementedError

    def on_click(self, event: events.Click) -> None:
        """A tap moves the cursor. A tap where the cursor is presses Enter, which never confirms."""
        offset = event.get_content_offset(self)
        at = -1 if offset is None or event.button > 1 or not self.cursor else self._index_at(offset)
        if 0 <= at < len(self.values):
            self.post_message(Tapped("enter" if at == self._at else partial(self._move_to, self.values[at])))

    def _move_to(self, value: Any) -> None:
        self.select(value)
        self.move(0)

    def _set(self, values: list[Any]) -> None:
        was, resized = self.current, len(values) != len(self.values)
        self.values = values
        self._at = max(min(self._at, len(values) - 1), 0)
        self.select(was)
        self.refresh(layout=resized and self.styles.is_auto_height)

    def _moves(self, label: str, **steps: int) -> Iterator[KeyBinding]:
        whole = len(self.values)
        for key, by in {**steps, "home": -whole, "end": whole}.items() if whole > 1 else ():
            yield KeyBinding(key, label if key == "down" else "", partial(self.move, by))

    def _window(self, line: int, lines: int, height: int) -> range:
        margin = 1 if height > 4 else 0
        self._top = max(min(max(self._top, line + margin + 1 - height), line - margin, lines - height), 0)
        return range(self._top, min(self._top + height, lines))

    def _rail(self, window: range, lines: int) -> list[Content]:
        """A scroll bar, one cell for each line in view."""
        if len(window) >= lines:
            return [Content(" ")] * len(window)
        length = max(len(window) ** 2 // lines, 1)
        start = round(window.start * (len(window) - length) / (lines - len(window)))
        thumb, track = Content.styled("┃", "$muted"), Content.styled("│", "$line")
        return [thumb if start <= at < start + length else track for at in range(len(window))]


class Rows(_Chooser):
    """A table with one value for each row."""

    DEFAULT_CSS = "Rows { height: 1fr; text-wrap: nowrap; }"

    def __init__(
        self,
        columns: Sequence[Column],
        empty: str = "",
        on_move: Callable[[], object] | None = None,
        *,
        id: str | None = None,
        classes: str = "",
    ) -> None:
        super().__init__(on_move, id, classes)
        self.columns, self.empty = columns, empty
        self._cells: Callable[[int], Sequence[Text]] = lambda at: ()

    def show(self, rows: Iterable[tuple[Any, Sequence[Text]]]) -> None:
        listed = list(rows)
        self._cells = lambda at: listed[at][1]
        self._set([value for value, _ in listed])

    def show_lazily(self, values: Iterable[Any], cells: Callable[[Any], Sequence[Text]]) -> None:
        """Show a long list: `cells` is called only for the rows in view."""
        self._cells = lambda at: cells(self.values[at])
        self._set(list(values))

    def keys(self) -> Iterator[KeyBinding]:
        page = max(self.size.height - 2, 1)
        return self._moves("Choose", down=1, up=-1, pagedown=page, pageup=-page)

    @property
    def _headed(self) -> bool:
        return any(column.title for column in self.columns)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return max(len(self.values) + self._headed, 1)

    def _index_at(self, offset: Offset) -> int:
        return self._top + offset.y - self._headed if offset.y >= self._headed else -1

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.post_message(Tapped(partial(self.move, 1)))

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.post_message(Tapped(partial(self.move, -1)))

    def render(self) -> Content:
        if not self.values:
            return Content("\n").join(toned(self.empty, "muted").wrap(max(self.size.width, 1)))
        fixed = sum(column.width or 0 for column in self.columns) + _GAP * (len(self.columns) - 1)
        share = (self.size.width - 4 - fixed) // max(sum(c.width is None for c in self.columns), 1)

        def line(cells: Sequence[Text]) -> Content:
            parts = (
                fitted(cell, share if column.width is None else column.width, right=column.right)
                for cell, column in zip(cells, self.columns, strict=False)
            )
            return fitted(Content(" " * _GAP).join(parts), self.size.width - 3)

        lines = ["  " + line([toned(c.title, "muted") for c in self.columns])] if self._headed else []
        window = self._window(self._at, len(self.values), self.size.height - len(lines))
        for at, rail in zip(window, self._rail(window, len(self.values)), strict=True):
            row = line(self._cells(at))
            if at == self._at and self.cursor:
                lines.append((toned("▌ ", "accent") + row).stylize_before("bold on $panel") + rail)
            else:
                lines.append("  " + row + rail)
        return Content("\n").join(lines)


class Grid(_Chooser):
    """Cells of one width, in as many columns as fit."""

    DEFAULT_CSS = "Grid { height: 1fr; text-wrap: nowrap; }"

    def __init__(
        self,
        cell_width: int = 3,
        on_move: Callable[[], object] | None = None,
        columns: int | None = None,
        *,
        id: str | None = None,
        classes: str = "",
    ) -> None:
        super().__init__(on_move, id, classes)
        self.cell_width, self._columns = cell_width, columns
        self._cells: list[GridCell] = []

    def show(self, cells: Iterable[GridCell]) -> None:
        self._cells = list(cells)
        self._set([cell.value for cell in self._cells])

    def _across(self, width: int) -> int:
        return self._columns or max((width - 1) // self.cell_width, 1)

    def keys(self) -> Iterator[KeyBinding]:
        across = self._across(self.size.width)
        return self._moves("Choose", down=across, up=-across, right=1, left=-1)

    def _index_at(self, offset: Offset) -> int:
        across, column = self._across(self.size.width), offset.x // self.cell_width
        return (self._top + offset.y) * across + column if column < across else -1

    def get_content_width(self, container: Size, viewport: Size) -> int:
        return self._across(container.width) * self.cell_width + 1

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return -(-len(self._cells) // self._across(width))

    def render(self) -> Content:
        across = self._across(self.size.width)
        count = -(-len(self._cells) // across)
        window = self._window(self._at // across, count, self.size.height)
        lines = []
        for row, rail in zip(window, self._rail(window, count), strict=True):
            places = range(row * across, min((row + 1) * across, len(self._cells)))
            lines.append(fitted(Content().join(map(self._cell, places)), self.size.width - 1) + rail)
        return Content("\n").join(lines)

    def _cell(self, at: int) -> Content:
        cell = self._cells[at]
        text = fitted(toned(cell.text, cell.tone), self.cell_width)
        return text.stylize("bold reverse") if at == self._at and self.cursor else text
