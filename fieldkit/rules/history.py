"""One rack's records, sorted into runs, attempts and edits, with those that do not count set aside."""

from collections.abc import Iterable
from dataclasses import dataclass

from fieldkit.rules.attempt import Attempt, Source, is_measured
from fieldkit.rules.charter import Charter
from fieldkit.rules.edits import Edits
from fieldkit.rules.ledger import Ledger
from fieldkit.rules.procedure import Procedure, Step
from fieldkit.rules.record import Kind, Record, mark_of
from fieldkit.rules.shapes import understood
from fieldkit.rules.verdict import Verdict

# Two plans that are no racks: the project's own programme, and cables that no rack has claimed yet.
PROGRAMME, UNPLACED = "programme", "unplaced"
DEFAULT_PROCEDURE = "move"

_SHAPE_THE_RUN = frozenset((Kind.PLAN, Kind.RUN, Kind.ADOPT))
_NO_PROCEDURE = Procedure("", "", ())


@dataclass(frozen=True)
class Run:
    number: int  # 0 before the first has begun
    records: tuple[Record, ...] = ()  # several where laptops began it apart
    begins_at: str | None = None
    disputed: bool = False  # begun under different procedures


@dataclass(frozen=True, slots=True)
class Tally:
    """The attempts at one step, or at one item of it, in this run."""

    attempts: tuple[Attempt, ...] = ()
    starts: tuple[Record, ...] = ()
    current: tuple[Attempt, ...] = ()
    running: tuple[Record, ...] = ()
    unanswered: tuple[Attempt, ...] = ()  # fails that no pass has seen
    upsets: int = 0  # the records that a result resting on this one must have seen
    running_seen: int = 0


class History:
    def __init__(
        self, rack: str, charter: Charter, records: Iterable[Record], proposed: Record | None = None
    ) -> None:
        """`records` are the rack's own, parents first. A `proposed` edit among them counts as endorsed."""
        self.rack, self.charter, self._proposed = rack, charter, proposed
        self.records = list(records)
        self.ledger = Ledger((*charter.ledger.records.values(), *self.records))
        self._sort()

    def add(self, record: Record) -> None:
        self.records.append(record)
        self.ledger.add(record)
        if record.kind in _SHAPE_THE_RUN or record.id in self.charter.crew.kept:
            self._sort()
        elif self._readable(record):
            self._take(record)

    def _sort(self) -> None:
        ledger, crew = self.ledger, self.charter.crew
        self.unreadable = list(self.charter.unreadable)
        self.strangers: list[Record] = []
        records = [record for record in self.records if self._readable(record)]
        self.runs = self._runs(records)
        self.run = self._current_run()
        edits = [r for r in records if r.kind == Kind.PLAN and crew.trusts(r, ledger)]
        adoptions = [r for r in records if r.kind == Kind.ADOPT and crew.endorsed(r, ledger)]
        self.edits = Edits(self.rack, ledger, self.charter, edits, self.runs, adoptions, self._proposed)
        self.plan = self.edits.at()
        self.procedure = self._procedure().arranged(self.plan.figures)

        self.attempts: dict[str, Attempt] = {}  # of every run
        self.tallies: dict[str, dict[str | None, Tally]] = {}
        self.changes: dict[str, int] = {}  # by step: grows whenever its tallies do
        self.users: dict[str, list[Attempt]] = {}  # by the mark of their evidence
        self.no_items: dict[str, Record] = {}
        self.makers: dict[str, int] = {}  # by hazard
        self.enders: dict[str, list[Attempt]] = {}
        self._voids: dict[str, list[Record]] = {}
        for record in records:
            self._take(record)

    def _readable(self, record: Record) -> bool:
        if not self.charter.crew.knows(record):
            self.strangers.append(record)
        elif not understood(record):
            self.unreadable.append(record)
        else:
            return True
        return False

    def _runs(self, records: list[Record]) -> list[Record]:
        ledger, crew = self.ledger, self.charter.crew
        work = ledger.mask(r for r in records if r.kind in (Kind.ATTEMPT, Kind.START))

        def counts(run: Record) -> bool:
            # A first run from the top grants nothing, and must outlive a revocation to keep its fails.
            if run.data["number"] == 1 and run.data["begins_at"] is None:
                return True
            fresh = run.data["number"] == 1 and not ledger.seen[run.id] & work
            return crew.trusts(run, ledger) if fresh else crew.endorsed(run, ledger)

        return ledger.ordered(r for r in records if r.kind == Kind.RUN and counts(r))

    def _current_run(self) -> Run:
        number = max((run.data["number"] for run in self.runs), default=0)
        records = tuple(run for run in self.runs if run.data["number"] == number)
        begins_at = next((run.data["begins_at"] for run in records if run.data["begins_at"]), None)
        return Run(number, records, begins_at, len({run.data["procedure"] for run in records}) > 1)

    def _procedure(self) -> Procedure:
        if self.run.records:
            wanted = self.run.records[0].data["procedure"]
        else:
            name = PROGRAMME if self.rack == PROGRAMME else self.plan.text("procedure") or DEFAULT_PROCEDURE
            wanted = self.charter.procedure_ids.get(name, "")
        return self.charter.procedures.get(wanted, _NO_PROCEDURE)

    def step_of(self, record: Record) -> Step | None:
        """The step of an attempt or a start, as the procedure of its own run has it."""
        procedure = self.procedure
        if record.data["run"] != self.run.number:
            run = next((run for run in self.runs if run.data["number"] == record.data["run"]), None)
            procedure = self.charter.procedures.get(run.data["procedure"], procedure) if run else procedure
        return procedure.steps.get(record.data["step"])

    def _take(self, record: Record) -> None:
        if record.kind == Kind.ATTEMPT:
            self._take_attempt(record)
        elif record.kind == Kind.START and (step := self.step_of(record)):
            self._note_hazards(step, record)
            if self._in_this_run(record, passed=False):
                self._retally(record, starts=(record,))
        elif record.kind == Kind.VOID:
            self._take_void(record)
        elif (
            record.kind == Kind.NO_ITEMS
            and record.data["run"] == self.run.number
            and self.charter.crew.endorsed(record, self.ledger)
        ):
            self.no_items[record.data["each"]] = record

    def _take_attempt(self, record: Record) -> None:
        data, ledger = record.data, self.ledger
        step, verdict = self.step_of(record), Verdict(data["verdict"])
        start = data.get("start")
        seen = ledger.seen[record.id]
        if start:
            seen &= ledger.reach((start,))
        counts = verdict is not Verdict.PASS or (step is not None and self._may_pass(step, record))
        attempt = Attempt(
            record, data["run"], data["step"], data["item"], verdict, ledger.bit[record.id], seen, counts
        )
        self.attempts[record.id] = attempt
        for file in record.files:
            users = self.users.setdefault(mark_of(file), [])
            for user in users:
                self.changes[user.step] = self.changes.get(user.step, 0) + 1
            users.append(attempt)
        if step is None:
            return
        if attempt.passed or data["source"] == Source.FILE:
            self._note_hazards(step, record)
        if attempt.passed and counts:
            for hazard in step.ends:
                self.enders.setdefault(hazard, []).append(attempt)
        if self._in_this_run(record, passed=attempt.passed):
            self._retally(record, attempts=(attempt,))

    def _may_pass(self, step: Step, record: Record) -> bool:
        crew, source = self.charter.crew, record.data["source"]
        if source == Source.WAIVER:
            return not step.safety and not step.is_signature and crew.endorsed(record, self.ledger)
        if step.is_signature:
            return crew.endorsed(record, self.ledger)
        if step.rules is None or source == Source.REPORT:
            return False
        if step.rules.measured and not is_measured(source, record.data.get("readings")):
            return False
        return crew.trusts(record, self.ledger)

    def _in_this_run(self, record: Record, *, passed: bool) -> bool:
        if record.data["run"] == self.run.number:
            return bool(self.run.records)
        # Trouble that a new run had not seen follows the rack into it.
        return not passed and not any(self.ledger.saw(run, record) for run in self.run.records)

    def _note_hazards(self, step: Step, record: Record) -> None:
        # Whatever becomes of the record, the rack was switched on or pumped up.
        for hazard in step.makes:
            self.makers[hazard] = self.makers.get(hazard, 0) | self.ledger.bit[record.id]

    def _take_void(self, void: Record) -> None:
        crew, target = self.charter.crew, self.attempts.get(void.data["attempt"])
        if target is None or not self.ledger.saw(void, target.record):
            return
        step = self.step_of(target.record)
        if target.passed:
            allowed = crew.trusts(void, self.ledger)
        else:
            allowed = step is not None and not step.safety and crew.endorsed(void, self.ledger)
        if allowed:
            self._voids.setdefault(target.id, []).append(void)
            target.void = self.ledger.ordered(self._voids[target.id])[0]
            if target in self.tally(target.step, target.item).attempts:
                self._retally(target.record)

    def tally(self, step: str, item: str | None) -> Tally:
        return self.tallies.get(step, {}).get(item, EMPTY)

    def _retally(
        self, of: Record, attempts: tuple[Attempt, ...] = (), starts: tuple[Record, ...] = ()
    ) -> None:
        step, item, ledger = self.procedure.steps.get(of.data["step"]), of.data["item"], self.ledger
        if step is None:
            return
        old = self.tally(step.id, item)
        attempts, starts = old.attempts + attempts, old.starts + starts
        if len(attempts) > 1:
            attempts = tuple(sorted(attempts, key=lambda attempt: ledger.rank(attempt.record)))
        replaced = answered = upsets = 0
        for attempt in attempts:
            if step.work or not attempt.passed:
                upsets |= attempt.bit
            if attempt.counts:
                replaced |= attempt.seen
                answered |= attempt.seen if attempt.passed and not attempt.void else 0
            for void in self._voids.get(attempt.id, ()):
                upsets |= ledger.bit[void.id]
                replaced |= attempt.bit
                if attempt.passed:  # the step reopens even where two crews had passed it
                    replaced |= ledger.seen[void.id] & ledger.mask(a.record for a in attempts if a.passed)
        closed = {attempt.record.data.get("start") for attempt in attempts if attempt.counts}
        running = tuple(
            start
            for start in ledger.latest(starts)
            if start.id not in closed and not replaced & ledger.bit[start.id]
        )
        self.tallies.setdefault(step.id, {})[item] = Tally(
            attempts,
            starts,
            tuple(a for a in attempts if a.counts and not replaced & a.bit),
            running,
            tuple(a for a in attempts if a.verdict is Verdict.FAIL and not a.void and not answered & a.bit),
            upsets | ledger.mask(starts if step.work else running),
            ledger.reach(start.id for start in running),
        )
        self.changes[step.id] = self.changes.get(step.id, 0) + 1

    @property
    def hazards(self) -> frozenset[str]:
        """Energised, pressurised: begun by some record that no step which ends it has seen."""
        holding = set()
        for hazard, makers in self.makers.items():
            for ender in self.enders.get(hazard, ()):
                makers &= -1 if ender.void else ~ender.seen
            if makers:
                holding.add(hazard)
        return frozenset(holding)


EMPTY = Tally()
