"""The sign-off's commissioning results."""

from collections.abc import Iterator, Sequence

from fieldkit.rules.engine.states import StepProgress
from fieldkit.rules.model.attempt import Attempt
from fieldkit.writers.pdf.canvas import MUTED, WARN, Cell, PdfColumn, PdfDocument, Span
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.steps.shared.protocol import StepSection
from fieldkit.writers.signoff.text import detail, flag, listed, outcome


def _draw(pdf: PdfDocument, data: SignoffData, steps: Sequence[StepProgress]) -> None:
    if rows := list(_log_rows(data, steps)):
        pdf.heading(
            "Commissioning", "Read from the tools' own output. Nodes with the same result share a row."
        )
        pdf.table(
            (PdfColumn("Nodes", 23), PdfColumn("Result", 15), PdfColumn("Found", 41), PdfColumn("Tools", 21)),
            rows,
        )


def _log_rows(data: SignoffData, steps: Sequence[StepProgress]) -> Iterator[Sequence[Cell] | str]:
    progress = data.progress
    for step in steps:
        alike: dict[tuple[tuple[str, ...], ...], list[Attempt]] = {}
        for cell in step.own_cells.values():
            if attempt := cell.latest:
                changes = attempt.facts.get("changes", ())
                changed = tuple(f"{one['what']}: {one['before']} → {one['after']}" for one in changes)
                key = tuple(outcome(progress, attempt)), detail(progress, attempt), changed
                alike.setdefault(key, []).append(attempt)
        if alike:
            yield step.step.title
        for (words, found, changed), attempts in alike.items():
            hosts = [str(a.facts.get("host") or progress.plan.item_name(a.item)) for a in attempts]
            same = not changed and all("changes" in attempt.facts for attempt in attempts)
            yield (
                f"All {len(hosts)}"
                if len(hosts) == len(step.own_cells) > 1
                else listed(hosts, 36) or "The rack",
                [flag(word) for word in words],
                [
                    *found,
                    *(Span(one, WARN) for one in changed),
                    Span("No change from the baseline." if same else "", MUTED),
                ],
                Span(listed(tool for attempt in attempts for tool in attempt.facts.get("tools", ())), MUTED),
            )


SECTION = StepSection(5, _draw, "Commissioning")
