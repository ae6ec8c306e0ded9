"""The sign-off's cable schedule."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from fieldkit.common.numbers import plain
from fieldkit.common.text import counted
from fieldkit.rules.model.plan import CableKind, End
from fieldkit.rules.model.ports import NOUNS
from fieldkit.rules.signoff import cable_schedule as built
from fieldkit.writers.pdf.canvas import INK, MUTED, WARN, Cell, PdfColumn, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.text import flag

_COLUMNS = (
    PdfColumn("Cable", 13),
    PdfColumn("From", 29),
    PdfColumn("To", 26),
    PdfColumn("Medium", 10),
    PdfColumn("Length", 8, right=True),
    PdfColumn("Worst loss", 11, right=True),
    PdfColumn("Result", 15),
)
_QUIET = {
    built.CONNECTED: INK,
    **dict.fromkeys((built.UNTOUCHED, built.UNFINISHED, built.NOT_DONE, built.NOT_CHECKED), MUTED),
}


def cable_schedule(pdf: PdfDocument, data: SignoffData) -> None:
    if not (cables := built.cable_schedule(data.progress)):
        return
    about = "Ends, medium and length are as planned for this position."
    if any(one.loss for one in cables):
        about += " The loss is that of the worst connector pair, or of the whole link where it says so."
    if any(one.result == built.CONNECTED for one in cables):
        about += " CONNECTED means plugged in, with no test of its own."
    if any(one.cable.kind is CableKind.COOLANT and one.result == built.PASS for one in cables):
        about += " A hose passes with the loop's leak test."
    pdf.heading("Cable schedule", about)
    pdf.table(_COLUMNS, _rows(cables), 7)


def _rows(cables: list[built.BuiltCable]) -> Iterator[Sequence[Cell] | str]:
    for kind, group in groupby(cables, lambda one: one.cable.kind):
        own = list(group)
        yield counted(len(own), NOUNS[kind])
        for one in own:
            loss, word = one.loss, one.result
            yield (
                Span(one.cable.label or "No label", INK if one.cable.label else MUTED, Face.BOLD),
                *map(_end, one.cable.new_ends),
                one.cable.medium,
                f"{plain(one.length_m)} m" if one.length_m else "",
                [Span(f"{loss.db} dB"), Span("whole link" * (loss.of == built.LINK), MUTED)] if loss else "",
                [
                    Span(word.upper(), _QUIET[word], Face.BOLD) if word in _QUIET else flag(word),
                    Span("" if word in _QUIET else one.at, MUTED),
                    Span(", ".join(one.marks), WARN),
                ],
            )


def _end(end: End) -> str:
    unit = f"U{end.unit}" if end.unit[:1].isdigit() else end.unit
    return " · ".join(filter(None, (f"{end.rack} {unit}".strip(), end.device, end.port)))
