"""Receiving a rack whose source records have not arrived: by its transit sheet, or without one."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from fieldkit.actions.project.project import Project
from fieldkit.actions.work import runs
from fieldkit.common import codes
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.text import moment
from fieldkit.files import MB, read_limited
from fieldkit.rules.engine import transit
from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.records import transit_sheet
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.kinds import NoteData, RecordKind, RunData
from fieldkit.rules.records.signing import SigningKey, fingerprint
from fieldkit.rules.records.transit_sheet import LONGEST_ANSWER, OpenItem, TransitSheet, cut

MAX_FILE_BYTES = 50 * MB
_IN_PDF = re.compile(rb"/Keywords \((FKT[A-Z2-7]+)\)")
_WITHOUT_IT = "Ask the source for a reprint, or begin at receive without a sheet."


@dataclass(frozen=True)
class Arrival:
    """What came of reading a sheet."""

    sheet: TransitSheet
    began: bool  # the source steps had not arrived, so the run now begins at receive
    warnings: list[str]


def sheet_of(progress: RackProgress) -> TransitSheet:
    """What the rack's transit sheet says now, before it is cut to fit a code."""
    history, step = progress.history, progress.procedure.with_role("dispatch")
    if step is None:
        raise Refused(f"{progress.name} follows {progress.procedure.name}, which has no dispatch or sheet.")
    here = history.attempts_for("dispatch")
    if not (here.current and transit.stands(history, here.current[-1])):
        way = "Sync with the source first." if progress.dispatched else f"Pass {step.id} first."
        raise Refused(f"{progress.name} has no passed dispatch on this laptop, so no transit sheet. {way}")
    attempt = here.current[-1]
    answers = {field.name: attempt.readings.get(field.name, "") for field in step.fields}
    lapsed = [one for one in progress.steps.values() if one.frozen and one.step.safety and not one.done]
    return TransitSheet(
        project=history.project_state.id[:8],
        rack=progress.rack,
        name=cut(progress.name, 40),
        run=progress.run.number,
        procedure=progress.run.records[0].data["procedure"][:8],
        dispatch=attempt.id[:12],
        number=len(here.attempts),
        person=cut(attempt.record.person, 40),
        time=moment(attempt.record.when),
        # A cut answer would fail the dock's check, so a long one is left to the records.
        answers={name: text for name, text in answers.items() if 0 < len(text) <= LONGEST_ANSWER},
        hazards=(*sorted(progress.hazards), *(f"{one.id} {one.state}" for one in lapsed[:3])),
        punch=tuple(OpenItem(i.id, i.grade, i.text, i.records[-1].id[:8]) for i in history.punch.outstanding),
    )


def code_of(project: Project, rack: str) -> str:
    """The code of the rack's transit sheet, signed by this laptop."""
    project.require_not_revoked()
    return transit_sheet.encode(sheet_of(project.progress(rack)), project.key)


def code_in(given: str) -> str:
    """A sheet's code, given as itself or as a file: the PDF, a picture of it, or text."""
    if transit_sheet.is_code(given) and not re.search(r"\.\w{3,4}$", given):
        return given
    if len(given) > 1000 or "\0" in given or not (Path(given).suffix or "/" in given or "\\" in given):
        raise BadInput("That is neither a transit sheet's code, which begins with FKT, nor a file's name.")
    path = Path(os.path.expanduser(given))
    content = read_limited(path, MAX_FILE_BYTES)
    found: list[str]
    if content.startswith(b"%PDF"):
        found = [code.decode() for code in _IN_PDF.findall(content)]
    elif path.suffix.lower() == ".txt":
        from fieldkit.common.encoding import decode

        found = [decode(content, str(path)).text.strip()]
    else:
        from fieldkit.readers.qr_codes import qr_texts

        found = qr_texts(content, str(path))
    found = list(filter(transit_sheet.is_code, found))
    if len(found) != 1:
        count = "several transit sheets" if found else "no transit sheet's code"
        raise BadInput(f"{path} has {count}. Give fieldkit's own PDF, or a sharp picture of one QR.")
    return found[0]


def checked(project: Project, code: str, rack: str | None = None) -> TransitSheet:
    """Read a code. Refuse one that is altered, of another project or rack, or out of date."""
    sheet = transit_sheet.decode(code)
    if not project.id.startswith(sheet.project):
        raise Refused(f"That transit sheet, for {sheet.name}, is of another project than {project.name}.")
    if rack and rack != sheet.rack:
        here = project.plan(rack).name
        raise Refused(f"Stop: that is the transit sheet of {sheet.name}, and this is {here}. Check the rack.")
    if not project.summary(sheet.rack):
        raise Refused(
            f"This laptop's plan lacks {sheet.name}. Sync, or add a rack of that name, and try again."
        )
    history = project.history(sheet.rack)
    if why := _outdated(history, sheet):
        raise Refused(
            f"That transit sheet of {sheet.name}, from {sheet.time} UTC, is old: {why}. {_WITHOUT_IT}"
        )
    own = transit.record_of(history, sheet)
    if own and any(fold(str(own.readings.get(name))) != fold(said) for name, said in sheet.answers.items()):
        raise Refused(
            f"That transit sheet disagrees with the dispatch record of {sheet.name}. Use the record."
        )
    return sheet


def _outdated(history: History, sheet: TransitSheet) -> str:
    if sheet.run < history.run.number:
        return f"it is of run {sheet.run}, and the rack is in run {history.run.number}"
    if own := transit.record_of(history, sheet):
        return "" if transit.stands(history, own) else "that dispatch was voided, failed or done again"
    later = (one for _, one in history.sheets if one.run == sheet.run and one.number > sheet.number)
    return next(
        (f"one from {one.time} UTC has been read" for one in later if not transit.doubt(history, one)), ""
    )


def read_sheet(
    project: Project, code: str, rack: str | None = None, *, supervisor: SigningKey | None = None
) -> Arrival:
    """Record that a sheet was read, and open `receive` if the source's records have not arrived."""
    with project.writing():
        sheet = checked(project, code, rack)
        rack, code = sheet.rack, codes.tidy(code)
        progress = project.progress(rack)
        began = not progress.dispatched or sheet.run > progress.run.number
        procedure = _procedure_of(project, sheet)
        receive = project.state.procedures[procedure].with_role("receive")
        if receive is None:
            raise Refused(f"The procedure of {sheet.name} has no step that receives it.")
        # A technician's run counts by the note before it. A supervisor's needs none, so a request is short.
        if supervisor is None:
            _note(project, sheet, code, receive.id)
        if began and sheet.run == progress.run.number:
            runs.begin_run(
                project, rack, at_receive=True, reason="By its transit sheet", supervisor=supervisor
            )
        elif began:
            # The source's own run number and procedure, so that its records join this run when they come.
            project.require_not_revoked()
            action = f"begin run {sheet.run} of {sheet.name} here, since its start has not arrived"
            run = RunData(number=sheet.run, procedure=procedure, begins_at=receive.id)
            endorser = project.require(supervisor, action) if sheet.run > 1 else None
            project.append(rack, RecordKind.RUN, run, endorser=endorser)
        _note(project, sheet, code, receive.id)
        return Arrival(sheet, began, _warnings(project.progress(rack), sheet, progress.run.number))


def _note(project: Project, sheet: TransitSheet, code: str, step: str) -> None:
    """Record the reading of a sheet, once."""
    if all(one != sheet for _, one in project.history(sheet.rack).sheets):
        said = "; ".join(f"{name.replace('_', ' ')} {text}" for name, text in sheet.answers.items())
        text = f"Transit sheet read. Dispatched {sheet.time} UTC by {sheet.person}. {said}".strip()
        data = NoteData(text=text, step=step, run=sheet.run, transit_sheet=code)
        project.append(sheet.rack, RecordKind.NOTE, data)


def _procedure_of(project: Project, sheet: TransitSheet) -> str:
    for key in project.state.procedures:
        if key.startswith(sheet.procedure):
            return key
    raise Refused(
        f"{sheet.name} left under a procedure that this laptop lacks. Sync. Without that, begin at receive "
        "with no sheet: a supervisor must then begin a new run when the source's records come."
    )


def _warnings(progress: RackProgress, sheet: TransitSheet, run_before: int) -> list[str]:
    history, found = progress.history, []
    if sheet.hazards:
        found.append(f"HAZARD at the source: {', '.join(sheet.hazards)}. Make it safe before other work.")
    if (why := transit.doubt(history, sheet)) and not transit.record_of(history, sheet):
        found.append(
            f"The sheet is not proved: it was {why} (key {fingerprint(sheet.key)[:9]}). Its seal is checked "
            "all the same. The sign-off says so until the source's records arrive."
        )
    if sheet.run > max(run_before, 1):
        found.append("This laptop's plan is that of the rack's last move. Sync, or set its new position.")
    if not progress.run.records[0].data["procedure"].startswith(sheet.procedure):
        found.append(
            "The source began it under another procedure. After a sync, a supervisor must settle that."
        )
    received = {one.record for one in history.attempts_for("receive").current}
    return found + [text for text, record in transit.disagreements(history) if record in received]


def sensors_of(history: History) -> dict[str, str]:
    """The serials of the sensors that left with the rack, by the names of dispatch's fields."""
    known = transit.dispatched(history)
    return {name: text for name, text in known.answers.items() if name.endswith("_sensor")} if known else {}
