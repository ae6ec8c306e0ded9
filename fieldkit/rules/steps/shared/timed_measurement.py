"""Detects whether two pressure or temperature logs hold the same samples."""

from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import Any
from zlib import crc32

from fieldkit.common.errors import BadInput
from fieldkit.rules.model.measurement import WHOLE, Measurement, irregular
from fieldkit.rules.steps.shared.timed_samples import WINDOW, Sample, samples_of

PRESSURE, TEMPERATURE = "bar", "°C"

ROWS_BEFORE = "rows_before"  # key in readings: how many of the file's samples came before this test
PUMPED_BAR = Decimal("0.03")  # a larger rise is pumping, not noise

_STEPS = {PRESSURE: 1000, TEMPERATURE: 100}  # values are compared as they are judged: in mbar or 0.01 K
_PLACE = 10  # a spreadsheet may save a log with one decimal place fewer
_FEWEST_CHANGES = 3
_TICKS = 10  # per second
_FEWEST = 20  # fewer samples could match by chance, and are too few to pass
_EDITED_ROWS, _EDITED_SHARE = 3, 0.3
_MOST_SHIFTS, _PROBES = 2000, 24
_ONE_TAG_IN, _LEAST_TAGS, _MOST_TAGS = 16, 8, 32
_SHORT_RUN, _LONG_RUN = 6, 16  # samples: long enough that two racks' logs seldom share one by chance
_DENSE, _MINUTE = 8 * _TICKS, 60 * _TICKS
_OLDER = "older"  # the part name for a log dated no later than an earlier one
_SAME_ANSWERS = ("serial", "medium", "flow_lpm", "room_c", "humidity_pct")


def _runs(values: Sequence[int], length: int) -> list[int]:
    texts, starts = [b"%d" % value for value in values], range(len(values) - length + 1)
    return sorted({crc32(b"[%s]" % b", ".join(texts[at : at + length])) for at in starts})


def _at_one_place(one: int, other: int) -> tuple[int, int]:
    """Round two values to one place fewer. One is rounded already, and a half may have gone either way."""
    if abs(one - other) <= _PLACE // 2:
        one = other = other if one % _PLACE else one
    return round(one, -1), round(other, -1)


class Curve:
    """One quantity over time, scaled to integers."""

    def __init__(self, quantity: str, samples: Sequence[tuple[Decimal, Decimal]]) -> None:
        self.quantity = quantity
        self.points = [(round(at * _TICKS), round(value * _STEPS[quantity])) for at, value in samples]
        self.values = [value for _, value in self.points]
        self._at = dict(self.points)
        self._rounded = not any(value % _PLACE for value in self.values)

    @cached_property
    def flat(self) -> bool:
        """Whether it barely changes, as two separate tests might both do."""
        return sum(value != before for before, value in pairwise(self.values)) < _FEWEST_CHANGES

    @cached_property
    def irregular(self) -> bool:
        return irregular(self.values)

    @cached_property
    def tags(self) -> set[str]:
        """Index keys: hashes of some runs, which survive cropping, and of whole minutes, for thinning."""
        dense = bool(self.points) and self.points[-1][0] - self.points[0][0] < _DENSE * len(self.points)
        hashes = _runs(self.values, _LONG_RUN if dense else _SHORT_RUN)
        kept = {*hashes[:_LEAST_TAGS], *(one for one in hashes if not one % _ONE_TAG_IN)}
        kept.update(_runs([value for at, value in self.points if not at % _MINUTE], _SHORT_RUN)[:_MOST_TAGS])
        for half in (_PLACE // 2 - 1, _PLACE // 2) if self.points else ():  # these survive rounding
            kept.add(crc32(repr((len(self.points), (self.values[0] + half) // _PLACE)).encode()))
        return {f"{self.quantity}:{one:x}" for one in kept}

    def shared_with(self, other: "Curve") -> tuple[int, int] | None:
        """The first and last time of the stretch also found in `other`, allowing for some edited rows."""
        if min(len(self.points), len(other.points)) < _FEWEST or self.quantity != other.quantity:
            return None
        if max(self.values) < min(other.values) - _PLACE or max(other.values) < min(self.values) - _PLACE:
            return None
        best: list[int] = []
        for shift in self._shifts(other):
            if len(same := self._matching(other, shift)) > len(best):
                best = same
        return (best[0], best[-1]) if best else None

    def _shifts(self, other: "Curve") -> list[int]:
        """The likeliest offsets between the two time axes."""
        times: dict[int, list[int]] = {}
        for at, value in other.points:
            times.setdefault(value, []).append(at)
        known = [point for point in self.points if point[1] in times]
        probes = known[:: max(1, len(known) // _PROBES)]
        rarest = sorted(known, key=lambda point: len(times[point[1]]))[:3]
        votes = Counter(then - at for at, value in (*probes, *rarest) for then in times[value][:_MOST_SHIFTS])
        ends = (other.points[at][0] - self.points[at][0] for at in (0, -1))
        return [0, *ends, *(shift for shift, _ in votes.most_common(5))]

    def _matching(self, other: "Curve", shift: int) -> list[int]:
        """The times of the equal samples. Empty if the match could be chance."""
        pairs = [(at, value, other._at[at + shift]) for at, value in self.points if at + shift in other._at]
        if self._rounded != other._rounded:
            pairs = [(at, *_at_one_place(value, theirs)) for at, value, theirs in pairs]
        same = [(at, value) for at, value, theirs in pairs if value == theirs]
        if len(same) < _FEWEST:
            return []
        differing = len(pairs) - len(same)
        if irregular([value for _, value in same]):
            ours, theirs = (Counter(pair[side] for pair in pairs) for side in (1, 2))
            by_chance = len(pairs) - sum(count * theirs[value] for value, count in ours.items()) / len(pairs)
            copied = differing <= by_chance * _EDITED_SHARE or self._long_run(pairs, by_chance / len(pairs))
        else:
            # Two steady loops can agree for a while, so one must lie wholly within the other.
            within = any(
                one.points[0][0] + by >= two.points[0][0] and one.points[-1][0] + by <= two.points[-1][0]
                for one, two, by in ((self, other, shift), (other, self, -shift))
            )
            copied = within and differing <= _EDITED_ROWS
        return [at for at, _ in same] if copied else []

    @staticmethod
    def _long_run(pairs: Sequence[tuple[int, int, int]], miss: float) -> bool:
        """Whether one long noisy stretch is identical, even if the rest differs."""
        longest: list[int] = []
        run: list[int] = []
        for _, value, theirs in pairs:
            if value != theirs:
                run = []
                continue
            run.append(value)
            longest = max(longest, run, key=len)
        changes = sum(value != before for before, value in pairwise(longest))
        return changes >= _FEWEST and irregular(longest) and (1 - miss) ** changes < 1e-6


class Series(Measurement):
    """A log of temperatures over time. `PressureSeries` is the same for pressures."""

    noun = "log"
    advice = "Measure again: in the app, or with a logger that writes the right date."
    one_step = True
    quantity = TEMPERATURE

    @cached_property
    def samples(self) -> list[Sample]:
        try:
            return samples_of(self.readings)
        except BadInput:
            return []

    def check(self) -> None:
        if self.files and not self.curves[0].points:
            raise ValueError("no samples")
        if type(self.readings.get(ROWS_BEFORE, 0)) is not int:
            raise ValueError(ROWS_BEFORE)
        if not isinstance(self.readings.get(WINDOW, {}), dict):
            raise ValueError(WINDOW)

    @cached_property
    def curves(self) -> list[Curve]:
        """The judged curve, then the temperature curve if there is one."""
        beside = [(one.seconds, one.temperature) for one in self.samples if one.temperature is not None]
        own = Curve(self.quantity, [(one.seconds, one.value) for one in self.samples])
        return [own, Curve(TEMPERATURE, beside)] if beside else [own]

    @cached_property
    def tags(self) -> Collection[str]:
        # Readings taken live in the app cannot be copies, so they need no tags.
        return self.marks.union(*(curve.tags for curve in self.curves)) if self.files else ()

    @property
    def times(self) -> Sequence[int]:
        taken = self.readings.get("taken")
        return [taken] if isinstance(taken, int) else []

    def holds(self, other: "Series") -> tuple[Decimal, Decimal] | None:
        """The start and end, in seconds, of the samples that it shares with `other`."""
        for curve in other.curves if self.files else ():
            if span := self.curves[0].shared_with(curve):
                return Decimal(span[0]) / _TICKS, Decimal(span[1]) / _TICKS
        return None

    def shared_with(self, other: "Series", *, in_doubt: bool = False) -> bool:
        """Whether it shares samples with `other`. Flat logs all look alike, so match only `in_doubt`."""
        own = self.curves[0]
        if not own.irregular and (self._apart(other) or (own.flat and not in_doubt)):
            return False
        return bool(self.holds(other))

    def _apart(self, other: "Series") -> bool:
        """Whether dates or row positions in one file show that these are separate tests."""
        if self.readings.get(ROWS_BEFORE, 0) > other.readings.get(ROWS_BEFORE, 0):
            return True
        if not (self.times and other.times and other.samples):
            return False
        first, second = sorted((self, other), key=lambda one: one.times[0])
        return second.times[0] > first.times[0] + first.samples[-1].seconds - first.samples[0].seconds

    def repeats(self, earlier: "Series", *, after_trouble: bool) -> Collection[str]:
        same_file = {file["sha256"] for file in self.files} & {file["sha256"] for file in earlier.files}
        same_file = same_file if not self._apart(earlier) else set()
        older = self.times and earlier.times and self.times[0] <= earlier.times[0]
        older = older and after_trouble and self.readings.get("serial") == earlier.readings.get("serial")
        if same_file or self.shared_with(earlier, in_doubt=after_trouble):
            return (WHOLE,)
        return (_OLDER,) if older else ()

    def name_of(self, parts: Collection[str]) -> str:
        name = super().name_of(parts)
        if _OLDER in parts:
            return f"By its logger's clock, {name} is no newer than a log that"
        return f"A log that reads like {name} throughout" if parts and self.curves[0].flat else name

    def copies(self, other: "Series", own_names: Collection[str]) -> bool:
        earlier, later = sorted((self, other), key=lambda one: one.readings.get(ROWS_BEFORE, 0))
        both_ways = not later._apart(earlier) and earlier.shared_with(later)
        return bool(self.marks & other.marks) or later.shared_with(earlier) or both_ways

    def continues(self, inconclusive: "Series") -> bool:
        """Allow a log that has grown or lost its pump-up rows, but not one with the doubt cut out."""

        def answers(one: Series) -> tuple[Any, ...]:
            return type(one), *map(one.readings.get, _SAME_ANSWERS)

        old, events = inconclusive.samples, inconclusive.readings.get("events", ())
        if self.quantity == PRESSURE and self.samples and (span := inconclusive.holds(self)):
            before = [one.value for one in old if one.seconds < span[0]]
            if before and max(before) <= self.samples[0].value + PUMPED_BAR:
                old = old[len(before) :]
        shift = self.samples[0].seconds - old[0].seconds if old and self.samples else 0
        return (
            answers(self) == answers(inconclusive)
            and len(self.readings.get("events", ())) >= len(events)
            and len(self.samples) >= len(old)
            and all(
                (new.seconds, new.value) == (was.seconds + shift, was.value)
                and was.temperature in (None, new.temperature)
                for new, was in zip(self.samples, old, strict=False)
            )
        )


class PressureSeries(Series):
    quantity = PRESSURE
