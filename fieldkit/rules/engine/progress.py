"""Computes a rack's progress from its history, the project-wide records and other racks."""

from collections.abc import Iterable, Sequence
from dataclasses import fields

from fieldkit.common.text import counted, some
from fieldkit.rules.engine import transit
from fieldkit.rules.engine.attempt_set import AttemptSet, trouble_unseen_by
from fieldkit.rules.engine.hazards import PROVE_DEAD
from fieldkit.rules.engine.history import MAKE_SAFE, PROGRAMME, History
from fieldkit.rules.engine.judging import FIRST_RULES, judge_stored
from fieldkit.rules.engine.other_racks import OtherRacks, gist_of, is_fail
from fieldkit.rules.engine.staleness import StalenessCheck, conflicts_in, recalled_parts
from fieldkit.rules.engine.states import TROUBLE, ItemState, State, StepProgress
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.limits import Limits
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.model.ports import handling
from fieldkit.rules.model.step import ENERGISED, PRESSURISED, Step
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.record import Record

DISPUTED = "Two laptops began this run under different procedures."
_FROM_A_TYPE = ("cooling", *(limit.name for limit in fields(Limits)))


class RackProgress:
    """The state of each of a rack's steps, and what blocks them."""

    def __init__(
        self, history: History, previous: "RackProgress | None" = None, other_racks: OtherRacks | None = None
    ) -> None:
        """`previous` is a cache: steps unchanged since then are copied from it."""
        self.other_racks = other_racks or OtherRacks()
        self.awaited = self.other_racks.awaited(history)
        self.history, self.rack = history, history.rack
        self.plan, self.procedure, self.run = history.plan, history.procedure, history.run
        self.hazards = history.hazards
        self.dispatched = self._dispatched()
        self.steps: dict[str, StepProgress] = {}
        self._changes = dict(history.changes)
        self._unreadable = len(history.unreadable)
        self._plan_problems = self._find_plan_problems()
        self._unmet: list[StepProgress] = []
        make_safe = self.procedure.with_role(MAKE_SAFE)
        self._unsafe = history.found_unsafe

        dangers = self.hazards, self._unsafe
        outside = self.other_racks, len(self.awaited)
        cache_key = (
            history.edits,
            dangers,
            self.dispatched,
            self._unreadable,
            len(history.no_items),
            transit.blockers(history),
            history.punch.version,
            outside,
        )
        self._cache_key: tuple[object, ...] = cache_key
        previous = previous if previous and previous._cache_key == cache_key else None
        touched = {s for s, n in self._changes.items() if previous and n != previous._changes.get(s)}
        gates_changed: set[str] = set()
        for step in self.procedure.steps.values():
            if step.role == MAKE_SAFE:
                continue
            old = previous.steps[step.id] if previous else None
            if old and not self._affected(old, touched, gates_changed):
                progress = old
            else:
                progress = self._step(step)
                if old is None or step.each or (old.done, old.frozen) != (progress.done, progress.frozen):
                    gates_changed.add(step.id)
            self.steps[step.id] = progress
            if not progress.done and not progress.frozen:
                self._unmet.append(progress)
        if make_safe:
            self.steps[make_safe.id] = self._make_safe(make_safe)

    def _affected(self, old: StepProgress, touched: set[str], gates_changed: set[str]) -> bool:
        procedure = self.procedure
        if old.id in touched or not touched.isdisjoint(
            (*procedure.rests[old.id], *procedure.reopeners[old.id], *procedure.gates[old.id])
        ):
            touched.add(old.id)
            return True
        if old.done or gates_changed.isdisjoint(procedure.before[old.id]):
            return False
        return not (old.state is State.BLOCKED and self._all_blocked(old.step))

    def _all_blocked(self, step: Step) -> bool:
        """Whether an earlier step blocks every item of this one."""
        return any(not step.shares_items_with(other.step) for other in self._blocking_steps(step, None))

    @property
    def name(self) -> str:
        return self.plan.name

    def __getitem__(self, step_id: str) -> StepProgress:
        return self.steps[self.procedure.step(step_id).id]

    @property
    def next(self) -> StepProgress | None:
        """The next step to work on. A running step comes last, since other work can go on meanwhile."""
        make_safe = self.procedure.with_role(MAKE_SAFE)
        if make_safe and not self.steps[make_safe.id].done:
            return self.steps[make_safe.id]
        open_steps = [step for step in self._unmet if not any(self._blocking_steps(step.step, None))]
        idle = (step for step in open_steps if step.state is not State.RUNNING)
        return next(idle, next(iter(open_steps), None))

    @property
    def troubled(self) -> list[StepProgress]:
        return [step for step in self.steps.values() if step.state in TROUBLE and not step.frozen]

    def signature(self, stage: str) -> Attempt | None:
        """The supervisor's signature for this stage, if it is still valid."""
        step = self.procedure.with_role(stage)
        cell = self.steps[step.id].cells.get(None) if step else None
        return cell.sound[-1] if cell and cell.state is State.PASSED else None

    def staleness(self, step_id: str) -> StalenessCheck:
        return StalenessCheck(self.history, self.steps, self.procedure.steps[step_id], self.other_racks)

    def waits_for(self, step_id: str, item: str | None = None) -> list[str]:
        """The IDs of the unpassed steps that block this step, or this item of it."""
        return [other.id for other in self._blocking_steps(self.procedure.steps[step_id], item)]

    def obstacles(
        self, step_id: str, item: str | None = None, *, waiving: bool = False, under_way: bool = False
    ) -> list[str]:
        """List the reasons why a pass cannot be recorded now.

        For a per-item step, `item=None` asks about every item. Waiting records do not block a test that is
        `under_way`, since they can still reopen it when their parents arrive.
        """
        progress = self[step_id]
        step = progress.step
        if progress.frozen and (due := self.to_relabel(step)) and (item is None or item in due):
            return conflicts_in(self.history, step, item)
        if progress.frozen:
            return ["The rack has left the source. Note a deviation, or have a supervisor begin a new run."]
        if step.role == MAKE_SAFE:
            needed = self.hazards or not progress.done
            return [] if needed else ["The rack is neither energised nor pressurised."]
        if progress.state is State.NOT_APPLICABLE:
            return [f"It does not apply to {self.name}."]
        reasons = []
        if waits := self.waits_for(step.id, item):
            names = (f"{other} ({self.steps[other].state})" for other in waits)
            reasons.append(f"It waits for {some(names, 3)}.")
        if step.each and not progress.cells:
            reasons.append(f"The plan has no {step.each}s. Add them, or have a supervisor declare none.")
        reasons += (*self._blockers(step, waiving, under_way), *conflicts_in(self.history, step, item))
        reasons += recalled_parts(self.history, step, item)
        if waiving and self.dispatched and step.rules and step.rules.of_destination:
            check = judge_stored(step, self.plan, {"item": None})
            if check.verdict is Verdict.FAIL:
                reasons.append(f"{check.reasons[0]} This cannot be waived. Correct the position or the plan.")
        if not waiving:
            reasons += self.undecided(step, item)
            # Where both ends have failed, either may settle its own. Its pass is stale until the other does.
            failed_here = self.history.attempts_at(step.id, item).unanswered
            if item and not (step.rules and step.rules.measured) and not failed_here:
                known = [fail.id for fail in self.other_racks.fails(step.id, item)]
                reasons += self.staleness(step.id).failed_elsewhere(item, known)
        return reasons

    def to_relabel(self, step: Step) -> list[str]:
        """The cables that were replaced, re-patched or added, and can still be labelled after dispatch."""
        if not step.labels_cables:
            return []
        history = self.history
        left = [one.seen for one in history.attempts_for("dispatch").attempts if one.passed]
        then = (history.edits.at(left[0]) if left else history.first_plan).cables
        return [
            item
            for item, cell in self.steps[step.id].cells.items()
            if item
            and cell.state is not State.PASSED
            and (
                cell.attempts or history.replacements.of(item) or then.get(item) != self.plan.cables.get(item)
            )
        ]

    def undecided(self, step: Step, item: str | None) -> list[str]:
        """Say what a supervisor must decide, if the step has a final fail."""
        if not self.history.attempts_at(step.id, item).undecided:
            return []
        choice = "void the fail" if step.safety else "waive the step, or void the fail if it was a mistake"
        return [f"No retest can change this fail. A supervisor decides: {choice}."]

    def applies(self, step_id: str) -> bool:
        progress = self[step_id]
        return progress.state is not State.NOT_APPLICABLE or progress.step.role == MAKE_SAFE

    def lacks(self, step_id: str) -> list[str]:
        """The plan values that this step needs and the plan does not give."""
        needed = self.procedure.steps[step_id].figures_needed
        return [name for name in needed if name not in self.plan.figures]

    def _blockers(self, step: Step, waiving: bool = False, under_way: bool = False) -> list[str]:
        reasons = list(self._plan_problems)
        current_rules = self.history.rules > FIRST_RULES
        waiting = {one.data["step"] for one in self.awaited if current_rules and is_fail(one)}
        rests = self.procedure.rests[step.id] if waiting else ()
        failed = any(self.procedure.steps[other].safety for other in rests if other in waiting)
        if self.awaited and (step.safety or step.is_signature or failed) and not under_way:
            reasons.append(awaiting(self.awaited))
        if step.is_signature:
            reasons += self.history.punch.blockers()
            reasons += transit.blockers(self.history)
        if step.places_rack:
            reasons += self._slot_taken()
        unsafe_while = self._unsafe_while(step)
        if unsafe := sorted(self.hazards & unsafe_while):
            reasons.append(f"The rack is {' and '.join(unsafe)}. Do {MAKE_SAFE} first.")
        elif self._unsafe and (unsafe_while or step.is_signature or (current_rules and step.makes)):
            reasons.append(f"The rack was found not to be safe. Do {MAKE_SAFE} again.")
        if not self._plan_problems and not waiving and (lacking := self.lacks(step.id)):
            names = ", ".join(f"{FIGURES[name].title.lower()} ({name})" for name in lacking)
            reasons.append(f"The plan does not give the {names}. Add that to the rack's plan.")
        if step.rules is None or (self._unreadable and (step.safety or step.is_signature)):
            reasons.append("This rack has records from a newer release of fieldkit. Upgrade this laptop.")
        return reasons

    def _unsafe_while(self, step: Step) -> set[str]:
        """The hazards that block a step. Unplugging and draining at the source need a dead rack."""
        opens = bool(PRESSURISED in step.ends or handling(step)) and step.id in self.procedure.source
        dead = opens and PROVE_DEAD in self.procedure.before[step.id] and self.history.rules > FIRST_RULES
        return {*step.unsafe_while, *([ENERGISED] if dead else [])}

    def _slot_taken(self) -> list[str]:
        """Check that the new position is free. A rack keeps its planned one unless another is there."""
        place = self.plan.text("new_position")
        return [
            f"{place} is {'taken by' if other['placed'] else 'planned for'} {other['rack']}. "
            "Put this rack elsewhere, or correct the plan of one of them."
            for other in self.other_racks.at_same_position(self.history)
            if other["placed"] or place != self.history.first_plan.text("new_position")
        ][:1]

    def _find_plan_problems(self) -> list[str]:
        if self.run.disputed:
            return [f"{DISPUTED} A supervisor must begin a new one."]
        if self.rack == PROGRAMME or all(name in self.plan.figures for name in _FROM_A_TYPE):
            return []
        if named := self.plan.text("type"):
            return [f"The project has no rack type called {named}. Give the rack a known type."]
        return ["The rack has no type. Give it one in its plan."]

    def _blocking_steps(self, step: Step, item: str | None) -> Iterable[StepProgress]:
        before = self.procedure.before[step.id]
        for other in self._unmet:
            if other.id not in before or _clear_for(other, step, item):
                continue
            # A destination check reopened after dispatch blocks only power-on and what follows it.
            reopened = self.dispatched and other.id in self.procedure.source
            if not reopened or self._after_power(step, other.id):
                yield other

    def _after_power(self, step: Step, gate: str) -> bool:
        gates = self.procedure.gates
        return step.is_signature or any(
            gate in gates[one] for one in (step.id, *self.procedure.before[step.id])
        )

    def _dispatched(self) -> bool:
        if self.procedure.with_role("dispatch") is None:
            return False
        left = self.history.attempts_for("dispatch").current
        arrived = self.history.attempts_for("receive").attempts
        return bool(
            self.run.begins_at
            or (left and all(attempt.passed for attempt in left))
            or any(attempt.passed and attempt.counts and not attempt.void for attempt in arrived)
        )

    def _conditions_match(self, step: Step) -> bool:
        """Whether the step's `only` conditions match this rack. If the plan is unclear, they do."""
        figures = self.plan.figures
        return bool(self._plan_problems) or all(
            name in self.plan.conflicts
            or (name in figures if wanted == "*" else figures.get(name, wanted) == wanted)
            for name, wanted in step.only.items()
        )

    def _items(self, step: Step) -> list[str | None]:
        plan = self.plan
        if not self._conditions_match(step):
            return []
        if not step.each:
            return [None]
        if step.each == "node":
            return list(plan.nodes)
        return list(plan.trunks if step.each == "trunk" else plan.cables)

    def _step(self, step: Step) -> StepProgress:
        frozen = self.dispatched and step.id in self.procedure.source
        progress = self._step_as(step, frozen)
        return self._step_as(step, False) if frozen and self._reopens(progress) else progress

    def _reopens(self, frozen: StepProgress) -> bool:
        """Whether a destination check must be repeated although the rack has left."""
        step, history = frozen.step, self.history
        if frozen.done or not (step.rules and step.rules.of_destination) or history.rules == FIRST_RULES:
            return False
        if frozen.attempts or conflicts_in(history, step, None):
            return True
        # The run began at the dock, and the check was never made.
        begun = history.first_plan
        changed = any(begun.text(name) not in ("", self.plan.text(name)) for name in step.figures_used)
        return changed or judge_stored(step, self.plan, {"item": None}).verdict is Verdict.FAIL

    def _step_as(self, step: Step, frozen: bool) -> StepProgress:
        history = self.history
        attempt_sets = history.attempt_sets.get(step.id, {})
        items = dict.fromkeys(self._items(step))
        invalidators = 0
        for item, attempt_set in attempt_sets.items():
            invalidators |= attempt_set.invalidators
            if attempt_set.unanswered:  # keep a failed item even if the plan has dropped it
                items[item] = None
        optional = set()
        for name, extra in step.extra_items.items() if items or step.each in history.no_items else ():
            if extra.required(self.plan):
                items[name] = None
            elif name in attempt_sets and name not in items:
                items[name] = None
                optional.add(name)
        idle = State.NOT_RECORDED if frozen else State.BLOCKED
        if not items:
            absent = not self._conditions_match(step) or step.each in history.no_items
            return StepProgress(step, State.NOT_APPLICABLE if absent else idle, {}, frozen, invalidators)

        staleness = self.staleness(step.id) if attempt_sets else None
        closed = frozen or self._all_blocked(step) or bool(self._blockers(step))
        ahead = [] if closed else list(self._blocking_steps(step, None))
        cells = {}
        for item in items:
            attempt_set = history.attempts_at(step.id, item)
            cell = _item_state(item, attempt_set, staleness) if staleness else None
            if cell is None:
                clear = not closed and all(_clear_for(other, step, item) for other in ahead)
                ready = clear and not conflicts_in(history, step, item)
                cell = ItemState(item, State.READY if ready else idle, attempt_set)
            if item not in optional or cell.state is State.PASSED:
                cells[item] = cell
        found = {cell.state for cell in cells.values()} or {State.NOT_APPLICABLE}
        return StepProgress(
            step, next(state for state in State if state in found), cells, frozen, invalidators
        )

    def _make_safe(self, step: Step) -> StepProgress:
        attempt_set = self.history.attempts_at(step.id, None)
        cell = _item_state(None, attempt_set, self.staleness(step.id))
        if cell is None or (cell.state is State.PASSED and (self.hazards or self._unsafe)):
            needed = self._unsafe or self._needed_for_rework()
            cell = ItemState(None, State.READY if needed else State.NOT_APPLICABLE, attempt_set)
        return StepProgress(step, cell.state, {None: cell}, False, attempt_set.invalidators)

    def _needed_for_rework(self) -> bool:
        for progress in self._unmet if self.hazards else ():
            step = progress.step
            unsafe = self._unsafe_while(step)
            if progress.state is State.FAILED and step.rework:
                # Only until the repair is done; then the retest comes next.
                repair = self.steps[step.rework]
                fails = sum(a.bit for cell in progress.cells.values() for a in cell.attempt_set.unanswered)
                if any(fails & ~done.seen for cell in repair.cells.values() for done in cell.sound):
                    unsafe.update(repair.step.unsafe_while)
            if unsafe & self.hazards and progress.state is not State.RUNNING and not self.waits_for(step.id):
                return True
        return False


def awaiting(records: Sequence[Record]) -> str:
    """Explain that records are waiting for their parents, and what to do."""
    people = some(dict.fromkeys(one.person[:40] for one in records), 2)
    fails = [f"Treat the rack as failed: there is a {gist_of(one)}. " for one in records if is_fail(one)]
    return (
        f"{counted(len(records), 'record')} by {people} cannot count until earlier ones arrive. "
        f"{''.join(fails[:1])}Sync with that laptop. If they never come, a supervisor can go on "
        "without them: Waiting records in the menu, or `fieldkit waiting`."
    )


def _clear_for(earlier: StepProgress, step: Step, item: str | None) -> bool:
    """Whether an unfinished per-item step has passed this item, and so does not block it."""
    if item is None or not earlier.cells or not step.shares_items_with(earlier.step):
        return False
    cell = earlier.cells.get(item)
    return cell is None or cell.state is State.PASSED


def _item_state(item: str | None, attempt_set: AttemptSet, staleness: StalenessCheck) -> ItemState | None:
    """Derive an item's state from its attempts. None if it has no current attempt."""
    if attempt_set.undecided:
        why = tuple(reason for attempt in attempt_set.undecided for reason in attempt.reasons)
        return ItemState(item, State.FAILED, attempt_set, why)
    against = [attempt for attempt in attempt_set.current if not attempt.passed]
    if attempt_set.running and all(attempt.bit & attempt_set.running_seen for attempt in against):
        return ItemState(item, State.RUNNING, attempt_set)
    if against:
        why = tuple(reason for attempt in against for reason in attempt.reasons)
        if len(against) < len(attempt_set.current):
            why = ("A pass and a fail had not seen each other. Retest.", *why)
            return ItemState(item, State.CONFLICT, attempt_set, why)
        failed = any(attempt.verdict is Verdict.FAIL for attempt in against)
        return ItemState(item, State.FAILED if failed else State.INCONCLUSIVE, attempt_set, why)
    if not attempt_set.current:
        return None
    sound, reasons = [], []
    for attempt in attempt_set.current:
        if objections := staleness.against(attempt):
            reasons = objections
        else:
            sound.append(attempt)
    # A stale retest must not clear the way for another laptop's pass that never saw the trouble.
    if sound and not (reasons and staleness.current_rules and trouble_unseen_by(sound, attempt_set.attempts)):
        return ItemState(item, State.PASSED, attempt_set, (), tuple(sound))
    return ItemState(item, State.STALE, attempt_set, tuple(reasons))
