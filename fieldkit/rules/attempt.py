"""An attempt at a step, as its record tells it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from fieldkit.rules.record import Record
from fieldkit.rules.verdict import Verdict


class Source(StrEnum):
    """Where an attempt's readings came from."""

    TICK = "tick"  # one person's word, with the answers that the step asks for
    SCAN = "scan"
    INSTRUMENT = "instrument"
    FILE = "file"
    TYPED = "typed"  # in place of an instrument that would not connect
    PLAN = "plan"
    REPORT = "report"  # a fail in words
    WAIVER = "waiver"
    SIGNATURE = "signature"


def is_measured(source: str, readings: object) -> bool:
    """More than a tick. Where the plan is judged, its figures are the readings."""
    return source == Source.PLAN or (
        bool(readings) and source in (Source.INSTRUMENT, Source.FILE, Source.TYPED)
    )


@dataclass(slots=True, eq=False)
class Attempt:
    record: Record
    run: int
    step: str
    item: str | None
    verdict: Verdict
    bit: int
    seen: int  # for an attempt that takes time, only what its start had
    counts: bool  # False for a pass from a revoked key, or one that its signer had no right to give
    void: Record | None = None

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASS

    @property
    def source(self) -> str:
        return str(self.record.data["source"])

    @property
    def marginal(self) -> bool:
        return bool(self.record.data.get("marginal"))

    @property
    def note(self) -> str:
        """The reason given for a typed reading, a reported fail or a waiver."""
        return str(self.record.data.get("note", ""))

    @property
    def reasons(self) -> Sequence[str]:
        return self._list("reasons")

    @property
    def instruments(self) -> Sequence[Mapping[str, Any]]:
        return self._list("instruments")

    @property
    def lots(self) -> Sequence[str]:
        return self._list("lots")

    @property
    def covers(self) -> Sequence[str]:
        return self._list("covers")

    @property
    def readings(self) -> Mapping[str, Any]:
        return self._table("readings")

    @property
    def facts(self) -> Mapping[str, Any]:
        return self._table("facts")

    @property
    def limits(self) -> Mapping[str, str]:
        """The figures that it was judged by."""
        return self._table("limits")

    def _list(self, name: str) -> Sequence[Any]:
        found: Sequence[Any] = self.record.data.get(name, ())
        return found

    def _table(self, name: str) -> Mapping[str, Any]:
        found: Mapping[str, Any] = self.record.data.get(name, {})
        return found
