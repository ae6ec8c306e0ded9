"""A picture drawn in half blocks: two pixels to a character."""

from typing import TYPE_CHECKING

from textual.color import Color
from textual.content import Content, Span
from textual.style import Style
from textual.widget import Widget

from fieldkit.tui.text import toned

if TYPE_CHECKING:
    from PIL.Image import Image


class Picture(Widget):
    """Shows an RGB picture as large as its room allows, or else a few words."""

    DEFAULT_CSS = "Picture { text-wrap: nowrap; content-align: center top; }"
    _picture: "Image | None" = None
    _instead = ""

    def show(self, picture: "Image | None", instead: str = "") -> None:
        if picture is not self._picture or instead != self._instead:
            self._picture, self._instead = picture, instead
            self.refresh()

    def render(self) -> Content:
        if self._picture is None or not self.size.area:
            return toned(self._instead, "muted")
        scale = min(self.size.width / self._picture.width, self.size.height * 2 / self._picture.height)
        width, rows = max(int(self._picture.width * scale), 1), max(int(self._picture.height * scale / 2), 1)
        pixels = self._picture.resize((width, rows * 2)).tobytes()

        def colour(x: int, y: int) -> Color:
            at = 3 * (y * width + x)
            return Color(pixels[at], pixels[at + 1], pixels[at + 2])

        def row(y: int) -> Content:
            styles = (Style(foreground=colour(x, y), background=colour(x, y + 1)) for x in range(width))
            return Content("▀" * width, [Span(x, x + 1, style) for x, style in enumerate(styles)])

        return Content("\n").join(row(2 * y) for y in range(rows))
