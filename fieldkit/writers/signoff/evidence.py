"""The sign-off's sections on custody, instruments and notes."""

from collections.abc import Mapping, Sequence
from typing import Any

from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.photo import photos_in
from fieldkit.rules.model.record_schema import punch_change
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.rules.signoff.wording import step_title
from fieldkit.writers.pdf.canvas import (
    BAD,
    MUTED,
    WARN,
    Cell,
    PdfColumn,
    PdfDocument,
    Span,
)
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.text import answers, flag, listed, outcome, reasons_of, who_and_when


def custody(pdf: PdfDocument, data: SignoffData) -> None:
    progress = data.progress
    steps = [step for step in progress.steps.values() if step.step.role in ("dispatch", "receive")]
    attempts = [attempt for step in steps for attempt in step.attempts]
    if not attempts:
        return
    pdf.heading(
        "Custody", "Sensors, seal and condition, as read when the rack left and when it arrived.", 120
    )
    for at in range(0, len(attempts), 3):
        some = attempts[at : at + 3]
        given = [answers(progress, attempt) for attempt in some]
        rows: list[Sequence[Cell]] = [
            ("Result", *(_result(progress, attempt) for attempt in some)),
            ("Who and when", *(who_and_when([attempt], data.zone) for attempt in some)),
        ]
        for title in dict.fromkeys(title for one in given for title in one):
            rows.append((title, *(one.get(title, Span("–", MUTED)) for one in given)))
        titles = (progress.procedure.steps[attempt.step].role for attempt in some)
        columns = (PdfColumn("At dispatch" if role == "dispatch" else "On arrival", 1) for role in titles)
        pdf.table((PdfColumn("", 1), *columns), rows)


def _result(progress: RackProgress, attempt: Attempt) -> Cell:
    return [
        *map(flag, outcome(progress, attempt)),
        *dict.fromkeys((*reasons_of(progress, attempt), attempt.note)),
    ]


def instruments(pdf: PdfDocument, data: SignoffData) -> None:
    used: dict[tuple[str, ...], tuple[Mapping[str, Any], list[str]]] = {}
    for attempt in data.attempts:
        for one in attempt.instruments:
            key = tuple(str(one.get(name)) for name in ("id", "calibrated", "due", "waiver"))
            used.setdefault(key, (one, []))[1].append(step_title(data.progress.procedure, attempt.step))
    if not used:
        return
    pdf.heading("Instruments", "As the project's register had them when each reading was taken.")
    register = data.progress.history.project_state.register
    rows: list[Sequence[Cell]] = []
    for one, steps in used.values():
        sort, model, serial, calibrated, due = (
            str(one.get(name) or "") for name in ("sort", "model", "serial", "calibrated", "due")
        )
        waived = Span("OVERDUE, WAIVED" if "waiver" in one else "", WARN, Face.BOLD)
        recalled = Span("RECALLED" if one["id"] in register.recalls else "", BAD, Face.BOLD)
        name = sort.upper() if sort == "otdr" else "Loss tester" if sort == "meter" else sort.capitalize()
        rows.append((name, model, [serial, recalled], calibrated, [due, waived], listed(steps)))
    shares = {"Instrument": 13, "Model": 20, "Serial number": 18, "Calibrated": 12, "Due": 16, "Used for": 21}
    pdf.table([PdfColumn(*pair) for pair in shares.items()], rows)


def of_this_run(data: SignoffData) -> list[Record]:
    history, run = data.progress.history, data.progress.run.number or 1
    unused = {*history.unreadable, *history.strangers}
    return [
        r for r in history.dag.ordered(history.records) if r not in unused and r.data.get("run", run) == run
    ]


def notes(pdf: PdfDocument, data: SignoffData) -> None:
    rows: list[Sequence[Cell]] = [
        (
            step_title(data.progress.procedure, record.data.get("step")),
            record.data["text"],
            [record.person, Span(data.local(record.when), MUTED)],
        )
        for record in of_this_run(data)
        if record.kind == RecordKind.NOTE and record.data["text"] and not punch_change(record)
        if "scan" not in record.data  # counted under Cables and ports
        if not (_is_only_photos(record) or record.data.keys() & {"handover", "acceptance", "attestation"})
    ]
    if rows:
        pdf.heading("Notes")
        pdf.table((PdfColumn("Step", 23), PdfColumn("Note", 58), PdfColumn("Who and when", 23)), rows)


def _is_only_photos(note: Record) -> bool:
    """Whether a note has no words of its own, so that the photos' section says it all."""
    return bool(note.data["text"] == ", ".join(photo.name for photo in photos_in(note.data)))
