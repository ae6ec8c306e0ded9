"""The sign-off's punch list."""

from fieldkit.rules.engine.punch import told
from fieldkit.rules.signoff.exceptions import from_afar
from fieldkit.rules.signoff.findings import punch_items
from fieldkit.writers.pdf.canvas import BAD, GOOD, INK, MUTED, WARN, PdfColumn, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.signoff.data import SignoffData

_SHARES = {"Item": 12, "Grade": 7, "State": 10, "What is wrong": 33, "Changes": 38}


def punch_list(pdf: PdfDocument, data: SignoffData) -> None:
    items = punch_items(data.progress)
    if not items:
        return
    pdf.heading(
        "Punch list",
        "An A blocks signing until it is closed. B and C items can stay open. Someone other than the fixer "
        "closes an item.",
    )
    pdf.table(
        [PdfColumn(*pair) for pair in _SHARES.items()],
        (
            (
                Span(item.id, INK, Face.MONO),
                Span(item.grade, BAD if item.blocks else INK, Face.BOLD),
                Span(item.state.upper(), GOOD if item.closed else BAD if item.blocks else WARN, Face.BOLD),
                [item.text, Span(item.particulars, MUTED)],
                [
                    line
                    for record in item.records
                    for line in (
                        told(record) + from_afar(record),
                        Span(f"{record.person}, {data.local(record.when)}", MUTED),
                    )
                ],
            )
            for item in items
        ),
    )
