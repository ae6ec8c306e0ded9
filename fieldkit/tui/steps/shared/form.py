"""A step that a person confirms, with the answers that it asks for."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

from textual.app import ComposeResult

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.steps.form import confirm
from fieldkit.actions.steps.shared.offers import offers, usable_serials
from fieldkit.common.errors import BadInput, Refused
from fieldkit.rules.engine.answers import asked, cleaned, fails_for_good, limit_text
from fieldkit.rules.engine.judging import judge
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Field, Step
from fieldkit.rules.model.verdict import Judgement, Verdict
from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.page import Panel
from fieldkit.tui.resume import ResumePoint
from fieldkit.tui.steps.shared.live_answers import LiveAnswers
from fieldkit.tui.text import Text, badge, joined, toned
from fieldkit.tui.widgets.display import Label
from fieldkit.tui.widgets.form import Ask, Form

_TICK_SECONDS = 0.2


def _fields(step: Step, plan: RackPlan, answers: Mapping[str, str]) -> list[Field]:
    statements = {field.name: "yes" for field in step.fields if field.type == "yes"}
    return asked(step, plan, {**statements, **answers})


def statements_for(step: Step, plan: RackPlan, answers: Mapping[str, str]) -> list[Field]:
    """The statements that the confirming key vouches for."""
    return [field for field in _fields(step, plan, answers) if field.type == "yes"]


def asks_for(step: Step, plan: RackPlan, answers: Mapping[str, str] | None = None) -> list[Ask]:
    """The questions that apply, given the answers so far. Statements are not among them."""
    answers = answers or {}

    def check(field: Field, text: str) -> None:
        alone = replace(step, fields=(replace(field, when={}, unless={}),))
        cleaned(alone, plan, {field.name: text})

    return [
        Ask(
            field.name,
            field.title,
            answers.get(field.name, ""),
            field.unit,
            field.choices,
            field.optional,
            hint=limit_text(field, step, plan, answers),
            check=partial(check, field),
        )
        for field in _fields(step, plan, answers)
        if field.type != "yes"
    ]


def readings_of(step: Step, plan: RackPlan, answers: Mapping[str, str]) -> dict[str, str]:
    """The readings to record: the answers, and "yes" for each statement."""
    vouched = {field.name: "yes" for field in statements_for(step, plan, answers)}
    return {name: value for name, value in answers.items() if value} | vouched


class FormPanel(Panel):
    """Asks a step's questions, and records the answers."""

    DEFAULT_CSS = """
    FormPanel > Form { max-height: 75%; margin-bottom: 1; }
    """
    airy = True

    def __init__(self, rack: str, step: Step) -> None:
        super().__init__(rack, step)
        self.files: list[Attachment] = []
        self._below = Label()
        self._draft: dict[str, str] = {}

    def compose(self) -> ComposeResult:
        place = ResumePoint.kept(self.app.folder)
        self._draft = place.draft if (place.rack, place.step) == (self.rack, self.step.id) else {}
        self.live = LiveAnswers(self.project, self.rack, self.step, _fields(self.step, self.plan, {}))
        self.form = Form(self._asks(self._draft))
        if self.form.asks:
            yield self.form
        yield self._below

    def on_mount(self) -> None:
        if self.live.wanted:
            self.set_interval(_TICK_SECONDS, self._read_live)

    def on_unmount(self) -> None:
        self.live.release()

    def _read_live(self) -> None:
        if self.live.read():
            self.app.changed()

    def _asks(self, answers: Mapping[str, str]) -> list[Ask]:
        sorts = {field.name: field.instrument for field in self.step.fields}
        offered, asks = offers(self.project, self.rack, self.step, answers), []
        for ask in asks_for(self.step, self.plan, answers):
            if offer := offered.get(ask.name):
                ask = replace(ask, offer=offer.value, hint=f"{offer.value} was last used, on {offer.rack}.")
            if ask.name not in self.live.values:
                asks.append(replace(ask, suggestions=usable_serials(self.project, sorts[ask.name])))
        return asks

    def editor(self) -> Form | None:
        return self.form

    def readings(self) -> dict[str, str]:
        return readings_of(self.step, self.plan, self.form.answers() | self.live.values)

    def _forecast(self) -> Judgement | None:
        """The verdict that recording would give, so that a typing error is seen first."""
        try:
            done = self.form.complete and not self.form.typing
            return judge(self.step, self.plan, None, self.readings()) if done else None
        except (BadInput, Refused):
            return None

    def update(self) -> None:
        answers = self.form.answers()
        self.form.show(self._asks(answers))
        if (draft := {name: value for name, value in answers.items() if value}) != self._draft:
            self._draft = draft
            ResumePoint(self.rack, self.step.id, draft).keep(self.app.folder)
        lines: list[Text] = list(self.live.lines())
        lines += [
            joined(toned("□", "accent"), field.title, by=" ")
            for field in statements_for(self.step, self.plan, answers)
        ]
        if self.files:
            lines.append(joined(toned("Attached", "muted"), ", ".join(file.name for file in self.files)))
        if (forecast := self._forecast()) and not forecast.passed:
            final = self.step.final_answers and fails_for_good(self.step, self.plan, self.readings())
            then = " Only a supervisor can move the rack on from that." if final else ""
            verdict = "FAIL" if forecast.verdict is Verdict.FAIL else "be INCONCLUSIVE"
            lines.insert(0, toned(f"This will {verdict}. {forecast.reasons[0]}{then}", "fail", bold=True))
        elif forecast:
            if lines:
                lines.append(" ")
            lines.append(
                joined(
                    "When that is so, press" if self.step.fields else "When it is done, press",
                    badge("y", "accent"),
                    by=" ",
                )
            )
        self._below.show(joined(*lines, by="\n"))

    def keys(self) -> Iterable[KeyBinding]:
        if forecast := self._forecast():
            vouched = statements_for(self.step, self.plan, self.form.answers())
            label = "Record the fail" if not forecast.passed else "All true" if len(vouched) > 1 else "Done"
            yield KeyBinding("y", label, self.record, confirms=True)
        yield from self.form.keys()
        if self.form.typing:
            yield KeyBinding("escape", "Other keys", self.form.leave)
        if self.live.values:
            yield KeyBinding("t", "Not on the loop", self.live.release)
        yield KeyBinding("i", "Attach a file", self._add_file)

    async def _add_file(self) -> None:
        self.files.append(Attachment.read(await self.app.pick_path("Attach a file to this step")))

    async def record(self) -> None:
        where, note = (self.project, self.rack, self.step.id), self.live.note()
        await self.app.act(confirm, *where, self.readings(), files=self.files, note=note)
        self.files = []
        self.form.clear()  # a retest is read afresh
