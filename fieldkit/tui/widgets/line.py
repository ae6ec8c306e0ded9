"""One line of typed text."""

from textual.content import Content

from fieldkit.tui.framework.keys import KeyPress
from fieldkit.tui.text import fitted, toned

LONGEST = 2000


class Line:
    def __init__(self, text: str = "", *, secret: bool = False) -> None:
        self.secret, self.typing = secret, False
        self.set(text)
        self.offered = bool(text)  # typing replaces a value that was only offered

    def set(self, text: str) -> None:
        self.text, self._at, self.offered = text, len(text), False

    def take(self, stroke: KeyPress) -> bool:
        text, at = self.text, self._at
        if stroke.character:
            text, at = ("", 0) if self.offered else (text, at)
            if len(text) < LONGEST:
                text, at = text[:at] + stroke.character + text[at:], at + 1
        elif stroke.key == "backspace":
            text, at = text[: max(at - 1, 0)] + text[at:], at - 1
        elif stroke.key == "delete":
            text = "" if self.offered else text[:at] + text[at + 1 :]
        elif stroke.key == "ctrl+u":
            text = ""
        elif stroke.key in ("left", "right", "home", "end"):
            at = {"left": at - 1, "right": at + 1, "home": 0, "end": len(text)}[stroke.key]
        else:
            return False
        self.text, self._at, self.offered = text, max(min(at, len(text)), 0), False
        return True

    @property
    def visible(self) -> str:
        return "•" * len(self.text) if self.secret else self.text

    def box(self, width: int, ghost: str = "") -> Content:
        """With a cursor that does not blink. `ghost` follows the text, faintly."""
        text, at = self.visible, self._at
        start = max(at - width + 3, 0)
        while start < at and toned(text[start:at]).cell_length > width - 3:
            start += 1
        line = toned(text[start:], "accent" if self.offered else "strong") + toned(ghost or " ", "muted")
        line = line.stylize("not dim $background on $accent", at - start, at - start + 1)
        return fitted(" " + line, width).stylize_before("on $panel")
