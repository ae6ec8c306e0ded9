"""The instrument register: calibrations, waivers, recalls, and the retests that a recall requires."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput
from fieldkit.common.user_input import line
from fieldkit.rules.engine.calibration import (
    SORTS,
    WRONG_DATES,
    Instrument,
    instrument_id,
    is_same,
    lot_id,
    tags_of,
)
from fieldkit.rules.engine.states import State
from fieldkit.rules.records.kinds import (
    CalibrationWaiverData,
    InstrumentData,
    RecallData,
    RecordKind,
    SettingData,
)
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import SigningKey

LOT = "lot"


@dataclass(frozen=True)
class Retest:
    """A step that must be repeated on one rack because of a recall."""

    rack: str
    rack_name: str
    step: str
    title: str
    items: tuple[str, ...]  # item names, for a per-item step
    direct: bool  # True if it used the recalled thing, False if it depends on work that must be redone


def enter(
    project: Project,
    sort: str,
    serial: str,
    model: str,
    calibrated: date,
    due: date,
    accuracy: Decimal | None = None,
    *,
    supervisor: SigningKey | None = None,
) -> Instrument:
    """Register an instrument or its new calibration. Reinstating a recalled one needs a supervisor."""
    sort, serial = _sort(sort), line(serial, "The serial number")
    if calibrated > project.clock.now().date():
        raise BadInput(
            f"The calibration date {calibrated} is in the future. Check it, and this laptop's clock."
        )
    if due < calibrated:
        raise BadInput(f"The due date {due} is before the calibration date {calibrated}. Check both.")
    if accuracy is not None and accuracy <= 0:
        raise BadInput(f"The accuracy must be above 0 {SORTS[sort]}.")
    model = line(model, "The model")
    with project.writing():
        project.require_not_revoked()
        alike, endorser = project.state.register.alike(sort, serial), None
        # An omitted accuracy keeps the old one, so a coarse instrument cannot become "unknown".
        accuracy = accuracy or max((old.accuracy for old in alike if old.accuracy), default=None)
        data = InstrumentData(
            sort=sort, serial=serial, model=model, accuracy=accuracy, calibrated=str(calibrated), due=str(due)
        )
        for old in alike:
            if action := _relaxation(old, calibrated, due, accuracy):
                if old.id != instrument_id(sort, serial):
                    action += f": {serial} looks like {old.serial}, which is in the register"
                endorser = project.require(supervisor, action)
        project.append(None, RecordKind.INSTRUMENT, data, endorser=endorser)
        return registered(project, sort, serial)


def _relaxation(old: Instrument, calibrated: date, due: date, accuracy: Decimal | None) -> str:
    """What this entry would relax (a recall, due date or accuracy), which needs a supervisor, or ""."""
    if old.recall:
        return "put a recalled instrument back into use"
    if calibrated <= old.calibrated and due > old.due:
        return "extend a due date without a new calibration"
    if calibrated <= old.calibrated and old.accuracy and accuracy and accuracy < old.accuracy:
        return "improve an accuracy without a new calibration"
    return ""


def later_days(project: Project) -> list[date]:
    """The future dates on which the project has records. Empty in practice, whose clock runs ahead."""
    if project.practice:
        return []
    today, state = str(project.clock.now().date()), project.state
    days = project.store.index.days_after(today) | {record.time[:10] for record in state.dag.records.values()}
    later = {day for day in days if day > today} - state.register.wrong_dates
    found = []
    for day in sorted(later):
        with suppress(ValueError):  # another program may write its dates in another ISO form
            found.append(date.fromisoformat(day))
    return found


def unusable(project: Project, instrument: Instrument) -> str | None:
    """Why the instrument cannot give a pass, if so. Setting the clock back does not make it valid."""
    return instrument.problem(project.clock.now().date(), max(later_days(project), default=None))


def confirm_date(project: Project, *, supervisor: SigningKey | None = None) -> list[date]:
    """Confirm this laptop's date, and return the future dates that are now put down to a wrong clock."""
    with project.writing():
        if days := later_days(project):
            endorser = project.require(supervisor, "confirm today's date")
            data = SettingData(name=WRONG_DATES, value=" ".join(map(str, days)))
            project.append(None, RecordKind.SETTING, data, endorser=endorser)
        return days


def registered(project: Project, sort: str, serial: str) -> Instrument:
    instrument = project.state.register.find(_sort(sort), serial)
    if instrument is None:
        raise BadInput(f"The register has no {sort} {serial}. Check the serial number, or add it.")
    return instrument


def waive_calibration(
    project: Project,
    sort: str,
    serial: str,
    until: date,
    reason: str,
    *,
    supervisor: SigningKey | None = None,
) -> Record:
    """Allow an instrument to be used past its due date, until `until`."""
    instrument = registered(project, sort, serial)
    if until < project.clock.now().date() or until <= instrument.due:
        raise BadInput(f"A waiver until {until} would change nothing. Give a later date.")
    data = CalibrationWaiverData(
        instrument=instrument.id, until=str(until), reason=line(reason, "The reason")
    )
    endorser = project.require(supervisor, "waive a calibration")
    return project.append(None, RecordKind.CALIBRATION_WAIVER, data, endorser=endorser)


def recall(
    project: Project, sort: str, serial: str, reason: str, *, supervisor: SigningKey | None = None
) -> list[Retest]:
    """Recall an instrument, or a lot of seals if `sort` is "lot". Results that depend on it go stale."""
    what = _recallable(project, sort, serial)
    data = RecallData(what=what, reason=line(reason, "The reason").rstrip("."))
    project.append(
        None, RecordKind.RECALL, data, endorser=project.require(supervisor, "recall an instrument or a lot")
    )
    return retests(project, sort, serial)


def retests(project: Project, sort: str, serial: str) -> list[Retest]:
    """The fewest retests that clear a recall. Steps that will pass again by themselves are left out."""
    what = lot_id(serial) if sort == LOT else instrument_id(_sort(sort), serial)
    mentions = project.store.index.mentions(sorted(tags_of(what)))
    found = []
    for rack in dict.fromkeys(rack for racks in mentions.values() for rack in racks):
        progress = project.progress(rack)
        again: dict[str, set[str | None]] = {}
        for step in progress.steps.values():
            stale = {
                item: cell
                for item, cell in step.cells.items()
                if cell.state is State.STALE and not step.frozen
            }
            direct = {
                item
                for item, cell in stale.items()
                for attempt in cell.current
                if any(is_same(one["id"], what) for one in attempt.instruments)
                or any(is_same(lot_id(lot), what) for lot in attempt.lots)
                or any(
                    is_same(lot_id(one.lot), what)
                    for one in progress.history.replacements.lots_at(step.id, item)
                )
            }
            items = set(direct)
            for other in progress.procedure.rests[step.id]:
                if again.get(other) and (progress.steps[other].step.work or step.step.is_signature):
                    itemwise = other in progress.procedure.itemwise[step.id]
                    items |= again[other] & stale.keys() if itemwise else stale.keys()
            if items:
                again[step.id] = items
                names = tuple(progress.plan.item_name(item) for item in stale if item and item in items)
                found.append(Retest(rack, progress.name, step.id, step.step.title, names, bool(direct)))
    return found


def _recallable(project: Project, sort: str, serial: str) -> str:
    return lot_id(line(serial, "The lot")) if sort == LOT else registered(project, sort, serial).id


def _sort(typed: str) -> str:
    if typed.strip().lower() not in SORTS:
        raise BadInput(f"{typed!r} is not a sort of instrument. Use one of: {', '.join(SORTS)}.")
    return typed.strip().lower()
