"""The states of a step, and of each cable or node in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from fieldkit.rules.engine.attempt_set import AttemptSet
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.step import Step


class State(StrEnum):
    """The state of a step or item, worst first. A step takes the worst state of its items."""

    CONFLICT = "conflict"
    FAILED = "failed"
    INCONCLUSIVE = "inconclusive"
    STALE = "stale"
    RUNNING = "running"
    READY = "ready"
    BLOCKED = "blocked"
    NOT_RECORDED = "not-recorded"  # a source step that was not done before the rack left
    PASSED = "passed"
    NOT_APPLICABLE = "not-applicable"


DONE = frozenset((State.PASSED, State.NOT_APPLICABLE))
TROUBLE = frozenset((State.CONFLICT, State.FAILED, State.INCONCLUSIVE, State.STALE))
WAIVED = "waived"  # not a state: the word shown for a pass by waiver


@dataclass(slots=True, eq=False)
class ItemState:
    """The state of one item of a step, or of a step that has no items."""

    item: str | None
    state: State
    attempt_set: AttemptSet
    why: tuple[str, ...] = ()  # the cause of a state in TROUBLE
    sound: tuple[Attempt, ...] = ()  # the current passes that are still valid

    @property
    def attempts(self) -> tuple[Attempt, ...]:
        return self.attempt_set.attempts

    @property
    def current(self) -> tuple[Attempt, ...]:
        return self.attempt_set.current

    @property
    def latest(self) -> Attempt | None:
        """The attempt to show: the latest that did not pass, else the latest pass."""
        current = self.attempt_set.current
        return next((a for a in reversed(current) if not a.passed), (self.sound or current or (None,))[-1])

    @property
    def waived(self) -> bool:
        return self.state is State.PASSED and any(a.source == Source.WAIVER for a in self.sound)

    @property
    def word(self) -> str:
        """The state as shown to users."""
        return WAIVED if self.waived else self.state


@dataclass(slots=True, eq=False)
class StepProgress:
    """The state of one step and of its items."""

    step: Step
    state: State
    cells: Mapping[str | None, ItemState]  # by item; the key is None for a step with no items
    frozen: bool  # a source step after dispatch: it blocks nothing and takes no new pass
    invalidators: int  # mask of the records that a dependent result must have seen

    @property
    def id(self) -> str:
        return self.step.id

    @property
    def done(self) -> bool:
        return self.state in DONE

    @property
    def why(self) -> str:
        """The first reason why it is in a TROUBLE state, if any."""
        return next((why for cell in self.cells.values() for why in cell.why), "")

    @property
    def own_cells(self) -> dict[str | None, ItemState]:
        """The cells of its cables or nodes, without any extra item."""
        return {item: cell for item, cell in self.cells.items() if item not in self.step.extra_items}

    @property
    def passed_items(self) -> int:
        return sum(cell.state is State.PASSED for cell in self.cells.values())

    @property
    def waived_items(self) -> int:
        return sum(cell.waived for cell in self.cells.values())

    @property
    def waived(self) -> bool:
        """Whether it passed only because it, or one of its items, was waived."""
        return self.state is State.PASSED and self.waived_items > 0

    @property
    def word(self) -> str:
        """The state as shown to users."""
        return WAIVED if self.waived else self.state

    @property
    def attempts(self) -> list[Attempt]:
        return [attempt for cell in self.cells.values() for attempt in cell.attempts]

    @property
    def valid_passes(self) -> list[Attempt]:
        return [attempt for cell in self.cells.values() for attempt in cell.sound]
