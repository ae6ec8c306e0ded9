"""What a key does, and who takes typed text."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

Handler = Callable[[], object]  # plain or async


class Cancelled(Exception):
    """The person backed out of a dialog. It ends the handler that opened it, quietly."""


@dataclass(frozen=True)
class KeyBinding:
    key: str  # a character, or Textual's name for the key
    label: str  # for the footer; "" hides it
    handler: Handler
    confirms: bool = False  # it records something, so only a deliberate press counts

    def __post_init__(self) -> None:
        if self.confirms and self.key == "enter":
            raise ValueError("A scanner types Enter, so Enter cannot confirm.")

    @property
    def types(self) -> bool:
        """A text field would take it."""
        return len(self.key) == 1 or self.key == "space"


@dataclass(frozen=True)
class KeyPress:
    key: str
    character: str  # "" for a key that types nothing
    time: float  # when the terminal sent it

    @property
    def name(self) -> str:
        """As a `KeyBinding` spells it."""
        return self.character.strip() or self.key


class Editor(Protocol):
    @property
    def typing(self) -> bool: ...

    @property
    def secret(self) -> bool: ...

    def take(self, stroke: KeyPress) -> bool:
        """False for a key that is not for editing."""
