"""A rack's punch list: defects that go from open to fixed to closed. An A that is not closed blocks signing.

`History.punch` is a rack's `PunchList`: `.items` has every item, and `.outstanding` those not closed.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from fieldkit.common.text import some
from fieldkit.rules.engine.trust import TrustStore
from fieldkit.rules.model.record_schema import punch_change
from fieldkit.rules.records.dag import RecordDag
from fieldkit.rules.records.ids import fold, punch_id
from fieldkit.rules.records.record import Record

BLOCKING, DEFAULT_GRADE = "A", "B"
GRADES = {"A": "blocks signing", "B": "to fix", "C": "minor"}  # most serious first
DONE = {"add": "raised", "fix": "fixed", "close": "closed", "reopen": "reopened", "grade": "regraded"}


class PunchState(StrEnum):
    """From the least closed to the most."""

    OPEN = "open"
    FIXED = "fixed"
    CLOSED = "closed"


_STATE_AFTER = {
    "add": PunchState.OPEN, "reopen": PunchState.OPEN, "fix": PunchState.FIXED, "close": PunchState.CLOSED,
}  # fmt: skip


def change_of(record: Record) -> Mapping[str, Any]:
    """The punch data of a record that is known to have some."""
    change: Mapping[str, Any] = record.data["punch"]
    return change


def told(record: Record) -> str:
    """One change in words, such as "Fixed: new hinge"."""
    change = change_of(record)
    files = f" ({some(file['name'] for file in record.files)})" if record.files else ""
    done = f"{DONE[change['action']].capitalize()}{' as ' + change['grade'] if 'grade' in change else ''}"
    return f"{done}: {change['note']}{files}" if "note" in change else done + files


def same_person(one: str, other: str) -> bool:
    """Whether two names differ only in letter case, spacing, punctuation or accents."""

    def letters(name: str) -> str:
        kept = (c for c in unicodedata.normalize("NFKD", fold(name)) if unicodedata.category(c)[0] in "LMN")
        return "".join(c for c in kept if not "\u0300" <= c <= "\u036f") or fold(name)

    return letters(one) == letters(other)


@dataclass(frozen=True)
class PunchItem:
    """One defect, as its records leave it."""

    records: tuple[Record, ...]  # those that count, oldest first
    grade: str
    state: PunchState
    fixes: tuple[Record, ...] = ()  # since it was last opened
    closing: Record | None = None
    lowering: Record | None = None  # the supervisor's record that gave it this grade

    @property
    def raised(self) -> Record:
        return self.records[0]

    @property
    def id(self) -> str:
        return punch_id(self.raised.id)

    @property
    def rack(self) -> str:
        return self.raised.rack or ""

    @property
    def text(self) -> str:
        return self._said("text")

    @property
    def owner(self) -> str:
        return self._said("owner")

    @property
    def due(self) -> str:
        """An ISO date, or empty."""
        return self._said("due")

    @property
    def item(self) -> str:
        """The name that its cable or device had when it was raised, or empty."""
        return self._said("item")

    @property
    def step(self) -> str:
        return str(self.raised.data.get("step") or "")

    @property
    def particulars(self) -> str:
        """Its cable or device, owner and due date, in one line."""
        parts = {"On": self.item, "Owner:": self.owner, "Due": self.due}
        return " ".join(f"{word} {value.rstrip('.')}." for word, value in parts.items() if value)

    @property
    def files(self) -> list[Mapping[str, Any]]:
        return [file for record in self.records for file in record.files]

    @property
    def fixed_by(self) -> str:
        return ", ".join(dict.fromkeys(fix.person for fix in self.fixes))

    @property
    def closed(self) -> bool:
        return self.state is PunchState.CLOSED

    @property
    def blocks(self) -> bool:
        return self.grade == BLOCKING and not self.closed

    def may_close(self, person: str) -> bool:
        return self.state is PunchState.FIXED and not any(same_person(person, f.person) for f in self.fixes)

    def _said(self, name: str) -> str:
        return str(change_of(self.raised).get(name, ""))

    def __str__(self) -> str:
        return f"{self.id} ({self.grade}, {self.state}): {self.text}"


class PunchList:
    """Works out a rack's items from its records. Each change is checked against what it had seen."""

    def __init__(self, dag: RecordDag, trust_store: TrustStore) -> None:
        self._dag, self._trust_store = dag, trust_store
        self._changes: dict[str, list[Record]] = {}  # by the ID of the record that raised the item
        self._items: dict[str, PunchItem] = {}
        self.version = 0  # grows with every change that counts

    def add(self, record: Record) -> None:
        """Take in a record whose parents have been taken in. One that breaks a rule is ignored."""
        if (change := punch_change(record)) is None:
            return
        key = record.id if change["action"] == "add" else change["of"]
        if key != record.id:
            before = self._as_seen(self._changes.get(key, ()), self._dag.seen[record.id])
            if before is None or not self._allowed(record, before):
                return
        self._changes.setdefault(key, []).append(record)
        self._items[key] = self._item(self._changes[key])
        self.version += 1

    def _allowed(self, record: Record, before: PunchItem) -> bool:
        # As with a fail, bad news counts even from a revoked laptop.
        change = change_of(record)
        match change["action"]:
            case "fix":
                return self._trust_store.trusts(record, self._dag)
            case "close":
                return self._trust_store.trusts(record, self._dag) and before.may_close(record.person)
            case "grade" if change["grade"] > before.grade:
                return self._trust_store.endorsed(record, self._dag)
        return True

    def _as_seen(self, changes: Iterable[Record], seen: int) -> PunchItem | None:
        known = self._dag.within(seen, changes)
        return self._item(known) if known else None

    def _item(self, changes: Sequence[Record]) -> PunchItem:
        dag = self._dag

        def having(*actions: str) -> list[Record]:
            return [record for record in changes if change_of(record)["action"] in actions]

        graded = min(dag.latest(having("add", "grade")), key=lambda record: change_of(record)["grade"])
        latest = dag.latest(having(*_STATE_AFTER))
        found = {_STATE_AFTER[change_of(record)["action"]] for record in latest}
        state = next(state for state in PunchState if state in found)
        grade = change_of(graded)["grade"]
        earlier = self._as_seen(changes, dag.seen[graded.id]) if graded.endorser else None
        lowering = graded if earlier and earlier.grade < grade else None
        if state is PunchState.CLOSED and not lowering and not any(dag.saw(one, graded) for one in latest):
            state = PunchState.FIXED  # whoever closed it did not know how serious it was
        undone = dag.reach(record.id for record in having("reopen"))
        fixes = [] if state is PunchState.OPEN else dag.ordered(dag.within(~undone, having("fix")))
        closing = latest[-1] if state is PunchState.CLOSED else None
        return PunchItem(tuple(dag.ordered(changes)), grade, state, tuple(fixes), closing, lowering)

    @property
    def items(self) -> list[PunchItem]:
        """Every item: those not closed first, then by grade, then oldest first."""
        return sorted(self._items.values(), key=lambda i: (i.closed, i.grade, self._dag.rank(i.raised)))

    @property
    def outstanding(self) -> list[PunchItem]:
        """The items that are not closed."""
        return [item for item in self.items if not item.closed]

    @property
    def counts(self) -> dict[str, int]:
        """How many items of each grade are not closed."""
        return dict(Counter(item.grade for item in self.outstanding))

    def blockers(self) -> list[str]:
        """Why the rack cannot be signed. Empty when no A is outstanding."""
        found = [item for item in self.items if item.blocks]
        if not found:
            return []
        if found[1:]:
            what = f"{len(found)} punch items of grade A are not closed: {some(i.id for i in found)}."
        else:
            what = f"Punch item {found[0].id}, grade A, is not closed: {_short(found[0].text)}."
        fixed = all(item.state is PunchState.FIXED for item in found)
        it = "each" if found[1:] else "it"
        way = f"Have someone other than the fixer close {it}" if fixed else f"Have {it} fixed and closed"
        return [f"{what} {way}, or have a supervisor lower its grade."]

    def against(self, seen: int) -> Iterator[str]:
        """Say why a signature that has seen only `seen` does not hold. Closing the A does not revive it."""
        for key, changes in self._changes.items():
            item, then = self._items[key], self._as_seen(changes, seen)
            name = f"Punch item {item.id}, grade A,"
            if then and then.blocks:
                yield f"{name} was not closed when it was signed: {_short(item.text)}."
            elif item.blocks or any(self._opens_an_a(r, changes) for r in self._dag.within(~seen, changes)):
                how = "reopened or regraded" if then else "raised"
                yield f"{name} was {how} without the signer's knowledge: {_short(item.text)}."

    def _opens_an_a(self, record: Record, changes: Sequence[Record]) -> bool:
        after = self._as_seen(changes, self._dag.reach((record.id,)))
        return bool(after and after.blocks)


def _short(text: str) -> str:
    return (text if len(text) <= 80 else f"{text[:79]}…").rstrip(".")


def tally(counts: Mapping[str, int]) -> str:
    """Counts by grade in a few characters, such as "1A 2C"."""
    return " ".join(f"{count}{grade}" for grade, count in sorted(counts.items()))
