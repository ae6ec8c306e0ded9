"""The whole move at a glance, for a supervisor or an incoming shift."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from fieldkit.actions.project.project import Project
from fieldkit.actions.sync import membership
from fieldkit.actions.work import request_queue
from fieldkit.rules.engine.alarms import Alarm, alarm_of
from fieldkit.rules.engine.punch import tally
from fieldkit.rules.engine.states import State
from fieldkit.rules.engine.summary import RackSummary
from fieldkit.rules.model.step import ENERGISED, PRESSURISED
from fieldkit.rules.records.ids import fold, natural

NOT_BEGUN = "Not begun"
SHIFT = timedelta(hours=12)  # after this long, a record no longer says where someone is


@dataclass(frozen=True)
class Whereabouts:
    """The rack that someone last worked on."""

    person: str
    rack: RackSummary
    time: datetime


@dataclass(frozen=True)
class Board:
    """Every rack and wave, with alarms and laptops."""

    racks: list[RackSummary]  # by wave, then by phase
    waves: dict[str, dict[str, int]]  # each wave's count of racks in each phase
    alarms: list[Alarm]
    laptops: list[membership.CrewMember]
    waiting: dict[str, int]  # by rack ID: records whose parents have not arrived (they may be fails)
    requests: list[request_queue.Queued]  # the open ones

    @property
    def running(self) -> list[RackSummary]:
        return [rack for rack in self.racks if rack.running]

    @property
    def pressurised(self) -> list[RackSummary]:
        return [rack for rack in self.racks if left_pressurised(rack)]

    @property
    def failed(self) -> list[RackSummary]:
        return [rack for rack in self.racks if open_fails(rack)]

    @property
    def punched(self) -> list[RackSummary]:
        """The racks with punch items that are not closed, the most serious first."""
        return sorted((rack for rack in self.racks if rack.punch), key=lambda rack: min(rack.punch))

    def people(self, now: datetime) -> list[Whereabouts]:
        """Who is where: each person's last work, if it was within a shift."""
        found = (
            Whereabouts(person, rack, datetime.fromisoformat(time))
            for rack in self.racks
            for person, time in rack.worked.items()
        )
        recent = sorted((one for one in found if abs(now - one.time) <= SHIFT), key=lambda one: one.time)
        return sorted({fold(one.person): one for one in recent}.values(), key=lambda one: natural(one.person))

    def attention(self) -> dict[str, list[str]]:
        punched = [f"{rack.name} ({tally(rack.punch)})" for rack in self.punched]
        return {
            "Open fails": [rack.name for rack in self.failed],
            "Running": [rack.name for rack in self.running],
            "Left pressurised": [rack.name for rack in self.pressurised],
            **({"Punch items": punched} if punched else {}),
            "Records missing": [rack.name for rack in self.racks if rack.id in self.waiting],
        }


def phase_of(rack: RackSummary) -> str:
    if not rack.run:
        return NOT_BEGUN
    return rack.phase or (rack.signed or rack.state).capitalize()


def left_pressurised(rack: RackSummary) -> bool:
    """Whether the rack is under pressure although it is neither powered on nor under test."""
    return rack.hazards == [PRESSURISED] and not rack.running


def open_fails(rack: RackSummary) -> list[str]:
    return [step for step, state in rack.troubles.items() if state in (State.FAILED, State.CONFLICT)]


def standing(rack: RackSummary) -> str:
    """A short status: the rack's first problem, or else its running or next step."""
    for state in State:
        if steps := [step for step, found in rack.troubles.items() if found == state]:
            return f"{steps[0]} {state}" + (f" +{len(rack.troubles) - 1}" if len(rack.troubles) > 1 else "")
    if rack.running:
        return f"{rack.running[0]} running"
    return f"{rack.next} blocked" if rack.blocker else rack.next


def alarms(project: Project, racks: list[RackSummary] | None = None) -> list[Alarm]:
    """The alarms of energised racks that have a step in trouble."""
    found = []
    for rack in project.racks() if racks is None else racks:
        if ENERGISED in rack.hazards and rack.troubles:
            with project.reading():
                found.append(alarm_of(project.history(rack.id)))
    return [alarm for alarm in found if alarm]


def board(project: Project) -> Board:
    project_state = project.state
    longest_first = sorted(project_state.procedures.values(), key=lambda procedure: -len(procedure.steps))
    phases = dict.fromkeys((NOT_BEGUN, *(step.phase for one in longest_first for step in one.steps.values())))
    order = {phase: place for place, phase in enumerate(phases)}
    racks = project.racks()
    racks.sort(key=lambda rack: (not rack.wave, natural(rack.wave), order.get(phase_of(rack), len(order))))
    waves: dict[str, dict[str, int]] = {}
    for rack in racks:
        counts = waves.setdefault(rack.wave, {})
        counts[phase_of(rack)] = counts.get(phase_of(rack), 0) + 1
    laptops = [member for member in membership.members(project) if member.role == membership.LAPTOP]
    waiting = Counter(record.rack or "" for record in project.store.records.waiting())
    return Board(racks, waves, alarms(project, racks), laptops, dict(waiting), request_queue.queue(project))
