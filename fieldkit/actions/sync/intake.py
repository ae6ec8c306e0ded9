"""Holds the records of many packs, to merge them rack by rack.

Crews work many racks at once, so a pack has a little of each, and every merge works out its racks afresh.
"""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext

from fieldkit.actions.project.project import Project
from fieldkit.actions.sync import sync_report
from fieldkit.common.reporter import Reporter
from fieldkit.files import MB
from fieldkit.rules.records.record import Record

_MOST_BYTES = 32 * MB  # twenty whole racks. Kept as bytes, since parsed they take seven times that
_AT_ONCE = 500  # records, unless one rack has more


class Intake:
    """Takes records that have passed `Record.checked`. Its methods count the records that they store."""

    def __init__(self, project: Project) -> None:
        self._project = project
        # In order of arrival: each rack's first pack, and its records' bodies and signatures by ID.
        self._racks: dict[str, tuple[int, dict[str, tuple[bytes, bytes]]]] = {}
        self._size = self._packs = 0

    @property
    def unmerged_packs(self) -> int:
        """How many of the latest packs may have records that are still held."""
        return next((self._packs - first for first, _ in self._racks.values()), 0)

    def add(self, records: Iterable[Record]) -> int:
        """Take one pack's records. Project-wide ones are merged at once, since they say whose count."""
        wide = []
        for record in records:
            if record.rack is None:
                wide.append(record)
            elif record.id not in (held := self._racks.setdefault(record.rack, (self._packs, {}))[1]):
                held[record.id] = record.body, record.signature
                self._size += len(record.body)
        self._packs += 1
        return sync_report.take_in(self._project, wide)

    def make_room(self) -> Iterator[int]:
        """Merge the racks that were begun first, which are the likeliest to be complete."""
        while self._size > _MOST_BYTES:
            yield self._merge_oldest()

    def flush(self, report: Reporter) -> Iterator[int]:
        total = len(self._racks)
        while self._racks:
            yield self._merge_oldest()
            report(total - len(self._racks), total, "Taking in racks")

    def _merge_oldest(self) -> int:
        records: list[Record] = []
        while self._racks and len(records) < _AT_ONCE:
            _, held = self._racks.pop(next(iter(self._racks)))
            self._size -= sum(len(body) for body, _ in held.values())
            records += (Record.load(*signed) for signed in held.values())
        with self._project.in_passing() if len(records) >= _AT_ONCE else nullcontext():
            return sync_report.take_in(self._project, records)
