"""A change of shift: the outgoing note, and what the next person must know before touching a rack."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from fieldkit.actions.project.project import Project
from fieldkit.actions.work.attempts import MAX_REASON
from fieldkit.common.text import counted, utc
from fieldkit.common.user_input import line
from fieldkit.rules.engine.history import PROGRAMME
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.punch import PunchState
from fieldkit.rules.engine.states import State
from fieldkit.rules.engine.summary import RackSummary
from fieldkit.rules.engine.transit import awaited_punch
from fieldkit.rules.model.step import ENERGISED, PRESSURISED
from fieldkit.rules.records.kinds import NoteData, RecordKind

# The parts of a handover, the most urgent first.
RUNNING, FAILED, OPEN, UNDER_WAY = "running", "failed", "open", "under_way"
PARTS = (RUNNING, PRESSURISED, ENERGISED, FAILED, OPEN, UNDER_WAY)
_MOST_NOTES = 20
_BEFORE: dict[str, str] = {PRESSURISED: "Open no joint.", ENERGISED: "Its feeds are live."}


@dataclass(frozen=True)
class Matter:
    """One thing about one rack."""

    part: str
    rack: RackSummary
    text: str
    step: str | None = None
    state: str = ""
    person: str = ""
    punch: str = ""  # a punch item's ID


@dataclass(frozen=True)
class ShiftNote:
    text: str
    person: str
    to: str
    time: datetime

    @property
    def heading(self) -> str:
        return f"{self.person}{f' to {self.to}' if self.to else ''}, {utc(self.time)}"


def hand_over(project: Project, to: str | None, note: str = "") -> None:
    """Record the outgoing person's note, if there is one, and then switch to the next person, if named."""
    to = None if to is None else line(to, "The person's name")
    if note.strip():
        # A note on the programme belongs to no one rack, and release 0.1 passes it on without blocking.
        data = NoteData(text=line(note, "The note", MAX_REASON), step=None, handover={"to": to or ""})
        project.append(PROGRAMME, RecordKind.NOTE, data)
    if to:
        project.switch_person(to)


def notes(project: Project) -> list[ShiftNote]:
    """The latest outgoing notes of every laptop together, newest first."""
    with project.reading():
        history = project.history(PROGRAMME)
        unused = {*history.unreadable, *history.strangers}
        found = [
            record
            for record in history.records
            if record.kind == RecordKind.NOTE and record not in unused and "handover" in record.data
        ]
        # By the clock, unless a note that claims to be earlier had seen another.
        times: dict[str, datetime] = {}
        for record in found:
            earlier = (
                time for key, time in times.items() if history.dag.seen[record.id] & history.dag.bit[key]
            )
            times[record.id] = max((record.when, *earlier))
        found.sort(key=lambda record: (times[record.id], history.dag.rank(record)), reverse=True)
    return [
        ShiftNote(one.data["text"], one.person, _recipient(one.data["handover"]), one.when)
        for one in found[:_MOST_NOTES]
    ]


def _recipient(handover: object) -> str:
    return str(handover.get("to", "")) if isinstance(handover, dict) else ""


def matters(project: Project) -> list[Matter]:
    """What is running, pressurised, energised, failed and open, by the records on this laptop."""
    found: list[Matter] = []
    for rack in project.racks():
        own = list(_from_summary(rack))
        if rack.running or rack.troubles or rack.punch:  # no other rack is read
            with project.reading():
                own += _from_records(project, rack, project.progress(rack.id))
        if not own and rack.run and rack.next and not rack.signed:
            own.append(Matter(UNDER_WAY, rack, f"Next: {rack.next_title}", rack.next, person=_worker(rack)))
        found += own
    # Racks in service are energised too, and there can be hundreds: they must not bury a fail.
    return sorted(found, key=lambda one: (bool(one.rack.signed and not one.state), PARTS.index(one.part)))


def _from_summary(rack: RackSummary) -> Iterator[Matter]:
    for hazard in rack.hazards:
        doing = f"Next: {rack.next_title}" if rack.next else "Every step is done"
        text = f"{_BEFORE[hazard]} {doing}" if hazard in _BEFORE else doing
        yield Matter(hazard, rack, text, rack.next or None, person=_worker(rack))


def _worker(rack: RackSummary) -> str:
    return rack.last_work[0] if rack.last_work else ""


def _from_records(project: Project, rack: RackSummary, progress: RackProgress) -> Iterator[Matter]:
    for step in progress.steps.values():
        for start in (start for cell in step.cells.values() for start in cell.attempt_set.running):
            laptop = project.state.trust_store.laptops.get(start.key)
            here = start.key == project.key.public
            where = "this laptop" if here else f"{laptop.name if laptop else 'another'}'s laptop"
            text = f"{step.step.title}, begun by {start.person} at {utc(start.when)} on {where}"
            yield Matter(RUNNING, rack, text, step.id, State.RUNNING, start.person)
    troubled = progress.troubled
    stale = [step for step in troubled if step.state is State.STALE]
    for step in troubled:
        if step.state is not State.STALE:
            latest = (cell.latest for cell in step.cells.values() if cell.state is step.state)
            person = next((attempt.record.person for attempt in latest if attempt), "")
            yield Matter(FAILED, rack, f"{step.step.title}: {step.why}", step.id, step.state, person)
    if stale:
        more = f" So too {counted(len(stale) - 1, 'later step')}." if stale[1:] else ""
        text = f"{stale[0].step.title} must be done again. {stale[0].why}{more}"
        yield Matter(OPEN, rack, text, stale[0].id, State.STALE)
    for item in progress.history.punch.outstanding:
        fixed = ", fixed but not closed" if item.fixes else ""
        text = f"Punch {item.id}, grade {item.grade}{fixed}: {item.text}"
        yield Matter(OPEN, rack, text, None, item.state, item.raised.person, item.id)
    for listed in awaited_punch(progress.history):
        text = f"Punch {listed.id}, grade {listed.grade}, on its transit sheet: {listed.text}"
        yield Matter(OPEN, rack, text, None, PunchState.OPEN, punch=listed.id)
