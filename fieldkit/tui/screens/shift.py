"""A change of shift: who takes over, the outgoing note, and what needs attention."""

from collections import Counter
from collections.abc import Iterable

from textual.app import ComposeResult

from fieldkit.actions.project.preferences import preference, set_preference
from fieldkit.actions.work import shift
from fieldkit.actions.work.shift import Matter, ShiftNote
from fieldkit.common.text import age
from fieldkit.rules.model.step import ENERGISED, PRESSURISED
from fieldkit.tui.kit import (
    Ask,
    Column,
    KeyBinding,
    Label,
    MenuItem,
    Page,
    Rows,
    Shell,
    Text,
    Tone,
    joined,
    toned,
)

_REMEMBERED = 20
_NOTES_SHOWN, _NOTE_LINES = 2, 3
_TONES: dict[str, Tone] = {
    shift.RUNNING: "live",
    PRESSURISED: "warn",
    ENERGISED: "warn",
    shift.FAILED: "fail",
    shift.OPEN: "accent",
    shift.UNDER_WAY: "muted",
}


async def switch_person(app: Shell) -> None:
    """Ask whose name goes on the records from now on, and show them what they take over."""
    project = app.project
    known = list(dict.fromkeys((project.person, *(preference(project, "people") or ()))))
    asks = [
        Ask("name", "Name", suggestions=known[1:], hint=f"Before: {', '.join(known[:5])}"),
        Ask("note", "Outgoing note", optional=True, hint=f"From {project.person}. It syncs to every laptop."),
    ]
    text = "Every record from now on carries this name. It is declared, not proved."
    await app.form(
        "Who is at the keyboard?",
        asks,
        text,
        "Switch",
        False,
        lambda answers: shift.hand_over(project, answers["name"], answers["note"]),
    )
    set_preference(project, "people", known[:_REMEMBERED])
    await show_handover(app, always=False)
    app.say(f"Recording as {project.person}.", "pass")


async def show_handover(app: Shell, always: bool = True) -> None:
    """Show the handover. Unless `always`, an empty one is not worth a key press."""
    project = app.project
    version = project.version
    notes, matters = await app.work(
        "Reading the racks", lambda _: (shift.notes(project), shift.matters(project))
    )
    for page in app.pages:
        if isinstance(page, ShiftPage):
            page.close()
    if always or notes or matters:
        app.show(ShiftPage(notes, matters, version))


class ShiftPage(Page):
    """Shows the outgoing notes, and lists what is running, pressurised, energised, failed and open."""

    DEFAULT_CSS = "ShiftPage #notes { margin-bottom: 1; padding-left: 1; border-left: wide $accent; }"
    help = (
        "What the next person should know before touching a rack, the most urgent first. It comes from the "
        "records on this laptop, so sync (F5) for the others' work. Enter goes to the step. A hold runs on "
        "through a change of shift, and its record names who began it and who ended it."
    )

    def __init__(self, notes: list[ShiftNote], matters: list[Matter], version: int) -> None:
        super().__init__()
        self._notes, self._matters, self._version = notes, matters, version
        self._rows = Rows([], "Nothing is running, pressurised, energised, failed or open.")
        self._said, self._detail = Label(id="notes"), Label(id="detail")

    def body(self) -> ComposeResult:
        yield from (self._said, self._rows, self._detail)

    @property
    def _current(self) -> Matter | None:
        return self._matters[self._rows.current] if self._rows.values else None

    def rack_in_view(self) -> str | None:
        return self._current.rack.id if self._current else None

    def update(self) -> None:
        project = self.project
        if self._version != project.version:
            self._version = project.version
            self._notes, self._matters = shift.notes(project), shift.matters(project)
        counts = Counter(one.part for one in self._matters if one.part != shift.UNDER_WAY)
        tally = joined(*(toned(f"{count} {part}", _TONES[part]) for part, count in counts.items()))
        self.heading = joined("Handover", tally.stylize("not bold"), by="   ")
        self._said.display = bool(self._notes)
        self._said.show(
            joined(*(row for one in self._notes[:_NOTES_SHOWN] for row in self._lines(one)), by="\n")
        )
        longest = max((len(one.rack.name) for one in self._matters), default=0)
        self._rows.columns = [Column("", 12), Column("", min(longest, 20)), Column()]
        self._rows.show_lazily(range(len(self._matters)), self._cells)
        self._detail.display = bool(self._matters)
        if one := self._current:
            self._detail.show(joined(toned(one.rack.name, "strong"), one.text[:220]))

    def _lines(self, note: ShiftNote) -> list[Text]:
        lines = toned(note.text, "strong").wrap(max(self.app.size.width - 8, 20))
        if lines[_NOTE_LINES:]:
            lines[_NOTE_LINES - 1 :] = [toned("Press h for the rest.", "muted")]
        return [toned(f"{note.heading} ({age(note.time, self.project.clock.now())})", "muted"), *lines]

    def _cells(self, at: int) -> list[Text]:
        one = self._matters[at]
        word = one.state if one.part == shift.FAILED else one.part.replace("_", " ")
        return [toned(word.upper(), _TONES[one.part], bold=True), toned(one.rack.name, "strong"), one.text]

    def keys(self) -> Iterable[KeyBinding]:
        yield KeyBinding("space", "Understood", self.close)
        if one := self._current:
            yield KeyBinding("enter", "Go there", lambda: self.app.open_rack(one.rack.id, one.step))
        yield from self._rows.keys()
        yield KeyBinding("a", "Add a note", self._add_note)
        if self._notes:
            yield KeyBinding("h", "All notes", self._all_notes)

    async def _add_note(self) -> None:
        await self.app.form(
            "A note for the next shift",
            [Ask("note", "Note")],
            "It syncs to every laptop.",
            submit=lambda answers: shift.hand_over(self.project, None, answers["note"]),
        )

    async def _all_notes(self) -> None:
        notes = (joined(toned(one.heading, "muted"), one.text, by="\n") for one in self._notes)
        await self.app.tell("Outgoing notes, newest first", joined(*notes, by="\n\n"))


MENU = [
    MenuItem("Handover", show_handover, "Shift", "What is running, pressurised, energised, failed and open"),
]
