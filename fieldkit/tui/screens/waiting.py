"""Records that wait for earlier ones, and the racks that they hold up."""

from collections.abc import Iterator

from textual.app import ComposeResult

from fieldkit.actions.work import waiting
from fieldkit.rules.engine.other_racks import gist_of, is_fail
from fieldkit.tui.kit import Ask, Column, KeyBinding, Label, MenuItem, Page, Rows, Shell, toned

_ADVICE = (
    "These came without the records before them, so their racks take no safety step and no signature. "
    "Sync with the laptop that wrote them (F5)."
)


async def set_aside(app: Shell, rack: str) -> None:
    """Let a rack go on without the records that it waits for."""

    async def record(answers: dict[str, str]) -> None:
        await app.act(waiting.set_aside, app.project, rack, answers["reason"])

    text = (
        "Only if the earlier records will never come. The sign-off says so. "
        "Each fail among them needs a retest."
    )
    name = app.project.plan(rack).name
    await app.supervised_form(
        f"{name}: go on without them", [Ask("reason", "Reason")], text, "Set aside", submit=record
    )
    app.say(f"{name} goes on without the records that wait.", "warn")


class WaitingRecordsPage(Page):
    """Lists the records that arrived without earlier ones."""

    heading = "Waiting records"
    help = f"{_ADVICE} If that laptop is lost, a supervisor can set them aside."
    DEFAULT_CSS = "WaitingRecordsPage #about { height: 3; border-top: solid $line; }"

    def __init__(self) -> None:
        super().__init__()
        columns = [Column("Rack", 12), Column("When (UTC)", 12), Column("By", 14), Column("What")]
        self._rows, self._about = Rows(columns, empty="No records wait."), Label(id="about")
        self._shown: object = None

    def body(self) -> ComposeResult:
        yield from (self._rows, self._about)

    def keys(self) -> Iterator[KeyBinding]:
        if self._rows.current:
            yield KeyBinding("enter", "Read all", lambda: self.app.tell(self.heading, self._rows.current[2]))
            yield KeyBinding("x", "Set this rack's aside", lambda: set_aside(self.app, self._rows.current[0]))
        yield from self._rows.keys()

    def update(self) -> None:
        if self._shown == (state := (self.project.version, self.project.waiting_version)):
            return
        self._shown = state
        self._rows.show(
            (
                (progress.rack, record.id, gist_of(record)),
                [
                    progress.name,
                    toned(f"{record.when:%d %b %H:%M}", "muted"),
                    record.person,
                    toned(gist_of(record), "fail" if is_fail(record) else "plain"),
                ],
            )
            for progress in waiting.held_up(self.project)
            for record in sorted(progress.awaited, key=is_fail, reverse=True)
        )
        self._about.show(toned(_ADVICE if self._rows.values else "", "warn"))


MENU = [
    MenuItem(
        "Waiting records",
        lambda app: app.show(WaitingRecordsPage()),
        "Crew",
        "What holds a rack up after a sync",
    )
]
