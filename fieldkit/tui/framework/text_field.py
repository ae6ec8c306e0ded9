"""Textual's `Input`, typed into by the scanner gate."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.suggester import SuggestFromList
from textual.widgets import Input

from fieldkit.tui.text import printable

_LONGEST = 2000
_LEFT_TO_THE_SCREEN = ("submit", "cut", "copy", "paste")  # Enter moves on, and Ctrl+C quits


def _shown(text: Text) -> Text:
    # Wrapped, a suggestion would send line breaks to the terminal and litter the rows below.
    return Text(printable(text.plain), no_wrap=True, overflow="ignore", end="")


class TextField(Input, inherit_bindings=False):
    """One line of typed or pasted text."""

    BINDINGS: ClassVar[list[BindingType]] = [
        one for one in Input.BINDINGS if isinstance(one, Binding) and one.action not in _LEFT_TO_THE_SCREEN
    ]
    FOCUS_ON_CLICK = False  # the screen's `editor` says where the focus is

    def __init__(self, placeholder: str = "") -> None:
        super().__init__(placeholder=placeholder, select_on_focus=False, compact=True)
        self.highlighter = _shown  # type: ignore[assignment]
        self.cursor_blink = False
        self._suggestions: Sequence[str] = ()

    def load(self, value: str, *, selected: bool = False) -> None:
        """Replace the text. If it is `selected`, typing replaces it in turn."""
        self.value = value
        self.action_end()
        if selected:
            self.select_all()

    def enter(self, text: str) -> None:
        """Type or paste at the cursor."""
        room = _LONGEST - len(self.value) + len(self.selected_text)
        self.replace(text[: max(room, 0)], *self.selection)

    def suggest(self, suggestions: Sequence[str]) -> None:
        """Offer these as completions."""
        self._suggestions = suggestions
        shown = [printable(one) for one in suggestions]
        self.suggester = SuggestFromList(shown, case_sensitive=False) if shown else None
        self.placeholder = next(iter(shown), "")

    @property
    def completion(self) -> str:
        """The suggestion that would add to the text. `Input` finds it in a worker, too late for a scanner."""
        typed = self.value.casefold()
        found = next((one for one in self._suggestions if one.casefold().startswith(typed)), "")
        return found if len(found) > len(self.value) else ""

    def action_cursor_right(self, select: bool = False) -> None:
        if self.completion and not select:
            self.load(self.completion)
        else:
            super().action_cursor_right(select)

    def on_resize(self) -> None:
        self.call_after_refresh(self.mutate_reactive, Input.selection)  # scrolls the cursor into view
