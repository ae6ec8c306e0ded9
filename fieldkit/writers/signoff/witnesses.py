"""The sign-off's section on witnessed holds, and on acceptances of earlier sign-offs."""

from collections.abc import Sequence

from fieldkit.rules.records.signing import fingerprint
from fieldkit.rules.signoff.witnessing import Testimony, acceptances, attestations
from fieldkit.writers.pdf.canvas import BAD, INK, MUTED, WARN, Cell, PdfColumn, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.text import flag, outcome

_SHARES = {"What": 30, "Who and when": 31, "Proof": 39}


def draw(pdf: PdfDocument, data: SignoffData) -> None:
    progress = data.progress
    rows: list[Sequence[Cell]] = []
    for seen in attestations(progress):
        attempt = seen.attempt
        what = [
            Span(f"Witnessed: {progress.procedure.steps[attempt.step].title}", INK, Face.BOLD),
            Span(data.local(attempt.record.when), MUTED),
            *map(flag, outcome(progress, attempt)),
        ]
        rows.append((what, *_word(data, seen)))
    for one in acceptances(progress):
        title = f"Accepted: {one.revision.stage}, revision {one.revision.number}"
        standing = Span("") if one.revision.current else flag("superseded")
        rows.append(([Span(title, INK, Face.BOLD), standing], *_word(data, one)))
    if rows:
        pdf.heading("Witnesses", "A key proves who it was. A declared name is only the crew's word.")
        pdf.table([PdfColumn(*pair) for pair in _SHARES.items()], rows)


def _word(data: SignoffData, one: Testimony) -> tuple[Cell, Cell]:
    who: Cell = [one.who, Span(data.local(one.record.when), MUTED), one.remark and f"“{one.remark}”"]
    if one.invalid:
        return who, [Span("DOES NOT COUNT", BAD, Face.BOLD), one.invalid]
    if one.key:
        return who, ["Signed with their own key", Span(fingerprint(one.key), INK, Face.MONO)]
    return who, [Span("Name only declared", WARN, Face.BOLD), f"Recorded by {one.record.person}"]
