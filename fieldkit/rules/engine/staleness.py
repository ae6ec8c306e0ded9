"""Decides whether a pass has gone stale, and why."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from itertools import chain, islice

from fieldkit.rules.engine import transit
from fieldkit.rules.engine.cable_scans import misplaced_since
from fieldkit.rules.engine.cable_scans import unmet as unmet_scans
from fieldkit.rules.engine.calibration import called, lot_id
from fieldkit.rules.engine.extras import from_extras
from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.judging import FIRST_RULES, UNUSABLE, judge_stored, too_coarse
from fieldkit.rules.engine.other_racks import OtherRacks, is_fail
from fieldkit.rules.engine.photos import PhotoCheck
from fieldkit.rules.engine.plan_edits import CABLE
from fieldkit.rules.engine.reuse import Use, used_elsewhere, used_here
from fieldkit.rules.engine.states import State, StepProgress
from fieldkit.rules.engine.voids import voided_evidence
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.measurement import Measurement
from fieldkit.rules.model.plan_fields import FIGURES, Guard
from fieldkit.rules.model.ports import handling, new_ports
from fieldkit.rules.model.step import CABLES, Step
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import mark_of

Steps = Mapping[str, StepProgress]

_BENDS = "bend-radius"  # one answer for all the trunks
_PAST_MIDNIGHT = timedelta(minutes=1)  # allows for midnight between the due-date check and the record


class StalenessCheck:
    """Checks one step's passes against what they depend on. Methods return reasons; none means valid."""

    def __init__(self, history: History, steps: Steps, step: Step, other_racks: OtherRacks) -> None:
        self._history, self._steps, self._step, self._other_racks = history, steps, step, other_racks
        self.current_rules = history.rules > FIRST_RULES
        self._handling = handling(step)
        procedure = history.procedure
        itemwise = procedure.itemwise[step.id]
        self._by_item = [steps[other] for other in procedure.rests[step.id] if other in itemwise]
        whole = [steps[other] for other in procedure.rests[step.id] if other not in itemwise]
        gates = [steps[other] for other in procedure.gates[step.id] if self.current_rules]
        self._unmet = [other.id for other in (*whole, *gates) if not other.done and not other.frozen]
        self._invalidators = {other.id: other.invalidators for other in whole if other.invalidators}
        for other in procedure.reopeners[step.id]:
            self._invalidators[other] = history.attempts_at(other, None).invalidators
        self._all_invalidators = 0
        for invalidators in self._invalidators.values():
            self._all_invalidators |= invalidators

    def against(self, attempt: Attempt) -> list[str]:
        """List the reasons why this pass is stale."""
        reasons = self.missed_changes(attempt.item, attempt.seen)
        if self._history.project_state.register.recalls:
            for one in self._left_in_rack(attempt):
                reasons += self.recalled([used["id"] for used in one.instruments], one.lots, one.seen)
            reasons += recalled_parts(self._history, self._step, attempt.item)
        for file in attempt.record.files:
            if len(self._history.users.get(mark_of(file), ())) > 1:
                reasons += self.spent(attempt.item, mark_of(file), file["name"], attempt)
        if self._handling and attempt.source != Source.WAIVER:
            reasons += unmet_scans(self._history, self._step, self._handling, attempt.item, attempt)
        elif self._handling and self.current_rules:
            reasons += misplaced_since(self._history, self._step, self._handling, attempt)
        if self.current_rules and not reasons and attempt.source != Source.WAIVER:
            reasons += (*self._instruments(attempt), *self.answered_since(attempt.readings))
            reasons = reasons or list(self._rejudged(attempt))
            kind = self._step.rules_for(attempt.item)
            if kind and kind.against and not reasons:
                reasons += islice(kind.against(self._history, self._step, attempt), 1)
            when = (attempt.began or attempt.record).when
            reasons += from_extras("against", self._history, self._step, attempt.readings, attempt.seen, when)
            if attempt.measurement and not reasons:
                reasons += self.reused(attempt.item, attempt.measurement, attempt)
        if self._step.needs_photo and not reasons and attempt.source != Source.WAIVER:
            reasons += self.photo_check(attempt.item, attempt).against_pass(self._other_racks.attempts)
        if not reasons:
            reasons += (*self._from_other_racks(attempt), *self.voided(attempt))
        if self._step.is_signature and not reasons:
            reasons += (*self._history.punch.against(attempt.seen), *self._uncovered(attempt))
        if self._step.is_signature and self.current_rules and not reasons:
            reasons += transit.blockers(self._history)
            reasons += ["The rack was found not to be safe."] if self._history.found_unsafe else []
        return reasons

    def _left_in_rack(self, attempt: Attempt) -> Iterable[Attempt]:
        """The passes whose parts may be in the rack. If two laptops did the work, either came last."""
        if self.current_rules and self._step.work and self._step.is_form:
            return self._history.attempts_at(self._step.id, attempt.item).current or (attempt,)
        return (attempt,)

    def photo_check(self, item: str | None, attempt: Attempt | None = None) -> PhotoCheck:
        return PhotoCheck(self._history, self._step, item, self._rework(item), attempt)

    def reused(
        self,
        item: str | None,
        measurement: Measurement,
        attempt: Attempt | None = None,
        instruments: Collection[str] = (),
    ) -> list[str]:
        """Say why this rack's earlier use of these samples rules them out here."""
        instruments = [used["id"] for used in attempt.instruments] if attempt else instruments
        use = Use(self._history, self._step, item, measurement, attempt, instruments)
        taken_out = self._history.replacements.of_old_node(item, measurement, self._history.by_item, attempt)
        return list(islice(chain(taken_out, used_here(use, self._rework(item), self._other_racks)), 1))

    def failed_elsewhere(
        self, item: str | None, knew: Collection[str], *, waived: bool = False
    ) -> Iterator[str]:
        """Report fails at the cable's other end. A later measurement here clears one; a scan does not."""
        measured = waived or (self._step.rules and self._step.rules.measured)
        for fail in self._other_racks.fails(self._step.id, item):
            if "left" in fail.data and not self.current_rules:
                continue
            here = measured or "left" in fail.data  # whether it can be settled at this end
            if (measured or fail.data["unanswered"]) and not (here and fail.id in knew):
                advice = "Retest it." if here else "Settle it there."
                yield f"It failed at {fail.rack}, its other end. {fail.data['fail'].rstrip('.')}. {advice}"

    def voided(self, attempt: Attempt) -> list[str]:
        """Say if some of its results were voided or revoked elsewhere. Then no retest may keep any."""
        found = voided_evidence(self._history, self._other_racks, attempt) if self.current_rules else ()
        return list(islice(found, 1))

    def _from_other_racks(self, attempt: Attempt) -> Iterator[str]:
        history, other_racks = self._history, self._other_racks
        if other_racks.attempts:
            waived = attempt.source == Source.WAIVER
            yield from self.failed_elsewhere(attempt.item, attempt.elsewhere, waived=waived)
            if own := attempt.measurement:
                use = Use(history, self._step, attempt.item, own, attempt)
                yield from (why for _, why in islice(used_elsewhere(use, other_racks.sharing(own)), 1))
        for other in other_racks.at_same_position(history) if self._step.places_rack else ():
            if other["placed"]:
                place = history.plan.text("new_position")
                yield f"{other['rack']} is recorded at {place} too. Check both, and correct the plan."
        if self._step.is_signature and any(map(is_fail, other_racks.awaited(history))):
            yield "A fail has arrived, and waits for earlier records. Sync with the laptop that recorded it."
        elif self._step.is_signature and any(
            r.kind == RecordKind.PUNCH for r in other_racks.awaited(history)
        ):
            yield "A punch item of grade A has arrived, and waits for earlier records. Sync with its laptop."
        elif self._step.is_signature and any(
            r.kind == RecordKind.REPLACE for r in other_racks.awaited(history)
        ):
            yield "A part was replaced, and its record waits for earlier ones. Sync with its laptop."

    def _instruments(self, attempt: Attempt) -> Iterator[str]:
        """Check the attempt's instruments against the register, not against the attempt's own copy."""
        step, register = self._step, self._history.project_state.register
        if step.rules and (sort := step.rules.instrument):
            sorts = {*step.rules.instruments, *step.options.get("instruments", ())}
            if sorts.isdisjoint(used["id"].partition(":")[0] for used in attempt.instruments):
                yield f"It does not name the {called(sort)} that measured it."
        for used in attempt.instruments:
            if (one := register.instruments.get(used["id"])) is None:
                yield f"The instrument {used['id']} is not in the register. Add it."
                continue
            if not register.in_date(one.id, (attempt.record.when - _PAST_MIDNIGHT).date()):
                yield f"The {called(one.sort)} {one.serial} was overdue for calibration."
            accuracy = one.accuracy
            if one.calibrated > attempt.record.when.date():  # recalibrated since, so use the stored one
                with suppress(*UNUSABLE):
                    accuracy = Decimal(used["accuracy"])
            if why := too_coarse(step, self._history.plan, one.sort, one.serial, accuracy):
                yield why

    def answered_since(self, readings: Mapping[str, object]) -> Iterator[str]:
        """Report an earlier answer that the result was judged by, such as the medium, if it has changed."""
        for name in self._step.rules.answers_used if self._step.rules else ():
            for other in self._history.procedure.rests[self._step.id]:
                current = self._history.attempts_at(other, None).current
                given = {one.readings[name] for one in current if isinstance(one.readings.get(name), str)}
                # If two crews differ, nitrogen applies. It sorts before water.
                if given and str(readings.get(name)) != min(given):
                    was, title = readings.get(name), self._title(other)
                    yield f'It was judged for {was}, and "{title}" says {min(given)}.'

    def _rejudged(self, attempt: Attempt) -> Iterator[str]:
        """Judge again if its cable or a guarded value has changed: a step may use values it does not list."""
        history = self._history
        if not (history.edits.mask & ~attempt.seen and self._step.rules and self._step.rules.measured):
            return
        now, then = history.plan, history.edits.at(attempt.seen)
        changed = (name for name in FIGURES if now.text(name) != then.text(name))
        recabled = now.cables.get(attempt.item or "") != then.cables.get(attempt.item or "")
        if (
            recabled
            or attempt.item in self._step.extra_items
            or any(FIGURES[name].guard is not Guard.OPEN for name in changed)
        ):
            if attempt.judged_under is None or attempt.judged_under[0] is not now:
                attempt.judged_under = now, judge_stored(self._step, now, attempt.data)
            if not (judgement := attempt.judged_under[1]).passed:
                yield f"It does not pass under the plan as it is now. {judgement.reasons[0]}"

    def missed_changes(self, item: str | None, seen: int) -> list[str]:
        """List the changes to steps and plan that a result which has seen only `seen` missed."""
        unmet, changed = self._unmet, []
        if self._all_invalidators & ~seen:
            changed = [other for other, invalidators in self._invalidators.items() if invalidators & ~seen]
        for other in self._by_item:
            cell = other.cells.get(item)
            if cell and cell.state is not State.PASSED and not other.frozen:
                unmet = [*unmet, other.id]
            elif self._history.attempts_at(other.id, item).invalidators & ~seen:
                changed.append(other.id)
        missed = self._history.replacements.missed(self._step.id, item, seen)
        reasons = [f"The {one.title} has been replaced since." for one in missed[-1:]]
        if unmet:
            reasons.append(f'It depends on "{self._title(unmet[0])}", which is no longer passed.')
        elif changed:
            reasons.append(f'It was done before the latest work or problem at "{self._title(changed[-1])}".')
        if self._history.edits.mask & ~seen or self._history.plan.conflicts:
            reasons += self._replanned(item, seen)
        return reasons

    def _title(self, step: str) -> str:
        return self._history.procedure.steps[step].title

    def _replanned(self, item: str | None, seen: int) -> Iterator[str]:
        step, now, then = self._step, self._history.plan, self._history.edits.at(seen)
        yield from conflicts_in(self._history, step, item)
        for name in step.figures_used:
            if name == CABLES:
                if then.cables != now.cables:
                    yield "The cable list has changed since."
            elif then.text(name) != now.text(name):
                old, new = then.text(name) or "nothing", now.text(name) or "nothing"
                yield f"{FIGURES[name].title} has changed from {old} to {new}."
        if self.current_rules and step.id == _BENDS and now.trunks.keys() - then.trunks.keys():
            yield "A trunk has been added since."
        if self.current_rules and (does := self._handling) and does.connects and not step.each:
            for one in does.cables(now):
                was = then.cables.get(one.id, one)
                if one.new_ends != was.new_ends and new_ports(now, one) != new_ports(then, was):
                    yield f"{one.name} has been re-patched since."
        if step.is_signature and self.current_rules:
            for key, device in then.devices.items():
                serial = now.devices[key].serial if key in now.devices else ""
                if fold(device.serial) not in ("", fold(serial)):
                    new = serial or "nothing"
                    yield f"The serial of {device.name} has changed from {device.serial} to {new}."
        elif item and item in now.cables and item in then.cables:
            cable, before = now.cables[item], then.cables[item]
            if any(getattr(cable, name) != getattr(before, name) for name in step.cable_fields_used):
                yield "This cable's plan has changed since."
        elif item or (self.current_rules and step.rules and step.rules.measurement.names_hardware):
            yield from filter(None, [self._history.replaced_since(item, seen)])

    def recalled(self, instruments: Iterable[str], lots: Iterable[str], seen: int) -> Iterator[str]:
        register, dag = self._history.project_state.register, self._history.dag
        for what in (*instruments, *map(lot_id, lots)):
            if recall := register.recall_of(what, dag, seen, exact=not self.current_rules):
                sort, _, name = recall.data["what"].partition(":")
                yield f"The {called(sort)} {name.upper()} is recalled: {recall.data['reason']}."

    def _rework(self, item: str | None) -> int:
        rework = self._all_invalidators | self._history.replacements.mask(self._step.id, item)
        for other in self._by_item:
            rework |= self._history.attempts_at(other.id, item).invalidators
        return rework

    def spent(self, item: str | None, mark: str, name: str, attempt: Attempt | None = None) -> list[str]:
        """Say why a file cannot be used again, for example after rework."""
        history, source = self._history, self._history.procedure.source
        users = history.users.get(mark, ())
        rework, doubts = self._rework(item), 0
        for own in history.attempts_at(self._step.id, item).attempts:
            if not (own.passed or own.void or own.reused or own in users):
                rework |= own.bit if own.verdict is Verdict.FAIL else 0
                doubts |= own.bit
        for user in users:
            if attempt and (user is attempt or history.dag.saw(user.record, attempt.record)):
                continue
            if user.run != history.run.number:
                when = "in an earlier run"
            elif user.step in source and self._step.id not in source:
                when = "before the move"
            elif rework & ~(user.seen | user.bit) and not self._step.is_signature:
                when = "before the latest rework"
            elif user.passed and (user.step, user.item) == (self._step.id, item) and doubts & ~user.seen:
                when = "before a test that was inconclusive"
            else:
                continue
            kind = self._step.rules.measurement if self._step.rules else Measurement
            return [f"{name} already served as evidence {when}. {kind.advice}"]
        return []

    def _uncovered(self, signature: Attempt) -> Iterator[str]:
        history, covers = self._history, set(signature.covers)
        holding: set[str] = set()
        for other in history.procedure.rests[self._step.id]:
            progress = self._steps[other]
            for cell in progress.cells.values():
                sound = {attempt.id for attempt in cell.sound}
                holding |= sound
                if not progress.frozen and covers.isdisjoint(sound):
                    yield f"It does not cover the current result of {other}."
                    return
        if lapsed := sorted(covers - holding):
            step = history.attempts[lapsed[0]].step if lapsed[0] in history.attempts else "a step"
            yield f"The result of {step} that it covers no longer holds."
        elif history.dag.mask(history.unreadable) & ~signature.seen:
            yield "A newer release of fieldkit has written records since. Upgrade this laptop."


def recalled_parts(history: History, step: Step, item: str | None) -> Iterator[str]:
    """Report the new parts, handled or tested at this step, whose lot is recalled."""
    for one in history.replacements.lots_at(step.id, item):
        if recall := history.project_state.register.recall_of(lot_id(one.lot), history.dag):
            yield f"The lot {one.lot} is recalled: {recall.data['reason']}. Replace the {one.title}."


def conflicts_in(history: History, step: Step, item: str | None) -> list[str]:
    """List the conflicting plan edits that affect this step."""
    plan = history.plan
    if not plan.conflicts:
        return []
    used = {"type", "procedure", *step.figures_used, *step.only, f"{CABLE}{item}"}
    reasons, signs = [], step.is_signature and history.rules > FIRST_RULES
    for key, rivals in plan.conflicts.items():
        # The version that is shown may be of a kind that takes no test.
        unclear = signs and key.startswith(CABLE) and len({one and one["kind"] for one in rivals}) > 1
        if unclear or (key.startswith(CABLE) and (key in used or CABLES in used)):
            name = plan.item_name(key.removeprefix(CABLE))
            reasons.append(f"Two laptops planned the cable {name} differently. Edit it to settle that.")
        elif key in used:
            values = " and ".join(str(value or "nothing") for value in rivals)
            reasons.append(f"{FIGURES[key].title} was set to both {values}. Set it again to settle that.")
    return reasons
