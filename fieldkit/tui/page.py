"""The base classes of a page and of a step's panel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.containers import HorizontalGroup, Vertical
from textual.widget import Widget

from fieldkit.tui.framework.screen import BaseScreen, Editor, Interactive
from fieldkit.tui.shell import Shell
from fieldkit.tui.text import Text
from fieldkit.tui.widgets.display import Label
from fieldkit.tui.widgets.search import Search

if TYPE_CHECKING:
    from fieldkit.actions.workstation import Workstation
    from fieldkit.rules.engine.progress import RackProgress
    from fieldkit.rules.model.plan import RackPlan
    from fieldkit.rules.model.step import Step

GROUPS = ("Shift", "Rack", "Dock", "Plan", "Paper", "Instruments", "Crew", "Supervisor", "This laptop")


@dataclass(frozen=True)
class MenuItem:
    """A line of the menu. A module in `screens` lists its own in `MENU`."""

    title: str
    open: Callable[[Shell], object]
    group: str = "This laptop"
    about: str = ""
    rack: bool = False  # only with a rack in view


class Page(BaseScreen):
    """A full screen: the status bar, a heading, a body and the footer."""

    app: Shell
    search: Search | None = None  # shown beside the heading

    @property
    def project(self) -> "Workstation":
        return self.app.project

    def compose(self) -> ComposeResult:
        yield self.status
        with HorizontalGroup(id="top"):
            yield Label(self.heading, "strong", id="heading")
            if self.search:
                yield self.search
        with Vertical(id="body"):
            yield from self.body()
        yield self.footer

    def body(self) -> ComposeResult:
        yield from ()

    def editor(self) -> Editor | None:
        return self.search

    def redraw(self) -> None:
        self.update()
        self.query_one("#heading", Label).show(self.heading)


class Panel(Interactive, Widget):
    """The working area of one step. Each module in `steps` names its own as `PANEL: type[Panel]`."""

    DEFAULT_CSS = "Panel { height: 1fr; }"
    app: Shell
    compact: ClassVar[bool] = False  # on a small terminal, give the "why" line's room to the panel
    airy: ClassVar[bool] = False  # the panel needs little room, so the text above it can be spaced out
    stays: ClassVar[bool] = False  # wait for `n` after a pass
    takes_rack_label: ClassVar[bool] = False  # `scanned` also gets the scan that opened the rack

    # Not None while a passed step is being done again: the items to redo, or none for any of them.
    redo: frozenset[str | None] | None = None

    def __init__(self, rack: str, step: "Step") -> None:
        super().__init__()
        self.rack, self.step = rack, step

    @classmethod
    def for_step(cls, step: "Step") -> "type[Panel]":
        """The class to show for this step. Override it where a kind has several."""
        return cls

    @property
    def project(self) -> "Workstation":
        return self.app.project

    @property
    def progress(self) -> "RackProgress":
        return self.project.progress(self.rack)

    @property
    def plan(self) -> "RackPlan":
        return self.progress.plan

    @property
    def busy(self) -> bool:
        """Whether to keep it on show although the step cannot be worked."""
        return False

    def limit(self) -> Text:
        """The step's limit, for the text above the panel."""
        return ""

    def item(self) -> str | None:
        """The cable or node under the cursor."""
        return None

    def stop(self) -> None:
        """Drop any live capture: the panel is leaving, or another rack's label was scanned."""

    def render(self) -> str:
        return ""
