"""Whether a rack is energised or pressurised, by the records of all its runs."""

from collections.abc import Callable, Iterable

from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.procedure import Procedure
from fieldkit.rules.model.step import ENERGISED, PRESSURISED, Step

PROVE_DEAD = "servers-off"  # the step that checks a power-down
VENTED_HERE = "The rack was made safe while it was under way."  # why a hold ended, on its own laptop


class HazardLog:
    """What caused each hazard, and the passes that ended it."""

    def __init__(self, *, current_rules: bool) -> None:
        self._current_rules = current_rules
        self.causes: dict[str, int] = {}  # by hazard: mask of the records that caused it
        self._ends: dict[str, list[Attempt]] = {}

    def cause(self, hazards: Iterable[str], bit: int) -> None:
        """Note a record's hazards. Even if it is voided later, the rack was switched on or pressurised."""
        for hazard in hazards:
            self.causes[hazard] = self.causes.get(hazard, 0) | bit

    def note_attempt(self, step: Step, attempt: Attempt) -> None:
        # A hold that took readings was pumped up, and a failed refill or switch-on may be half done.
        reported = attempt.source == Source.REPORT and not step.tests_for_leaks
        tried = self._current_rules and (reported or _pumped_up(attempt))
        if attempt.passed or attempt.source == Source.FILE or tried:
            self.cause(step.makes, attempt.bit)

    def note_pass(self, step: Step, attempt: Attempt) -> None:
        for hazard in step.ends:
            self._ends.setdefault(hazard, []).append(attempt)

    def in_force(
        self, procedure: Procedure, unanswered: Callable[[str, None], list[Attempt]]
    ) -> frozenset[str]:
        """The hazards that a record caused or a fail found, and that no pass has ended since."""
        found = set()
        for hazard in (ENERGISED, PRESSURISED):
            causes = self.causes.get(hazard, 0)
            # Without make-safe, nothing could end a hazard that a fail alone had raised after dispatch.
            by_fails = self._current_rules and (causes or procedure.with_role("make-safe"))
            for step in _proofs(procedure, hazard) if by_fails else ():
                causes |= sum(fail.bit for fail in unanswered(step, None))
            if self.not_ended(hazard, causes):
                found.add(hazard)
        return frozenset(found)

    def not_ended(self, hazard: str, causes: int) -> int:
        """Those of these causes that no pass which ends the hazard has seen."""
        for ending in self._ends.get(hazard, ()):
            causes &= -1 if ending.void else ~ending.seen
        return causes


def _pumped_up(attempt: Attempt) -> bool:
    """Whether it took readings, and was not stopped by its own crew's make-safe."""
    match attempt.readings.get("events"):
        case [*_, {"text": text}] if text == VENTED_HERE:
            return False
    return bool(attempt.readings.get("samples"))


def _proofs(procedure: Procedure, hazard: str) -> list[str]:
    """The steps, other than making safe, whose fail shows that this hazard remains."""
    ending = [step.id for step in procedure.steps.values() if hazard in step.ends and not step.role]
    return [*ending, PROVE_DEAD] if hazard == ENERGISED else ending
