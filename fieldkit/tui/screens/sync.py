"""Syncing by hand, the remembered places, and the report of what arrived."""

import asyncio
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from textwrap import fill

from textual.app import ComposeResult
from textual.content import Content

from fieldkit.actions.sync import sticks, sync_report, syncing
from fieldkit.actions.sync.run import SyncOutcome
from fieldkit.actions.sync.sync_report import SyncReport
from fieldkit.actions.sync.sync_report_text import Line, needs_reading, on_a_stick
from fieldkit.common.reporter import Reporter
from fieldkit.common.text import age
from fieldkit.sync.opening import open_place
from fieldkit.sync.remote import StickOut
from fieldkit.tui.framework.threads import in_thread
from fieldkit.tui.kit import Ask, Column, KeyBinding, Label, MenuItem, Page, Rows, Shell, toned
from fieldkit.tui.services.syncing import syncer
from fieldkit.tui.text import Text, counted, joined

_SYNCING = "Syncing: leave the stick in"
_DRIVE_SECONDS = 2
_WIDTH = 68  # inside a dialog that scrolls


async def ask_place(app: Shell, title: str, others: Iterable[tuple[str, str]] = ()) -> str:
    """Ask for a place to sync with. `others` are further choices, as (address, title)."""
    plugged = await app.work("Looking for drives", lambda _: sticks.plugged_in())
    found = [(one.address, _named(one.address, [one])) for one in plugged]
    folder = "Another folder, or a network share" if found else "A USB stick or a network share"
    chosen = await app.pick(title, [*others, *found, (Ellipsis, folder), (None, "An S3 bucket")])
    if chosen is Ellipsis:
        return str(await app.pick_path("The folder to sync with", folder=True))
    if chosen is not None:
        return str(chosen)
    text = (
        "The keys come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, as they were when fieldkit started."
    )
    ask = Ask("address", "Bucket", value="s3://", hint="s3://BUCKET/PREFIX", check=open_place)
    return (await app.form(title, [ask], text, verb="Use it", confirms=False))["address"]


async def sync_now(app: Shell, address: str | None = None, *, thorough: bool = False) -> None:
    """Sync with one place, or with every remembered place in reach."""
    project, background = app.project, syncer(app)
    if address is None and not syncing.remembered(project):
        address = await ask_place(app, "Where do you sync?")

    def work(report: Reporter, anyway: bool = False) -> tuple[list[SyncOutcome], list[str], SyncReport]:
        if address is None:
            outcomes, absent = syncing.sync_remembered(project, gentle=True, report=report)
        else:
            one = syncing.sync(project, address, anyway=anyway, thorough=thorough, gentle=True, report=report)
            outcomes, absent = [one], []
        return outcomes, absent, sync_report.pending(project, report)

    background.paused = True
    try:
        try:
            outcomes, absent, arrived = await app.work(_SYNCING, work)
        except StickOut as out:
            advice = "Press n and plug in the stick. A copy on this disk would be lost with the laptop."
            await app.confirm("Sync to this laptop's own disk?", f"{out.why}\n\n{advice}", "Sync here")
            outcomes, absent, arrived = await app.work(_SYNCING, partial(work, anyway=True))
        if arrived.records or needs_reading(outcomes, arrived):
            background.keep(outcomes, arrived)
        await background.sound(arrived)
    finally:
        background.paused = False
    if background.unread or needs_reading(outcomes, arrived):
        await show_reports(app)
    if not outcomes:
        if not isinstance(app.page, SyncPage):
            app.show(SyncPage())
        app.say(" ".join(absent), "warn")
    elif not any(outcome.error for outcome in outcomes):
        moved = f"{sum(o.received for o in outcomes):,} in, {sum(o.sent for o in outcomes):,} out"
        if not any(o.received or o.sent for o in outcomes) and (
            files := sum(o.files_received + o.files_sent for o in outcomes)
        ):
            moved = counted(files, "attachment")
        missed = f" Out of reach: {counted(len(absent), 'place')}." if absent else ""
        if all(outcome.own_disk for outcome in outcomes):
            app.say(f"Synced only to this laptop's own disk: {moved}.{missed}", "warn")
        else:
            sticks = " The stick can be pulled." if any(map(on_a_stick, outcomes)) else ""
            app.say(f"Synced: {moved}.{sticks}{missed}", "pass")


def styled(lines: Iterable[Line]) -> Content:
    """A report's lines, wrapped and coloured for a dialog."""

    def hanging(text: str) -> str:
        indent = text[: len(text) - len(text.lstrip(" "))]
        return fill(text, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)

    return Content("\n").join(toned(hanging(text), tone, bold=tone == "fail") for tone, text in lines)


async def show_reports(app: Shell) -> None:
    """Show the reports of the syncs so far."""
    background = syncer(app)
    background.unread = False
    background.show_status()
    await app.tell("What the sync brought", styled(background.lines))


def _named(address: str, plugged: Sequence[sticks.Stick]) -> Content:
    """An address, after the name of its drive if that is plugged in."""
    name = next((stick.drive.name for stick in plugged if stick.holds(address)), "")
    return joined(name, toned(address, "muted" if name else "plain"))


def _address(place: syncing.Remembered, plugged: Sequence[sticks.Stick]) -> Content:
    return joined(toned("own disk" if place.own_disk else "", "warn"), _named(place.address, plugged))


class SyncPage(Page):
    """Lists the remembered places, and syncs with one."""

    heading = "Sync"
    help = (
        "Sync adds records and never removes one, so any order is safe. F5 syncs from any screen, and these "
        "places sync by themselves when in reach. Check reads a whole place again and mends it."
    )
    DEFAULT_CSS = "SyncPage #state { margin-bottom: 1; }"
    _plugged: Sequence[sticks.Stick] = ()
    _known: Sequence[str] = ()

    def body(self) -> ComposeResult:
        self._state = Label(id="state")
        columns = [Column("Place"), Column("Last sync", 13), Column("To send", 8, right=True)]
        self._places = Rows(columns, empty="No place yet. Plug in a stick, or press a.")
        yield self._state
        yield self._places
        self.run_worker(self._follow_drives(), "drives")

    async def _follow_drives(self) -> None:
        while True:
            if (plugged := await in_thread(sticks.plugged_in)) != list(self._plugged):
                self._plugged = plugged
                self.app.changed()
            await asyncio.sleep(_DRIVE_SECONDS)

    def update(self) -> None:
        project = self.project
        alone, now = syncing.only_on_laptop(project), project.clock.now()
        if alone.since:
            here = toned(
                f"{counted(alone.records, 'record')}, the oldest from {age(alone.since, now)}", "warn"
            )
        else:
            here = (
                toned(counted(alone.files, "attachment"), "warn") if alone.files else toned("nothing", "pass")
            )
        taken = "of every rack" if syncing.takes_everything(project) else "of racks worked on here"
        self._state.show(
            joined(
                joined(toned("Only on this laptop", "muted"), here),
                joined(toned("Takes attachments  ", "muted"), taken),
                by="\n",
            )
        )
        places, plugged = syncing.remembered(project), self._plugged
        self._known = [place.address for place in places]
        rows: list[tuple[str, list[Text]]] = [
            (place.address, [_address(place, plugged), age(place.synced, now), f"{place.lacks:,}"])
            for place in places
        ]
        new = (stick.address for stick in plugged if stick.address not in self._known)
        rows += [(address, [_named(address, plugged), toned("new", "accent"), ""]) for address in new]
        self._places.show(rows)

    def keys(self) -> Iterable[KeyBinding]:
        address = self._places.current
        if address:
            yield KeyBinding("y", "Sync", partial(sync_now, self.app, address), confirms=True)
        yield KeyBinding("a", "Add", self._add)
        if syncer(self.app).lines:
            yield KeyBinding("r", "Report", partial(show_reports, self.app))
        yield KeyBinding("t", "Attachments", self._attachments)
        if address in self._known:
            yield KeyBinding("c", "Check", partial(sync_now, self.app, address, thorough=True), confirms=True)
            yield KeyBinding("x", "Forget", partial(self._forget, address))
        yield from self._places.keys()

    async def _add(self) -> None:
        await sync_now(self.app, await ask_place(self.app, "Add a place"))

    async def _attachments(self) -> None:
        choices = [
            (True, "Every rack's", "Needed to sign, and to carry them on"),
            (False, "Only for racks worked on here", "Saves space and time"),
        ]
        text = "Every rack's state arrives either way. This laptop's own attachments are always sent."
        chosen = await self.app.pick(
            "Take which attachments?", choices, text, syncing.takes_everything(self.project)
        )
        syncing.take_everything(self.project, chosen)

    async def _forget(self, address: str) -> None:
        await self.app.confirm("Forget this place?", f"{address}\n\nNothing in it is removed.", "Forget")
        syncing.forget(self.project, address)


_STOPPED_CHECKS: set[Path] = set()  # a check goes on only from one that this app began


async def verify(app: Shell) -> None:
    """Check every record, and show the findings."""
    from fieldkit.actions.verify.own_project import verify_project

    project, resume = app.project, app.project.folder in _STOPPED_CHECKS
    _STOPPED_CHECKS.add(project.folder)
    findings = await app.work(
        "Checking every record", lambda report: verify_project(project, resume=resume, report=report)
    )
    _STOPPED_CHECKS.remove(project.folder)
    if findings.facts.get("derived") is False:
        await app.confirm(
            "The rack list is out of step", "The records are sound. Work it out again?", "Rebuild"
        )
        findings = await app.work(
            "Rebuilding", lambda report: verify_project(project, rebuild=True, report=report)
        )
    lines: list[Line] = [("fail", text) for text in findings.problems]
    lines += [("warn", text) for text in findings.warnings]
    lines += [("plain", text) for text in findings.checked]
    lines += [("muted", text) for text in findings.notes]
    await app.tell(
        "VERIFIED" if findings.ok else "NOT VERIFIED", styled(lines), "pass" if findings.ok else "fail"
    )


MENU = [
    MenuItem("Sync places", lambda app: app.show(SyncPage()), "Crew", "Sticks, shares and buckets"),
    MenuItem("Verify the records", verify, "This laptop", "Every hash, signature and attachment"),
]
