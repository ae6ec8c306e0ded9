"""Narrowing a list by typing."""

from collections.abc import Iterator

from textual.app import ComposeResult
from textual.containers import HorizontalGroup

from fieldkit.rules.records.ids import fold
from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.framework.text_field import TextField
from fieldkit.tui.widgets.display import Label


class Search(HorizontalGroup):
    """A search box, hidden until `/` is pressed."""

    def __init__(self) -> None:
        super().__init__()
        self._field, self.typing, self.display = TextField(), False, False

    def compose(self) -> ComposeResult:
        yield from (Label("Search", "muted"), self._field)

    @property
    def field(self) -> TextField | None:
        return self._field if self.typing else None

    @property
    def text(self) -> str:
        return self._field.value

    def keys(self) -> Iterator[KeyBinding]:
        if self.typing or self.text:
            yield KeyBinding("escape", "Show all", self.clear)
        yield KeyBinding("/", "Search", self._begin)

    def _begin(self) -> None:
        self.typing = self.display = True

    def finish(self) -> None:
        """Keep the search, and give the letters back to the screen."""
        self.typing, self.display = False, bool(self.text)

    def clear(self) -> None:
        self._field.clear()
        self.finish()

    @property
    def words(self) -> list[str]:
        return fold(self.text).split()

    def finds(self, *texts: object) -> bool:
        """Whether these texts hold every word of the search."""
        words = self.words
        found = fold(" ".join(map(str, texts))) if words else ""
        return all(word in found for word in words)
