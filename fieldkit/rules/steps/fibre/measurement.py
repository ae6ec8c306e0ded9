"""Tells whether two tests of a trunk hold the same traces, or the same rows of losses."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from fieldkit.common.text import plural
from fieldkit.rules.model.measurement import WHOLE, Measurement, digest, irregular
from fieldkit.rules.steps.fibre.loss import FAILED, spans
from fieldkit.rules.steps.fibre.whole_link import ONE_CORD, shows_gain

_PLACE = 10
_DAY = 86_400
_VARIED = 3  # different losses: fewer may be typed alike for every test


class _Result(NamedTuple):
    slot: tuple[int, int, str]  # fibre, wavelength and end
    mark: str  # a trace's
    losses: tuple[int | None, ...]  # a table's
    serial: str
    taken: int
    file: str
    reference: str | None  # a loss tester's

    @property
    def timed(self) -> bool:
        """Whether `taken` can order it within a day. A table may give the day without the time."""
        return bool(self.mark or (self.reference is not None and self.taken % _DAY))


def _near(some: Sequence[int | None], others: Sequence[int | None], slack: int) -> bool:
    pairs = zip(some, others, strict=False)
    return len(some) == len(others) and all(abs((one or 0) - (other or 0)) <= slack for one, other in pairs)


class TrunkResults(Measurement):
    """A trunk's results, compared fibre by fibre to detect reuse. Typed ones are not compared."""

    noun = "result"
    advice = "Test again, and give only the new results."

    @cached_property
    def results(self) -> list[_Result]:
        # Not through `shots_in`: this runs for every trunk as a rack is opened, and needs no events.
        setup, taken = self.readings.get("setup", {}), self.readings.get("taken", ())
        rows = ({**setup, **row} for row in self.readings.get("shots", ()))
        links = dict(enumerate(self.readings.get("links", ())))
        return [
            _Result(
                (row["fibre"], row["nm"], row.get("end", "A")),
                row.get("mark", ""),
                (links[at]["loss"],) if links.get(at) else tuple(row.get("losses", ())),
                row.get("serial", ""),
                taken[at] if at < len(taken) else 0,
                self.files[row["file"]]["sha256"],
                links[at]["reference"] if links.get(at) else None,
            )
            for at, row in enumerate(rows)
            if "file" in row and not (row.get("flaw") and "mark" in row)
        ]

    def check(self) -> None:
        if not all(type(one.slot[0]) is type(one.taken) is int for one in set(self.results)):
            raise ValueError("a value has the wrong form")
        if not all(type(loss or 0) is int for one in self._rows.values() for loss in one.losses):
            raise ValueError("a loss has the wrong form")

    @cached_property
    def _traces(self) -> frozenset[str]:
        return frozenset(one.mark for one in self.results if one.mark)

    @cached_property
    def _rows(self) -> dict[tuple[int, int, str], _Result]:
        return {one.slot: one for one in self.results if not one.mark}

    @cached_property
    def _rounded(self) -> bool:
        return not any(loss % _PLACE for one in self._rows.values() for loss in one.losses if loss)

    @cached_property
    def tags(self) -> Collection[str]:
        rows = [one.losses for one in self._rows.values()]
        if not irregular([loss or 0 for row in rows for loss in row]):
            return self.marks
        rows = [tuple(round(loss or 0, -1) for loss in row) for row in rows]
        size = 6 if "links" in self.readings else 3  # rows: three single losses often match by chance
        runs = (rows[at : at + size] for at in range(len(rows) - size + 1))
        return self.marks.union(f"losses:{digest(run)}" for run in runs)

    @property
    def times(self) -> Sequence[int]:
        return [one.taken for one in self.results if one.taken]

    def name_of(self, parts: Collection[str]) -> str:
        fibres = [int(part) for part in parts if part != WHOLE]
        return f"The result for {plural('fibre', len(fibres))} {spans(fibres)}" if fibres else "This result"

    def _same_rows(self, other: "TrunkResults") -> list[_Result]:
        """The rows equal in both tests. Empty if only a few are, as can happen by chance."""
        common = [one for slot, one in self._rows.items() if slot in other._rows]
        # A spreadsheet may have saved one of them with two decimal places in place of three.
        slack = _PLACE // 2 if self._rounded != other._rounded else 0
        same = [one for one in common if _near(one.losses, other._rows[one.slot].losses, slack)]
        varied = len({loss for one in same for loss in one.losses}) >= _VARIED
        return same if len(same) == len(common) or (varied and 2 * len(same) >= len(common)) else []

    def repeats(self, earlier: "TrunkResults", *, after_trouble: bool) -> Collection[str]:
        rows = self._same_rows(earlier)
        old = [*rows, *(one for one in self.results if one.mark in earlier._traces)]
        # Old rows in a new file: the table was edited, so none of its rows shows a new test.
        if edited := {one.file for one in rows if one.file != earlier._rows[one.slot].file}:
            old += (one for one in self._rows.values() if one.file in edited and one.slot in earlier._rows)
        if after_trouble:
            then = {(one.slot, one.serial): one.taken for one in earlier.results if one.timed}
            old += (
                one
                for one in self.results
                if one.timed and 0 < one.taken < then.get((one.slot, one.serial), 0)
            )
        return {str(one.slot[0]) for one in old}

    def shares(self, other: "TrunkResults") -> bool:
        return super().shares(other) or any(row in other._typed for row in self._typed)

    @cached_property
    def _typed(self) -> list[dict[str, Any]]:
        setup = self.readings.get("setup", {})
        return [setup | row for row in self.readings.get("shots", ()) if "file" not in setup | row]

    def continues(self, inconclusive: "TrunkResults") -> bool:
        """False if the same readings had a bad reference, or are now said to show more than they did."""
        rows = [(one, inconclusive._rows[one.slot]) for one in self._same_rows(inconclusive)]
        files = {then.file for _, then in rows if then.reference is not None}
        if any(shows_gain(one.losses[0]) for one in inconclusive._rows.values() if one.file in files):
            return False
        return not any(
            then.reference is not None
            and (now.reference is None or now.reference == ONE_CORD != (then.reference or ONE_CORD))
            for now, then in rows
        )

    def copies(self, other: "TrunkResults", own_names: Collection[str]) -> bool:
        losses = [loss or 0 for one in self._same_rows(other) for loss in one.losses]
        return not self._traces.isdisjoint(other._traces) or irregular(losses)

    def failed_parts(self, facts: Mapping[str, Any]) -> Collection[str]:
        letters = enumerate(str(facts.get("map", "")), 1)
        return [str(fibre) for fibre, letter in letters if letter == FAILED] or [WHOLE]
