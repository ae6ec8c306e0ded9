"""Compact sets of row numbers. What a remote holds is nearly always one interval."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class IntervalSet:
    """A set of positive integers, stored as intervals."""

    parts: tuple[tuple[int, int], ...] = ()  # first and last, in order, none touching

    @classmethod
    def joined(cls, parts: Iterable[tuple[int, int]]) -> "IntervalSet":
        merged: list[tuple[int, int]] = []
        for first, last in sorted(parts):
            if merged and first <= merged[-1][1] + 1:
                merged[-1] = merged[-1][0], max(last, merged[-1][1])
            elif first <= last:
                merged.append((first, last))
        return cls(tuple(merged))

    @classmethod
    def of(cls, numbers: Iterable[int]) -> "IntervalSet":
        return cls.joined((number, number) for number in numbers)

    @classmethod
    def parse(cls, text: str) -> "IntervalSet":
        return cls(tuple((first, last) for first, last in json.loads(text or "[]")))

    def __str__(self) -> str:
        return json.dumps(self.parts, separators=(",", ":"))

    def __or__(self, other: "IntervalSet") -> "IntervalSet":
        return IntervalSet.joined(self.parts + other.parts)

    def __sub__(self, other: "IntervalSet") -> "IntervalSet":
        top = self.parts[-1][1] if self.parts else 0
        return (self.gaps(top) | other).gaps(top)

    def __and__(self, other: "IntervalSet") -> "IntervalSet":
        return self - (self - other)

    def __contains__(self, number: int) -> bool:
        at = bisect_left(self.parts, (number + 1, 0))
        return bool(at) and number <= self.parts[at - 1][1]

    def __len__(self) -> int:
        return sum(last - first + 1 for first, last in self.parts)

    def __iter__(self) -> Iterator[int]:
        return (number for first, last in self.parts for number in range(first, last + 1))

    def gaps(self, top: int) -> "IntervalSet":
        """The numbers from 1 to `top` that are not here."""
        firsts = [1, *(last + 1 for _, last in self.parts)]
        lasts = [*(min(first - 1, top) for first, _ in self.parts), top]
        return IntervalSet.joined(zip(firsts, lasts, strict=True))
