"""Replacing a part: which one, why, and then its new label."""

import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Protocol, runtime_checkable

from fieldkit.actions.work import replacing
from fieldkit.actions.work.dry_run import dry_run
from fieldkit.common.errors import Refused
from fieldkit.common.text import some
from fieldkit.rules.engine.history import MAKE_SAFE
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import TROUBLE, State, StepProgress
from fieldkit.rules.model.parts import RackPart, parts_called, parts_of, resting_directly
from fieldkit.tui.dialogs.pick import Choice, Pick
from fieldkit.tui.framework.keys import Cancelled
from fieldkit.tui.page import Panel
from fieldkit.tui.shell import Shell
from fieldkit.tui.step_text import state_words
from fieldkit.tui.text import Text, counted, joined, tone_of, toned
from fieldkit.tui.widgets.form import Ask

_ADVICE = re.compile(r"\breplace(ment)?\b|you replaced", re.IGNORECASE)
_SEALS = "new-seals"
_LONGEST_OFFER = 120  # characters of a fail's reason


def advised(progress: RackProgress, focus: StepProgress) -> bool:
    """Whether a new part may be the way on from this step."""
    if focus.done or focus.frozen or focus.step.role:
        return False
    said = [why for cell in focus.cells.values() for why in cell.why]
    if focus.state in TROUBLE and focus.state is not State.STALE:
        if focus.step.each or focus.step.tests_for_leaks:
            return True
        said.append(focus.step.on_fail)
    elif progress.history.replacements:  # a recalled lot
        said += (why for item in focus.cells for why in progress.obstacles(focus.id, item))
    return any(map(_ADVICE.search, said))


def to_relabel(progress: RackProgress) -> str | None:
    """The labelling step, if the rack has left and a cable still needs its new label."""
    return next(
        (one.id for one in progress.steps.values() if one.frozen and progress.to_relabel(one.step)), None
    )


async def relabel(app: Shell, rack: str, step_id: str) -> None:
    """Go to the cables that need a new label, and offer to print those."""
    progress = app.project.progress(rack)
    if step := to_relabel(progress):
        app.open_rack(rack, step)
        await _offer_labels(app, rack, progress.to_relabel(progress[step].step), "Print the new labels?", "")


@runtime_checkable
class _RackPage(Protocol):
    """What is needed of the rack's page, which imports this module."""

    rack: str
    panel: Panel | None

    def again(self, step: StepProgress, items: frozenset[str | None]) -> None: ...

    def make_safe_then(self, action: Callable[[], Awaitable[None]]) -> None: ...


class _PartPick(Pick):
    def __init__(self, progress: RackProgress, choices: Sequence[Choice], current: RackPart | None) -> None:
        text = "Choose it, or scan the old cable's label."
        super().__init__(f"Replace a part of {progress.name}", choices, text, current)
        self._plan = progress.plan

    def scanned(self, code: str) -> bool:
        found = parts_called(self._plan, code)
        if len(found) != 1:
            raise Refused(f"That is no part of {self._plan.name}. Check the label.")
        self.give(found[0])
        return True


async def replace_part(app: Shell, rack: str, step_id: str) -> None:
    """Ask which part was replaced. Those that this step tests come first, the failed ones on top."""
    page = next(page for page in app.pages if isinstance(page, _RackPage) and page.rack == rack)
    item = page.panel.item() if page.panel else None
    progress = app.project.progress(rack)
    focus = progress[step_id]
    troubled = {key: cell for key, cell in focus.cells.items() if cell.state in TROUBLE}
    parts = parts_of(progress.plan)
    samples = {(part.sort, part.wet): part for part in parts}
    near = {
        key
        for key, part in samples.items()
        if step_id in resting_directly(progress.procedure, progress.plan, part)
    }
    parts.sort(key=lambda part: (part.id not in troubled, (part.sort, part.wet) not in near))
    choices: list[Choice] = []
    for part in parts:
        state = troubled[part.id].state if part.id in troubled else ""
        choices.append(
            (part, part.name, joined(part.noun, state and toned(state_words(state), tone_of(state))))
        )
    if _SEALS in progress.steps and progress[_SEALS].state is State.PASSED:
        first = (
            _SEALS in progress.procedure.rests[step_id] and focus.step.phase == progress[_SEALS].step.phase
        )
        choices.insert(0 if first else len(choices), (_SEALS, "Seals", "fit new ones"))
    current = next((part for part in parts if part.id == item and (item in troubled or not troubled)), None)
    chosen = await app.ask(_PartPick(progress, choices, current))
    if chosen == _SEALS:
        return page.again(progress[_SEALS], frozenset((None,)))
    cell = troubled.get(chosen.id) or troubled.get(None)
    why = cell.why[0] if cell and cell.why and cell.state is State.FAILED else ""
    return await _replace(app, page, chosen, why if len(why) <= _LONGEST_OFFER else "")


async def _replace(app: Shell, page: _RackPage, part: RackPart, why: str) -> None:
    project, rack = app.project, page.rack
    progress = project.progress(rack)
    if (found := replacing.dangers(progress, part)) and progress.procedure.with_role(MAKE_SAFE):
        page.make_safe_then(partial(_replace, app, page, part, why))
        return app.say(
            f"{progress.name} is {' and '.join(found)}. Make it safe, then replace {part.name}.", "warn"
        )
    old, done = {"host": ""}, list[replacing.Replaced]()

    def try_out(answers: dict[str, str]) -> None:
        with dry_run(project):
            done[:] = [replacing.replace_part(project, rack, part.id, "To see what it reopens", **answers)]
        old.update(answers)

    if (hosts := replacing.hosts_to_choose(progress, part)) is not None:
        ask = Ask("host", "Its host name", suggestions=hosts)
        text = f"The slots are numbered by the logs, so {part.name} may not be that tray."
        await app.form("Which node came out?", [ask], text, "Next", confirms=False, submit=try_out)
    else:
        try_out(old)
    effect = done.pop()

    def record(answers: dict[str, str]) -> None:
        done.append(replacing.replace_part(project, rack, part.id, **answers, **old))

    asks = [
        Ask("reason", "What was wrong", why),
        Ask("serial", "New serial", optional=True),
        Ask("lot", "New lot", optional=True),
    ]
    name = effect.replacement.host or old["host"] or part.name
    await app.form(f"Replace the {part.noun} {name}", asks, _effect(effect), "Replace", submit=record)
    progress = project.progress(rack)
    if following := to_relabel(progress) or (progress.next and progress.next.id):
        app.open_rack(rack, following)
    again = f" {counted(len(done[0].reopened), 'step')} to do again." if done[0].reopened else ""
    app.say(f"Replaced {name}.{again}", "pass")
    if part.id in progress.plan.cables:
        await _offer_labels(app, rack, [part.id], f"Print new labels for {part.name}?", "It keeps its code. ")
    return None


def _effect(effect: replacing.Replaced) -> Text:
    old, own = effect.replacement.old, effect.racks[0]
    titles = [one.title for one in effect.reopened if one.rack == own and not one.title.startswith("Sign")]
    return joined(
        old and f"The old one has {old}.",
        f"To do again: {some(titles, 5)}." if titles else "No step needs doing again.",
        (effect.racks[1:] and f"It is reopened on {some(effect.racks[1:])} too.") or "",
        toned("It supersedes the sign-off. A supervisor must sign again." * bool(effect.superseded), "warn"),
        by="\n",
    )


async def _offer_labels(app: Shell, rack: str, cables: Sequence[str], title: str, text: str) -> None:
    from fieldkit.tui.screens.labels import open_labels

    with suppress(Cancelled):
        await app.confirm(title, f"{text}Stick one on each end, and scan it.", "Labels")
        await open_labels(app, (rack,), only=tuple(cables))
