"""The first run, and the way back from a project that will not open."""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from textual.app import ComposeResult

from fieldkit.actions.project.paths import holds_project, practice_folder
from fieldkit.common.errors import BadInput, Damaged, FieldkitError
from fieldkit.common.reporter import Reporter
from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.framework.rows import Column, Rows
from fieldkit.tui.page import Page
from fieldkit.tui.shell import Shell
from fieldkit.tui.text import toned
from fieldkit.tui.widgets.display import Label
from fieldkit.tui.widgets.form import Ask

if TYPE_CHECKING:
    from fieldkit.actions.workstation import Workstation

Way = tuple[str, str, str, Callable[[Shell], Awaitable[None]]]
_NAME = """\
┏━╸ ╻ ┏━╸ ╻   ╺┳┓ ╻┏  ╻ ╺┳╸
┣╸  ┃ ┣╸  ┃    ┃┃ ┣┻┓ ┃  ┃
╹   ╹ ┗━╸ ┗━╸ ╺┻┛ ╹ ╹ ╹  ╹"""


async def open_demo(app: Shell) -> None:
    """Open the practice project, and make it first if need be."""

    def work(report: Reporter) -> "Workstation":
        from fieldkit.actions.practice import demo

        return demo.open_demo(folder, report)

    folder = practice_folder(app.folder)
    new = not holds_project(folder)
    app.open(await app.work("Setting up the practice racks" if new else "Opening the demo", work))
    if new:
        app.say(
            "Start with the first rack: press Enter. It has a tilt, a leak and a dirty connector to find.",
            "accent",
        )


async def _create(app: Shell) -> None:
    from fieldkit.actions.project.key_files import SHORTEST, check_new_passphrase

    asks = [
        Ask("name", "Project name"),
        Ask("supervisor", "Supervisor's name"),
        Ask(
            "passphrase",
            "Passphrase",
            secret=True,
            hint=f"{SHORTEST} characters or more. It cannot be reset.",
            check=check_new_passphrase,
        ),
        Ask("again", "Passphrase again", secret=True),
    ]

    def check(answers: dict[str, str]) -> None:
        if answers["passphrase"] != answers["again"]:
            raise BadInput("The two passphrases differ. Type both again.")

    answers = await app.form("Create a project", asks, verb="Create", submit=check)
    from fieldkit.actions.sync.create import found

    founding = (answers[name] for name in ("name", "supervisor", "passphrase"))
    app.open(await app.work("Creating the project", lambda report: found(app.folder, *founding)))
    app.say("Add a deputy or a recovery key soon (m, Crew): a forgotten passphrase ends all signing.", "warn")


async def _join(app: Shell) -> None:
    from fieldkit.tui.screens.join import join

    await join(app)


async def _recover(app: Shell) -> None:
    from fieldkit.tui.screens.join import recover

    await recover(app)


async def _accept(app: Shell) -> None:
    from fieldkit.tui.screens.acceptance import open_acceptance

    await open_acceptance(app)


_WAYS: tuple[Way, ...] = (
    ("d", "Try the demo", "Practice racks, simulated instruments", open_demo),
    ("c", "Create a project", "You are its supervisor", _create),
    ("j", "Join a project", "With a supervisor's invitation", _join),
    ("r", "Recover a project", "From a stick or a bucket", _recover),
    ("a", "Acceptance check", "Instruments, scanner and printer", _accept),
)


class WelcomePage(Page):
    """Offers to try the demo, or to create, join or recover a project."""

    help = "A laptop holds one project. The demo keeps apart from it, and everything it prints says PRACTICE."

    def __init__(self, trouble: FieldkitError | None = None) -> None:
        super().__init__()
        self._trouble = trouble
        self._ways = [
            way for way in _WAYS if not trouble or (isinstance(trouble, Damaged) and way[3] is _recover)
        ]
        self._rows = Rows([Column("", 1), Column("", 18), Column()])
        self._rows.show(
            (way, [toned(way[0], "accent", bold=True), way[1], toned(way[2], "muted")]) for way in self._ways
        )

    def body(self) -> ComposeResult:
        self.status.display = False
        yield Label(toned(_NAME, "accent", bold=True))
        if self._trouble:
            yield Label(toned("The project did not open. ", "fail", bold=True) + toned(str(self._trouble)))
        else:
            yield Label("Move GPU racks one checked step at a time, with no network.")
        yield self._rows
        yield Label(f"\nData folder: {self.app.folder}", "muted")

    def keys(self) -> Iterable[KeyBinding]:
        if self._ways:
            yield KeyBinding("enter", "Select", partial(self._rows.current[3], self.app))
        yield from self._rows.keys()
        for letter, title, _, way in self._ways:
            yield KeyBinding(letter, "Demo" if way is open_demo else title.split()[0], partial(way, self.app))

    def more_keys(self) -> Iterable[KeyBinding]:
        return ()
