"""Sorts one rack's records into runs, attempts and plan edits, and drops those that do not count."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from fieldkit.rules.engine.attempt_set import EMPTY, AttemptSet, grouped, trouble_unseen_by
from fieldkit.rules.engine.hazards import HazardLog
from fieldkit.rules.engine.judging import FIRST_RULES, RULES, UNUSABLE, is_final, judge_stored, rules_of
from fieldkit.rules.engine.plan_edits import Edits, only_own_fields
from fieldkit.rules.engine.project_state import ProjectState
from fieldkit.rules.engine.punch import PunchList
from fieldkit.rules.engine.replacements import Replacements
from fieldkit.rules.engine.source_steps import may_skip
from fieldkit.rules.model.attempt import Attempt, Source, is_measured
from fieldkit.rules.model.photo import photos_in
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.procedure import Procedure
from fieldkit.rules.model.record_schema import understood
from fieldkit.rules.model.step import ENERGISED, PRESSURISED, Step
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.dag import RecordDag
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record, mark_of
from fieldkit.rules.records.transit_sheet import TransitSheet, sheet_in

# IDs of two pseudo-racks: the project's own programme, and cables not yet assigned to a rack.
PROGRAMME, UNPLACED = "programme", "unplaced"
DEFAULT_PROCEDURE = "move"
MAKE_SAFE = "make-safe"

_NEED_REINDEX = frozenset((RecordKind.PLAN, RecordKind.RUN, RecordKind.ADOPT, RecordKind.REPLACE))
_REMARKS = frozenset((RecordKind.NOTE, RecordKind.DEVIATION, RecordKind.DOCUMENT, RecordKind.PUNCH))
_NO_PROCEDURE = Procedure("", "", ())


@dataclass(frozen=True)
class Run:
    """One pass of a rack through its procedure."""

    number: int  # 0 before the first has begun
    records: tuple[Record, ...] = ()  # several if laptops began it concurrently
    begins_at: str | None = None
    disputed: bool = False  # begun under different procedures


class History:
    """An index of one rack's records: its runs, plan, attempts and hazards."""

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
        """Index `records`, which are the rack's own, parents first.

        A `proposed` edit among them counts as endorsed. Every pass is judged again from its readings, or only
        those in `unproved` if that is given. `rules` forces a rules version.
        """
        self.rack, self.project_state, self._proposed = rack, project_state, proposed
        self.records = list(records)
        self.dag = RecordDag((*project_state.dag.records.values(), *self.records))
        self._fixed_rules, self._unproved = rules, unproved
        self._reindex()

    def add(self, record: Record, *, judged: bool = False) -> None:
        self._unproved = self.unproved if judged else self.unproved | {record.id}
        self.records.append(record)
        self.dag.add(record)
        kept = record.id in self.project_state.trust_store.kept
        # What a replacement reopens depends on whether the dispatch before it still stands.
        rescoped = record.kind == RecordKind.VOID and bool(self.replacements)
        if record.kind in _NEED_REINDEX or kept or rescoped or self.rules < RULES:
            self._reindex()
        elif self._readable(record):
            self._index(record)

    def _reindex(self) -> None:
        dag, trust_store = self.dag, self.project_state.trust_store
        self.unreadable = list(self.project_state.unreadable)
        self.strangers: list[Record] = []
        records = [record for record in self.records if self._readable(record)]
        self.rules = self._fixed_rules or self._rules_version(records)
        self.runs = self._runs(records)
        self.run = self._current_run()
        edits = [r for r in records if r.kind == RecordKind.PLAN and trust_store.trusts(r, dag)]
        edits = [edit for edit in edits if not self._removes_too_late(edit, records)]
        adoptions = [r for r in records if r.kind == RecordKind.ADOPT and self._endorsed(r)]
        self.edits = Edits(self.rack, dag, self.project_state, edits, self.runs, adoptions, self._proposed)
        self.plan = self.edits.at()
        self.procedure = self._procedure().arranged(self.plan.figures)
        self._photo_steps = [step.id for step in self.procedure.steps.values() if step.needs_photo]
        self.attempt_sets: dict[str, dict[str | None, AttemptSet]] = {}
        self.replacements = Replacements(
            (record for record in records if record.kind == RecordKind.REPLACE),
            dag,
            self.procedure,
            self.plan,
            [run for run in self.run.records if run.data["begins_at"]],
            # Not a method: a reference back to the history would keep its records in memory after use.
            partial(_attempts_for, self.procedure, self.attempt_sets),
            current_rules=self.rules > FIRST_RULES,
        )
        self.attempts: dict[str, Attempt] = {}  # by ID, from every run
        self.every_run: dict[tuple[str, str | None], list[Attempt]] = {}  # the same, by step and item
        self.changes: dict[str, int] = {}  # by step: a counter of changes to its attempt sets
        self.users: dict[str, list[Attempt]] = {}  # by evidence file
        self.by_photo: dict[str, list[Record]] = {}  # notes and attempts, by what identifies their files
        self.photo_notes: dict[str, list[Record]] = {}  # by step
        self.by_item: dict[str | None, list[Attempt]] = {}  # attempts that have a measurement
        self.by_tag: dict[str, list[Attempt]] = {}  # the same, by measurement tag
        self.unproved: set[str] = set()  # IDs of passes that the current rules reject
        self.no_items: dict[str, Record] = {}
        self.scans: dict[tuple[str, str], list[Record]] = {}  # notes of this run, by step and cable
        self.set_aside: set[str] = set()  # IDs of waiting records that a supervisor set aside
        self.hazard_log = HazardLog(current_rules=self.rules > FIRST_RULES)
        self.punch = PunchList(dag, trust_store)
        self.sheets: list[tuple[Record, TransitSheet]] = []  # each with the note of its reading
        self._voids: dict[str, list[Record]] = {}
        for record in records:
            self._index(record)

    def _endorsed(self, record: Record) -> bool:
        return self.project_state.trust_store.endorsed(record, self.dag)

    def _rules_version(self, records: list[Record]) -> int:
        """The rules version: the one the rack was signed off under if nothing followed, else the current."""
        results = [r for r in records if r.kind not in _REMARKS and not only_own_fields(r)]
        # Parents come first, so only the last record can have seen all the others.
        for last in results[-1:]:
            signed = last.data.get("source") == Source.SIGNATURE and self._endorsed(last)
            if signed and not self.dag.mask(results[:-1]) & ~self.dag.seen[last.id]:
                return min(rules_of(last.data), RULES)
        return RULES

    def _removes_too_late(self, edit: Record, records: list[Record]) -> bool:
        """Whether an edit removes the rack while another laptop worked on it. Such an edit is ignored."""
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

        def counts(run: Record) -> bool:
            # A first run from step one skips nothing, so it survives a revocation and keeps its fails.
            if run.data["number"] == 1 and run.data["begins_at"] is None:
                return True
            fresh = run.data["begins_at"] is not None and may_skip(
                self.project_state, dag, dag.within(dag.seen[run.id], records), run.data["number"]
            )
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
        """The plan as it was when this run began."""
        starts = self.run.records
        return self.edits.at(self.dag.reach(run.id for run in starts)) if starts else self.plan

    def step_of(self, record: Record) -> Step | None:
        """Look up the step of an attempt or start record in the procedure of its run."""
        procedure = self.procedure
        if record.data["run"] != self.run.number:
            run = next((run for run in self.runs if run.data["number"] == record.data["run"]), None)
            if run:
                procedure = self.project_state.procedures.get(run.data["procedure"], procedure)
        return procedure.steps.get(record.data["step"])

    def _index(self, record: Record) -> None:
        kind, data = record.kind, record.data
        if "files" in data or "photos" in data or kind == RecordKind.VOID:
            self._index_photos(record)
        if kind == RecordKind.ATTEMPT:
            self._index_attempt(record)
        elif kind == RecordKind.START and (step := self.step_of(record)):
            self.hazard_log.cause(step.makes, self.dag.bit[record.id])
            if self._in_this_run(record, passed=False):
                self._regroup(record, starts=(record,))
        elif kind in (RecordKind.NOTE, RecordKind.PUNCH) and "punch" in data:
            self.punch.add(record)
        elif kind == RecordKind.NOTE and isinstance(data.get("scan"), dict):
            self._index_scan(record)
        elif sheet := sheet_in(record):
            self._index_sheet(record, sheet)
        elif kind == RecordKind.VOID:
            self._index_void(record)
        elif kind == RecordKind.DEVIATION and self._endorsed(record):
            self.set_aside.update(map(str, data.get("sets_aside") or ()))
        elif kind == RecordKind.NO_ITEMS and data["run"] == self.run.number and self._endorsed(record):
            self.no_items[data["each"]] = record
        out_of_order = kind == RecordKind.DEVIATION and self.rules > FIRST_RULES
        out_of_order = out_of_order and self.procedure.with_role(MAKE_SAFE) is not None
        if out_of_order and (done := self.procedure.steps.get(str(data.get("step")))):
            self.hazard_log.cause(done.makes, self.dag.bit[record.id])

    def _index_scan(self, note: Record) -> None:
        if note.data.get("run") == self.run.number:
            step = str(note.data.get("step"))
            self.scans.setdefault((step, str(note.data["scan"].get("cable"))), []).append(note)
            self.changes[step] = self.changes.get(step, 0) + 1

    def _index_photos(self, record: Record) -> None:
        photos = photos_in(record.data)
        marks = [file["sha256"] for file in record.files] + [m for one in photos for m in one.identities]
        for mark in set(marks):
            self.by_photo.setdefault(mark, []).append(record)
        if photos and record.kind == RecordKind.NOTE:
            self.photo_notes.setdefault(str(record.data.get("step")), []).append(record)
        for step in self._photo_steps:  # any use of a photo, or a void of one, bears on them all
            self.changes[step] = self.changes.get(step, 0) + 1

    def _index_sheet(self, note: Record, sheet: TransitSheet) -> None:
        self.sheets.append((note, sheet))
        # Its hazards stand in for the records that caused them, unless those were here when it was read.
        known = (one.bit for key, one in self.attempts.items() if key.startswith(sheet.dispatch))
        if not sum(known) & self.dag.seen[note.id]:
            self.hazard_log.cause({ENERGISED, PRESSURISED}.intersection(sheet.hazards), self.dag.bit[note.id])

    def _index_attempt(self, record: Record) -> None:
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
        attempt.began = dag.records.get(start) if start else None
        self.attempts[record.id] = attempt
        self.every_run.setdefault((attempt.step, attempt.item), []).append(attempt)
        for file in record.files if not attempt.reused else ():
            users = self.users.setdefault(mark_of(file), [])
            for user in users:
                self.changes[user.step] = self.changes.get(user.step, 0) + 1
            users.append(attempt)
        if step is None:
            return
        self.hazard_log.note_attempt(step, attempt)
        if step.rules:
            self._rejudge(step, attempt)
        if attempt.passed and counts:
            self.hazard_log.note_pass(step, attempt)
        if self._in_this_run(record, passed=attempt.passed):
            self._regroup(record, attempts=(attempt,))
        elif step.work and not attempt.only_adds_evidence and self._missed_by_the_run(record):
            self._regroup(record, earlier_work=attempt.bit if self.rules > FIRST_RULES else 0)

    def _rejudge(self, step: Step, attempt: Attempt) -> None:
        """Judge a pass again from its readings, mark a final fail, and index the measurement."""
        kind = step.rules_for(attempt.item)
        assert kind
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
        if kind.measured and attempt.readings and not attempt.reused:
            # Malformed readings cannot pass, so they need no check for reuse.
            with suppress(*UNUSABLE):
                measurement = kind.measurement(attempt.readings, attempt.record.files, attempt.item)
                measurement.check()
                for tag in measurement.tags:
                    self.by_tag.setdefault(tag, []).append(attempt)
                self.by_item.setdefault(attempt.item, []).append(attempt)
                attempt.measurement = measurement

    def recalled(self, attempt: Attempt, named_again: Collection[str] = ()) -> bool:
        """Whether its instrument was recalled since. A void clears that, unless it is `named_again`."""
        register = self.project_state.register
        used = (one["id"] for one in attempt.instruments) if register.recalls else ()
        return any(
            register.recall_of(one, self.dag, attempt.seen)
            for one in used
            if not attempt.void or one in named_again
        )

    def replaced_since(self, item: str | None, seen: int) -> str:
        """Say whether the plan has replaced this node (any node, if `item` is None) since `seen`."""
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
        source = record.data["source"]
        if source == Source.WAIVER:
            return not step.safety and not step.is_signature and self._endorsed(record)
        if step.is_signature:
            return self._endorsed(record)
        kind = step.rules_for(record.data["item"])
        if step.rules is None or kind is None or source == Source.REPORT:
            return False
        if kind.measured and not is_measured(source, record.data.get("readings")):
            return False
        return self.project_state.trust_store.trusts(record, self.dag)

    def _in_this_run(self, record: Record, *, passed: bool) -> bool:
        if record.data["run"] == self.run.number:
            return bool(self.run.records)
        # A fail or start that the new run had not seen carries over into it.
        return not passed and self._missed_by_the_run(record)

    def _missed_by_the_run(self, record: Record) -> bool:
        runs, saw = self.run.records, self.dag.saw
        if self.rules > FIRST_RULES:  # a dock that joins the run later sets nothing aside
            runs = tuple(run for run in runs if not any(saw(run, other) for other in runs))
        return not any(saw(run, record) for run in runs)

    def _index_void(self, void: Record) -> None:
        trust_store, target = self.project_state.trust_store, self.attempts.get(void.data["attempt"])
        if target is None or not self.dag.saw(void, target.record):
            return
        step = self.step_of(target.record)
        if void.data.get("target", [target.step, target.data["verdict"]]) != [
            target.step,
            target.data["verdict"],
        ]:
            return  # a supervisor who lacked the attempt approved it as another
        if target.passed:
            # Like a fail, it counts even from a revoked laptop.
            allowed = self.rules > FIRST_RULES or trust_store.trusts(void, self.dag)
        else:
            allowed = step is not None and (target.final or not step.safety) and self._endorsed(void)
        if allowed:
            self._voids.setdefault(target.id, []).append(void)
            target.void = self.dag.ordered(self._voids[target.id])[0]
            if target in self.attempts_at(target.step, target.item).attempts:
                self._regroup(target.record)

    def attempts_at(self, step: str, item: str | None) -> AttemptSet:
        return self.attempt_sets.get(step, {}).get(item, EMPTY)

    def attempts_for(self, role: str) -> AttemptSet:
        step = self.procedure.with_role(role)
        return self.attempts_at(step.id, None) if step else EMPTY

    def _regroup(
        self,
        of: Record,
        attempts: tuple[Attempt, ...] = (),
        starts: tuple[Record, ...] = (),
        earlier_work: int = 0,
    ) -> None:
        step, item = self.procedure.steps.get(of.data["step"]), of.data["item"]
        if step is None:
            return
        old = self.attempts_at(step.id, item)
        self.attempt_sets.setdefault(step.id, {})[item] = grouped(
            step,
            old.attempts + attempts,
            old.starts + starts,
            old.earlier_work | earlier_work,
            self._voids,
            self.dag,
            current_rules=self.rules > FIRST_RULES,
        )
        self.changes[step.id] = self.changes.get(step.id, 0) + 1
        for other in self.attempt_sets if step.rules and step.rules.against else ():
            if step.id in self.procedure.before[other] and self.procedure.steps[other].kind == step.kind:
                self.changes[other] += 1

    def unanswered(self, step: str, item: str | None) -> list[Attempt]:
        """The fails and inconclusive results, of any run, that no pass which still counts has seen."""
        attempts = self.every_run.get((step, item), ())
        return trouble_unseen_by((a for a in attempts if a.passed and a.counts and not a.void), attempts)

    @property
    def found_unsafe(self) -> bool:
        """Whether making the rack safe did not pass. Neither a new run nor a voided retest settles that."""
        step = self.procedure.with_role(MAKE_SAFE)
        if step and self.rules > FIRST_RULES:
            return bool(self.unanswered(step.id, None))
        return any(not attempt.passed for attempt in self.attempts_for(MAKE_SAFE).current)

    @property
    def hazards(self) -> frozenset[str]:
        return self.hazard_log.in_force(self.procedure, self.unanswered)


def _attempts_for(
    procedure: Procedure, attempt_sets: dict[str, dict[str | None, AttemptSet]], role: str
) -> tuple[Attempt, ...]:
    step = procedure.with_role(role)
    return attempt_sets.get(step.id, {}).get(None, EMPTY).attempts if step else ()
