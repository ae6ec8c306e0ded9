"""The parts replaced in a rack, and the results that each replacement leaves behind."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.measurement import Measurement
from fieldkit.rules.model.parts import RackPart, Scope, Sort, resting_directly, with_dependents
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.procedure import Procedure
from fieldkit.rules.records.dag import RecordDag
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record

ByItem = Mapping[str | None, Sequence[Attempt]]


@dataclass(frozen=True, eq=False)
class Replacement:
    """One part taken out, and another put in its place. An unknown serial or lot is empty."""

    record: Record
    run: int
    part: RackPart
    reason: str
    old_serial: str
    old_lot: str
    serial: str
    lot: str
    host: str = ""  # of the node that came out, where its slot was in doubt

    @classmethod
    def of(cls, record: Record) -> "Replacement":
        data = RecordKind.REPLACE.typed(record.data)
        part = RackPart(data["part"], Sort(data["sort"]), data["name"], data["wet"])
        old, new = (data["old_serial"], data["old_lot"]), (data["serial"], data["lot"])
        return cls(record, data["run"], part, data["reason"], *old, *new, fold(data.get("host", "")))

    @property
    def old(self) -> str:
        marks = _marked(self.old_serial, self.old_lot)
        return ", ".join(filter(None, (self.host and f"host name {self.host}", marks)))

    @property
    def new(self) -> str:
        return _marked(self.serial, self.lot)

    @property
    def title(self) -> str:
        return f"{self.part.noun} {self.part.name}"


def _marked(serial: str, lot: str) -> str:
    return ", ".join(filter(None, (serial and f"serial {serial}", lot and f"lot {lot}")))


class Replacements:
    """A rack's replacements, oldest first. Like a fail, one counts even from a revoked laptop."""

    def __init__(
        self,
        records: Iterable[Record],
        dag: RecordDag,
        procedure: Procedure,
        plan: RackPlan,
        begun_at_receive: Sequence[Record],
        attempts_for: Callable[[str], Sequence[Attempt]],
        *,
        current_rules: bool,
    ) -> None:
        self._current_rules = current_rules
        self.all = [Replacement.of(record) for record in dag.ordered(records)]
        self._dag, self._procedure, self._plan = dag, procedure, plan
        self._begun_at_receive, self._attempts_for = begun_at_receive, attempts_for

    def __bool__(self) -> bool:
        return bool(self.all)

    def _passes(self, role: str) -> list[Attempt]:
        return [one for one in self._attempts_for(role) if one.passed and one.counts and not one.void]

    def after_dispatch(self, one: Replacement) -> bool:
        moved = (attempt.record for role in ("dispatch", "receive") for attempt in self._passes(role))
        return any(self._dag.saw(one.record, record) for record in (*moved, *self._begun_at_receive))

    @cached_property
    def _scopes(self) -> list[tuple[Replacement, Scope, Scope]]:
        """Each replacement, with the steps that rest on it directly, and with all that it reopens."""
        procedure, found = self._procedure, []
        for one in self.all:
            direct = resting_directly(procedure, self._plan, one.part)
            if self.after_dispatch(one):  # what was done to the old part at the source stays true
                direct = {
                    step: items
                    for step, items in direct.items()
                    if step not in procedure.source or procedure.steps[step].labels_cables
                }
            found.append((one, direct, with_dependents(procedure, direct)))
        return found

    def missed(self, step: str, item: str | None, seen: int) -> list[Replacement]:
        """The replacements that a result of this step rests on, and had not seen."""
        # An extra item is of the whole rack, so it rests on every part that any item of its step does.
        whole = (
            bool(self.all)
            and step in self._procedure.steps
            and item in self._procedure.steps[step].extra_items
        )
        return [
            one
            for one, _, scope in (self._scopes if self.all else ())
            if (step in scope if whole else _within(scope, step, item))
            and not seen & self._dag.bit[one.record.id]
            and (step in self._procedure.source or not self._travelled(one))
        ]

    def _travelled(self, one: Replacement) -> bool:
        """Whether the new part left with the rack. Then the destination's results are of it, seen or not."""
        bit, seen = self._dag.bit[one.record.id], self._dag.seen[one.record.id]
        if self._current_rules and any(a.passed and a.bit & seen for a in self._attempts_for("receive")):
            return False  # it was fitted at the destination, even if that receipt was voided since
        return not self.after_dispatch(one) and any(left.seen & bit for left in self._passes("dispatch"))

    def mask(self, step: str, item: str | None) -> int:
        """The mask of the replacements that a result of this step must have seen."""
        return self._dag.mask(one.record for one in self.missed(step, item, 0))

    def of(self, part: str | None) -> list[Replacement]:
        return [one for one in self.all if one.part.id == part]

    def fitted(self, part: str | None = None) -> list[Replacement]:
        """Those whose new part is still in, of one place or of all. Unseen by each other, several are."""
        found = self.all if part is None else self.of(part)
        return [
            one
            for one in found
            if not any(self._dag.saw(later.record, one.record) for later in self.of(one.part.id))
        ]

    def lots_at(self, step: str, item: str | None) -> Iterator[Replacement]:
        """The fitted parts with a lot, that this step handles or tests."""
        for one, direct, _ in self._scopes if self.all else ():
            if one.lot and _within(direct, step, item) and one in self.fitted(one.part.id):
                yield one

    def attempts_of(self, slot: str, host: str, by_item: ByItem) -> Sequence[Attempt]:
        """A node's attempts: its slot's, unless they name another host, and any others that name this one."""
        if not host:
            return by_item.get(slot, ())
        named = [
            one
            for item in self._plan.nodes
            for one in by_item.get(item, ())
            if fold(one.readings.get("host") or "") == host
        ]
        unnamed = [one for one in by_item.get(slot, ()) if not one.readings.get("host")]
        return sorted(named + unnamed, key=lambda one: one.bit)

    def of_old_node(
        self, item: str | None, own: Measurement, by_item: ByItem, attempt: Attempt | None
    ) -> Iterator[str]:
        """Say so if logs are of a node that was taken out of this slot, however new they are."""
        for one in self.fitted() if item and own.hardware else ():
            if one.part.id != item and one.host not in own.names:
                continue
            if attempt and not attempt.seen & self._dag.bit[one.record.id]:
                continue  # it is the old node's own result
            if one.serial and f"serial {fold(one.serial)}" in own.readings.get("ids", ()):
                continue  # the old GPUs in a new chassis
            seen, old = self._dag.seen[one.record.id], set[str]()
            for other in self.attempts_of(one.part.id, one.host, by_item):
                if other is attempt or not (other.measurement and other.passed) or other.void:
                    continue
                hardware = other.measurement.hardware
                if other.bit & seen or (other.step in self._procedure.source and self.after_dispatch(one)):
                    old |= hardware
                elif not attempt or other.bit & attempt.seen:
                    old -= hardware if other.seen & self._dag.bit[one.record.id] else set()  # parts kept
            gpus = {name for name in own.hardware if name.startswith("gpu-")}
            if (gpus or own.hardware) <= old:
                yield (
                    f"{own.name_of(())} is of the node that was taken out of {one.part.name}. Give the new "
                    "node's logs. If it has the old GPUs, or never came out, record it again with its "
                    "serial. If it is the new node, and passed before you recorded it, void those passes."
                )


def _within(scope: Scope, step: str, item: str | None) -> bool:
    return step in scope and ((items := scope[step]) is None or item in items)
