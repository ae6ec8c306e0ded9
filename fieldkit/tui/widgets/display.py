"""Text, large digits, verdicts and a bar."""

from rich.segment import Segment
from rich.style import Style
from textual.content import Content
from textual.geometry import Size
from textual.renderables.digits import Digits
from textual.widget import Widget

from fieldkit.rules.model.verdict import Verdict
from fieldkit.tui.text import Text, Tone, badge, joined, toned


class Label(Widget):
    """Text that is never read as markup, and that takes no room while it is empty."""

    DEFAULT_CSS = "Label { height: auto; }"

    def __init__(
        self, text: Text = "", tone: Tone = "plain", *, id: str | None = None, classes: str = ""
    ) -> None:
        super().__init__(id=id, classes=classes, markup=False)
        self._tone = tone
        self.text = toned(text, tone)

    def show(self, text: Text, tone: Tone | None = None) -> None:
        content = toned(text, tone or self._tone)
        if not content.is_same(self.text):
            self.text = content
            self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return super().get_content_height(container, viewport, width) if self.text else 0

    def render(self) -> Content:
        return self.text


def _large(value: str) -> list[str]:
    segments = Digits(value).render(Style(bold=True))
    return "".join(one.text for one in segments if isinstance(one, Segment)).splitlines()


class Reading(Label):
    """A value to be read at arm's length."""

    DEFAULT_CSS = "Reading { height: 4; width: auto; text-wrap: nowrap; }"

    def __init__(
        self, caption: str = "", unit: str = "", *, id: str | None = None, classes: str = ""
    ) -> None:
        super().__init__(id=id, classes=classes)
        self.caption, self.unit, self.value = caption, unit, ""
        self.show("")

    def show(self, text: Text, tone: Tone | None = "live", note: Text = "") -> None:
        self.value = str(text)
        tone = (tone or "live") if self.value else "muted"
        top, middle, bottom = (toned(row, tone, bold=True) for row in _large(self.value or "---"))
        heading = joined(toned(self.caption, "muted"), toned(note, tone, bold=True))
        super().show(Content("\n").join([heading, top, middle, joined(bottom, self.unit, by=" ")]))


def verdict_words(verdict: Verdict, *, marginal: bool = False, typed: bool = False) -> Content:
    """A verdict and its qualifiers, as badges."""
    words = [verdict.upper(), *(["MARGINAL"] if marginal else []), *(["TYPED"] if typed else [])]
    return joined(*map(badge, words), by=" ")


class Bar(Widget):
    """A progress bar, with words beside it."""

    DEFAULT_CSS = "Bar { height: 1; }"
    _shown: tuple[float, Content, Tone] = (0, Content(), "live")

    def show(self, fraction: float, text: Text = "", tone: Tone = "live") -> None:
        shown = (min(max(fraction, 0), 1), toned(text), tone)
        if shown != self._shown or not shown[1].is_same(self._shown[1]):
            self._shown = shown
            self.refresh()

    def render(self) -> Content:
        fraction, words, tone = self._shown
        width = max(self.size.width - (words.cell_length + 2 if words else 0), 0)
        full = int(width * fraction)
        return joined(toned("━" * full, tone) + Content.styled("━" * (width - full), "$line"), words)
