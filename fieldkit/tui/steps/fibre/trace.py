"""One trunk: each fibre's trace with its events, and the change from the baseline."""

from collections.abc import Iterable, Iterator

from textual.app import ComposeResult

from fieldkit.actions.steps.fibre.trunks import trace_of
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.step import Step
from fieldkit.rules.steps.fibre import fibres_in, since_baseline
from fieldkit.rules.steps.fibre.connectors import Joint, Link
from fieldkit.rules.steps.fibre.loss import PASSED, Fibre, LossChange
from fieldkit.rules.steps.fibre.shots import Shot
from fieldkit.rules.steps.fibre.trace import Trace, decibels, in_thousandths, metres, thousandths
from fieldkit.tui.kit import (
    Column,
    Grid,
    GridCell,
    KeyBinding,
    Label,
    Page,
    Plot,
    Rows,
    Text,
    Tone,
    badge,
    joined,
    toned,
)
from fieldkit.tui.steps.fibre.cells import SIGNS, TONES, WORDS

_COLUMNS = (
    Column("Event"),
    Column("From A, m", 9, right=True),
    Column("Loss, dB", 12, right=True),
    Column("Result", 14),
)


class TracePage(Page):
    """Plots one fibre's trace, with its events."""

    DEFAULT_CSS = """
    TracePage Grid { height: auto; max-height: 2; }
    TracePage Rows { height: auto; max-height: 6; }
    TracePage #remarks { max-height: 3; }
    """
    help = (
        "The trace falls along the fibre, and each connector pair is a spike with a step down after it. "
        "That step is the pair's loss. The verdict comes from the OTDR's table of events, not the picture."
    )

    def __init__(self, progress: RackProgress, step: Step, attempt: Attempt) -> None:
        super().__init__()
        assert attempt.item
        self._attempt, self._trunk = attempt, progress.plan.item_name(attempt.item)
        self._limit = in_thousandths(progress.history.edits.at(attempt.seen).limits.connector_db)
        self._fibres = fibres_in(progress, attempt)
        self._changes = since_baseline(progress, step, attempt.item, self._fibres)
        self._turns, self._whole = 0, False
        self._grid, self._plot, self._events = Grid(6), Plot(), Rows(_COLUMNS)
        self._caption, self._remarks = Label(tone="muted"), Label(id="remarks")
        self._events.cursor = False
        self._grid.show(
            GridCell(fibre, f" {fibre.number:>2} {SIGNS[fibre.letter]} ", TONES[fibre.letter])
            for fibre in self._fibres
        )
        used = (fibre for fibre in self._fibres if not fibre.unused)
        self._grid.select(
            max(used, key=lambda f: (bool(f.fails), f.letter != PASSED, f.shown(0)[0] or 0), default=None)
        )

    def body(self) -> ComposeResult:
        yield from (self._grid, self._plot, self._caption, self._events, self._remarks)

    @property
    def _fibre(self) -> Fibre:
        fibre: Fibre = self._grid.current
        return fibre

    def keys(self) -> Iterable[KeyBinding]:
        yield KeyBinding("right", "Fibre", lambda: self._grid.move(1))
        yield KeyBinding("left", "", lambda: self._grid.move(-1))
        if len(self._fibre.shots) > 1 and not all(shot.link for shot in self._fibre.shots):
            yield KeyBinding("t", "Next trace", self._turn)
        if self._plot.display:
            yield KeyBinding("z", "Trunk only" if self._whole else "With cords", self._zoom)

    def _turn(self) -> None:
        self._turns += 1

    def _zoom(self) -> None:
        self._whole = not self._whole

    def update(self) -> None:
        fibre = self._fibre
        verdict = badge(WORDS[fibre.letter], TONES[fibre.letter])
        self.heading = joined(f"{self._trunk}, fibre {fibre.number}", verdict)
        shot = fibre.shots[self._turns % len(fibre.shots)] if fibre.shots else None
        trace = trace_of(self.project, self._attempt, shot) if shot else None
        link = next((link for link in fibre.links if shot and link.nm == shot.nm), None)
        self._plot.display = bool(trace and trace.point_count)
        if trace and shot:
            self._draw(trace, link)
        self._caption.show(self._describe(shot, trace, link) if shot else "")
        rows = [self._row(joint, link) for joint in link.joints] if link else []
        self._events.show(
            enumerate([*rows, *(_whole_row(one) for one in fibre.links if one.whole is not None)])
        )
        self._remarks.show(joined(*_remarks(fibre, self._changes.get(fibre.number)), by="\n"))

    def _describe(self, shot: Shot, trace: Trace | None, link: Link | None) -> str:
        if shot.link:
            reference, polarity, length = shot.link.reference, shot.link.polarity, shot.stated.length
            about = (reference and f"{reference} reference", polarity and f"polarity {polarity}")
            length_m = f"{metres(length)} m" if length else ""
            return " · ".join(filter(None, (f"Loss tester {shot.serial}", *about, length_m)))
        parts = [f"{shot.nm} nm from end {shot.end}"]
        if trace:
            parts += [f"{shot.pulse} ns", f"checksum {trace.checksum}"]
        elif shot.events is not None:
            parts.append("its trace is not on this laptop: sync to see it")
        if link and link.joints:
            parts.append(f"link {decibels(link.total)} dB" + (", mean of both ends" if link.two_way else ""))
        return " · ".join(parts)

    def _draw(self, trace: Trace, link: Link | None) -> None:
        events = sorted(trace.events or ())
        end = next((event.at_mm for event in events if event.is_end), events[-1].at_mm if events else None)
        inside = [e for e in events if -trace.offset_mm < e.at_mm < (end or 0)]
        close = bool(inside) and not self._whole and link is not None and not link.doubts
        right: float | None
        if close and link:
            # A break is the trace's end, and must be in view.
            last = inside[-1].at_mm if link.measured > 1 else end or 0
            margin = max((last - inside[0].at_mm) / 4000, 5)
            left, right = inside[0].at_mm / 1000 - margin, last / 1000 + margin
        else:
            left, right = trace.first_point_mm / 1000, None if end is None else end / 1000 * 1.1 + 5
        points = [(x, y) for x, y in zip(*trace.curve(4000, right), strict=True) if x >= left]
        if len(points) < 2:
            self._plot.display = False
            return
        xs, ys = zip(*points, strict=True)
        low, high = min(ys), max(ys)
        top = high + max(high - low, 1) * 0.2
        marks: list[tuple[float, float, str, Tone]] = [
            (event.at_mm / 1000, top, "end", "muted")
            if event.is_end
            else (
                event.at_mm / 1000,
                top,
                decibels(event.loss),
                "fail" if event.loss > self._limit else "pass",
            )
            for event in events
            if xs[0] < event.at_mm / 1000 <= xs[-1] and (event.is_end or event.loss)
        ]
        self._plot.show(
            xs,
            ys,
            marks=marks,
            y_range=(low - 0.3, top),
            x_format="{:.0f} m".format,
            y_format="{:.0f} dB".format,
        )

    def _row(self, joint: Joint, link: Link) -> list[Text]:
        place = "" if joint.at_mm is None else metres(joint.at_mm)
        name = joint.name.removeprefix("the ").capitalize()
        if joint.loss is None:
            return [name, place, toned("not measured", "warn"), toned("not measurable", "warn")]
        tone: Tone = "pass" if joint.loss <= self._limit else "fail" if link.fails else "warn"
        result = "within limit" if tone == "pass" else "over the limit"
        return [name, place, toned(decibels(joint.loss), tone, bold=True), toned(result, tone)]


def _whole_row(link: Link) -> list[Text]:
    tone: Tone = "fail" if link.fails else "pass" if link.within else "warn"
    passed = "within budget" if link.by_budget else "within limit"
    result = {"fail": "over budget", "pass": passed, "warn": "no proof"}[tone]
    loss = toned(decibels(link.whole or 0), tone, bold=True)
    return [f"Whole link at {link.nm} nm", "", loss, toned(result, tone)]


def _remarks(fibre: Fibre, change: LossChange | None) -> Iterator[Text]:
    if change:
        differs = f" Set differently: {', '.join(change.cautions)}." if change.cautions else ""
        yield f"Change from the baseline: {thousandths(change.rise):+} dB at the worst pair.{differs}"
    groups: tuple[tuple[list[str], Tone], ...] = (
        (fibre.fails, "fail"),
        (fibre.doubts, "warn"),
        (fibre.notes, "muted"),
    )
    for texts, tone in groups:
        yield from (toned(f"{text[0].upper()}{text[1:]}.", tone) for text in dict.fromkeys(texts))
