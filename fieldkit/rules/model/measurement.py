"""What an attempt measured, known by its samples and not by its file's bytes.

A step kind says how two of its measurements compare. `rules.engine.reuse` decides what follows from that.
"""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import Any

from fieldkit.rules.records.record import mark_of

WHOLE = "*"  # as a part: all of a measurement
_RUN, _MANY_RUNS, _FEWEST_RUNS = 4, 16, 8


class Measurement:
    """A kind that knows no better is known by its files."""

    noun = "file"  # only measurements of one noun are compared
    advice = "Measure again."
    one_step = False  # it cannot serve another step, even of the same rack
    names_hardware = False  # it says what it measured, so only a pass ties it to a rack

    def __init__(
        self, readings: Mapping[str, Any], files: Sequence[Mapping[str, Any]], item: str | None
    ) -> None:
        self.readings, self.files, self.item = readings, files, item
        self.marks = frozenset(map(mark_of, files))

    def check(self) -> None:
        """Raises for readings of the wrong shape, so that no later comparison does."""

    @property
    def tags(self) -> Collection[str]:
        """Index keys, of which any copy shares at least one."""
        return self.marks

    def sought(self, own_names: Collection[str]) -> Collection[str]:
        """The tags to look for in other racks: those that `copies` could find fault with."""
        return self.tags

    @property
    def times(self) -> Sequence[int]:
        """When it was taken, in Unix seconds by the instrument's own clock."""
        return ()

    @property
    def names(self) -> frozenset[str]:
        """The names that it shows to be this rack's, where other racks may use the same ones."""
        return frozenset()

    def name_of(self, parts: Collection[str]) -> str:
        """For a message about these parts."""
        return str(self.files[-1]["name"]) if self.files else f"This {self.noun}"

    def repeats(self, earlier: Any, *, after_trouble: bool) -> Collection[str]:
        """The parts that are no newer than an earlier measurement of the same thing.

        `after_trouble` says that a fail or rework came between them, so it must show that it is new.
        """
        return (WHOLE,) if self.marks & earlier.marks else ()

    def copies(self, other: Any, own_names: Collection[str]) -> bool:
        """Whether it is a measurement of what `other` measured, which is another cable, loop or node."""
        return bool(self.marks & other.marks)

    def continues(self, inconclusive: Any) -> bool:
        """Whether it may take up an inconclusive measurement that it repeats."""
        return True

    def failed_parts(self, facts: Mapping[str, Any]) -> Collection[str]:
        """Those that made an attempt with these facts fail."""
        return (WHOLE,)

    def why_not_own(self, other: Any, rack: str) -> str:
        """For a measurement that `copies` one of the cable, node or rack with this name."""
        return f"{self.name_of(())} is already the evidence for {rack}. Measure this one itself."


def overlap(some: Collection[str], others: Collection[str]) -> list[str]:
    """The parts of `some` that are among the `others`."""
    if WHOLE in others or (WHOLE in some and others):
        return sorted(some)
    return sorted(set(some) & set(others))


def irregular(values: Sequence[int]) -> bool:
    """Whether they vary as noise does, so that two measurements cannot match by chance."""
    steps = [later - earlier for earlier, later in pairwise(values)]
    runs = [tuple(steps[at : at + _RUN]) for at in range(len(steps) - _RUN + 1)]
    return len(runs) >= _FEWEST_RUNS and len(set(runs)) >= min(_MANY_RUNS, len(runs))


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
