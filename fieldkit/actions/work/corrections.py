"""Corrections that add records and change none: voids, waivers, deviations and notes."""

from collections.abc import Sequence

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.project import Project
from fieldkit.actions.work.attempts import MAX_REASON, known_fails
from fieldkit.actions.work.blocks import check_item, refuse
from fieldkit.actions.work.photos import photos_among
from fieldkit.actions.work.runs import ensure_run
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.user_input import line
from fieldkit.rules.engine.judging import RULES
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.kinds import AttemptData, NoItemsData, NoteData, RecordKind, VoidData
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import SigningKey


def void(
    project: Project, rack: str, attempt_id: str, reason: str, *, supervisor: SigningKey | None = None
) -> Record:
    """Void an attempt, named by its ID or a prefix of it. Only a supervisor can void a non-pass."""
    reason = line(reason, "The reason", MAX_REASON)
    with project.writing():
        history = project.history(rack)
        found = [
            a for key, a in history.attempts.items() if attempt_id and key.startswith(attempt_id.lower())
        ]
        if len(found) != 1:
            raise BadInput(
                f"{attempt_id!r} names {len(found) or 'no'} attempts on {history.plan.name}. Name one."
            )
        attempt, endorser = found[0], None
        step = history.step_of(attempt.record)
        if attempt.void:
            raise Refused("That attempt is void already.")
        if not attempt.passed:
            if step is None or (step.safety and not attempt.final):
                raise Refused(f"{attempt.step} is safety-critical, so this cannot be voided. Retest it.")
            endorser = project.require(supervisor, "void an attempt that did not pass")
        project.require_not_revoked()
        return project.append(
            rack, RecordKind.VOID, VoidData(attempt=attempt.id, reason=reason), endorser=endorser
        )


def void_final(
    project: Project, rack: str, step_id: str, reason: str, *, supervisor: SigningKey | None = None
) -> None:
    """Void every fail of this step that is waiting for a supervisor's decision."""
    with project.writing():
        for cell in project.progress(rack)[step_id].cells.values():
            for fail in cell.attempt_set.undecided:
                void(project, rack, fail.id, reason, supervisor=supervisor)


def waive(
    project: Project,
    rack: str,
    step_id: str,
    reason: str,
    *,
    item: str | None = None,
    supervisor: SigningKey | None = None,
) -> list[Attempt]:
    """Waive a step. With no `item`, a per-item step is waived for every item that has not passed."""
    reason = line(reason, "The reason", MAX_REASON)
    with project.writing():
        progress = project.progress(rack)
        step, cells = progress[step_id].step, progress[step_id].cells
        if step.safety or step.is_signature:
            raise Refused(f"{step.id} is safety-critical, so it cannot be waived. Do it, or retest it.")
        if item is not None or not cells:
            check_item(progress, step, item)
        items = [key for key, cell in cells.items() if item in (None, key) and cell.state is not State.PASSED]
        if not items:
            raise Refused(f"{step.id} is {progress[step_id].word}, so there is nothing to waive.")
        for key in items:
            refuse(progress, step, progress.obstacles(step.id, key, waiving=True))
        endorser = project.require(supervisor, "waive a step")
        run, records = ensure_run(project, rack), []
        for key in items:
            data = AttemptData(
                run=run, step=step.id, item=key, verdict=Verdict.PASS, source=Source.WAIVER, rules=RULES
            )
            data["note"] = reason
            if fails := known_fails(progress, step, key):
                data["elsewhere"] = fails
            records.append(project.append(rack, RecordKind.ATTEMPT, data, endorser=endorser))
        return [project.history(rack).attempts[record.id] for record in records]


def declare_none(project: Project, rack: str, step_id: str, *, supervisor: SigningKey | None = None) -> None:
    """Declare that the rack has none of the cables, trunks or nodes that this step applies to."""
    with project.writing():
        step = project.progress(rack)[step_id]
        each = step.step.each
        if not each or step.cells or step.done:
            raise Refused(f"{step.id} does not wait for items to be added to the plan.")
        endorser = project.require(supervisor, f"declare that a rack has no {each}s")
        run = ensure_run(project, rack)
        for lacking in (each, "trunk") if each == "cable" else (each,):
            project.append(rack, RecordKind.NO_ITEMS, NoItemsData(run=run, each=lacking), endorser=endorser)


def note(
    project: Project,
    rack: str,
    text: str,
    *,
    step_id: str | None = None,
    files: Sequence[Attachment] = (),
    deviation: bool = False,
) -> Record:
    """Add a note or photo. A `deviation` records work done out of order, and passes no step."""
    text = line(text or ", ".join(file.name for file in files), "The note", MAX_REASON)
    photos = [photo.to_data() for photo in photos_among(files)]
    with project.writing():
        progress = project.progress(rack)
        data = NoteData(
            text=text, step=progress[step_id].id if step_id else None, run=progress.run.number or 1
        )
        if photos:
            data["photos"] = photos
        return project.append(rack, RecordKind.DEVIATION if deviation else RecordKind.NOTE, data, files=files)
