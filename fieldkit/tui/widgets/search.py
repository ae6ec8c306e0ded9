"""Narrowing a list by typing."""

from collections.abc import Iterator

from textual.content import Content

from fieldkit.rules.records.ids import fold
from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.text import toned
from fieldkit.tui.widgets.line import Line


class Search(Line):
    def keys(self) -> Iterator[KeyBinding]:
        if self.typing or self.text:
            yield KeyBinding("escape", "Show all", self.clear)
        yield KeyBinding("/", "Search", self._begin)

    def _begin(self) -> None:
        self.typing = True

    def finish(self) -> None:
        self.typing = False

    def clear(self) -> None:
        self.set("")
        self.typing = False

    @property
    def words(self) -> list[str]:
        return fold(self.text).split()

    def finds(self, *texts: object) -> bool:
        words = self.words
        found = fold(" ".join(map(str, texts))) if words else ""
        return all(word in found for word in words)

    def shown(self) -> Content:
        box = self.box(24) if self.typing else toned(self.text, "accent", bold=True)
        return toned("Search ", "muted") + box if self.typing or self.text else Content()
