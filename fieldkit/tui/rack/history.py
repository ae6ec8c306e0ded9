"""Every attempt at a step, and the notes on it."""

from collections.abc import Iterable

from textual.app import ComposeResult

from fieldkit.actions.work import corrections
from fieldkit.common.text import utc
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.framework.rows import Column, Rows
from fieldkit.tui.page import Page
from fieldkit.tui.step_text import details_of, files_of, gist, verdict_of
from fieldkit.tui.text import Text, joined, tone_of, toned
from fieldkit.tui.widgets.display import Label
from fieldkit.tui.widgets.form import Ask


class HistoryPage(Page):
    """Lists a step's attempts and notes, and voids a mistake."""

    help = (
        "Newest first. Nothing is ever deleted: a void marks an attempt as a mistake, and stays visible. "
        "Voiding a pass reopens the step. Voiding anything else takes a supervisor."
    )

    def __init__(self, rack: str, step: str) -> None:
        super().__init__()
        self._rack, self._step = rack, step
        columns = [Column("When (UTC)", 12), Column("Result", 12), Column("By", 12), Column("What")]
        self._rows = Rows(columns, "Nothing is recorded for this step yet.")
        self._detail = Label(id="detail")

    def body(self) -> ComposeResult:
        yield self._rows
        yield self._detail

    @property
    def _attempt(self) -> Attempt | None:
        record = self._rows.current
        return self.project.history(self._rack).attempts.get(record.id) if record else None

    def update(self) -> None:
        progress = self.project.progress(self._rack)
        history, step = progress.history, progress[self._step].step
        self.heading = f"History of {progress.name}: {step.title}"
        kinds = (RecordKind.ATTEMPT, RecordKind.NOTE, RecordKind.DEVIATION)
        unread = {*history.unreadable, *history.strangers}
        records = [
            r
            for r in history.records
            if r.kind in kinds and r not in unread and r.data.get("step") == step.id
        ]
        self._rows.show_lazily(reversed(history.dag.ordered(records)), self._cells)
        record, attempt = self._rows.current, self._attempt
        self._detail.display = record is not None
        if attempt:
            item = progress.plan.item_name(attempt.item)
            about = toned(
                f"{attempt.people}, {utc(record.when)}, run {attempt.run}, {attempt.source}", "muted"
            )
            lines = [joined(verdict_of(attempt), item, about), *details_of(attempt, history.step_of(record))]
            cell = progress[self._step].cells.get(attempt.item)
            if cell and attempt.passed and attempt in cell.current and attempt not in cell.sound:
                lines[1:1] = [toned(why, "warn") for why in cell.why]
            self._detail.show(joined(*lines, by="\n"))
        elif record:
            self._detail.show(joined(str(record.data["text"]), *files_of(record), by="\n"))

    def _cells(self, record: Record) -> list[Text]:
        progress = self.project.progress(self._rack)
        attempt = progress.history.attempts.get(record.id)
        if attempt is None:
            word, what = (
                toned(record.kind, "warn" if record.kind == RecordKind.DEVIATION else "muted"),
                record.data["text"],
            )
        else:
            result = "waived" if attempt.source == "waiver" else attempt.verdict
            word = (
                toned(f"{result[:4]}, void", "muted")
                if attempt.void
                else toned(result.upper(), tone_of(result))
            )
            earlier = f"run {attempt.run}" if attempt.run != progress.run.number else ""
            typed = toned("TYPED", "warn") if attempt.source == "typed" else ""
            what = joined(earlier, typed, progress.plan.item_name(attempt.item), gist(attempt))
        return [toned(f"{record.when:%d %b %H:%M}", "muted"), word, record.person, what]

    def keys(self) -> Iterable[KeyBinding]:
        yield from self._rows.keys()
        if self._rows.values:
            yield KeyBinding("enter", "Read all", lambda: self.app.tell(self.heading, self._detail.text))
        if (attempt := self._attempt) and not attempt.void:
            yield KeyBinding("v", "Void", self._void)

    async def _void(self) -> None:
        attempt = self._attempt
        assert attempt

        async def record(answers: dict[str, str]) -> None:
            await self.app.act(corrections.void, self.project, self._rack, attempt.id, answers["reason"])

        text = (
            "The step reopens, and so does all that rests on it."
            if attempt.passed
            else "The sign-off shows the attempt, the reason and who voided it."
        )
        what = "waiver" if attempt.source == "waiver" else attempt.verdict
        title = f"Void the {what} of {utc(attempt.record.when)}"
        form = self.app.form if attempt.passed else self.app.supervised_form
        await form(title, [Ask("reason", "Reason")], text, "Void", submit=record)
        self.app.say("Voided. It stays in the history.", "warn")
