"""Records that wait for missing parents, and how a supervisor goes on without them."""

from contextlib import suppress

from fieldkit.actions.project.project import Project
from fieldkit.actions.work import attempts
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.text import counted, some
from fieldkit.common.user_input import line
from fieldkit.rules.engine.other_racks import concerns_every_rack, gist_of, is_fail
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.records.kinds import NoteData, RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import SigningKey


def held_up(project: Project) -> list[RackProgress]:
    """The racks whose safety steps and signatures are blocked by waiting records."""
    waiting = project.store.records.waiting()
    named, every = {record.rack for record in waiting}, any(map(concerns_every_rack, waiting))
    racks = (rack.id for rack in (project.racks() if waiting else ()) if every or rack.id in named)
    return [progress for progress in map(project.progress, racks) if progress.awaited]


def set_aside(
    project: Project, rack: str, reason: str, *, supervisor: SigningKey | None = None
) -> list[Record]:
    """Go on without the waiting records. Any fail among them is recorded again, so it needs a retest."""
    reason = line(reason, "The reason", attempts.MAX_REASON)
    with project.writing():
        progress = project.progress(rack)
        if not (records := progress.awaited):
            raise Refused(f"No records wait for {progress.name}, so there is nothing to set aside.")
        endorser = project.require(supervisor, "go on without records that wait")
        what = some(dict.fromkeys(map(gist_of, sorted(records, key=is_fail, reverse=True))), 6)
        data = NoteData(
            text=f"Went on without {counted(len(records), 'record')} whose earlier ones never came "
            f"({what}): {reason}",
            step=None,
            run=progress.run.number or 1,
            sets_aside=sorted(record.id for record in records),
        )
        project.append(rack, RecordKind.DEVIATION, data, endorser=endorser)
        for fail in filter(is_fail, records):
            why = f"As {fail.person} found: {' '.join(fail.data.get('reasons', ()))}"[: attempts.MAX_REASON]
            with suppress(BadInput, Refused):  # its step or item is in a plan that never arrived
                attempts.fail(project, rack, fail.data["step"], why, item=fail.data["item"])
        return records
