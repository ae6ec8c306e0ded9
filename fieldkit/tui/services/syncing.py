"""Syncs with remembered places in the background, and shows what is only on this laptop."""

from functools import partial
from time import monotonic

from fieldkit.actions.sync import sync_report, syncing
from fieldkit.actions.sync.run import SyncOutcome
from fieldkit.actions.sync.sync_report import SyncReport
from fieldkit.actions.sync.sync_report_text import Line, account
from fieldkit.common.errors import Damaged, FieldkitError
from fieldkit.common.text import format_duration
from fieldkit.common.time_left import TimeLeft
from fieldkit.tui.framework.keys import Cancelled, KeyBinding
from fieldkit.tui.framework.threads import in_thread
from fieldkit.tui.shell import Shell
from fieldkit.tui.text import Tone, counted

EVERY_SECONDS = 30
_OLD_SECONDS = 4 * 3600
_LINES_KEPT = 400


class Syncer:
    """Runs the background sync, and keeps its reports."""

    def __init__(self, app: Shell) -> None:
        self.app, self.project = app, app.project
        self.lines: list[Line] = []  # of the reports so far, the latest first
        self.unread = False  # a background sync brought trouble that nobody has looked at
        self.paused = self.stopped = False
        self._running = self._writing = False
        self._due = 0.0
        self._left, self._words = TimeLeft(), ""
        self._said: set[str] = set()

    def tick(self) -> None:
        self.show_status()
        if not (self._running or self.paused or self.stopped) and monotonic() >= self._due:
            self._running = True
            self.app.launch(self._background)

    def show_status(self) -> None:
        project = self.project
        if self._writing and not self.stopped:  # a long sync seldom leaves the database free
            self.app.set_status("sync", "syncing" + (self._words and f", {self._words}"), "live")
            return
        with project.if_free() as free:
            if self.stopped or not free:
                return
            try:
                alone = syncing.only_on_laptop(project)
                # Practice work has nowhere to go unless someone wants to practise syncing.
                idle = project.practice and not syncing.remembered(project)
            except FieldkitError:
                return  # whatever is wrong with the database, the work in hand reports it
        tone: Tone = "muted"
        if self.unread:
            text, tone = "F5: read sync", "fail"
        elif alone.since:
            span = project.clock.now() - alone.since
            text = f"{alone.records:,} only here" + (
                f", {format_duration(span, 'rough')}" if span.total_seconds() >= 60 else ""
            )
            tone = "warn" if span.total_seconds() > _OLD_SECONDS else "muted"
        else:
            text = f"{counted(alone.files, 'file')} only here" if alone.files else "synced"
        self.app.set_status("sync", "" if idle else text, tone)

    def _report(self, done: int, total: int, text: str = "") -> None:
        if self.stopped or self.paused:  # a sync by hand takes over
            raise Cancelled
        self._writing = True
        self._words = self._left.words(done, total, monotonic()).removeprefix("about ")

    async def _background(self) -> None:
        def work() -> tuple[list[SyncOutcome], SyncReport]:
            outcomes, _ = syncing.sync_remembered(self.project, gentle=True, report=self._report)
            return outcomes, sync_report.pending(self.project)

        self._left = TimeLeft()
        try:
            outcomes, arrived = await in_thread(work)
        except Exception as error:
            if self.stopped:  # the app closed the project beneath it
                return
            self.paused = self.paused or isinstance(error, Damaged)
            raise
        finally:
            self._running, self._writing, self._due = False, False, monotonic() + EVERY_SECONDS
        if self.paused or self.stopped:
            return
        # A stick that stays full, or a pack that stays bad, is mentioned once.
        problems = {text for o in outcomes for text in (o.error, *(bad.name for bad in o.refused)) if text}
        fresh, self._said = problems - self._said, problems | self._said
        if arrived.records or fresh:
            self.keep(outcomes, arrived)
        if arrived.troubles or arrived.clocks or arrived.warnings or fresh:
            self.unread = True
            first = next(iter(arrived.troubles), None)
            what = (
                f"{first.state} at {first.step or 'the plan'} on {first.name}"
                if first
                else "something needs a look"
            )
            self.app.say(f"Sync: {what}. Press F5 to read it.", "warn")
        await self.sound(arrived)

    def keep(self, outcomes: list[SyncOutcome], arrived: SyncReport) -> None:
        heading: Line = ("muted", f"{self.project.clock.now():%H:%M} UTC")
        # Whether the stick can be pulled is true only for the moment, so it is not kept.
        lines = (line for line in account(outcomes, arrived) if line[0] != "pass")
        self.lines = [heading, *lines, ("plain", ""), *self.lines[:_LINES_KEPT]]

    async def sound(self, arrived: SyncReport) -> None:
        """Sound the report's alarms. The report persists until all are acknowledged, even over a crash."""
        self.show_status()
        paused, self.paused = self.paused, True
        try:
            for alarm in arrived.alarms:
                go = KeyBinding("r", f"Open {alarm.name}", partial(self.app.open_rack, alarm.rack))
                await self.app.alarm("POWERED ON", alarm.text, [go])
        finally:
            self.paused = paused
        sync_report.acknowledge(self.project, arrived)


def syncer(app: Shell) -> Syncer:
    """The app's one `Syncer`."""
    if "sync" not in app.shared:
        app.shared["sync"] = Syncer(app)
    found: Syncer = app.shared["sync"]
    return found


def start(app: Shell) -> None:
    """Start syncing in the background."""
    syncer(app).tick()
    app.set_interval(1, syncer(app).tick)


def stop(app: Shell) -> None:
    """Stop syncing, since the app is closing."""
    syncer(app).stopped = True
