"""The board: every rack by wave and phase, under what needs someone now."""

from collections.abc import Iterable, Iterator
from functools import partial

from textual.app import ComposeResult
from textual.content import Content

from fieldkit.actions.outputs import board
from fieldkit.actions.outputs.board import phase_of
from fieldkit.actions.work import request_text
from fieldkit.common.text import age, wave_name
from fieldkit.rules.engine.summary import RackSummary
from fieldkit.tui.kit import Column, KeyBinding, Label, MenuItem, Page, Rows, Tone, badge, toned
from fieldkit.tui.screens.daily import daily_report
from fieldkit.tui.screens.punch import PunchPage
from fieldkit.tui.screens.requests import RequestsPage
from fieldkit.tui.text import Text, counted, joined, tone_of

_TONES: dict[str, Tone] = {"Open fails": "fail", "Running": "live"}


class BoardPage(Page):
    """Shows every rack's progress, and what needs attention."""

    heading: Text = "Board"
    help = (
        "Every rack by wave and phase, as far as this laptop has synced. Left pressurised means not "
        "powered on, with no test running. A laptop's age is that of its last record here."
    )
    DEFAULT_CSS = """
    BoardPage #notes, BoardPage #detail { text-wrap: nowrap; text-overflow: ellipsis; }
    BoardPage #notes { margin-bottom: 1; }
    BoardPage #detail { height: 2; border-top: solid $line; }
    """
    _version = -1
    _urgent = False

    def body(self) -> ComposeResult:
        columns = [
            Column("Wave", 4),
            Column("Phase", 10),
            Column("Rack", 8),
            Column("Held by, or next"),
            Column("Last work", 17),
        ]
        self._notes, self._detail = Label(id="notes"), Label(id="detail")
        self._rows = Rows(columns, empty="No racks to show.")
        yield self._notes
        yield self._rows
        yield self._detail

    def update(self) -> None:
        project = self.project
        if self._version != project.version:
            self._version, self._board = project.version, board.board(project)
            self._racks = {rack.id: rack for rack in self._board.racks}
        seen, self._now = self._board, project.clock.now()
        self.heading = joined("Board", toned(counted(len(seen.racks), "rack"), "muted"))
        self._notes.show(Content("\n").join(self._attention()))
        shown = [r.id for r in seen.racks if not self._urgent or self._needs_someone(r)]
        self._rows.show_lazily(shown, self._cells)
        rack = self._racks.get(self._rows.current)
        self._detail.show(self._about(rack) if rack else "")

    def _needs_someone(self, rack: RackSummary) -> bool:
        return bool(
            rack.troubles
            or rack.punch
            or rack.running
            or board.left_pressurised(rack)
            or rack.id in self._board.waiting
        )

    def _attention(self) -> Iterator[Content]:
        seen = self._board
        if seen.alarms:
            names = ", ".join(alarm.name for alarm in seen.alarms)
            yield joined(
                badge("ALARM", "fail"), toned(f"Powered on over a failed hold: {names}", "fail", bold=True)
            )
        for title, racks in seen.attention().items():
            if racks:
                yield joined(
                    toned(f"{title:16}", "muted"), toned(", ".join(racks), _TONES.get(title, "warn"))
                )
        if seen.requests:
            asked = (f"{request_text.gist(self.project, q.request)} ({q.state})" for q in seen.requests[:3])
            yield joined(
                toned(f"{f'Requests ({len(seen.requests)})':16}", "muted"), toned("; ".join(asked), "warn")
            )
        if people := seen.people(self._now):
            at = ", ".join(f"{one.person} at {one.rack.name}" for one in people)
            yield joined(toned(f"{'Who is where':16}", "muted"), at)
        others = sorted(
            (m for m in seen.laptops if m.active and not m.here), key=lambda m: m.latest or m.since
        )
        ages = ", ".join(f"{m.name} {age(m.latest, self._now)}" for m in others)
        yield joined(toned(f"{'Other laptops':16}", "muted"), ages or "none")

    def _cells(self, rack_id: str) -> list[Text]:
        rack = self._racks[rack_id]
        tone = tone_of(rack.state) if rack.troubles or rack.running or not rack.next else "plain"
        person, time = rack.last_work or ("", None)
        when = age(time, self._now).removesuffix(" ago").removeprefix("just ") if time else ""
        standing = board.standing(rack)
        return [
            toned(rack.wave or "-", "muted"),
            phase_of(rack),
            toned(rack.name, "strong"),
            toned(rack.next_title if standing and standing == rack.next else standing or rack.state, tone),
            joined(toned(person).truncate(16 - len(when), ellipsis=True), toned(when, "muted"), by=" "),
        ]

    def _about(self, rack: RackSummary) -> Content:
        hazards = toned(" and ".join(rack.hazards).capitalize() + ".", "warn") if rack.hazards else ""
        today = str(self._now.astimezone(self.project.state.zone).date())
        late = rack.planned_finish < today and not rack.done
        due = toned(f"Due {rack.planned_finish}", "warn" if late else "muted") if rack.planned_finish else ""
        count, crew = (
            toned(f"{rack.passed}/{rack.total}", "muted"),
            toned(rack.crew, "muted") if rack.crew else "",
        )
        return joined(count, crew, due, hazards, rack.blocker or rack.next_title)

    def rack_in_view(self) -> str | None:
        rack: str | None = self._rows.current
        return rack

    def keys(self) -> Iterable[KeyBinding]:
        if rack := self._rows.current:
            yield KeyBinding("enter", "Open", partial(self.app.open_rack, rack))
        yield KeyBinding("f", "All" if self._urgent else "Trouble", self._filter)
        yield KeyBinding("w", "Waves", self._waves)
        yield KeyBinding("c", "Laptops", self._laptops)
        if self._board.people(self._now):
            yield KeyBinding("o", "Who", self._people)
        yield KeyBinding("d", "Daily", partial(daily_report, self.app))
        if self._board.punched:
            yield KeyBinding("p", "Punch list", lambda: self.app.show(PunchPage()))
        if self._board.requests:
            yield KeyBinding("r", "Requests", lambda: self.app.show(RequestsPage()))
        if self._board.alarms:
            text = "\n\n".join(alarm.text for alarm in self._board.alarms)
            yield KeyBinding(
                "a", "Alarm", partial(self.app.tell, "Powered on over a failed hold", text, "fail")
            )
        yield from self._rows.keys()

    def _filter(self) -> None:
        self._urgent = not self._urgent

    async def _waves(self) -> None:
        lines = [
            joined(
                toned(wave_name(wave, "Wave") or "No wave", "strong"),
                ", ".join(f"{phase} {count}" for phase, count in phases.items()),
            )
            for wave, phases in self._board.waves.items()
        ]
        await self.app.tell("Racks in each phase", Content("\n").join(lines) or "No racks yet.")

    async def _people(self) -> None:
        lines = [
            joined(
                toned(one.person, "strong"),
                ", ".join(filter(None, (one.rack.name, one.rack.place, one.rack.crew))),
                toned(age(one.time, self._now), "muted"),
            )
            for one in self._board.people(self._now)
        ]
        await self.app.tell("Who is where, by their last work", Content("\n").join(lines))

    def _laptops(self) -> None:
        from fieldkit.tui.screens.crew import CrewPage

        self.app.show(CrewPage())


MENU = [MenuItem("Board", lambda app: app.show(BoardPage()), "Shift", "Every rack, and what holds it back")]
