"""Saving and printing a rack's transit sheet."""

from dataclasses import dataclass
from pathlib import Path

from fieldkit.actions.outputs.letterhead import letterhead, settings
from fieldkit.actions.project import saving
from fieldkit.actions.project.project import Project
from fieldkit.actions.work.dock import code_of
from fieldkit.common.errors import BadInput
from fieldkit.common.user_input import line


@dataclass(frozen=True)
class Made:
    """A transit sheet as a PDF."""

    content: bytes
    code: str
    warnings: list[str]


def make(project: Project, rack: str) -> Made:
    from fieldkit.writers.transit_sheet import to_pdf

    head, warnings = letterhead(project)
    with project.reading():
        code = code_of(project, rack)
        content, undrawn = to_pdf(project.progress(rack), code, head)
    return Made(content, code, warnings + undrawn)


def save(project: Project, rack: str, out: Path, *, force: bool = False) -> Made:
    if out.suffix.lower() != ".pdf":
        raise BadInput(f"A transit sheet is a PDF, and {out} does not end in .pdf. Name another file.")
    made = make(project, rack)
    saving.save(out, made.content, force=force)
    return made


def send(project: Project, rack: str, printer: str) -> Made:
    """Print on one of the system's queues."""
    from fieldkit.writers.labels import queues, zebra
    from fieldkit.writers.labels.stock import Stock

    if zebra.address(printer := line(printer, "The printer's name")):
        raise BadInput("A transit sheet is a whole page. Name an office printer's queue, not a Zebra.")
    made = make(project, rack)
    queues.send(printer, made.content, Stock("page", 0, 0, page=settings(project)["paper"]), raw=False)
    return made
