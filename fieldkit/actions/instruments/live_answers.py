"""Which of a form's answers a connected instrument can give: only one that is known to be on this rack."""

from typing import TYPE_CHECKING

from fieldkit.actions.instruments.register import unusable
from fieldkit.actions.project.project import Project
from fieldkit.rules.engine.calibration import instrument_id
from fieldkit.rules.model.readings import InstrumentType
from fieldkit.rules.model.step import PRESSURISED, Field, Step

if TYPE_CHECKING:
    from fieldkit.actions.instruments.manager import InstrumentManager, Setup


def sort_for(step: Step, field: Field) -> InstrumentType | None:
    """The type of instrument that measures what this field asks for, if any."""
    if field.type != "number":
        return None
    if field.unit == "°C" and (field.min, field.max) == ("coolant_min_c", "coolant_max_c"):
        return InstrumentType.THERMOMETER
    return InstrumentType.GAUGE if field.unit == "bar" and PRESSURISED in step.ends else None


def in_calibration(project: Project, setup: "Setup") -> bool:
    registered = project.state.register.find(setup.sort, setup.serial)
    return registered is not None and not unusable(project, registered)


def on_rack(
    project: Project, instruments: "InstrumentManager", rack: str, sort: InstrumentType
) -> "Setup | None":
    """The instrument that ran this rack's hold or coolant watch, and has been used for nothing since."""
    history = project.history(rack)
    for setup in instruments.free(sort):
        began = project.store.preferences.get(f"started.{instrument_id(sort, setup.serial)}")
        test = next(
            (one for one in history.attempts.values() if began and one.data.get("start") == began), None
        )
        step = history.step_of(test.record) if test else None
        if not (test and step and step.rules and step.rules.instrument == sort):
            continue
        # A gauge comes off for the refill, and then reads zero beside a full loop.
        since = history.hazard_log.causes.get(PRESSURISED, 0) & ~history.dag.reach((test.id,))
        refilled = sort is InstrumentType.GAUGE and since
        if test.run == history.run.number and not refilled and in_calibration(project, setup):
            return setup
    return None
