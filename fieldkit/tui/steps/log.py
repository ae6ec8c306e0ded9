"""A commissioning step: the rack's nodes, what to run on them, and what their logs show."""

from collections.abc import Callable, Iterable, Iterator

from textual.app import ComposeResult
from textual.content import Content

from fieldkit.actions.steps.log import give_practice_logs, step_commands, write_collector
from fieldkit.actions.steps.log.load import Logs, read_paste, read_paths
from fieldkit.actions.steps.log.record import Given, Unplaced, give
from fieldkit.actions.work.dry_run import dry_run
from fieldkit.common.reporter import Reporter
from fieldkit.rules.engine import states
from fieldkit.rules.engine.states import TROUBLE, State
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.log.checks import check_name
from fieldkit.rules.steps.log.commands import COLLECTOR, limit_text
from fieldkit.rules.steps.log.earlier_attempts import EarlierAttempts
from fieldkit.tui.kit import (
    Grid,
    GridCell,
    KeyBinding,
    Label,
    Panel,
    Text,
    badge,
    counted,
    joined,
    tone_of,
    toned,
)
from fieldkit.tui.step_text import mark, state_words, verdict_of
from fieldkit.tui.steps.shared.preview import Line, PreviewDialog, left_out, line_of
from fieldkit.tui.text import tail

_WIDEST_NAME = 15
_SAID_ABOVE = 135  # characters of trouble that the head of the screen shows whole


class LogPanel(Panel):
    """Takes the nodes' logs, and shows each node's result."""

    DEFAULT_CSS = """
    LogPanel Grid { height: auto; max-height: 50%; margin-bottom: 1; }
    LogPanel #found { height: 1fr; }
    """
    compact = True

    def compose(self) -> ComposeResult:
        self._grid, self._found, self._run = Grid(on_move=self._show_node), Label(id="found"), Label()
        self._grid.display = bool(self.step.each)
        self._seen: object = None
        yield from (self._grid, self._found, self._run)

    def limit(self) -> Text:
        return limit_text(check_name(self.step), self.plan)

    def item(self) -> str | None:
        slot: str | None = self._grid.current if self.step.each else None
        return slot

    @property
    def _cells(self) -> dict[str | None, states.ItemState]:
        return self.progress[self.step.id].own_cells

    def update(self) -> None:
        if self._seen is not self.progress:
            first, self._seen = self._seen is None, self.progress
            self._names = {
                slot: host or self.plan.item_name(slot)
                for slot, host in EarlierAttempts(self.progress).hosts().items()
            }
            self._commands = step_commands(self.progress, self.step.id)
            self._show_grid()
            if first:
                self._to_worst()
        self._show_node()

    def _show_grid(self) -> None:
        width = min(max(map(len, self._names.values()), default=0), _WIDEST_NAME)
        self._grid.cell_width = max(width + 4, 12)
        short = {slot: tail(name, width) for slot, name in self._names.items()}
        self._grid.show(
            GridCell(
                slot,
                joined(" " + mark(cell.word), short[slot].ljust(self._grid.cell_width - 3), by=" "),
                tone_of(cell.word) if cell.current else "plain",
            )
            for slot, cell in self._cells.items()
            if slot in short
        )

    def _to_worst(self) -> None:
        order = list(State)
        self._grid.select(min(self._cells.values(), key=lambda cell: order.index(cell.state)).item)

    def _show_node(self) -> None:
        cell = self._cells.get(self.item())
        troubled = [other for other in self._cells.values() if other.state in TROUBLE]
        said_above = cell is not None and troubled == [cell] and len(" ".join(cell.why)) < _SAID_ABOVE
        self._found.show(Content("\n").join(self._findings(cell, reasons=not said_above)) if cell else "")
        waiting = cell is not None and not cell.current
        where, line = self._commands[0]
        run = joined(toned(f"{where}:", "muted"), toned(line, "accent"), by=" ")
        if waiting and check_name(self.step) == "baseline-inventory":
            run = joined(
                run, toned("And the rack's all-reduce, once. Press c for its command.", "muted"), by="\n"
            )
        # The all-reduce line is long, and a fault needs the room.
        self._run.show(run if waiting or len(line) < 70 else "")

    def _findings(self, cell: states.ItemState, *, reasons: bool = True) -> Iterator[Content]:
        name, attempt = toned(self._names.get(cell.item or "", ""), "strong"), cell.latest
        if attempt is None or attempt.void:
            yield joined(
                name, toned("No log yet. Press i for a file, folder or archive, or paste one.", "muted")
            )
            return
        if not attempt.passed and (host := attempt.readings.get("host")):
            name = toned(str(host), "strong")  # the slot keeps the name that last passed in it
        stale = cell.state in (State.STALE, State.CONFLICT)
        verdict = (
            badge(state_words(cell.state).upper(), tone_of(cell.state)) if stale else verdict_of(attempt)
        )
        synthetic = badge("SYNTHETIC", "warn") if attempt.facts.get("synthetic") else ""
        yield joined(name, verdict, synthetic, toned(str(attempt.facts.get("summary", "")), "muted"), by=" ")
        if reasons:
            yield from map(toned, cell.why if stale else attempt.reasons)
        for change in attempt.facts.get("changes", ()):
            yield joined(
                toned("Changed", "warn"), f"{change['what']}: {change['before']} → {change['after']}", by=" "
            )

    def keys(self) -> Iterable[KeyBinding]:
        if self.project.practice:
            yield KeyBinding("y", "Practice", self._practice, confirms=True)
        yield KeyBinding("i", "Logs", self._from_file)
        yield KeyBinding("c", "Command", self._show_commands)
        if (cell := self._cells.get(self.item())) and cell.latest:
            yield KeyBinding("d", "Details", self._details)
        yield KeyBinding("k", "" if cell and cell.latest else "Collector", self._save_collector)
        yield from self._grid.keys()

    def takes_paste(self) -> Callable[[str], object]:
        return self._pasted

    async def _pasted(self, text: str) -> None:
        logs = await self.app.work("Reading the paste", lambda report: read_paste(text))
        # A paste can be a slip of the hand, and what it records stays.
        await self.app.confirm("Judge the paste?", f"It holds the output of {logs.tools}.", verb="Judge")
        await self._give(logs)

    async def _from_file(self) -> None:
        path = await self.app.pick_path("Logs: a file, folder or archive", either=True)

        def read(report: Reporter) -> Logs:
            return read_paths([path], report)

        await self._give(await self.app.work("Reading the logs", read))

    async def _give(self, logs: Logs) -> None:
        app, project, rack, step = self.app, self.project, self.rack, self.step.id
        slot: str | None = None
        past = EarlierAttempts(self.progress)
        spares = {kept: f"The spare for {host}" for host, kept in past.awaited().items()}
        try:
            lines = await app.work("Judging the logs", lambda report: self._preview(logs, None))
        except Unplaced as error:
            nodes = sorted((self._names | spares).items(), key=lambda node: node[0] != self.item())
            slot = await app.pick("Whose log is it?", nodes, text=str(error))
        else:
            # A spare with a new host name would take a free slot, and leave its own to another node.
            hosts = {fold(one.host) for one in logs.captures if one.host}
            if spares and len(hosts) == 1 and hosts.isdisjoint(past.known(self.step).hosts):
                nodes = [("", "A node that was not replaced"), *spares.items()]
                text = f"No log has come from {min(hosts)} before."
                slot = await app.pick("Whose log is it?", nodes, text=text) or None
        if slot:
            lines = await app.work("Judging the logs", lambda report: self._preview(logs, slot))
        # One log of one node is no bulk import, and a clean rack has nothing to look at.
        if (len(lines) > 1 or len(logs.files) > 1) and any(line.word != Verdict.PASS for line in lines):
            await app.ask(PreviewDialog(self.step.each or "rack", lines))
        self._report(await app.work("Recording the logs", lambda _: give(project, rack, step, logs, slot)))

    def _preview(self, logs: Logs, slot: str | None) -> list[Line]:
        project, rack = self.project, self.rack
        before = set(project.history(rack).attempts)
        with dry_run(project):
            given, progress = give(project, rack, self.step.id, logs, slot), project.progress(rack)
            hosts = EarlierAttempts(progress).hosts()
            names = {item: host or progress.plan.item_name(item) for item, host in hosts.items()}
            return [
                *(
                    line_of(one, names.get(one.item or "", progress.name), unchanged=one.id in before)
                    for one in given.attempts
                ),
                *map(left_out, (*given.skipped, *logs.unrecognised)),
            ]

    async def _practice(self) -> None:
        project, rack, step = self.project, self.rack, self.step.id
        given = await self.app.work(
            "Making synthetic logs", lambda _: give_practice_logs(project, rack, step)
        )
        if given.skipped:
            await self.app.tell("Left out", "\n".join(given.skipped), "warn")
        self._report(given)

    def _report(self, given: Given) -> None:
        app, done = self.app, self.progress[self.step.id].done
        self._to_worst()
        if not done:
            verdicts = [attempt.verdict for attempt in given.attempts]
            counts = [f"{verdicts.count(verdict)} {verdict}" for verdict in sorted(set(verdicts))]
            counts += [f"{counted(len(given.waiting), 'node')} to go"] if given.waiting else []
            app.say(", ".join(counts), tone_of(given.verdict))

    async def _show_commands(self) -> None:
        self.app.copy_to_clipboard(self._commands[0].line)
        text = "\n\n".join(f"{where}:\n{line}" for where, line in self._commands)
        await self.app.tell(
            "What to run", f"{text}\n\nThe first is on the clipboard, if the terminal allows that."
        )

    async def _details(self) -> None:
        cell = self._cells[self.item()]
        lines = [line.plain.strip() for line in self._findings(cell)]
        if attempt := cell.latest:
            lines += [f"{what}: {value}" for what, value in attempt.facts.get("inventory", {}).items()]
            lines += ["Nothing changed across the move."] if attempt.facts.get("changes") == [] else []
            lines += [f"From {file['name']}" for file in attempt.record.files]
            lines += [
                f"{one['name']} had {one['size']:,} bytes, and is kept thinned. SHA-256 {one['sha256']}"
                for one in attempt.facts.get("thinned", ())
            ]
        await self.app.tell(self.step.title, "\n".join(lines))

    async def _save_collector(self) -> None:
        path = await self.app.pick_path("Save the collector", save_as=COLLECTOR)
        self.app.say(f"Wrote {write_collector(path, force=True)}. Copy it to each node.", "pass")


PANEL: type[Panel] = LogPanel
