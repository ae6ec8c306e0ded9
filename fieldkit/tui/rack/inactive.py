"""Stands in for a step's own panel while the step is done, or cannot be worked."""

from textual.app import ComposeResult

from fieldkit.common.text import utc
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State, StepProgress
from fieldkit.tui.page import Panel
from fieldkit.tui.step_text import details_of, mark, remark_on, state_of, verdict_of, waived_of
from fieldkit.tui.text import Text, counted, fitted, joined, toned
from fieldkit.tui.widgets.display import Label


def in_the_way(progress: RackProgress, step_id: str) -> list[StepProgress]:
    """The steps that this one waits for, those that can be worked first."""
    waits = [progress[other] for other in progress.waits_for(step_id)]
    return sorted(waits, key=lambda other: other.state is State.BLOCKED)


class InactivePanel(Panel):
    """Shows a step's result, or what it waits for."""

    airy = True

    def compose(self) -> ComposeResult:
        yield Label()

    def update(self) -> None:
        step = self.progress[self.step.id]
        lines = self._done(step) if step.state is State.PASSED else self._waiting()
        if self.step.each and (remark := remark_on(self.progress, step)):
            lines += [" ", toned(remark, "warn")]
        self.query_one(Label).show(joined(*lines, by="\n"))

    def _done(self, step: StepProgress) -> list[Text]:
        last = max(
            (cell.latest for cell in step.cells.values() if cell.latest), key=lambda attempt: attempt.bit
        )
        who = toned(f"{last.people}, {utc(last.record.when)}", "muted")
        if self.step.each and step.waived:
            return [joined(toned(waived_of(step), "warn", bold=True), who)]
        if self.step.each:
            return [
                joined(
                    toned(f"All {counted(len(step.own_cells), self.step.each)} passed.", "pass", bold=True),
                    who,
                )
            ]
        return [joined(verdict_of(last), who), " ", *details_of(last, self.step)]

    def _waiting(self) -> list[Text]:
        progress = self.progress
        waits = (
            []
            if progress[self.step.id].frozen or progress[self.step.id].done
            else in_the_way(progress, self.step.id)
        )
        # The list below says it better than the sentence does.
        reasons = [
            why for why in progress.obstacles(self.step.id) if not (waits and why.startswith("It waits"))
        ]
        lines: list[Text] = [
            toned(why, "muted" if progress[self.step.id].done else "warn") for why in reasons
        ]
        if waits:
            lines += [*([" "] if lines else []), toned("It waits for", "strong")]
            lines += [
                joined(mark(one.state), fitted(one.step.title, 44), state_of(one), by=" ")
                for one in waits[:5]
            ]
            lines += (
                [toned(f"  and {counted(len(waits) - 5, 'more step')}", "muted")] if len(waits) > 5 else []
            )
        return lines
