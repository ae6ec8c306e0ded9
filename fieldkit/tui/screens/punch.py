"""The punch list, and the form that raises an item from any screen of a rack."""

from collections.abc import Iterable, Iterator
from functools import partial

from textual.app import ComposeResult
from textual.content import Content

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.work import punch
from fieldkit.common.dates import parse_day
from fieldkit.common.text import some
from fieldkit.rules.engine.punch import BLOCKING, DEFAULT_GRADE, GRADES, PunchItem, PunchState, tally, told
from fieldkit.tui.dialogs.form import FormDialog
from fieldkit.tui.kit import Ask, Column, KeyBinding, Label, MenuItem, Page, Rows, Shell, Text, Tone
from fieldkit.tui.text import badge, joined, toned

_CHOICES = {grade: f"{grade}: {means}" for grade, means in GRADES.items()}
_TONES: dict[str, Tone] = {PunchState.OPEN: "warn", PunchState.FIXED: "live", PunchState.CLOSED: "pass"}
_FILES = (".jpg", ".jpeg", ".png", ".heic", ".webp", ".pdf", ".txt")


def _grade_ask(offer: str) -> Ask:
    return Ask("grade", "Grade", _CHOICES.get(offer, ""), choices=list(_CHOICES.values()))


def _say(app: Shell, item: PunchItem, done: str) -> None:
    name = punch.rack_name(app.project, item.rack)
    then = "Someone else closes it." if item.state is PunchState.FIXED else ""
    blocks = toned(f"It blocks signing {name}.", "fail") if item.blocks else ""
    app.say(
        joined(
            badge(item.grade, "fail" if item.blocks else "warn"),
            f"{item.id} is {done}.",
            then,
            blocks,
            by=" ",
        )
    )


def _supersedes(app: Shell, rack: str) -> str:
    summary = app.project.summary(rack)
    return (
        f"{summary.name} is signed. An open A supersedes that signature."
        if summary and summary.signed
        else ""
    )


class RaiseDialog(FormDialog):
    """Asks what is wrong and how serious it is. The other questions come only on request."""

    app: Shell

    def __init__(self, app: Shell, rack: str) -> None:
        progress = app.project.progress(rack)
        self._rack, self._files, self._attached = rack, list[Attachment](), Label(tone="muted")
        self._names = [progress.plan.item_name(key) for key in (*progress.plan.cables, *progress.plan.nodes)]
        known = [f"{item.grade}: {item.text[:60]}" for item in progress.history.punch.outstanding]
        self._listed = bool(progress.history.punch.items)
        text = joined(
            toned(f"On its list already: {some(known, 2)}" if known else "", "muted"),
            toned(_supersedes(app, rack), "warn"),
            by="\n",
        )
        asks = [Ask("text", "What is wrong"), _grade_ask(DEFAULT_GRADE)]
        super().__init__(f"Raise a punch item on {progress.name}", asks, text, "Raise", True, self._record)

    def body(self) -> ComposeResult:
        yield from super().body()
        yield self._attached

    def update(self) -> None:
        super().update()
        self._attached.display = bool(self._files)
        self._attached.show(f"Attached: {some(file.name for file in self._files)}")

    def keys(self) -> Iterable[KeyBinding]:
        yield from super().keys()
        if len(self._form.asks) == 2:
            yield KeyBinding("d", "Owner, due, cable", self._more)
        yield KeyBinding("a", "Photo", self._add_file)
        if self._listed:
            yield KeyBinding("f4", "See the list", self._list)

    def _more(self) -> None:
        form = self._form
        form.show(
            [
                *form.asks,
                Ask("owner", "Owner", optional=True, hint="Who is to fix it"),
                Ask("due", "Due", optional=True, hint="Such as 2031-05-04", check=parse_day),
                Ask("item", "Cable or node", optional=True, suggestions=self._names),
            ]
        )
        form.go_to("owner")

    async def _add_file(self) -> None:
        self._files.append(Attachment.read(await self.app.pick_path("Attach a photo or file", _FILES)))

    def _list(self) -> None:
        self.close()
        if not any(isinstance(page, PunchPage) for page in self.app.pages):
            self.app.show(PunchPage(self._rack))

    def _record(self, answers: dict[str, str]) -> None:
        self.raised = punch.add(
            self.app.project,
            self._rack,
            answers["text"],
            grade=answers["grade"][0],
            owner=answers.get("owner", ""),
            due=answers.get("due", ""),
            item=answers.get("item", ""),
            files=self._files,
        )


async def raise_item(app: Shell) -> None:
    """Raise an item on the rack that is in view."""
    if rack := app.rack:
        await app.ask(dialog := RaiseDialog(app, rack))
        _say(app, dialog.raised, "raised")


class PunchPage(Page):
    """Lists the items of one rack or of all, and moves them on."""

    help = (
        "An item goes from open to fixed, and someone other than the fixer closes it. An A that is not "
        "closed blocks signing. B and C items are listed on the sign-off. Only a supervisor lowers a grade."
    )
    DEFAULT_CSS = "PunchPage #about { height: 6; border-top: solid $line; }"

    def __init__(self, rack: str | None = None) -> None:
        super().__init__()
        self._rack, self._all = rack, rack is None
        self._rows, self._about = Rows([]), Label(id="about")
        self._items: dict[str, PunchItem] = {}  # by the ID of the record that raised each
        self._shown: object = None
        self._awaited = Label(tone="warn")

    def body(self) -> ComposeResult:
        yield from (self._awaited, self._rows, self._about)

    def rack_in_view(self) -> str | None:
        item = self._items.get(self._rows.current)
        return item.rack if item else self._rack

    def update(self) -> None:
        project = self.project
        if self._shown != (shown := (project.version, self._all)):
            items = punch.items(project, None if self._all else self._rack)
            items.sort(key=lambda item: (item.closed, item.grade))
            self._shown, self._items = shown, {item.raised.id: item for item in items}
            racks = [Column("Rack", 8)] if self._all else []
            self._rows.columns = [
                Column("ID", 8),
                *racks,
                Column("Grade", 5),
                Column("State", 7),
                Column("What"),
            ]
            self._show_awaited(punch.awaited(project, None if self._all else self._rack))
            self._rows.show_lazily(self._items, self._cells)
        left = [item.grade for item in self._items.values() if not item.closed]
        counts = tally({grade: left.count(grade) for grade in set(left)})
        where = "all racks" if self._all or not self._rack else punch.rack_name(project, self._rack)
        self.heading = joined(
            f"Punch list: {where}",
            toned(counts and f"{counts} not closed", "fail" if BLOCKING in left else "warn"),
        )
        item = self._items.get(self._rows.current)
        self._about.show(self._details(item, 3) if item else "")

    def _show_awaited(self, awaited: list[dict[str, str]]) -> None:
        listed = some((f"{one['rack']}, grade {one['grade']}: {one['text'][:60]}" for one in awaited), 3)
        self._awaited.display = bool(awaited)
        self._awaited.show(f"Only on the transit sheet: {listed}. Sync (F5) to fix, close or regrade.")
        self._rows.empty = "" if awaited else "No punch items. Press j on a rack to raise one."

    def _cells(self, key: str) -> list[Text]:
        item = self._items[key]
        late = punch.overdue(self.project, item)
        return [
            toned(item.id, "muted"),
            *([toned(punch.rack_name(self.project, item.rack), "strong")] if self._all else []),
            badge(item.grade, "fail")
            if item.blocks
            else toned(f" {item.grade}", "muted" if item.closed else "strong"),
            toned("overdue", "fail") if late else toned(item.state, _TONES[item.state]),
            toned(joined(item.item, item.text, by=": "), "muted" if item.closed else "plain"),
        ]

    def _details(self, item: PunchItem, most: int = 0) -> Content:
        """The item's text and its last `most` changes, or all of them."""
        changes = (
            joined(toned(f"{record.when:%d %b %H:%M} UTC  {record.person}", "muted"), told(record))
            for record in item.records[-most:]
        )
        return joined(toned(item.text, "strong"), item.particulars, *changes, by="\n")

    def keys(self) -> Iterator[KeyBinding]:
        if item := self._items.get(self._rows.current):
            if item.state is PunchState.OPEN:
                yield KeyBinding("f", "Fixed", partial(self._fix, item))
            if item.state is PunchState.FIXED:
                yield KeyBinding("c", "Close", partial(self._close, item))
            if item.state is not PunchState.OPEN:
                yield KeyBinding("r", "Reopen", partial(self._reopen, item))
            if not item.closed:
                yield KeyBinding("e", "Grade", partial(self._regrade, item))
            yield KeyBinding("enter", "Read", lambda: self.app.tell(item.id, self._details(item)))
        if self._rack:
            yield KeyBinding("a", "This rack" if self._all else "All racks", self._widen)
        yield from self._rows.keys()

    def _widen(self) -> None:
        self._all = not self._all

    async def _fix(self, item: PunchItem) -> None:
        def record(answers: dict[str, str]) -> None:
            self._changed = punch.fix(self.project, item.id, note=answers["note"], rack=item.rack)

        asks, title = (
            [Ask("note", "What was done", optional=True)],
            f"{item.id}: fixed by {self.project.person}",
        )
        await self.app.form(title, asks, item.text[:300], "Mark fixed", submit=record)
        _say(self.app, self._changed, "fixed")

    async def _close(self, item: PunchItem) -> None:
        project = self.project

        def record(answers: dict[str, str]) -> None:
            with project.reading():  # so that nothing else is recorded in the checker's name
                person = project.person
                project.switch_person(answers["by"], remember=False)
                try:
                    self._changed = punch.close(project, item.id, rack=item.rack)
                finally:
                    project.switch_person(person, remember=False)

        checker = Ask("by", "Checked by", project.person if item.may_close(project.person) else "")
        text = f"{item.text[:300]}\n{item.fixed_by} fixed it. Someone else must look at it."
        await self.app.form(f"Close {item.id}", [checker], text, "Close", submit=record)
        _say(self.app, self._changed, "closed")

    async def _reopen(self, item: PunchItem) -> None:
        def record(answers: dict[str, str]) -> None:
            self._changed = punch.reopen(self.project, item.id, note=answers["note"], rack=item.rack)

        warning = _supersedes(self.app, item.rack) if item.grade == BLOCKING else ""
        text = joined(item.text[:300], toned(warning, "warn"), by="\n")
        asks = [Ask("note", "What is still wrong", optional=True)]
        await self.app.form(f"Reopen {item.id}", asks, text, "Reopen", submit=record)
        _say(self.app, self._changed, "reopened")

    async def _regrade(self, item: PunchItem) -> None:
        offers = [
            (grade, title, "Supervisor" if grade > item.grade else "")
            for grade, title in _CHOICES.items()
            if grade != item.grade
        ]
        grade = await self.app.pick(
            f"{item.id} has grade {item.grade}. Change it to", offers, item.text[:300]
        )

        async def record(answers: dict[str, str]) -> None:
            self._changed = await self.app.act(
                punch.regrade, self.project, item.id, grade, reason=answers["reason"], rack=item.rack
            )

        lower = grade > item.grade
        text = "The sign-off shows the reason." if lower else ""
        text = _supersedes(self.app, item.rack) if grade == BLOCKING else text
        title = f"{'Lower' if lower else 'Raise'} {item.id} to grade {grade}"
        form = self.app.supervised_form if lower else self.app.form
        await form(title, [Ask("reason", "Reason", optional=not lower)], text, "Regrade", submit=record)
        _say(self.app, self._changed, f"now grade {grade}")


def show_list(app: Shell) -> None:
    """Show the open rack's items, or else every rack's."""
    opened = next((where for page in app.pages if (where := page.step_in_view())), None)
    app.show(PunchPage(opened[0] if opened else None))


MENU = [MenuItem("Punch list", show_list, "Rack", "Defects to fix, close, reopen or regrade. j raises one.")]
