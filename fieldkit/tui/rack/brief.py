"""The head of the rack screen: every step as a strip, then the one in focus."""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Literal

from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from fieldkit.common.text import some
from fieldkit.rules.engine.advice import urgent
from fieldkit.rules.engine.history import MAKE_SAFE
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import TROUBLE, WAIVED, State, StepProgress
from fieldkit.rules.engine.transit import punch_counts
from fieldkit.tui.step_focus import repaired
from fieldkit.tui.step_text import mark, punch_mark, state_words
from fieldkit.tui.text import Text, Tone, badge, joined, spread, tone_of, toned

Room = Literal["compact", "usual", "airy"]  # how much of a small terminal the panel can spare
_LINES: dict[str, str] = {WAIVED: "$warn", State.PASSED: "$pass", State.READY: "$accent"}
_SPARE = 2  # extra lines that a long first reason may take
_ROOMY = 30  # rows of terminal


class Brief(Widget):
    """The step's title, state, instruction and limit, or why it failed and what to do."""

    DEFAULT_CSS = "Brief { height: auto; padding: 0 2 1 2; text-wrap: nowrap; }"
    _shown: tuple[RackProgress, StepProgress, Text, Room, bool] | None = None
    _drawn: tuple[tuple[int, bool], list[Content]] | None = None

    def show(self, progress: RackProgress, focus: StepProgress, limit: Text, room: Room, again: bool) -> None:
        """Show a step. `again` means that it is not due, and is being done all the same."""
        if self._shown != (shown := (progress, focus, limit, room, again)):
            self._shown, self._drawn = shown, None
            self.refresh(layout=not self.size.width or len(self._lines(self.size.width)) != self.size.height)

    def on_unmount(self) -> None:
        self._shown = None  # a widget lingers until a full garbage collection, and a rack is megabytes

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._lines(width))

    def render(self) -> Content:
        return Content("\n").join(self._lines(self.size.width))

    def _lines(self, width: int) -> list[Content]:
        room = (max(width, 20), self.app.size.height >= _ROOMY)
        if self._drawn is None or self._drawn[0] != room:
            self._drawn = room, list(_draw(*self._shown, *room)) if self._shown else []
        return self._drawn[1]


def _draw(
    progress: RackProgress, focus: StepProgress, limit: Text, room: Room, again: bool, width: int, roomy: bool
) -> Iterator[Content]:
    step, plan, compact = focus.step, progress.plan, room == "compact"
    if roomy:
        run = f"run {progress.run.number}" if progress.run.number > 1 else ""
        about = joined(plan.text("type"), joined(plan.place(), plan.place(new=True), by=" → "), run, by="   ")
        yield from (Content(), spread(toned(about, "muted"), toned(progress.procedure.title, "muted"), width))
    yield _strip(progress, focus, width)
    yield Content()
    flags = [badge(hazard.upper(), "warn") for hazard in sorted(progress.hazards)]
    safety = toned("SAFETY", "warn", bold=True) if step.safety else ""
    state = badge(state_words(focus.word).upper(), tone_of(focus.word))
    if again:  # make-safe is not called for until someone asks for it
        state = badge("AGAIN" if focus.state is State.PASSED else "READY", "accent")
    name = badge(toned(progress.name).truncate(24, ellipsis=True).plain, "strong")
    title = joined(name, toned(step.title, "strong"), by=" ")
    right = joined(punch_mark(punch_counts(progress.history), "Punch"), safety, *flags, state, by=" ")
    if title.cell_length + len(step.phase) + right.cell_length + 4 < width:
        right = joined(toned(step.phase, "muted"), right)
    if title.cell_length + right.cell_length >= width:
        yield from (title.truncate(width, ellipsis=True), right)
    else:
        yield spread(title, right, width)
    if roomy or room == "airy":
        yield Content()
    for line in urgent(progress, step):
        yield from _hanging("Now", toned(line, "fail", bold=True), width)
    if focus.state in TROUBLE:
        yield from _trouble(progress, focus, width, most=5 if roomy else 2)
    elif step.role == MAKE_SAFE and not focus.done:
        failed = (other for other in progress.troubled if other.state is State.FAILED)
        for other in islice(failed, 1):
            why = next((why for cell in other.cells.values() for why in cell.why), "")
            yield from _reasons([f"{other.step.title}: {why}"], "fail", width, most=2)
    if focus.state not in TROUBLE or focus.state is State.STALE or roomy:
        yield from toned(step.instruction).wrap(min(width, 100))
        if step.reason and (roomy or not (compact or focus.state is State.STALE)):
            yield from _hanging("Why", toned(step.reason, "muted"), width)
    if limit:
        yield from _hanging("Limit", toned(limit, "accent"), width)


def _hanging(word: str, text: Content, width: int) -> Iterator[Content]:
    for at, line in enumerate(text.wrap(min(width, 100) - 7)):
        yield toned(f"{'' if at else word:7}", "muted", bold=True) + line


def _reasons(reasons: list[str], tone: Tone, width: int, most: int) -> list[Content]:
    """The first reason, and as many more as fit in `most` lines. Each is whole, with its figures."""
    lines: list[Content] = []
    for count in range(1, len(reasons) + 1):
        # A typed reason has no full stop, and would run into the next.
        ended = (why + "." * why[-1:].isalnum() for why in reasons[: count - 1])
        text = toned(" ".join((*ended, reasons[count - 1]))[: (most + _SPARE + 1) * width], tone, bold=True)
        more = f"+{len(reasons) - count} more: h" if reasons[count:] else ""
        longer = joined(text, toned(more, "muted")).wrap(width)
        if lines and len(longer) > most:
            break
        lines = longer
    if len(lines) > most + _SPARE:  # someone typed a page
        lines[most + _SPARE - 1 :] = [toned("Press h for the rest.", "muted")]
    return lines


def _trouble(progress: RackProgress, focus: StepProgress, width: int, most: int) -> Iterator[Content]:
    cells = [cell for cell in focus.cells.values() if cell.state in TROUBLE]
    causes: dict[str, list[str]] = {}
    for cell in sorted(cells, key=lambda cell: cell.state is not focus.state):
        for why in cell.why:
            causes.setdefault(why, []).extend([progress.plan.item_name(cell.item)] if cell.item else [])
    named = [f"{some(items, 1)}: {why}" if items else why for why, items in causes.items()]
    yield from _reasons(named, tone_of(focus.state), width, most)
    if urgent(progress, focus.step):  # nobody looks for the leak under power
        return
    if focus.state is State.INCONCLUSIVE:  # nothing was found wrong with the rack, so no repair is advised
        yield from _hanging("Now", toned("Put the cause right, and test again in full."), width)
    elif repaired(progress, focus):
        yield from _hanging("Now", toned("The repair is recorded. Test again in full."), width)
    elif focus.state is not State.STALE and (
        advice := focus.step.advice_for(cell.item for cell in cells if cell.state is focus.state)
    ):
        yield from _hanging("Now", toned(advice), width)


def _strip(progress: RackProgress, focus: StepProgress, width: int) -> Content:
    steps = [
        s for s in progress.steps.values() if s.state is not State.NOT_APPLICABLE and s.step.role != MAKE_SAFE
    ]
    room = width - len(f"  {len(steps)}/{len(steps)}")
    breaks = {later.id for earlier, later in pairwise(steps) if earlier.step.phase != later.step.phase}
    breaks = breaks if len(steps) + len(breaks) <= room else set()
    room = max(room - len(breaks), len(steps))
    parts = []
    for at, step in enumerate(steps):
        cells = (at + 1) * room // len(steps) - at * room // len(steps)
        sign = Content()
        if step is focus:
            sign = toned("●", tone_of(step.word), bold=True)
        elif step.state in TROUBLE or step.state is State.RUNNING:
            sign = mark(step.state)
        line = Content.styled("━" * (cells - len(sign)), _LINES.get(step.word, "$line"))
        parts += [Content(" " if step.id in breaks else ""), sign, line]
    count = toned(f"{sum(step.done for step in steps)}/{len(steps)}", "strong")
    return spread(Content().join(parts).simplify(), count, width)
