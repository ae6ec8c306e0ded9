"""Questions answered from the keyboard, one after another."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from fieldkit.common.errors import BadInput
from fieldkit.tui.framework.keys import KeyBinding, KeyPress
from fieldkit.tui.text import fitted, joined, toned
from fieldkit.tui.widgets.line import Line

_WIDEST_BOX = 44


@dataclass(frozen=True)
class Ask:
    name: str
    title: str
    value: str = ""
    unit: str = ""
    choices: Sequence[str] = ()
    optional: bool = False
    secret: bool = False
    hint: str = ""
    check: Callable[[str], object] | None = None  # raises BadInput
    suggestions: Sequence[str] = ()


class Form(Widget):
    DEFAULT_CSS = "Form { height: auto; max-height: 100%; text-wrap: nowrap; }"

    def __init__(
        self, asks: Iterable[Ask] = (), on_done: Callable[[], object] | None = None, *, id: str | None = None
    ) -> None:
        super().__init__(id=id)
        self.asks: list[Ask] = []
        self._lines: dict[str, Line] = {}
        self._done = on_done
        self._at: int | None = None  # None once the cursor has left the last question
        self._complaint = ""
        self.show(asks)
        self.edit()

    def show(self, asks: Iterable[Ask]) -> None:
        """Change the questions, keeping what was typed."""
        was, active = self.asks, self._active
        self.asks = list(asks)
        names = [ask.name for ask in self.asks]
        for ask in self.asks:
            self._lines.setdefault(ask.name, Line(ask.value, secret=ask.secret))
        if names != [ask.name for ask in was]:
            gap = self._first_gap()
            self._at = names.index(active.name) if active and active.name in names else None
            if gap is not None and (self._at is None or gap < self._at):
                self._at = gap
            self.refresh(layout=True)

    def answers(self) -> dict[str, str]:
        lines = ((ask, self._lines[ask.name].text) for ask in self.asks)
        return {ask.name: text if ask.secret else text.strip() for ask, text in lines}

    def set(self, name: str, value: str) -> None:
        self._lines[name].set(value)
        self.refresh()

    def clear(self) -> None:
        for line in self._lines.values():
            line.set("")
        self.leave()

    @property
    def complete(self) -> bool:
        return self._first_gap() is None

    @property
    def editing(self) -> bool:
        return self._at is not None

    @property
    def typing(self) -> bool:
        return self._active is not None and not self._active.choices

    @property
    def secret(self) -> bool:
        return self._active is not None and self._active.secret

    @property
    def _active(self) -> Ask | None:
        return None if self._at is None else self.asks[self._at]

    def edit(self) -> None:
        """Go to the first question that lacks a good answer, or else to the first."""
        self._go((self._first_gap() or 0) if self.asks else None)

    def leave(self) -> None:
        self._go(None)

    def _go(self, at: int | None, complaint: str = "") -> None:
        self._at, self._complaint = at, complaint
        self.refresh(layout=True)

    def _fault(self, ask: Ask) -> str:
        text = self.answers()[ask.name]
        if not text and not ask.optional and (ghost := self._ghost(ask)):
            return f"Type it, or press Tab for {ghost}."
        if not text:
            return "" if ask.optional else "Choose one." if ask.choices else "This is needed."
        try:
            if ask.check:
                ask.check(text)
        except BadInput as error:
            return str(error)
        return ""

    def _first_gap(self) -> int | None:
        return next((at for at, ask in enumerate(self.asks) if self._fault(ask)), None)

    def _ghost(self, ask: Ask) -> str:
        text = self._lines[ask.name].text
        return next((one[len(text) :] for one in ask.suggestions if one.lower().startswith(text.lower())), "")

    def take(self, stroke: KeyPress) -> bool:
        ask = self._active
        if ask is None or ask.choices:
            return False
        line = self._lines[ask.name]
        if stroke.key in ("right", "tab") and self._ghost(ask):
            line.set(next(one for one in ask.suggestions if one.lower().startswith(line.text.lower())))
        elif not line.take(stroke):
            return False
        self.refresh(layout=bool(self._complaint))
        self._complaint = ""
        return True

    def keys(self) -> Iterator[KeyBinding]:
        ask, at = self._active, self._at
        if ask is None or at is None:
            if self.asks:
                label = "Change" if self.complete else ""
                yield KeyBinding("up", label, partial(self._go, len(self.asks) - 1))
            if not self.complete:
                yield KeyBinding("enter", "Fill in", self.edit)
            return
        for place, choice in enumerate(ask.choices[:9], 1):
            yield KeyBinding(
                str(place), choice if len(ask.choices) < 4 else "", partial(self._choose, ask, choice)
            )
        if ask.choices:
            yield KeyBinding("right", "Choose" if len(ask.choices) > 3 else "", partial(self._turn, ask, 1))
            yield KeyBinding("left", "", partial(self._turn, ask, -1))
        elif self._ghost(ask):
            yield KeyBinding("tab", "Complete", self._next)
        yield KeyBinding(
            "enter", "Next" if self._lines[ask.name].text or not ask.optional else "Skip", self._next
        )
        yield KeyBinding("tab", "", self._next)
        yield KeyBinding("down", "", partial(self._go, at + 1 if at + 1 < len(self.asks) else None))
        if at:
            yield KeyBinding("up", "Back", partial(self._go, at - 1))

    def _choose(self, ask: Ask, choice: str) -> object:
        self._lines[ask.name].set(choice)
        return self._next()

    def _turn(self, ask: Ask, by: int) -> None:
        choices = [*ask.choices, *([""] if ask.optional else [])]
        text = self._lines[ask.name].text
        self.set(ask.name, choices[(choices.index(text) + by) % len(choices) if text in choices else 0])

    def _next(self) -> object:
        assert self._at is not None
        if fault := self._fault(self.asks[self._at]):
            self._go(self._at, fault)
        elif self._at + 1 < len(self.asks):
            self._go(self._at + 1)
        elif (gap := self._first_gap()) is not None:
            self._go(gap, self._fault(self.asks[gap]))
        else:
            self.leave()
            return self._done() if self._done else None
        return None

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return sum(map(len, self._blocks(width)))

    def render(self) -> Content:
        blocks = self._blocks(self.size.width)
        lines = [line for block in blocks for line in block]
        end = sum(map(len, blocks[: len(blocks) if self._at is None else self._at + 2]))
        start = sum(map(len, blocks[: len(blocks) if self._at is None else self._at]))
        return Content("\n").join(lines[max(min(end - self.size.height, start), 0) :])

    def _blocks(self, width: int) -> list[list[Content]]:
        longest = max((toned(ask.title).cell_length for ask in self.asks), default=0)
        left = max(min(longest, width - 32), 8)
        room = max(width - left - 4, 8)
        blocks = []
        for ask in self.asks:
            active = ask is self._active
            titles = toned(ask.title, "strong" if active else "plain").wrap(left) or [Content()]
            values = self._value(ask, room, active=active)
            note = toned(self._complaint, "fail") if self._complaint else toned(ask.hint, "muted")
            values += [" " + line for line in note.wrap(room - 1)] if active and note else []
            mark = toned("▌ " if active else "  ", "accent")
            blocks.append(
                [
                    mark
                    + fitted(titles[at] if at < len(titles) else "", left + 2)
                    + Content().join(values[at : at + 1])
                    for at in range(max(len(titles), len(values)))
                ]
            )
        return blocks

    def _value(self, ask: Ask, room: int, *, active: bool) -> list[Content]:
        line, unit = self._lines[ask.name], toned(ask.unit, "muted")
        if not active:
            blank = toned("optional" if ask.optional else "…", "muted")
            value = joined(toned(line.visible, "accent", bold=True), unit, by=" ") if line.text else blank
            return [fitted(" " + value, room)]
        if not ask.choices:
            width = min(room - unit.cell_length - 1, 16 if ask.unit else _WIDEST_BOX)
            return [joined(line.box(width, self._ghost(ask)), unit, by=" ")]
        rows = [Content()]
        for place, choice in enumerate(ask.choices, 1):
            option = toned(f" {place} " if place < 10 else " ", "accent", bold=True) + toned(f"{choice} ")
            if choice == line.text:
                option = option.stylize("bold $background on $accent")
            if rows[-1] and rows[-1].cell_length + option.cell_length > room:
                rows.append(Content())
            rows[-1] += option + " "
        return rows
