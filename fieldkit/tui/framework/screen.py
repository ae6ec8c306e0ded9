"""A screen whose keys pass through the scanner gate."""

from collections.abc import Awaitable, Callable, Iterable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Protocol, cast

from textual.binding import ActiveBinding
from textual.keys import key_to_character
from textual.screen import Screen

from fieldkit.tui.framework.bars import Footer, StatusBar
from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.text import Text

if TYPE_CHECKING:
    from fieldkit.tui.framework.text_field import TextField


class Editor(Protocol):
    """A form, a search or anything else that has text fields."""

    @property
    def field(self) -> "TextField | None":
        """The field that takes the letters now, if any."""


class _Stack(Protocol):
    def arrive(self) -> None: ...
    def changed(self) -> None: ...
    def drop_closed(self) -> None: ...


class Interactive:
    """What a screen or a step's panel overrides to draw itself and to take input."""

    def update(self) -> None:
        """Redraw from the records. Called once mounted, and after every handler."""

    def keys(self) -> Iterable[KeyBinding]:
        """What can be done now. Of two with the same key, the first counts."""
        return ()

    def scanned(self, code: str) -> bool | Awaitable[bool]:
        """Take a scan, or return False to leave it to the app."""
        return False

    def takes_paste(self) -> Callable[[str], object] | None:
        """A handler for a whole paste. Without one, each of its lines is a scan."""
        return None

    def editor(self) -> Editor | None:
        """Whatever takes typed text."""
        return None


class BaseScreen(Interactive, Screen[Any], inherit_bindings=False):
    """The base of pages and dialogs."""

    heading: Text = ""
    help = ""
    tests_scanner = False  # it takes every scan, just as it came
    AUTO_FOCUS = ""
    ALLOW_SELECT = False

    arrived = False  # mounted, and so ready for keys
    closed = False

    @cached_property
    def status(self) -> StatusBar:
        return StatusBar()

    @cached_property
    def footer(self) -> Footer:
        return Footer()

    def on_mount(self) -> None:
        self.arrived = True
        cast(_Stack, self.app).arrive()

    def on_resize(self) -> None:
        cast(_Stack, self.app).changed()

    def close(self) -> None:
        """Leave the stack. `dismiss` removes whichever screen is on top, which may be an alarm."""
        self.closed = True
        cast(_Stack, self.app).drop_closed()

    def redraw(self) -> None:
        self.update()

    @property
    def settled(self) -> bool:
        """Whether it is ready for the next key."""
        return self.arrived

    def rack_in_view(self) -> str | None:
        """The rack that it shows, or that its cursor is on."""
        return None

    def step_in_view(self) -> tuple[str, str] | None:
        """The rack and the step that can be worked on it."""
        return None

    def point_at(self, rack: str) -> None:
        """For a page that lists racks: put the cursor on this one."""

    def more_keys(self) -> Iterable[KeyBinding]:
        """Keys for the footer's second row."""
        yield KeyBinding("escape", "Back", self.close)

    def focus_field(self) -> "TextField | None":
        """Give the focus to the field that takes the letters, and return it."""
        field = editor.field if (editor := self.editor()) else None
        self.set_focus(field if field and field.is_mounted else None, scroll_visible=False)
        return field

    def all_keys(self) -> tuple[list[KeyBinding], list[KeyBinding]]:
        """Every key that works now, as the footer's two rows. A text field has the first claim."""
        field = self.focus_field()
        active = self.active_bindings.values()
        editing = (self._from_binding(one) for one in active if one.node is field)
        fixed = (self._from_binding(one) for one in active if one.node is not field)
        main: list[KeyBinding] = []
        more: list[KeyBinding] = []
        taken: set[str] = set()
        for row, keys in ((main, editing), (main, self.keys()), (more, self.more_keys()), (more, fixed)):
            for key in keys:
                if key.key not in taken and not (field and key.types):
                    taken.add(key.key)
                    row.append(key)
        return main, more

    def _from_binding(self, active: ActiveBinding) -> KeyBinding:
        binding = active.binding
        character = key_to_character(binding.key) or ""
        return KeyBinding(
            character if character.strip() and character.isprintable() else binding.key,
            binding.description if binding.show else "",
            partial(self.app.run_action, binding.action, active.node),
        )
