"""What the rack needs beside what the new position offers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from textual.app import ComposeResult

from fieldkit.actions.steps.shared import from_plan
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.plan_fields import FIGURES, Guard
from fieldkit.rules.steps.shared import capacity
from fieldkit.tui.kit import Ask, Column, Form, KeyBinding, Panel, Rows, Text, toned
from fieldkit.tui.planning import ask_figure


class DestinationPanel(Panel):
    """Asks for the figures that the plan lacks, and then shows what they come to before it is recorded."""

    compact = True
    titles = ("Rack needs", "Position offers")

    def compose(self) -> ComposeResult:
        self._offered: dict[str, str] = {}  # what the plan said when each question was last in step with it
        self._form = Form(self._asks(capacity.lacking(self.plan, from_plan.figures_of(self.step, self.plan))))
        needs, offers = (Column(title, 17, right=True) for title in self.titles)
        self._table = Rows([Column("", 18), needs, offers, Column()])
        self._table.cursor = False
        yield from (self._form, self._table)

    def limit(self) -> Text:
        limits = self.plan.limits
        return f"{limits.headroom} × the need with one feed lost; {limits.breaker_share:.0%} of the breaker"

    def compare(self, plan: RackPlan) -> Sequence[capacity.Comparison]:
        return capacity.compare_destination(plan)

    def _asks(self, names: Iterable[str]) -> list[Ask]:
        plan, needed = self.plan, from_plan.figures_of(self.step, self.plan)
        return [ask_figure(name, plan.text(name), optional=name not in needed) for name in names]

    def _typed(self) -> dict[str, str]:
        return {name: text for name, text in self._form.answers().items() if text != self.plan.text(name)}

    def editor(self) -> Form:
        return self._form

    def update(self) -> None:
        form, plan = self._form, self.plan
        for name, text in form.answers().items():
            # A figure that an import or a sync brings replaces the old one, unless it is being retyped.
            if text in (self._offered.setdefault(name, text), plan.text(name)):
                self._offered[name] = plan.text(name)
                if text != plan.text(name):
                    form.set(name, plan.text(name))
        form.display = form.editing or not form.complete
        self._table.display = not form.display
        if self._table.display:
            typed = {name: text and FIGURES[name].clean(text) for name, text in self._typed().items()}
            figures = {name: text for name, text in {**plan.figures, **typed}.items() if text}
            self._table.show((one.title, _cells(one)) for one in self.compare(replace(plan, figures=figures)))

    def keys(self) -> Iterable[KeyBinding]:
        form = self._form
        if form.complete and not form.editing:
            yield KeyBinding("y", "Record", self._record, confirms=True)
            yield KeyBinding("e", "Change figures", self._change)
            return
        if form.complete:
            yield KeyBinding("pagedown", "Finish", form.leave)
        yield from form.keys()

    def _change(self) -> None:
        numbers = (FIGURES[name] for name in self.step.figures_used)
        self._form.show(
            self._asks(f.name for f in numbers if f.unit is not None and f.guard is not Guard.ALWAYS)
        )
        self._form.edit()

    async def _record(self) -> None:
        await self.app.act(from_plan.check_figures, self.project, self.rack, self.step, self._typed())
        self._offered = self._form.answers()


def _cells(one: capacity.Comparison) -> list[Text]:
    word = toned("  OK", "pass", bold=True) if one.holds else toned("  DOES NOT FIT", "fail", bold=True)
    return [one.title, one.needed, toned(one.offered, "strong" if one.holds else "fail"), word]


PANEL: type[Panel] = DestinationPanel
