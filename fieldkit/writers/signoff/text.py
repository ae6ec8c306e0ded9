"""The words and colours in which reports describe attempts and states."""

from collections.abc import Iterable, Sequence
from datetime import tzinfo

from reportlab.lib.colors import Color

from fieldkit.common.errors import FieldkitError
from fieldkit.common.text import local_time, some
from fieldkit.rules.engine.answers import limit_text
from fieldkit.rules.engine.history import MAKE_SAFE
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.signoff.wording import in_words
from fieldkit.writers.pdf.canvas import BAD, GOOD, MARGIN, MUTED, WARN, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face

_COLOURS = {
    **dict.fromkeys(("pass", "passed", "moved", "accepted", "signed", "done"), GOOD),
    **dict.fromkeys(("fail", "failed", "conflict"), BAD),
    **dict.fromkeys(("blocked", "ready", "running", "not-applicable", "draft"), MUTED),
}


def colour_of(word: str) -> Color:
    return _COLOURS.get(word, WARN)


def flag(word: str) -> Span:
    """A verdict, state or type of exception as a bold, coloured word."""
    return Span(word.replace("-", " ").upper(), colour_of(word), Face.BOLD)


def caption(pdf: PdfDocument, top: float, text: str, x: float = MARGIN) -> None:
    """Draw the small heading of a part of page one."""
    pdf.text(x, top, Span(text.upper(), MUTED, Face.BOLD), 7)


def listed(names: Iterable[str], most: int = 6) -> str:
    """Join names into a short list, without duplicates or blanks."""
    return some(dict.fromkeys(filter(None, names)), most)


def who_and_when(attempts: Sequence[Attempt], zone: tzinfo) -> list[str | Span]:
    times = sorted(attempt.record.when for attempt in attempts)
    first, last = local_time(times[0], zone), local_time(times[-1], zone)
    one_day = (first[:10], first[16:]) == (last[:10], last[16:])  # and one offset
    span = first if first == last else f"{first[:16]}–{last[11:]}" if one_day else f"{first} to {last}"
    return [listed((attempt.people for attempt in attempts), 12), Span(span, MUTED)]


def outcome(progress: RackProgress, attempt: Attempt) -> list[str]:
    """The attempt's verdict, followed by qualifiers such as "typed" or "marginal"."""
    if attempt.void or not attempt.counts:
        return ["voided" if attempt.void else "ignored"]
    marks = {
        "typed": attempt.source == Source.TYPED,
        "marginal": attempt.marginal,
        "synthetic": attempt.facts.get("synthetic"),
    }
    verdict = "waived" if attempt.source == Source.WAIVER else str(attempt.verdict)
    # The next power-up is meant to undo making safe, so do not show that as stale.
    if attempt.passed and attempt.step != MAKE_SAFE and not holds(progress, attempt):
        current = progress.history.attempts_at(attempt.step, attempt.item).current
        verdict = "stale" if attempt in current else "redone"
    return [verdict, *(word for word, marked in marks.items() if marked)]


def holds(progress: RackProgress, attempt: Attempt) -> bool:
    """Whether the attempt is a current, valid pass."""
    step = progress.steps.get(attempt.step)
    cell = step.cells.get(attempt.item) if step else None
    return cell is not None and attempt in cell.sound


def answers(progress: RackProgress, attempt: Attempt) -> dict[str, str]:
    """The attempt's answers by question title, each with the limit that applied."""
    step, plan = progress.procedure.steps[attempt.step], progress.history.edits.at(attempt.seen)
    found = {}
    for field in step.fields:
        if (answer := attempt.readings.get(field.name)) not in (None, ""):
            try:
                limit = limit_text(field, step, plan, attempt.readings)
            except FieldkitError:
                limit = ""
            found[field.title] = f"{answer} {field.unit}".strip() + (f" ({limit})" if limit else "")
    return found


def reasons_of(progress: RackProgress, attempt: Attempt) -> list[str]:
    """Its reasons, naming steps and plan values in words. A reported fail's are the reporter's own."""
    reported = attempt.source == Source.REPORT
    return [one if reported else in_words(one, progress.procedure) for one in attempt.reasons]


def detail(progress: RackProgress, attempt: Attempt) -> tuple[str, ...]:
    """Lines that describe an attempt: its readings and limits, its reasons, and any note."""
    given = " · ".join(f"{title}: {answer}" for title, answer in answers(progress, attempt).items())
    summary, reasons = str(attempt.facts.get("summary", "")), " ".join(reasons_of(progress, attempt))
    if not summary and attempt.source == Source.PLAN:
        facts = attempt.facts.items()
        summary = " · ".join(f"{name.replace('_', ' ').capitalize()}: {fact}" for name, fact in facts)
    lead = "" if attempt.source == Source.TICK else "Reason: "  # a form's note names a live instrument
    note = "" if attempt.note in reasons else lead + attempt.note
    void = f"Voided by {attempt.void.person}: {attempt.void.data['reason']}" if attempt.void else ""
    reasons = "" if reasons in summary else reasons
    if "tools" not in attempt.facts:  # else it may begin with a program's name
        summary = summary[:1].upper() + summary[1:]
    return tuple(filter(None, (summary, given, reasons, note, void)))
