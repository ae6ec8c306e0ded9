"""Parses typed register entries, and describes an instrument's calibration status."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Literal

from fieldkit.actions.instruments import register
from fieldkit.common.dates import parse_day
from fieldkit.common.errors import BadInput, FieldkitError
from fieldkit.common.numbers import number, plain
from fieldkit.rules.engine.calibration import SORTS, Instrument, lot_id
from fieldkit.rules.records.signing import SigningKey
from fieldkit.rules.steps.level import too_coarse

if TYPE_CHECKING:
    from fieldkit.actions.project.project import Project

_SOON = timedelta(days=30)

State = Literal["in date", "due soon", "waived", "overdue", "recalled", "not yet valid", "unregistered"]


@dataclass(frozen=True)
class Standing:
    """An instrument's calibration status, and whether it blocks a pass."""

    state: State
    text: str
    blocks: bool = False


def standing(project: "Project", sort: str, serial: str) -> Standing:
    instrument, today = project.state.register.find(sort, serial), project.clock.now().date()
    if instrument is None:
        return Standing("unregistered", "It is not in the register. Enter its calibration.", blocks=True)
    if problem := register.unusable(project, instrument):
        early = today < instrument.calibrated
        state: State = "recalled" if instrument.recall else "not yet valid" if early else "overdue"
        return Standing(state, problem, blocks=True)
    if instrument.waiver and instrument.waived(today):
        waiver = instrument.waiver
        return Standing(
            "waived",
            f"Due {instrument.due}; waived until {waiver.data['until']} by {waiver.person}: "
            f"{waiver.data['reason']}",
        )
    text = f"Calibrated {instrument.calibrated}, due {instrument.due}."
    return Standing("due soon" if instrument.due - today <= _SOON else "in date", text)


def warning(project: "Project", instrument: Instrument) -> str:
    """A warning if this is a level that is too coarse for some rack in the project, or ""."""
    if instrument.sort == "level":
        for plan in project.plans():
            with suppress(FieldkitError):  # a rack with no span yet
                if coarse := too_coarse(plan, instrument.accuracy):
                    return coarse
    return ""


def enter_typed(
    project: "Project",
    sort: str,
    serial: str,
    model: str,
    accuracy: str,
    calibrated: str,
    due: str = "",
    *,
    supervisor: SigningKey | None = None,
) -> Instrument:
    """Register an instrument from typed text. With no due date, the calibration lasts a year."""
    sort, done = sort.strip().lower(), parse_day(calibrated)
    until = parse_day(due) if due.strip() else _year_after(done)
    within = accuracy_of(accuracy, SORTS.get(sort, "")) if accuracy.strip() else None
    if within is None and sort == "level":
        raise BadInput(
            "A level needs its accuracy in degrees, to tell whether it can judge the limit. Give it."
        )
    return register.enter(project, sort, serial, model, done, until, within, supervisor=supervisor)


def accuracy_of(text: str, unit: str) -> Decimal:
    bare = re.sub(r"^(±|\+/?-)", "", text.strip())
    if unit and bare.lower().endswith(unit.lower()):
        bare = bare[: -len(unit)]
    try:
        return number(bare)
    except BadInput:
        raise BadInput(
            f"The accuracy {text[:40]!r} is not a number of {unit or 'units'}. Write it like 0.01."
        ) from None


def accuracy_in_words(instrument: Instrument) -> str:
    unit = SORTS.get(instrument.sort, "")
    space = " " if unit.isalpha() else ""
    return f"±{plain(instrument.accuracy)}{space}{unit}" if instrument.accuracy else ""


def _year_after(start: date) -> date:
    return date(start.year + 1, start.month, min(start.day, 28) if start.month == 2 else start.day)


def recalled_lots(project: "Project") -> dict[str, str]:
    """The reason for each recalled lot of seals, by lot."""
    prefix = lot_id("")
    recalls = project.state.register.recalls
    return {
        what.removeprefix(prefix).upper(): str(records[-1].data["reason"])
        for what, records in sorted(recalls.items())
        if what.startswith(prefix)
    }


def retests_after(project: "Project", sort: str, serial: str) -> list[register.Retest]:
    """The retests for a recall. Raises if there was none, so a typo never reads as "nothing to do"."""
    what = lot_id(serial) if sort == register.LOT else register.registered(project, sort, serial).id
    if what not in project.state.register.recalls:
        raise BadInput(f"The {sort} {serial} was never recalled. fieldkit instrument list shows what was.")
    return register.retests(project, sort, serial)
