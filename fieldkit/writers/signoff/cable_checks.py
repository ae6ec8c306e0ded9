"""The sign-off's count of the cables that were scanned and the ports that were checked."""

from collections.abc import Sequence

from fieldkit.common.text import counted
from fieldkit.rules.model.ports import NOUNS
from fieldkit.rules.signoff.cable_checks import CableChecks, cable_checks
from fieldkit.writers.pdf.canvas import BAD, GOOD, INK, MUTED, Cell, PdfColumn, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.text import listed

_SHARES = {"Step": 25, "Cables": 27, "Scanned": 18, "Ports in this rack": 16, "Far ports": 14}


def cables_and_ports(pdf: PdfDocument, data: SignoffData) -> None:
    checks = cable_checks(
        data.progress, (step for step in data.progress.steps.values() if step in data.covered)
    )
    if not checks:
        return
    pdf.heading(
        "Cables and ports",
        "A port counts when its label and then the cable's were scanned, and the pair is in the plan. "
        "The rest is on the technician's word.",
    )
    pdf.table([PdfColumn(*pair) for pair in _SHARES.items()], map(_row, checks))
    if wrong := [one for step in checks for one in step.wrong]:
        pdf.heading("Wrong ports", "Each of these pairs was refused.")
        pdf.table(
            (PdfColumn("What was found", 56), PdfColumn("Who and when", 22), PdfColumn("Corrected", 22)),
            (
                (
                    str(one),
                    [one.record.person, Span(data.local(one.record.when), MUTED)],
                    [one.put_right.person, Span(data.local(one.put_right.when), MUTED)]
                    if one.put_right
                    else Span("Not corrected", BAD, Face.BOLD),
                )
                for one in wrong
            ),
        )


def _row(checks: CableChecks) -> Sequence[Cell]:
    counts, cables = checks.counts, checks.handled
    kinds = [one.cable.kind for one in cables]
    what = ", ".join(counted(kinds.count(kind), NOUNS[kind]) for kind in checks.does.kinds if kind in kinds)
    inside = counts["stay_plugged_in"]
    missed = [one.cable.name for one in cables if not one.scanned]
    ports = checks.does.connects or counts["ports_checked"] or counts["far_ports_checked"]
    return (
        Span(checks.step.title, INK, Face.BOLD),
        [
            what and f"{what} {'plugged in' if checks.does.connects else 'unplugged'}",
            Span(f"{inside} inside the rack not unplugged" if inside else "", MUTED),
        ],
        [
            _share(counts["scanned"], counts["cables"]),
            Span(f"Not: {listed(missed, 4)}" if missed and counts["scanned"] else "", MUTED),
        ],
        _share(counts["ports_checked"], counts["ports"]) if ports else "",
        _share(counts["far_ports_checked"], counts["far_ports"]) if ports else "",
    )


def _share(done: int, of: int) -> Span:
    if not of:
        return Span("None planned", MUTED)
    return Span(f"{done} of {of}", GOOD, Face.BOLD) if done == of else Span(f"{done} of {of}")
