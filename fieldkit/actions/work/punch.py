"""The punch list: raising, fixing, closing, reopening and regrading items, and finding them."""

from collections.abc import Sequence
from typing import Any

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.project import Project
from fieldkit.actions.work.attempts import MAX_REASON
from fieldkit.common.dates import parse_day
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.text import some
from fieldkit.common.user_input import line
from fieldkit.rules.engine.punch import (
    BLOCKING,
    DEFAULT_GRADE,
    DONE,
    GRADES,
    PunchItem,
    PunchState,
    change_of,
)
from fieldkit.rules.engine.transit import awaited_punch
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.records.ids import PUNCH, fold, natural, punch_id
from fieldkit.rules.records.kinds import NoteData, RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import SigningKey

_LOOK_ALIKES = str.maketrans("OIL", "011")


def items(project: Project, rack: str | None = None) -> list[PunchItem]:
    """One rack's items, or every rack's. Within a rack, the most pressing come first."""
    with project.reading():
        racks = [rack] if rack else project.store.index.with_punch_items()
        racks.sort(key=lambda one: natural(rack_name(project, one)))
        return [item for one in racks for item in project.history(one).punch.items]


def awaited(project: Project, rack: str | None = None) -> list[dict[str, str]]:
    """The items that a transit sheet lists, and whose records have not come. They cannot be changed here."""
    with project.reading():
        racks = [rack] if rack else [one.id for one in project.racks() if one.punch]
        return [
            {"id": item.id, "rack": rack_name(project, one), "grade": item.grade, "text": item.text}
            for one in racks
            for item in awaited_punch(project.history(one))
        ]


def rack_name(project: Project, rack: str) -> str:
    summary = project.summary(rack)
    return summary.name if summary else rack


def find(project: Project, typed: str, rack: str | None = None) -> PunchItem:
    """Find an item by its ID, or by a prefix that no other item has."""
    wanted = typed.strip().upper().translate(_LOOK_ALIKES)
    wanted = wanted if wanted.startswith(PUNCH) else PUNCH + wanted
    found = []
    if wanted != PUNCH and wanted.isascii() and wanted.isalnum():
        with project.reading():
            racks = [rack] if rack else project.store.index.with_punch_items(wanted)
            found = [i for one in racks for i in project.history(one).punch.items if i.id.startswith(wanted)]
    if not found:
        raise BadInput(f"There is no punch item {typed[:40]!r} here. Sync, or see `fieldkit punch list`.")
    if found[1:]:
        raise BadInput(f"{typed} could be {some(item.id for item in found)}. Type more of the ID.")
    return found[0]


def add(
    project: Project,
    rack: str,
    text: str,
    *,
    grade: str = DEFAULT_GRADE,
    owner: str = "",
    due: str = "",
    item: str = "",
    step_id: str | None = None,
    files: Sequence[Attachment] = (),
) -> PunchItem:
    """Raise an item. `item` names one of the rack's cables or devices."""
    text, grade = line(text, "The punch item", MAX_REASON), _grade(grade)
    change = {"action": "add", "text": text, "grade": grade}
    if owner.strip():
        change["owner"] = line(owner, "The owner")
    if due.strip():
        change["due"] = parse_day(due).isoformat()
    with project.writing():
        progress = project.progress(rack)
        if item.strip():
            change["item"] = _item_name(progress.plan, item)
        step = progress[step_id].id if step_id else None
        record = _append(project, rack, change, f"Punch item, grade {grade}: {text}", grade, step, files)
        return _item(project, record)


def fix(
    project: Project,
    typed: str,
    *,
    note: str = "",
    files: Sequence[Attachment] = (),
    rack: str | None = None,
) -> PunchItem:
    """Mark an open item as fixed. Someone else then checks and closes it."""
    with project.writing():
        item = find(project, typed, rack)
        if item.state is not PunchState.OPEN:
            raise Refused(f"{item.id} is {item.state} already. If the defect is still there, reopen it.")
        project.require_not_revoked()
        return _change(project, item, "fix", note, files)


def close(
    project: Project,
    typed: str,
    *,
    note: str = "",
    files: Sequence[Attachment] = (),
    rack: str | None = None,
) -> PunchItem:
    """Close a fixed item. Whoever fixed it cannot."""
    with project.writing():
        item = find(project, typed, rack)
        if item.closed:
            raise Refused(f"{item.id} is closed already.")
        if item.state is PunchState.OPEN:
            raise Refused(f"{item.id} is not fixed yet. Mark it fixed, then have someone else close it.")
        if not item.may_close(project.person):
            raise Refused(f"{item.fixed_by} fixed {item.id}, so someone else must check and close it.")
        project.require_not_revoked()
        return _change(project, item, "close", note, files)


def reopen(
    project: Project,
    typed: str,
    *,
    note: str = "",
    files: Sequence[Attachment] = (),
    rack: str | None = None,
) -> PunchItem:
    """Reopen a fixed or closed item. Anyone can."""
    with project.writing():
        item = find(project, typed, rack)
        if item.state is PunchState.OPEN:
            raise Refused(f"{item.id} is open already.")
        return _change(project, item, "reopen", note, files)


def regrade(
    project: Project,
    typed: str,
    grade: str,
    *,
    reason: str = "",
    rack: str | None = None,
    supervisor: SigningKey | None = None,
) -> PunchItem:
    """Change an item's grade. Anyone can raise it. Lowering it takes a supervisor and a reason."""
    grade = _grade(grade)
    with project.writing():
        item, endorser = find(project, typed, rack), None
        if item.closed:
            raise Refused(f"{item.id} is closed. Reopen it to change its grade.")
        if grade == item.grade:
            raise Refused(f"{item.id} has grade {grade} already.")
        if grade > item.grade:
            reason = line(reason, "The reason for a lower grade", MAX_REASON)
            endorser = project.require(supervisor, "lower a punch item's grade")
        return _change(project, item, "grade", reason, (), grade, endorser)


def to_data(project: Project, item: PunchItem) -> dict[str, Any]:
    """An item as `punch list --json` prints it."""
    return {
        "id": item.id,
        "rack": rack_name(project, item.rack),
        "grade": item.grade,
        "state": str(item.state),
        "text": item.text,
        "item": item.item or None,
        "step": item.step or None,
        "owner": item.owner or None,
        "due": item.due or None,
        "overdue": overdue(project, item),
        "raised_by": item.raised.person,
        "raised_at": item.raised.time,
        "fixed_by": item.fixed_by or None,
        "closed_by": item.closing.person if item.closing else None,
        "files": [file["name"] for file in item.files],
        "history": [
            {
                "action": change_of(record)["action"],
                "grade": change_of(record).get("grade"),
                "note": change_of(record).get("note"),
                "person": record.person,
                "time": record.time,
            }
            for record in item.records
        ],
    }


def overdue(project: Project, item: PunchItem) -> bool:
    today = project.clock.now().date().isoformat()
    return bool(item.due) and item.state is PunchState.OPEN and item.due < today


def _grade(typed: str) -> str:
    if (grade := typed.strip().upper()) not in GRADES:
        raise BadInput(f"{typed[:40]!r} is not a grade. Give A (blocks signing), B or C.")
    return grade


def _item_name(plan: RackPlan, typed: str) -> str:
    names = [plan.item_name(key) for key in plan.items_called(typed)]
    names = names or [
        one.name for one in plan.devices.values() if fold(typed) in (fold(one.name), fold(one.serial))
    ]
    if not names:
        raise BadInput(f"{plan.name} has no cable or device {typed[:40]!r}. Check it, or put it in the text.")
    return names[0]


def _change(
    project: Project,
    item: PunchItem,
    action: str,
    note: str,
    files: Sequence[Attachment],
    grade: str = "",
    endorser: SigningKey | None = None,
) -> PunchItem:
    change = {"action": action, "of": item.raised.id}
    done = DONE[action]
    if grade:
        change["grade"], done = grade, f"{done} from {item.grade} to {grade}"
    text = f"Punch item {item.id} ({item.text[:200]}) {done}"
    if note.strip():
        change["note"] = line(note, "The note", MAX_REASON)
        text += f": {change['note']}"
    opens = grade or (item.grade if action == "reopen" else "")
    return _item(
        project, _append(project, item.rack, change, text, opens, item.step or None, files, endorser)
    )


def _append(
    project: Project,
    rack: str,
    change: dict[str, str],
    text: str,
    opens: str,
    step: str | None,
    files: Sequence[Attachment],
    endorser: SigningKey | None = None,
) -> Record:
    """Store a change. `opens` is the grade at which it opens the item, if it does.

    Release 0.1 shows a note's `text` and goes on. It does not know the other kind, so it will not sign.
    """
    kind = RecordKind.PUNCH if opens == BLOCKING else RecordKind.NOTE
    data = NoteData(text=text, step=step, run=project.history(rack).run.number or 1, punch=change)
    return project.append(rack, kind, data, files=files, endorser=endorser)


def _item(project: Project, record: Record) -> PunchItem:
    return find(project, punch_id(change_of(record).get("of", record.id)), record.rack)
