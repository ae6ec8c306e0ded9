"""Tracks which rack's loop a gauge is on. It must be seen vented before it is used on another rack."""

import threading
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from fieldkit.actions.instruments.manager import InstrumentManager, Setup
from fieldkit.actions.project.project import Project
from fieldkit.common.errors import Refused
from fieldkit.common.numbers import MBAR, rounded
from fieldkit.rules.engine.calibration import instrument_id, normal_id
from fieldkit.rules.model.readings import Fault, InstrumentType, Pressure, Report, Timed
from fieldkit.rules.steps.shared.timed_samples import VENTED_BAR

_ANSWER_SECONDS = 3


def _tag(serial: str) -> str:
    return normal_id(instrument_id(InstrumentType.GAUGE, serial))


def _racks_that_used(project: Project, serial: str) -> list[str]:
    return project.store.index.mentions([_tag(serial)]).get(_tag(serial), [])


def _saved(project: Project, serial: str) -> Mapping[str, Any]:
    """The rack that the gauge was last known to be on, and the racks that had used it by then."""
    note: Mapping[str, Any] = project.store.preferences.get(f"loop.{_tag(serial)}", {"on": "", "users": []})
    return note


def put_on(project: Project, serial: str, rack: str) -> None:
    """Remember that the gauge is on this rack. An empty `rack` means that it was seen vented."""
    note = {"on": rack, "users": sorted({*_racks_that_used(project, serial), rack} - {""})}
    if note != _saved(project, serial):
        project.store.preferences.set(f"loop.{_tag(serial)}", note)


def last_loop(project: Project, serial: str, rack: str) -> str:
    """The name of another rack that the gauge may still be on, or "" once it has been seen vented."""
    note = _saved(project, serial)
    since = (other for other in _racks_that_used(project, serial) if other not in note["users"])
    other = next((other for other in (note["on"], *since) if other not in ("", rack)), "")
    summary = project.summary(other) if other else None
    return summary.name if summary else ""


def notice(project: Project, serial: str, rack: str, bar: Decimal) -> None:
    """Update the gauge's rack from a reading that was taken outside a test."""
    if bar <= VENTED_BAR:
        put_on(project, serial, "")
    elif not last_loop(project, serial, rack):
        put_on(project, serial, rack)


def vent_first(project: Project, rack: str, last: str) -> str:
    return (
        f"This gauge was last on {last}. Take it off that loop, and let it read zero. "
        f"Then connect it to {project.plan(rack).name}."
    )


def reading_of(instruments: InstrumentManager, setup: Setup) -> Decimal | None:
    """The gauge's current pressure in bar, or None if it does not answer."""
    heard: list[Report] = []
    answered = threading.Event()

    def hear(timed: Timed[Report]) -> None:
        if isinstance(timed.what, Pressure | Fault):
            heard.append(timed.what)
            # A simulator vents instantly, so its first reading may be stale. Wait for a second.
            if len(heard) > setup.simulated:
                answered.set()

    with instruments.watch(setup.name, hear) as claim:
        last = claim.reading
        if not isinstance(last, Pressure) or (claim.simulator and last.bar > VENTED_BAR):
            answered.wait(_ANSWER_SECONDS)
        reading = heard[-1] if heard else claim.reading
    return reading.bar if isinstance(reading, Pressure) else None


def require_vented(project: Project, serial: str, rack: str, bar: Decimal | None) -> None:
    """Refuse a hold if the gauge, which now reads `bar`, may still be on another rack."""
    if (last := last_loop(project, serial, rack)) and (bar is None or bar > VENTED_BAR):
        raise Refused(vent_first(project, rack, last))


def still_pressurised(setup: Setup, bar: Decimal | None) -> str:
    if bar is None or bar <= VENTED_BAR:
        return ""
    return (
        f"{setup.title} reads {rounded(bar, MBAR)} bar. Open no joint. Vent until it reads zero. "
        "If it is on another loop, unplug it."
    )


def require_no_pressure(project: Project, instruments: InstrumentManager, rack: str) -> None:
    """Refuse to make the rack safe while a connected gauge shows pressure, whatever was typed."""
    gauges = instruments.setups(InstrumentType.GAUGE)
    for setup in (one for one in gauges if not last_loop(project, one.serial, rack)):
        if why := still_pressurised(setup, reading_of(instruments, setup)):
            raise Refused(f"{project.plan(rack).name} is not safe. {why}")
