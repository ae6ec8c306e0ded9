"""Questions answered from the keyboard, one after another."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import zip_longest

from textual import events
from textual.app import ComposeResult
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from fieldkit.common.errors import BadInput
from fieldkit.tui.framework.keys import KeyBinding, Tapped
from fieldkit.tui.framework.text_field import TextField
from fieldkit.tui.text import fitted, joined, printable, tappable, toned

_WIDEST_BOX = 44
_ABOUT_Y = "Here y is a letter. Enter ends the answer."


@dataclass(frozen=True)
class Ask:
    """One question of a form."""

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
    offer: str = ""  # unlike `value`, it is no answer until Enter accepts it


class Form(Widget):
    """A list of questions. One text field moves to the question under the cursor."""

    DEFAULT_CSS = """
    Form { height: auto; max-height: 100%; text-wrap: nowrap; }
    Form > TextField { position: absolute; }
    """

    def __init__(
        self, asks: Iterable[Ask] = (), on_done: Callable[[], object] | None = None, *, id: str | None = None
    ) -> None:
        super().__init__(id=id)
        self.asks: list[Ask] = []
        self._values: dict[str, str] = {}  # the answers that were typed, chosen or set
        self._offered: dict[str, str] = {}  # the values that the questions came with
        self._in_field: str | None = None  # the question whose answer is in the text field
        self._done = on_done
        self._at: int | None = None  # None once the cursor has left the last question
        self._complaint = ("", "")  # what is wrong, and with which text
        self._typed_y = False  # in this field, perhaps meant as the key that records
        self.show(asks)
        self.edit()

    @cached_property
    def _field(self) -> TextField:
        field = TextField()
        field.display = False  # until it is placed
        return field

    def compose(self) -> ComposeResult:
        yield self._field

    def show(self, asks: Iterable[Ask]) -> None:
        """Change the questions, keeping what was typed."""
        was, active = self.asks, self._active
        self.asks = list(asks)
        names = [ask.name for ask in self.asks]
        for ask in self.asks:
            self._offered.setdefault(ask.name, ask.value)
        if names != [ask.name for ask in was]:
            gap = self._first_gap()
            at = names.index(active.name) if active and active.name in names else None
            self._go(gap if gap is not None and (at is None or gap < at) else at)
        self._show_offer()

    def _show_offer(self) -> None:
        if (ask := self._active) and self.typing:
            self._field.placeholder = printable(ask.offer or next(iter(ask.suggestions), ""))

    def _text(self, name: str) -> str:
        before = self._values.get(name, self._offered[name])
        if name != self._in_field:
            return before
        text, ask = self._field.value, next((ask for ask in self.asks if ask.name == name), None)
        if ask is None or ask.secret or text == before or (bare := text.rstrip("y")) == text:
            return text
        # A y by itself, or one that spoils a number, was meant as a key.
        if not bare.strip():
            return self._offered[name] if name not in self._values else ""
        return bare if _refusal(ask, text) and not _refusal(ask, bare) else text

    def answers(self) -> dict[str, str]:
        texts = ((ask, self._text(ask.name)) for ask in self.asks)
        return {ask.name: text if ask.secret else text.strip() for ask, text in texts}

    def set(self, name: str, value: str) -> None:
        self._values[name] = value
        if name == self._in_field:
            self._field.load(value)
        self.refresh()

    def clear(self) -> None:
        self.leave()
        self._values = dict.fromkeys(self._offered, "")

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
    def field(self) -> TextField | None:
        return self._field if self.typing else None

    @property
    def _active(self) -> Ask | None:
        return None if self._at is None else self.asks[self._at]

    def edit(self) -> None:
        """Go to the first question that lacks a good answer, or else to the first."""
        self._go((self._first_gap() or 0) if self.asks else None)

    def go_to(self, name: str) -> None:
        self._go([ask.name for ask in self.asks].index(name))

    def leave(self) -> None:
        self._go(None)

    def _go(self, at: int | None, complaint: str = "") -> None:
        self._at = at
        ask = self._active
        name = ask.name if ask and not ask.choices else None
        if name != self._in_field:
            if (left := self._in_field) and (left in self._values or self._text(left) != self._offered[left]):
                self._values[left] = self._text(left)
            self._in_field, self._typed_y = None, False
            if ask and name:
                self._field.suggest(())
                self._field.password = ask.secret
                self._field.load(self._text(name), selected=name not in self._values)
                self._field.suggest(ask.suggestions)
            self._in_field = name
        self._complaint = (complaint, self._text(ask.name) if ask else "")
        self._show_offer()
        self._place_field()
        self.refresh(layout=True)

    def _fault(self, ask: Ask) -> str:
        text = self.answers()[ask.name]
        if not text and not ask.optional and ask.offer:
            return "Press Enter to accept it, or type another."
        if not text and not ask.optional and ask.suggestions:
            return f"Type it, or press Tab for {ask.suggestions[0]}."
        if not text:
            return "" if ask.optional else "Choose one." if ask.choices else "This is needed."
        return _refusal(ask, text)

    def _first_gap(self) -> int | None:
        return next((at for at, ask in enumerate(self.asks) if self._fault(ask)), None)

    def on_input_changed(self) -> None:
        complaint, about = self._complaint
        if not (self._in_field and (ask := self._active)):
            return
        text, before = self._field.value, self._values.get(ask.name, self._offered[ask.name])
        typed_y = text.endswith("y") and not ask.secret and text != before
        if (complaint and text != about) or (typed_y and not self._typed_y):
            self._typed_y |= typed_y  # it stays, or the rows would jump at each y in a word
            self._go(self._at)

    def on_click(self, event: events.Click) -> None:
        if target := event.style.meta.get("tap"):
            self.post_message(Tapped(partial(self._tap, *target)))

    def _tap(self, name: str, choice: str | None = None) -> object:
        at = next((at for at, ask in enumerate(self.asks) if ask.name == name), None)
        self._go(at)
        return None if at is None or choice is None else self._choose(self.asks[at], choice)

    def keys(self) -> Iterator[KeyBinding]:
        ask, at = self._active, self._at
        if (gap := self._first_gap()) is not None:
            yield KeyBinding("y", "", partial(self._go, gap, self._fault(self.asks[gap])))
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
        elif ask.offer and not self._text(ask.name):
            offer = toned(ask.offer).truncate(24, ellipsis=True).plain
            yield KeyBinding("enter", f"Accept {offer}", partial(self._choose, ask, ask.offer))
            yield KeyBinding("tab", "", partial(self._field.load, ask.offer))
        elif completion := self._field.completion:
            yield KeyBinding("tab", "Complete", partial(self._field.load, completion))
        yield KeyBinding("enter", "Next" if self._text(ask.name) or not ask.optional else "Skip", self._next)
        yield KeyBinding("tab", "", self._next)
        yield KeyBinding("down", "", partial(self._go, at + 1 if at + 1 < len(self.asks) else None))
        if at:
            yield KeyBinding("up", "Back", partial(self._go, at - 1))

    def _choose(self, ask: Ask, choice: str) -> object:
        self.set(ask.name, choice)
        return self._next()

    def _turn(self, ask: Ask, by: int) -> None:
        choices = [*ask.choices, *([""] if ask.optional else [])]
        text = self._text(ask.name)
        self.set(ask.name, choices[(choices.index(text) + by) % len(choices) if text in choices else 0])

    def _next(self) -> object:
        assert self._at is not None
        if self._in_field and (text := self._text(self._in_field)) != self._field.value:
            self._field.load(text)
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

    def on_resize(self) -> None:
        self._place_field()

    def _place_field(self) -> None:
        if not self.size.width:
            return
        self._field.display = self.typing
        if (ask := self._active) and self.typing:
            blocks, (left, room) = self._blocks(self.size.width), self._columns(self.size.width)
            row = sum(map(len, blocks[: self._at])) - self._first_row(blocks)
            self._field.styles.offset = (left + 4, row)
            self._field.styles.width = _box_width(ask, room)

    def _first_row(self, blocks: list[list[Content]]) -> int:
        """The first row in view, such that the cursor's question and the next one show."""
        end = sum(map(len, blocks[: None if self._at is None else self._at + 2]))
        return max(min(end - self.size.height, sum(map(len, blocks[: self._at]))), 0)

    def render(self) -> Content:
        blocks = self._blocks(self.size.width)
        return Content("\n").join([line for block in blocks for line in block][self._first_row(blocks) :])

    def _columns(self, width: int) -> tuple[int, int]:
        """The widths of the titles and of the answers."""
        longest = max((toned(ask.title).cell_length for ask in self.asks), default=0)
        left = max(min(longest, width - 32), 8)
        return left, max(width - left - 4, 8)

    def _blocks(self, width: int) -> list[list[Content]]:
        """Each question's rows."""
        left, room = self._columns(width)
        blocks = []
        for ask in self.asks:
            active = ask is self._active
            titles = toned(ask.title, "strong" if active else "plain").wrap(left)
            values = self._answer_rows(ask, room) if active else [self._answered(ask, room)]
            about_y = toned(_ABOUT_Y if self._typed_y else "", "warn")
            if active and (note := toned(self._complaint[0], "fail") or about_y or toned(ask.hint, "muted")):
                values += [" " + line for line in note.wrap(room - 1)]
            mark = toned("▌ " if active else "  ", "accent")
            rows = zip_longest(titles, values, fillvalue=Content())
            blocks.append(
                [tappable(mark + fitted(title, left + 2), (ask.name,)) + rest for title, rest in rows]
            )
        return blocks

    def _answered(self, ask: Ask, room: int) -> Content:
        text = self._text(ask.name)
        shown = toned("•" * len(text) if ask.secret else text, "accent", bold=True)
        blank = toned("optional" if ask.optional else "…", "muted")
        value = joined(shown, toned(ask.unit, "muted"), by=" ") if text else blank
        return tappable(fitted(" " + value, room), (ask.name,))

    def _answer_rows(self, ask: Ask, room: int) -> list[Content]:
        if not ask.choices:
            return [" " * (_box_width(ask, room) + 1) + toned(ask.unit, "muted")]
        rows = [Content()]
        for place, choice in enumerate(ask.choices, 1):
            option = toned(f" {place} " if place < 10 else " ", "accent", bold=True) + toned(f"{choice} ")
            if choice == self._text(ask.name):
                option = option.stylize("bold $background on $accent")
            if rows[-1] and rows[-1].cell_length + option.cell_length > room:
                rows.append(Content())
            rows[-1] += tappable(option, (ask.name, choice)) + " "
        return rows


def _refusal(ask: Ask, text: str) -> str:
    try:
        if ask.check:
            ask.check(text.strip() if not ask.secret else text)
    except BadInput as error:
        return str(error)
    return ""


def _box_width(ask: Ask, room: int) -> int:
    return max(min(room - toned(ask.unit).cell_length - 1, 16 if ask.unit else _WIDEST_BOX), 3)
