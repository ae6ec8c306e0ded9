"""The register of instruments: calibration, waivers, recalls, and the retests that a recall calls for."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from fieldkit.actions.project import Project
from fieldkit.rules.answers import line
from fieldkit.rules.errors import BadInput
from fieldkit.rules.keys import Key
from fieldkit.rules.record import Kind, Record
from fieldkit.rules.register import SORTS, Instrument, instrument_id, lot_id
from fieldkit.rules.states import State

LOT = "lot"


@dataclass(frozen=True)
class Retest:
    rack: str
    rack_name: str
    step: str
    title: str
    items: tuple[str, ...]  # their names, for a step done for each
    direct: bool  # it used what was recalled; the others rest on physical work that must be done again


def enter(
    project: Project,
    sort: str,
    serial: str,
    model: str,
    calibrated: date,
    due: date,
    accuracy: Decimal | None = None,
    *,
    supervisor: Key | None = None,
) -> Instrument:
    """Add an instrument, or its new calibration. Putting a recalled one back takes a supervisor."""
    sort, serial = _sort(sort), line(serial, "The serial number")
    if calibrated > project.clock.now().date():
        raise BadInput(
            f"The calibration date {calibrated} is in the future. Check it, and this laptop's clock."
        )
    if due < calibrated:
        raise BadInput(f"The due date {due} is before the calibration date {calibrated}. Check both.")
    if accuracy is not None and accuracy <= 0:
        raise BadInput(f"The accuracy must be above 0 {SORTS[sort]}.")
    data = {"sort": sort, "serial": serial, "model": line(model, "The model"), "accuracy": accuracy}
    data |= {"calibrated": str(calibrated), "due": str(due)}
    with project.writing():
        project.require_standing()
        old, endorser = project.charter.register.find(sort, serial), None
        if old and old.recall:
            endorser = project.require(supervisor, "put a recalled instrument back into use")
        elif old and due > old.due and calibrated <= old.calibrated:
            # Else anyone could type away an overdue calibration.
            endorser = project.require(supervisor, "extend a due date without a new calibration")
        project.append(None, Kind.INSTRUMENT, data, endorser=endorser)
        return registered(project, sort, serial)


def registered(project: Project, sort: str, serial: str) -> Instrument:
    instrument = project.charter.register.find(_sort(sort), serial)
    if instrument is None:
        raise BadInput(f"The register has no {sort} {serial}. Check the serial number, or add it.")
    return instrument


def waive_calibration(
    project: Project, sort: str, serial: str, until: date, reason: str, *, supervisor: Key | None = None
) -> Record:
    instrument = registered(project, sort, serial)
    if until < project.clock.now().date() or until <= instrument.due:
        raise BadInput(f"A waiver until {until} would change nothing. Give a later date.")
    data = {"instrument": instrument.id, "until": str(until), "reason": line(reason, "The reason")}
    endorser = project.require(supervisor, "waive a calibration")
    return project.append(None, Kind.CALIBRATION_WAIVER, data, endorser=endorser)


def recall(
    project: Project, sort: str, serial: str, reason: str, *, supervisor: Key | None = None
) -> list[Retest]:
    """`sort` is an instrument's, or "lot" for a lot of seals. Every result that rests on it goes stale."""
    what = _recallable(project, sort, serial)
    data = {"what": what, "reason": line(reason, "The reason").rstrip(".")}
    project.append(
        None, Kind.RECALL, data, endorser=project.require(supervisor, "recall an instrument or a lot")
    )
    return retests(project, sort, serial)


def retests(project: Project, sort: str, serial: str) -> list[Retest]:
    """The least work that settles a recall. Steps that pass again by themselves are left out."""
    what = lot_id(serial) if sort == LOT else instrument_id(_sort(sort), serial)
    found = []
    for rack in project.index.mentions([what]).get(what, []):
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
                if what in (*(used["id"] for used in attempt.instruments), *map(lot_id, attempt.lots))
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
