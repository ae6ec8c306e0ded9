"""The loss of every fibre against its baseline, and the worst traces."""

from collections.abc import Sequence

from reportlab.lib.colors import white

from fieldkit.common.numbers import plain
from fieldkit.common.text import counted
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import StepProgress
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.steps.fibre import fibres_in, is_baseline, since_baseline
from fieldkit.rules.steps.fibre.loss import FAILED, PASSED, UNUSED, Fibre, LossChange, is_marginal
from fieldkit.rules.steps.fibre.trace import decibels, in_thousandths
from fieldkit.writers.pdf.canvas import (
    ACCENT,
    BAD,
    GOOD,
    INK,
    MARGIN,
    MUTED,
    TINT,
    WARN,
    PdfDocument,
    Span,
    pale,
)
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.pdf.plot import PdfPlot
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.steps.shared.charts import Chart, draw_charts
from fieldkit.writers.signoff.steps.shared.protocol import StepSection
from fieldkit.writers.signoff.text import listed, outcome

_NAMES = 104  # the width of the trunks' names
_MOST_FAILED = 6
_RISE = 100  # in 0.001 dB: a rise this large is set in bold


def _draw(pdf: PdfDocument, data: SignoffData, steps: Sequence[StepProgress]) -> None:
    _loss_map(pdf, data, steps)
    _worst_traces(pdf, data, steps)


def _loss_map(pdf: PdfDocument, data: SignoffData, steps: Sequence[StepProgress]) -> None:
    progress, steps = data.progress, [step for step in steps if step.attempts]
    baseline = next((step for step in steps if is_baseline(step.step)), None)
    for step in [step for step in steps if step is not baseline] or steps:
        rows = []
        for item, cell in step.cells.items():
            fibres = fibres_in(progress, cell.latest)
            words = outcome(progress, cell.latest) if cell.latest else ["not tested"]
            if any(fibre.worst_link for fibre in fibres):
                words.append("by budget" if _by_budget(fibres) else "link")
            risen = since_baseline(progress, step.step, item or "", fibres)
            rows.append((progress.plan.item_name(item), words, fibres, risen))
        _map(pdf, progress, step, rows)


_Row = tuple[str, list[str], list[Fibre], dict[int, LossChange]]


def _by_budget(fibres: Sequence[Fibre]) -> bool:
    return any(link.by_budget for fibre in fibres for link in fibre.links)


def _what_cells_show(limit: str, rows: list[_Row]) -> str:
    fibres = [fibre for _, _, own, _ in rows for fibre in own]
    linked = [own for _, _, own, _ in rows if any(fibre.worst_link for fibre in own)]
    text = ""
    if not linked or any(fibre.worst is not None for fibre in fibres):
        text = f"Each cell is one fibre's worst connector pair, in dB, against a limit of {limit} dB. "
    if not all(map(_by_budget, linked)):
        text += (
            "In a trunk marked LINK, a cell is the loss of the whole link in dB, from a loss tester. "
            f"Within {limit} dB on a one-cord reference, that proves each pair. "
        )
    if budgets := {link.bound or 0 for fibre in fibres for link in fibre.links if link.by_budget}:
        text += (
            "In a trunk marked BY BUDGET, a cell is the loss of the whole link in dB, against its budget "
            f"({listed(decibels(one) for one in sorted(budgets))} dB): "
            "the pairs were not measured one by one. "
        )
    return text


def _map(pdf: PdfDocument, progress: RackProgress, step: StepProgress, rows: list[_Row]) -> None:
    limit = progress.plan.limits.connector_db
    compared = [change for *_, risen in rows for change in risen.values()]
    measured = sum(fibre.shown(0)[0] is not None for _, _, fibres, _ in rows for fibre in fibres)
    methods = listed(str(a.facts.get("method", "")) for cell in step.cells.values() for a in cell.current)
    about = (
        f"{_what_cells_show(plain(limit), rows)}"
        f"{counted(measured, 'fibre')} measured in {counted(len(rows), 'trunk')}"
        f"{methods and f' ({methods})'}. "
    )
    if compared:
        about += (
            "Under it is the change from the baseline taken before the move, for the pair that rose most"
            f" (in bold from {_RISE / 1000} dB). "
        )
        if cautions := listed(caution for change in compared for caution in change.cautions):
            about += f"* marks a weaker comparison: the {cautions} differed. "
    elif not is_baseline(step.step):
        about += "There is no baseline of losses to compare with. "
    about += "The default limit follows field practice that cites IEC 61753-1."
    pdf.heading("Fibre loss before the move" if is_baseline(step.step) else "Fibre loss", about, keep=80)
    _legend(pdf)
    most = max((len(fibres) for _, _, fibres, _ in rows), default=0) or 12
    across, height = most if most <= 16 else 12, 17.5 if compared else 11.5
    width = (pdf.width - _NAMES) / max(across, 8)
    for at, (name, words, fibres, risen) in enumerate(rows):
        names = pdf.lines(name, _NAMES - 4, 6.5, 2)
        remark = " ".join(word.upper() for word in words if word != "pass")
        names += pdf.lines(Span(remark, BAD if "fail" in words else WARN, Face.BOLD), _NAMES - 4, 6.5, 1)
        tall = max(-(-len(fibres) // across) * height, height, len(names) * 8.6)
        if pdf.need(tall) or not at:
            pdf.text(MARGIN, pdf.y, Span("Trunk, and fibre", MUTED, Face.BOLD), 6.5)
            for column in range(across):
                numbers = ", ".join(map(str, range(column + 1, most + 1, across)[:2]))
                if most > 2 * across:
                    numbers += "…"
                x = MARGIN + _NAMES + (column + 0.5) * width
                pdf.text(x, pdf.y, Span(numbers, MUTED, Face.BOLD), 6.5, align=0.5)
            pdf.y += 11
        pdf.block(MARGIN, pdf.y + max(0, (height - len(names) * 8.6) / 2 - 0.5), names, _NAMES, 6.5)
        for fibre in fibres:
            line, column = divmod(fibre.number - 1, across)
            box = MARGIN + _NAMES + column * width, pdf.y + line * height, width - 1, height - 1
            _cell(pdf, fibre, risen.get(fibre.number), in_thousandths(limit), box)
        pdf.y += tall + (3 if most > across else 0)
    pdf.y += 4


_KEY = {
    "within the limit: darker is nearer to it": pale(GOOD, 0.22),
    "marginal": pale(WARN, 0.4),
    "? missing or in doubt": WARN,
    "! over the limit": BAD,
    "– unused": TINT,
}


def _legend(pdf: PdfDocument) -> None:
    x = float(MARGIN)
    for text, fill in _KEY.items():
        pdf.box(x, pdf.y + 1, 10, 7, fill)
        x += 26 + pdf.text(x + 13, pdf.y, Span(text, MUTED), 7)
    pdf.y += 16


def _cell(
    pdf: PdfDocument, fibre: Fibre, change: LossChange | None, limit: int, box: tuple[float, ...]
) -> None:
    x, top, width, height = box
    (loss, limit), ink = fibre.shown(limit), INK
    text = "" if loss is None else str(decibels(loss))
    if fibre.letter == UNUSED:
        fill, text = TINT, "–"
    elif fibre.letter != PASSED:
        fill, ink = BAD if fibre.letter == FAILED else WARN, white
        text += "!" if fibre.letter == FAILED else "?"
    elif loss is not None and is_marginal(loss, limit):
        fill = pale(WARN, 0.4)
    else:
        fill, text = pale(GOOD, 0.04 + 0.42 * (max(loss or 0, 0) / max(limit, 1)) ** 1.5), text or "light"
    pdf.box(x, top, width, height, fill)
    pdf.text(x + width / 2, top + 1, Span(text, ink), 6.5, align=0.5)
    if change:
        risen = change.rise >= _RISE
        rise = f"{change.rise / 1000:+.3f}{'*' if change.cautions else ''}"
        span = Span(rise, ink if risen or ink is white else MUTED, Face.BOLD if risen else Face.REGULAR)
        pdf.text(x + width / 2, top + 9, span, 5.5, align=0.5)


def _worst_traces(pdf: PdfDocument, data: SignoffData, steps: Sequence[StepProgress]) -> None:
    steps = [step for step in steps if not is_baseline(step.step)]
    standing = [attempt for step in steps for cell in step.cells.values() for attempt in cell.sound]
    failed = [attempt for step in steps for attempt in step.attempts if not attempt.passed]

    def worst_of(attempts: list[Attempt], most: int) -> list[Chart]:
        worst_first = sorted(attempts, key=lambda attempt: -float(attempt.facts.get("worst_db", 0)))
        return [chart for attempt in worst_first[:most] if (chart := _trace(data, attempt))]

    found = worst_of(failed, _MOST_FAILED)
    about = "The worst fibre of trunks that did not pass, then the" if found else "The"
    about += " worst of the current passes. Dotted lines mark events, with their loss. Peaks are cut off."
    found += worst_of(standing, 2 - len(found) % 2)  # to fill the row
    draw_charts(pdf, "Worst traces", about, found)


def _trace(data: SignoffData, attempt: Attempt) -> Chart | None:
    progress = data.progress
    fibres = [fibre for fibre in fibres_in(progress, attempt) if fibre.shots and not fibre.unused]
    if not fibres:
        return None
    fibre = max(fibres, key=lambda one: (one.letter == FAILED, one.letter != PASSED, one.worst or 0))
    link = max(fibre.links, key=lambda one: max((j.loss or 0 for j in one.joints), default=0), default=None)
    shot = next((shot for shot in fibre.shots if link and shot.nm == link.nm), fibre.shots[0])
    trace = data.trace(attempt, shot)
    if trace is None or trace.point_count < 2:
        return None
    events = trace.events or ()
    # Past the fibre's end there is only noise, which would flatten the rest.
    end = next((float(event.distance_m) for event in events if event.is_end), None)
    metres, levels = trace.curve(600, end)
    if not levels:
        return None
    # Clip reflections: they are many dB high, and would hide losses of a few tenths.
    ceiling = sorted(levels)[len(levels) * 9 // 10] + 1
    curve = [(at, min(level, ceiling)) for at, level in zip(metres, levels, strict=True)]
    marks = [(float(e.distance_m), str(e.loss_db)) for e in events if e.loss and not e.is_end]
    joints = link.joints if link else ()
    pairs = ", ".join(f"{j.name} {decibels(j.loss)} dB" for j in joints if j.loss is not None)
    record = attempt.record
    return Chart(
        f"{progress.plan.item_name(attempt.item)}, fibre {fibre.number}",
        outcome(progress, attempt),
        PdfPlot([curve], "metres", "dB", ACCENT if attempt.passed else BAD, marks=marks),
        [
            Span(f"{record.person}, {data.local(record.when)} · {shot.nm} nm from end {shot.end}", MUTED),
            pairs[:1].upper() + pairs[1:],
            *(f"{text[0].upper()}{text[1:]}." for text in (*fibre.fails, *fibre.doubts)),
        ],
    )


SECTION = StepSection(4, _draw, "Fibre loss")
