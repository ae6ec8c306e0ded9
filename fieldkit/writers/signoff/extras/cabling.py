"""The sign-off's section on the cabling: each dump, its faults, and the switches that passed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from fieldkit.common.text import counted, moment
from fieldkit.rules.cabling.faces import faces
from fieldkit.rules.extras.cabling import attempts_in, comparison, is_required, standing
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.verdict import Verdict
from fieldkit.writers.pdf.canvas import INK, MUTED, Cell, PdfColumn, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.text import flag, listed, outcome, who_and_when

_MOST_FAULTS = 12


def draw(pdf: PdfDocument, data: SignoffData) -> None:
    progress = data.progress
    if not (attempts := attempts_in(progress)):
        return
    verdict, words = standing(progress)
    demand = "requires" if is_required(progress.plan) else "does not require"
    pdf.heading(
        "Cabling",
        f"{words} The rack's plan {demand} this proof.",
    )
    shares = {"Result": 13, "Found": 47, "Dump": 21, "Who and when": 23}
    pdf.table([PdfColumn(*pair) for pair in shares.items()], (_row(data, one) for one in attempts))
    passes = [one for one in attempts if one.passed and one.readings and not one.void]
    if verdict is Verdict.PASS and passes and (rows := list(_switches(data, passes[-1]))):
        shares = {"Switch": 28, "Rack and unit": 15, "Ports found as planned": 41, "Rate": 20}
        pdf.y += 8
        pdf.table([PdfColumn(*pair) for pair in shares.items()], rows)


def _row(data: SignoffData, attempt: Attempt) -> Sequence[Cell]:
    reasons, dated = attempt.reasons, ""
    more = len(reasons) - _MOST_FAULTS
    with suppress(ValueError, OverflowError, OSError):  # no date, or one out of range
        times = attempt.measurement.times if attempt.measurement else ()
        dated = f"Dated {moment(datetime.fromtimestamp(min(times), UTC))}"
    return (
        [flag(word) for word in outcome(data.progress, attempt)],
        [
            Span(str(attempt.facts.get("summary", "")), INK, Face.BOLD),
            *(reasons[:_MOST_FAULTS] or [attempt.note]),
            Span(f"And {more} more." if more > 0 else "", MUTED),
        ],
        [
            listed(map(str, attempt.facts.get("tools", ()))),
            Span(listed((file["name"] for file in attempt.record.files), 2), MUTED),
            Span(dated, MUTED),
            flag("synthetic") if attempt.facts.get("synthetic") else "",
        ],
        who_and_when([attempt], data.zone),
    )


def _switches(data: SignoffData, attempt: Attempt) -> Iterator[Sequence[Cell]]:
    for face in faces(comparison(data.progress.plan, attempt.readings)).values():
        links = (one.found.link for one in face.ports.values() if one.found)
        yield (
            Span(face.end.device, INK, Face.BOLD),
            ", ".join(filter(None, (face.end.rack, face.end.unit))),
            f"{counted(len(face.ports), 'port')}: {_ranges(sorted(face.ports))}",
            listed({link.rate if link.lanes else "Not shown by LLDP": None for link in links}),
        )


def _ranges(numbers: Sequence[int]) -> str:
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ", ".join(str(first) if first == last else f"{first}–{last}" for first, last in runs)
