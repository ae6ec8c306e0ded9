"""The base of every screen, and of every step's panel."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import Screen
from textual.widget import Widget

from fieldkit.tui.framework.keys import Editor, KeyBinding
from fieldkit.tui.text import Text
from fieldkit.tui.widgets.bars import Footer, StatusBar
from fieldkit.tui.widgets.display import Label

if TYPE_CHECKING:
    from fieldkit.actions.workstation import Workstation
    from fieldkit.rules.engine.progress import RackProgress
    from fieldkit.rules.model.plan import RackPlan
    from fieldkit.rules.model.step import Step
    from fieldkit.tui.app import FieldkitApp

GROUPS = ("Rack", "Plan", "Paper", "Instruments", "Crew", "Supervisor", "This laptop")


@dataclass(frozen=True)
class MenuItem:
    """A line of the menu. A module in `screens` lists its own in `MENU`."""

    title: str
    open: Callable[["FieldkitApp"], object]
    group: str = "This laptop"
    about: str = ""
    rack: bool = False  # only with a rack in view


class Part:
    """What pages and panels have in common."""

    if TYPE_CHECKING:

        @property
        def app(self) -> "FieldkitApp": ...

    @property
    def project(self) -> "Workstation":
        return self.app.project

    def keys(self) -> Iterable[KeyBinding]:
        """What can be done now. Of two with the same key, the first counts."""
        return ()

    def update(self) -> None:
        """Redraw from the records. Called once mounted, and after every handler."""

    def scanned(self, code: str) -> bool | Awaitable[bool]:
        """False leaves the scan to the frame."""
        return False

    def takes_paste(self) -> Callable[[str], object] | None:
        """A handler for a whole paste. Without one, each of its lines is a scan."""
        return None

    def editor(self) -> Editor | None:
        """Whatever takes typed text."""
        return None


class Page(Part, Screen[None], inherit_bindings=False):  # type: ignore[misc]  # `app` is narrowed
    heading: Text = ""
    help = ""
    AUTO_FOCUS = ""
    ALLOW_SELECT = False

    arrived = False  # mounted, and so ready for keys
    closed = False

    def compose(self) -> ComposeResult:
        yield self.status
        yield Label(self.heading, "strong", id="heading")
        with Vertical(id="body"):
            yield from self.body()
        yield self.footer

    @cached_property
    def status(self) -> StatusBar:
        return StatusBar()

    @cached_property
    def footer(self) -> Footer:
        return Footer()

    def body(self) -> ComposeResult:
        yield from ()

    def on_mount(self) -> None:
        self.arrived = True
        self.app.arrive()

    def on_resize(self) -> None:
        self.app.changed()

    @property
    def settled(self) -> bool:
        return self.arrived

    def rack_in_view(self) -> str | None:
        return None

    def point_at(self, rack: str) -> None:
        """For a page that lists racks: put the cursor on this one."""

    def more_keys(self) -> Iterable[KeyBinding]:
        """For the footer's second row."""
        yield KeyBinding("escape", "Back", self.close)

    def redraw(self) -> None:
        self.update()
        for heading in self.query_children("#heading").results(Label):
            heading.show(self.heading)

    def close(self) -> None:
        self.closed = True
        self.app.drop_closed()


class Panel(Part, Widget):  # type: ignore[misc]  # `app` is narrowed
    """The working area of one step."""

    DEFAULT_CSS = "Panel { height: 1fr; }"
    compact = False  # on a small terminal, give the "why" line's room to the panel
    airy = False  # the panel needs little room, so the text above it can be spaced out
    stays = False  # wait for `n` after a pass

    # Not None while a passed step is being done again: the items to redo, or none for any of them.
    redo: frozenset[str | None] | None = None

    def __init__(self, rack: str, step: "Step") -> None:
        super().__init__()
        self.rack, self.step = rack, step

    @property
    def progress(self) -> "RackProgress":
        return self.project.progress(self.rack)

    @property
    def plan(self) -> "RackPlan":
        return self.progress.plan

    @property
    def busy(self) -> bool:
        """True keeps it on show although the step cannot be worked."""
        return False

    def limit(self) -> Text:
        return ""

    def item(self) -> str | None:
        """The cable or node under the cursor."""
        return None

    def stop(self) -> None:
        """Drop any live capture: the panel is leaving, or another rack's label was scanned."""

    def render(self) -> str:
        return ""
