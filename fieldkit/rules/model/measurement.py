"""The identity of a measurement, so that reuse is found even in a file that was saved again.

Each step kind defines how its measurements compare. `rules.engine.reuse` applies the rules.
"""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import Any

from fieldkit.rules.records.record import mark_of

WHOLE = "*"  # the part name that means the whole measurement
_RUN, _MANY_RUNS, _FEWEST_RUNS = 4, 16, 8


class Measurement:
    """What an attempt measured. This base class compares files; step kinds subclass it to compare samples."""

    noun = "file"  # only measurements with the same noun are compared
    advice = "Measure again."
    one_step = False  # it cannot be used for a second step, even on the same rack
    names_hardware = False  # it identifies the hardware, so only a pass binds it to a rack

    def __init__(
        self, readings: Mapping[str, Any], files: Sequence[Mapping[str, Any]], item: str | None
    ) -> None:
        self.readings, self.files, self.item = readings, files, item
        self.marks = frozenset(map(mark_of, files))

    def check(self) -> None:
        """Raise if the readings are malformed, so that later comparisons cannot."""

    @property
    def tags(self) -> Collection[str]:
        """Index keys, of which any copy shares at least one."""
        return self.marks

    def sought(self, own_names: Collection[str]) -> Collection[str]:
        """The tags to search other racks for: those of measurements that `copies` could match."""
        return self.tags

    @property
    def times(self) -> Sequence[int]:
        """When it was taken, in Unix seconds by the instrument's own clock."""
        return ()

    @property
    def names(self) -> frozenset[str]:
        """The host names that it shows belong to this rack. Other racks may use the same names."""
        return frozenset()

    @property
    def hardware(self) -> frozenset[str]:
        """The IDs that only the hardware which it measured has."""
        return frozenset()

    def name_of(self, parts: Collection[str]) -> str:
        """Name these parts in a message."""
        return str(self.files[-1]["name"]) if self.files else f"This {self.noun}"

    def repeats(self, earlier: Any, *, after_trouble: bool) -> Collection[str]:
        """Return the parts that are no newer than an earlier measurement of the same thing.

        `after_trouble` means that a fail or rework came between them, so it must prove that it is new.
        """
        return (WHOLE,) if self.marks & earlier.marks else ()

    def shares(self, other: Any) -> bool:
        """Whether it holds any of the results of another measurement of the same thing."""
        return bool(self.marks & other.marks or self.repeats(other, after_trouble=False))

    def copies(self, other: Any, own_names: Collection[str]) -> bool:
        """Whether it duplicates `other`, which was recorded for another cable, loop or node."""
        return bool(self.marks & other.marks)

    def continues(self, inconclusive: Any) -> bool:
        """Whether it may reuse the samples of an inconclusive measurement."""
        return True

    def failed_parts(self, facts: Mapping[str, Any]) -> Collection[str]:
        """The parts that failed, given the attempt's facts."""
        return (WHOLE,)

    def why_not_own(self, other: Any, rack: str) -> str:
        """The message for a measurement that `copies` the one of the named cable, node or rack."""
        return f"{self.name_of(())} is already the evidence for {rack}. Measure this one itself."


def overlap(some: Collection[str], others: Collection[str]) -> list[str]:
    """The parts of `some` that are among the `others`."""
    if WHOLE in others or (WHOLE in some and others):
        return sorted(some)
    return sorted(set(some) & set(others))


def irregular(values: Sequence[int]) -> bool:
    """Whether the values are noisy enough that two measurements cannot match by chance."""
    steps = [later - earlier for earlier, later in pairwise(values)]
    runs = [tuple(steps[at : at + _RUN]) for at in range(len(steps) - _RUN + 1)]
    return len(runs) >= _FEWEST_RUNS and len(set(runs)) >= min(_MANY_RUNS, len(runs))


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
