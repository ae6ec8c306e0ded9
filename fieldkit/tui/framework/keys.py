"""Keys that depend on the records, and the input that reaches the scanner gate.

Fixed keys are Textual `BINDINGS`. A Textual binding has one label and one action for its whole class, and
no mark for a key that records something. On a step, `y` changes all three with the records.
"""

from collections.abc import Callable
from dataclasses import dataclass

from textual.message import Message

Handler = Callable[[], object]  # plain or async


class Cancelled(Exception):
    """The person backed out of a dialog. It quietly ends the handler that opened it."""


class Deferred(Cancelled):
    """The action became a request to a supervisor, so the form that asked for it closes too."""


@dataclass(frozen=True)
class KeyBinding:
    """A key, its label in the footer, and what it does."""

    key: str  # a character, or Textual's name for the key
    label: str  # "" hides it
    handler: Handler
    confirms: bool = False  # it records something, so only a deliberate press counts

    def __post_init__(self) -> None:
        if self.confirms and self.key == "enter":
            raise ValueError("A scanner types Enter, so Enter cannot confirm.")

    @property
    def types(self) -> bool:
        """Whether a text field would take this key."""
        return len(self.key) == 1 or self.key == "space"


@dataclass(frozen=True)
class KeyPress:
    """One key, paste or tap."""

    key: str  # "paste" for a paste, and "" for a tap that has its own `handler`
    character: str  # "" for a key that types nothing, and the whole text of a paste
    time: float  # when the terminal sent it
    tap: bool = False
    handler: Handler | None = None

    @property
    def name(self) -> str:
        """The key as a `KeyBinding` spells it."""
        return self.character.strip() or self.key


class Tapped(Message):
    """A tap on its way to the gate. It presses a key, or runs a handler that records nothing."""

    def __init__(self, action: str | Handler, time: float | None = None) -> None:
        super().__init__()
        key, handler = (action, None) if isinstance(action, str) else ("", action)
        self.press = KeyPress(key, "", self.time if time is None else time, True, handler)


def now() -> float:
    """The time by the clock that Textual stamps keys with, which differs between systems."""
    return Message().time
