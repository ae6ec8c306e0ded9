"""The states of a step, and of each cable or node in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from fieldkit.rules.engine.history import AttemptSet
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.step import Step


class State(StrEnum):
    """Worst first. A step takes the worst state among its items."""

    CONFLICT = "conflict"
    FAILED = "failed"
    INCONCLUSIVE = "inconclusive"
    STALE = "stale"
    RUNNING = "running"
    READY = "ready"
    BLOCKED = "blocked"
    NOT_RECORDED = "not-recorded"  # at the source, and the rack has left
    PASSED = "passed"
    NOT_APPLICABLE = "not-applicable"


DONE = frozenset((State.PASSED, State.NOT_APPLICABLE))
TROUBLE = frozenset((State.CONFLICT, State.FAILED, State.INCONCLUSIVE, State.STALE))
WAIVED = "waived"  # no state of its own: how a pass by waiver reads


@dataclass(slots=True, eq=False)
class ItemState:
    """A step, or one item of it."""

    item: str | None
    state: State
    attempt_set: AttemptSet
    why: tuple[str, ...] = ()  # the cause of a state in TROUBLE
    sound: tuple[Attempt, ...] = ()  # the current passes that still hold

    @property
    def attempts(self) -> tuple[Attempt, ...]:
        return self.attempt_set.attempts

    @property
    def current(self) -> tuple[Attempt, ...]:
        return self.attempt_set.current

    @property
    def latest(self) -> Attempt | None:
        """The attempt to show: one that stands in the way, before one that passed."""
        current = self.attempt_set.current
        return next((a for a in reversed(current) if not a.passed), (self.sound or current or (None,))[-1])

    @property
    def waived(self) -> bool:
        return self.state is State.PASSED and any(a.source == Source.WAIVER for a in self.sound)

    @property
    def word(self) -> str:
        """Its state, for a person to read."""
        return WAIVED if self.waived else self.state


@dataclass(slots=True, eq=False)
class StepProgress:
    step: Step
    state: State
    cells: Mapping[str | None, ItemState]  # by item; one under None for a step done once
    frozen: bool  # a source step of a rack that has left: it blocks nothing, and takes no new pass
    upsets: int

    @property
    def id(self) -> str:
        return self.step.id

    @property
    def done(self) -> bool:
        return self.state in DONE

    @property
    def why(self) -> str:
        """The first cause of its trouble, if it is in any."""
        return next((why for cell in self.cells.values() for why in cell.why), "")

    @property
    def passed_items(self) -> int:
        return sum(cell.state is State.PASSED for cell in self.cells.values())

    @property
    def waived_items(self) -> int:
        return sum(cell.waived for cell in self.cells.values())

    @property
    def waived(self) -> bool:
        """It is done, but only by a waiver of it or of one of its items."""
        return self.state is State.PASSED and self.waived_items > 0

    @property
    def word(self) -> str:
        """Its state, for a person to read."""
        return WAIVED if self.waived else self.state

    @property
    def attempts(self) -> list[Attempt]:
        return [attempt for cell in self.cells.values() for attempt in cell.attempts]
