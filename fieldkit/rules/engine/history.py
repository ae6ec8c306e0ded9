"""One rack's records, sorted into runs, attempts and edits, with those that do not count set aside."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass

from fieldkit.rules.engine.judging import FIRST_RULES, RULES, UNUSABLE, is_final, judge_stored, rules_of
from fieldkit.rules.engine.plan_edits import Edits
from fieldkit.rules.engine.project_state import ProjectState
from fieldkit.rules.model.attempt import Attempt, Source, is_measured
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.procedure import Procedure
from fieldkit.rules.model.record_schema import understood
from fieldkit.rules.model.step import Step
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.dag import RecordDag
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record, mark_of

# Two plans that are no racks: the project's own programme, and cables that no rack has claimed yet.
PROGRAMME, UNPLACED = "programme", "unplaced"
DEFAULT_PROCEDURE = "move"

_SHAPE_THE_RUN = frozenset((RecordKind.PLAN, RecordKind.RUN, RecordKind.ADOPT))
_REMARKS = frozenset((RecordKind.NOTE, RecordKind.DEVIATION, RecordKind.DOCUMENT))
_NO_PROCEDURE = Procedure("", "", ())


@dataclass(frozen=True)
class Run:
    number: int  # 0 before the first has begun
    records: tuple[Record, ...] = ()  # several where laptops began it apart
    begins_at: str | None = None
    disputed: bool = False  # begun under different procedures


@dataclass(frozen=True, slots=True)
class AttemptSet:
    """The attempts at one step, or at one item of it, in this run."""

    attempts: tuple[Attempt, ...] = ()
    starts: tuple[Record, ...] = ()
    current: tuple[Attempt, ...] = ()
    running: tuple[Record, ...] = ()
    unanswered: tuple[Attempt, ...] = ()  # fails that no pass has seen
    upsets: int = 0  # the records that a result resting on this one must have seen
    running_seen: int = 0
    fails: tuple[Attempt, ...] = ()  # all that are not void
    undecided: tuple[Attempt, ...] = ()  # final fails that no supervisor has waived or voided


class History:
    def __init__(
        self,
        rack: str,
        project_state: ProjectState,
        records: Iterable[Record],
        proposed: Record | None = None,
        *,
        unproved: Collection[str] | None = None,
        rules: int | None = None,
    ) -> None:
        """`records` are the rack's own, parents first. A `proposed` edit among them counts as endorsed.

        Every pass is judged again from its readings, or only the `unproved` ones where the rest have been.
        `rules` fixes the rules that apply, which otherwise follow from the records.
        """
        self.rack, self.project_state, self._proposed = rack, project_state, proposed
        self.records = list(records)
        self.dag = RecordDag((*project_state.dag.records.values(), *self.records))
        self._fixed_rules, self._unproved = rules, unproved
        self._sort()

    def add(self, record: Record, *, judged: bool = False) -> None:
        self._unproved = self.unproved if judged else self.unproved | {record.id}
        self.records.append(record)
        self.dag.add(record)
        if (
            record.kind in _SHAPE_THE_RUN
            or record.id in self.project_state.trust_store.kept
            or self.rules < RULES
        ):
            self._sort()
        elif self._readable(record):
            self._take(record)

    def _sort(self) -> None:
        dag, trust_store = self.dag, self.project_state.trust_store
        self.unreadable = list(self.project_state.unreadable)
        self.strangers: list[Record] = []
        records = [record for record in self.records if self._readable(record)]
        self.rules = self._fixed_rules or self._rules(records)
        self.runs = self._runs(records)
        self.run = self._current_run()
        edits = [r for r in records if r.kind == RecordKind.PLAN and trust_store.trusts(r, dag)]
        edits = [edit for edit in edits if not self._removes_too_late(edit, records)]
        adoptions = [r for r in records if r.kind == RecordKind.ADOPT and trust_store.endorsed(r, dag)]
        self.edits = Edits(self.rack, dag, self.project_state, edits, self.runs, adoptions, self._proposed)
        self.plan = self.edits.at()
        self.procedure = self._procedure().arranged(self.plan.figures)
        self.attempts: dict[str, Attempt] = {}  # of every run
        self.attempt_sets: dict[str, dict[str | None, AttemptSet]] = {}
        self.changes: dict[str, int] = {}  # by step: grows whenever its tallies do
        self.users: dict[str, list[Attempt]] = {}  # by the mark of their evidence
        self.by_item: dict[str | None, list[Attempt]] = {}  # those with a measurement
        self.by_tag: dict[str, list[Attempt]] = {}  # the same, by their measurements' tags
        self.unproved: set[str] = set()  # the passes that today's rules do not give
        self.no_items: dict[str, Record] = {}
        self.set_aside: set[str] = set()  # waiting records that a supervisor has gone on without
        self.makers: dict[str, int] = {}  # by hazard
        self.enders: dict[str, list[Attempt]] = {}
        self._voids: dict[str, list[Record]] = {}
        for record in records:
            self._take(record)

    def _rules(self, records: list[Record]) -> int:
        """A sign-off holds by the rules of its day, for as long as nothing has happened to the rack since."""
        results = [record for record in records if record.kind not in _REMARKS]
        # Parents come first, so a record that has seen all the others is the last.
        for last in results[-1:]:
            signed = last.data.get("source") == Source.SIGNATURE and self.project_state.trust_store.endorsed(
                last, self.dag
            )
            if signed and not self.dag.mask(results[:-1]) & ~self.dag.seen[last.id]:
                return min(rules_of(last.data), RULES)
        return RULES

    def _removes_too_late(self, edit: Record, records: list[Record]) -> bool:
        """A rack stays, with its whole plan, if another laptop had recorded work on it meanwhile."""
        dag = self.dag
        return edit.data["figures"].get("name", "") is None and any(
            other.kind != RecordKind.PLAN and not dag.saw(edit, other) and not dag.saw(other, edit)
            for other in records
        )

    def _readable(self, record: Record) -> bool:
        if not self.project_state.trust_store.knows(record):
            self.strangers.append(record)
        elif not understood(record):
            self.unreadable.append(record)
        else:
            return True
        return False

    def _runs(self, records: list[Record]) -> list[Record]:
        dag, trust_store = self.dag, self.project_state.trust_store
        work = dag.mask(r for r in records if r.kind in (RecordKind.ATTEMPT, RecordKind.START))

        def counts(run: Record) -> bool:
            # A first run from the top grants nothing, and must outlive a revocation to keep its fails.
            if run.data["number"] == 1 and run.data["begins_at"] is None:
                return True
            fresh = run.data["number"] == 1 and not dag.seen[run.id] & work
            return trust_store.trusts(run, dag) if fresh else trust_store.endorsed(run, dag)

        return dag.ordered(r for r in records if r.kind == RecordKind.RUN and counts(r))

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
            wanted = self.project_state.procedure_ids.get(name, "")
        return self.project_state.procedures.get(wanted, _NO_PROCEDURE)

    @property
    def first_plan(self) -> RackPlan:
        """As this run began with it."""
        return (
            self.edits.at(self.dag.reach(run.id for run in self.run.records))
            if self.run.records
            else self.plan
        )

    def step_of(self, record: Record) -> Step | None:
        """The step of an attempt or a start, as the procedure of its own run has it."""
        procedure = self.procedure
        if record.data["run"] != self.run.number:
            run = next((run for run in self.runs if run.data["number"] == record.data["run"]), None)
            procedure = (
                self.project_state.procedures.get(run.data["procedure"], procedure) if run else procedure
            )
        return procedure.steps.get(record.data["step"])

    def _take(self, record: Record) -> None:
        if record.kind == RecordKind.ATTEMPT:
            self._take_attempt(record)
        elif record.kind == RecordKind.START and (step := self.step_of(record)):
            self._note_hazards(step, record)
            if self._in_this_run(record, passed=False):
                self._regroup(record, starts=(record,))
        elif record.kind == RecordKind.VOID:
            self._take_void(record)
        elif record.kind == RecordKind.DEVIATION and self.project_state.trust_store.endorsed(
            record, self.dag
        ):
            self.set_aside.update(map(str, record.data.get("sets_aside") or ()))
        elif (
            record.kind == RecordKind.NO_ITEMS
            and record.data["run"] == self.run.number
            and self.project_state.trust_store.endorsed(record, self.dag)
        ):
            self.no_items[record.data["each"]] = record

    def _take_attempt(self, record: Record) -> None:
        data, dag = RecordKind.ATTEMPT.typed(record.data), self.dag
        step, verdict = self.step_of(record), Verdict(data["verdict"])
        start = data.get("start")
        seen = dag.seen[record.id]
        if start:
            seen &= dag.reach((start,))
        counts = verdict is not Verdict.PASS or (step is not None and self._may_pass(step, record))
        attempt = Attempt(
            record, data["run"], data["step"], data["item"], verdict, dag.bit[record.id], seen, counts
        )
        self.attempts[record.id] = attempt
        for file in record.files if not attempt.reused else ():
            users = self.users.setdefault(mark_of(file), [])
            for user in users:
                self.changes[user.step] = self.changes.get(user.step, 0) + 1
            users.append(attempt)
        if step is None:
            return
        if attempt.passed or data["source"] == Source.FILE:
            self._note_hazards(step, record)
        if step.rules:
            self._weigh(step, attempt)
        if attempt.passed and counts:
            for hazard in step.ends:
                self.enders.setdefault(hazard, []).append(attempt)
        if self._in_this_run(record, passed=attempt.passed):
            self._regroup(record, attempts=(attempt,))

    def _weigh(self, step: Step, attempt: Attempt) -> None:
        """Work out from its readings what the attempt shows, whatever its record says."""
        assert step.rules
        data, unproved = attempt.data, self._unproved
        judged = attempt.passed and attempt.counts and attempt.source != Source.WAIVER
        if judged and (unproved is None or attempt.id in unproved):
            plan = self.edits.at(attempt.seen)
            judgement = judge_stored(step, plan, data)
            if attempt.readings.get("synthetic") and not self.project_state.practice:
                judgement = judgement.doubted(["Its logs are synthetic."])
            elif not judgement.passed and self.rules < RULES:
                self.unproved.add(attempt.id)
                judgement = judge_stored(step, plan, data, self.rules)
            if not judgement.passed:
                self.unproved.add(attempt.id)
                attempt.verdict, attempt.overruled = judgement.verdict, judgement
        if attempt.verdict is Verdict.FAIL and step.final_answers and self.rules > FIRST_RULES:
            attempt.final = is_final(step, self.edits.at(attempt.seen), attempt)
        if step.rules.measured and attempt.readings and not attempt.reused:
            # Readings of the wrong shape pass nothing, and so need not be compared.
            with suppress(*UNUSABLE):
                measurement = step.rules.measurement(attempt.readings, attempt.record.files, attempt.item)
                measurement.check()
                for tag in measurement.tags:
                    self.by_tag.setdefault(tag, []).append(attempt)
                self.by_item.setdefault(attempt.item, []).append(attempt)
                attempt.measurement = measurement

    def replaced_since(self, item: str | None, seen: int) -> str:
        """How the plan has put other hardware in this node's place, or with no item in any node's."""
        if not self.edits.mask & ~seen:
            return ""
        now, then = self.plan.nodes, self.edits.at(seen).nodes
        for slot in now.keys() & then.keys() & ({item} if item else now.keys()):
            if then[slot].host not in ("", now[slot].host):
                return f"The plan had {then[slot].host} in this place."
            if self.rules > FIRST_RULES and fold(then[slot].serial) not in ("", fold(now[slot].serial)):
                old, new = then[slot].serial, now[slot].serial or "nothing"
                return f"The serial of {now[slot].name} has changed from {old} to {new}."
        return ""

    def _may_pass(self, step: Step, record: Record) -> bool:
        trust_store, source = self.project_state.trust_store, record.data["source"]
        if source == Source.WAIVER:
            return not step.safety and not step.is_signature and trust_store.endorsed(record, self.dag)
        if step.is_signature:
            return trust_store.endorsed(record, self.dag)
        if step.rules is None or source == Source.REPORT:
            return False
        if step.rules.measured and not is_measured(source, record.data.get("readings")):
            return False
        return trust_store.trusts(record, self.dag)

    def _in_this_run(self, record: Record, *, passed: bool) -> bool:
        if record.data["run"] == self.run.number:
            return bool(self.run.records)
        # Trouble that a new run had not seen follows the rack into it.
        return not passed and not any(self.dag.saw(run, record) for run in self.run.records)

    def _note_hazards(self, step: Step, record: Record) -> None:
        # Whatever becomes of the record, the rack was switched on or pumped up.
        for hazard in step.makes:
            self.makers[hazard] = self.makers.get(hazard, 0) | self.dag.bit[record.id]

    def _take_void(self, void: Record) -> None:
        trust_store, target = self.project_state.trust_store, self.attempts.get(void.data["attempt"])
        if target is None or not self.dag.saw(void, target.record):
            return
        step = self.step_of(target.record)
        if target.passed:
            allowed = trust_store.trusts(void, self.dag)
        else:
            allowed = (
                step is not None
                and (target.final or not step.safety)
                and trust_store.endorsed(void, self.dag)
            )
        if allowed:
            self._voids.setdefault(target.id, []).append(void)
            target.void = self.dag.ordered(self._voids[target.id])[0]
            if target in self.attempts_at(target.step, target.item).attempts:
                self._regroup(target.record)

    def attempts_at(self, step: str, item: str | None) -> AttemptSet:
        return self.attempt_sets.get(step, {}).get(item, EMPTY)

    def _regroup(
        self, of: Record, attempts: tuple[Attempt, ...] = (), starts: tuple[Record, ...] = ()
    ) -> None:
        step, item, dag = self.procedure.steps.get(of.data["step"]), of.data["item"], self.dag
        if step is None:
            return
        old = self.attempts_at(step.id, item)
        attempts, starts = old.attempts + attempts, old.starts + starts
        if len(attempts) > 1:
            attempts = tuple(sorted(attempts, key=lambda attempt: dag.rank(attempt.record)))
        replaced = answered = waived = upsets = 0
        for attempt in attempts:
            # A retest after a fail at the cable's other end stands for that fail.
            if step.work or not attempt.passed or attempt.elsewhere:
                upsets |= attempt.bit
            if attempt.counts:
                replaced |= attempt.seen
                answered |= attempt.seen if attempt.passed and not attempt.void else 0
                waived |= attempt.seen if attempt.source == Source.WAIVER and not attempt.void else 0
            for void in self._voids.get(attempt.id, ()):
                upsets |= dag.bit[void.id]
                replaced |= attempt.bit
                if attempt.passed:  # the step reopens even where two crews had passed it
                    replaced |= dag.seen[void.id] & dag.mask(a.record for a in attempts if a.passed)
        closed = {attempt.data.get("start") for attempt in attempts if attempt.counts}
        running = tuple(
            start
            for start in dag.latest(starts)
            if start.id not in closed and not replaced & dag.bit[start.id]
        )
        fails = tuple(a for a in attempts if a.verdict is Verdict.FAIL and not a.void)
        undecided = tuple(fail for fail in fails if fail.final and not waived & fail.bit)
        self.attempt_sets.setdefault(step.id, {})[item] = AttemptSet(
            attempts,
            starts,
            tuple(a for a in attempts if a.counts and not replaced & a.bit),
            running,
            tuple(fail for fail in fails if fail in undecided or not answered & fail.bit),
            upsets | dag.mask(starts if step.work else running),
            dag.reach(start.id for start in running),
            fails,
            undecided,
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


EMPTY = AttemptSet()
