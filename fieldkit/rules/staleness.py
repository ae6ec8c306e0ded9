"""Why a pass no longer holds. Each function gives its reasons, and none when the pass is sound."""

from collections.abc import Iterable, Iterator, Mapping

from fieldkit.rules.attempt import Attempt
from fieldkit.rules.edits import CABLE
from fieldkit.rules.figures import FIGURES
from fieldkit.rules.history import History
from fieldkit.rules.procedure import CABLES, Step
from fieldkit.rules.record import mark_of
from fieldkit.rules.register import called, lot_id
from fieldkit.rules.states import State, StepProgress
from fieldkit.rules.verdict import Verdict

Steps = Mapping[str, StepProgress]


class Footing:
    """What one step's results rest on, as the rack stands now."""

    def __init__(self, history: History, steps: Steps, step: Step) -> None:
        self._history, self._steps, self._step = history, steps, step
        procedure = history.procedure
        itemwise = procedure.itemwise[step.id]
        self._by_item = [steps[other] for other in procedure.rests[step.id] if other in itemwise]
        whole = [steps[other] for other in procedure.rests[step.id] if other not in itemwise]
        self._unmet = [other.id for other in whole if not other.done and not other.frozen]
        self._upsets = {other.id: other.upsets for other in whole if other.upsets}
        for other in procedure.reopeners[step.id]:
            self._upsets[other] = history.tally(other, None).upsets
        self._all_upsets = 0
        for upsets in self._upsets.values():
            self._all_upsets |= upsets

    def against(self, attempt: Attempt) -> list[str]:
        reasons = self.against_view(attempt.item, attempt.seen)
        data = attempt.record.data
        if self._history.charter.register.recalls:
            reasons += self.recalled([used["id"] for used in attempt.instruments], attempt.lots, attempt.seen)
        for file in data.get("files", ()):
            if len(self._history.users[mark_of(file)]) > 1:
                reasons += self.spent(attempt.item, mark_of(file), file["name"], attempt)
        if self._step.is_signature and not reasons:
            reasons += self._uncovered(attempt)
        return reasons

    def against_view(self, item: str | None, seen: int) -> list[str]:
        """What has changed that someone who had seen this much did not know."""
        unmet, upset = self._unmet, []
        if self._all_upsets & ~seen:
            upset = [other for other, upsets in self._upsets.items() if upsets & ~seen]
        for other in self._by_item:
            cell = other.cells.get(item)
            if cell and cell.state is not State.PASSED and not other.frozen:
                unmet = [*unmet, other.id]
            elif self._history.tally(other.id, item).upsets & ~seen:
                upset.append(other.id)
        reasons = []
        if unmet:
            reasons.append(f'It rests on "{self._title(unmet[0])}", which is no longer passed.')
        elif upset:
            reasons.append(f'It was done before the latest work or trouble at "{self._title(upset[-1])}".')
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
        if item is None:
            return
        if item in now.cables and item in then.cables:
            cable, before = now.cables[item], then.cables[item]
            if any(getattr(cable, name) != getattr(before, name) for name in step.cable_fields_used):
                yield "This cable's plan has changed since."
        elif (
            item in now.nodes
            and item in then.nodes
            and then.nodes[item].host not in ("", now.nodes[item].host)
        ):
            yield f"The plan had {then.nodes[item].host} in this place."

    def recalled(self, instruments: Iterable[str], lots: Iterable[str], seen: int) -> Iterator[str]:
        for what in (*instruments, *map(lot_id, lots)):
            if recall := self._history.charter.register.recall_of(what, self._history.ledger, seen):
                sort, _, name = what.partition(":")
                yield f"The {called(sort)} {name.upper()} is recalled: {recall.data['reason']}."

    def spent(self, item: str | None, mark: str, name: str, attempt: Attempt | None = None) -> list[str]:
        """A file that served before rework cannot serve after it."""
        history, source = self._history, self._history.procedure.source
        users = history.users.get(mark, ())
        rework = self._all_upsets
        for other in self._by_item:
            rework |= history.tally(other.id, item).upsets
        doubts = 0
        for own in history.tally(self._step.id, item).attempts:
            if not (own.passed or own.void or own in users):
                rework |= own.bit if own.verdict is Verdict.FAIL else 0
                doubts |= own.bit
        for user in users:
            if attempt and (user is attempt or history.ledger.saw(user.record, attempt.record)):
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
            return [f"{name} already served as evidence {when}. Measure again."]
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
        elif history.ledger.mask(history.unreadable) & ~signature.seen:
            yield "A newer release of fieldkit has written records since. Upgrade this laptop."


def conflicts_in(history: History, step: Step, item: str | None) -> list[str]:
    """Edits that disagree about a value which this step uses."""
    plan = history.plan
    if not plan.conflicts:
        return []
    used = {"type", "procedure", *step.figures_used, *step.only, f"{CABLE}{item}"}
    reasons = []
    for key, rivals in plan.conflicts.items():
        if key.startswith(CABLE) and (key in used or CABLES in used):
            name = plan.item_name(key.removeprefix(CABLE))
            reasons.append(f"Two laptops planned the cable {name} differently. Edit it to settle that.")
        elif key in used:
            values = " and ".join(str(value or "nothing") for value in rivals)
            reasons.append(f"{FIGURES[key].title} was set to both {values}. Set it again to settle that.")
    return reasons
