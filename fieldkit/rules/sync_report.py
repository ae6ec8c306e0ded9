"""The sync report: what records from other laptops have changed, for the person who synced."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from fieldkit.common.clock import CLOCK_TOLERANCE
from fieldkit.common.text import format_duration
from fieldkit.rules.engine.plan_edits import CABLE, DEVICE
from fieldkit.rules.engine.progress import DISPUTED, RackProgress
from fieldkit.rules.engine.project_state import ProjectState
from fieldkit.rules.engine.states import TROUBLE, ItemState, State, StepProgress
from fieldkit.rules.engine.trust import TrustStore
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.model.record_schema import understood
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import fingerprint

REOPENED = "reopened"
URGENCY = (State.CONFLICT, State.STALE, State.FAILED, State.INCONCLUSIVE, REOPENED)


@dataclass(frozen=True)
class ConflictSide:
    """One of the attempts involved in a merge problem."""

    step: str
    verdict: str
    person: str
    laptop: str
    time: str
    gist: str
    waived: bool


@dataclass(frozen=True)
class MergeProblem:
    """A conflict, fail, stale pass or reopened step that a merge brought."""

    rack: str
    name: str
    step: str  # empty for a conflict in the plan
    items: tuple[str, ...]
    state: str  # one of URGENCY
    why: str
    sides: tuple[ConflictSide, ...]  # of its first item
    settle: str


def laptop_name(trust_store: TrustStore, key: str) -> str:
    """Name a laptop by person and key, since one person may use several."""
    member = trust_store.laptops.get(key)
    return f"{member.name if member else 'unknown'} ({fingerprint(key)[:4]})"


def troubles(before: RackProgress, now: RackProgress) -> Iterator[MergeProblem]:
    """Yield the problems in `now` that were not in `before`."""
    same_run = before.run.number == now.run.number
    for step in now.steps.values():
        old = before.steps[step.id].cells if same_run and step.id in before.steps else {}
        found: dict[str, list[ItemState]] = {}
        for item, cell in step.cells.items():
            if state := _new_state(old.get(item), cell):
                found.setdefault(state, []).append(cell)
        for state, cells in found.items():
            items = tuple(now.plan.item_name(cell.item) for cell in cells if cell.item)
            default = "Its pass was voided, or no longer counts." if state == REOPENED else ""
            why = next(iter(cells[0].why), default)
            sides = tuple(_side(now, attempt) for attempt in _sides(now, step, cells[0]))
            settle = _settle(now, step, cells[0], items)
            yield MergeProblem(now.rack, now.name, step.id, items, state, why, sides, settle)
    for key, rivals in now.plan.conflicts.items():
        if before.plan.conflicts.get(key) != rivals:
            yield _plan_conflict(now, key, rivals)
    if now.run.disputed and not before.run.disputed:
        settle = "A supervisor begins a new run."
        yield MergeProblem(now.rack, now.name, "", (), State.CONFLICT, DISPUTED, (), settle)


def _new_state(old: ItemState | None, cell: ItemState) -> str:
    if cell.state in TROUBLE:
        same = old and {a.id for a in old.current} >= {a.id for a in cell.current}
        known = old and same and old.state is cell.state
        return "" if known else cell.state
    undone = cell.state in (State.READY, State.BLOCKED, State.NOT_RECORDED)
    return REOPENED if old and old.state is State.PASSED and undone else ""


def _sides(now: RackProgress, step: StepProgress, cell: ItemState) -> list[Attempt]:
    if cell.state is not State.STALE:
        return list(cell.current)
    # For a stale pass, the other side is the work or fail that it depends on and had not seen.
    passed, procedure = cell.current[-1], now.procedure
    for other in reversed((*procedure.rests[step.id], *procedure.reopeners[step.id])):
        item = cell.item if other in procedure.itemwise[step.id] else None
        for key, attempt_set in now.history.attempt_sets.get(other, {}).items():
            unseen = [a for a in attempt_set.attempts if a.bit & attempt_set.invalidators & ~passed.seen]
            if unseen and item in (None, key):
                return [passed, unseen[-1]]
    return [passed]


def _side(now: RackProgress, attempt: Attempt) -> ConflictSide:
    record = attempt.record
    gist = "" if attempt.passed else next(iter(attempt.reasons), "")
    gist = gist or str(attempt.facts.get("summary") or attempt.note)
    laptop = fingerprint(record.key)[:4]
    waived = attempt.source == Source.WAIVER
    return ConflictSide(attempt.step, attempt.verdict, record.person, laptop, record.time, gist, waived)


def _settle(now: RackProgress, step: StepProgress, cell: ItemState, items: tuple[str, ...]) -> str:
    if step.frozen:
        return "The rack has left the source, so the supervisor reviews this as an exception."
    if cell.attempt_set.undecided:
        return "No retest can change this. A supervisor decides."
    if step.step.is_signature and now.history.punch.blockers():
        return "Have the punch item fixed and closed, then sign again."
    which = f" for {items[0]}" if len(items) == 1 else f" for {len(items)} {step.step.each}s" if items else ""
    deed = "Sign again" if step.step.is_signature else f"Retest {step.id}{which}"
    first = next(iter(now.waits_for(step.id, cell.item)), "")
    return f"{deed}, once {first} is passed." if first else f"{deed} on a laptop that has synced."


def _plan_conflict(now: RackProgress, key: str, rivals: tuple[object, ...]) -> MergeProblem:
    if key in FIGURES:
        what, values = FIGURES[key].title, [str(rival or "nothing") for rival in rivals]
    else:
        what = now.plan.item_name(key.removeprefix(CABLE).removeprefix(DEVICE))
        tables = [rival for rival in rivals if isinstance(rival, Mapping)]
        names = sorted(
            {name for table in tables for name in table if any(t.get(name) != table[name] for t in tables)}
        )
        values = [
            ", ".join(f"{name} {_as_text(rival.get(name))}" for name in names) or "kept"
            if isinstance(rival, Mapping)
            else "removed"
            for rival in rivals
        ]
    why = f"{what} was planned two ways: {' and '.join(values)}."
    settle = "Set it again in the rack's plan."
    return MergeProblem(now.rack, now.name, "", (what,), State.CONFLICT, why, (), settle)


def _as_text(value: object) -> str:
    return " ".join(map(str, value.values())) if isinstance(value, Mapping) else str(value or "nothing")


def punch_news(before: RackProgress, now: RackProgress) -> Iterator[str]:
    """Yield a line for each punch item that is new, or whose grade or state has changed."""
    known = set(map(str, before.history.punch.items))
    for item in now.history.punch.items:
        if str(item) not in known:
            yield f"{now.name}: punch item {item!s:.160}"


def part_news(before: RackProgress, now: RackProgress) -> Iterator[str]:
    """Yield a line for each part that was replaced."""
    known = {one.record.id for one in before.history.replacements.all}
    for one in now.history.replacements.all:
        if one.record.id not in known:
            yield f"{now.name}: {one.record.person} replaced the {one.title}: {one.reason:.120}"


def notices(project_state: ProjectState, records: Iterable[Record]) -> Iterator[str]:
    """Describe the project-wide records that arrived."""
    trust_store = project_state.trust_store
    for record in records:
        data = record.data
        if not understood(record):
            yield "A newer release of fieldkit wrote records. Update this laptop."
        elif record.kind == RecordKind.JOIN:
            late = "" if trust_store.active(record.key) else ", but is revoked: later passes do not count"
            yield f"The laptop of {laptop_name(trust_store, record.key)} joined{late}."
        elif record.kind == RecordKind.SUPERVISOR and data["key"] in trust_store.supervisors:
            yield f"{record.person} made {data['name']} a supervisor."
        elif record.kind == RecordKind.SETTING and data["value"] in trust_store.witnesses:
            yield f"{record.person} gave {trust_store.witnesses[data['value']].name} a witness's key."
        elif record in trust_store.revocations:
            yield f"{record.person} revoked {described(trust_store, data['key'])}."
        elif record.kind == RecordKind.RECALL:
            yield f"{record.person} recalled {data['what'].replace(':', ' ', 1)}: {data['reason']}"
        elif record.kind in (RecordKind.RACK_TYPE, RecordKind.PROCEDURE):
            yield f"{record.person} set the {record.kind.replace('-', ' ')} {data['name']}."


def described(trust_store: TrustStore, key: str) -> str:
    if key in trust_store.supervisors:
        return f"the supervisor's key of {trust_store.supervisors[key].name}"
    if key in trust_store.witnesses:
        return f"the witness's key of {trust_store.witnesses[key].name}"
    if key in trust_store.invitations:
        return f"the invitation {trust_store.invitations[key].name or fingerprint(key)[:4]}"
    return f"the laptop of {laptop_name(trust_store, key)}"


class Clocks:
    """Detects wrong clocks: a record cannot be older than its parents, or newer than now."""

    def __init__(self, trust_store: TrustStore, own: str, now: datetime) -> None:
        self._trust_store, self._own, self._now = trust_store, own, now
        self._gaps: dict[tuple[str, str], timedelta] = {}  # by the laptop ahead and the one behind

    def check(self, record: Record, known: Mapping[str, Record]) -> None:
        self._note(record.key, self._own, record.when - self._now)
        for parent in map(known.__getitem__, record.parents):
            # A parent dated in the future is already reported; skip it, or every later writer looks slow.
            if parent.when - self._now <= CLOCK_TOLERANCE:
                self._note(parent.key, record.key, parent.when - record.when)

    def include(self, other: "Clocks") -> None:
        for (ahead, behind), gap in other._gaps.items():
            self._note(ahead, behind, gap)

    def _note(self, ahead: str, behind: str, gap: timedelta) -> None:
        if gap > self._gaps.get((ahead, behind), CLOCK_TOLERANCE):
            self._gaps[ahead, behind] = gap

    def warnings(self) -> list[str]:
        def named(key: str) -> str:
            return "this laptop" if key == self._own else laptop_name(self._trust_store, key)

        return [
            f"The clock of {named(ahead)} went back by {format_duration(gap, 'rough')} or more."
            if ahead == behind
            else f"The clock of {named(ahead)} is {format_duration(gap, 'rough')} or more "
            f"ahead of that of {named(behind)}."
            for (ahead, behind), gap in sorted(self._gaps.items())
        ]
